"""`help()` is enough: every public name is documented, and its example runs."""

import doctest
import inspect
import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import lfgraph
from lfgraph.nodes.view_geometry import epipolar_images

DOCS = Path(__file__).parents[2] / "docs"
MAKE = runpy.run_path(DOCS / "make.py")
PUBLIC = {
    name: value
    for module in (lfgraph, lfgraph.graphs)
    for name in module.__all__
    if callable(value := getattr(module, name))
}
METHODS = {
    f"{owner.__name__}.{name}": function
    for owner in (lfgraph.Graph, lfgraph.graphs.CueGraph, lfgraph.Run)
    for name, function in vars(owner).items()
    if "Returns\n" in (function.__doc__ or "") and inspect.isfunction(function)
}
FUNCTIONS = {k: v for k, v in (PUBLIC | METHODS).items() if inspect.isfunction(v)}
NODES = [node for nodes in MAKE["nodes_by_module"]().values() for node in nodes]
EXAMPLES = PUBLIC | METHODS | {"lfgraph": lfgraph, "epipolar_images": epipolar_images}
NEEDS = {"train": "torch", "torch_dataset": "torch", "TorchDataset": "torch"}


@pytest.mark.parametrize("function", [*FUNCTIONS.values(), *NODES], ids=lambda f: f.__name__)
def test_every_argument_and_result_is_described(function):
    text = inspect.getdoc(function)
    described = {
        w for head in re.findall(r"(?m)^(\S.*?)(?: :.*)?$", text) for w in head.split(", ")
    }
    taken = {*inspect.signature(function).parameters} - {"self"}
    assert taken <= {name.lstrip("*") for name in described} and "\nReturns\n---" in text
    if function in NODES:
        assert f"{function.node.name} : ndarray ({', '.join(function.node.dims)})" in text
    else:
        assert ">>> " in text


@pytest.mark.parametrize("name", [k for k, v in EXAMPLES.items() if ">>> " in v.__doc__])
def test_example(name, client, tmp_path, monkeypatch):
    if name in NEEDS and not find_spec(NEEDS[name]):
        pytest.skip(f"{NEEDS[name]} is not installed")
    monkeypatch.chdir(tmp_path)
    names = {"lfgraph": lfgraph, "np": np, "client": client}
    test = doctest.DocTestParser().get_doctest(EXAMPLES[name].__doc__, names, name, None, 0)
    results = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test)
    assert results.attempted and not results.failed


@pytest.mark.parametrize(("page", "make"), [("nodes", "node_reference"), ("api", "api_reference")])
def test_the_reference_is_current(page, make):
    assert MAKE[make]() == (DOCS / f"{page}.md").read_text("utf-8"), "run python docs/make.py"


def test_the_reference_has_every_public_name():
    listed = {
        name.rpartition(".")[2] for names in MAKE["TOPICS"].values() for name in names.split()
    }
    assert listed == PUBLIC.keys()


def test_the_modules_that_0_1_0_documented_are_there():
    documented = """color_models.boolean_maps color_models.frequency color_models.global_contrast
        color_models.manifold_ranking color_models.saliency_filters depth disparity distances
        flow_cues focus fusion learned_fusion location nearness object_evidence object_location
        pictures random_walk refinement refocus regions registration saved_maps segmentation
        semantic.outline semantic.saliency stereo_matching
        view_geometry"""
    assert set(documented.split()) <= MAKE["nodes_by_module"]().keys()
