"""The saliency map reprojected into each view of a light field, or the right eye of a pair."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.depth_values import filled
from lfgraph.image.scaling import resize, stretching
from lfgraph.image.view_order import central
from lfgraph.nodes._kernels.reproject import reproject
from lfgraph.nodes.dims import Array, InputPlane, Plane
from lfgraph.nodes.registration import grid_sizes
from lfgraph.scenes.scene import Scene

CAMERAS = ("s", "t", "axis", "camera")
RIM = 0.012  # fraction of the long side; disparity is unreliable this near an outline


def _sizes(scene: Scene) -> dict[str, int]:
    return {**grid_sizes(scene), "axis": 2, "camera": 4}


@node(dims=CAMERAS, name="cameras", sizes=_sizes)
def grid_cameras(
    input_grid: Array, view_indices: Array, view_axes: Array, registration: Array
) -> Array:
    """For every view, the affine map from the picture's (x, y) to its own, and its position.

    Parameters
    ----------
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.
    registration : ndarray (axis, affine), float32
        An affine map in working-size pixels.

    Returns
    -------
    cameras : ndarray (s, t, axis, camera), float32
        For x and for y: a row of the affine map, then the camera's position in baselines.
    """
    centre = input_grid[view_indices[central(input_grid[view_indices])]]
    cameras = np.full((*input_grid.max(axis=0) + 1, 2, 4), np.nan)
    cameras[(*input_grid.T, slice(None), slice(3))] = registration
    cameras[(*input_grid.T, slice(None), 3)] = ((input_grid - centre) @ view_axes)[:, ::-1]
    return cameras


@node(dims=CAMERAS, name="cameras", sizes=_sizes)
def pair_cameras(stereo_search: Array, view_axes: Array) -> Array:
    """The cameras of a stereo pair, including the right picture's vertical offset.

    Parameters
    ----------
    stereo_search : ndarray (search), float32
        The range of disparity and the plane of vertical offset, in pixels.
    view_axes : ndarray (index, axis), int8
        The camera's steps, which show whether the eyes are swapped.

    Returns
    -------
    cameras : ndarray (s, t, axis, camera), float32
        For x and for y: a row of the affine map, then the camera's position in baselines.
    """
    _, _, slope_x, slope_y, drop = stereo_search
    return np.array([[np.eye(2, 4), [[1, 0, 0, view_axes[1, 1]], [slope_x, 1 + slope_y, drop, 0]]]])


@node()
def layered_disparity(disparity: Plane, mask: InputPlane) -> Array:
    """Disparity with its discontinuities snapped to the mask's outline.

    On each side of the outline, a narrow band takes the disparity of that side's interior. The
    nearer side is then dilated by a pixel, so that the map's soft edge moves with it.

    Parameters
    ----------
    disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    mask : ndarray (input_y, input_x), bool
        Whether a pixel belongs to a salient object.

    Returns
    -------
    layered_disparity : ndarray (y, x), float32
        Working-size pixels per view step.
    """
    inside = resize(mask.astype(np.float32), disparity.shape) > 0.5
    return cv2.dilate(stepped_on_outline(disparity, inside), None)


def stepped_on_outline(plane: Array, inside: Array) -> Array:
    """On each side of a mask's outline, fill a narrow band from that side's interior."""
    result, rim = plane.copy(), RIM * max(inside.shape)
    for side in (inside, ~inside):
        if 0 < side.mean() < 1:
            within = cv2.distanceTransform(side.view(np.uint8), cv2.DIST_L2, 3)
            # A part too thin to have an interior uses its medial axis.
            reach = np.ones((2 * round(rim) + 1,) * 2, np.uint8)
            sure = side & (within >= np.minimum(rim, cv2.dilate(within, reach)))
            result[side] = filled(plane, sure)[side]
    return result


@node(dims=("s", "t", "y", "x"))
def view_saliency(saliency: Array, layered_disparity: Plane, cameras: Array) -> Array:
    """The saliency map reprojected into every view, in the scene's own order.

    Each map is in its view's own coordinates. Nearer surfaces occlude the object, and disoccluded
    pixels continue the farther surface. Views that are missing from a partial grid are NaN.

    Parameters
    ----------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    layered_disparity : ndarray (y, x), float32
        Working-size pixels per view step.
    cameras : ndarray (s, t, axis, camera), float32
        For x and for y: a row of the affine map, then the camera's position in baselines.

    Returns
    -------
    view_saliency : ndarray (s, t, y, x), float32
        In [0, 1], at the working size.
    """
    small = resize(saliency.astype(np.float32), layered_disparity.shape)
    maps = np.empty((*cameras.shape[:2], *small.shape), np.float32)
    for cell in np.ndindex(cameras.shape[:2]):
        maps[cell] = seen_from(small, layered_disparity, cameras[cell], small.shape)
    return maps


def seen_from(
    saliency: Array, layered_disparity: Array, camera: Array, shape: tuple[int, ...]
) -> Array:
    """Reproject the map into one view at `shape`, keeping the full detail of `saliency`."""
    if np.isnan(camera).any():
        return np.full(shape, np.nan, np.float32)
    working, (across, down) = layered_disparity.shape, camera[:, 3]
    if across or down:
        disparity = cv2.resize(
            layered_disparity, saliency.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        scale_y, scale_x = np.divide(saliency.shape, working)
        sources = reproject(disparity, down * scale_y, across * scale_x)
        saliency = cv2.remap(
            saliency, sources, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
        )
    to_view = np.vstack([camera[:, :3], [0, 0, 1]])
    to_view = stretching(working, shape) @ to_view @ stretching(shape, working)
    return cv2.warpAffine(
        resize(saliency, shape), to_view[:2], shape[::-1], borderMode=cv2.BORDER_REPLICATE
    )
