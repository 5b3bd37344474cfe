"""Which device the network runs on, and how many workers fit there.

Importing torch takes seconds, so it is imported only where there may be a GPU.
"""

import getpass
import itertools
import re
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from lfgraph.errors import GraphError
from lfgraph.network.files import SEMANTIC_EXTRA, require_extra

WORKER_MEMORY = 2**30
WORKER_MEMORY_WITH_TORCH = 2 * 2**30
WORKER_GPU_MEMORY = 3 * 2**29  # the networks take little; most of it is CUDA's own context


def device_of(name: str, needs: tuple[str, ...] = SEMANTIC_EXTRA) -> str:
    """The torch name of a device, after checking that it is available.

    For "cuda" without a number, the processes of one machine are assigned the visible GPUs
    round-robin. `needs` are the packages that the network needs on a GPU.
    """
    name = _checked(name, needs)
    if name == "cuda":
        import torch

        return f"cuda:{_turn()[0] % torch.cuda.device_count()}"
    return name


def workers_that_fit(
    name: str, memory: int, needs_torch: bool = False, needs: tuple[str, ...] = SEMANTIC_EXTRA
) -> int:
    """How many workers fit on the device, on a machine with `memory` bytes of RAM."""
    name = _checked(name, needs)
    most = memory // (WORKER_MEMORY_WITH_TORCH if needs_torch or name != "cpu" else WORKER_MEMORY)
    if name.startswith("cuda"):
        import torch

        gpus = [torch.device(name).index] if ":" in name else range(torch.cuda.device_count())
        # Asking for the free memory would open a context on each GPU, and so use some of it up.
        smallest = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)
        most = min(most, len(gpus) * (smallest // WORKER_GPU_MEMORY))
    return max(1, most)


def _checked(name: str, needs: tuple[str, ...]) -> str:
    """Validate a device's name, and resolve "auto" to the best available kind of device."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", name):
        raise GraphError(f"unknown device {name!r}; there are auto, cpu, cuda, cuda:N and mps.")
    if name == "cpu" or (
        name == "auto" and not (all(map(find_spec, needs)) and _has_torch_for_gpus())
    ):
        return "cpu"
    require_extra(f"the device {name}", needs)
    import torch

    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "auto":
        if gpus:
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    if name == "mps" and not torch.backends.mps.is_available():
        raise GraphError("the device mps was asked for, but torch sees no Apple GPU.")
    if name != "mps" and int(name.partition(":")[2] or 0) >= gpus:
        seen = f"only cuda:0 to cuda:{gpus - 1}" if gpus else "no CUDA GPU"
        raise GraphError(f"the device {name} was asked for, but torch sees {seen}.")
    return name


@cache
def _has_torch_for_gpus() -> bool:
    return not version("torch").endswith("+cpu")


@cache
def _turn() -> tuple[int, Any]:
    """This process's index on the machine: the lowest free number, and the lock that holds it."""
    from filelock import FileLock, Timeout

    for number in itertools.count():
        lock = FileLock(
            f"{tempfile.gettempdir()}/lfgraph-{getpass.getuser()}-gpu-{number}.lock",
            thread_local=False,
        )
        with suppress(Timeout):
            lock.acquire(timeout=0)
            break
    return number, lock
