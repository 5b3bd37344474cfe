"""The scenes that are timed, and the unit of time."""

import os
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from skimage.registration import optical_flow_tvl1

import lfgraph
from lfgraph.graphs import multicue
from lfgraph.scenes.rendering import render

SIDE = 328


def timed(function, repeats=3):
    """The median of some calls, after one that warms caches."""
    function()
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - start)
    return median(seconds)


@contextmanager
def one_core():
    """Helper threads, such as Zarr's, then count in full too."""
    cores = os.sched_getaffinity(0)
    threads = list(map(int, os.listdir("/proc/self/task")))
    for thread in threads:
        os.sched_setaffinity(thread, {min(cores)})
    try:
        yield
    finally:
        for thread in map(int, os.listdir("/proc/self/task")):
            os.sched_setaffinity(thread, cores)


def peak_megabytes(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def unit(first, second):
    """Seconds for one call of scikit-image's TV-L1 flow, with its defaults, in grey."""
    greys = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) / 255 for picture in (first, second)]
    with one_core():
        return timed(lambda: optical_flow_tvl1(*greys))


def hfut_parts(side=SIDE, slices=12, seed=0):
    """7x7 views with a focal stack, an all-in-focus picture, depth and a mask."""
    views, mask, disparity = render(side=side, seed=seed)
    graph = multicue().set("focal_planes", slices=slices)
    stack = graph.compute(views, "focal_stack", size=side)
    depth = cv2.normalize(disparity, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    picture = views[3, 3]
    return {
        "views": views,
        "focal_stack": stack,
        "all_focus": picture,
        "depth": depth,
        "mask": mask,
    }


def stores(folder, count, keep=None, **options):
    """A data set of stores: four different scenes, and links to them."""
    folder.mkdir()
    for index in range(count):
        path = folder / f"{index}.zarr"
        if index < 4:
            parts = hfut_parts(seed=index, **options)
            lfgraph.save_scene(
                lfgraph.scene_from_arrays(**{k: parts[k] for k in keep or parts}), path
            )
        else:
            path.symlink_to(folder / f"{index % 4}.zarr")
    return folder


def small_scenes(folder, count):
    """RGB-D pictures of 96 px."""
    views, _, disparity = render(side=96, grid=1)
    for role, pixels in (("RGB", views[0, 0]), ("depth", np.uint8(100 * disparity + 100))):
        (folder / role).mkdir(parents=True)
        data = cv2.imencode(".png", pixels)[1].tobytes()
        for index in range(count):
            (folder / role / f"{index}.png").write_bytes(data)
    return folder
