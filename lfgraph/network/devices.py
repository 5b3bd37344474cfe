"""Which device the network runs on, and how many workers fit there.

Importing torch takes seconds, so it is imported only where there may be a GPU.
"""

import getpass
import itertools
import os
import re
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from lfgraph.core.notes import note
from lfgraph.errors import GraphError
from lfgraph.network.files import SEMANTIC_EXTRA, require_extra

WORKER_MEMORY = 2**30
WORKER_MEMORY_WITH_TORCH = 2 * 2**30
WORKER_GPU_MEMORY = 3 * 2**29  # the networks take little; most of it is CUDA's own context
# On Linux: NVIDIA's driver, that of a Jetson, AMD's, and that of Windows' subsystem.
GPU_DRIVERS = ("/dev/nvidiactl", "/dev/nvmap", "/dev/kfd", "/dev/dxg")
NO_KERNELS = "this build of torch has no kernels for the GPU"


def device_of(name: str, needs: tuple[str, ...] = SEMANTIC_EXTRA) -> str:
    """The torch name of a device, after checking that it is available.

    For "cuda" without a number, the processes of one machine are assigned the visible GPUs
    round-robin. `needs` are the packages that the network needs on a GPU.
    """
    chosen = _checked(name, needs)
    if chosen == "cuda":
        gpus = _usable_gpus()
        return f"cuda:{gpus[_turn()[0] % len(gpus)]}"
    if name == "auto" and chosen == "cpu" and _may_have_gpus(needs) and _gpu_count():
        note(f"{NO_KERNELS}, so the CPU is used", warning=True)
    return chosen


def workers_that_fit(
    name: str, memory: int, needs_torch: bool = False, needs: tuple[str, ...] = SEMANTIC_EXTRA
) -> int:
    """How many workers fit on the device, on a machine with `memory` bytes of RAM."""
    name = _checked(name, needs)
    most = memory // (WORKER_MEMORY_WITH_TORCH if needs_torch or name != "cpu" else WORKER_MEMORY)
    if name.startswith("cuda"):
        import torch

        gpus = [torch.device(name).index] if ":" in name else _usable_gpus()
        # Asking for the free memory would open a context on each GPU, and so use some of it up.
        smallest = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)
        most = min(most, len(gpus) * (smallest // WORKER_GPU_MEMORY))
    return max(1, most)


def _checked(name: str, needs: tuple[str, ...]) -> str:
    """Validate a device's name, and resolve "auto" to the best available kind of device."""
    if not re.fullmatch(r"auto|cpu|mps|cuda(:(0|[1-9][0-9]*))?", name):
        raise GraphError(f"unknown device {name!r}; there are auto, cpu, cuda, cuda:N and mps.")
    if name == "cpu" or (name == "auto" and not _may_have_gpus(needs)):
        return "cpu"
    require_extra(f"the device {name}", needs)
    import torch

    gpus = _gpu_count()
    if name == "auto":
        if _usable_gpus():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    if name == "mps" and not torch.backends.mps.is_available():
        raise GraphError("the device mps was asked for, but torch sees no Apple GPU.")
    if name != "mps" and int(name.partition(":")[2] or 0) >= gpus:
        seen = f"only cuda:0 to cuda:{gpus - 1}" if gpus else "no CUDA GPU"
        raise GraphError(f"the device {name} was asked for, but torch sees {seen}.")
    asked = [int(name.partition(":")[2])] if ":" in name else range(gpus)
    if name != "mps" and not set(asked) & set(_usable_gpus()):
        raise GraphError(f"the device {name} was asked for, but {NO_KERNELS}.")
    return name


def _may_have_gpus(needs: tuple[str, ...]) -> bool:
    return all(map(find_spec, needs)) and _has_torch_for_gpus()


def _gpu_count() -> int:
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0


def _usable_gpus() -> list[int]:
    """The GPUs for which this build of torch has kernels. No context is opened to find out."""
    import torch

    gpus = range(_gpu_count())
    if torch.version.hip:  # ROCm names its architectures in another way
        return list(gpus)
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))

    def has_kernels(gpu: int) -> bool:
        # Machine code (sm) runs on later minor versions only; PTX (compute) on all later GPUs.
        own = torch.cuda.get_device_capability(gpu)
        return any(
            (int(major), int(minor)) <= own and (kind == "compute" or int(major) == own[0])
            for kind, major, minor in built
        )

    return list(filter(has_kernels, gpus))


@cache
def _has_torch_for_gpus() -> bool:
    if sys.platform == "linux" and not any(map(os.path.exists, GPU_DRIVERS)):
        return False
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
