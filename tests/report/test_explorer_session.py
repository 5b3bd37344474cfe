"""What the explorer computes and sends, without a browser."""

import shlex
import shutil
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import cli, disc, save

import lfgraph
from lfgraph.cli.options import settings_of
from lfgraph.core.execution import scene_memory
from lfgraph.graphs import multicue, scene_graph
from lfgraph.recipes.recipe import GRAPHS, Recipe
from lfgraph.report.explorer.copied import as_options, as_python
from lfgraph.report.explorer.parts import Choice
from lfgraph.report.explorer.session import Session, Superseded
from lfgraph.report.explorer.source import source_of


def session_of(data, graph=None, on_progress=lambda progress: None):
    source = source_of(data, graph, None, {})
    return Session(source, scene_memory(), on_progress)


def values(frame):
    return np.frombuffer(frame["values"], "<f4").reshape(frame["shape"])


def test_every_output_can_be_shown_and_one_scene_is_computed(calls):
    scenes = [lfgraph.demo_scene(side=48, grid=3, seed=seed) for seed in (1, 2)]
    session = session_of(scenes)
    stages = dict(session.updates(Choice("demo1")))["menu"]["stages"]
    assert calls.count("saliency") == 1 and "cutout" not in calls
    for name in (name for own in stages.values() for name in own.values()):
        if name != "input views":  # which is shown already
            frame = dict(session.updates(Choice("demo1", {"left": name})))["left"]
            assert "png" in frame or "table" in frame, frame


def test_a_run_shows_its_own_map_its_graph_and_its_failures(run, rgbd, out, calls):
    (rgbd / "RGB/s1.png").write_bytes((rgbd / "RGB/s0.png").read_bytes()[:200])
    run(multicue().set("regions", region_size=50), keep=["depth"], size=48)
    session, stored = session_of(out), lfgraph.open_run(out)["s0"]
    calls.clear()
    page = dict(session.updates(Choice("s0")))
    assert np.array_equal(values(page["right"]), stored["saliency"]) and not calls
    assert "stored depth" in page["menu"]["stages"]["Stored in the run"].values()
    page = dict(session.updates(Choice("s0", {"right": "saliency"})))
    assert np.allclose(values(page["right"]), stored["saliency"], atol=1 / 255)
    page = dict(session.updates(Choice("s1")))
    assert "truncated" in page["left"]["error"] and "failed" in page["remarks"]["lines"][0][0]

    shutil.rmtree(rgbd)
    page = dict(session_of(out).updates(Choice("s0")))
    assert "png" in page["right"] and "no longer" in str(page["remarks"])


def test_a_swept_run_has_a_slider_over_its_maps(run, out):
    run("multicue", sweep={"regions.region_size": [50, 200]}, size=48)
    page = dict(session_of(out).updates(Choice("s0", positions={"right": {"region_size": 1}})))
    assert page["right"]["sliders"] == [("region_size", 2, 1, "200")] and "rows" in page["scores"]


def test_an_impure_node_runs_once_for_both_sides_and_all_positions(rgbd, calls):
    @lfgraph.node(dims=("band", "y", "x"), sizes={"band": 3})
    def bands(all_focus):
        return np.moveaxis(all_focus, 2, 0)

    def brightest(bands):
        return bands.max(axis=0)

    session = session_of(rgbd, scene_graph().add(bands, brightest))
    for band in range(3):
        choice = Choice("s0", {"left": "bands", "right": "brightest"}, {"left": {"band": band}})
        assert np.array_equal(values(dict(session.updates(choice))["left"]), disc(0)[0][..., band])
    assert calls.count("bands") == 1


def test_another_choice_stops_the_work_between_two_nodes(rgbd, calls):
    def stop(progress):
        if progress["text"] == "Computing regions…":
            raise Superseded

    with pytest.raises(Superseded):
        list(session_of(rgbd, on_progress=stop).updates(Choice("s0")))
    assert "all_focus" in calls and "saliency" not in calls


def test_a_pair_has_one_epipolar_image_and_a_plain_picture_none(small, tmp_path):
    pair = lfgraph.scene_from_arrays(views=small.views[2:3, ::4], name="pair")
    focus = dict(session_of(pair, scene_graph()).updates(Choice("pair", point=(0.5, 0.5))))["focus"]
    assert "png" in focus and [cut["along"] for cut in focus["cuts"]] == ["x"]
    session = session_of(save(tmp_path / "a.png", disc(0)[0]), scene_graph())
    page = dict(session.updates(Choice("a", point=(0.5, 0.5), overlays=("true mask",))))
    assert "no depth" in page["focus"]["text"] and "no true mask" in page["overlays"]["text"]


@given(
    st.text("a1. =,'\"$é\\[")
    | st.sampled_from(["true", "1", "None", "auto"])
    | st.floats(allow_nan=False)
    | st.integers()
    | st.none()
    | st.booleans()
)
def test_copied_options_give_the_same_value(value):
    (_, setting) = shlex.split(as_options(None, {"a.b": value}))
    found = settings_of([setting])["a.b"]
    assert found == value and type(found) is type(value)


def test_copied_python_builds_the_same_graph():
    recipe = Recipe("dilf", {"regions.compactness": 5})
    names = {"lfgraph": lfgraph}
    exec(as_python(recipe, {"depth.near": "dark", "regions.region_size": 90}), names)
    expected = lfgraph.graphs.dilf().set("regions", compactness=5, region_size=90)
    assert names["graph"].describe() == expected.set("depth", near="dark").describe()


def test_without_the_extra_one_line_says_what_to_install(rgbd, monkeypatch):
    monkeypatch.setitem(sys.modules, "panel", None)
    result = cli("explore", rgbd)
    assert result.exit_code == 2 and result.stderr.count("\n") == 1 and "[explore]" in result.stderr


def test_every_built_in_parameter_has_a_field():
    pytest.importorskip("panel", reason="the extra `explore` is not installed")
    from lfgraph.report.explorer.settings import Settings

    seen = set()
    for make in GRAPHS.values():
        settings = Settings(graph := make(), lambda: None)
        settings.offer(graph.nodes.keys() - seen)
        menu, fields, *_ = settings.column
        for name in menu.values:
            menu.value = name
            assert {field.label for field in fields[::2]} <= {
                parameter for node in graph.nodes[name] for parameter in node.parameters
            }
            assert len(fields) and not settings.values
        seen |= {*menu.values}
    assert {"weights", "regions", "semantic_map"} <= seen


def test_the_command_opens_a_run_with_its_own_graph_unless_one_is_named(run, out, monkeypatch):
    pytest.importorskip("panel", reason="the extra `explore` is not installed")
    served = []
    monkeypatch.setattr("lfgraph.report.explorer.app.serve", lambda make, *_: served.append(make()))
    run("ft")
    cli("explore", out, "--set", "depth.near=dark")
    cli("explore", out, "--graph", "multicue")
    own, named = (explorer.graph for explorer in served)
    assert "weights" in named and "weights" not in own
    assert own.nodes["depth"][0].parameters["near"] == "dark"


def test_a_runs_graph_file_is_imported_only_if_it_is_named(run, out, tmp_path, caplog):
    (tmp_path / "mine.py").write_text(
        "import pathlib, lfgraph\n"
        "pathlib.Path(__file__).with_name('imported').touch()\n"
        "graph = lfgraph.graphs.dilf\n"
    )
    name = f"{tmp_path}/mine.py:graph"
    run(Recipe(name, {"regions.region_size": 50}), size=48)
    (tmp_path / "imported").unlink()

    stored = source_of(out, None, None, {})
    assert not (tmp_path / "imported").exists()
    assert f"--graph {name}" in stored.warnings[0] and stored.run is not None
    lfgraph.explore(out).close()
    assert f"--graph {name}" in caplog.text
    named = source_of(out, name, None, {})
    assert named.graph.nodes["regions"][0].parameters["region_size"] == 50 and not named.warnings
