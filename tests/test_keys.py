"""Two computations that can differ never share a key, and an unchanged one keeps its key."""

import subprocess
import sys
import threading

import dask
import numpy as np
import pytest
from scenes import disc

import lfgraph
from lfgraph.core.plan import Plan
from lfgraph.graphs import scene_graph
from lfgraph.graphs.user_files import load_from_file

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


def test_keys_are_the_same_in_every_process_and_after_running(tmp_path):
    written(tmp_path)
    script = f"""
import lfgraph, sys
from lfgraph.core.plan import Plan
from lfgraph.graphs import stereo
from lfgraph.graphs.user_files import load_from_file
scene, graphs = lfgraph.demo_scene(side=48, grid=3), [stereo(), load_from_file("graph.py:make")]
exec({GRAPH!r})
for graph in (*graphs, make()):
    if sys.argv[1] == "2":
        Plan(graph.compile(), scene).compute("depth")
    print(Plan(graph.compile(), scene).key("saliency"))
"""
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", script, seed], env={"PYTHONHASHSEED": seed}, cwd=tmp_path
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


def test_a_librarys_version_counts_wherever_it_is_imported(tmp_path):
    def cue(depth):
        import some_library

        return some_library.f(depth)

    (metadata := tmp_path / "site-packages/some_library-1.0.dist-info").mkdir(parents=True)
    sys.path.append(str(metadata.parent))
    before = key_of(cue)
    metadata.rename(metadata.with_name("some_library-1.1.dist-info"))
    assert key_of(cue) != before


@pytest.mark.parametrize(
    "path",
    [
        "'{0}/w/a.npy'",
        "HERE / 'w' / 'a.npy'",
        "f'{0}/w/{{name}}.npy'",
        "'w/a.npy'",
        "given",
        "folder + name",
    ],
)
def test_a_file_that_a_node_names_counts(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "w").mkdir()
    given = {"given": str(tmp_path / "w/a.npy"), "folder + name": "w/"}.get(path)
    cue = in_notebook(
        f"import numpy, pathlib; HERE = pathlib.Path({str(tmp_path)!r})",
        f"def cue(depth, *, given={given!r}, name='a'): folder = given; "
        f"return depth * numpy.load({path.format(tmp_path)})",
    )["cue"]
    np.save("w/a.npy", 1)
    before = key_of(cue)
    (tmp_path / "log.txt").write_text("this is no input")
    assert key_of(cue) == before
    np.save("w/a.npy", 2)
    assert key_of(cue) != before


def test_a_variable_that_a_node_names_counts(monkeypatch):
    cue = in_notebook("import os\ndef cue(depth): return depth * float(os.environ['GAIN'])")["cue"]
    monkeypatch.setenv("GAIN", "1")
    before = key_of(cue)
    monkeypatch.setenv("GAIN", "2")
    assert key_of(cue) != before


@pytest.mark.parametrize(
    ("body", "why"), [("lock and depth", "lock"), ("globals()['f'](depth)", "globals")]
)
def test_what_cannot_be_digested_is_never_reused(body, why):
    names = in_notebook(f"def cue(depth): return {body}")
    names["lock"] = threading.Lock()
    assert key_of(names["cue"]) != key_of(names["cue"])
    (doubt,) = scene_graph().add(names["cue"]).compile().doubts
    assert "nothing that follows cue is reused" in doubt and why in doubt


def test_awkward_code_travels_and_resumes(tmp_path, client, rgbd):
    written(tmp_path)
    for computed in (4, 0):
        done = lfgraph.run_dataset(
            f"{tmp_path}/graph.py:make", rgbd, tmp_path / "out", client=client
        )
        assert len(done.computed) == computed and not done.failed


@pytest.mark.parametrize(
    "path",
    [
        'Path(__file__).parent.parent / "data" / "k.txt"',
        'Path(__file__).parents[1] / "data" / f"{chr(107)}.txt"',
        'Path.cwd().parent / "data/k.txt"',
        'Path.home() / "project" / "data" / "k.txt"',
        'os.path.join(os.environ["MY_DATA"], "k.txt")',
    ],
)
def test_a_file_whose_path_is_built_from_pieces_counts(tmp_path, monkeypatch, path):
    code, data = tmp_path / "project/code", tmp_path / "project/data"
    code.mkdir(parents=True), data.mkdir()
    head = "import os\nfrom pathlib import Path\ndef make(): return cue\n"
    (code / "mine.py").write_text(f"{head}def cue(depth): return depth * len(open({path}).read())")
    monkeypatch.chdir(code)
    monkeypatch.setenv("HOME", str(tmp_path)), monkeypatch.setenv("MY_DATA", str(data))
    keys = []
    for name, text in (("k.txt", "1"), ("notes.md", "1"), ("k.txt", "22")):
        (data / name).write_text(text)
        keys.append(key_of(load_from_file(f"{code}/mine.py:make")))
    assert keys[0] == keys[1] != keys[2]
