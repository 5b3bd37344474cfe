"""Which end is near in real RGB-D scenes, when they are taken out of their folders."""

import numpy as np
import pytest

import lfgraph
from lfgraph.graphs import scene_graph, semantic


@pytest.fixture(scope="module")
def scenes(data):
    return lfgraph.open_dataset(data / "rgbd")


def test_five_cameras_in_one_folder(scenes, data, tmp_path):
    for file in (data / "rgbd").glob("*/*/*"):
        (tmp_path / file.parent.name).mkdir(exist_ok=True)
        (tmp_path / file.parent.name / file.name).symlink_to(file)
    for name, scene in lfgraph.open_dataset(tmp_path).items():
        assert scene.conventions == {"depth": "dark" if scenes.sets[name] == "des" else "bright"}


def test_each_scene_alone(scenes, caplog):
    silent, warned, graph = [], [], semantic()
    for name, scene in scenes.items():
        caplog.clear()
        alone = lfgraph.open_scene([str(file) for file in scenes.capture(name).places(False)])
        found, right = graph.compute(alone, "depth"), scene_graph().compute(scene, "depth")
        if any("depth.near" in r.message and r.levelname == "WARNING" for r in caplog.records):
            warned.append(name)
        elif np.corrcoef(found.ravel(), right.ravel())[0, 1] < 0:
            silent.append(name)
    print(f"upside down without a warning: {silent}; with a warning: {warned}")
    assert not silent and len(warned) <= 3
