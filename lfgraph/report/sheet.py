"""One sheet that shows every stage of one scene."""

import math

import networkx as nx
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.core.plan import Plan
from lfgraph.engine.runner import caller_restored
from lfgraph.files.own_files import check_writable
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.recipe import Recipe, as_recipe
from lfgraph.image.scaling import binary_mask
from lfgraph.report import figures
from lfgraph.report.panels import panels
from lfgraph.scenes.scene import WORKING_SIZE, Scene

COLUMNS = 6
#: Steps of bookkeeping, and copies of what is shown anyway.
HIDDEN = {"working_views", "lab", "picture", "sharpness", "focusness", "color_index"}
HIDDEN |= {"region_color", "on_border", "region_saliency", "conductance", "cell_features"}


@caller_restored()
def show(
    scene: Scene,
    graph: Graph | Recipe | str = "multicue",
    out: PathLike | Place | None = None,
    *,
    size: int = WORKING_SIZE,
    cache: CacheLike = None,
) -> xr.Dataset:
    """Compute the stages that lead to a scene's map, and draw them on one sheet.

    Parameters
    ----------
    scene : Scene
    graph : Graph or str
        A graph, the name of a built-in one, or "file.py:function".
    out : path, optional
        A .png, .pdf or .svg file, or a folder for `<scene>-stages.png`.
    size : int
        The working size: the long side is scaled down to this many pixels.
    cache : Cache, path or True, optional
        Keep every node's output, so that after an edit only what follows it runs again.

    Returns
    -------
    Dataset
        The stages, as `Graph.bind` shows them. The attribute `sheet` is the file.

    Examples
    --------
    >>> stages = lfgraph.show(lfgraph.demo_scene(side=64, grid=3), "ft", "stages.png")
    >>> list(stages)[-2:]
    ['color_saliency', 'saliency']
    """
    graph, _ = as_recipe(graph)
    place = Place.at(out or ".")
    if not place.suffix or (place.exists() and place.stat().is_folder):
        place /= f"{scene.name}-stages.png"
    figures.check_format(place)
    plan = Plan(graph.compile(), scene, size)
    check_writable(
        place, [*scene.files, *(file for f in plan.program.functions for file in f.files)]
    )
    plan.key("saliency")
    used = plan.ancestors("saliency") | {"all_focus"}
    order = nx.lexicographical_topological_sort(graph.digraph, key=[*graph.digraph].index)
    lazy = graph.bind(scene, size=size, cache=cache)
    names = [n for n in order if n in used - HIDDEN and any(True for _ in panels(n, lazy[n]))]
    result = lazy[names].compute()

    pictures = {title: a.values for name in names for title, a in panels(name, result[name])}
    if "regions" in pictures and "all_focus" in pictures:
        pictures["regions"] = _outlined(pictures["all_focus"], pictures["regions"])
    if "mask" in scene:
        pictures["mask"] = binary_mask(*scene.frames["mask"])
    figures.save(sheet(pictures, scene.name), place)
    return result.assign_attrs(sheet=str(place))


def sheet(pictures: dict[str, np.ndarray], title: str, columns: int = COLUMNS) -> Figure:
    columns = min(columns, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    height, width = next(iter(pictures.values())).shape[:2]
    inches = (2 * columns, rows * (2 * min(height / width, 2) + 0.4) + 0.3 * bool(title))
    figure = Figure(inches, layout="constrained")
    if title:
        figure.suptitle(title, parse_math=False)
    for index, (name, picture) in enumerate(pictures.items(), 1):
        axes = figure.add_subplot(rows, columns, index)
        if picture.dtype == bool and 0 < picture.sum() < 20:  # single pixels would not show
            axes.plot(*np.nonzero(picture)[::-1], "ro", markersize=5, clip_on=False)
        is_result = name in ("saliency", "mask") or picture.dtype == bool
        if picture.ndim == 3 and picture.dtype != np.uint8:
            picture = (picture - picture.min()) / (np.ptp(picture) or 1)
        axes.imshow(picture, cmap="gray" if is_result else "viridis")
        if picture.ndim == 2 and not is_result:  # or noise could not be told from signal
            name += f"\n{np.nanmin(picture):.3g} to {np.nanmax(picture):.3g}"
        axes.set_title(name, fontsize=9, parse_math=False)
        axes.set_axis_off()
    return figure


def _outlined(picture: np.ndarray, regions: np.ndarray) -> np.ndarray:
    edge = (
        np.diff(regions, axis=0, prepend=regions[:1]) | np.diff(regions, prepend=regions[:, :1])
    ) != 0
    return np.where(edge[..., None], np.uint8(255), picture)
