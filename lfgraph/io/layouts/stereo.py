"""Stereo pairs: two files, an MPO, or both eyes side by side. A pair is a 1x2 grid."""

import re
from collections.abc import Sequence
from dataclasses import replace

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import mosaic
from lfgraph.io.names import PICTURES
from lfgraph.io.pictures import Page, pages_of, picture_frames
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Part

GRID = ((0, 0), (0, 1))
_EYE = re.compile(r"(?:(.*?)[_ -]+)?(?:(left|l|im0)|right|r|im1)", re.IGNORECASE)


def pairs(files: Sequence[Place]) -> dict[str, tuple[Place, Place]]:
    """Left and right files by the rest of their name. A lone `_left` is a plain picture."""
    if any(folded(file.stem) == "im2" for file in files):  # im0 and im1 begin a series
        return {}
    eyes = [
        (m, file) for file in files if file.suffix in PICTURES if (m := _EYE.fullmatch(file.stem))
    ]
    rights = {folded(match[1] or ""): file for match, file in eyes if not match[2]}
    return {
        match[1] or "": (file, rights[folded(match[1] or "")])
        for match, file in eyes
        if match[2] and folded(match[1] or "") in rights
    }


def read(left: Place, right: Place) -> Part:
    return Part({"views": picture_frames([Page(left), Page(right)], "views")}, GRID)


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
