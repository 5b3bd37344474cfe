"""Benchmarks of whole commands and of stored results. Each yields (what, measured, target)."""

import subprocess
import sys
from functools import partial
from itertools import count

import cv2
import numpy as np
from on_a_cluster import warm_cluster
from one_scene import ratio
from workloads import hfut_parts, one_core, small_scenes, stores, timed, unit

import lfgraph
from lfgraph.scenes.rendering import render


def cold(*arguments):
    """Seconds for a command in a new process, with its kernels compiled."""
    command = [sys.executable, "-m", "lfgraph", *map(str, arguments)]
    return timed(lambda: subprocess.run(command, check=True, capture_output=True), 5)


def commands(scratch):
    (scratch / "views").mkdir()
    views = render(side=256, grid=10).views
    for s, t in np.ndindex(10, 10):
        cv2.imwrite(str(scratch / f"views/{s}_{t}.png"), views[s, t])
    one = unit(*hfut_parts()["views"][3, 3:5])
    command = partial(cold, "run", scratch / "views", "--out", scratch / "one", "--force")
    yield (
        "a cold `lfgraph run` on 10x10 views of 256x256",
        f"{command() / one:.1f} units",
        "3 or less",
    )
    with one_core():
        yield "the same on one core", f"{command() / one:.1f} units", None

    scenes = lfgraph.open_dataset(stores(scratch / "set", 100, keep=["all_focus", "depth", "mask"]))
    tiny = lfgraph.open_dataset(small_scenes(scratch / "tiny", 200))
    with warm_cluster(1, tiny, scratch) as client:
        options = {"client": client, "force": True, "progress": False}
        lfgraph.run_dataset("ft", scenes, scratch / "run", **options)
        folders = (scratch / str(number) for number in count())

        def ingest():
            lfgraph.ingest(tiny, next(folders), **options)

        def run():
            lfgraph.run_dataset("ft", tiny, next(folders), **options)

        cost = ratio(partial(timed, ingest, 1), partial(timed, run, 1), 3)
    yield (
        "`ingest` of tiny scenes against running `ft`, into new folders",
        f"{cost:.2f}",
        None,
    )

    def lazily():
        lfgraph.score(lfgraph.open_run(scratch / "run").to_dataset()).compute()

    at_once = partial(lfgraph.score_maps, scratch / "run")
    with one_core():
        cost = ratio(partial(timed, lazily, 1), partial(timed, at_once, 1), 3)
    yield "`score` on a run of 100 scenes against `eval`", f"{cost:.2f}", "1.5 or less"
