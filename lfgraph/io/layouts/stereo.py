"""Stereo pairs: two files, an MPO, or both eyes side by side. A pair is a 1x2 grid."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import mosaic
from lfgraph.io.names import PICTURES
from lfgraph.io.pictures import Page, pages_of, picture_frames
from lfgraph.scenes.pairing import Name, folded, parsed
from lfgraph.scenes.scene import Part

GRID = ((0, 0), (0, 1))
# These say too little to count anywhere in a name, and count only where the other eye is there.
_SHORT_EYE = re.compile(r"(?i)(?:^|(?<=[\d_ .-]))(?:(l|im0)|r|im1)$|^(?:(l)|r)(?=[\d_ .-])")


def pairs(files: Sequence[Place]) -> list[tuple[str, Place, Place]]:
    """Each pair's name, and its left and right file. A lone `_left` is a plain picture."""
    is_series = any(folded(file.stem) == "im2" for file in files)  # im0 and im1 only begin it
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


def read(files: Sequence[Place]) -> Part:
    return Part({"views": picture_frames([Page(file) for file in files], "views")}, GRID)


def read_mpo(file: Place) -> Part:
    pages = pages_of(file)
    if len(pages) < 2:
        raise InputError(f"{file}: it holds one picture, not a stereo pair.")
    return Part({"views": picture_frames(pages[:2], "views")}, GRID)


def read_side_by_side(file: Place) -> Part:
    part, right_first = mosaic.read(file, "tiles", (1, 2)), file.suffix == ".jps"
    views = part.frames["views"][[1, 0] if right_first else [0, 1]]
    note = f"side by side, the {'right' if right_first else 'left'} eye first"
    return replace(part, frames={"views": views}, notes=(note,))
