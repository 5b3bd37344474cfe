"""Looking at things without the explorer: `show`, thumbnails, and the drawing of a graph."""

import base64
import errno
import io
import re
from itertools import combinations
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import xarray as xr
from browsers import HOSTILE
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import cli, disc, load, write_rgbd_set

import lfgraph
from lfgraph.core.drawing import places_of
from lfgraph.core.stages import OTHER, stage_of
from lfgraph.files.place import Place
from lfgraph.graphs import multicue
from lfgraph.image.color_scales import LABELS, scale_of
from lfgraph.recipes.recipe import GRAPHS
from lfgraph.report.panels import facets


def test_an_array_is_drawn_upright_with_square_pixels(tmp_path):
    values = np.zeros((40, 100), np.float32)
    values[:20, :20] = 1
    lfgraph.show(xr.DataArray(values.T, dims=("x", "y"), name="depth"), out=tmp_path)
    picture = load(tmp_path / "depth-sheet.png")[:, :500, :3]
    near, far = (np.argwhere((picture == rgb).all(axis=2)) for rgb in ((253, 231, 36), (68, 1, 84)))
    height, width = np.ptp(near, axis=0)
    assert abs(height - width) <= 2 and np.allclose(near.min(axis=0), far.min(axis=0), atol=2)


def test_every_kind_of_array_that_bind_gives_can_be_shown():
    result = multicue().bind(lfgraph.demo_scene(side=48, grid=3), cache=True)
    kinds = {(array.dims, array.dtype): array for array in result.data_vars.values()}
    for array in kinds.values():
        assert facets(array).axes
    titles = [axes.get_title() for axes in facets(result["contrast"]).axes]
    assert titles[:4] == [f"cue={cue}" for cue in result["cue"].values]
    count = int(result["regions"].max().compute()) + 1
    assert facets(result["proximity"]).axes[0].images[0].get_array().shape[:2] == (count, count)


def test_show_computes_only_the_scenes_that_it_draws_and_drops_their_padding(tmp_path, calls):
    scenes = write_rgbd_set(tmp_path / "set", 13, shape=(32, 40))
    write_rgbd_set(scenes, 1, ["tall"], shape=(48, 32))
    figure = facets(multicue().bind(lfgraph.open_dataset(scenes))["all_focus"])
    first, *_, last = (axes.images[0].get_array() for axes in figure.axes)
    assert calls.count("all_focus") == 12 and last.shape == (48, 32, 3)
    assert np.array_equal(first, disc(0, (32, 40))[0])


def test_the_scale_fits_the_values():
    ramp = np.linspace(0, 1, 1000, dtype=np.float32)
    assert scale_of(ramp / 3, "saliency")[:3] == ("gray", 0, 1)
    assert scale_of(3 * ramp - 1)[:3] == ("RdBu_r", -2, 2)
    assert scale_of(np.arange(9, dtype=np.int32)).colors == LABELS
    assert scale_of(np.r_[5 * ramp, 1e6, np.nan]).high < 5


def thumbnails(thing):
    html = thing._repr_html_()
    assert "<img src=x" not in html and "<script" not in html
    found = re.findall(r"base64,([^\"]+)", html)
    return html, [np.asarray(Image.open(io.BytesIO(base64.b64decode(one)))) for one in found]


def test_scenes_data_sets_and_runs_have_thumbnails(run, out, tmp_path, calls):
    folder = write_rgbd_set(tmp_path / "toys", 9, [HOSTILE, *"abcdefgh"])
    (folder / "RGB/a.png").write_bytes((folder / "RGB/b.png").read_bytes()[:200])
    scenes = lfgraph.open_dataset(folder)
    html, (picture, _, mask) = thumbnails(scenes[HOSTILE])
    assert (
        "80x64" in html and picture[57, 72, 0] > 150 and mask[57, 72, 0] > 200 > 50 > mask[5, 5, 0]
    )
    html, pictures = thumbnails(scenes)
    assert "toys (9)" in html and "truncated" in html and len(pictures) == 5 and not calls
    run("ft", folder)
    html, pictures = thumbnails(lfgraph.open_run(out))
    assert "done (8)" in html and "failed (1)" in html and len(pictures) == 6


def test_a_drawing_holds_what_leads_to_an_output_with_arrows_and_stages():
    svg = multicue().draw("depth")._repr_svg_()
    words = {text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")}
    assert {"depth", "input_views", "focal_stack", "Focus"} <= words
    assert not {"regions", "saliency", "Fusion"} & words and svg.count("marker-end") > 10
    listed = cli("graph", "multicue", "--to", "depth").stdout
    assert "\nfocal_stack (" in listed and "\nregions (" not in listed
    assert "did you mean 'depth'" in cli("graph", "multicue", "--to", "dept").stderr


def test_every_built_in_output_has_a_stage():
    nodes = {name: own for make in GRAPHS.values() for name, own in make().nodes.items()}
    assert not [name for name, own in nodes.items() if stage_of(own) == OTHER]


@given(st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=20))
def test_edges_run_down_and_nothing_overlaps(pairs):
    graph = nx.DiGraph((str(a), str(b)) for a, b in sorted(pairs) if a < b)
    places = places_of(graph)
    assert all(places[a][1] < places[b][1] for a, b in graph.edges)
    for (x, layer), (other_x, other_layer) in combinations(places.values(), 2):
        assert layer != other_layer or abs(x - other_x) > 22  # the width of a box


def test_a_swept_graph_has_a_map_for_each_value(rgbd, tmp_path, monkeypatch):
    drawn = {}
    monkeypatch.setattr("lfgraph.report.sheet.sheet", lambda pictures, _: drawn.update(pictures))
    monkeypatch.setattr("lfgraph.report.sheet._deliver", lambda *_: None)
    scene, graph = lfgraph.open_dataset(rgbd)["s0"], multicue()
    lfgraph.show(scene, graph.sweep("regions", region_size=[50, 400]), tmp_path)
    for size in (50, 400):
        expected = graph.set("regions", region_size=size).compute(scene)
        assert np.array_equal(drawn[f"region_size={size}"], expected)
    assert not np.array_equal(drawn["region_size=50"], expected) and "depth" in drawn


def test_a_full_disk_is_named_with_the_file(rgbd, tmp_path, monkeypatch):
    def full(place, data):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Place, "write_directly", full)
    result = cli("show", rgbd, "--scene", "s0", "--graph", "ft", "--out", tmp_path / "a.png")
    assert result.exit_code == 2
    assert result.stderr.endswith("a.png cannot be written: No space left on device.\n")
