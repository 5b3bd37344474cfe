"""Disparity from a grid of views, by a plane sweep with visibility and semi-global matching."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.depth_values import filled
from lfgraph.image.scaling import eight_bit, resize, stretching
from lfgraph.image.view_order import central, mean_of_sides
from lfgraph.nodes._filters.cost_volume import Penalties, best_plane_indices, difference, grey_of
from lfgraph.nodes._kernels.plane_sweep import z_buffer
from lfgraph.nodes.dims import INPUT_PLANE, Array, Count, InputRgb, Positive, Shape
from lfgraph.nodes.disparity import unlit_corners
from lfgraph.nodes.measurement.resizing import enlarged_disparity
from lfgraph.nodes.registration import IDENTITY, views
from lfgraph.scenes.frames import Frames

# STEP is how far the outermost view moves between adjacent planes, in px. Above STEP_SIDE it grows
# with the picture, up to LONGEST_STEP, which keeps the number of planes constant.
STEP, LONGEST_STEP, STEP_SIDE = 0.35, 1.0, 512
FEWEST_PLANES, MOST_PLANES = 24, 64
MARGIN = 0.1  # of a rough estimate's range, added on each side
SLACK = 3  # px in the outermost view; extra range in the first sweep, for errors of the flow
PENALTIES = Penalties(scale=1, slope=0.08, jump=1.2, edge=12)
USUAL_NOISE = 3  # of a lenslet camera, as `_noise` measures it
UNLIT_RIM = 0.02  # fraction of the long side; the band affected by a lenslet camera's black corners


@node(dims=INPUT_PLANE, name="full_disparity")
def swept_disparity(
    input_views: Frames,
    input_grid: Array,
    view_indices: Array,
    view_axes: Array,
    registration: Array,
    view_shifts: Array,
    parallax: Array,
    picture: InputRgb,
    *,
    reach: Count = 4,
    smoothness: Positive = 1.0,
) -> Array:
    """Disparity at the input's size, by an occlusion-aware plane sweep and semi-global matching.

    The views on the central row, column and diagonals are compared with the central view. The cost
    uses derivatives along the baseline, which specular highlights affect less than colours. A first
    sweep at half size narrows the range of the planes, and finds the views in which each point is
    occluded.

    The views are first blurred in proportion to their noise. A difference of e grey levels costs
    e / (e + 1). Semi-global matching along eight paths chooses the plane, with smaller penalties at
    colour edges. A V-shaped fit, a median and a bilateral filter then give the fraction.

    Parameters
    ----------
    input_views : Frames (view, y, x, channel)
        The scene's views, with the sizes and values of their files.
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views. They say which is the central one, and the stride.
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.
    registration : ndarray (axis, affine), float32
        An affine map in working-size pixels.
    view_shifts : ndarray (index, side, y, x, axis), float32
        (dy, dx) in working-size pixels per view step; NaN where a side has no view.
    parallax : ndarray (), float32
        The spread of disparity in pixels per view step; 0 if there is none.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    reach : int, 1 or more
        The largest distance from the central view, in strides of `view_indices`.
    smoothness : float, above 0
        A factor on the penalties of semi-global matching.

    Returns
    -------
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.
    """
    flowed = _disparity_of(view_shifts, view_axes)
    if not parallax:
        return enlarged_disparity(np.full_like(flowed, np.median(flowed)), picture)
    centre = view_indices[central(input_grid[view_indices])]
    positions = (input_grid - input_grid[centre]).astype(np.int64) @ view_axes
    stride = np.gcd.reduce(positions[view_indices], axis=None) or 1
    least, steps = np.sort(np.abs(positions)).T
    is_within = (steps > 0) & (steps <= reach * stride) & (steps % stride == 0)
    chosen = np.flatnonzero(is_within & ((least == 0) | (least == steps)))
    positions = positions[chosen]

    # Match at the input's size, unless the views are smaller or their baseline is too wide.
    height, width = picture.shape[:2]
    travel = np.ptp(_range(flowed)) * np.abs(positions).max() * width / flowed.shape[1]
    smaller = np.sqrt(np.prod(input_views.shape[1:3]) / (height * width))
    scale = min(1, smaller, MOST_PLANES * LONGEST_STEP / max(travel, 1))
    shape = (max(round(height * scale), 1), max(round(width * scale), 1))
    pictures = _registered(input_views[[centre, *chosen]], registration, flowed.shape, shape)

    half = ((shape[0] + 1) // 2, (shape[1] + 1) // 2)
    halves = np.array([resize(one, half) for one in pictures])
    first = _matched(halves, positions, _rescaled(flowed, half), smoothness, is_first=True)
    found = _matched(pictures, positions, _rescaled(first, shape), smoothness, is_first=False)
    return enlarged_disparity(found, picture)


def _disparity_of(view_shifts: Array, view_axes: Array) -> Array:
    """The mean of the disparities from each index's flow, in working-size pixels per view step."""
    along = zip(view_shifts, view_axes, strict=True)
    said = [-mean_of_sides(sides) @ axis for sides, axis in along if np.isfinite(sides).any()]
    return np.array(said, np.float32).mean(axis=0)


def _rescaled(disparity: Array, shape: Shape) -> Array:
    return resize(disparity, shape) * np.float32(shape[1] / disparity.shape[1])


def _range(disparity: Array, slack: float = 1e-3) -> tuple[float, float]:
    far, near = np.quantile(disparity[::2, ::2], [0.001, 0.999])
    more = MARGIN * (near - far) + slack
    return far - more, near + more


def _registered(
    frames: Frames, registration: Array, working: tuple[int, ...], shape: Shape
) -> Array:
    change = np.vstack([registration - IDENTITY, [0, 0, 0]])
    change = stretching(working, shape) @ change @ stretching(shape, working)
    return views(eight_bit(frames, shape), IDENTITY + change[:2])


def _matched(
    pictures: Array, positions: Array, rough: Array, smoothness: float, is_first: bool
) -> Array:
    """One plane sweep for the first picture, over the range of the disparity `rough`.

    In the second sweep, `rough` is also accurate enough to predict occlusions.
    """
    far, near = _range(rough, SLACK / np.abs(positions).max()) if is_first else _range(rough)
    side = max(rough.shape) * (2 if is_first else 1)
    travel = min(STEP * max(1, side / STEP_SIDE), LONGEST_STEP)
    count = np.clip((near - far) * np.abs(positions).max() // travel, FEWEST_PLANES, MOST_PLANES)
    planes, step = np.linspace(far, near, int(count), retstep=True, dtype=np.float32)
    noise = _noise(pictures, positions, rough)
    blur = min(0.3 * noise ** (2 / 3), 1.2)  # 0.35 px for a clean render, 0.7 for a lenslet camera
    centre = grey_of(pictures[0], blur)
    centres, others = np.empty((2, len(positions), *rough.shape), np.int16)
    hidden_below = np.zeros(others.shape, np.uint8)
    for index, (picture, position) in enumerate(zip(pictures[1:], positions, strict=True)):
        # An occluder lies on the camera's side of a point. Where the point is visible, a difference
        # towards that side therefore crosses no nearer outline, which avoids foreground fattening.
        centres[index] = difference(centre, *np.sign(position))
        others[index] = difference(grey_of(picture, blur), *np.sign(position))
        if not is_first:
            # A surface occludes what is behind it by over a pixel in this view, plus a tolerance.
            behind = 1 / np.abs(position).max() + 0.1
            ranks = np.clip(np.ceil((rough - float(far + behind)) / float(step)), 0, 255)
            hidden_below[index] = z_buffer(rough, ranks.astype(np.uint8), *position)

    penalties = PENALTIES._replace(
        slope=smoothness * PENALTIES.slope, jump=smoothness * PENALTIES.jump
    )
    found = best_plane_indices(
        pictures[0], centres, others, positions, planes, hidden_below, penalties
    )
    # The bilateral filter removes the staircase that discrete planes leave on slanted surfaces. It
    # is wider for noisy views, and for planes that are closer together than STEP.
    width = np.sqrt(np.clip(noise / USUAL_NOISE * STEP / (step * np.abs(positions).max()), 1, 9))
    found = cv2.bilateralFilter(found, 2 * round(3 * width) + 1, 1.4 * width, 3 * width)
    found = planes[0] + np.float32(step) * found
    return filled(found, ~unlit_corners(pictures[0], round(UNLIT_RIM * max(found.shape))))


def _noise(pictures: Array, positions: Array, rough: Array) -> float:
    """The noise in grey levels: a low quantile of the Laplacian difference of aligned views."""
    y, x = np.indices(rough.shape, np.float32)
    centre, levels = grey_of(pictures[0]), []
    for index in np.argsort(-np.abs(positions).sum(axis=1), kind="stable")[:8:2]:
        down, across = positions[index].tolist()
        view = grey_of(pictures[1 + index])
        aligned = cv2.remap(view, x - rough * across, y - rough * down, cv2.INTER_CUBIC)
        errors = cv2.blur(np.abs(cv2.Laplacian(aligned - centre, -1)), (8, 8))[::8, ::8]
        errors = errors[errors > 0.01]  # clipped pixels have no noise
        levels.append(np.quantile(errors, 0.15) if errors.size else 0)
    return float(np.mean(levels))
