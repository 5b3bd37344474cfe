"""The refiner, which redraws a coarse map's outline in a tile of the picture."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgraph.network.sizes import CELL

MOST_LOGIT = 8.0


class Refiner(nn.Module):
    """A U-Net that is given the coarse map, as in CascadePSP (Cheng et al. 2020).

    The backbone's tokens join it at its coarsest level. Attention there compares each token with
    those that the coarse map is sure of, so that a thin part can be followed away from the body.
    """

    def __init__(self, features: int) -> None:
        super().__init__()
        widths = (24, 48, 80, 160)
        self.down = nn.ModuleList(
            nn.Sequential(_convolution(before, width, stride=2), _Residual(width))
            for before, width in zip((7, *widths[:-2]), widths[:-1], strict=True)
        )
        self.pool = _convolution(widths[-2], widths[-1], stride=2)
        self.project = nn.Linear(features, widths[-1])
        self.context = nn.Sequential(_attention(widths[-1]), _attention(widths[-1]))
        self.mix = _Residual(widths[-1])
        self.unfold = nn.ModuleList(
            nn.Sequential(nn.Conv2d(before, 4 * width, 1), nn.PixelShuffle(2))
            for before, width in zip(widths[:0:-1], widths[-2::-1], strict=True)
        )
        self.up = nn.ModuleList(
            nn.Sequential(_Residual(width), _convolution(width, width)) for width in widths[-2::-1]
        )
        self.outline = nn.Sequential(nn.Conv2d(widths[0], 4, 3, padding=1), nn.PixelShuffle(2))

    def forward(self, tokens: Tensor, picture: Tensor, logits: Tensor, depth: Tensor) -> Tensor:
        """Log-odds at the size of the planes, which have `CELL` pixels for each token.

        The first token is the backbone's class token. Depth is nearness, or 0 everywhere.
        """
        logits = logits.clamp(-MOST_LOGIT, MOST_LOGIT)
        probability = logits.sigmoid()
        planes = [picture, logits / MOST_LOGIT, 2 * probability - 1, *_relief(depth, probability)]
        grid, skips = torch.cat(planes, 1), []
        for level in self.down:
            grid = level(grid)
            skips.append(grid)
        grid = self.pool(grid)
        cells = self.context(grid.flatten(2).mT + self.project(tokens[:, 1:]))
        grid = self.mix(cells.mT.reshape(grid.shape))
        for unfold, level in zip(self.unfold, self.up, strict=True):
            grid = level(unfold(grid) + skips.pop())
        return logits / 2 + 2 * self.outline(grid)


def _relief(depth: Tensor, probability: Tensor) -> tuple[Tensor, Tensor]:
    """Depth relative to the object's, and relative to its neighborhood's."""
    weight = probability + 1e-4
    own = (depth * weight).mean((2, 3), keepdim=True) / weight.mean((2, 3), keepdim=True)
    cells = functional.avg_pool2d(depth, CELL)
    around = functional.interpolate(cells, scale_factor=CELL, mode="bilinear")
    return torch.tanh(4 * (depth - own)), torch.tanh(12 * (depth - around))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(_convolution(width, width), _convolution(width, width)[:-1])

    def forward(self, grid: Tensor) -> Tensor:
        return torch.relu(grid + self.change(grid))


def _attention(width: int) -> nn.Module:
    return nn.TransformerEncoderLayer(
        width, 5, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
    )


def _convolution(before: int, width: int, stride: int = 1) -> nn.Sequential:
    layer = nn.Conv2d(before, width, 2 + stride, stride, 1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(width), nn.ReLU())
