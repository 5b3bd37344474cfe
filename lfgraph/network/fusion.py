"""The trained part that corrects the colour network's log-odds by depth and further cues."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lfgraph.network.fusing import LOGIT_UNIT, MOST_CUE_PLANES, PLANES

WIDTHS = (16, 32, 48, 64)  # at a half of the size, a quarter, an eighth and a sixteenth


class Fusion(nn.Module):
    """A U-Net (Ronneberger et al. 2015), with self-attention at its coarsest level.

    For each pixel it gives a gain and an offset for the log-odds. Untrained, it changes nothing.
    """

    def __init__(self) -> None:
        super().__init__()
        first, last = WIDTHS[0], WIDTHS[-1]
        # A scene uses as many of these inputs as it has planes. Those of further cues start at 0.
        self.stem = nn.Conv2d(PLANES + MOST_CUE_PLANES, first, 4, bias=False)
        nn.init.zeros_(self.stem.weight[:, PLANES:])
        self.first = nn.Sequential(nn.BatchNorm2d(first), nn.ReLU())
        pairs = list(pairwise(WIDTHS))
        self.down = nn.ModuleList(nn.Sequential(_layer(a, b, 2), _layer(b, b)) for a, b in pairs)
        self.context = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    last, 4, 2 * last, 0.0, batch_first=True, norm_first=True
                )
                for _ in range(2)
            )
        )
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairs)
        self.up = nn.ModuleList(_layer(a, a) for a, _ in pairs)
        self.last = nn.Conv2d(first, 2 * 4, 1)
        nn.init.zeros_(self.last.weight)
        nn.init.zeros_(self.last.bias)

    def forward(self, planes: Tensor) -> Tensor:
        """(batch, 2, y, x): the gain, in [0, 2], and the offset."""
        stem = self.stem.weight[:, : planes.shape[1]]
        levels = [self.first(functional.conv2d(planes, stem, stride=2, padding=1))]
        for down in self.down:
            levels.append(down(levels[-1]))
        grid = levels.pop()
        grid = self.context(grid.flatten(2).mT).mT.reshape(grid.shape)
        for narrow, up in zip(self.narrow[::-1], self.up[::-1], strict=True):
            enlarged = functional.interpolate(narrow(grid), scale_factor=2.0, mode="bilinear")
            grid = up(levels.pop() + enlarged)
        gain, offset = functional.pixel_shuffle(self.last(grid), 2).split(1, 1)
        return torch.cat([2 * gain.sigmoid(), LOGIT_UNIT / 2 * offset], 1)

    def logits(self, planes: Tensor) -> Tensor:
        """The corrected log-odds (batch, 1, y, x)."""
        gain, offset = self(planes).split(1, 1)
        return gain * LOGIT_UNIT * planes[:, :1] + offset


def _layer(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())
