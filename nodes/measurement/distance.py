"""Distance in metres along the optical axis, where the files give the scale."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image import depth_values
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, Positive, Shape
from lfgraph.scenes.frames import DepthScale, Frames
from lfgraph.scenes.scene import Scene

MILLIMETRE = 0.001
MOST_METRES = 255  # floats that are nearly all larger could also be millimetres
FULL_RANGES = (1, 255, 65535)


def _map_of_distances(scene: Scene, *, unit: Positive | None = None) -> Frames | None:
    """The scene's depth map if it is metric, or None. Pixels are read only as a last resort."""
    frames = scene.frames.get("depth")
    if frames is None or unit or frames.scale:
        return frames
    if frames.dtype.itemsize == 1:
        return None
    if settled := scene.conventions.get("depth"):
        return frames if settled == "distance" else None
    values = next(iter(frames))[..., 0]
    look = depth_values.look_at(values)
    are_distances = (
        depth_values.kind_of([look]) == "distance" and look.belief >= depth_values.LIKELY
    )
    return frames if are_distances and _conventional_unit(values) else None


def _conventional_unit(values: Array) -> float | None:
    """Metres per unit: integers are mm, other values m. None if normalised or ambiguous."""
    usual = values[depth_values.known_pixels(values, "distance") & np.isfinite(values)]
    if not usual.size or np.isclose(usual.max(), FULL_RANGES, rtol=0.005).any():
        return None
    if not np.any(usual % 1):
        is_widened = not (np.any(usual % 256) and np.any(usual % 257))  # from 8 bits
        return None if is_widened or usual.max() <= MOST_METRES else MILLIMETRE
    # Use a low quantile, since a renderer's sky may fill most of the map.
    return 1.0 if np.quantile(usual, 0.05) <= MOST_METRES else None


@node(dims=INPUT_PLANE, name="distance", files={"depth_map": _map_of_distances})
def distance_from_depth_map(
    depth_map: Frames, input_shape: Shape, *, unit: Positive | None = None
) -> Array:
    """The scene's depth map in metres, by the file's own scale or else as millimetres or metres.

    Parameters
    ----------
    depth_map : Frames (1, y, x, 1)
        The scene's depth map, with the size and values of its file.
    input_shape : (int, int)
        The input's height and width, in pixels.
    unit : float, above 0, optional
        The metres that a value of 1 stands for, such as 0.0002 for the TUM RGB-D data sets.

    Returns
    -------
    distance : ndarray (input_y, input_x), float32
        Metres; NaN where the map has a hole, and infinite where it shows the sky.
    """
    values = np.atleast_3d(next(iter(depth_map)))[..., 0]
    if not unit and (scale := getattr(depth_map, "scale", None)):
        metres = scale.metres(values)
    elif unit := unit or _conventional_unit(values):
        known = depth_values.known_pixels(values, "distance")
        metres = np.where(known, DepthScale(0, unit).metres(values), np.nan)
        note(f"a value of 1 in the depth map is taken for {unit:g} m (if not, set distance.unit)")
    else:
        note("the depth map is in neither millimetres nor metres; set distance.unit", warning=True)
        return np.full(input_shape, np.nan)
    # Interpolation would invent distances between an object and what lies behind it.
    return cv2.resize(metres, input_shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)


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
