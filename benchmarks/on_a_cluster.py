"""Benchmarks of the runner. Each yields (what, measured, target)."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from distributed import Client, LocalCluster
from workloads import hfut_parts, peak_megabytes, small_scenes, stores, unit

import lfgraph
from lfgraph.engine.cluster import Cluster

logging.getLogger("lfgraph").setLevel(logging.ERROR)  # the small scenes lack two cues
MOST_NODES = 8
IDLE_SECONDS = 10  # what a process uses meanwhile is no cost of a scene
#: Dask watches itself many times a second. Beside one worker, that would hide what a scene costs.
UNWATCHED = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "2s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__GIL__ENABLED": "False",
}


@contextmanager
def warm_cluster(workers, scenes, scratch):
    """The runner's own local cluster, after its workers have loaded the kernels."""
    with Cluster(workers=workers).connect(len(scenes), lambda _: None) as client:
        first = scenes.select(list(scenes)[: 2 * workers])
        lfgraph.run_dataset(
            "multicue", first, scratch / "warm", client=client, force=True, progress=False
        )
        yield client


def wall(job, scenes, out, client):
    start = time.perf_counter()
    result = job("multicue", scenes, out, client=client, force=True, progress=False)
    assert not result.failed, result.failed
    return time.perf_counter() - start


def scene(scratch, count=24):
    """One worker with one thread, held to one core, from the store to the written map."""
    whole = lfgraph.open_dataset(stores(scratch / "whole", count))
    views = lfgraph.open_dataset(stores(scratch / "views", count, keep=["views"]))
    pair = hfut_parts()["views"][3, 3:5]
    with warm_cluster(1, views, scratch) as client:
        (pid,) = client.run(os.getpid).values()
        for thread in psutil.Process(pid).threads():
            os.sched_setaffinity(thread.id, {max(os.sched_getaffinity(0))})
        before = unit(*pair)
        spent = wall(lfgraph.run_dataset, whole, scratch / "out", client) / count
        one = (before + unit(*pair)) / 2
        derived = wall(lfgraph.run_dataset, views, scratch / "derived", client) / count
        peak = peak_megabytes(pid)

    nodes = Counter()
    for record in lfgraph.open_run(scratch / "out").records.values():
        nodes.update({name: seconds / count for name, seconds in record["node_seconds"].items()})
    yield "one unit", f"{one:.2f} s", None
    yield "a scene", f"{spent / one:.2f} units", "0.9 or less, aiming for 0.6"
    yield "a scene from views alone", f"{derived / one:.2f} units", "1.2 or less"
    yield "Dask's overhead: time in no node", f"{1 - nodes.total() / spent:.1%}", "under 10%"
    yield "the worker's peak memory", f"{peak:.0f} MB", "under 600 MB"
    most = nodes.most_common(MOST_NODES)
    rest = (f"the other {len(nodes) - MOST_NODES} nodes", nodes.total() - sum(dict(most).values()))
    for name, seconds in (*most, rest):
        yield f"time in {name}", f"{seconds / one:.3f} units", None


def workers(scratch, each=20):
    """1, 2, 4 and so on, up to a worker for each core. Every worker gets as many light fields."""
    counts = [2**power for power in range(len(os.sched_getaffinity(0)).bit_length())]
    scenes, rates = lfgraph.open_dataset(stores(scratch / "set", each * counts[-1])), {}
    for count in counts:
        some = scenes.select(list(scenes)[: each * count])
        with warm_cluster(count, some, scratch) as client:
            rates[count] = len(some) / wall(lfgraph.run_dataset, some, scratch / "out", client)
    for count in counts[1:]:
        target = "1.7x or more" if count == 2 else None
        yield f"{count} workers against one", f"{rates[count] / rates[1]:.2f}x", target


def closed(scratch, count=200):
    """What TLS costs: the local cluster as it is, against the same one left open."""
    scenes = lfgraph.open_dataset(small_scenes(scratch / "set", count))

    def measure(is_closed):
        def local(**options):
            return LocalCluster(**options | {"security": is_closed or None})

        with mock.patch("distributed.LocalCluster", local):
            start = time.perf_counter()
            with Cluster(workers=2).connect(count, print) as client:
                started = time.perf_counter() - start
                wall(lfgraph.run_dataset, scenes.select(list(scenes)[:4]), scratch / "out", client)
                out = tempfile.mkdtemp(dir=scratch)
                return started, 1000 * wall(lfgraph.run_dataset, scenes, out, client) / count

    rounds = [[measure(is_closed) for is_closed in (True, False)] for _ in range(3)]
    (start, each), (open_start, open_each) = np.median(rounds, axis=0)
    yield "starting two workers, closed and open", f"{start:.2f} and {open_start:.2f} s", None
    yield "a small scene, closed and open", f"{each:.1f} and {open_each:.1f} ms", None


def search(scratch, count=20):
    scenes = lfgraph.open_dataset(stores(scratch / "set", count))
    with warm_cluster(2, scenes, scratch) as client:
        run, tune = (
            wall(job, scenes, scratch / job.__name__, client)
            for job in (lfgraph.run_dataset, lfgraph.tune)
        )
    yield f"100 trials against one run, on {count} light fields", f"{tune / run:.2f}x", "3x or less"


def growth(scratch):
    """Each size gets a new client, scheduler and worker, as three processes."""
    few, many = (
        _in_new_process(small_scenes(scratch / str(count), count), scratch) for count in (200, 2000)
    )
    for name in (name for name in few if "CPU" not in name):
        change = f"{few[name]:.0f} to {many[name]:.0f}, {many[name] / few[name] - 1:+.0%}"
        yield f"{name}, from 200 to 2,000 small scenes", change, "under +25%"
    large = _in_new_process(stores(scratch / "large", 200), scratch)
    one = 1000 * unit(*hfut_parts()["views"][3, 3:5])
    for kind, found in (("a small scene", many), ("a light field", large)):
        costs = [found[f"{part} CPU, ms a scene"] for part in ("scheduler", "client")]
        yield (
            f"client and scheduler CPU for {kind}",
            f"{sum(costs) / one:.4f} units",
            "0.004 or less",
        )
        fed = found["time, ms a scene"] / sum(costs)
        yield f"workers that one core feeds, each with {kind}", f"{fed:.0f}", None


def _in_new_process(inputs, scratch):
    command = [sys.executable, __file__, inputs, scratch]
    return json.loads(subprocess.check_output(command, env=os.environ | UNWATCHED))


def _cpu_seconds(processes):
    return {name: sum(process.cpu_times()[:2]) for name, process in processes.items()}


def _measure(inputs, scratch):
    dask, file = [sys.executable, "-m", "dask"], scratch / f"{inputs.name}.json"
    common = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    commands = {
        "scheduler": ["scheduler", "--port", "0"],
        "worker": ["worker", "--no-nanny", "--nthreads", "1"],
    }
    parts = {
        k: psutil.Popen([*dask, *words, *common], stderr=subprocess.DEVNULL)
        for k, words in commands.items()
    }
    try:
        with Client(scheduler_file=str(file)) as client:
            scenes, out = lfgraph.open_dataset(inputs), scratch / f"{inputs.name}-out"
            wall(lfgraph.run_dataset, scenes.select(list(scenes)[:2]), out, client)
            everyone = {**parts, "client": psutil.Process()}
            start = _cpu_seconds(everyone)
            time.sleep(IDLE_SECONDS)
            before = _cpu_seconds(everyone)
            seconds = wall(lfgraph.run_dataset, scenes, out, client)
            after, found = (
                _cpu_seconds(everyone),
                {"time, ms a scene": 1000 * seconds / len(scenes)},
            )
            for name, process in everyone.items():
                found[f"{name} peak, MB"] = peak_megabytes(process.pid)
            for name in ("scheduler", "client"):
                idle = (before[name] - start[name]) / IDLE_SECONDS * seconds
                used = after[name] - before[name] - idle
                found[f"{name} CPU, ms a scene"] = 1000 * used / len(scenes)
    finally:
        for process in parts.values():
            process.kill()
    print(json.dumps(found))


if __name__ == "__main__":
    _measure(*map(Path, sys.argv[1:]))
