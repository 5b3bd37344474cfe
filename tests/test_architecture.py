import ast
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
ROOMS = ["core", "io", "nodes", "graphs", "evaluate", "run", "experiments", "report", "cli"]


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
