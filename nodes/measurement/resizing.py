"""Disparity from the working size to the input's, and back."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.guided import guided_filter
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Plane, Shape


@node(name="disparity")
def shrunk_disparity(full_disparity: InputPlane, shape: Shape) -> Array:
    """The disparity at working size, by nearest-neighbour sampling to keep edges sharp.

    Parameters
    ----------
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    """
    small = cv2.resize(full_disparity, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
    return small * (shape[1] / full_disparity.shape[1])


@node(dims=INPUT_PLANE, name="full_disparity")
def enlarged_disparity(disparity: Plane, picture: InputRgb) -> Array:
    """A smaller disparity map at the input's size, by guided upsampling.

    Parameters
    ----------
    disparity : ndarray (y, x), float32
        Working-size pixels per view step; near is positive.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.

    Returns
    -------
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.
    """
    return upsampled(disparity, picture) * (picture.shape[1] / disparity.shape[1])


def upsampled(plane: Array, picture: Array) -> Array:
    """Guided upsampling (He et al. 2013) to the size of an 8-bit picture.

    Values are clamped to the range of their neighbours, so the picture's texture is not copied.
    """
    shape = picture.shape[:2]
    if shape == plane.shape:
        return plane
    guide = resize(picture, plane.shape).astype(np.float32) / 255
    guided = guided_filter(plane, guide, 1, 1e-3, cv2.split(picture))
    low, high = (resize(bound(plane, None), shape) for bound in (cv2.erode, cv2.dilate))
    return np.clip(guided, low, high)
