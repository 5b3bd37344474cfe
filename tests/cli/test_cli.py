import subprocess
import sys

import pytest
from PIL import Image
from scenes import COMMAND, cli, load, write_views


@pytest.mark.cluster
def test_help_loads_nothing_heavy():
    script = """
import sys
from lfgraph.cli import main
sys.argv = ["lfgraph", "run", "--help"]
try:
    main()
finally:
    print(sorted({"dask", "numpy", "xarray", "cv2", "numba"} & set(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "--workers" in printed and printed.endswith("[]\n")


@pytest.mark.parametrize(
    ("options", "name", "line"),
    [((), "demo", "0.2 px: 0.0"), (("--stereo",), "motorcycle", "2 px: 0.1")],
)
def test_demo(tmp_path, options, name, line):
    assert line in cli("demo", "--out", tmp_path, *options).stdout
    assert Image.open(tmp_path / f"{name}-stages.png").width > 1000
    assert load(tmp_path / f"{name}-map.png").max() > 250


def test_info_says_what_it_found_and_what_it_cannot_use(small, tmp_path):
    write_views(tmp_path / "good", small.views)
    (write_views(tmp_path / "bad", small.views) / "1_2.png").unlink()
    result = cli("info", tmp_path)
    assert "good: 5x5 views of 96x96 uint8 (view grid)" in result.stdout
    assert result.exit_code == 1 and "row 1, column 2 is missing" in result.stderr


@pytest.mark.parametrize("graph", ["multicue", "tang2015", "sr"])
def test_show(rgbd, tmp_path, graph):
    assert cli("show", rgbd, "--scene", "s1", "--graph", graph, "--out", tmp_path).exit_code == 0
    assert load(tmp_path / "s1-stages.png").std() > 20


def test_graph_lists_and_draws(tmp_path):
    assert "tang2015" in cli("graph").stdout
    printed = cli(
        "graph", "multicue", "--set", "regions.region_size=90", "--out", tmp_path / "a.svg"
    ).stdout
    assert "regions.region_size=90" in printed and "= fusion(contrast, trusted_weights)" in printed
    assert (tmp_path / "a.svg").read_text().startswith("<svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "regions.sise=3"], "unknown parameter 'sise'"),
        (["--set", "regions"], "takes node.parameter=value"),
        (["--set", "proximity.sigma=nan"], "takes float"),
        (["--graph", "multique"], "did you mean 'multicue'"),
        (["--graph", "nowhere.py:f"], "no such file"),
        (["--graph", "{broken}:f"], "line 2: ZeroDivisionError"),
        (["--keep", "dept"], "did you mean 'depth'"),
        (["--write", "poster"], "unknown thing to write"),
        (["--color-model", "ft"], "no slot"),
        (["--params", "{broken}"], "not JSON"),
        (["--scenes", "nowhere.txt"], "no such file"),
        (["--shard", "3/2"], "a shard I/N"),
        (["--workers", "2", "--scheduler", "127.0.0.1:1"], "only one of"),
        (["--layout", "tiles"], "needs --grid"),
        (["--folder", "colour=x"], "unknown role"),
        (["nowhere/"], "no such file or folder"),
        (["bogus://a"], "Protocol not known"),
    ],
)
def test_a_wrong_call_gets_one_line(rgbd, tmp_path, options, message):
    (tmp_path / "broken.py").write_text("def f():\n    1 / 0\n")
    options = [option.format(broken=tmp_path / "broken.py") for option in options]
    result = cli("run", rgbd, "--out", tmp_path / "out", *options)
    assert result.exit_code == 2 and message in result.stderr and result.stderr.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_input_that_cannot_be_used_at_all(tmp_path):
    (tmp_path / "a.png").write_text("no picture")
    result = cli("run", tmp_path / "a.png", "--out", tmp_path / "out")
    assert result.exit_code == 2 and "a.png: it is empty, damaged or not a picture" in result.stderr


def test_a_scenes_warning_is_printed(rgbd, out, client):
    (rgbd / "depth/s1.png").unlink()
    result = cli(
        "run", rgbd, "--graph", "ft", "--out", out, "--scheduler", client.scheduler.address
    )
    assert "warning: s1: " in result.stderr and "no partner" in result.stderr


@pytest.mark.cluster
def test_what_a_users_graph_file_leaves_is_finalized(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import os, lfgraph\n"
        "class Log:\n"
        "    def __del__(self, write=os.write): write(1, b'closed')\n"
        "lfgraph.log, graph = Log(), lfgraph.graphs.dilf\n"
        "lfgraph.log.itself = lfgraph.log\n"
    )
    printed = subprocess.check_output([*COMMAND, "graph", "mine.py:graph"], cwd=tmp_path)
    assert b"closed" in printed


@pytest.mark.parametrize("name", ["chroma", "plain"])
def test_a_node_in_place_of_a_graph_is_told_of_the_files_graphs(tmp_path, name):
    (tmp_path / "cues.py").write_text(
        "import lfgraph\n"
        "def plain(lab): return lab[..., 0]\n"
        "@lfgraph.node(pure=True)\n"
        "def chroma(lab): return lab[..., 1]\n"
        "mine = lfgraph.graphs.multicue().add_cue(chroma, 0.2)\n"
        "def make(): return mine\n"
    )
    said = cli("graph", f"{tmp_path}/cues.py:{name}").stderr
    assert "is a node and not a graph" in said and said.endswith("graphs: mine, make.\n")


@pytest.mark.parametrize(
    ("words", "form"),
    [
        ("--point 300 40", "X,Y"),
        ("--exclude 300, 40", "X,Y"),
        ("--box 1 2 30 40", "L,T,R,B"),
        ("--intrinsics 525 525 320 240", "FX,FY,CX,CY"),
    ],
)
def test_numbers_with_spaces_are_not_taken_for_files(rgbd, out, words, form):
    result = cli("detect", rgbd, "--out", out, *words.split())
    assert result.exit_code == 2 and f"{words.split()[0]} takes {form}" in result.stderr
