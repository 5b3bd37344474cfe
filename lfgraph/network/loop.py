"""The training loop, which serves the head, the fusion and any learned node."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import stats
from torch import Tensor, nn
from torch.nn import functional

from lfgraph.errors import InputError
from lfgraph.network.modules import memory_watched
from lfgraph.progress import progress_bar

WARM_UP, DECAY = 0.03, 2 / 3  # shares of all steps; between them the rate is held
MOST_GROWTH = 30  # of the weights' norm, in a training whose loss has not fallen
MOST_LINES = 20  # of progress
CLEAR_GAIN = 0.05  # in S-measure, which counts however few the validation scenes are
#: For each score's name, its value on each validation scene. "s_measure" decides.
Scores = Mapping[str, np.ndarray]
State = dict[str, Tensor]


@dataclass(frozen=True)
class Fitted:
    """The epoch whose weights were kept, and the validation scores of the start and the result.

    `history` has the mean validation S-measure after each epoch.
    """

    epoch: int
    is_averaged: bool
    before: Scores
    after: Scores
    history: Sequence[float]


@memory_watched()
def fit(
    module: nn.Module,
    losses: Callable[[], Iterable[Tensor]],
    optimizers: Sequence[torch.optim.Optimizer],
    *,
    epochs: int,
    batches: int,
    validate: Callable[[], Scores] | None = None,
    is_fine_tuning: bool = False,
    keep_statistics: bool = False,
    progress: bool = True,
) -> Fitted:
    """Train a module in place, and leave it with the weights that validate best.

    `losses` yields the loss of each of an epoch's `batches`. Without `validate`, the last weights
    are kept. `keep_statistics` freezes batch normalization, whose statistics a small data set
    cannot estimate. It raises if the training diverges.
    """
    steps = epochs * batches
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda at: min((at + 1) / (WARM_UP * steps), 1, (1 - at / steps) / DECAY)
        )
        for optimizer in optimizers
    ]
    weights = [weight for weight in module.parameters() if weight.requires_grad]
    start, first_norm, first_loss = None, _norm(weights), None
    before: Scores = {}
    if validate and is_fine_tuning:
        start, before = _state(module), _validated(module, validate)
    history: list[float] = []
    best, best_state = Fitted(epochs, False, before, {}, history), None

    with progress_bar("training", epochs, unit="epochs", show=progress) as bar:
        for epoch in range(1, epochs + 1):
            _start_training(module, keep_statistics)
            for loss in losses():
                first_loss = loss.item() if first_loss is None else first_loss
                module.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(weights, 1.0)
                for schedule in schedules:
                    schedule.optimizer.step()
                    schedule.step()
            if not math.isfinite(loss.item() + _norm(weights)):
                raise _diverged(epoch)
            if validate:
                scores = _validated(module, validate)
                history.append(float(scores["s_measure"].mean()))
                if math.isnan(history[-1]):
                    raise _diverged(epoch)
                if history[-1] == max(history):
                    best, best_state = replace(best, epoch=epoch, after=scores), _state(module)
                if epoch % math.ceil(epochs / MOST_LINES) == 0:
                    bar.say(f"epoch {epoch} of {epochs}, validation s_measure {history[-1]:.4f}")
            bar.advance()

    if _norm(weights) > MOST_GROWTH * first_norm > 0 and loss.item() >= (first_loss or 0):
        raise _diverged(epochs)
    module.eval()
    if best_state is None or validate is None:
        return best
    if start is not None:
        module.load_state_dict(_halfway(start, best_state))
        scores = _validated(module, validate)
        if not is_clear_gain(best.after["s_measure"] - scores["s_measure"]):
            return replace(best, is_averaged=True, after=scores)
    module.load_state_dict(best_state)
    return best


def is_clear_gain(gains: np.ndarray) -> bool:
    """Whether the scenes' mean gain is large, or passes a one-sided t-test at 5%."""
    if gains.mean() > CLEAR_GAIN:
        return True
    if len(gains) < 2:
        return False
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > stats.t.ppf(0.95, len(gains) - 1) * error)


def mask_loss(
    logits: Tensor, targets: Tensor, entropy_weight: float = 2, smoothing: float = 30
) -> Tensor:
    """Binary cross-entropy plus an IoU loss for each picture, which gives small objects weight.

    Its minimum is at the target, even a soft one. `smoothing` is added to the union, in pixels.
    """
    guess, truth = logits.sigmoid().flatten(1), targets.flatten(1)
    wrong, union = (guess - truth).abs().sum(1), torch.maximum(guess, truth).sum(1)
    entropy = functional.binary_cross_entropy_with_logits(logits, targets)
    return entropy_weight * entropy + (wrong / (union + smoothing)).mean()


def _start_training(module: nn.Module, keep_statistics: bool) -> None:
    module.train()
    for part in module.modules():
        if keep_statistics and isinstance(part, nn.BatchNorm2d):
            part.eval()


def _validated(module: nn.Module, validate: Callable[[], Scores]) -> Scores:
    module.eval()
    with torch.no_grad():
        return validate()


@torch.no_grad()
def _norm(weights: Sequence[Tensor]) -> float:
    return float(torch.stack([weight.norm() for weight in weights]).norm())


def _state(module: nn.Module) -> State:
    return {name: tensor.detach().clone() for name, tensor in module.state_dict().items()}


def _halfway(start: State, trained: State) -> State:
    """The mean of two sets of weights (WiSE-FT, Wortsman et al. 2022).

    It keeps most of what was learned, and forgets less of what the start knew.
    """
    return {
        name: tensor.lerp(start[name], 0.5) if tensor.is_floating_point() else tensor
        for name, tensor in trained.items()
    }


def _diverged(epoch: int) -> InputError:
    return InputError(
        f"the training diverged in epoch {epoch}, so nothing was written; lower the learning rate."
    )
