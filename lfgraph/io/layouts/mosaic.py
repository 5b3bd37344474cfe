"""All views in one picture: tiles side by side, or interleaved macro-pixels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes import limits
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Part


def read(file: Place, kind: str, grid: tuple[int, int]) -> Part:
    limits.check_grid(str(file), *grid)
    whole = picture_frames([Page(file)], "views")
    (height, width, channels), (rows, columns) = whole.frame_shape, grid
    if height % rows or width % columns:
        raise InputError(f"{file}: {width}x{height} px do not divide into {rows}x{columns} views.")
    frames = Frames(
        partial(_read, whole, kind, grid),
        range(rows * columns),
        (height // rows, width // columns, channels),
        whole.dtype,
        f"{whole.fingerprint}:{kind}:{rows}x{columns}",
    )
    cells = tuple(divmod(index, columns) for index in frames.indices)
    return Part({"views": frames}, cells, notes=(f"views are {rows}x{columns} {kind}",))


def read_tiles_of(file: Place, picture: Place | None) -> Part:
    """Tiles whose number follows from the size of the scene's picture."""
    if picture is not None:
        whole, one = (picture_frames([Page(f)], "views").frame_shape for f in (file, picture))
        side = whole[0] // one[0]
        # Other ratios are more likely those of a picture that is not of a view's size.
        if side in range(5, 16, 2) and whole[:2] == (side * one[0], side * one[1]):
            part = read(file, "tiles", (side, side))
            return replace(
                part, notes=(f"{part.notes[0]}, by the picture's size (--grid fixes it)",)
            )
    raise InputError(
        f"{file}: say how it holds the views, with --layout tiles (or macropixels) --grid 9x9."
    )


def _read(
    whole: Frames, kind: str, grid: tuple[int, int], indices: Sequence[int]
) -> Iterator[np.ndarray]:
    (picture,) = whole
    rows, columns = grid
    height, width = picture.shape[0] // rows, picture.shape[1] // columns
    for row, column in (divmod(index, columns) for index in indices):
        if kind == "tiles":
            yield picture[row * height : (row + 1) * height, column * width : (column + 1) * width]
        else:
            yield picture[row::rows, column::columns]
