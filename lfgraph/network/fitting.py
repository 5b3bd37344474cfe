"""Fitting the head to samples."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from lfgraph.network.files import WeightsFile
from lfgraph.network.head import Head
from lfgraph.network.inference import check_fit
from lfgraph.network.modules import loaded, memory_watched, seeded
from lfgraph.network.samples import batch_of
from lfgraph.network.sizes import GRID
from lfgraph.progress import progress_bar

BATCH = 8
WEIGHT_DECAY = 0.05
FEATURE_DROPOUT = 0.15
WARM_UP = 0.05  # of all steps


@memory_watched()
def fit(
    training: Sequence[Sequence[Path]],
    validate: Callable[[Callable[[Path], tuple[np.ndarray, np.ndarray]]], dict[str, float]],
    start: WeightsFile | None,
    epochs: int,
    learning_rate: float,
    seed: int,
    device: str,
    progress: bool,
) -> tuple[Head, dict[str, dict[str, float]]]:
    """Train the head, and return it with its validation scores (with `start`, also initial).

    `training` holds the augmented copies of each picture. After each epoch, `validate` is called
    with a function that maps a copy to the head's map and the true mask.
    """
    random, width = np.random.default_rng(seed), np.load(training[0][0])["scale"].size
    with seeded(seed):
        head = Head(width)
    if start:
        check_fit(start, width)
        loaded(head, start)
    head.to(device)
    # bfloat16 instructions more than halve the training time.
    has_bfloat16 = device == "cpu" and torch.cpu._is_avx512_bf16_supported()
    batches = math.ceil(len(training) / BATCH)
    steps = epochs * batches
    optimizer = torch.optim.AdamW(head.parameters(), learning_rate, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / (WARM_UP * steps), 1 - step / steps)
    )
    predict = partial(_predicted, head.eval(), device)
    before = {"validation_before": validate(predict)} if start else {}
    with progress_bar("training", steps, unit="batches", show=progress) as counted:
        for epoch in range(epochs):
            head.train()
            for scenes in np.array_split(random.permutation(len(training)), batches):
                copies = [
                    training[scene][int(random.integers(len(training[scene])))] for scene in scenes
                ]
                tokens, pictures, masks = batch_of(copies, device, random.random() < 0.5)
                is_kept = random.random((len(tokens), 1, width)) >= FEATURE_DROPOUT
                tokens *= torch.from_numpy(is_kept).to(device) / (1 - FEATURE_DROPOUT)
                with torch.autocast("cpu", torch.bfloat16, enabled=has_bfloat16):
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
            head.eval()
            scores = validate(predict)
            shown = "".join(f", validation {name} {value:.4f}" for name, value in scores.items())
            counted.say(f"epoch {epoch + 1} of {epochs}{shown}")
    return head, {**before, "validation": scores}


def _loss(logits: Any, masks: Any) -> Any:
    """Binary cross-entropy plus a per-picture soft IoU loss, which gives small objects weight."""
    guess = logits.sigmoid()
    both, either = (
        (part).sum((1, 2, 3)) for part in (guess * masks, guess + masks - guess * masks)
    )
    overlap = ((both + 1) / (either + 1)).mean()
    return functional.binary_cross_entropy_with_logits(logits, masks) + 1 - overlap


@torch.inference_mode()
def _predicted(head: Head, device: str, copy: Path) -> tuple[np.ndarray, np.ndarray]:
    tokens, picture, mask = batch_of([copy], device)
    return head(tokens, picture)[0].sigmoid()[0, 0].cpu().numpy(), mask[0, 0].cpu().numpy()
