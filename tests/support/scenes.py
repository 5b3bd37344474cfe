"""Scenes for tests, in memory and on disk, and ways to run them."""

import socket
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from PIL import Image
from typer.testing import CliRunner

import lfgraph
from lfgraph.cli import app
from lfgraph.engine.window import Window
from lfgraph.scenes.rendering import render

COMMAND = [sys.executable, "-m", "lfgraph"]


def save(path, pixels, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if pixels.dtype == np.uint16 and pixels.ndim == 3:
        path.write_bytes(cv2.imencode(path.suffix, pixels[..., ::-1])[1])
    else:
        Image.fromarray(pixels).save(path, **options)
    return path


def load(path):
    return np.asarray(Image.open(path))


def texture(seed, shape=(48, 64), blur=1.5):
    noise = np.random.default_rng(seed).random((*shape, 3)).astype(np.float32)
    return cv2.normalize(
        cv2.GaussianBlur(noise, (0, 0), blur), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U
    )


def disc(seed, shape=(64, 80)):
    """A red disc before a grey-green ground: its picture, depth and mask."""
    random = np.random.default_rng(seed)
    centre = np.multiply(shape, random.uniform(0.4, 0.6, 2))
    mask = np.hypot(*(np.indices(shape) - centre[:, None, None])) < min(shape) / 4
    picture = np.where(mask[..., None], (190, 40, 40), (70, 100, 80)) + texture(seed, shape) // 6
    return picture.astype(np.uint8), np.where(mask, 200, 40).astype(np.uint8), mask


def off_centre(**options):
    """A synthetic light field with more wall on its right, so that a central blob fails on it."""
    views, mask, _ = render(side=160, **options)
    columns = [*range(160), *np.tile(range(135, 160), 4)]
    return lfgraph.scene_from_arrays(views=views[:, :, :, columns], mask=mask[:, columns])


def write_rgbd_set(folder, count, names=None, shape=(64, 80)):
    for seed, name in enumerate(names or [f"s{index}" for index in range(count)]):
        for role, pixels in zip(("RGB", "depth", "GT"), disc(seed, shape), strict=True):
            save(folder / role / f"{name}.png", pixels)
    return folder


def write_views(folder, views, name="{s}_{t}.png".format):
    for s, t in np.ndindex(views.shape[:2]):
        save(folder / name(s=s, t=t), views[s, t])
    return folder


def focal_slices(picture, count=4):
    """The left half is sharp in the first slice, and the right half in the last."""
    half, slices = picture.shape[1] // 2, []
    for index in range(count):
        left, right = (
            cv2.GaussianBlur(picture, (0, 0), 0.01 + n) for n in (index, count - 1 - index)
        )
        slices.append(np.hstack([left[:, :half], right[:, half:]]))
    return np.array(slices)


def compute(graph, scene, *names, size=400):
    return graph.compute(scene, *names, size=size)


def maps_of(out):
    return {path.name: path.read_bytes() for path in Path(out, "maps").glob("*.png")}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@contextmanager
def interrupted(after):
    """Ctrl-C, once a run has computed so many scenes."""
    through = Window.through

    def cut_short(self, captures):
        yield from through(self, captures[:after])
        raise KeyboardInterrupt

    with mock.patch.object(Window, "through", cut_short):
        yield


def cli(*arguments):
    """Run the command in this process. An exception that escapes fails the test."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
