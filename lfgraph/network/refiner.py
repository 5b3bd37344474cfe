"""The refiner, which redraws a coarse map's outline from the picture and from depth."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgraph.network.sizes import CELL

MOST_LOGIT = 8.0
PLANES = 12


class Refiner(nn.Module):
    """A small U-Net that is given the coarse map, as in CascadePSP (Cheng et al. 2020)."""

    def __init__(self) -> None:
        super().__init__()
        widths = (16, 32, 64)
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(before, width, stride=2), _Residual(width))
            for before, width in zip((PLANES, *widths[:-1]), widths, strict=True)
        )
        self.unfold = nn.ModuleList(
            nn.Sequential(nn.Conv2d(before, width, 1), nn.Upsample(scale_factor=2))
            for before, width in zip(widths[:0:-1], widths[-2::-1], strict=True)
        )
        self.up = nn.ModuleList(_Residual(width) for width in widths[-2::-1])
        self.outline = nn.Sequential(nn.Conv2d(widths[0], 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, picture: Tensor, logits: Tensor, depth: Tensor) -> Tensor:
        """Log-odds. The planes' sides are multiples of `CELL`; depth is 0 where there is none."""
        logits = logits.clamp(-MOST_LOGIT, MOST_LOGIT)
        inside = logits.sigmoid()
        relief = depth - _enlarged(functional.avg_pool2d(depth, CELL), CELL)
        planes = [picture, logits / MOST_LOGIT, 2 * inside - 1, torch.tanh(12 * relief)]
        planes += _sides(picture, inside, CELL // 4) + _sides(picture, inside, CELL)
        planes += _sides(8 * depth, inside, CELL // 2)
        grid, skips = torch.cat(planes, 1), []
        for level in self.down:
            skips.append(grid)
            grid = level(grid)
        for unfold, level in zip(self.unfold, self.up, strict=True):
            grid = level(unfold(grid) + skips.pop())
        return logits / 2 + 2 * self.outline(grid)


def _sides(values: Tensor, inside: Tensor, cell: int) -> list[Tensor]:
    """Where each pixel lies between the local means of object and background, and their distance.

    A network this small would take long to learn that comparison.
    """
    means = []
    for side in (inside, 1 - inside):
        weight = side.square().square() + 1e-6
        sums = functional.avg_pool2d(torch.cat([values * weight, weight], 1), cell)
        for _ in range(2):
            sums = functional.avg_pool2d(sums, 3, 1, 1)
        means.append(_enlarged(sums[:, :-1] / sums[:, -1:], cell))
    front, back = means
    gap = (front - back).square().sum(1, keepdim=True)
    along = ((2 * values - front - back) * (front - back)).sum(1, keepdim=True)
    return [torch.tanh(along / (gap + 0.05)), gap / (gap + 1)]


def _enlarged(planes: Tensor, factor: int) -> Tensor:
    return functional.interpolate(planes, scale_factor=factor, mode="bilinear")


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_convolution(width, width), _convolution(width, width)[:-1])

    def forward(self, grid: Tensor) -> Tensor:
        return torch.relu(grid + self.change(grid))


def _convolution(before: int, width: int, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, width, 2 + stride, stride, 1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU())
