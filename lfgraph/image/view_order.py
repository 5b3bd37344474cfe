"""Estimate from parallax which way the camera moves along each index of a grid of views."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.image.flow import dis_flows
from lfgraph.image.relief import high_is_near
from lfgraph.image.scaling import Array, border_band, resize

MARGIN = 0.05  # fraction of the side; flow is unreliable this near the border
EDGE_WIDTH = 15  # px over which a step in disparity is blurred
PLAIN = 1.0  # if the layout's evidence exceeds this, the occlusion cue is skipped
LEAST_TEXTURE = 4.0  # squared grey levels
LEAST_MATCH = 0.6  # the normalised cross-correlation of two patches that show the same
EYE_SIDE = 192  # px; enough for the coarse layout of a pair's disparity
#: A pair with unlabelled eyes is swapped if `eye_evidence` is below the first value.
#: Below the second, the evidence contradicts even eyes that the files label.
SWAPPED, PLAINLY_SWAPPED = -0.25, -0.5
LEFT_FIRST, RIGHT_FIRST = "+y+x", "+y-x"


class Ends(NamedTuple):
    """The central view, and for each (index, side) the outermost view and its offset in steps."""

    middle: Array
    views: dict[tuple[int, int], tuple[Array, int]]


class Fit(NamedTuple):
    """How well the flows from the central view to the outermost ones suit a rectified grid."""

    lost: float  # the share of the textured pixels that match in none of those views
    drift: float  # px; the typical motion at right angles to the baseline


def central(places: Array) -> int:
    """The index of the position nearest to the centre of the grid."""
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    return int(np.argmin(np.sum((places - middle) ** 2, axis=1)))


def within_span(grid: Array, span: int, stride: Array | int = 1) -> Array:
    """The indices of the central `span` x `span` cells, which lie `stride` cells apart."""
    first = np.maximum(grid.max(axis=0) - (span - 1) * stride, 0) // 2
    steps, rest = np.divmod(grid - first, stride)
    return np.flatnonzero(np.all((steps >= 0) & (steps < span) & (rest == 0), axis=1))


def ends_of(grid: Array, read: Callable[[Sequence[int]], Array]) -> Ends:
    """Read the central view and the outermost view in each direction. `read` gives 8-bit views."""
    centre = central(grid)
    offsets, chosen = grid - grid[centre], {}
    for index, side in np.ndindex(2, 2):
        steps = np.where(offsets[:, 1 - index] == 0, offsets[:, index], 0)
        end = int(np.argmax(steps) if side else np.argmin(steps))
        if steps[end]:
            chosen[index, side] = end
    middle, *others = read([centre, *chosen.values()])
    pairs = zip(chosen.items(), others, strict=True)
    return Ends(middle, {at: (view, int(offsets[end, at[0]])) for (at, end), view in pairs})


def shifts_of(ends: Ends) -> Array:
    """Flow per step from the central view: (index, side, y, x, axis); NaN if a side is absent."""
    shifts = np.full((2, 2, *ends.middle.shape[:2], 2), np.nan, np.float32)
    flows = dis_flows((ends.middle, view) for view, _ in ends.views.values())
    for (at, (_, steps)), flow in zip(ends.views.items(), flows, strict=True):
        shifts[at] = flow[..., ::-1] / np.float32(steps)
    return shifts


def fit_of(ends: Ends, shifts: Array) -> Fit:
    """Check the flows against the views, at the half size at which they were found."""
    shape = tuple(-(-side // 2) for side in ends.middle.shape[:2])

    def detail(view: Array) -> Array:
        grey = resize(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY).astype(np.float32), shape)
        return grey - cv2.GaussianBlur(grey, (0, 0), 1.5)

    def mean(values: Array) -> Array:
        return cv2.blur(values, (7, 7))

    middle, pixels = detail(ends.middle), np.indices(shape, np.float32)
    is_textured = (mean(middle**2) > LEAST_TEXTURE) & ~border_band(shape, MARGIN)
    if not (ends.views and is_textured.any()):
        return Fit(0.0, 0.0)
    is_lost, drifts = is_textured.copy(), []
    for at, (view, steps) in ends.views.items():
        flow = resize(shifts[at], shape) * np.float32(steps)
        y, x = pixels + np.moveaxis(flow, 2, 0) / 2
        seen = cv2.remap(detail(view), x, y, cv2.INTER_LINEAR)
        is_lost &= mean(seen * middle) <= LEAST_MATCH * np.sqrt(
            np.abs(mean(seen**2) * mean(middle**2))
        )
        drifts.append(np.median(np.abs(flow[is_textured][::5]), axis=0).min())
    return Fit(float(is_lost.sum() / is_textured.sum()), float(np.mean(drifts)))


def mean_of_sides(sides: Array) -> Array:
    there = [side for side in sides if np.isfinite(side[0, 0, 0])]
    return np.mean(there, axis=0) if there else np.zeros_like(sides[0])


def unsigned_axes(shifts: Array) -> tuple[Array, Array]:
    """The camera's (y, x) step for each index, and the disparity, both up to one common sign."""
    moves = np.array([mean_of_sides(sides) for sides in shifts])
    strength = np.abs(moves).mean(axis=(1, 2))
    swapped = np.trace(strength[::-1]) > np.trace(strength)
    axes = np.array([[0, 1], [1, 0]] if swapped else [[1, 0], [0, 1]])
    first, second = (-moves[index] @ axes[index].astype(np.float32) for index in (0, 1))
    if np.median(first * second) < 0:  # both indices must give the disparity the same sign
        axes[0], first = -axes[0], -first
    return axes, (first + second) / np.float32(max(1, int(strength.any(axis=1).sum())))


def sign_evidence(axes: Array, disparity: Array, ends: Callable[[], Ends] | None) -> float:
    """The evidence that `axes` has the right sign, from the spatial layout and from occlusions."""
    layout = high_is_near(disparity)
    if ends is None or abs(layout) > PLAIN:
        return layout
    return layout + 2 * _occlusion_evidence(ends(), axes, disparity)


def eye_evidence(pair: Array) -> float:
    """The evidence that the first of two 8-bit pictures is the left one, from `high_is_near`.

    The sign of the disparity cannot be used, since cameras and editors shift the pictures freely.
    """
    scale = min(1, EYE_SIDE / max(pair.shape[1:3]))
    shape = tuple(max(1, round(side * scale)) for side in pair.shape[1:3])
    first, second = (resize(picture, shape) for picture in pair)
    greys = (picture[..., 1].astype(np.float32) for picture in (first, second))
    (shift, _), _ = cv2.phaseCorrelate(*greys)
    if abs(shift) < shape[1] / 3:  # crop to the overlap, so that the flow is short
        offset, width = round(shift), shape[1] - abs(round(shift))
        first = first[:, max(0, -offset) :][:, :width]
        second = second[:, max(0, offset) :][:, :width]
    (flow,) = dis_flows([(first, second)])
    across, down = np.ptp(np.quantile(flow, [0.02, 0.98], axis=(0, 1)), axis=0)
    return high_is_near(-flow[..., 0]) if across > down else 0.0  # mostly vertical flow is noise


def _occlusion_evidence(ends: Ends, axes: Array, disparity: Array) -> float:
    """The evidence from occlusions that high disparity is near.

    An occluding contour moves with the near surface, and only the far surface is hidden in some
    views.
    """
    grey = cv2.cvtColor(ends.middle, cv2.COLOR_RGB2GRAY).astype(np.float32)
    window, inner = np.ones((EDGE_WIDTH,) * 2, np.uint8), ~border_band(grey.shape, MARGIN)
    low, high = cv2.erode(disparity, window), cv2.dilate(disparity, window)
    steps = np.array(np.gradient(cv2.blur(disparity, (9, 9)))) * inner
    on_outline = np.sum(steps * np.gradient(cv2.blur(grey, (3, 3))), axis=0) ** 2
    height = (disparity - low) / (high - low + 1e-6) - 0.5
    evidence = np.sum(on_outline * height) / (on_outline.sum() + 1e-9)

    def errors(view: Array, position: Array) -> Array:
        """Photometric errors against the central view at the low, high and measured disparity."""
        pixels, view = np.indices(grey.shape, np.float32), cv2.cvtColor(view, cv2.COLOR_RGB2GRAY)
        places = (pixels - np.float32(position[:, None, None]) * d for d in (low, high, disparity))
        seen = (
            cv2.remap(view, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE) for y, x in places
        )
        return np.array([cv2.blur(np.abs(picture - grey), (3, 3)) for picture in seen])

    votes, mass = 0.0, 1e-9
    for index in (0, 1):
        if (index, 0) not in ends.views or (index, 1) not in ends.views:
            continue
        opposite = ends.views[index, 0], ends.views[index, 1]
        one, other = (errors(view, offset * axes[index]) for view, offset in opposite)
        edge_strength = np.abs(steps[np.abs(axes[index]).argmax()])
        is_hidden = np.abs(one.min(axis=0) - other.min(axis=0)) * edge_strength
        as_far, as_near, _ = np.minimum(one, other)
        votes += np.sum(is_hidden * np.tanh((as_near - as_far) / 2))
        mass += is_hidden.sum()
    return float(evidence + votes / mass)


def order_of(axes: Array) -> str:
    """Name the axes. In "+y+x", the first index runs down and the second to the right."""
    return "".join(f"{'+' if row.sum() > 0 else '-'}{'yx'[np.abs(row).argmax()]}" for row in axes)


def axes_of(order: str) -> Array:
    """The inverse of `order_of`."""
    steps = {"+y": (1, 0), "-y": (-1, 0), "+x": (0, 1), "-x": (0, -1)}
    return np.array([steps[order[:2]], steps[order[2:]]])
