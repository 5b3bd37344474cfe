"""Quick tests on a few frames of whether they show one scene, a stereo pair or a view grid."""

from collections.abc import Sequence
from threading import Lock

import cv2
import numpy as np
from cachetools import LRUCache, cached

from lfgraph.image.color import to_srgb
from lfgraph.image.flow import dis_flows
from lfgraph.image.scaling import Array, Shape, as_eight_bit, border_band, eight_bit, finite, resize
from lfgraph.image.view_order import central
from lfgraph.scenes.frames import Frames

SIDE, BLOCKS, BAND_SIDE = 600, 12, 64
CACHED_BYTES = 2**24
LEAST_DETAIL = 0.4  # the least correlation of aligned details; unrelated photographs are below 0.3
LEAST_SIDEWAYS = 8  # horizontal flow over vertical; a walk across the picture gives about 5
LEAST_MOTION = 0.08  # px; less is noise
MOST_STRAY = 0.5  # px across a row of views, from the errors of flow and of rectification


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


def pair_starts(count: int) -> list[int]:
    return sorted({(count - 1) * quarter // 4 for quarter in (1, 2, 3)})


def neighbors(frames: Frames | Array) -> list[tuple[Array, Array]]:
    """Up to three pairs of consecutive frames, spread over a series."""
    starts = pair_starts(len(frames))
    pictures = greys(frames, [index for start in starts for index in (start, start + 1)])
    return list(zip(pictures[::2], pictures[1::2], strict=True))


def mostly(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def show_parallax(one: Array, other: Array) -> bool:
    """Whether two grey pictures show one scene from two places side by side."""
    if not are_related(one, other):
        return False
    across, down = parallax(one, other)
    return bool(across > LEAST_SIDEWAYS * max(down, LEAST_MOTION / 2))


def may_end_a_row(one: Array, other: Array) -> bool:
    """Whether two grey pictures could be the ends of a row or a column, however short it is."""
    stray, along = sorted(parallax(one, other))
    is_straight = stray < max(along / LEAST_SIDEWAYS, min(along / 2, MOST_STRAY))
    return bool(along > LEAST_MOTION and is_straight)


def parallax(one: Array, other: Array) -> Array:
    """The (x, y) flow in px that is left at textured places, once a camera's turn is taken out."""
    (flow,) = dis_flows([(np.dstack([one] * 3), np.dstack([other] * 3))])
    corners = cv2.cornerMinEigenVal(one, 7)
    y, x = np.nonzero((corners > np.median(corners)) & ~border_band(one.shape, 0.1))
    if not len(y):
        return np.zeros(2)
    places = np.column_stack([x, y, np.ones_like(x)])
    rest = flow[y, x] - places @ np.linalg.lstsq(places, flow[y, x], rcond=None)[0]
    return np.quantile(np.abs(rest), 0.75, axis=0)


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
