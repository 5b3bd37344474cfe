"""The scene's picture in the colour space of its files, for the products that keep it."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.image.color import from_srgb
from lfgraph.image.scaling import resize, sixteen_bit
from lfgraph.image.view_order import central
from lfgraph.nodes.dims import INPUT_PICTURE, Array, InputRgb, Shape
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
    (frame,) = input_picture.original
    return sixteen_bit(frame)


@node(dims=INPUT_PICTURE, dtype=np.uint16, name="original_picture")
def original_merged_stack(input_stack: Frames, picture: InputRgb) -> Array:
    """The merged stack in the colour space of its slices, in 16 bits.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.

    Returns
    -------
    original_picture : ndarray (input_y, input_x, channel), uint16
        The picture in the colour space of its files, from 0 to 65535.
    """
    return from_srgb(sixteen_bit(picture), input_stack.profile)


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
    (frame,) = input_views[[view_indices[central(input_grid[view_indices])]]].original
    return resize(sixteen_bit(frame), input_shape)
