"""The object at a point or in a box, by SAM 2.1 (Ravi et al. 2024)."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lfgraph.errors import GraphError
from lfgraph.image.scaling import resize
from lfgraph.network.devices import device_of
from lfgraph.network.files import require_extra
from lfgraph.network.hub import MODEL_FILES, hub_folder
from lfgraph.network.inference import MEAN, SPREAD

DEFAULT_MODEL = "facebook/sam2.1-hiera-tiny"
DEFAULT_REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
SIDE = 1024
_lock = threading.Lock()


class Prompt(NamedTuple):
    """One object: points (x, y) on it, a box around it, and points off it, in pixels."""

    points: Sequence[tuple[float, float]] = ()
    box: Sequence[float] | None = None  # left, top, right, bottom
    exclude: Sequence[tuple[float, float]] = ()


def proposals(
    picture: np.ndarray, prompt: Prompt, model: str, device: str
) -> tuple[np.ndarray, np.ndarray]:
    """Three masks as log-odds (3, 256, 256), and the IoU that the model predicts for each.

    A prompt is ambiguous, so they are a whole, a part and a subpart.
    """
    require_extra("a click or a box that changes a salient object, or lies on none,")
    import torch

    from lfgraph.network.modules import memory_watched

    device, scale = device_of(device), SIDE / np.array(picture.shape[1::-1])

    def batch(values: Any, dtype: Any = torch.float32) -> Any:
        return torch.tensor(np.asarray(values)[None, None], dtype=dtype, device=device)

    given = {}
    if prompt.points:
        given["input_points"] = batch(scale * [*prompt.points, *prompt.exclude])
        labels = [1] * len(prompt.points) + [0] * len(prompt.exclude)
        given["input_labels"] = batch(labels, torch.int64)
    if prompt.box:
        given["input_boxes"] = batch(np.tile(scale, 2) * prompt.box)
    with _lock, memory_watched(), torch.inference_mode():
        embeddings = _embeddings(resize(picture, (SIDE, SIDE)).tobytes(), model, device)
        answer = _loaded(model, device)(image_embeddings=embeddings, **given)
    return answer.pred_masks[0, 0].cpu().numpy(), answer.iou_scores[0, 0].cpu().numpy()


@lru_cache(maxsize=1)
def _embeddings(square: bytes, model: str, device: str) -> Any:
    """SAM's image embeddings. They take nearly all the time, so the last is cached."""
    import torch

    colors = np.frombuffer(square, np.uint8).reshape(1, SIDE, SIDE, 3) / np.float32(255)
    pixels = torch.from_numpy((colors - MEAN) / SPREAD).permute(0, 3, 1, 2).to(device)
    return _loaded(model, device).get_image_embeddings(pixels)


@lru_cache(maxsize=1)
def _loaded(model: str, device: str) -> Any:
    from transformers import Sam2Model
    from transformers.utils import logging

    if not Path(model).is_dir():
        folder = hub_folder(model, {DEFAULT_MODEL: DEFAULT_REVISION}.get(model), "choice.model")
    elif all((Path(model) / part).exists() for part in MODEL_FILES):
        folder = model
    else:
        raise GraphError(f"{model}: a model's folder holds {' and '.join(MODEL_FILES)}.")
    # The checkpoint also holds the parts for video, which transformers would warn about.
    verbosity, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        loaded, report = Sam2Model.from_pretrained(
            folder, use_safetensors=True, output_loading_info=True
        )
    finally:
        logging.set_verbosity(verbosity)
        if had_bar:
            logging.enable_progress_bar()
    if report["missing_keys"]:
        raise GraphError(f"{model} is not a SAM 2 model; name one such as {DEFAULT_MODEL}.")
    return loaded.to(device).eval()
