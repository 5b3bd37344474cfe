"""Fitting the head to samples."""

import math
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch.nn import functional

from lfgraph.evaluate.scores import score
from lfgraph.network.files import HeadFile
from lfgraph.network.head import GRID, Head
from lfgraph.network.inference import check_fit, device, load_head
from lfgraph.network.samples import Samples
from lfgraph.progress import progress_bar

BATCH = 8
WEIGHT_DECAY = 0.05
FEATURE_DROPOUT = 0.15
WARM_UP = 0.05  # of all steps


def fit(
    samples: Samples,
    training: list[int],
    validation: list[int],
    start: HeadFile | None,
    epochs: int,
    learning_rate: float,
    seed: int,
    progress: bool,
) -> tuple[Head, dict[str, float]]:
    """The head after the last epoch, and its validation scores."""
    torch.manual_seed(seed)
    random = np.random.default_rng(seed)
    head = load_head(start) if start else Head(samples.width).to(device())
    check_fit(head, samples.width)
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
            for scenes in np.array_split(random.permutation(training), batches):
                takes = random.integers(2, size=len(scenes))
                tokens, pictures, masks = samples.batch(scenes, takes, random.random() < 0.5)
                tokens *= functional.dropout(torch.ones_like(tokens[:, :1]), FEATURE_DROPOUT)
                fine, coarse = head(tokens, pictures)
                loss = _loss(fine, masks) + 0.3 * _loss(
                    coarse, functional.adaptive_avg_pool2d(masks, GRID)
                )
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
                optimizer.step()
                schedule.step()
                counted.advance()
            scores = _validated(head.eval(), samples, validation)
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
def _validated(head: Head, samples: Samples, scenes: list[int]) -> dict[str, float]:
    results = []
    for scene in scenes:
        tokens, picture, mask = samples.batch([scene], [0])
        guess = head(tokens, picture)[0].sigmoid()
        results.append(score(*(np.asarray(plane[0, 0].cpu()) for plane in (guess, mask))))
    names = ("s_measure", "mae") if results else ()
    return {name: round(float(np.mean([r[name] for r in results])), 4) for name in names}
