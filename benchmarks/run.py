"""Print the tables of docs/performance.md. Linux only; run it on an idle machine.

python benchmarks/run.py [SECTION]...
"""

import os
import sys
import tempfile
from pathlib import Path

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[name] = "1"

import commands  # noqa: E402
import cutouts  # noqa: E402
import depth  # noqa: E402
import exploring  # noqa: E402
import flows  # noqa: E402
import interfaces  # noqa: E402
import lazily  # noqa: E402
import learning  # noqa: E402
import listing  # noqa: E402
import network  # noqa: E402
import on_a_cluster  # noqa: E402
import one_scene  # noqa: E402
import rivals  # noqa: E402
import run_folders  # noqa: E402
from tabulate import tabulate  # noqa: E402

SECTIONS = {
    "scene": on_a_cluster.scene,
    "scaling": one_scene.scaling,
    "graphs": one_scene.graphs,
    "flows": flows.section,
    "rivals": rivals.section,
    "network": network.section,
    "learning": learning.section,
    "cutouts": cutouts.section,
    "depth": depth.section,
    "explorer": exploring.section,
    "startup": one_scene.startup,
    "commands": commands.commands,
    "interfaces": interfaces.section,
    "listing": listing.section,
    "binding": lazily.binding,
    "cache": lazily.cache,
    "workers": on_a_cluster.workers,
    "closed": on_a_cluster.closed,
    "growth": on_a_cluster.growth,
    "runs": run_folders.section,
    "search": on_a_cluster.search,
}

if __name__ == "__main__":
    for section in sys.argv[1:] or SECTIONS:
        with tempfile.TemporaryDirectory() as scratch:
            rows = list(SECTIONS[section](Path(scratch)))
        print(tabulate(rows, [section, "measured", "target"], "github"), end="\n\n", flush=True)
