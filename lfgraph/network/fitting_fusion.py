"""Fitting the fusion to samples."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgraph.network.fusion import Fusion
from lfgraph.network.modules import memory_watched
from lfgraph.progress import progress_bar

WARM_UP = 0.03  # of all steps
WEIGHT_DECAY = 0.05


@memory_watched()
def fit_fusion(
    model: Fusion,
    batch: Callable[[], Iterable[tuple[np.ndarray, np.ndarray]]],
    steps: int,
    learning_rate: float,
    *,
    keep_statistics: bool,
    device: str = "cpu",
    progress: bool = True,
) -> None:
    """Train on `steps` batches of (planes, target), with a warm-up, hold and decay schedule.

    `keep_statistics` freezes the batch normalization statistics, which a small data set cannot
    estimate.
    """
    model.to(device, memory_format=torch.channels_last).train()
    for module in model.modules():
        if keep_statistics and isinstance(module, nn.BatchNorm2d):
            module.eval()
    is_hidden = {p: p.ndim > 1 and p is not model.last.weight for p in model.parameters()}
    optimizers = [
        _Muon([p for p in is_hidden if is_hidden[p]], learning_rate),
        torch.optim.AdamW(
            [p for p in is_hidden if not is_hidden[p]], learning_rate, weight_decay=0
        ),
    ]
    with progress_bar("training", steps, unit="batches", show=progress) as counted:
        for step in range(steps):
            planes, targets = (
                torch.from_numpy(np.stack(part)).to(device) for part in zip(*batch(), strict=True)
            )
            logits = model.logits(planes.contiguous(memory_format=torch.channels_last))
            model.zero_grad()
            _loss(logits[:, 0], targets).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            share = min((step + 1) / (WARM_UP * steps), 1, 1.5 * (1 - step / steps))
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = share * learning_rate
                optimizer.step()
            counted.advance()
    model.to("cpu", memory_format=torch.contiguous_format).eval()


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Binary cross-entropy plus an IoU loss whose minimum is at the target, even a soft one."""
    guess = logits.sigmoid()
    wrong, either = (guess - targets).abs().sum((1, 2)), torch.maximum(guess, targets).sum((1, 2))
    entropy = functional.binary_cross_entropy_with_logits(logits, targets)
    return 2 * entropy + (wrong / (either + 30)).mean()


class _Muon(torch.optim.Optimizer):
    """The Muon optimizer (Jordan et al. 2024). torch's own does not accept convolutions."""

    def __init__(self, weights: list[Tensor], rate: float) -> None:
        super().__init__(weights, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.08)
            update = weight.grad.lerp(momentum, 0.92).flatten(1)
            is_tall = update.shape[0] > update.shape[1]
            matrix = (update.T if is_tall else update) / (update.norm() + 1e-12)
            for _ in range(5):  # Newton-Schulz steps, which take every singular value to about 1
                gram = matrix @ matrix.T
                matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
            size = 0.2 * max(update.shape) ** 0.5  # matches the size of AdamW's updates
            weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weight.sub_(
                group["lr"] * size * (matrix.T if is_tall else matrix).reshape(weight.shape)
            )
