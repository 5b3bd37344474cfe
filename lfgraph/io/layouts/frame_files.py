"""Frames along one axis of one file, which may be slices, views, a clip or unrelated pictures."""

import math

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.listing import Options
from lfgraph.io.pictures import pages_of, picture_frames, picture_part
from lfgraph.scenes import limits, resemblance
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Part

CHOICES = (
    "say what they are with --layout pictures, --layout stack, "
    "or --layout views --grid ROWSxCOLUMNS"
)


def read_pages(file: Place, options: Options) -> Part:
    pages = pages_of(file)
    if len(pages) > 1:
        return series_in(file, picture_frames(pages, "views"), options)
    if options.grid or options.layout == "views":
        how = "--layout tiles or --layout macropixels, with --grid"
        raise InputError(f"{file}: for views in one picture, give {how}.")
    return picture_part(pages[0], "all_focus")


def series_in(file: Place, frames: Frames, options: Options) -> Part:
    """Unless the user says: a square grid if the parallax fits one, or a stack if none moves."""
    grid, side = options.grid, math.isqrt(len(frames))
    notes: tuple[str, ...] = ()
    if options.layout == "stack":
        return _stack(file, frames)
    if grid is None and side > 2 and side**2 == len(frames):
        limits.check_grid(str(file), side, side)
        pairs = resemblance.neighbors(frames)
        is_stack = resemblance.changes_focus(frames) and resemblance.stands_still(frames)
        fits = resemblance.parallax_fits(frames, _cells(side, side))
        if (
            fits
            and not (is_stack and side < 5)
            and resemblance.mostly([resemblance.are_related(*p) for p in pairs])
        ):
            grid, notes = (
                (side, side),
                (f"its {len(frames)} frames move as {side}x{side} views do",),
            )
    if grid and math.prod(grid) == len(frames):
        return Part({"views": frames}, _cells(*grid), notes=notes)
    if grid or options.layout == "views":
        raise InputError(
            f"{file}: its {len(frames)} frames need a --grid ROWSxCOLUMNS of as many views."
        )
    part = _stack(file, frames)
    if not resemblance.stands_still(frames):
        raise InputError(
            f"{file}: its frames move or show different scenes, as no focal stack does; {CHOICES}."
        )
    return part


def _stack(file: Place, frames: Frames) -> Part:
    limits.check_slices(str(file), len(frames))
    return Part({"focal_stack": frames})


def _cells(rows: int, columns: int) -> tuple[tuple[int, int], ...]:
    return tuple(divmod(index, columns) for index in range(rows * columns))
