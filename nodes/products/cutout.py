"""The map as a mask, and the object cut out of the picture."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import eight_bit, eight_bit_map, resize
from lfgraph.nodes._filters.matting import matted
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Shape
from lfgraph.scenes.frames import Frames


def levels_of(saliency: Array, shape: tuple[int, ...]) -> Array:
    """A graph's map in 8 bits, at the size that it is written in."""
    if not np.isfinite(saliency).all() or saliency.min() < -1e-3 or saliency.max() > 1 + 1e-3:
        raise GraphError("saliency must be finite and lie in [0, 1].")
    return resize(eight_bit_map(np.clip(saliency, 0, 1)), shape)


@node(dims=INPUT_PLANE, dtype=bool)
def mask(saliency: Array, input_shape: Shape) -> Array:
    """Where the map is above Otsu's threshold. A map of zeros gives an empty mask.

    Parameters
    ----------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    input_shape : (int, int)
        The input's height and width, in pixels.

    Returns
    -------
    mask : ndarray (input_y, input_x), bool
        Whether a pixel belongs to a salient object.
    """
    levels = levels_of(saliency, input_shape)
    return cv2.threshold(levels, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)[1]


@node(dims=(*INPUT_PLANE, "rgba"), dtype=np.uint8, sizes={"rgba": 4})
def cutout(mask: InputPlane, picture: InputRgb, input_alpha: Frames | None = None) -> Array:
    """The object on a transparent ground, with a smooth outline on the picture's own edges.

    The background's colour is taken out of the rim. What is transparent is black, so that nothing
    hides there, and what was transparent in the picture stays so.

    Parameters
    ----------
    mask : ndarray (input_y, input_x), bool
        Whether a pixel belongs to a salient object.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    input_alpha : Frames (1, y, x, 1), optional
        The picture's opacity, with the values of its file.

    Returns
    -------
    cutout : ndarray (input_y, input_x, rgba), uint8
        RGB and opacity, from 0 to 255.
    """
    colors, alpha = matted(picture, mask)
    if input_alpha is not None:
        alpha = np.minimum(alpha, np.atleast_3d(eight_bit(input_alpha, mask.shape)[0])[..., 0])
    return np.dstack([colors * (alpha[..., None] > 0), alpha])
