import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.cluster
EXAMPLES = Path(__file__).parents[2] / "examples"
PRINTS = {
    "own_cue.py": "texture",
    "inspect_lazily.py": "regions: ",
    "on_a_cluster.py": "demo3 mean depth",
}


@pytest.mark.parametrize(
    "name", sorted({path.name for path in EXAMPLES.glob("*.py")} - {"own_network.py"})
)
def test_script(name, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    printed = subprocess.check_output([sys.executable, EXAMPLES / name], cwd=tmp_path, text=True)
    assert PRINTS[name] in printed


@pytest.mark.torch
@pytest.mark.network
def test_the_network_on_fewer_scenes(tmp_path):
    script = (EXAMPLES / "own_network.py").read_text()
    assert len(script.splitlines()) <= 40
    for full, few in (("range(40)", "range(2)"), ("folds=4, epochs=50", "folds=2, epochs=1")):
        assert full in script
        script = script.replace(full, few)
    (tmp_path / "script.py").write_text(script)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    rows = [line.split(" & ")[:2] for line in printed.splitlines()[4:7]]
    assert rows == [["FocusNet", "2"], ["multicue", "2"], ["semantic", "2"]]


def test_a_script_without_a_main_guard_starts_its_own_cluster(tmp_path, rgbd):
    (tmp_path / "script.py").write_text(
        "import lfgraph\n"
        "def shade(lab):\n"
        "    import multiprocessing\n"
        "    assert 'Dask Worker' in multiprocessing.current_process().name\n"
        "    return lab[..., 0]\n"
        "graph = lfgraph.graphs.multicue().add_cue(shade, 0.1)\n"
        "print(lfgraph.run_dataset(graph, 'set', 'out', workers=1))\n"
    )
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.startswith("4 done") and printed.count("\n") == 1


def test_the_notebook(tmp_path):
    import nbclient
    import nbformat

    pytest.importorskip("anywidget", reason="the extra `explore` is not installed")
    notebook = nbclient.execute(nbformat.read(EXAMPLES / "walk.ipynb", 4), cwd=str(tmp_path))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    kinds = {kind for output in outputs for kind in output.get("data", ())}
    assert {"image/svg+xml", "image/png", "application/vnd.jupyter.widget-view+json"} <= kinds
    assert "tuned: warmth" in (tmp_path / "walk/report/report.html").read_text("utf-8")
    ran = next(text for output in outputs if (text := output.get("text", "")).startswith("ran:"))
    assert "fusion" in ran and "flow" not in ran
