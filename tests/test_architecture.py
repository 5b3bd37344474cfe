import ast
import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROOMS = ["core", "io", "nodes", "graphs", "run", "evaluate", "experiments", "report", "cli"]


def imports(room):
    for file in (ROOT / "lfgraph" / room).resolve().rglob("*.py"):
        for statement in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(statement, ast.ImportFrom):
                yield file.name, statement.module.split(".")
            elif isinstance(statement, ast.Import):
                yield from ((file.name, alias.name.split(".")) for alias in statement.names)


@pytest.mark.parametrize("room", ROOMS)
def test_imports_run_one_way(room):
    found = [
        (file, module[1]) for file, module in imports(room) if module[0] == "lfgraph" and module[1:]
    ]
    assert found and not [item for item in found if item[1] in ROOMS[ROOMS.index(room) + 1 :]]


def test_nodes_know_nothing_of_dask_or_xarray():
    assert not {module[0] for _, module in imports("nodes")} & {"dask", "distributed", "xarray"}


def test_the_node_reference_is_current():
    made = runpy.run_path(ROOT / "docs/make.py")["node_reference"]()
    assert made == (ROOT / "docs/nodes.md").read_text("utf-8"), "run python docs/make.py"


def test_every_public_name_loads():
    import lfgraph

    assert all(getattr(lfgraph, name).__name__ == name for name in lfgraph.__all__)


def test_a_wheel_holds_every_file_under_one_name(tmp_path):
    for name in ("lfgraph", "nodes", "graphs"):
        shutil.copytree(ROOT / name, tmp_path / name, True, shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {
        str(Path(folder, name).relative_to(tmp_path))
        for folder, _, names in os.walk(tmp_path / "lfgraph", followlinks=True)
        for name in names
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(*tmp_path.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
