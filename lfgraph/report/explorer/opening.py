"""The entry point `explore`, which needs the `explore` extra."""

from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING

import xarray as xr

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.errors import LfgraphError
from lfgraph.io.search import Inputs
from lfgraph.jobs.stored_run import Run
from lfgraph.recipes.recipe import Recipe
from lfgraph.report.explorer.source import source_of
from lfgraph.report.notebooks import in_notebook

if TYPE_CHECKING:
    from lfgraph.report.explorer.app import Explorer


def explore(
    data: Inputs | Run | xr.DataArray,
    graph: Graph | Recipe | str | None = None,
    *,
    size: int | None = None,
    sweep: Mapping[str, Iterable[object]] | None = None,
    cache: CacheLike = True,
) -> "Explorer":
    """Look at any output of a graph, with sliders, refocusing and editable parameters.

    Make it the last line of a notebook's cell. In a script, call its method `serve()`, which opens
    it in a browser. It needs the extra `explore`, and docs/explorer.md describes it.

    Parameters
    ----------
    data : Scene, DataSet, Run, DataArray or path
        What to explore. Only the displayed outputs of the displayed scene are computed.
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
        A Panel component. Its attribute `graph` is the graph with the settings that you changed.

    Examples
    --------
    >>> explorer = lfgraph.explore(lfgraph.demo_scene(side=64, grid=3))
    >>> explorer.graph.cues[0]
    'color'
    """
    if not find_spec("panel"):
        raise LfgraphError("the explorer needs lfgraph's extra: pip install 'lfgraph[explore]'.")
    source = source_of(data, graph, size, sweep or {})
    for line in source.warnings:
        note(line, warning=True)
    import panel as pn

    from lfgraph.report.explorer.app import Explorer

    if in_notebook():
        pn.extension(inline=True)  # or the page would fetch its scripts from the network
    return Explorer(source, as_cache(cache))
