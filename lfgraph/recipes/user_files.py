"""A graph from a file of the user's."""

import inspect
import runpy
import sys
import traceback
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from lfgraph.core.graph import Graph
from lfgraph.core.node import Node
from lfgraph.errors import GraphError, LfgraphError, some, unknown
from lfgraph.keys.sources import from_source, is_users, paths_of

MODULE = "lfgraph_user_graph"


@from_source()
def load_from_file(words: str, is_called: bool = True) -> Any:
    """Call or give the function in "file.py:function". Modules beside it can be imported."""
    file, function = file_and_function(words)
    if not file.is_file():
        raise GraphError(f"{file}: no such file.")
    for name in _modules_beside(file):  # they may have been edited, or come from another folder
        del sys.modules[name]
    sys.path[:] = [str(file.parent), *(path for path in sys.path if path != str(file.parent))]
    invalidate_caches()
    try:
        names = runpy.run_path(str(file), run_name=MODULE)
        if function not in names:
            own = [k for k, v in names.items() if getattr(v, "__module__", "") == MODULE]
            known = _graphs_among(names) if is_called else own
            raise GraphError(f"{file}: {unknown('function', function, known)}")
        if is_called and _is_node(names[function]):
            graphs = some(_graphs_among(names)) or (
                f"none; add one, such as mine = lfgraph.graphs.multicue().add_cue({function}, 0.2)"
            )
            raise GraphError(
                f"{file}: {function} takes arguments, so it is a node and not a graph. "
                f"The file's graphs: {graphs}."
            )
        return names[function]() if is_called and callable(names[function]) else names[function]
    except LfgraphError:
        raise
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)
        ]
        where = f"{file}, line {lines[-1]}" if lines else file
        raise GraphError(f"{where}: {type(error).__name__}: {error}") from error


def _is_node(value: Any) -> bool:
    """Whether it is a node, or a function that cannot be called without arguments."""
    if not callable(value) or isinstance(value, Node):
        return isinstance(value, Node)
    try:
        inspect.signature(value).bind()
    except TypeError:
        return True
    return False


def _graphs_among(names: dict[str, Any]) -> list[str]:
    """A file's graphs, and its own functions that may make one."""
    return [
        name
        for name, value in names.items()
        if isinstance(value, Graph)
        or (inspect.isfunction(value) and value.__module__ == MODULE and not _is_node(value))
    ]


def files_behind(words: str) -> set[Path]:
    """The file of "file.py:function", and those beside it that have been imported."""
    file, _ = file_and_function(words)
    return {file, *(Path(path) for name in _modules_beside(file) for path in paths_of(name))}


def _modules_beside(file: Path) -> list[str]:
    beside = {path.stem for path in file.parent.glob("*")} - {"__main__"}
    return [
        name for name in list(sys.modules) if name.partition(".")[0] in beside and is_users(name)
    ]


def file_and_function(words: str) -> tuple[Path, str]:
    file, _, function = words.rpartition(".py")
    if not function.startswith(":"):
        raise GraphError(f"name the function that makes the graph: {file}.py:FUNCTION.")
    return Path(f"{file}.py").resolve(), function[1:]


def graph_from_file(words: str) -> Graph:
    graph = load_from_file(words)
    if not isinstance(graph, Graph):
        raise GraphError(f"{words} gave {type(graph).__name__}, not a Graph.")
    return graph
