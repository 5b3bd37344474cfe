"""The Muon optimizer (Jordan et al. 2024). torch's own does not accept convolutions."""

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.05


def muon_and_adamw(module: nn.Module, rate: float, last: nn.Module) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices and kernels, and AdamW for the `last` layer and the rest."""
    is_hidden = {p: p.ndim > 1 and p is not last.weight for p in module.parameters()}
    return [
        Muon([p for p in is_hidden if is_hidden[p]], rate),
        torch.optim.AdamW([p for p in is_hidden if not is_hidden[p]], rate, weight_decay=0),
    ]


class Muon(torch.optim.Optimizer):
    """Momentum whose update is orthogonalized by Newton-Schulz steps."""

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
