import ast
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = {"lfgraph": "lfgraph", "nodes": "lfgraph/nodes", "graphs": "lfgraph/graphs"}
#: Each imports only from those before it.
PACKAGES = """_version errors progress files keys image scenes core io results network nodes
    graphs recipes engine jobs evaluate report experiments cli __main__""".split()


def source_files():
    """Each file of the package, by its name in a wheel."""
    return {
        Path(installed, file.relative_to(ROOT / folder)): file
        for folder, installed in FOLDERS.items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }


def modules():
    """Each of our files, with all that it imports: at its top, late, or only for types."""
    found = {}
    for installed, file in source_files().items():
        if file.suffix == ".py":
            name = ".".join(installed.with_suffix("").parts).removesuffix(".__init__")
            found[name] = set()
            for statement in ast.walk(ast.parse(file.read_text("utf-8"))):
                if isinstance(statement, ast.ImportFrom):
                    found[name] |= {f"{statement.module}.{alias.name}" for alias in statement.names}
                elif isinstance(statement, ast.Import):
                    found[name] |= {alias.name for alias in statement.names}
    return {
        k: {n if n in found else n.rpartition(".")[0] or n for n in v} for k, v in found.items()
    }


MODULES = modules()


def test_no_files_import_each_other_in_a_circle():
    assert len(MODULES) > 100 and not list(nx.simple_cycles(nx.DiGraph(MODULES)))


def test_packages_import_one_way():
    def rank(module):
        return PACKAGES.index(module.split(".")[1])

    edges = [(a, b) for a, v in MODULES.items() for b in v if b.startswith("lfgraph.") and "." in a]
    assert edges and not [(a, b) for a, b in edges if rank(b) > rank(a)]


def test_private_modules_stay_in_their_package():
    private = [(a, b) for a, v in MODULES.items() for b in v if re.match(r"lfgraph\..*\._", b)]
    assert private and not [(a, b) for a, b in private if not a.startswith(b.partition("._")[0])]


def test_nodes_know_nothing_of_dask_or_xarray():
    used = {b.partition(".")[0] for a, v in MODULES.items() if ".nodes" in a for b in v}
    assert "cv2" in used and not used & {"dask", "distributed", "xarray"}


def test_the_source_has_no_symlinks():
    """A zip, and a clone on Windows, hold a text file in a symlink's place."""
    assert not [path for name in FOLDERS for path in (ROOT / name).rglob("*") if path.is_symlink()]


@pytest.mark.cluster
def test_a_copy_of_the_checkout_imports_its_own_nodes(tmp_path):
    for name in FOLDERS:
        shutil.copytree(ROOT / name, tmp_path / name)
    script = "import lfgraph.nodes; print(lfgraph.nodes.__file__)"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert Path(found.strip()) == tmp_path / "nodes/__init__.py"


@pytest.mark.wheel
def test_a_wheel_holds_every_file_under_one_name(tmp_path):
    for name in FOLDERS:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    expected = {installed.as_posix() for installed in source_files()}
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(*tmp_path.glob("dist/*.whl")) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
