"""Models that filter the picture's spectrum."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm, resize
from lfgraph.nodes.dims import Array, Count, Picture, Positive, Rgb


@node(name="color_saliency")
def ft(lab: Picture) -> Array:
    """Frequency-tuned saliency: the blurred colour's distance from the mean (Achanta 2009).

    Parameters
    ----------
    lab : ndarray (y, x, channel), float32
        The picture in CIE Lab; L is in [0, 100].

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    mean = lab.mean(axis=(0, 1), dtype=np.float64)
    return norm(np.linalg.norm(cv2.GaussianBlur(lab, (5, 5), 0) - mean, axis=2).round(3))


@node(name="color_saliency")
def sr(all_focus: Rgb, *, width: Count = 64, sigma: Positive = 2.5) -> Array:
    """Spectral residual: the log spectrum minus its local mean (Hou and Zhang 2007).

    Parameters
    ----------
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    width : int, 1 or more
        The width at which the spectrum is taken, in pixels.
    sigma : float, above 0
        The final blur, in those pixels.

    Returns
    -------
    color_saliency : ndarray (y, x), float32
        Saliency from colour, in [0, 1].
    """
    grey = cv2.cvtColor(all_focus, cv2.COLOR_RGB2GRAY)
    if np.ptp(grey) == 0:
        return np.zeros(grey.shape)
    height = max(4, round(width * grey.shape[0] / grey.shape[1]))
    spectrum = np.fft.fft2(resize(grey.astype(np.float32), (height, width)))
    amplitude = np.log(np.abs(spectrum) + 1)
    residual = amplitude - cv2.blur(amplitude, (3, 3), borderType=cv2.BORDER_REPLICATE)
    energy = np.abs(np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum)))) ** 2
    return norm(resize(cv2.GaussianBlur(energy, (0, 0), sigma), grey.shape))
