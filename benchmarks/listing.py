"""How long it takes to find the scenes of a long recording."""

import os
import subprocess
import sys

import cv2
import numpy as np

from lfgraph.scenes.rendering import render

FRAMES = 10_000
#: The names of a frame's picture and depth, from its number `n` and its time `t` in seconds.
RECORDINGS = {
    "one folder, by number": ("frame{n:06}.jpg", "depth{n:06}.png"),
    "one folder, by pixels": ("p{n}.jpg", "p{n}-dpt_large.png"),
    "two folders, by time": ("rgb/{t:.6f}.jpg", "depth/{earlier:.6f}.png"),
    "two folders, by time and pixels": ("wide/{t:.6f}.jpg", "tof/{earlier:.6f}.png"),
}
SCENES = ("RGB/{n}.jpg", "depth/{n}.png")
TIMED = """
import sys, time, timeit, lfgraph
def listed():
    scenes = lfgraph.open_dataset(sys.argv[1])
    assert len(scenes) == int(sys.argv[2]) and not scenes.unused
print(min(timeit.repeat(listed, timer=time.process_time, number=1, repeat=4)))
"""


def written(folder, names, frames):
    """`FRAMES` pictures with depth, which are links to a few files."""
    for n in range(FRAMES):
        time = 1305031102.175304 + n / 30
        for name, file in zip(names, frames[n % len(frames)], strict=True):
            path = folder / name.format(n=n, t=time, earlier=time - 0.015)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.hardlink_to(file)
    return folder


def saved(folder, takes):
    """A picture and a depth map of 640x480 from each of some renderings."""
    folder.mkdir()
    files = [(folder / f"{n}.jpg", folder / f"{n}.png") for n in range(len(takes))]
    for (picture, depth), (view, disparity) in zip(files, takes, strict=True):
        cv2.imwrite(str(picture), cv2.resize(view, (640, 480)))
        cv2.imwrite(str(depth), np.uint16(cv2.resize(8000 / (disparity + 4), (640, 480))))
    return files


def seconds_to_list(folder, python=sys.executable):
    command = [python, "-c", TIMED, folder, str(FRAMES)]
    return float(subprocess.check_output(command, cwd=folder.parent))


def unrelated_scenes(scratch):
    takes = (render(grid=1, seed=seed, family="plain") for seed in range(7))
    frames = saved(scratch / "takes", [(one.views[0, 0], one.disparity) for one in takes])
    return written(scratch / "scenes", SCENES, frames)


def section(scratch):
    if not (baseline := os.environ.get("LFGRAPH_BASELINE")):
        yield "listing against 0.3.0", "set LFGRAPH_BASELINE to a Python that has it", None
        return
    unrelated = unrelated_scenes(scratch)
    usual = seconds_to_list(unrelated, baseline)
    yield f"{FRAMES:,} unrelated RGB-D scenes in 0.3.0", f"{usual:.2f} s", None
    yield "the same now, against that", f"{seconds_to_list(unrelated) / usual:.2f}", None
    views, _, disparity = render()
    frames = saved(scratch / "clip", [(view, disparity) for view in views[3]])
    for what, names in RECORDINGS.items():
        seconds = seconds_to_list(written(scratch / what, names, frames))
        yield f"{FRAMES:,} frames in {what}, against that", f"{seconds / usual:.2f}", "2 or less"
