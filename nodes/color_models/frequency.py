"""Models that filter the picture's spectrum."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import norm, resize
from lfgraph.nodes.dims import Array, Picture, Rgb


@node(name="color_saliency")
def ft(lab: Picture) -> Array:
    """Frequency-tuned saliency: the blurred colour's distance from the mean (Achanta 2009)."""
    mean = lab.mean(axis=(0, 1), dtype=np.float64)
    return norm(np.linalg.norm(cv2.GaussianBlur(lab, (5, 5), 0) - mean, axis=2).round(3))


@node(name="color_saliency")
def sr(all_focus: Rgb, *, width: int = 64, sigma: float = 2.5) -> Array:
    """Spectral residual: what a smooth log spectrum does not predict (Hou and Zhang 2007)."""
    grey = cv2.cvtColor(all_focus, cv2.COLOR_RGB2GRAY)
    if np.ptp(grey) == 0:
        return np.zeros(grey.shape)
    height = max(4, round(width * grey.shape[0] / grey.shape[1]))
    spectrum = np.fft.fft2(resize(grey.astype(np.float32), (height, width)))
    amplitude = np.log(np.abs(spectrum) + 1)
    residual = amplitude - cv2.blur(amplitude, (3, 3), borderType=cv2.BORDER_REPLICATE)
    energy = np.abs(np.fft.ifft2(np.exp(residual + 1j * np.angle(spectrum)))) ** 2
    return norm(resize(cv2.GaussianBlur(energy, (0, 0), sigma), grey.shape))
