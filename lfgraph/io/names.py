"""What the names of files and folders say: roles, numbers, and which belong together."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

from natsort import natsorted, ns

from lfgraph.core.place import Place

T = TypeVar("T")

PICTURES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".gif", ".webp"} | {
    ".ppm",
    ".pgm",
    ".pbm",
    ".pfm",
}
ARRAYS = {".npy", ".mat", ".h5", ".hdf5"}
READABLE = PICTURES | ARRAYS | {".lfp", ".lfr", ".mpo", ".jps"}

ROLE_NAMES = {
    "picture": "rgb images image imgs img all_focus_images all_focus allfocus all_in_focus color",
    "depth": "depth depths depth1 depth_map depth_maps",
    "mask": "gt gts masks mask ground_truth ground_truth_mask",
    "focal_stack": "focus_stack focal focals focal_stack focalstack focalstack_mat mat",
    "views": "views multi_view array",
    "left": "left",
    "right": "right",
}
_ROLE_OF = {name.replace("_", ""): role for role, v in ROLE_NAMES.items() for name in v.split()}
_NUMBER = re.compile(r"(?:(?<![^_ ])-)?\d+(?:\.\d+)?")
_ROLE_SUFFIX = re.compile(r"(?<=.)[_ -](depth|mask|gt|rgb|color|ori|sal|left|right)$")


def folded(name: str) -> str:
    """A name without the differences of case and of how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def role_of(name: str) -> tuple[str, str | None]:
    """The split and the role that a name gives: `train_GT` is ("train", "mask")."""
    match = re.fullmatch(r"(?:(train|test|val)[_ -])?(.*)", folded(name), re.DOTALL)
    assert match
    return match[1] or "", _ROLE_OF.get(re.sub(r"[_ -]", "", match[2]))


def numbers(stem: str) -> list[float]:
    return [float(text) for text in _NUMBER.findall(stem)]


def template(stem: str) -> str:
    """A name with its numbers blanked, which the members of a series share."""
    return _NUMBER.sub("#", folded(stem)).strip("_ ")


def in_order(places: Iterable[Place]) -> list[Place]:
    return natsorted(places, key=lambda place: place.name, alg=ns.IGNORECASE | ns.PATH)


def pair_up(names: Iterable[str], partners: Mapping[str, T]) -> dict[str, T]:
    """Give each name its partner: of the same name, else the only one that is nearly so.

    Nearly means up to zero padding and an ending such as `_depth`.
    """
    names = list(names)
    paired = {name: partners[name] for name in names if name in partners}
    taken = set(paired)
    for key in (folded, _loosely):
        seeking, offered = defaultdict(list), defaultdict(list)
        for name in names:
            if name not in paired:
                seeking[key(name)].append(name)
        for name in partners.keys() - taken:
            offered[key(name)].append(name)
        for common in seeking.keys() & offered.keys():
            if len(seeking[common]) == len(offered[common]) == 1:
                paired[seeking[common][0]] = partners[offered[common][0]]
                taken.add(offered[common][0])
    return paired


def _loosely(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", _ROLE_SUFFIX.sub("", folded(name)))
