"""Metres: each pixel's distance and place, where a file or the user states the scale."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.errors import InputError
from lfgraph.image import depth_values
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, Positive, Shape
from lfgraph.scenes.frames import DepthScale, Frames
from lfgraph.scenes.scene import Scene


def _metric_depth_map(scene: Scene, *, unit: Positive | None = None) -> Frames | None:
    """The scene's depth map, if its values can be turned into metres along the optical axis."""
    frames = scene.frames.get("depth")
    if frames is None or unit:
        return frames
    return frames if frames.scale and (scene.intrinsics or not frames.scale.is_radial) else None


@node(dims=INPUT_PLANE, name="distance", files={"depth_map": _metric_depth_map})
def distance_from_depth_map(
    depth_map: Frames,
    input_shape: Shape,
    input_intrinsics: tuple[float, ...] | None = None,
    *,
    unit: Positive | None = None,
) -> Array:
    """The scene's depth map in metres along the optical axis, by the scale that is stated.

    Parameters
    ----------
    depth_map : Frames (1, y, x, 1)
        The scene's depth map, with the size and values of its file.
    input_shape : (int, int)
        The input's height and width, in pixels.
    input_intrinsics : (float, float, float, float), optional
        fx, fy, cx and cy in input pixels, for a map that holds distances along each pixel's ray.
    unit : float, above 0, optional
        The metres that a value of 1 stands for, in place of the scene's own scale.

    Returns
    -------
    distance : ndarray (input_y, input_x), float32
        Metres; NaN where the map has a hole, and infinite where it shows the sky.
    """
    values = np.atleast_3d(next(iter(depth_map)))[..., 0]
    scale = DepthScale(0, unit) if unit else getattr(depth_map, "scale", None)
    if scale is None:
        raise InputError("the depth map states no scale in metres; give its `unit`.")
    metres = scale.metres(values)
    if not (scale.is_inverse or scale.offset):  # a map that fills a stated range has no markers
        metres[depth_values.sky_pixels(values)] = np.inf
        metres[~depth_values.known_pixels(values, "distance")] = np.nan
    # Interpolation would invent distances between an object and what lies behind it.
    metres = cv2.resize(metres, input_shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    if scale.is_radial and input_intrinsics:
        metres /= np.linalg.norm(_rays(input_shape, input_intrinsics), axis=2)
    return metres


@node(dims=INPUT_PLANE, name="distance")
def distance_from_disparity(
    full_disparity: InputPlane, input_calibration: tuple[float, ...]
) -> Array:
    """Triangulated metres, from HCI's parameters.cfg or Middlebury's calib.txt.

    Parameters
    ----------
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.
    input_calibration : (float, float)
        (a, b), such that a + b * disparity is the inverse of the distance in metres.

    Returns
    -------
    distance : ndarray (input_y, input_x), float32
        Metres; infinite where the disparity is that of infinity, or less.
    """
    offset, gain = input_calibration
    return DepthScale(offset, gain, is_inverse=True).metres(full_disparity)


@node(dims=(*INPUT_PLANE, "coordinate"), sizes={"coordinate": 3})
def xyz(distance: InputPlane, input_intrinsics: tuple[float, ...]) -> Array:
    """Each pixel's place in metres, by back-projection through a pinhole camera.

    The camera is at the origin. As in OpenCV, x runs to the right, y down and z forward, and the
    centre of the first pixel is (0, 0).

    Parameters
    ----------
    distance : ndarray (input_y, input_x), float32
        Metres along the optical axis.
    input_intrinsics : (float, float, float, float)
        The focal lengths fx and fy, and the principal point cx and cy, in input pixels.

    Returns
    -------
    xyz : ndarray (input_y, input_x, coordinate), float32
        Metres; NaN where the distance is unknown or infinite.
    """
    places = _rays(distance.shape, input_intrinsics)
    places *= np.where(np.isfinite(distance), distance, np.nan)[..., None]
    return places


def _rays(shape: tuple[int, ...], intrinsics: tuple[float, ...]) -> Array:
    """Each pixel's place at a distance of 1."""
    fx, fy, cx, cy = intrinsics
    rays = np.ones((*shape, 3), np.float32)
    rays[..., 0] = (np.arange(shape[1]) - cx) / fx
    rays[..., 1] = (np.arange(shape[0])[:, None] - cy) / fy
    return rays
