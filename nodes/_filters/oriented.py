"""Banks of oriented band-pass filters, which describe texture."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy import fft

from lfgraph.image.scaling import resize
from lfgraph.nodes.dims import Array

MARGIN = 12  # pixels of mirror padding, against the FFT's wrap-around


def gabor_magnitudes(grey: Array, orientations: int = 12, scales: int = 3) -> Array:
    """Responses (y, x, filter) to Gabor filters of one octave, at wavelengths 8, 16, 32, ... px."""

    def transfer(along: Array, across: Array) -> Array:
        # Centred on 0.25 cycles per pixel at half size. One octave is a σ of 0.28 times that.
        gaussian = np.exp(-((along - 0.25) ** 2 + across**2) / (2 * 0.07**2))
        gaussian[0, 0] = 0
        return 2 * gaussian

    return _magnitudes(cv2.pyrDown(grey), grey.shape, transfer, orientations, scales)


def steerable_magnitudes(grey: Array, orientations: int = 4, scales: int = 3) -> Array:
    """Responses (y, x, filter) in the bands of a steerable pyramid (Simoncelli, Freeman 1995)."""

    def transfer(along: Array, across: Array) -> Array:
        radius = np.maximum(np.hypot(along, across), 1e-6)
        band = np.cos(np.pi / 2 * np.clip(np.log2(4 * radius), -1, 1))
        return 2 * band * np.maximum(along / radius, 0) ** (orientations - 1)

    return _magnitudes(grey, grey.shape, transfer, orientations, scales)


def _magnitudes(
    level: Array,
    shape: tuple[int, ...],
    transfer: Callable[[Array, Array], Array],
    orientations: int,
    scales: int,
) -> Array:
    """Filter each level of a Gaussian pyramid. `transfer` takes frequencies in cycles/pixel."""
    result = np.empty((scales, orientations, *shape), np.float32)
    for responses in result:
        height, width = level.shape
        pads = [(MARGIN, fft.next_fast_len(n + 2 * MARGIN) - n - MARGIN) for n in level.shape]
        spectrum = fft.fft2(np.pad(level, pads, "symmetric"))
        down, right = np.ix_(*(fft.fftfreq(n).astype(np.float32) for n in spectrum.shape))
        for index, response in enumerate(responses):
            angle = np.float32(np.pi * index / orientations)
            cos, sin = np.cos(angle), np.sin(angle)
            weights = transfer(right * cos + down * sin, down * cos - right * sin)
            filtered = fft.ifft2(spectrum * weights)[MARGIN:, MARGIN:][:height, :width]
            response[:] = resize(np.abs(filtered), shape)
        level = cv2.pyrDown(level)
    return np.moveaxis(result.reshape(-1, *shape), 0, 2)
