"""Stereo pairs: two files, an MPO, or both eyes side by side. A pair is a 1x2 grid."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.image.view_order import LEFT_FIRST, RIGHT_FIRST
from lfgraph.io.layouts import mosaic
from lfgraph.io.names import PICTURES
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes import resemblance
from lfgraph.scenes.pairing import Name, folded, parsed
from lfgraph.scenes.scene import Part

GRID = ((0, 0), (0, 1))
#: The conventions of a pair whose files say which eye is which.
NAMED_EYES = {"views": LEFT_FIRST}
#: The name suffixes by which 3D viewers and players recognise a side-by-side pair.
_SIDE_BY_SIDE = re.compile(
    r"(?i)(?:^|[_ .-])(?:(?P<left>left[_ -]?right)|(?P<right>right[_ -]?left|cross[_ -]?eyed?)"
    r"|h?sbs|side[_ -]?by[_ -]?side)$"
)
# Short eye markers are ambiguous, so they count only at either end of a name, and only in pairs.
_SHORT_EYE = re.compile(r"(?i)(?:^|(?<=[\d_ .-]))(?:(l|im0)|r|im1)$|^(?:(l)|r)(?=[\d_ .-])")


def pairs(files: Sequence[Place]) -> list[tuple[str, Place, Place]]:
    """Each pair's name, and its left and right file. A lone `_left` is a plain picture."""
    # With im2, im0 and im1 are not a pair.
    is_series = any(folded(file.stem) == "im2" for file in files)
    eyes = {}
    for file in (file for file in files if file.suffix in PICTURES):
        name = parsed(file.stem)
        if (
            name.role in (None, "all_focus")
            and not is_series
            and (short := _SHORT_EYE.search(file.stem))
        ):
            name = Name(
                "left" if any(short.groups()) else "right",
                parsed(_SHORT_EYE.sub("", file.stem)).rest,
            )
        eyes[name] = file
    both = (
        (file, eyes.get(Name("right", rest)))
        for (role, rest), file in eyes.items()
        if role == "left"
    )
    return [(_common_name(left.stem), left, right) for left, right in both if right]


def _common_name(left: str) -> str:
    bare = (
        re.sub(r"(?i)[_ .-]*left", "", left) if "left" in left.lower() else _SHORT_EYE.sub("", left)
    )
    return bare.strip("_ .-") if parsed(bare).rest else ""


def read(files: Sequence[Place], is_named: bool) -> Part:
    """Read a stereo pair. Unless the names say that the left eye is first, that is estimated."""
    frames = picture_frames([Page(file) for file in files], "views")
    if is_named:
        return Part({"views": frames}, GRID, conventions=NAMED_EYES)
    return Part({"views": frames}, GRID, notes=("its two pictures are a pair by their parallax",))


def is_side_by_side(file: Place) -> bool:
    """Whether the file is a `.jps`, or is named like `a.left-right.jpg` and has matching halves."""
    if file.suffix == ".jps":
        return True
    if file.suffix in PICTURES and _SIDE_BY_SIDE.search(file.stem):
        with suppress(InputError):  # a damaged file fails its own scene later
            halves = mosaic.read(file, "tiles", (1, 2)).frames["views"]
            return resemblance.are_related(*resemblance.greys(halves, (0, 1)))
    return False


def read_side_by_side(file: Place) -> Part:
    """Read a side-by-side pair. If the name does not give the eye order, it is estimated later."""
    part, named = mosaic.read(file, "tiles", (1, 2)), _SIDE_BY_SIDE.search(file.stem)
    notes = tuple(note for note in part.notes if "1x2" not in note)
    if file.suffix == ".jps":  # the format has the right eye first
        part = replace(part, frames={"views": part.frames["views"][[1, 0]]})
        first, conventions = "right", NAMED_EYES
    elif named and (first := named.lastgroup or ""):
        conventions = {"views": LEFT_FIRST if first == "left" else RIGHT_FIRST}
    else:
        return replace(part, notes=("side by side", *notes))
    notes = (f"side by side, the {first} eye first", *notes)
    return replace(part, notes=notes, conventions=conventions)
