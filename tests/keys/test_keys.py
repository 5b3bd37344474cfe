"""Two computations that can differ never share a key, and an unchanged one keeps its key."""

import dataclasses
import os
import subprocess
import sys
import threading
import types
from importlib import invalidate_caches
from pathlib import Path

import dask
import pytest
from scenes import disc

import lfgraph
from lfgraph.core.plan import Plan
from lfgraph.graphs import scene_graph
from lfgraph.keys.sources import environment_digest
from lfgraph.recipes.user_files import load_from_file

SCENE = lfgraph.scene_from_arrays(all_focus=disc(0)[0], depth=disc(0)[1])
HELPER = """
import functools, numba, numpy as np
SCALE = 2
TABLE = np.arange(3)
def plain(x): return x * SCALE + TABLE[0]
@numba.njit
def kernel(x): return x + 11
@functools.cache
def cached(x): return x + 13
class Tool:
    def use(self, x): return x + 17
def attribute(x): return x + 19
def minus(a, b): return a - b
"""
LATE = "def late(x): return x + 23"
GRAPH = '''
import dataclasses, functools, os, pathlib, types
import numpy as np
import key_helper
from key_helper import Tool, cached, kernel, minus, plain
from scipy.signal import convolve
from sklearn.preprocessing import FunctionTransformer
from lfgraph.graphs import multicue

@dataclasses.dataclass(slots=True)
class Slotted:
    f: object
class Lazy:
    @functools.cached_property
    def gain(self): return 31
def through(module, x): return module.attribute(x)
def tagged(x): return x * tagged.gain
tagged.gain = 37
SOFT, HARD = types.SimpleNamespace(gain=1), types.SimpleNamespace(gain=5)
MODES = {"soft": SOFT, "hard": HARD}
ACTIVE = SOFT
STEPS = [FunctionTransformer(lambda x: x + 41), types.SimpleNamespace(f=lambda x: x + 43),
         Slotted(lambda x: x + 47), np.vectorize(lambda x: x + 53), {"a", "b", "c"}]

def cue(depth, *, gain=29):
    """A docstring."""
    from key_late import late
    try:
        depth = depth + Lazy().gain
        depth = minus(a=depth, b=1)
    except ValueError:
        pass
    else:
        pass
    used = MODES, ACTIVE, STEPS, convolve, tagged, getattr(key_helper, "attr" + "ibute")
    return plain(depth) + kernel(1) + cached(1) + Tool().use(1) + through(key_helper, 1) + late(1)
def make(): return multicue().add_cue(cue, 0.1)
'''
MOVED = "        depth = minus(a=depth, b=1)\n    except ValueError:\n        pass\n    else:\n"
EDITS = [
    *((f"{n}", "4") for n in (11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53)),
    ("SCALE = 2", "SCALE = 3"),
    ("arange(3)", "ones(3)"),
    ("ACTIVE = SOFT", "ACTIVE = HARD"),
    ("scipy.signal", "scipy.ndimage"),
    ("minus(a, b): return a - b", "minus(b, a): return b - a"),
    (MOVED, "".join(MOVED.splitlines(True)[1:] + MOVED.splitlines(True)[:1])),
]


def keys_of(graph):
    plan = Plan(graph.compile(), SCENE)
    plan.key("saliency" if "saliency" in graph else "cue")
    return plan.keys


def written(folder, old="", new=""):
    for name, text in (("key_helper", HELPER), ("key_late", LATE), ("graph", GRAPH)):
        (folder / f"{name}.py").write_text(text.replace(old, new))
    return load_from_file(f"{folder}/graph.py:make")


def in_notebook(*cells):
    """Code that has no file."""
    names = {"__name__": "__main__"}
    for cell in cells:
        exec(compile(cell, f"<cell {id(names)}>", "exec"), names)
    return names


def key_of(cue, **parameters):
    return keys_of(scene_graph().add(lfgraph.wire(cue, "cue", **parameters)))["cue"]


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("key_helper", "key_late"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize(("old", "new"), EDITS)
def test_an_edit_changes_the_cues_key_and_none_before_it(tmp_path, old, new):
    assert old in HELPER + LATE + GRAPH
    before, after = keys_of(written(tmp_path)), keys_of(written(tmp_path, old, new))
    assert before["cue"] != after["cue"] and before["saliency"] != after["saliency"]
    assert all(before[name] == after[name] for name in ("regions", "depth", "depth_distance"))


@pytest.mark.parametrize(("old", "new"), [e for e in EDITS if e[0] in GRAPH])
def test_so_it_does_in_a_notebook(tmp_path, old, new):
    written(tmp_path)
    one, same, other = (
        key_of(in_notebook(text)["cue"]) for text in (GRAPH, GRAPH, GRAPH.replace(old, new))
    )
    assert one == same != other


@pytest.mark.parametrize(
    ("old", "new"), [("A docstring.", "Another."), ("def cue", "# why\n\n\ndef cue")]
)
def test_comments_and_docstrings_do_not_count(tmp_path, old, new):
    assert keys_of(written(tmp_path)) == keys_of(written(tmp_path, old, new))


def test_code_that_is_loaded_counts_though_its_file_has_moved_on(tmp_path):
    stale = written(tmp_path)
    (tmp_path / "key_helper.py").write_text(HELPER.replace("+ 19", "+ 4"))
    assert keys_of(stale)["cue"] != keys_of(written(tmp_path, "+ 19", "+ 4"))["cue"]


@pytest.mark.cluster
def test_keys_are_the_same_in_every_process_and_after_running(tmp_path):
    written(tmp_path)
    script = f"""
import lfgraph, sys
from lfgraph.core.plan import Plan
from lfgraph.graphs import stereo
from lfgraph.recipes.user_files import load_from_file
scene, graphs = lfgraph.demo_scene(side=48, grid=3), [stereo(), load_from_file("graph.py:make")]
exec({GRAPH!r})
for graph in (*graphs, make()):
    if sys.argv[1] == "2":
        Plan(graph.compile(), scene).compute("depth")
    print(Plan(graph.compile(), scene).key("saliency"))
"""
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", script, seed],
            env=os.environ | {"PYTHONHASHSEED": seed},
            cwd=tmp_path,
        )
        for seed in "12"
    )
    assert one == other and one.count(b"saliency-") == 3


def test_two_graphs_in_one_compute_keep_their_own_results():
    from sklearn.preprocessing import FunctionTransformer

    def lazy(function):
        model = FunctionTransformer(function)
        return (
            scene_graph()
            .add(lfgraph.wire(lambda depth: model.transform(depth), "cue"))
            .bind(SCENE)["cue"]
        )

    one, other = dask.compute(lazy(lambda x: x + 1), lazy(lambda x: x * 9))
    assert (one.max(), other.max()) == (2, 9)


def test_only_the_libraries_that_compute_count_by_version(tmp_path):
    def cue(depth):
        import some_library

        return some_library.f(depth)

    def keys_with(name, version):
        (tmp_path / f"site-packages/{name}.dist-info").mkdir(parents=True, exist_ok=True)
        (tmp_path / f"site-packages/{name}.py").touch()
        (tmp_path / f"site-packages/{name}.dist-info/METADATA").write_text(f"Version: {version}")
        invalidate_caches(), environment_digest.cache_clear()
        return key_of(lfgraph.node(pure=True)(cue)), key_of(cue)

    sys.path.append(str(tmp_path / "site-packages"))
    before = keys_with("some_library", 1)
    assert keys_with("unrelated", 1) == before
    after = keys_with("some_library", 2)
    assert after[0] == after[1] != before[0]
    assert keys_with("numpy", 99) == after  # it is hidden by the one that is imported
    sys.path.insert(0, sys.path.pop())
    moved = keys_with("numpy", 99)
    assert keys_with("rich", 99) == keys_with("jinja2", 99) == moved != after
    environment_digest.cache_clear()


@dataclasses.dataclass
class Settings:
    weights: object


@pytest.mark.parametrize(
    "kind",
    [
        str,
        Path,
        lambda file: [file],
        lambda file: file.parent,
        Settings,
        lambda file: types.SimpleNamespace(model=Settings({"file": str(file)})),
    ],
)
def test_a_file_that_a_parameter_of_a_pure_node_names_counts(tmp_path, kind):
    @lfgraph.node(pure=True)
    def cue(depth, *, weights=None):
        return depth

    (file := tmp_path / "w/a.txt").parent.mkdir()
    keys = []
    for changed in (file, tmp_path / "log.txt", file):
        changed.write_text("x" * len(keys))
        keys.append(key_of(cue, weights=kind(file)))
    assert keys[0] == keys[1] != keys[2]


def test_what_cannot_be_digested_is_never_reused():
    names = in_notebook("def cue(depth): return lock and depth")
    names["lock"] = threading.Lock()
    assert key_of(names["cue"]) != key_of(names["cue"])
    (problem,) = scene_graph().add(names["cue"]).compile().problems
    assert "nothing that follows cue is reused" in problem and "lock" in problem


def test_a_comment_above_an_annotated_class_does_not_count():
    cell = """
import dataclasses, typing
@dataclasses.dataclass
class Settings:
    gain: float = 1
class Pair(typing.NamedTuple):
    first: int = 1
def cue(depth): return depth * Settings().gain * Pair().first
"""
    assert key_of(in_notebook(cell)["cue"]) == key_of(in_notebook(f"# why\n{cell}")["cue"])


def test_of_our_own_source_only_what_computes_counts(monkeypatch):
    read, seen = Path.read_bytes, []
    monkeypatch.setattr(Path, "read_bytes", lambda file: seen.append(file) or read(file))
    environment_digest.__wrapped__()
    folders = {file.parent.name for file in seen}
    assert {"nodes", "image", "network"} <= folders and not folders & {"cli", "report"}


def test_awkward_code_travels_and_resumes(tmp_path, client, rgbd):
    written(tmp_path, "def cue", "import lfgraph\n@lfgraph.node(pure=True)\ndef cue")
    for computed in (4, 0):
        done = lfgraph.run_dataset(
            f"{tmp_path}/graph.py:make", rgbd, tmp_path / "out", client=client
        )
        assert len(done.computed) == computed and not done.failed
