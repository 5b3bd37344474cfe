"""The scene's picture: at working size, at its own size, and in Lab."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import eight_bit, resize
from lfgraph.image.view_order import central
from lfgraph.nodes.dims import INPUT_PICTURE, PICTURE, Array, InputRgb, Rgb, RgbViews, Shape
from lfgraph.scenes.frames import Frames


@node(dims=PICTURE, dtype=np.uint8, name="all_focus")
def supplied_picture(input_picture: Frames, shape: Shape) -> Array:
    """The scene's all-in-focus picture, or the left picture of a pair, in 8-bit RGB.

    Parameters
    ----------
    input_picture : Frames (1, y, x, channel)
        The scene's picture, with the size and values of its file.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    """
    return eight_bit(input_picture, shape)[0]


@node(dims=PICTURE, dtype=np.uint8, name="all_focus", only_with="input_picture")
def shrunk_picture(picture: InputRgb, shape: Shape) -> Array:
    """The scene's picture at working size, shrunk from `picture` so that it is decoded once.

    Parameters
    ----------
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    """
    return resize(picture, shape)


@node(dims=PICTURE, dtype=np.uint8, name="all_focus")
def central_view(views: RgbViews, view_positions: Array) -> Array:
    """The view nearest the centre, used as the all-in-focus picture.

    Parameters
    ----------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.

    Returns
    -------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    """
    return views[np.abs(view_positions).sum(axis=1).argmin()]


@node(dims=INPUT_PICTURE, dtype=np.uint8, name="picture")
def full_picture(input_picture: Frames, input_shape: Shape) -> Array:
    """The supplied picture at its own size.

    Parameters
    ----------
    input_picture : Frames (1, y, x, channel)
        The scene's picture, with the size and values of its file.
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    """
    return eight_bit(input_picture, input_shape)[0]


@node(dims=INPUT_PICTURE, dtype=np.uint8, name="picture")
def full_central_view(
    input_views: Frames, input_grid: Array, view_indices: Array, input_shape: Shape
) -> Array:
    """The view nearest the centre, at its own size.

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
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    """
    index = view_indices[central(input_grid[view_indices])]
    return eight_bit(input_views[[index]], input_shape)[0]


@node(dims=PICTURE)
def lab(all_focus: Rgb) -> Array:
    """The picture in CIE Lab, with L in [0, 100].

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.

    Returns
    -------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].
    """
    return cv2.cvtColor(all_focus.astype(np.float32) * np.float32(1 / 255), cv2.COLOR_RGB2Lab)
