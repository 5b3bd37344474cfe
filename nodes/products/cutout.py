"""The map as a mask, and the object cut out of the picture."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.matting import foreground
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Shape
from lfgraph.scenes.frames import Frames


def levels_of(saliency: Array, shape: tuple[int, ...]) -> Array:
    """A graph's map in 8 bits, at the size that it is written in."""
    if not (saliency.min() >= -1e-3 and saliency.max() <= 1 + 1e-3):  # NaN fails both
        raise GraphError("saliency must be finite and lie in [0, 1].")
    return resize(cv2.convertScaleAbs(saliency.astype(np.float32, copy=False), alpha=255), shape)


def otsu_threshold(saliency: Array) -> float:
    """Otsu's threshold of a map, which separates its `mask` from the background.

    If a range of thresholds is equally good, as in a map of two values, its middle is used.
    """
    levels = levels_of(saliency, saliency.shape)
    below, above = cv2.threshold(levels, 0, 1, cv2.THRESH_BINARY | cv2.THRESH_OTSU)
    return (below + cv2.minMaxLoc(levels, above)[0]) / 2 / 255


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
def cutout(alpha: InputPlane, picture: InputRgb, input_alpha: Frames | None = None) -> Array:
    """The objects on a transparent background, in 8-bit sRGB.

    Semi-transparent pixels get the estimated foreground colour, without spill from the background.
    Fully transparent pixels are set to black, so that the file keeps no hidden content. Pixels that
    were transparent in the input stay transparent.

    Parameters
    ----------
    alpha : ndarray (input_y, input_x), float32
        In [0, 1], where 1 is opaque.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    input_alpha : Frames (1, y, x, 1), optional
        The picture's opacity, with the values of its file.

    Returns
    -------
    cutout : ndarray (input_y, input_x, rgba), uint8
        RGB and opacity, from 0 to 255. The colours are not premultiplied.
    """
    return _cut_out(picture, alpha, input_alpha)


@node(dims=(*INPUT_PLANE, "rgba"), dtype=np.uint16, sizes={"rgba": 4})
def original_cutout(
    alpha: InputPlane, original_picture: Array, input_alpha: Frames | None = None
) -> Array:
    """`cutout` in the input's own colour space, and in 16 bits.

    Parameters
    ----------
    alpha : ndarray (input_y, input_x), float32
        In [0, 1], where 1 is opaque.
    original_picture : ndarray (input_y, input_x, channel), uint16
        The picture in the colour space of its files, from 0 to 65535.
    input_alpha : Frames (1, y, x, 1), optional
        The picture's opacity, with the values of its file.

    Returns
    -------
    original_cutout : ndarray (input_y, input_x, rgba), uint16
        RGB and opacity, from 0 to 65535. The colours are not premultiplied.
    """
    return _cut_out(original_picture, alpha, input_alpha)


def _cut_out(picture: Array, alpha: Array, input_alpha: Frames | None) -> Array:
    white = np.iinfo(picture.dtype).max
    result = np.zeros((*alpha.shape, 4), picture.dtype)
    left, top, width, height = cv2.boundingRect((alpha > 0).view(np.uint8))
    if not width:
        return result
    margin = 1 + max(alpha.shape) // 50  # in which the background's colours are seen
    box = np.s_[
        max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
    ]
    picture, alpha, rgba = picture[box], alpha[box], result[box]
    opacity = alpha
    if input_alpha is not None:
        (own,) = input_alpha
        full = np.iinfo(own.dtype).max if own.dtype.kind == "u" else 1
        opacity = np.minimum(alpha, own[box][..., 0] / np.float32(full))
    # OpenCV writes into the box in place, which spares large pictures several copies.
    cv2.cvtColor(picture, cv2.COLOR_RGB2RGBA, rgba)
    for (rows, columns), colors in foreground(picture, alpha):
        rgba[rows, columns, :3] = np.clip(np.rint(colors), 0, white)
    depth = cv2.CV_8U if picture.dtype == np.uint8 else cv2.CV_16U
    levels = cv2.addWeighted(opacity, white, opacity, 0, 0, dtype=depth)  # rounded and clipped
    cv2.insertChannel(levels, rgba, 3)
    cv2.bitwise_xor(rgba, rgba, rgba, (levels == 0).view(np.uint8))
    return result
