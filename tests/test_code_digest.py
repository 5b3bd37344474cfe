"""A node's key follows its code and all that the code reaches, and nothing else."""

import subprocess
import sys

import pytest

from lfgraph.core.code import digest
from lfgraph.graphs.user_files import load_from_file

HELPER = """
import functools, numba, numpy as np
SCALE = 2
TABLE = np.arange(3)
def plain(x): return x * SCALE + TABLE[0]
def unused(x): return x + 7
@numba.njit
def kernel(x): return x + 11
@functools.cache
def cached(x): return x + 13
class Tool:
    def use(self, x): return x + 17
def attribute(x): return x + 19
"""
LATE = "def late(x): return x + 23"
GRAPH = '''
import digest_helper
from digest_helper import Tool, cached, kernel, plain
def cue(x, *, gain=29):
    """A docstring."""
    from digest_late import late
    return plain(x) + kernel(x) + cached(x) + Tool().use(x) + digest_helper.attribute(x) + late(x)
def make(): return cue
'''


def digest_with(folder, old="", new=""):
    for name, text in (("digest_helper", HELPER), ("digest_late", LATE), ("graph", GRAPH)):
        (folder / f"{name}.py").write_text(text.replace(old, new))
    return digest(load_from_file(f"{folder}/graph.py:make"))


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in ("digest_helper", "digest_late"):
        sys.modules.pop(name, None)


@pytest.mark.parametrize("old", ["= 2\n", "(3)", "+ 11", "+ 13", "+ 17", "+ 19", "+ 23", "=29"])
def test_an_edit_to_anything_reached_changes_the_digest(tmp_path, old):
    edited = "".join("4" if character.isdigit() else character for character in old)
    assert digest_with(tmp_path) != digest_with(tmp_path, old, edited)


@pytest.mark.parametrize(
    ("old", "new"),
    [("+ 7", "+ 8"), ("A docstring.", "Another."), ("def cue", "# why\n\n\ndef cue")],
)
def test_other_edits_do_not(tmp_path, old, new):
    assert digest_with(tmp_path) == digest_with(tmp_path, old, new)


def test_keys_are_the_same_in_every_process_and_after_running():
    script = """
import lfgraph, sys
from lfgraph.core.plan import Plan
from lfgraph.graphs import multicue, stereo
scene = lfgraph.demo_scene(side=48, grid=3)
for graph in (multicue, stereo):
    if sys.argv[1] == "2":
        Plan(graph(), scene).compute("saliency")
    print(Plan(graph(), scene).key("saliency"))
"""
    one, other = (
        subprocess.check_output([sys.executable, "-c", script, seed], env={"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert one == other and one.startswith(b"saliency-")
