"""The scene's picture in the colour space of its files, for the products that keep it."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize, sixteen_bit
from lfgraph.image.view_order import central
from lfgraph.nodes.dims import INPUT_PICTURE, Array, Shape
from lfgraph.nodes.focus import blended_slices
from lfgraph.scenes.frames import Frames


@node(dims=INPUT_PICTURE, dtype=np.uint16, name="original_picture")
def original_supplied_picture(input_picture: Frames) -> Array:
    """The supplied picture with the values of its file, in 16 bits.

    Parameters
    ----------
    input_picture : Frames (1, y, x, channel)
        The scene's picture, with the size and values of its file.

    Returns
    -------
    original_picture : ndarray (input_y, input_x, channel), uint16
        The picture in the colour space of its files, from 0 to 65535.
    """
    (frame,) = _original(input_picture)
    return sixteen_bit(frame)


@node(dims=INPUT_PICTURE, dtype=np.uint16, name="original_picture")
def original_merged_stack(
    input_stack: Frames, sharpness: Array, input_shape: Shape, slice_alignment: Array | None = None
) -> Array:
    """The merged stack with the values of its files, in 16 bits.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    sharpness : ndarray (focus, y, x), float32
        The energy of fine detail, in squared grey levels.
    input_shape : (int, int)
        The input's height and width, in pixels.
    slice_alignment : ndarray (focus, affine_row, affine_column), float64, optional
        From (x, y, 1) in the reference to (x, y) in each slice, in fractions of width and height.

    Returns
    -------
    original_picture : ndarray (input_y, input_x, channel), uint16
        The picture in the colour space of its files, from 0 to 65535.
    """
    merged = blended_slices(_original(input_stack), sharpness, input_shape, slice_alignment)
    if input_stack.dtype not in (np.uint8, np.uint16):
        return sixteen_bit(merged)
    merged *= 65535 // np.iinfo(input_stack.dtype).max
    return np.clip(np.rint(merged, out=merged), 0, 65535, out=merged)


@node(dims=INPUT_PICTURE, dtype=np.uint16, name="original_picture")
def original_central_view(
    input_views: Frames, input_grid: Array, view_indices: Array, input_shape: Shape
) -> Array:
    """The view nearest the centre with the values of its file, in 16 bits.

    Parameters
    ----------
    input_views : Frames (view, y, x, channel)
        The scene's views, with the sizes and values of their files.
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    original_picture : ndarray (input_y, input_x, channel), uint16
        The picture in the colour space of its files, from 0 to 65535.
    """
    (frame,) = _original(input_views[[view_indices[central(input_grid[view_indices])]]])
    return resize(sixteen_bit(frame), input_shape)


def _original(frames: Frames) -> Frames:
    """The frames without conversion to sRGB. A plain array is returned unchanged."""
    return getattr(frames, "original", frames)
