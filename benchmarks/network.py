"""Benchmarks of the semantic graph, with torch hidden. Each yields (what, measured, target)."""

import os
import subprocess
import sys

import cv2
from workloads import hfut_parts, one_core, timed, unit

import lfgraph
from lfgraph.graphs import semantic

WORKER = """
import os, sys, lfgraph
from distributed import Client
from workloads import peak_megabytes
if __name__ == "__main__":
    with Client(n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        assert not lfgraph.run_dataset("semantic", sys.argv[1], sys.argv[2], client=client).failed
        print(*map(peak_megabytes, client.run(os.getpid).values()))
"""


def section(scratch):
    parts = hfut_parts(slices=2)
    picture, depth = (cv2.resize(parts[role], (640, 480)) for role in ("all_focus", "depth"))
    for role, pixels in (("RGB", picture[..., ::-1]), ("depth", depth)):
        (scratch / "set" / role).mkdir(parents=True)
        for index in range(4):
            cv2.imwrite(str(scratch / "set" / role / f"{index}.png"), pixels)
    cv2.imwrite(str(scratch / "photo.jpg"), picture[..., ::-1])
    (scratch / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    paths = os.pathsep.join([str(scratch), *map(os.path.abspath, sys.path)])

    def python(*arguments):
        options = {"cwd": scratch, "env": {**os.environ, "PYTHONPATH": paths}}
        return subprocess.check_output(
            [sys.executable, *arguments], stderr=subprocess.DEVNULL, **options
        )

    one = unit(*parts["views"][3, 3:5])
    scene, graph = (
        lfgraph.scene_from_arrays(all_focus=picture, depth=depth),
        semantic().set("saliency", crops=0),
    )
    command = ("-m", "lfgraph", "detect", "photo.jpg", "--out", "photo", "--force")
    with one_core():
        cold = timed(lambda: python(*command)) / one
        warm = timed(lambda: graph.compute(scene), 5) / one
    yield "a cold `lfgraph detect` of one photo", f"{cold:.1f} units", "4 or less"
    yield (
        "a warm map of 640x480 with depth, without the closer look",
        f"{warm:.2f} units",
        "0.7 or less",
    )
    peak = float(python("-c", WORKER, "set", "maps"))
    yield "peak memory of a worker", f"{peak:.0f} MB", "under 600 MB"
