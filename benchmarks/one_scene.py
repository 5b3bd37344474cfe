"""Benchmarks of one scene, without a cluster. Each yields (what, measured, target)."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from workloads import SIDE, hfut_parts, one_core, timed, unit

import lfgraph
from lfgraph.graphs import multicue, stereo, tang2015, zhang2017
from lfgraph.scenes.motorcycle import motorcycle_pair
from lfgraph.scenes.rendering import render

PEAK = """
import sys, lfgraph
from lfgraph.graphs import multicue
multicue().bind(lfgraph.open_scene(sys.argv[1]))["saliency"].compute()
print(*(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def seconds(graph, scene, size=400, threads=1, repeats=3):
    saliency = graph.bind(scene, size=size)["saliency"]
    return timed(lambda: saliency.compute(scheduler="threads", num_workers=threads), repeats)


def stored(scratch, name, **parts):
    lfgraph.save_scene(lfgraph.scene_from_arrays(**parts), scratch / f"{name}.zarr")
    return lfgraph.open_scene(scratch / f"{name}.zarr")


def ratio(one, other, rounds):
    """They take turns, since a shared machine's speed drifts."""
    return median(one() / other() for _ in range(rounds))


def scaling(scratch):
    scene = stored(scratch, "plain", **hfut_parts())

    def alone(scene=scene, size=400, repeats=3):
        with one_core():
            return seconds(multicue(), scene, size, repeats=repeats)

    gain = ratio(alone, partial(seconds, multicue(), scene, threads=2), 9)
    yield "two threads against one", f"{gain:.2f}x", "1.5x or more"

    side = round(SIDE * 10**0.5)
    larger = {
        "pixels": partial(alone, stored(scratch, "large", **hfut_parts(side)), side, 1),
        "slices": partial(alone, stored(scratch, "deep", **hfut_parts(slices=120)), 400, 1),
    }
    for what, cost in larger.items():
        yield f"ten times the {what}", f"{ratio(cost, alone, 3):.1f}x", "12x or less"

    np.save(scratch / "huge.npy", render(side=1024, grid=17).views)
    lfgraph.save_scene(lfgraph.open_scene(scratch / "huge.npy"), scratch / "huge.zarr")
    peak = int(subprocess.check_output([sys.executable, "-c", PEAK, scratch / "huge.zarr"]))
    yield "peak memory for 17x17 views of 1024x1024", f"{peak / 1024:.0f} MB", "under 1500 MB"


def graphs(scratch):
    pair = motorcycle_pair()
    shape = pair.working_shape()[::-1]
    left, right = (
        cv2.resize(eye, shape, interpolation=cv2.INTER_AREA) for eye in pair.frames["views"]
    )
    pair, same = lfgraph.scene_from_arrays(left=left, right=right), unit(left, right)
    with one_core():
        for graph in (tang2015, stereo):
            cost = seconds(graph(), pair) / same
            yield (
                f"{graph.__name__} from a pair, against TV-L1 on that pair",
                f"{cost:.2f}",
                "1 or less",
            )
    parts = hfut_parts()
    one, scene = unit(*parts["views"][3, 3:5]), stored(scratch, "paper", **parts)
    with one_core():
        cost = seconds(zhang2017(), scene, repeats=1) / one
    yield "zhang2017, whose 59 flows would cost 59 units by TV-L1", f"{cost:.1f} units", None


def startup(scratch):
    def command(*arguments, **options):
        return subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, **options
        )

    helped = timed(lambda: command("-m", "lfgraph", "--help"), 5)
    imported = timed(lambda: command("-c", "import dask.distributed, xarray, cv2"), 5)
    yield (
        "`lfgraph --help` against importing Dask, xarray and OpenCV",
        f"{helped / imported:.2f}",
        "under 0.33",
    )

    # A file where each __pycache__ would be makes the copy read-only, for root too.
    package, ignore = scratch / "lfgraph", shutil.ignore_patterns("__pycache__")
    for module in (lfgraph, lfgraph.graphs, lfgraph.nodes):
        copy = scratch.joinpath(*module.__name__.split("."))
        shutil.copytree(Path(module.__file__).parent, copy, ignore=ignore, dirs_exist_ok=True)
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    script = (
        "import numpy; from lfgraph.nodes import flow_cues;"
        "from lfgraph.nodes._kernels import variational as kernel;"
        "flow_cues.focusing_flow(numpy.zeros((2, 32, 32, 3), 'uint8'));"
        "print(kernel.refine.stats.cache_misses.total())"
    )
    options = {"cwd": scratch, "env": {**os.environ, "XDG_CACHE_HOME": str(scratch / "cache")}}
    counts = [int(command("-c", script, **options).stdout) for _ in range(3)]
    yield (
        "compilations of the flow kernel in three runs, read-only",
        ", ".join(map(str, counts)),
        "1, 0, 0",
    )
