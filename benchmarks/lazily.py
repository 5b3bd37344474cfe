"""Benchmarks of `bind` and the cache. Each yields (what, measured, target)."""

import itertools
import json
import subprocess
import sys
import time
from pathlib import Path

from one_scene import stored
from workloads import hfut_parts, one_core, peak_megabytes, small_scenes, timed, unit

import lfgraph
from lfgraph.graphs import multicue


def binding(scratch):
    one = unit(*hfut_parts()["views"][3, 3:5])
    seconds, peak = _in_new_process("one", small_scenes(scratch / "10000", 10_000))
    what = "opening and binding 10,000 scenes, and computing one"
    yield f"{what}: time", f"{seconds / one:.1f} units", "15 or less"
    yield f"{what}: peak memory", f"{peak:.0f} MB", "500 or less"
    few, many = (
        _in_new_process("mean", small_scenes(scratch / str(count), count))[1]
        for count in (200, 2000)
    )
    change = f"{few:.0f} to {many:.0f} MB, {many / few - 1:+.0%}"
    yield "peak memory of a mean over 200 and over 2,000 scenes", change, "under +25%"


def cache(scratch):
    scene, weights = stored(scratch, "scene", **hfut_parts()), itertools.count(0.3, 0.01)
    multicue().compute(scene)  # it loads the kernels
    for where, kept in (("in memory", True), ("in a folder", scratch / "cache")):

        def run(graph=multicue(), kept=kept):  # noqa: B008
            edited = graph.set("weights", color=next(weights))
            edited.bind(scene, cache=kept)["saliency"].compute()

        with one_core():
            start = time.perf_counter()
            run()
            first = time.perf_counter() - start
            ratio = timed(run, 9) / first
        yield f"another weight against the first run, cached {where}", f"{ratio:.3f}", "under 0.1"


def _in_new_process(task, folder):
    return json.loads(subprocess.check_output([sys.executable, __file__, task, folder]))


if __name__ == "__main__":
    task, folder = sys.argv[1], Path(sys.argv[2])
    start = time.perf_counter()
    maps = multicue().bind(lfgraph.open_dataset(folder))["saliency"]
    (maps.sel(scene="7") if task == "one" else maps.mean("scene")).compute()
    print(json.dumps([time.perf_counter() - start, peak_megabytes("self")]))
