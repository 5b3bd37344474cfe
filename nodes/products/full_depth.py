"""Depth at the input's own size."""

from lfgraph.core.node import node
from lfgraph.nodes.depth import depth_from_disparity
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Plane
from lfgraph.nodes.measurement.resizing import upsampled


@node(dims=INPUT_PLANE)
def full_depth(depth: Plane, picture: InputRgb) -> Array:
    """Depth at the input's size, by guided upsampling along the picture's edges.

    Values are clamped to the range of their neighbours, so the picture's texture is not copied.

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.

    Returns
    -------
    full_depth : ndarray (input_y, input_x), float32
        Nearness in [0, 1].
    """
    return upsampled(depth, picture)


@node(dims=INPUT_PLANE, name="full_depth", only_with="input_depth")
def full_supplied_depth(depth: Plane, picture: InputRgb) -> Array:
    """The scene's depth map at the input's size. It takes precedence over disparity.

    Parameters
    ----------
    depth : ndarray (y, x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.

    Returns
    -------
    full_depth : ndarray (input_y, input_x), float32
        Nearness in [0, 1].
    """
    return upsampled(depth, picture)


@node(dims=INPUT_PLANE, name="full_depth")
def full_depth_from_disparity(full_disparity: InputPlane) -> Array:
    """The disparity at the input's size, normalised to [0, 1].

    Parameters
    ----------
    full_disparity : ndarray (input_y, input_x), float32
        Input pixels per view step; near is positive.

    Returns
    -------
    full_depth : ndarray (input_y, input_x), float32
        Nearness in [0, 1]; all 0 if it is flat.
    """
    return depth_from_disparity(full_disparity)
