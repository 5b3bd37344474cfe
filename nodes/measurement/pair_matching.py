"""Disparity from a stereo pair, at the input's size."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import eight_bit, stretching
from lfgraph.nodes._filters.cost_volume import (
    SUBLEVELS,
    Penalties,
    best_plane_indices,
    difference,
    grey_of,
)
from lfgraph.nodes._filters.smoothing import weighted_domain_transform
from lfgraph.nodes.dims import INPUT_PLANE, Array, Count, InputRgb, Shape
from lfgraph.nodes.measurement.resizing import enlarged_disparity
from lfgraph.nodes.stereo_matching import filled_from_behind, in_sight
from lfgraph.scenes.frames import Frames

FEWEST_PLANES, MOST_PLANES = 32, 160  # within these limits, planes are a pixel apart
NEIGHBORS = ((0, 1), (0, -1), (0, 2), (0, -2), (1, 0), (-1, 0))  # mostly along the baseline
COLOR_WEIGHT = 0.15  # small, since two cameras differ in gain
PENALTIES = Penalties(scale=3, slope=0.5, jump=2, edge=25)
SPECKLE = 1e-4  # fraction of the picture; smaller patches of matches are removed


@node(dims=INPUT_PLANE, name="full_disparity")
def matched_disparity(
    input_pair: Frames,
    stereo_search: Array,
    view_axes: Array,
    picture: InputRgb,
    shape: Shape,
    *,
    longest: Count = 800,
) -> Array:
    """The disparity of a pair's first picture at the input's size, by semi-global matching.

    The matching cost compares each pixel's differences from six neighbours, with a small colour
    term. Pixels that fail the left-right check take the smaller disparity of their neighbours.

    Parameters
    ----------
    input_pair : Frames (2, y, x, channel)
        The left and right pictures, with the sizes and values of their files.
    stereo_search : ndarray (search), float32
        The range of disparity and the plane of vertical offset, in working-size pixels.
    view_axes : ndarray (index, axis), int8
        The camera's steps, which show whether the eyes are swapped.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    shape : (int, int)
        The working height and width, in pixels.
    longest : int, 1 or more
        A pair with a longer side is matched at this size, and its disparity is enlarged along the
        picture's edges. So is one whose disparities span more than 160 px.

    Returns
    -------
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.
    """
    # As a fraction of the long side.
    spread = float(stereo_search[1] - stereo_search[0]) / max(shape)
    way = int(view_axes[1, 1])
    if not spread:
        return enlarged_disparity(np.full(shape, way * stereo_search[0], np.float32), picture)
    scale = min(1, min(longest, MOST_PLANES / spread) / max(picture.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in picture.shape[:2])
    first, second = eight_bit(input_pair, (height, width))
    level = np.eye(2, 3)
    level[1] += height / shape[0] * stereo_search[2:] @ stretching((height, width), shape)
    how = {"flags": cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
    second = cv2.warpAffine(second, level, (width, height), **how)

    far, near = np.sort(way * stereo_search[:2] * width / shape[1])
    step = min(1, (near - far) / FEWEST_PLANES)
    planes = np.arange(np.floor(far / step), near / step + 1, dtype=np.float32) * np.float32(step)
    found, known = _checked_matches(first, second, way, planes)
    disparity = filled_from_behind(found, known) if known.any() else found
    unseen = ~known & ~in_sight(way * disparity, 6)
    alike = weighted_domain_transform(disparity, known, first, width / 8, 100)
    disparity = cv2.medianBlur(np.where(unseen, alike, disparity), 3)
    # Matches are accurate to about a pixel, so a shorter baseline needs more smoothing.
    radius = min(round(2 / step), 10)
    disparity = cv2.bilateralFilter(disparity, 2 * radius + 1, 1, radius)
    return enlarged_disparity(disparity, picture)


def _checked_matches(first: Array, second: Array, way: int, planes: Array) -> tuple[Array, Array]:
    """The first picture's disparity, and where the second's agrees (the left-right check)."""
    step, width = float(planes[1] - planes[0]), first.shape[1]
    # Planes less than a pixel apart differ by little more than noise, so they get more smoothing.
    one, other = [_features(picture, blur=max(1 - step, 0)) for picture in (first, second)]
    penalties = PENALTIES._replace(jump=PENALTIES.jump / step)
    positions, hidden = np.tile([0, way], (len(one), 1)), np.zeros(one.shape, "u1")
    there = best_plane_indices(first, one, other, positions, planes, hidden, penalties)
    back = best_plane_indices(second, other, one, -positions, planes, hidden, penalties)
    found = planes[0] + step * there
    partners = np.clip(np.rint(np.arange(width) - way * found).astype(int), 0, width - 1)
    tolerance = min(1 / step, 3)  # a pixel, or three planes
    known = np.abs(np.take_along_axis(back, partners, axis=1) - there) <= tolerance
    marked = np.where(known & in_sight(way * found, 1), 16 * there, -16).astype(np.int16)
    cv2.filterSpeckles(marked, -16, round(SPECKLE * marked.size), 16)
    return found, marked >= 0


def _features(picture: Array, blur: float) -> Array:
    grey = grey_of(picture, blur)
    colors = np.rint(np.moveaxis(picture, 2, 0) * np.float32(SUBLEVELS * COLOR_WEIGHT))
    return np.array([*(difference(grey, *offset) for offset in NEIGHBORS), *colors], np.int16)
