"""Running the backbone and the head on a picture. Each is loaded once a process.

On a CPU the default backbone runs in ONNX Runtime. Any other device or backbone needs torch.
"""

import os
import threading
from functools import lru_cache

import numpy as np

from lfgraph.errors import GraphError
from lfgraph.image.scaling import resize
from lfgraph.network.files import DEFAULT_WEIGHTS, Backbone, WeightsFile, require_extra
from lfgraph.network.runtime import ExportedBackbone, ExportedNetwork, Network
from lfgraph.network.sizes import DETAIL, GRID, SIDE

MIRRORED_SHARE = 1 / 3  # weight of the mirrored pass in the log-odds
MEAN, SPREAD = (
    np.asarray([0.485, 0.456, 0.406], np.float32),
    np.asarray([0.229, 0.224, 0.225], np.float32),
)
_loading = threading.Lock()


def square(picture: np.ndarray) -> np.ndarray:
    return resize(picture, (SIDE, SIDE))


def standardized(pictures: np.ndarray) -> np.ndarray:
    """Normalise 8-bit (batch, y, x, channel) by ImageNet's statistics, with channels first."""
    planes = np.ascontiguousarray(pictures.transpose(0, 3, 1, 2)) / np.float32(255)
    return (planes - MEAN[:, None, None]) / SPREAD[:, None, None]


def tokens_of(picture: np.ndarray, backbone: Backbone, device: str) -> np.ndarray:
    """The (token, channel) features of a square picture. The class token is the first."""
    with _loading:
        network = _load_backbone(backbone, device, os.getpid())
    return network(standardized(picture[None]))[0]


def logits_of(
    picture: np.ndarray, backbone: Backbone, head: WeightsFile, device: str
) -> np.ndarray:
    """The head's log-odds, with test-time augmentation by the mirrored picture at half size."""
    picture = square(picture)
    full = logits_at(SIDE, picture, backbone, head, device)
    mirrored = logits_at(SIDE // 2, picture[:, ::-1], backbone, head, device)[:, ::-1]
    return full + np.float32(MIRRORED_SHARE) * (mirrored - full)


def logits_at(
    side: int, picture: np.ndarray, backbone: Backbone, head: WeightsFile, device: str
) -> np.ndarray:
    """The head's log-odds at `DETAIL`, when the backbone sees the picture at `side` pixels."""
    tokens = tokens_of(resize(picture, (side, side)), backbone, device)
    with _loading:
        network = _load_head(head, backbone, device, tokens.shape[1], os.getpid())
    detail = standardized(resize(picture, (DETAIL, DETAIL))[None])
    return network(_on_full_grid(tokens)[None], detail)[0, 0]


def check_fit(head: WeightsFile, features: int) -> None:
    if head.tensors()["project.weight"].shape[1] != features:
        raise GraphError("the head was trained on a backbone of another size; name the same one.")


def _on_full_grid(tokens: np.ndarray) -> np.ndarray:
    """The tokens of a smaller picture, enlarged bilinearly to the head's grid."""
    side = round((len(tokens) - 1) ** 0.5)
    if side == GRID:
        return tokens
    shares = resize(np.eye(side, dtype=np.float32), (GRID, side))
    rows = (shares @ tokens[1:].reshape(side, -1)).reshape(GRID, side, -1)
    return np.concatenate([tokens[:1], (shares @ rows).reshape(GRID**2, -1)])


def _is_exported(backbone: Backbone, device: str) -> bool:
    return device == "cpu" and backbone.fingerprint == DEFAULT_WEIGHTS


# A forked child has none of its parent's threads, so each process loads networks of its own.
@lru_cache(maxsize=2)
def _load_backbone(backbone: Backbone, device: str, process: int) -> Network:
    if _is_exported(backbone, device):
        return ExportedBackbone(backbone.folder())
    require_extra("a GPU, or another backbone,")
    from lfgraph.network.backbone import Features
    from lfgraph.network.modules import on_arrays

    return on_arrays(Features(backbone.folder()), device)


@lru_cache(maxsize=4)
def _load_head(
    head: WeightsFile, backbone: Backbone, device: str, features: int, process: int
) -> Network:
    check_fit(head, features)
    if _is_exported(backbone, device):
        return ExportedNetwork("head", head.tensors())
    from lfgraph.network.head import Head
    from lfgraph.network.modules import loaded, on_arrays

    return on_arrays(loaded(Head(features), head), device)
