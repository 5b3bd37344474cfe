"""Dense flow between pictures, by Brox's variational model."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.nodes._kernels.variational import PAD, refine

RATIO = 0.75
COARSEST_WIDTH = 20
SWEEPS = 30
_SMOOTH = np.array([0.02, 0.11, 0.74, 0.11, 0.02], np.float32)
_DERIVATIVE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12
_EDGE = {"borderType": cv2.BORDER_REPLICATE}


class _Level(NamedTuple):
    planes: np.ndarray
    shape: tuple[int, int]


def variational_flows(
    frames: Iterable[np.ndarray],
    *,
    smoothness: float = 0.012,
    finest_level: int = 0,
    warps: int = 7,
) -> Iterator[np.ndarray]:
    """The flow (y, x, 2) from each 8-bit RGB frame to the next, as (dx, dy).

    The model is that of Brox et al. 2004, with the features and the solver's schedule of
    Liu 2009. Levels finer than `finest_level` are left out, and the flow is scaled up.
    """
    pyramids = ((frame.shape[:2], _pyramid(frame, finest_level)) for frame in frames)
    for (shape, first), (_, second) in pairwise(pyramids):
        flow = np.zeros((*first[-1].shape, 2), np.float32)
        for one, other in zip(reversed(first), reversed(second), strict=True):
            flow = _refined(one, other, rescaled(flow, one.shape), smoothness, warps)
        yield rescaled(flow, shape)


def _pyramid(frame: np.ndarray, finest_level: int) -> list[_Level]:
    height, width = frame.shape[:2]
    count = max(1, int(math.log(COARSEST_WIDTH / width, RATIO)))
    sigma, reach = 1 / RATIO - 1, int(math.log(0.25, RATIO))
    pictures, levels = [frame.astype(np.float32) * np.float32(1 / 255)], []
    for level in range(1, count):  # each comes from one that is at most four times as large
        steps = min(level, reach)
        size = (max(4, int(width * RATIO**level)), max(4, int(height * RATIO**level)))
        taps = 2 * int(3 * sigma * steps + 1e-6) + 1
        blurred = cv2.GaussianBlur(pictures[level - steps], (taps, taps), sigma * steps, **_EDGE)
        pictures.append(cv2.resize(blurred, size))
    for picture in pictures[min(finest_level, count - 1) :]:
        red, green, blue = cv2.split(picture)
        grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        slopes = (cv2.filter2D(grey, -1, taps, **_EDGE) for taps in (_DERIVATIVE, _DERIVATIVE.T))
        planes = (grey, *slopes, green - red, green - blue)
        smooth = [cv2.sepFilter2D(plane, -1, _SMOOTH, _SMOOTH, **_EDGE) for plane in planes]
        levels.append(_Level(_flat(smooth, cv2.BORDER_REPLICATE), grey.shape))
    return levels


def _flat(planes: Iterable[np.ndarray], border: int = cv2.BORDER_CONSTANT) -> np.ndarray:
    """Pad and flatten planes into the memory layout that the kernel expects."""
    return np.array(
        [
            cv2.copyMakeBorder(plane, PAD, PAD, PAD, PAD + 1 - plane.shape[1] % 2, border).ravel()
            for plane in planes
        ]
    )


def _refined(
    first: _Level, second: _Level, flow: np.ndarray, smoothness: float, warps: int
) -> np.ndarray:
    height, width = first.shape
    flat, (inside,) = _flat(cv2.split(flow)), _flat([np.ones(first.shape, np.float32)])
    shape = (height, width, inside.size // (height + 2 * PAD))
    refine(first.planes, second.planes, flat, inside, shape, float(smoothness), warps, SWEEPS)
    return cv2.merge([*flat.reshape(2, -1, shape[2])[:, PAD:-PAD, PAD : PAD + width]])


def rescaled(flow: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A flow at another size, in the pixels of that size."""
    resized = cv2.resize(flow, shape[::-1])
    return cv2.multiply(resized, (shape[1] / flow.shape[1], shape[0] / flow.shape[0], 0, 0))
