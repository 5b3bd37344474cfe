"""What the names of files and folders say: roles, numbers, and which belong together."""

import re
from collections.abc import Iterable

from natsort import natsorted, ns

from lfgraph.files.place import Place
from lfgraph.scenes.pairing import folded

PICTURES = set(".png .jpg .jpeg .bmp .tif .tiff .gif .webp .ppm .pgm .pbm .pfm".split())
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
