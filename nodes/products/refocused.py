"""The picture focused on the most salient object, at the input's size."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.alignment import aligned
from lfgraph.image.scaling import eight_bit, resample, stretching
from lfgraph.nodes.dims import INPUT_PICTURE, Array, InputPlane, InputRgb, NonNegative, Shape
from lfgraph.nodes.products.view_saliency import stepped_on_outline
from lfgraph.nodes.refocus import lens_blur, mean_of_shifted
from lfgraph.scenes.frames import Frames


def _first_object(objects: Array, shape: tuple[int, ...]) -> Array:
    """Object 1, eroded since depth is unreliable at edges; or all pixels if there is none."""
    first = resample(objects, shape) == 1
    inner = cv2.erode(first.view(np.uint8), np.ones((5, 5), np.uint8)).view(bool)
    if inner.any():
        return inner
    return first if first.any() else np.ones_like(first)


@node(dims=())
def focus_disparity(objects: InputPlane, full_disparity: InputPlane) -> float:
    """The median disparity of the most salient object, in input pixels per view step.

    Parameters
    ----------
    objects : ndarray (input_y, input_x), int32
        Each pixel's label.
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.

    Returns
    -------
    focus_disparity : ndarray (), float32
        Input pixels per view step; near is positive.
    """
    return float(np.median(full_disparity[_first_object(objects, objects.shape)]))


@node(dims=INPUT_PICTURE, dtype=np.uint8, name="refocused")
def sharpest_slice(
    input_stack: Frames, slice_alignment: Array, sharpness: Array, objects: InputPlane
) -> Array:
    """The slice of the scene's own stack in which the most salient object is sharpest.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    slice_alignment : ndarray (focus, affine_row, affine_column), float64
        From (x, y, 1) in the reference to (x, y) in each slice, in fractions of width and height.
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.
    objects : ndarray (input_y, input_x), int32
        Each pixel's label.

    Returns
    -------
    refocused : ndarray (input_y, input_x, channel), uint8
        RGB from 0 to 255.
    """
    energy = np.sqrt(sharpness[:, _first_object(objects, sharpness.shape[1:])]).mean(axis=1)
    index = int(energy.argmax())
    return aligned(eight_bit(input_stack[[index]], objects.shape)[0], slice_alignment[index])


@node(dims=INPUT_PICTURE, dtype=np.uint8, name="refocused")
def focused_views(
    input_views: Frames,
    view_indices: Array,
    view_walk: Array,
    view_positions: Array,
    registration: Array,
    focus_disparity: Array,
    shape: Shape,
    input_shape: Shape,
    *,
    aperture: NonNegative = 1.0,
) -> Array:
    """Shift-and-add refocusing of the central views on the most salient object.

    Parameters
    ----------
    input_views : Frames (view, y, x, channel)
        The scene's views, with the sizes and values of their files.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    view_walk : ndarray (view), int32
        Indices into `view_indices`.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    registration : ndarray (axis, affine), float32
        An affine map in working-size pixels.
    focus_disparity : ndarray (), float32
        Input pixels per view step; near is positive.
    shape : (int, int)
        The working height and width, in pixels.
    input_shape : (int, int)
        The input's height and width, in pixels.
    aperture : float, 0 or more
        The share of the central views' width that is used. From 1 on, all of them are.

    Returns
    -------
    refocused : ndarray (input_y, input_x, channel), uint8
        RGB from 0 to 255.
    """
    to_view = stretching(shape, input_views.shape[1:3]) @ np.vstack([registration, [0, 0, 1]])
    to_view = to_view @ stretching(input_shape, shape)
    positions = view_positions[view_walk.argsort()]
    steps = np.abs(positions).max(axis=1)
    is_used = steps <= aperture * steps.max()
    shifts = focus_disparity * (positions[is_used, ::-1] @ to_view[:2, :2].T)[:, ::-1]

    total = np.zeros(input_views.shape[1:], np.float32)
    for view, shift in zip(input_views[view_indices[is_used]], shifts, strict=True):
        values = np.nan_to_num(view.astype(np.float32), copy=False, posinf=0, neginf=0)
        total += mean_of_shifted(values[None], shift[None])
    how = {"flags": cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
    mean = cv2.warpAffine(total / len(shifts), to_view[:2], input_shape[::-1], **how)
    if (dtype := input_views.dtype).kind in "iu":
        mean = np.clip(np.rint(mean), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    return eight_bit([mean], input_shape)[0]


@node(dims=INPUT_PICTURE, dtype=np.uint8, name="refocused")
def synthetic_aperture(
    picture: InputRgb, full_depth: InputPlane, objects: InputPlane, *, aperture: NonNegative = 1.0
) -> Array:
    """Synthetic shallow depth of field, focused on the most salient object.

    Depth discontinuities are first snapped to the objects' outline, which is more accurate than a
    depth map's. The depth of field covers the object, and the blur increases in front of it and
    behind it.

    Parameters
    ----------
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    full_depth : ndarray (input_y, input_x), float32
        Nearness in [0, 1].
    objects : ndarray (input_y, input_x), int32
        Each pixel's label.
    aperture : float, 0 or more
        At 1, a difference of 1 in depth blurs by a disc whose radius is 2% of the long side.

    Returns
    -------
    refocused : ndarray (input_y, input_x, channel), uint8
        RGB from 0 to 255.
    """
    depth = stepped_on_outline(full_depth, objects > 0)
    far, near = np.quantile(depth[_first_object(objects, depth.shape)], [0.1, 0.9]).tolist()
    return lens_blur(picture, depth - np.clip(depth, far, near), 0, aperture)
