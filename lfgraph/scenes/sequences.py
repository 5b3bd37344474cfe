"""Frames along one unnamed axis, which may be slices, views, a clip or unrelated pictures."""

import math

from lfgraph.errors import InputError
from lfgraph.scenes import limits, resemblance, stacks
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Part


def confirmed(what: str, frames: Frames, advice: str) -> Part:
    """Classify frames as a square view grid if their parallax fits one, or else a focal stack."""
    side = math.isqrt(len(frames))
    if side > 2 and side**2 == len(frames):
        limits.check_grid(what, side, side)
        if _are_views(frames, side):
            note = f"its {len(frames)} frames move as {side}x{side} views do"
            return Part({"views": frames}, cells_of(side, side), notes=(note,))
    limits.check_slices(what, len(frames))
    if not stacks.may_be_a_stack(frames):
        raise InputError(
            f"{what}: its frames move or show different scenes, which no focal stack does; "
            f"{advice}."
        )
    return Part({"focal_stack": frames})


def cells_of(rows: int, columns: int) -> tuple[tuple[int, int], ...]:
    """The (s, t) of a whole grid, row by row."""
    return tuple(divmod(index, columns) for index in range(rows * columns))


def _are_views(frames: Frames, side: int) -> bool:
    """Whether the frames are a square view grid. Nine or 16 that change focus count as slices."""
    if not resemblance.parallax_fits(frames, cells_of(side, side)):
        return False
    if side < 5 and stacks.is_a_stack(frames):
        return False
    pairs = resemblance.neighbors(frames)
    return resemblance.mostly([resemblance.are_related(*pair) for pair in pairs])
