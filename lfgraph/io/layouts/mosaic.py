"""All views in one picture: tiles side by side, interleaved macro-pixels, or a quilt."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.image.scaling import resample
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes import limits, resemblance
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Part

#: A quilt's file name gives its columns, its rows and a view's aspect ratio (width / height).
QUILT = re.compile(r"(?i)[_ -]qs([1-9]\d*)x([1-9]\d*)(?:a(\d+(?:\.\d+)?))?")
#: The Lytro Power Tools call a picture of macro-pixels an "external standardized light field".
LENSLETS = re.compile(r"(?i)(?<![a-z])(eslf|lenslets?)(?![a-z])")
LEAST_PERIODIC = 0.3  # the spread of the steps within a macro-pixel, as a share of their mean
_PAIR = (1, 2)


def read(file: Place, kind: str, grid: tuple[int, int]) -> Part:
    """Split a picture into a grid of views. `kind` is "tiles" or "macropixels"."""
    whole = picture_frames([Page(file)], "views")
    (height, width, _), (rows, columns) = whole.frame_shape, grid
    notes = [f"views are {rows}x{columns} {kind}"]
    if (kind, grid) == ("tiles", _PAIR) and width % 2:
        notes.append("the width is odd, so the middle column is dropped")
    elif height % rows or width % columns:
        raise InputError(f"{file}: {width}x{height} px do not divide into {rows}x{columns} views.")
    frames = _views(file, whole, kind, grid, (height // rows, width // columns))
    cells = tuple(divmod(index, columns) for index in frames.indices)
    return Part({"views": frames}, cells, notes=tuple(notes))


def read_quilt(file: Place) -> Part:
    """Read a quilt: one row of views, tiled from the bottom left, with any margin at top and right.

    A tile's pixels need not be square. Views are stretched to the aspect ratio in the name.
    """
    named = QUILT.search(file.stem)
    assert named
    rows, columns, aspect = int(named[2]), int(named[1]), float(named[3] or 0)
    whole = picture_frames([Page(file)], "views")
    height, width = whole.frame_shape[0] // rows, whole.frame_shape[1] // columns
    limits.check_picture(file, height, width)
    notes = [f"a quilt of {columns} by {rows} tiles; view axes: +y+x, as the format says"]
    if aspect and abs(width / height / aspect - 1) > 0.01:
        height, width = max(height, round(width / aspect)), max(width, round(height * aspect))
        notes.append(f"views are stretched to the aspect ratio {aspect:g} in its name")
    frames = _views(file, whole, "quilt", (rows, columns), (height, width))
    row = tuple((0, index) for index in frames.indices)
    return Part({"views": frames}, row, notes=tuple(notes), conventions={"views": "+y+x"})


def lenslet_grid(file: Place) -> tuple[int, int] | None:
    """The size of a picture's macro-pixels: the period of its steps from pixel to pixel."""
    return _lenslet_grid(picture_frames([Page(file)], "views"))


@cached(LRUCache(256), lambda whole: whole.fingerprint, Lock())  # a scene is opened many times
def _lenslet_grid(whole: Frames) -> tuple[int, int] | None:
    (picture,), common = whole.original, math.gcd(*whole.frame_shape[:2])
    lines = (picture[::7, :, 1], picture[:, ::7, 1].T)
    steps = [abs(np.diff(own.astype(np.float32), append=0)).mean(axis=0) for own in lines]

    def periodic(side: int) -> float:
        folded = (own[:-side].reshape(-1, side).mean(axis=0) for own in steps)
        return min(float(own.std() / (own.mean() + 1e-9)) for own in folded)

    sides = range(2, min(limits.MAX_GRID_SIDE, min(picture.shape[:2]) // limits.MIN_SIDE) + 1)
    scores = {side: periodic(side) for side in sides if common % side == 0}
    least = max([LEAST_PERIODIC, *(0.9 * score for score in scores.values())])
    # Any multiple of the period scores as high as the period itself.
    return next(((side, side) for side, score in scores.items() if score > least), None)


def read_either(file: Place, grid: tuple[int, int] | None, picture: Place | None) -> Part:
    """Read a mosaic as tiles if neighbouring tiles show one scene, and otherwise as macro-pixels.

    Without `grid`, the number of views is inferred from the size of the scene's picture.
    """
    how = ""
    if grid is None and picture is not None:
        whole, one = (picture_frames([Page(f)], "views").frame_shape for f in (file, picture))
        side = whole[0] // one[0]
        # Any other ratio more likely means that the picture and the views differ in size.
        if side in range(5, 16, 2) and whole[:2] == (side * one[0], side * one[1]):
            grid, how = (side, side), ", by the picture's size (if not, give --grid)"
    if grid is None:
        raise InputError(
            f"{file}: say how it holds the views, with --layout tiles (or macropixels) --grid 9x9."
        )
    part = read(file, "tiles", grid)
    pairs = resemblance.neighbors(part.frames["views"])
    # Two patches of a single picture can both be flat, so flat tiles are no evidence.
    if not resemblance.mostly([np.ptp(a) > 2 and resemblance.are_related(a, b) for a, b in pairs]):
        part = read(file, "macropixels", grid)
    return replace(part, notes=(part.notes[0] + how, *part.notes[1:]))


def _views(
    file: Place, whole: Frames, kind: str, grid: tuple[int, int], shape: tuple[int, int]
) -> Frames:
    limits.check_grid(str(file), *grid)
    return replace(
        whole,
        reader=partial(_read, whole.original, kind, grid, shape),
        indices=range(grid[0] * grid[1]),
        frame_shape=(*shape, whole.frame_shape[2]),
        fingerprint=f"{whole.fingerprint}:{kind}:{grid}:{shape}",
    )


def _read(
    whole: Frames, kind: str, grid: tuple[int, int], shape: tuple[int, int], indices: Sequence[int]
) -> Iterator[np.ndarray]:
    (picture,) = whole
    rows, columns = grid
    height, width = picture.shape[0] // rows, picture.shape[1] // columns
    for row, column in (divmod(index, columns) for index in indices):
        if kind == "macropixels":
            yield picture[row::rows, column::columns]
        elif kind == "quilt":
            top, left = len(picture) - (row + 1) * height, column * width
            yield resample(picture[top : top + height, left : left + width], shape)
        else:
            top, left = row * height, -(-column * picture.shape[1] // columns)  # rounded up
            yield picture[top : top + height, left : left + width]
