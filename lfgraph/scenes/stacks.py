"""Tell a focal stack from other similar pictures: it shows one still scene, whose focus moves.

Two frames are registered, since slices may shake or breathe. What then differs between them is
either defocus, which blurring the sharper frame reproduces, or a change of the scene.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.image import alignment
from lfgraph.image.scaling import Array, border_band, resize, shape_within
from lfgraph.scenes import resemblance
from lfgraph.scenes.frames import Frames

SAMPLES = 5  # frames that are compared, evenly spaced
PIXELS = 112**2  # the size at which scenes are compared
BLURS = (0.7, 1, 1.4, 2, 2.8, 4, 5.6)  # px at that size; the first is applied to both frames
NOISE = 2  # grey levels at that size
#: Shares of the picture. Between two slices, a little changes at highlights and at occlusions.
NO_CHANGE, MOST_CHANGE, MOST_CHANGE_IF_SAID = 0.01, 0.03, 0.1
#: Log ratios of fine detail. Resampling a frame that moved costs up to about half of `CLEAR_BLUR`.
FAINT_BLUR, CLEAR_BLUR = 0.1, 0.2
MOST_DRIFT = 0.05  # fraction of the side by which slices may move if they show no defocus
SHORTEST_RUN = 3  # slices, for a stack among other pictures


class Difference(NamedTuple):
    """How a frame differs from an earlier one, once they are registered."""

    move: float  # of the whole picture, as a fraction of its side
    change: float  # the share of the picture that no blur explains
    sharper: float = 0  # the log ratio of fine detail, where it grew most
    softer: float = 0  # and where it fell most
    is_round: bool = False  # whether detail changed in all directions, which camera shake does not
    #: The log ratio of how far edges stand out from plain areas. Noise adds as much detail to both.
    edges: float = 0

    @property
    def blur(self) -> float:
        return max(self.sharper, self.softer)

    @property
    def least_blur(self) -> float:
        """The least change of detail that must be due to defocus."""
        is_exact = self.move < alignment.LEAST_MOVE and self.change < NO_CHANGE
        return FAINT_BLUR if is_exact else CLEAR_BLUR

    @property
    def is_defocused(self) -> bool:
        """Whether the whole picture's detail changed as by defocus, and not by shake or noise."""
        is_clear = self.blur > 2 * self.least_blur and abs(self.edges) > self.least_blur
        return self.is_round and is_clear


def is_a_stack(frames: Frames) -> bool:
    """Whether the frames show one still scene, and differ in their focus."""
    return _Series(frames).is_a_stack(0, len(frames) - 1)


def may_be_a_stack(frames: Frames) -> bool:
    """Whether frames that are said to be a stack could be one. Their focus need not change."""
    series, last = _Series(frames), len(frames) - 1
    steps = [series.difference(*pair) for pair in pairwise(_spread(0, last))]
    if all(step.change < MOST_CHANGE for step in steps):
        return sum(step.move for step in steps) < MOST_DRIFT or series.refocuses(0, last)
    has_defocus = any(step.sharper + step.softer > 3 * CLEAR_BLUR for step in steps)
    return has_defocus and not any(series.cuts(0, last, MOST_CHANGE_IF_SAID))


def stacks_in(frames: Frames) -> list[range]:
    """The runs of frames that are focal stacks. A run ends where the scene changes.

    Only a few frames are read unless the focus changes among them.
    """
    series, last = _Series(frames), len(frames) - 1
    if series.is_a_stack(0, last):
        return [range(len(frames))]
    windows = ((at, min(at + 4, last)) for at in _spread(0, max(0, last - 2)))
    if not any(series.starts_a_stack(*window) for window in windows):
        return []
    bounds = [0, *series.cuts(0, last, MOST_CHANGE), len(frames)]
    runs = (range(*ends) for ends in pairwise(bounds))
    return [run for run in runs if len(run) >= SHORTEST_RUN and series.is_a_stack(run[0], run[-1])]


class _Series:
    """Tests on the frames from `first` to `last`, which compare each pair of frames only once."""

    def __init__(self, frames: Frames) -> None:
        self.difference = cache(lambda *pair: _difference(*resemblance.greys(frames, pair)))

    def is_a_stack(self, first: int, last: int) -> bool:
        return self.refocuses(first, last) and not any(self.cuts(first, last, MOST_CHANGE))

    def starts_a_stack(self, first: int, last: int) -> bool:
        """Whether the focus changes before the first cut."""
        cuts = (at for at in range(first, last) if self.difference(at, at + 1).change > MOST_CHANGE)
        return self.refocuses(first, next(cuts, last))

    def refocuses(self, first: int, last: int) -> bool:
        """Whether one place gets sharper as another gets softer, or all passes through focus."""
        at = _spread(first, last)
        steps = [self.difference(*pair) for pair in pairwise(at)]
        if not any(step.change < MOST_CHANGE_IF_SAID for step in steps):
            return False
        middle = at[len(at) // 2]
        wide = ((first, middle), (middle, last), (first, last))
        pairs = [*steps, *(self.difference(one, other) for one, other in wide if one < other)]
        pairs = [pair for pair in pairs if pair.change < MOST_CHANGE_IF_SAID]
        if any(min(pair.sharper, pair.softer) > pair.least_blur for pair in pairs):
            return True
        # A flat specimen has no sharp place to move. It gets sharper step by step, and then softer.
        signs = [step.sharper > step.softer for step in steps if step.blur > step.least_blur / 2]
        return (
            len(signs) > 1
            and signs == sorted(signs, reverse=True)
            and all(step.change < NO_CHANGE for step in steps)
            and any(pair.is_defocused for pair in pairs)
        )

    def cuts(self, first: int, last: int, most_change: float) -> Iterator[int]:
        """The frames that show another scene than the one before, found by subdivision."""
        for one, other in pairwise(_spread(first, last)):
            if self.difference(one, other).change > most_change:
                yield from [other] if other == one + 1 else self.cuts(one, other, most_change)


def _spread(first: int, last: int) -> list[int]:
    return sorted({round(at) for at in np.linspace(first, last, SAMPLES)})


def _difference(*greys: Array) -> Difference:
    shape, still = shape_within(greys[0].shape, PIXELS), np.eye(2, 3)
    one, other = (resize(grey.astype(np.float32), shape) for grey in greys)
    (transform,) = alignment.referred_to(one, other[None], still[None])
    move = alignment.largest_move(np.array([still, transform]))
    inner = ~border_band(shape, 0.02)
    common = inner & (alignment.aligned(inner.astype(np.float32), transform) > 0.9)
    if common.mean() < 0.5:
        return Difference(move, 1)
    other = alignment.aligned(other, transform)
    gain = float(np.clip((one[common].mean() + 1) / (other[common].mean() + 1), 0.8, 1.25))
    changed = common & _unexplained(one, gain * other)

    # Detail is measured before the frames are warped, which would blur them.
    fine = [_fine_detail(greys[0]), gain * _fine_detail(greys[1])]
    energies = [resize(detail**2, shape) for detail in fine]
    energies[1] = np.maximum(alignment.aligned(energies[1], transform), 0)
    kept = (common & (cv2.dilate(changed.view(np.uint8), np.ones((7, 7))) == 0)).astype(np.float32)
    before, after = (np.sqrt(_blur(e * kept, 3) / (_blur(kept, 3) + 1e-6)) for e in energies)
    noise = np.median(np.maximum(before, after)[common]) / 4 + 0.15
    ratios = kept * np.log((after + noise) / (before + noise))
    low, high = np.quantile(ratios[common], [0.03, 0.97])
    spreads = [np.std(detail[common] ** 2) + 1e-3 for detail in (before, after)]
    edges = np.log(spreads[1] / spreads[0]) / 2
    return Difference(move, changed.sum() / common.sum(), high, -low, _is_round(*fine), edges)


def _unexplained(one: Array, other: Array) -> Array:
    """The pixels around which neither picture is a blurred copy of the other."""
    blurred = [[_blur(picture, sigma) for sigma in BLURS] for picture in (one, other)]
    errors = (abs(copy - goal[0]) for copies, goal in (blurred, blurred[::-1]) for copy in copies)
    least = np.min([cv2.blur(error, (3, 3)) for error in errors], axis=0)
    # Registration is not exact, which shows in proportion to the local contrast.
    contrast = np.sqrt(np.maximum(_blur(one**2, 3) - _blur(one, 3) ** 2, 0))
    spread = max(one.std(), other.std())
    return least > max(spread / 8, min(spread, NOISE)) + 0.15 * contrast


def _is_round(*details: Array) -> bool:
    """Whether the detail changes in every direction at least half as much as in any."""
    slopes = (np.reshape(np.gradient(detail), (2, -1)) for detail in details)
    before, after = (slope @ slope.T + np.eye(2) for slope in slopes)  # structure tensors
    least, most = sorted(np.log(np.linalg.eigvals(np.linalg.solve(before, after)).real), key=abs)
    return bool(least * most > most**2 / 2)


def _fine_detail(grey: Array) -> Array:
    return cv2.Laplacian(_blur(grey.astype(np.float32), 0.8), cv2.CV_32F)


def _blur(picture: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma)
