"""All views in one picture: tiles side by side, interleaved macro-pixels, or a quilt."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io import resemblance
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes import limits
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Part

#: How a quilt's name gives its columns and rows.
QUILT = re.compile(r"(?i)[_ -]qs([1-9]\d*)x([1-9]\d*)")


def read(file: Place, kind: str, grid: tuple[int, int]) -> Part:
    """A quilt is one row of views, from the bottom left, with any margin at the top and right."""
    limits.check_grid(str(file), *grid)
    whole = picture_frames([Page(file)], "views")
    (height, width, channels), (rows, columns) = whole.frame_shape, grid
    if kind != "quilt" and (height % rows or width % columns):
        raise InputError(f"{file}: {width}x{height} px do not divide into {rows}x{columns} views.")
    frames = Frames(
        partial(_read, whole, kind, grid),
        range(rows * columns),
        (height // rows, width // columns, channels),
        whole.dtype,
        f"{whole.fingerprint}:{kind}:{rows}x{columns}",
    )
    if kind == "quilt":
        notes = (f"a quilt of {columns} by {rows} tiles; view axes: +y+x, as the format says",)
        row = tuple((0, index) for index in frames.indices)
        return Part({"views": frames}, row, notes=notes, conventions={"views": "+y+x"})
    cells = tuple(divmod(index, columns) for index in frames.indices)
    return Part({"views": frames}, cells, notes=(f"views are {rows}x{columns} {kind}",))


def read_either(file: Place, grid: tuple[int, int] | None, picture: Place | None) -> Part:
    """Tiles if neighbouring ones show one scene, and otherwise macro-pixels.

    Without a grid, their number follows from the size of the scene's picture.
    """
    how = ""
    if grid is None and picture is not None:
        whole, one = (picture_frames([Page(f)], "views").frame_shape for f in (file, picture))
        side = whole[0] // one[0]
        # Other ratios are more likely those of a picture that is not of a view's size.
        if side in range(5, 16, 2) and whole[:2] == (side * one[0], side * one[1]):
            grid, how = (side, side), ", by the picture's size (if not, give --grid)"
    if grid is None:
        raise InputError(
            f"{file}: say how it holds the views, with --layout tiles (or macropixels) --grid 9x9."
        )
    part = read(file, "tiles", grid)
    pairs = resemblance.neighbors(part.frames["views"])
    # Two patches of one picture can both be flat, so here flat ones prove nothing.
    if not resemblance.mostly([np.ptp(a) > 2 and resemblance.are_related(a, b) for a, b in pairs]):
        part = read(file, "macropixels", grid)
    return replace(part, notes=(part.notes[0] + how,))


def _read(
    whole: Frames, kind: str, grid: tuple[int, int], indices: Sequence[int]
) -> Iterator[np.ndarray]:
    (picture,) = whole
    rows, columns = grid
    height, width = picture.shape[0] // rows, picture.shape[1] // columns
    for row, column in (divmod(index, columns) for index in indices):
        top = len(picture) - (row + 1) * height if kind == "quilt" else row * height
        if kind == "macropixels":
            yield picture[row::rows, column::columns]
        else:
            yield picture[top : top + height, column * width : (column + 1) * width]
