"""What each flow adds to `multicue` on the rendered light fields, and what a scene costs.

python benchmarks/flows.py DATA [SET]...    prints the table of docs/results.md

`section`, for run.py, times against the release whose Python the variable LFGRAPH_BASELINE names.
"""

import logging
import os
import subprocess
import sys
from statistics import median

import numpy as np
import pandas as pd
import rendered
from workloads import hfut_parts

from lfgraph.evaluate.tables import as_text
from lfgraph.graphs import multicue

FLOWS = {"stack": ["focusing_flow"], "views": ["focusing_flow", "viewing_flow"]}
PARTS = {
    "a picture and its stack": ["all_focus", "focal_stack"],
    "views, stack, picture and depth": ["views", "focal_stack", "all_focus", "depth"],
    "views alone": ["views"],
}
TIMED = """
import sys, time, timeit, cv2, numpy, lfgraph
cv2.setNumThreads(1)
arrays, graph = numpy.load(sys.argv[1]), lfgraph.graphs.multicue()
scene = lfgraph.scene_from_arrays(**{part: arrays[part] for part in sys.argv[2:]})
print(min(timeit.repeat(lambda: graph.compute(scene), timer=time.process_time, number=1)))
"""


def section(scratch):
    if not (baseline := os.environ.get("LFGRAPH_BASELINE")):
        yield "multicue against 0.3.0", "set LFGRAPH_BASELINE to a Python that has it", None
        return
    np.savez(scratch / "scene.npz", **hfut_parts())

    def seconds(python, parts):
        command = [python, "-c", TIMED, "scene.npz", *parts]
        return float(subprocess.check_output(command, cwd=scratch))

    for given, parts in PARTS.items():
        ratio = median(seconds(sys.executable, parts) / seconds(baseline, parts) for _ in range(3))
        yield f"multicue from {given}, against 0.3.0", f"{ratio:.2f}", "0.67 or less"


def gains(data, name):
    """S with all cues, and how much of it is lost when a flow's weight is 0."""
    from accuracy import s_of, with_interval

    graph, files = multicue(), list(rendered.files(data, name))
    for given, flows in FLOWS.items():
        graphs = {"S": graph} | {flow: graph.set("weights", **{flow: 0}) for flow in flows}
        scenes = (rendered.scene_of(file, given) for file in files)
        each = pd.DataFrame({key: s_of(g, scene) for key, g in graphs.items()} for scene in scenes)
        added = {flow: with_interval(each["S"] - each[flow]) for flow in flows}
        yield {"set": name, "given": given, "S": each["S"].mean(), "viewing_flow": ""} | added


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    rows = [row for name in sys.argv[2:] or rendered.SETS for row in gains(sys.argv[1], name)]
    print(as_text(pd.DataFrame(rows)[["set", "given", "S", *FLOWS["views"]]]))
