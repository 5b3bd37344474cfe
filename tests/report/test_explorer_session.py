"""What the explorer computes and sends for a state, without a browser."""

import json
import re
import shlex
import shutil
import sys
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pages import Page, pixels
from scenes import cli, disc, focal_slices, load, save, texture, write_rgbd_set

import lfgraph
from lfgraph.cli.options import settings_of
from lfgraph.evaluate.scores import score
from lfgraph.graphs import multicue, scene_graph
from lfgraph.nodes.dims import INPUT_PLANE
from lfgraph.nodes.object_location import enlarged
from lfgraph.recipes.recipe import GRAPHS, Recipe
from lfgraph.report.explorer.copied import as_options, as_python
from lfgraph.report.explorer.fields import _fields

ORANGE = (255, 128, 0, 255)
MINE = """import lfgraph, numpy
from lfgraph.nodes.object_location import enlarged

@lfgraph.node(pure=True)
def cut(all_focus, *, level: float = 150.0, shift: int = 0):
    return {body}

def graph():
    mine = lfgraph.graphs.scene_graph().add(cut)
    return mine.add(lfgraph.wire(enlarged, values="cut"))
"""


@pytest.fixture
def opened():
    explorers = []

    def open_page(data, graph=None, **options):
        explorers.append(lfgraph.explore(data, graph, **options))
        page = Page(explorers[-1])
        page.explorer = explorers[-1]
        return page

    yield open_page
    for explorer in explorers:
        explorer.close()


@lfgraph.node(pure=True)
def cut(all_focus, *, level: float = 150.0, shift: int = 0):
    """The red disc of `disc`, or nothing for a high level."""
    return np.roll(all_focus[..., 0] > level, shift, axis=1)


def with_map(node):
    return scene_graph().add(node).add(lfgraph.wire(enlarged, values=lfgraph.wire(node).name))


def write_graph(folder, body="numpy.roll(all_focus[..., 0] > level, shift, 1)"):
    (folder / "draft").write_text(MINE.format(body=body))
    (folder / "draft").replace(folder / "mine.py")  # so that no half of it is loaded
    return f"{folder}/mine.py:graph"


def shown_scores(saliency, seed=0):
    scores = score(saliency, disc(seed)[2])
    return {"S": f"{scores['s_measure']:.3f}", "MAE": f"{scores['mae']:.3f}"}


def outline_centre(page, side):
    drawn = (pixels(page[f"{side} overlay"]) == ORANGE).all(axis=2)
    return np.argwhere(drawn).mean(axis=0)[1] / drawn.shape[1] * 80


def test_every_output_can_be_shown_and_one_scene_is_computed(opened, calls):
    page = opened([lfgraph.demo_scene(side=40, grid=3, seed=seed) for seed in (1, 2)], cache=False)
    stages = page.go({"tab": "point"})["left menu"]["stages"]
    assert calls.count("saliency") == 1 and "cutout" not in calls
    for name in (name for own in stages.values() for name in own):
        frame = page.go({"left.output": name})["left"]
        assert "png" in frame or "table" in frame, frame
    assert page.go({"left.output": "contrast", "left.at.cue": 1})["left"]["sliders"] == [
        {"dim": "cue", "length": 4, "position": 1, "label": "depth"}
    ]


def test_each_side_has_the_scores_and_the_outline_of_its_own_swept_value(opened, rgbd):
    page = opened(rgbd, with_map(cut), sweep={"cut.shift": [0, 10]})
    page.go({"left": "your graph", "right.swept.shift": 1, "overlays": "map"})
    mask = disc(0)[2]
    for side, shift in (("left", 0), ("right", 10)):
        assert shown_scores(np.roll(mask, shift, axis=1)).items() <= page.scores(side).items()
        assert page[f"{side} scores"]["title"] == f"The map of your graph, cut.shift={shift}, on s0"
        centre = np.argwhere(mask)[:, 1].mean() + 0.5 + shift
        assert outline_centre(page, side) == pytest.approx(centre, abs=1)
    assert page.answer["copied"]["options"] == "--set cut.shift=10"


def test_the_difference_and_the_errors_have_their_sign(opened, rgbd):
    page = opened(rgbd, with_map(cut))
    assert "Edit a setting" in page.go({"difference": "on"})["difference"]["text"]
    page.go({"right.set.cut.shift": 10, "right.output": "errors of the map"})
    mask = disc(0)[2]
    expected = np.roll(mask, 10, axis=1).astype(int) - mask
    for part in ("difference", "right"):
        for sign in (-1, 0, 1):
            y, x = np.argwhere(expected == sign)[0]
            assert page.value(part, x, y) == sign
    assert page.scores(field="change")["MAE"] == f"+{np.abs(expected).mean():.3f}"


def test_a_click_reads_the_users_disparity_of_that_pixel_in_input_pixels(opened, small):
    @lfgraph.node(dims=INPUT_PLANE, pure=True)
    def thin(input_shape):
        disparity = np.full(input_shape, -0.3)
        disparity[:, 41] = 0.45
        return disparity

    truth = np.full((96, 96), -0.3, np.float32)
    scene = lfgraph.scene_from_arrays(views=small.views[1:4, 1:4], true_disparity=truth)
    page = opened(scene, scene_graph().replace("full_disparity", thin), size=48)
    page.go(
        {"tab": "point", "point": f"{41.5 / 96},0.5", "right.output": "errors of the disparity"}
    )
    assert "x 41, y 48 is +0.450 px" in page["point"]["caption"]
    top, bottom = page["point"]["cuts"][0]["ends"]
    assert 96 * abs(top - bottom) == pytest.approx(3 * 0.45, abs=1e-3)
    assert (page.value("right", 41, 9), page.value("right", 40, 9)) == (0.75, 0)
    assert page.scores()["BadPix(0.07)"] == f"{100 / 66:.3f}"


def test_clicks_on_the_brush_and_the_pot_give_their_true_disparity(opened, data):
    page = opened(data / "hci/pens", scene_graph())
    for (x, y), truth in {(430, 145): 0.438, (300, 400): 0.343}.items():
        page.go({"tab": "point", "point": f"{(x + 0.5) / 512},{(y + 0.5) / 512}"})
        found = re.search(r"is (\S+) px", page["point"]["caption"])[1]
        assert float(found) == pytest.approx(truth, abs=0.05)


def test_what_a_click_shows_of_a_pair_a_stack_and_a_plain_picture(opened, small, tmp_path):
    click = {"tab": "point", "point": "0.1,0.5", "overlays": "true mask"}
    pair = lfgraph.scene_from_arrays(views=small.views[2:3, ::4])
    assert [own["along"] for own in opened(pair, scene_graph()).go(click)["point"]["cuts"]] == ["x"]
    stack = lfgraph.scene_from_arrays(focal_stack=focal_slices(texture(0, blur=0.7)))
    page = opened(stack, scene_graph()).go(click)
    assert page["point"]["caption"].startswith("Slice 0")
    assert page.go({"point": "0.9,0.5"})["point"]["caption"].startswith("Slice 3")
    page = opened(save(tmp_path / "a.png", disc(0)[0]), scene_graph()).go(click)
    assert "no depth" in page["point"]["text"] and "no true mask" in page["left overlay"]["text"]


def test_a_large_cut_out_is_read_zoomed_and_saved_in_its_own_pixels(opened, tmp_path):
    @lfgraph.node(dims=INPUT_PLANE, pure=True)
    def stripes(input_shape):
        return np.broadcast_to(np.arange(input_shape[1]) % 2 * 0.28, input_shape)

    picture = texture(0, (20, 4000), blur=0.5)
    graph = lfgraph.graphs.with_products(with_map(cut)).replace("alpha", stripes)
    page = opened(save(tmp_path / "wide.png", picture), graph).go({"right.output": "alpha"})
    assert pixels(page["right"]).shape[1] == 1600
    assert [page.value("right", x, 3) for x in (2000, 2001)] == [0, 0.28]
    detail = page.reply_to("detail", part="left", window=[0.5, 0, 0.525, 1])
    assert np.array_equal(pixels(detail)[:, :100], picture[:, 2000:2100])

    file = page.go({"right.output": "cutout"}).reply_to("save", "file", part="right")
    assert file["name"] == "wide-cutout.png"
    assert np.array_equal(
        pixels(file, "data"), graph.compute(lfgraph.open_scene(tmp_path / "wide.png"), "cutout")
    )


def test_an_edit_of_a_run_shows_the_new_map_with_its_own_scores(
    opened, run, rgbd, out, tmp_path, calls
):
    name = write_graph(tmp_path)
    run(Recipe(name, {"cut.level": 140}), keep=["depth"], size=48)
    calls.clear()
    page = opened(out, name).go({"overlays": "map"})
    saved = pixels(page.reply_to("save", "file", part="right"), "data")
    assert np.array_equal(saved, load(out / "maps/s0.png")) and not calls
    assert list(page["right menu"]["stages"]["Stored"]) == ["saliency", "depth"]
    stored = page.scores()
    assert shown_scores(load(out / "maps/s0.png")).items() <= stored.items()
    assert page.answer["copied"]["options"].endswith("--set cut.level=140 --size 48")

    page.go({"right.set.cut.level": 250})
    assert not pixels(page["right"]).any() and not pixels(page["right overlay"]).any()
    assert shown_scores(np.zeros((64, 80))).items() <= page.scores().items()
    assert page["right scores"]["reference"] == "out, as stored"
    assert page.explorer.graph.nodes["cut"][0].parameters["level"] == 250

    page = opened(out, Recipe(name, {"cut.level": 250})).go()
    assert page.scores("left") == stored and pixels(page["left"]).any()
    assert page.scores("right") != stored and not pixels(page["right"]).any()

    shutil.rmtree(rgbd)
    page = opened(out).go()
    assert "png" in page["right"] and "no longer" in str(page["remarks"])


def test_a_swept_run_has_a_method_for_each_value(opened, run, out):
    run(with_map(cut), sweep={"cut.shift": [0, 10]}, keep=["cut"])
    page = opened(out, with_map(cut).sweep("cut", shift=[0, 10])).go()
    assert page.scores("left")["MAE"] == "0.000" != page.scores("right")["MAE"]
    assert page.answer["copied"]["options"] == "--set cut.shift=10"
    shifted = np.roll(disc(0)[2], 10, axis=1)
    for method in ("shift=10", "shift=10, computed again"):
        page.go({"right": method, "right.output": "cut"})
        assert np.array_equal(pixels(page["right"])[..., 0] > 127, shifted)


def test_a_failed_scene_of_a_run_is_shown_once_it_is_repaired(opened, run, rgbd, out):
    whole = (rgbd / "RGB/s1.png").read_bytes()
    (rgbd / "RGB/s1.png").write_bytes(whole[:200])
    save(rgbd / "depth/s2.png", np.zeros((64, 80), np.uint8))
    run(size=48)
    page = opened(out).go({"scene": "s1"}).filled()
    assert (
        page["right"]["error"].startswith("failed in the run")
        and "truncated" in page["left"]["error"]
    )
    assert "truncated" in page.rows["s1"][0]["error"] and page.table["summary"]["scenes"] == 3
    assert "flat" in str(page.rows["s2"][0]["warnings"]) and not page.rows["s0"][0]["warnings"]
    assert page.rows["s0"][0]["confidence"] == lfgraph.open_run(out).records["s0"]["confidence"]
    assert "flat" in str(page.go({"scene": "s2"})["remarks"]["right"])

    page.go({"scene": "s1"})
    (rgbd / "RGB/s1.png").write_bytes(whole)
    run(size=48)
    page.until(lambda: page.is_current("right") and "png" in page["right"]).filled()
    assert page.table["summary"]["scenes"] == 4


def test_the_change_over_all_scenes_is_that_of_eval(opened, run, tmp_path):
    scenes, edited = write_rgbd_set(tmp_path / "eight", 8), with_map(cut).set("cut", shift=5)
    save(scenes / "GT/s3.png", np.roll(disc(3)[2], 5, axis=1))  # the one scene that gains
    page = opened(scenes, with_map(cut)).go({"right.set.cut.shift": 5, "tab": "scenes"}).filled()
    for name, graph in (("a", with_map(cut)), ("b", edited)):
        run(graph, scenes, tmp_path / name)
    scores = lfgraph.score_maps([tmp_path / "a", tmp_path / "b"])
    change, low, high = lfgraph.summarize(scores)["s_measure"].values[1, 3:]
    line = page.table["summary"]["lines"][0]
    assert (line["change"], line["interval"]) == (f"{change:+.3f}", f"{low:+.3f} to {high:+.3f}")
    assert [name for name, (a, b) in page.rows.items() if b["scores"][0] > a["scores"][0]] == ["s3"]

    shutil.copytree(tmp_path / "b/maps", tmp_path / "plain")
    stored = opened([f"Old={tmp_path}/a", f"New={tmp_path}/plain"]).go().filled()
    assert stored.table["labels"] == ["Old, as stored", "New, as stored"]
    assert stored.table["summary"] == page.table["summary"]


def test_a_cross_validation_beside_a_baseline_shows_the_scene_that_loses_most(
    opened, run, rgbd, out, where
):
    def fit(graph, training_scenes, folder, seed):
        return graph.set("cut", shift=seed + (1 if "s2" in training_scenes else 9))

    name, folds = write_graph(out.parent), {f"s{at}": at for at in range(4)}
    run(name)
    lfgraph.cross_validate(name, rgbd, out.parent / "cv", part=fit, folds=folds, seeds=2, **where)
    page = opened([out, out.parent / "cv"], name).go().filled()
    assert page.table["labels"] == ["out, as stored", "cv/seed=0, as stored"]
    changes = {scene: b["scores"][0] - a["scores"][0] for scene, (a, b) in page.rows.items()}
    assert min(changes, key=changes.get) == "s2"
    for scene, shift in (("s2", 10), ("s1", 2)):
        stored = page.go({"scene": scene, "right": "cv/seed=1"}).scores()
        assert page.go({"right": "cv/seed=1, computed again"}).scores() == stored
        assert f"cut.shift={shift}" in page.answer["copied"]["options"]


def test_a_scene_that_hangs_in_the_table_does_not_delay_the_one_in_view(opened, rgbd):
    has_started, may_end = threading.Event(), threading.Event()

    def slow(all_focus):
        if threading.current_thread().daemon and np.array_equal(all_focus, disc(1)[0]):
            has_started.set()
            may_end.wait(120)
        return all_focus[..., 0] > 150

    page = opened(rgbd, with_map(slow), cache=False).go({"tab": "scenes"})
    try:
        assert has_started.wait(120)
        assert page.go({"scene": "s2"}).scores()["MAE"] == "0.000" and "summary" not in page.table
    finally:
        may_end.set()
    assert page.filled().table["done"] == 4


def test_another_state_stops_the_work_between_two_nodes(opened, rgbd, calls):
    has_started, may_end = threading.Event(), threading.Event()

    def first(all_focus):
        has_started.set()
        may_end.wait(120)
        return all_focus[..., 0]

    def second(first):
        return first

    page = opened(rgbd, scene_graph().add(first, second), cache=False)
    page.ask({"right.output": "second"})
    assert has_started.wait(120) and not page.ask({"right.output": "depth"}).is_current("right")
    may_end.set()
    assert page.settled()["right"]["name"] == "depth" and "second" not in calls
    assert "Computing first…" in [message.get("text") for message in page.log]


def test_an_impure_node_runs_once_for_both_sides_and_all_positions(opened, rgbd, calls):
    @lfgraph.node(dims=("band", "y", "x"), sizes={"band": 3})
    def bands(all_focus):
        return np.moveaxis(all_focus, 2, 0)

    def brightest(bands):
        return bands.max(axis=0)

    page = opened(rgbd, scene_graph().add(bands, brightest))
    for band in range(3):
        page.go({"left.output": "bands", "right.output": "brightest", "left.at.band": band})
        assert page.value("left", 40, 30) == disc(0)[0][30, 40, band]
    assert calls.count("bands") == 1


def test_saving_the_graphs_file_reloads_it_and_an_error_shows_its_line(opened, rgbd, tmp_path):
    page = opened(rgbd, write_graph(tmp_path)).go()
    assert page.scores()["MAE"] == "0.000"
    write_graph(tmp_path, "all_focus[..., 0] <= level")
    assert page.reloaded().scores()["MAE"] == "1.000"
    for body, error in (
        ("all_focus[..., 7]", "cut: IndexError"),
        ("__import__('sys').exit(3)", "cut: SystemExit: 3"),
    ):
        write_graph(tmp_path, body)
        assert page.reloaded()["right"]["error"].startswith(error) and "png" in page["left"]
        assert page["right"]["line"] == f"mine.py, line 6: return {body}"
    write_graph(tmp_path, "all_focus[")
    assert (
        "SyntaxError" in page.reloaded()["right"]["error"] and "cells" not in page["right scores"]
    )

    (tmp_path / "beside.py").write_text("LEVEL = 150")
    write_graph(tmp_path, "all_focus[..., 0] > beside.LEVEL\nimport beside")
    assert page.reloaded().scores()["MAE"] == "0.000"
    with (tmp_path / "beside.py").open("a") as file:
        file.write(" + 100")
    assert page.reloaded().scores()["MAE"] == f"{disc(0)[2].mean():.3f}"


def test_warnings_and_the_nodes_that_ran_are_those_of_the_scene_in_view(opened, rgbd):
    @lfgraph.node(pure=True)
    def faint(depth, *, gain: float = 1):
        return gain * depth

    save(rgbd / "depth/s1.png", np.zeros((64, 80), np.uint8))
    page = opened(rgbd, with_map(faint), cache=lfgraph.Cache(rgbd.parent / "cache"))
    assert "on s0" in page.go()["remarks"]["ran"] and "no salient" not in str(page["remarks"])
    warning = ["confidence: no salient object was found, so the mask is empty", True]
    assert warning in page.go({"scene": "s1"})["remarks"]["right"]
    assert "ran" not in page.go({"scene": "s0"})["remarks"]
    assert page.go({"right.set.faint.gain": 0.5})["remarks"]["ran"].startswith(
        "Ran faint, saliency"
    )
    assert warning in page.go({"scene": "s1", "right.set.faint.gain": None})["remarks"]["right"]


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("right.set.weights.depth", "0,5"),
        ("right.set.weights.depth", "-1"),
        ("right.set.weights.depth", "NaN"),
        ("right.set.nothing.depth", "1"),
        ("right.size", "8"),
        ("right.size", "1.5"),
        ("right.swept.gain", "1"),
        ("left", "unknown"),
        ("scene", "unknown"),
        ("point", "2,x"),
    ],
)
def test_a_wrong_value_is_refused_by_its_key(opened, rgbd, key, text):
    answer = opened(rgbd).ask({"right.set.weights.color": "0.5", key: text}).answer
    assert (answer["kind"], answer["key"]) == ("refused", key)


def test_a_weight_that_says_default_has_the_value_that_it_stands_for(opened, rgbd):
    graph = multicue().add_cue(cut, weight=2)
    page = opened(rgbd, graph, size=48).go({"left.output": "weights"})
    before, defaults = page["left"]["table"], page["weights"]["defaults"]
    assert list(defaults) == ["weights.color", "weights.depth"]
    after = page.go({f"right.set.{key}": text for key, text in defaults.items()})["left"]["table"]
    assert np.allclose(*([float(row[1]) for row in own[1:]] for own in (before, after)), atol=0.005)


def test_every_built_in_parameter_has_a_field_whose_default_is_its_value():
    graphs = [make() for make in GRAPHS.values()]
    nodes = {name: graph for graph in graphs for name in graph.nodes}
    for name, graph in nodes.items():
        for field in json.loads(json.dumps(_fields(graph, name))):
            (value,) = settings_of([f"key={field['default'] or 'none'}"]).values()
            edited = graph.set(name, **{field["name"]: value})
            assert edited.describe()["nodes"][name][0] == graph.describe()["nodes"][name][0]
    assert {"weights", "regions", "semantic_map"} <= {k for k in nodes if _fields(nodes[k], k)}


@given(
    st.text("a1. =,'\"$é\\[")
    | st.sampled_from(["true", "1", "None", "auto"])
    | st.floats(allow_nan=False)
    | st.integers()
    | st.none()
    | st.booleans()
)
def test_copied_options_give_the_same_value(value):
    (_, setting) = shlex.split(as_options(None, {"a.b": value}, 400))
    found = settings_of([setting])["a.b"]
    assert found == value and type(found) is type(value)


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe("dilf", {"regions.compactness": 5, "depth.near": "dark"}),
        Recipe("stereo", color_model="ft"),
        Recipe("multicue", {"choice.points": [[3, 4]]}, fusion="sacs"),
    ],
)
def test_copied_python_builds_the_same_graph(recipe):
    names = {"lfgraph": lfgraph}
    exec(as_python(recipe, recipe.settings, 200), names)
    assert names["graph"].describe() == recipe.build().describe() and names["size"] == 200


def test_a_notebook_without_the_extra_is_told_what_to_install(rgbd, monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    lfgraph.explore(rgbd)
    monkeypatch.setattr("lfgraph.report.explorer.opening.in_notebook", lambda: True)
    with pytest.raises(lfgraph.LfgraphError, match=r"\[explore\]"):
        lfgraph.explore(rgbd)


def test_the_command_opens_a_run_with_its_own_graph_unless_one_is_named(run, out, monkeypatch):
    served = []
    monkeypatch.setattr(
        "lfgraph.report.explorer.app.Explorer.serve", lambda own, *_, **__: served.append(own)
    )
    run("ft")
    cli("explore", out, "--set", "depth.near=dark")
    cli("explore", out, "--graph", "multicue")
    own, named = (explorer.graph for explorer in served)
    assert "weights" in named and "weights" not in own
    assert own.nodes["depth"][0].parameters["near"] == "dark"


def test_a_runs_graph_file_is_imported_only_if_it_is_named(opened, run, out, tmp_path, caplog):
    name = write_graph(
        tmp_path, "all_focus[..., 0] > level\nopen(f'{__file__}.imported', 'w').close()"
    )
    run(name)
    (imported := tmp_path / "mine.py.imported").unlink()
    page = opened(out).go({"tab": "settings"})
    assert f"--graph {name}" in caplog.text and f"--graph {name}" in str(page["remarks"])
    assert page.ask({"right.set.cut.level": 1}).answer["kind"] == "refused"
    assert not imported.exists()
    assert "cut" in opened(out, name).explorer.graph and imported.exists()
