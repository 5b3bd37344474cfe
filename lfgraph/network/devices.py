"""Which device the network runs on, and how many workers fit there."""

import getpass
import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

import torch
from filelock import FileLock, Timeout

from lfgraph.errors import GraphError

WORKER_MEMORY = 2 * 2**30
WORKER_GPU_MEMORY = 3 * 2**29  # the two networks take little; most of it is CUDA's own context


def device_of(name: str) -> Any:
    """Without a number, the processes of one machine take the GPUs that they can see in turn."""
    kind = _kind(name)
    if kind == "cuda" and not torch.cuda.is_available():
        raise GraphError(f"the device {name} was asked for, but torch sees no CUDA GPU.")
    if kind == "cuda" and ":" not in name:
        return torch.device("cuda", _turn()[0] % torch.cuda.device_count())
    try:
        return torch.device(kind if name == "auto" else name)
    except RuntimeError:
        raise GraphError(
            f"unknown device {name!r}; there are auto, cpu, cuda, cuda:N and mps."
        ) from None


def workers_that_fit(name: str, memory: int) -> int:
    """On this machine, which has `memory` bytes of its own."""
    most = memory // WORKER_MEMORY
    if _kind(name) == "cuda" and torch.cuda.is_available():
        gpus = [torch.device(name).index] if ":" in name else range(torch.cuda.device_count())
        fullest = min(torch.cuda.mem_get_info(gpu)[0] for gpu in gpus)  # each gets as many
        most = min(most, len(gpus) * (fullest // WORKER_GPU_MEMORY))
    return max(1, most)


def has_bfloat16(device: Any) -> bool:
    """Whether a CPU has instructions for it. They more than halve the backbone's time."""
    return device.type == "cpu" and bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def memory_watched() -> Iterator[None]:
    try:
        yield
    except torch.cuda.OutOfMemoryError:
        raise GraphError(
            "the GPU is out of memory; use fewer --workers, or --device cpu."
        ) from None


def _kind(name: str) -> str:
    if name != "auto":
        return name.partition(":")[0]
    return (
        "cuda"
        if torch.cuda.is_available()
        else "mps"
        if torch.backends.mps.is_available()
        else "cpu"
    )


@cache
def _turn() -> tuple[int, Any]:
    """The least number that no living process holds, and the lock by which this one holds it."""
    for number in itertools.count():
        lock = FileLock(
            f"{tempfile.gettempdir()}/lfgraph-{getpass.getuser()}-gpu-{number}.lock",
            thread_local=False,
        )
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
    return number, lock
