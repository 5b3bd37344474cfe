"""The head, which turns the backbone's tokens into a mask."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgraph.network.sizes import DETAIL, GRID


class Head(nn.Module):
    """Attention over pooled tokens picks the object; convolutions then find its outline."""

    def __init__(self, features: int, width: int = 128, fine: int = 16) -> None:
        super().__init__()
        self.project = nn.Linear(features, width)
        self.project_summary = nn.Linear(features, width)
        self.place = nn.Linear(3, width)
        self.context = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, 4, 2 * width, 0.0, "gelu", batch_first=True, norm_first=True
                )
                for _ in range(3)
            )
        )
        self.local = nn.Sequential(_Block(width), _Block(width))
        self.coarse = nn.Conv2d(width, 1, 1)
        self.unfold = nn.Sequential(nn.Conv2d(width, 16 * fine, 1), nn.PixelShuffle(4))
        self.edges = nn.Sequential(nn.Conv2d(3, fine, 4, 2, 1), nn.ReLU(), *_convolution(fine, 1))
        self.outline = nn.Sequential(
            nn.ReLU(),
            *_convolution(fine, 2),
            nn.ReLU(),
            *_convolution(fine, 1),
            nn.ReLU(),
            nn.Conv2d(fine, 4, 3, padding=1),
            nn.PixelShuffle(2),
        )

    def forward(self, tokens: Tensor, picture: Tensor) -> tuple[Tensor, Tensor]:
        """Logits at `DETAIL` and at `GRID`. The first token is the backbone's class token."""
        axis = torch.linspace(-1, 1, GRID, device=tokens.device)
        y, x = torch.meshgrid(axis, axis, indexing="ij")
        place = self.place(torch.stack([y, x.abs(), y * y + x * x], -1).flatten(0, 1))
        summary = self.project_summary(tokens[:, :1])
        grid = _as_grid(self.project(tokens)[:, 1:] + summary + place, GRID)

        pooled = functional.avg_pool2d(grid, 2).flatten(2).mT
        context = _as_grid(self.context(torch.cat([summary, pooled], 1))[:, 1:] - pooled, GRID // 2)
        grid = self.local(grid + functional.interpolate(context, GRID, mode="bilinear"))

        coarse = self.coarse(grid)
        detail = self.outline(self.unfold(grid) + self.edges(picture))
        return functional.interpolate(coarse, DETAIL, mode="bilinear") + detail, coarse


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.think = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, grid: Tensor) -> Tensor:
        return grid + self.think(self.mix(grid).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _convolution(width: int, dilation: int) -> list[nn.Module]:
    return [nn.Conv2d(width, width, 3, 1, dilation, dilation, bias=False), nn.BatchNorm2d(width)]


def _as_grid(tokens: Tensor, side: int) -> Tensor:
    return tokens.unflatten(1, (side, side)).permute(0, 3, 1, 2)
