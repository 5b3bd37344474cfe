"""Benchmarks of reading and resuming a large run. Each yields (what, measured, target)."""

import shutil
import time

from workloads import hfut_parts, small_scenes, unit

import lfgraph


def section(scratch, count=10_000):
    """All are timed once, in CPU time, since a second time would find the files remembered."""
    one = unit(*hfut_parts()["views"][3, 3:5])
    root, copy = scratch / "mine", scratch / "theirs"

    def run(folder):
        done = lfgraph.run_dataset("ft", folder / "set", folder / "out", progress=False)
        assert len(done.computed) + len(done.skipped) == count
        return done

    def units(function):
        start = time.process_time()
        function()
        return f"{(time.process_time() - start) / one:.1f} units"

    def table(folder, check):
        statuses = lfgraph.open_run(folder / "out").to_dataframe(check=check)["status"]
        assert (statuses == "done").sum() == count

    small_scenes(root / "set", count)
    run(root)
    shutil.copytree(root, copy)
    yield f"a table of {count:,} scenes", units(lambda: table(root, False)), "5 or less"
    yield "the same with their files checked, as by status", units(lambda: table(root, True)), None
    yield "the same in a copy of the data and the run", units(lambda: table(copy, True)), None
    yield "a run with nothing left to do", units(lambda: run(root)), None
