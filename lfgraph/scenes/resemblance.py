"""Quick tests on a few frames of whether they show one scene, a focal stack or a view grid."""

from collections.abc import Sequence
from itertools import pairwise
from threading import Lock

import cv2
import numpy as np
from cachetools import LRUCache, cached

from lfgraph.image import alignment
from lfgraph.image.color import to_srgb
from lfgraph.image.flow import dis_flows
from lfgraph.image.scaling import Array, Shape, as_eight_bit, border_band, eight_bit, finite, resize
from lfgraph.image.view_order import central
from lfgraph.scenes.frames import Frames

SIDE, BLOCKS, BAND_SIDE = 600, 12, 64
CACHED_BYTES = 2**24
LEAST_LAYOUT = 0.85  # the least correlation of block means between two aligned pictures
LEAST_DETAIL = 0.4  # the least correlation of aligned details; unrelated photographs are below 0.3
LEAST_BLUR_RATIO = 1.5
MOST_DRIFT = 0.05  # fraction of the side, from the first slice of a stack to the last
MOST_BREATHING = 0.3  # fraction of the side; the largest motion accepted as focus breathing
MOST_ALIGNED = 16  # slices that are registered to confirm a stack
MOST_CHANGE = 64  # grey levels by which a block can change with the focus
LEAST_MOTION = 0.08  # px; less is noise


def greys(frames: Frames | Array, indices: Sequence[int]) -> Array:
    """Some frames in 8-bit grey, at a size that still shows blur."""
    scale = min(1, SIDE / max(frames.shape[1:3]))
    height, width = (max(16, round(side * scale)) for side in frames.shape[1:3])
    if isinstance(frames, Frames):
        pictures = as_eight_bit(
            np.array([_shrunk(frames[[at]], (height, width)) for at in indices])
        )
    else:
        pictures = eight_bit(frames[list(indices)], (height, width))
    return pictures[..., 1] if pictures.ndim == 4 else pictures


# The tests look at the same few frames, when a scene is found and each time that it is opened.
@cached(LRUCache(CACHED_BYTES, lambda small: small.nbytes), lambda one, _: one.fingerprint, Lock())
def _shrunk(one: Frames, shape: Shape) -> Array:
    (frame,) = one.original
    return np.array(to_srgb(resize(finite(frame), shape), one.profile))


def are_related(one: Array, other: Array) -> bool:
    """Whether two grey pictures show one scene, up to a shift. True if either is flat."""
    if min(np.ptp(one), np.ptp(other)) < 3:
        return True
    first, second = _details(one), _details(other)
    aligned = np.roll(second, np.rint(-_shift(first, second)[::-1]).astype(int), (0, 1))
    detail = max(_correlation(first, second), _correlation(first, aligned))
    return detail > LEAST_DETAIL or _correlation(_blocks(one), _blocks(other)) > 0.97


def are_aligned(one: Array, other: Array) -> bool:
    """Whether two grey pictures show one scene from about the same viewpoint."""
    is_alike = (
        np.array_equal(one, other) or _correlation(_blocks(one), _blocks(other)) > LEAST_LAYOUT
    )
    return is_alike and are_related(one, other)


def pair_starts(count: int) -> list[int]:
    return sorted({(count - 1) * quarter // 4 for quarter in (1, 2, 3)})


def neighbors(frames: Frames | Array) -> list[tuple[Array, Array]]:
    """Up to three pairs of consecutive frames, spread over a series."""
    starts = pair_starts(len(frames))
    pictures = greys(frames, [index for start in starts for index in (start, start + 1)])
    return list(zip(pictures[::2], pictures[1::2], strict=True))


def mostly(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def may_be_a_stack(frames: Frames) -> bool:
    """Whether the frames are static, or move only by focus breathing."""
    return _stands_still(frames) or _breathes(frames)


def is_a_stack(frames: Frames) -> bool:
    """Whether the frames are static up to focus breathing, and also change their focus."""
    return _changes_focus(frames) if _stands_still(frames) else _breathes(frames)


def _breathes(frames: Frames) -> bool:
    """Whether the frames move but form a focal stack once registered, unlike a pan or a zoom."""
    chosen = np.unique(np.linspace(0, len(frames) - 1, MOST_ALIGNED).round().astype(int))
    slices = greys(frames, chosen.tolist())
    transforms = alignment.stack_transforms(slices)
    if not 0 < alignment.largest_move(transforms) < MOST_BREATHING:
        return False
    stack = np.array([alignment.aligned(*pair) for pair in zip(slices, transforms, strict=True)])
    top, left = np.ceil(alignment.uncovered(transforms)[::-1] * stack.shape[1:]).astype(int)
    common = stack[:, top : stack.shape[1] - top, left : stack.shape[2] - left]
    return _stands_still(common) and _changes_focus(common)


def _stands_still(frames: Frames | Array) -> bool:
    """Whether the frames show one scene, with no camera pan and no moving object."""
    pairs, ends = neighbors(frames), greys(frames, [0, len(frames) - 1])
    step = np.median([_shift(*map(_details, pair)) for pair in pairs], axis=0)
    pace = np.abs(step).max()
    drift = pace * (len(frames) - 1) / BAND_SIDE if pace > 0.25 else 0  # slower motion is noise
    change = _blocks(ends[0]) - _blocks(ends[1])
    is_calm = drift < MOST_DRIFT and np.abs(change - np.median(change)).max() < MOST_CHANGE
    return bool(is_calm) and mostly([are_related(*pair) for pair in pairs])


def _changes_focus(frames: Frames | Array) -> bool:
    """Whether local sharpness differs strongly between the first, middle and last frames."""
    pictures = greys(frames, sorted({0, len(frames) // 2, len(frames) - 1})).astype(np.float32)
    # Smooth first, so that the slight blur of resampling is not mistaken for defocus.
    calm = (cv2.GaussianBlur(picture, (0, 0), 1) for picture in pictures)
    details = np.log([_blocks(np.abs(np.diff(picture, 2))) + 0.1 for picture in calm])
    ratio = max(
        np.quantile(np.abs(one - other), 0.95) for one, other in pairwise([*details, details[0]])
    )
    return bool(ratio > np.log(LEAST_BLUR_RATIO))


def parallax_fits(frames: Frames, cells: Sequence[tuple[int, int]]) -> bool | None:
    """Whether one index of a complete grid gives vertical parallax, and the other horizontal.

    The result is None if the views do not move at all.
    """
    index_of = {cell: index for index, cell in enumerate(cells)}
    s, t = cells[central(np.array(cells))]
    reach = 2 if (s + 2, t + 2) in index_of else 1
    below = (s + 1, t + reach)
    wanted = [
        (s, t),
        (s + reach, t),
        (s, t + reach),
        (s + 1, t),
        below,
        (s - reach, t),
        (s, t - reach),
    ]
    chosen = [index_of.get(cell, index_of[s, t]) for cell in wanted]
    views = np.repeat(greys(frames, chosen)[..., None], 3, axis=3)
    inner = ~border_band(views.shape[1:3], 0.1)
    pairs = (
        (views[one], views[other])
        for one, other in ((0, 1), (5, 0), (0, 2), (6, 0), (0, 3), (3, 4))
    )
    flows = [flow[inner] for flow in dis_flows(pairs)]
    motion = np.array([np.abs(flow).mean(axis=0) for flow in flows[:5]])
    moving = motion.max(axis=1) > LEAST_MOTION
    if not moving.any():
        return None
    # Flip the second index's axis. All then agree if the two indices are perpendicular.
    ways = motion.argmax(axis=1) ^ [0, 0, 1, 1, 0]
    is_straight = motion.min(axis=1) < 0.6 * motion.max(axis=1) + LEAST_MOTION / 2
    # In serpentine order, adjacent rows move in opposite directions.
    is_even = np.sum(flows[2] * flows[5]) > -0.3 * np.sum(flows[2] ** 2) or not moving[2]
    return bool(len({*ways[moving]}) == 1 and is_straight[moving].all() and is_even)


def _blocks(picture: Array) -> Array:
    return resize(picture.astype(np.float32), (BLOCKS, BLOCKS))


def _details(picture: Array) -> Array:
    """A difference-of-Gaussians band-pass, with local contrast normalisation."""
    small = resize(picture.astype(np.float32), (BAND_SIDE, BAND_SIDE))
    band = cv2.GaussianBlur(small, (0, 0), 1) - cv2.GaussianBlur(small, (0, 0), 3)
    return band / (cv2.GaussianBlur(np.abs(band), (0, 0), 4) + 0.5)


def _shift(one: Array, other: Array) -> Array:
    """The sub-pixel (x, y) shift of `other` against `one`, at their cross-correlation peak.

    Phase correlation would emphasise the fine detail that defocus has removed from one of them.
    """
    window = cv2.createHanningWindow(one.shape, cv2.CV_32F)
    match = np.fft.fftshift(
        np.fft.irfft2(np.fft.rfft2(other * window) * np.fft.rfft2(one * window).conj())
    )
    y, x = np.unravel_index(match.argmax(), match.shape)
    around = np.maximum(np.pad(match, 1)[y : y + 3, x : x + 3], 1e-9)
    lines = np.array([around[1], around[:, 1]])
    offset = (lines[:, 2] - lines[:, 0]) / (
        4 * lines[:, 1] - 2 * lines[:, 0] - 2 * lines[:, 2] + 1e-9
    )
    return np.array([x, y]) - BAND_SIDE // 2 + offset


def _correlation(one: Array, other: Array) -> float:
    one, other = one - one.mean(), other - other.mean()
    return float(np.sum(one * other) / (np.sqrt(np.sum(one**2) * np.sum(other**2)) + 1e-9))
