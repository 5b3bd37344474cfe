"""Loading, saving and calling torch modules."""

import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.torch
import torch
from torch import nn

from lfgraph.errors import GraphError
from lfgraph.network.files import WeightsFile

_seeding = threading.RLock()


def loaded(module: nn.Module, file: WeightsFile) -> nn.Module:
    try:
        module.load_state_dict({k: torch.tensor(v) for k, v in file.tensors().items()})
    except RuntimeError:
        raise file.refusal() from None
    return module


def serialized(module: nn.Module, provenance: Mapping[str, Any]) -> bytes:
    # Copies, since safetensors refuses tensors that share memory, as tied weights do.
    state = {k: tensor.cpu().contiguous().clone() for k, tensor in module.state_dict().items()}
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


def as_floats(values: torch.Tensor, device: str) -> torch.Tensor:
    """A tensor on the device, with 8-bit values scaled to [0, 1]."""
    values = values.to(device)
    return values.float().div_(255) if values.dtype == torch.uint8 else values


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """Set the number of torch's threads. It is global, so one caller enters at a time."""
    with _seeding:
        before = torch.get_num_threads()
        torch.set_num_threads(count)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: str = "cpu") -> Iterator[None]:
    """Seed torch's generators for the CPU and a CUDA device, and restore them afterwards.

    All threads share these generators, so one thread enters at a time.
    """
    gpus = [torch.device(device).index or 0] if device.startswith("cuda") else []
    with _seeding, torch.random.fork_rng(devices=gpus):
        for generator in (
            torch.default_generator,
            *(torch.cuda.default_generators[n] for n in gpus),
        ):
            generator.manual_seed(seed)
        yield
