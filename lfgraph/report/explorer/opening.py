"""The entry point `explore`."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.util import find_spec

import xarray as xr

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.errors import LfgraphError, how_to_install
from lfgraph.files.place import PathLike
from lfgraph.io.search import Inputs
from lfgraph.jobs.stored_run import Run
from lfgraph.recipes.recipe import Recipe
from lfgraph.report.explorer.app import Explorer
from lfgraph.report.explorer.methods import StoredMethod
from lfgraph.report.explorer.source import source_maker
from lfgraph.report.notebooks import in_notebook


def explore(
    data: Inputs | xr.DataArray | Run | Sequence[Run | PathLike] | Mapping[str, Run | PathLike],
    graph: Graph | Recipe | str | None = None,
    *,
    size: int | None = None,
    sweep: Mapping[str, Iterable[object]] | None = None,
    cache: CacheLike = True,
) -> Explorer:
    """Look at any output of a graph or a run, edit its settings, and compare it on all scenes.

    Make it the last line of a notebook's cell, which needs the extra `explore`. In a script, call
    its method `serve()`, which opens it in a browser. docs/explorer.md describes it.

    Parameters
    ----------
    data : Scene, DataSet, DataArray, Run or path, or a list or dict of runs
        What to explore. After the first run, a folder of maps may stand for one. A dict names them.
    graph : Graph or str, optional
        A graph, which may be swept; the name of a built-in one; or "file.py:function". By default
        it is `multicue`, or for a run the built-in graph that made it.
    size : int, optional
        The working size, in pixels. By default 400, or a run's own.
    sweep : dict, optional
        For "node.parameter", the values to try, as by `Graph.sweep`. Each gets a slider.
    cache : Cache, path or True
        Where the nodes' outputs are kept, so that after an edit only what follows it runs.

    Returns
    -------
    Explorer
        Its attribute `graph` is the graph with the settings that you changed, and `widget` is the
        Jupyter widget that a notebook displays.

    Examples
    --------
    >>> explorer = lfgraph.explore(lfgraph.demo_scene(side=64, grid=3))
    >>> explorer.graph.cues[0]
    'color'
    """
    if in_notebook() and not find_spec("anywidget"):
        raise LfgraphError(
            f"in a notebook, the explorer needs an extra; {how_to_install('explore')}."
        )
    sweeps = {setting: list(values) for setting, values in (sweep or {}).items()}
    explorer = Explorer(source_maker(data, graph, size, sweeps), as_cache(cache))
    stored = (own for own in explorer.source.methods.values() if isinstance(own, StoredMethod))
    for line in dict.fromkeys(own.why_no_graph for own in stored if own.stored.run is not None):
        if line:
            note(line, warning=True)
    return explorer
