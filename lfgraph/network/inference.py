"""Loading and running the backbone and the head. Each is loaded once a process."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np
import safetensors.torch
import torch

from lfgraph.errors import GraphError
from lfgraph.image.scaling import resize
from lfgraph.network.devices import has_bfloat16, memory_watched
from lfgraph.network.files import Backbone, HeadFile
from lfgraph.network.head import DETAIL, GRID, Head

SIDE = 14 * GRID
SECOND_LOOK = 1 / 3  # its share of the log-odds
MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_loading = threading.Lock()


def square(picture: np.ndarray) -> np.ndarray:
    return resize(picture, (SIDE, SIDE))


def standardized(pictures: np.ndarray, device: Any) -> Any:
    """8-bit (batch, y, x, channel) as the networks take it."""
    values = torch.tensor(pictures, device=device) / 255
    return ((values - values.new_tensor(MEAN)) / values.new_tensor(SPREAD)).permute(0, 3, 1, 2)


@memory_watched()
@torch.inference_mode()
def tokens_of(picture: np.ndarray, backbone: Backbone, device: Any) -> Any:
    """The tokens of a `square` picture: halfway, three quarters of the way, and at the end."""
    with _loading:
        model = _load_backbone(backbone, device)
    pixels = standardized(picture[None], device).to(model.dtype)
    layers = model(pixels, output_hidden_states=True).hidden_states
    depth = len(layers) - 1
    return torch.cat([model.layernorm(layers[depth * n // 4][0]) for n in (2, 3, 4)], -1).float()


@memory_watched()
@torch.inference_mode()
def logits_of(picture: np.ndarray, backbone: Backbone, head: HeadFile, device: Any) -> np.ndarray:
    """A second look, mirrored and at half the size, sees wholes where the first sees parts."""
    picture = square(picture)
    tokens = tokens_of(picture, backbone, device)
    with _loading:
        model = _load_head_once(head, device)
    check_fit(model, tokens.shape[-1])
    small = tokens_of(resize(picture[:, ::-1], (SIDE // 2, SIDE // 2)), backbone, device)
    detail = standardized(resize(picture, (DETAIL, DETAIL))[None], device)
    logits, _ = model(torch.stack([tokens, _enlarged(small)]), torch.cat([detail, detail.flip(-1)]))
    return np.asarray(torch.lerp(logits[0, 0], logits[1, 0].flip(-1), SECOND_LOOK).cpu())


def _enlarged(tokens: Any) -> Any:
    """Those of a picture of half the size, on the head's grid. The class token stays first."""
    grid = tokens[1:].T.unflatten(1, (GRID // 2, GRID // 2))
    grid = torch.nn.functional.interpolate(grid[None], GRID, mode="bilinear")[0]
    return torch.cat([tokens[:1], grid.flatten(1).T])


def check_fit(head: Head, features: int) -> None:
    if head.project.in_features != features:
        raise GraphError("the head was trained on a backbone of another size; name the same one.")


def load_head(file: HeadFile, device: Any) -> Head:
    try:
        state = safetensors.torch.load(file.read())
        head = Head(state["project.weight"].shape[1])
        head.load_state_dict(state)
    except (KeyError, RuntimeError, safetensors.SafetensorError) as error:
        raise GraphError(f"{file.place}: not a head that `lfgraph train` wrote.") from error
    return head.to(device).eval()


_load_head_once = lru_cache(maxsize=4)(load_head)


@lru_cache(maxsize=2)
def _load_backbone(backbone: Backbone, device: Any) -> Any:
    from transformers import Dinov2Model
    from transformers.utils import logging

    # torch's fused attention is slower in bfloat16 than plain matrix products are.
    dtype, attention = (
        (torch.bfloat16, "eager") if has_bfloat16(device) else (torch.float32, "sdpa")
    )
    had_bar = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    model = Dinov2Model.from_pretrained(
        backbone.folder(), use_safetensors=True, attn_implementation=attention
    )
    if had_bar:
        logging.enable_progress_bar()
    return model.to(device, dtype).eval()
