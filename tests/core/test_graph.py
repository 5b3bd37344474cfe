import xml.etree.ElementTree as ElementTree

import numpy as np
import pytest
from scenes import compute, disc

import lfgraph
from lfgraph import Graph, GraphError, node, wire
from lfgraph.core.plan import Plan
from lfgraph.core.steps import needed
from lfgraph.graphs import multicue, scene_graph
from lfgraph.nodes.regions import grid_regions, region_means
from lfgraph.recipes.recipe import GRAPHS


@pytest.fixture
def scene():
    picture, depth, _ = disc(0)
    return lfgraph.scene_from_arrays(all_focus=picture, depth=depth)


@node()
def redness(lab, *, gain: float = 1.0):
    return gain * lab[..., 1]


def test_a_node_stays_a_plain_function():
    assert redness(np.ones((2, 2, 3)), gain=3).tolist() == [[3, 3], [3, 3]]


def test_edits_leave_the_graph_as_it_was():
    graph = multicue()
    before = graph.describe()
    edited = (
        graph.add_cue(redness, 0.2).set("regions", region_size=90).replace("regions", grid_regions)
    )
    assert graph.describe() == before != edited.describe()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            lambda g: g.set("regions", regionsize=9),
            "parameter 'regionsize'; did you mean 'region_size'",
        ),
        (lambda g: g.set("region", compactness=9), "node 'region'; did you mean 'regions'"),
        (lambda g: g.set("regions", region_size="big"), "regions.region_size takes int"),
        (
            lambda g: g.set("viewing_flow", method="best"),
            "viewing_flow.method takes dis or variational",
        ),
        (lambda g: g.add(wire(redness, lab="lba")), "redness: unknown input 'lba'"),
        (lambda g: g.add(wire(redness, "depth")), "'depth' is taken"),
        (
            lambda g: g.replace("depth", wire(redness, lab="fusion")),
            "cycle: (?=.*depth)(?=.*fusion)",
        ),
        (
            lambda g: g.replace("fusion", redness),
            r"fusion has dims \('region',\), but redness gives",
        ),
        (
            lambda g: g.add(wire(g.nodes["lab"][0], "other", all_focus="depth")),
            "needs dims .* but depth has",
        ),
        (lambda g: g.pin("depth", np.zeros(3)), "depth has dims"),
        (
            lambda g: g.replace("location", wire(g.nodes["location"][0], standing="standng")),
            "did you mean 'standing'",
        ),
        (lambda g: g.set("weights", color=-1), "weights.color takes float of 0 or more"),
        (lambda g: g.add_cue(redness, -0.1), "weights.redness takes float of 0 or more"),
        (lambda g: g.set("regions", region_size=1200.5), "takes int"),
        (lambda g: g.remove("lab"), "unknown input 'lab'"),
        (lambda g: g.add(wire(redness, lab="input_mask")), "unknown input 'input_mask'"),
    ],
)
def test_a_wrong_edit_is_named(edit, message):
    with pytest.raises(GraphError, match=message):
        edit(multicue())


def test_a_pin_of_the_wrong_size_is_refused_when_binding(scene):
    with pytest.raises(GraphError, match="depth has 5 along 'y'"):
        multicue().pin("depth", np.zeros((5, 5))).bind(scene)


def test_a_pin_cuts_off_what_came_before(scene):
    depth = np.random.default_rng(0).random((64, 80), np.float32)
    plan = Plan(multicue().pin("depth", depth).compile(), scene)
    assert len(needed(plan.steps, [plan.key("depth")])) == 1
    assert np.array_equal(plan.compute("depth")[0], depth)


def test_a_parameter_changes_the_keys_of_only_what_follows(scene):
    one, other = (
        Plan(g.compile(), scene) for g in (multicue(), multicue().set("proximity", sigma=0.5))
    )
    one.key("saliency"), other.key("saliency")
    changed = {name for name in one.keys if one.keys[name] != other.keys[name]}
    after = {
        "contrast",
        "fusion",
        "foreground",
        "optimized",
        "ranked",
        "region_saliency",
        "cell_evidence",
        "grown",
        "saliency",
    }
    assert changed == {"proximity", *after}


@node(dims=("region",))
def region_redness(lab, regions):
    return region_means(lab[..., 1], regions)


@node(dims=("region", "other_region"))
def pairwise_redness(lab, regions):
    means = region_means(lab[..., 1], regions)
    return np.abs(means[:, None] - means)


def test_a_cue_may_be_per_pixel_per_region_or_pairwise(scene):
    results = [
        compute(multicue().add_cue(cue, weight=0.25), scene, "weights", "dissimilarity", "saliency")
        for cue in (redness, region_redness, pairwise_redness)
    ]
    assert results[0][0] == pytest.approx(np.array([0.54 / 0.87, 0.33 / 0.87, 0.25]) / 1.25)
    assert not np.allclose(results[0][1], compute(multicue(), scene, "dissimilarity"), atol=0.01)
    for other in results[1:]:
        assert np.allclose(other[2], results[0][2], atol=1e-3)


def test_a_node_is_held_to_its_declaration(scene):
    def cropped(depth):
        return depth[1:]

    def scribbler(depth):
        depth[:] = 0

    graph = scene_graph().add(cropped, scribbler)
    with pytest.raises(GraphError, match=r"cropped gave shape \(63, 80\)"):
        compute(graph, scene, "cropped")
    with pytest.raises(ValueError, match="read-only"):
        compute(graph, scene, "scribbler")


def test_a_new_dim_needs_a_length(scene):
    def histogram(depth):
        return np.histogram(depth, 8)[0]

    with pytest.raises(GraphError, match="length of dim 'bin'"):
        scene_graph().add(node(dims=("bin",))(histogram)).bind(scene)
    result = scene_graph().add(node(dims=("bin",), sizes={"bin": 8})(histogram)).bind(scene)
    assert result["histogram"].sum() == 64 * 80


@pytest.mark.parametrize("name", GRAPHS)
def test_every_graph_draws_all_its_nodes(name):
    graph: Graph = GRAPHS[name]()
    drawn = {text.text for text in ElementTree.fromstring(graph._repr_svg_()).findall(".//{*}text")}
    assert drawn >= graph.nodes.keys()


def test_annotations_that_are_text_are_checked_too():
    names = {}
    exec(
        "from __future__ import annotations\n"
        "from lfgraph.nodes.dims import Plane\n"
        "def cue(depth: Plane, lab: OnlyForMypy, *, gain: float | None = 1): ...",
        names,
    )
    with pytest.raises(GraphError, match=r"cue\.gain takes float or None"):
        wire(names["cue"], gain="high")
    with pytest.raises(GraphError, match="cue needs dims"):
        scene_graph().add(wire(names["cue"], depth="lab"))


def test_a_whole_number_may_be_written_with_a_point():
    graphs = [multicue().set("regions", region_size=size) for size in (1200, 1200.0)]
    assert repr(graphs[0].describe()) == repr(graphs[1].describe())


@pytest.mark.parametrize("setting", [("grown", "threshold", 0), ("ranked", "alpha", 1)])
def test_a_value_that_would_divide_by_zero_is_refused(setting):
    with pytest.raises(GraphError, match=r"takes float in \[0.0001, 0.9999\]"):
        multicue().set(setting[0], **{setting[1]: setting[2]})
