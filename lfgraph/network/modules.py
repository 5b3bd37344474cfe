"""Loading, saving and calling torch modules."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from lfgraph.errors import GraphError
from lfgraph.network.files import WeightsFile


def loaded(module: nn.Module, file: WeightsFile) -> nn.Module:
    try:
        module.load_state_dict({k: torch.tensor(v) for k, v in file.tensors().items()})
    except RuntimeError:
        raise file.refusal() from None
    return module


def serialized(module: nn.Module, provenance: Mapping[str, Any]) -> bytes:
    state = {name: tensor.cpu().contiguous() for name, tensor in module.state_dict().items()}
    return bytes(safetensors.torch.save(state, {"provenance": json.dumps(provenance)}))


def on_arrays(module: nn.Module, device: str) -> Callable[..., np.ndarray]:
    """The module as a function from NumPy arrays to its first output, like an exported network."""
    with memory_watched():
        module.to(device).eval()

    @memory_watched()
    @torch.inference_mode()
    def call(*inputs: np.ndarray) -> np.ndarray:
        result = module(*(torch.from_numpy(values).to(device) for values in inputs))
        return np.asarray((result[0] if isinstance(result, tuple) else result).float().cpu())

    return call


@contextmanager
def memory_watched() -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError:
        raise GraphError(
            "the GPU is out of memory; use fewer --workers, or --device cpu."
        ) from None


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's generator for the CPU, and restore it afterwards. No GPU is touched."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
