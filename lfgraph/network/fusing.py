"""The fusion's input planes, and its inference, which uses ONNX Runtime on every device."""

import os
import threading
from collections.abc import Mapping
from functools import lru_cache

import cv2
import numpy as np
from scipy.special import expit, logit

from lfgraph.image.relief import pop_out
from lfgraph.image.scaling import resize
from lfgraph.network.files import WeightsFile
from lfgraph.network.runtime import ExportedNetwork, Network
from lfgraph.network.sizes import FUSION_SIDE

SHAPE = (FUSION_SIDE, FUSION_SIDE)
PLANES = 16  # from `planes_of`; the planes of further cues follow
DEPTH_PLANES = slice(9, PLANES)  # all 0 without depth
MOST_CUE_PLANES = 32
MOST_LOGIT = 15.0  # a probability in float32 cannot tell larger log-odds apart
LOGIT_UNIT = 8.0  # log-odds are divided by this in the input planes
_loading = threading.Lock()


def log_odds(probability: np.ndarray) -> np.ndarray:
    return np.clip(logit(np.clip(probability, 0, 1)), -MOST_LOGIT, MOST_LOGIT)


def planes_of(
    logits: np.ndarray,
    picture: np.ndarray,
    depth: np.ndarray | None = None,
    doubt: np.ndarray | None = None,
) -> np.ndarray:
    """The fusion's input (plane, y, x). The first plane holds the colour network's log-odds.

    `picture` is 8-bit RGB, and `depth` is nearness in [0, 1]. Without depth, its planes are 0.
    `doubt` is the output `depth_doubt`.
    """
    planes = np.zeros((PLANES, *SHAPE), np.float32)
    logits = np.clip(resize(logits, SHAPE), -MOST_LOGIT, MOST_LOGIT)
    probability = expit(logits)
    planes[0], planes[1] = logits / LOGIT_UNIT, probability
    planes[2] = np.linspace(-1, 1, FUSION_SIDE)[:, None]

    colors = resize(picture, SHAPE).transpose(2, 0, 1).astype(np.float32, order="C") / 255
    border = np.hstack([colors[:, 0], colors[:, -1], colors[..., 0], colors[..., -1]])
    planes[3:6] = 2 * (colors - np.median(border, axis=1)[:, None, None])
    planes[6] = np.tanh(2 * np.linalg.norm(planes[3:6], axis=0))
    planes[7] = np.tanh(8 * _slope(colors.mean(axis=0)))
    planes[8] = _enclosed(planes[6] > 0.25)

    if depth is not None and depth.any():
        depth = resize(depth, SHAPE)
        relative = depth - np.average(depth, weights=probability**2 + 1e-6)
        planes[9] = 0.5 + depth
        planes[10] = 2 * relative
        planes[11] = np.tanh(8 * relative)
        planes[12] = np.tanh(15 * (depth - cv2.blur(depth, (9, 9))))
        planes[13] = np.tanh(15 * _slope(depth))
        planes[14] = 2 * pop_out(cv2.medianBlur(depth, 5))
        planes[15] = 0 if doubt is None else resize(doubt, SHAPE)
    return planes


def fusion_planes(semantic_map: np.ndarray, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """The planes that every fusion reads, from a graph's outputs by name."""
    logits = log_odds(semantic_map)
    return planes_of(logits, inputs["all_focus"], inputs.get("depth"), inputs.get("depth_doubt"))


def fused_logits(logits: np.ndarray, planes: np.ndarray, network: Network) -> np.ndarray:
    """The corrected log-odds, at the size of `logits` and with their detail.

    With test-time augmentation: the gain and the offset are averaged with the mirrored scene's.
    """
    (direct,), (mirrored,) = (network(p[None].copy()) for p in (planes, planes[..., ::-1]))
    gain, offset = (resize(plane, logits.shape) for plane in (direct + mirrored[..., ::-1]) / 2)
    return gain * np.clip(logits, -MOST_LOGIT, MOST_LOGIT) + offset


def fusion_network(weights: WeightsFile) -> Network:
    """The fusion as a function on arrays, loaded once per process."""
    with _loading:
        return _load(weights, os.getpid())


def _enclosed(differs: np.ndarray) -> np.ndarray:
    """Fill the holes in a mask of the pixels whose colour differs from the border's."""
    outlines, _ = cv2.findContours(differs.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    return cv2.drawContours(np.zeros(SHAPE, np.uint8), outlines, -1, 1, cv2.FILLED)


def _slope(plane: np.ndarray) -> np.ndarray:
    # The last bit of cv2.magnitude depends on where the arrays lie in memory.
    down, across = (cv2.Sobel(plane, -1, x, 1 - x, scale=1 / 8) for x in (0, 1))
    return np.sqrt(down**2 + across**2)


@lru_cache(maxsize=4)
def _load(weights: WeightsFile, process: int) -> ExportedNetwork:
    return ExportedNetwork("fusion", weights.tensors())
