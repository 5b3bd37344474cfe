"""What `detect` prints of the objects that it has measured."""

import re

import numpy as np
import pytest
from scenes import cli, save

import lfgraph
from lfgraph.cli import detecting
from lfgraph.recipes.recipe import Recipe

GRAPH = """
import lfgraph
def saliency(lab):
    return (lab[..., 1] > 30).astype("f4")
def make():
    return lfgraph.graphs.scene_graph().add(saliency)
"""


@pytest.mark.cluster
def test_sizes_are_printed_for_a_few_scenes_and_tabled_for_all(tmp_path, out, monkeypatch):
    picture, depth = np.full((60, 80, 3), 120, np.uint8), np.full((60, 80), 3000, np.uint16)
    picture[20:40, 20:60], depth[20:40, 20:60] = (230, 30, 30), 1000
    save(tmp_path / "card/rgb.png", picture)
    save(tmp_path / "card/depth.png", depth)
    (tmp_path / "red.py").write_text(GRAPH)
    monkeypatch.setattr(
        detecting, "graph_recipe", lambda *_, **__: Recipe(f"{tmp_path}/red.py:make")
    )
    words = "detect", tmp_path / "card", "--intrinsics=100,100,39.5,29.5", "--unit=0.001"

    for target in (tmp_path / "card.png", out):
        printed = cli(*words, "--workers=1", "--out", target).stdout
        found = re.search(
            r"card: object 1: size (.*) x (.*) x .* m, centre \(.*, (.*)\) m", printed
        )
        assert list(map(float, found.groups())) == pytest.approx([0.4, 0.2, 1], abs=0.02)
    row = lfgraph.open_run(out).to_dataframe().loc["card", ["size_1", "size_2", "center_z"]]
    assert list(row) == pytest.approx([0.4, 0.2, 1], abs=0.02)

    monkeypatch.setattr(detecting, "MOST_MEASURED", 0)
    printed = cli(*words, "--workers=1", "--out", out).stdout
    assert "--csv" in printed and "object 1" not in printed
