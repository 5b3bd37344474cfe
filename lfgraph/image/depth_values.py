"""Interpret a depth map's values: which are holes, and whether near is bright or dark."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.image.relief import high_is_near, object_is_high, planes_are_linear
from lfgraph.image.scaling import Array, resize

#: For "distance", near is dark too, but zero is at the camera, so the values can be inverted.
KINDS = {"bright": "near is bright", "dark": "near is dark", "distance": "the values are distances"}
GAP = 0.08  # fraction of the range; an extreme value this far from the rest marks holes
HUGE = 1000  # multiples of the typical value; renderers write such values where a ray hits nothing
LARGEST_HALF = 65504  # a 16-bit float holds no more, so renderers write this instead
LOOK_SIDE = 200
#: Values that look like distances are read as such, unless the evidence that near is bright exceeds
#: a threshold. The more clearly they look like distances, the higher the threshold.
#: Floats without holes are `UNDECIDED`: distances are commoner, but inverse depth looks alike.
SURE, LIKELY, UNDECIDED, POSSIBLE = 1.2, 0.6, 0.3, 1e-6
#: Evidence below these margins is weak: from the layout alone, and with a salient object's outline.
WEAK, WEAK_WITH_OBJECT = 0.3, 0.5
FARTHEST_ROOM = 12_000  # mm


class Look(NamedTuple):
    """One depth map's evidence that near is bright, and its `belief` that values are distances."""

    brightness: float
    belief: float
    has_object: bool = False

    @property
    def is_weak(self) -> bool:
        """Whether slightly different evidence would have reversed the polarity.

        Values that are `UNDECIDED` may tip the balance, but they do not make the answer sure.
        """
        evidence = np.clip(self.brightness, -1, 1)
        margin = abs(evidence - self.belief)
        if self.belief == UNDECIDED:
            margin = min(margin, abs(evidence))
        return bool(margin < (WEAK_WITH_OBJECT if self.has_object else WEAK))


def look_at(depth: Array, object_map: Array | None = None) -> Look:
    """Measure the evidence on a depth map's polarity from its spatial layout and its values.

    If `object_map` is given, the salient object is assumed to be nearer than its surroundings. That
    cue has twice the weight of the layout. Where the values could be distances or their inverses,
    the scene's planes are a further cue.
    """
    plane, belief = _plane_and_belief(depth)
    look = weighed(high_is_near(plane), plane, object_map, belief)
    if belief == UNDECIDED:
        values = _sampled(depth)
        linear = planes_are_linear(filled(values, np.isfinite(values) & (values > 0)))
        return look._replace(brightness=look.brightness + linear)
    return look


def weighed(layout: float, plane: Array, object_map: Array | None, belief: float = 0) -> Look:
    """Add the salient object's outline to the layout's evidence that high values are near.

    This is the one rule for depth maps, the order of slices and the direction of views.
    """
    outline = None if object_map is None else object_is_high(plane, object_map)
    return Look(layout, belief) if outline is None else Look(layout / 2 + outline, belief, True)


def _sampled(depth: Array) -> Array:
    step = max(1, max(depth.shape) // LOOK_SIDE)
    return depth[::step, ::step]


def _plane_and_belief(depth: Array) -> tuple[Array, float]:
    values = _sampled(depth)
    known = known_pixels(values, "dark")
    if not known.any() or np.ptp(values[known & np.isfinite(values)]) == 0:
        # The map has only two values, so the supposed hole marker is a real depth.
        belief = SURE if np.isposinf(values).any() else 0
        return np.nan_to_num(values, posinf=0, neginf=0), belief
    usual = _usual(values[known])
    plane = filled(np.clip(values, usual.min(), usual.max()) - usual.min(), known)
    if np.any(np.isfinite(values) & known & (values > usual.max())):  # a renderer's sky
        return plane, SURE
    if _overflows(depth):
        return plane, LIKELY
    has_holes = bool(np.any(~known & (values == 0)))  # holes marked 0 weakly suggest distances
    return plane, _belief(usual, depth.dtype, has_holes) or (POSSIBLE if has_holes else 0)


def _overflows(depth: Array) -> bool:
    """Whether a far surface passes the top of 16 bits and goes on from zero, as in fine units.

    A map that was normalised ends at the top instead.
    """
    if depth.dtype != np.uint16 or not 65000 < depth.max() < 65535:
        return False
    is_top = cv2.dilate((depth > 64000).view(np.uint8), None, iterations=2).view(bool)
    return bool(np.any(is_top & (depth > 0) & (depth < 1500)))


def kind_of(looks: Sequence[Look]) -> str:
    """Decide which of `KINDS` the depth maps of one camera are."""
    evidence = sum(np.clip(look.brightness, -1, 1) for look in looks)
    beliefs = [look.belief for look in looks if look.belief]
    if 2 * len(beliefs) > len(looks) and evidence < np.mean(beliefs) * np.sqrt(len(looks)):
        return "distance"
    return "dark" if evidence < -1e-6 else "bright"


def nearness(depth: Array, kind: str, shape: tuple[int, int]) -> tuple[Array, Array]:
    """Nearness (larger is nearer) at `shape` with holes filled, and the input's valid pixels.

    Distances are inverted, so that a far wall does not compress the range of near objects.
    """
    known = known_pixels(depth, kind)
    if not known.any():
        return np.zeros(shape, np.float32), known
    usual = _usual(depth[known])
    if kind == "distance" and usual.min() > 0:
        # Resampling blends a hole's zeros into its rim, so clamp implausibly near values.
        nearest = max(np.quantile(usual, 0.001), np.median(usual) / 50)
        values = nearest / np.maximum(depth, nearest, dtype=np.float64)
    else:  # the offset keeps the precision of distant scenes
        values = np.clip(depth, usual.min(), usual.max()) - np.float64(usual.min())
        if kind != "bright":
            values = -values
    small = resize(np.where(known, values, 0).astype(np.float32), shape)
    if not known.all():
        share = resize(known.astype(np.float32), shape)
        small = filled(small / np.maximum(share, 1e-6), share > 0.25)
    return small, known


def filled(values: Array, known: Array) -> Array:
    """Give each unknown pixel the value of the nearest known one."""
    if known.all() or not known.any():
        return np.where(known, values, 0)
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )
    return values[known][nearest - 1]  # labels count the known pixels in reading order


def known_pixels(depth: Array, kind: str) -> Array:
    """The mask of valid pixels. +inf is valid (very far) unless near is bright."""
    known = np.isfinite(depth) if kind == "bright" else depth > -np.inf
    if kind == "distance":
        known &= depth > 0
    rest = depth[known & np.isfinite(depth)]
    if not rest.size:
        return np.zeros_like(known)
    low, high = rest.min(), rest.max()
    inner = rest[(rest > low) & (rest < high)]
    if not inner.size:  # two levels are an object and its background, not holes
        return known
    first, last = float(inner.min()), float(inner.max())
    spread = float(np.ptp(_usual(inner)))
    is_marker = (low < 0 <= first) if kind == "bright" else (low <= 0 <= first)
    if is_marker and first - low > GAP * spread:
        known &= depth != low
    # Sensors mark holes with their largest code, 2**n - 1 or 2**n - 2.
    is_top = depth.dtype.kind != "f" or high == int(high) < 2**16
    is_top = is_top and high >= 255 and int(high) | 1 == 2 ** int(high).bit_length() - 1
    if is_top and kind != "bright" and high - last > max(GAP * spread, high / 16):
        known &= depth != high
    return known


def sky_pixels(depth: Array) -> Array:
    """The mask of the distances that stand for a ray which hit nothing."""
    usual = _usual(depth[depth > 0])
    return depth > (usual.max() if usual.size else 0)


def _usual(values: Array) -> Array:
    """The values without infinities and a renderer's huge background, even if that dominates."""
    values = values[np.isfinite(values)]
    if values.dtype.kind == "f" and values.size and values.min() < values.max() == LARGEST_HALF:
        values = values[values < LARGEST_HALF]
    scale = np.abs(values[values != 0][:: max(1, len(values) // 10_000)])
    if values.dtype.kind != "f" or not scale.size:
        return values
    limit = HUGE * np.quantile(scale, 0.05)
    is_huge = values > limit
    if is_huge.any() and values[is_huge].min() > 10 * values[~is_huge].max():
        return values[~is_huge]
    return values


def _belief(values: Array, dtype: np.dtype, has_holes: bool) -> float:
    """How clearly the values look like distances: `SURE`, `LIKELY`, `UNDECIDED` or 0.

    Distances stay well above zero, are not normalised to a range, and were not widened from 8 bits.
    """
    values = values[values > 0] if values.min() == 0 else values
    low, middle, high = np.quantile(values.astype(np.float64), [0.005, 0.5, 1])
    if dtype.itemsize == 1 or low < middle / 20 or high - low < middle / 500:
        return 0
    if dtype.kind == "f" and np.any(values % 1):
        if high <= 1.05 and not (low > 0.1 and high < 0.99):
            return 0
        return LIKELY if has_holes else UNDECIDED  # a network's inverse depth has no holes
    if not (255 < high < 65000 and np.any(values % 257) and np.any(values % 256)):
        return 0
    return SURE if middle < FARTHEST_ROOM else LIKELY
