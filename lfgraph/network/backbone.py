"""The frozen DINOv2 backbone (Oquab et al. 2023), in torch."""

import torch
from torch import Tensor, nn

from lfgraph.network.sizes import PATCH


class Features(nn.Module):
    """The backbone's tokens at 1/2, 3/4 and the whole of its depth, concatenated by channel."""

    def __init__(self, folder: str) -> None:
        from transformers import AutoModel
        from transformers.utils import logging

        super().__init__()
        had_bar = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()
        self.model = AutoModel.from_pretrained(folder, use_safetensors=True)
        if had_bar:
            logging.enable_progress_bar()

    def forward(self, pixels: Tensor) -> Tensor:
        """The class token, and then a token for each patch. Register tokens are left out."""
        layers = self.model(pixels, output_hidden_states=True).hidden_states
        depth = len(layers) - 1
        tokens = torch.cat([self.model.layernorm(layers[depth * n // 4]) for n in (2, 3, 4)], -1)
        patches = (pixels.shape[2] // PATCH) * (pixels.shape[3] // PATCH)
        return torch.cat([tokens[:, :1], tokens[:, -patches:]], 1)
