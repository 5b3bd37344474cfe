"""Fitting the head to samples."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from lfgraph.network.devices import has_bfloat16, memory_watched
from lfgraph.network.files import HeadFile
from lfgraph.network.head import GRID, Head
from lfgraph.network.inference import check_fit, load_head
from lfgraph.network.samples import batch_of
from lfgraph.progress import progress_bar

BATCH = 8
WEIGHT_DECAY = 0.05
FEATURE_DROPOUT = 0.15
WARM_UP = 0.05  # of all steps


@memory_watched()
@torch.random.fork_rng()  # the caller's random numbers go on as they would have
def fit(
    training: Sequence[Sequence[Path]],
    validate: Callable[[Callable[[Path], tuple[np.ndarray, np.ndarray]]], dict[str, float]],
    start: HeadFile | None,
    epochs: int,
    learning_rate: float,
    seed: int,
    device: Any,
    progress: bool,
) -> tuple[Head, dict[str, float]]:
    """The head after the last epoch, and its validation scores.

    `training` has the takes of each picture. After each epoch, `validate` is given a function
    from a take to the head's map and the true mask.
    """
    torch.manual_seed(seed)
    random, width = np.random.default_rng(seed), np.load(training[0][0])["scale"].size
    head = load_head(start, device) if start else Head(width).to(device)
    check_fit(head, width)
    batches = math.ceil(len(training) / BATCH)
    steps = epochs * batches
    optimizer = torch.optim.AdamW(head.parameters(), learning_rate, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
    )
    scores: dict[str, float] = {}
    with progress_bar("training", steps, unit="batches", show=progress) as counted:
        for epoch in range(epochs):
            head.train()
            for scenes in np.array_split(random.permutation(len(training)), batches):
                takes = [
                    training[scene][int(random.integers(len(training[scene])))] for scene in scenes
                ]
                tokens, pictures, masks = batch_of(takes, device, random.random() < 0.5)
                tokens *= functional.dropout(torch.ones_like(tokens[:, :1]), FEATURE_DROPOUT)
                with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16(device)):
                    fine, coarse = (logits.float() for logits in head(tokens, pictures))
                loss = _loss(fine, masks) + 0.3 * _loss(
                    coarse, functional.adaptive_avg_pool2d(masks, GRID)
                )
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                counted.advance()
            scores = validate(partial(_predicted, head.eval(), device))
            shown = "".join(f", validation {name} {value:.4f}" for name, value in scores.items())
            counted.say(f"epoch {epoch + 1} of {epochs}{shown}")
    return head, scores


def serialized(head: Head, provenance: str) -> bytes:
    state = {name: tensor.cpu().contiguous() for name, tensor in head.state_dict().items()}
    return bytes(safetensors.torch.save(state, {"provenance": provenance}))


def _loss(logits: Any, masks: Any) -> Any:
    """Cross-entropy, and the overlap of each picture, which makes small objects count."""
    guess = logits.sigmoid()
    both, either = (
        (part).sum((1, 2, 3)) for part in (guess * masks, guess + masks - guess * masks)
    )
    overlap = ((both + 1) / (either + 1)).mean()
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - overlap


@torch.inference_mode()
def _predicted(head: Head, device: Any, take: Path) -> tuple[np.ndarray, np.ndarray]:
    tokens, picture, mask = batch_of([take], device)
    return head(tokens, picture)[0].sigmoid()[0, 0].cpu().numpy(), mask[0, 0].cpu().numpy()
