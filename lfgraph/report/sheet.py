"""`show`: one sheet with every stage of a scene, or with any array."""

from collections.abc import Iterable

import networkx as nx
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from lfgraph.core.cache import CacheLike
from lfgraph.core.graph import Graph
from lfgraph.engine.runner import caller_restored
from lfgraph.errors import InputError
from lfgraph.files.own_files import check_writable
from lfgraph.files.place import PathLike, Place
from lfgraph.image.scaling import binary_mask
from lfgraph.recipes.recipe import Recipe, as_recipe
from lfgraph.report import figures
from lfgraph.report.arrays import labels_of, outline, unpadded
from lfgraph.report.notebooks import in_notebook
from lfgraph.report.panels import facets, panels, sheet
from lfgraph.scenes.scene import WORKING_SIZE, Scene

#: Outputs left off the sheet: intermediate steps, and duplicates of what is shown.
HIDDEN = """working_views working_stack lab picture sharpness focusness color_index region_color
    on_border region_saliency conductance cell_features focus_gain""".split()


@caller_restored()
def show(
    scene: Scene | xr.DataArray | xr.Dataset,
    graph: Graph | Recipe | str = "multicue",
    out: PathLike | Place | None = None,
    *,
    size: int = WORKING_SIZE,
    cache: CacheLike = None,
) -> xr.Dataset | None:
    """Draw the stages that lead to a scene's map on one sheet, or draw any array.

    Pictures are upright, with square pixels and a colour scale that fits their values. A notebook
    displays the sheet. Elsewhere, or where `out` is given, it is written to a file.

    Parameters
    ----------
    scene : Scene, DataArray or Dataset
        An array, such as one that `Graph.bind` gives, gets a panel for up to 12 positions along a
        further dim, and only those are computed. For a Dataset, its pictures are drawn.
    graph : Graph or str
        For a scene: a graph, the name of a built-in one, or "file.py:function". Of a swept
        graph, the sheet has the stages of the first values, and the map of each.
    out : path, optional
        A .png, .pdf or .svg file, or a folder for `<scene>-stages.png` or `<array>-sheet.png`.
        Outside a notebook, it is the working folder by default.
    size : int
        The working size: the long side is scaled down to this many pixels.
    cache : Cache, path or True, optional
        Keep every node's output, so that after an edit only what follows it runs again.

    Returns
    -------
    Dataset or None
        For a scene, the stages as `Graph.bind` gives them. If a file was written, the attribute
        `sheet` holds its path.

    Examples
    --------
    >>> stages = lfgraph.show(lfgraph.demo_scene(side=64, grid=3), "ft", "stages.png")
    >>> list(stages)[-2:]
    ['color_saliency', 'saliency']
    >>> lfgraph.show(stages["saliency"], out="map.png")
    """
    if isinstance(scene, Scene):
        return show_stages(scene, graph, out, size, cache)
    if not isinstance(scene, xr.DataArray | xr.Dataset):
        raise InputError(
            f"show takes a scene or labelled arrays, not a {type(scene).__name__}; "
            "open a path with open_scene, and choose a scene of a data set by its name."
        )
    if graph != "multicue":
        raise InputError("an array is drawn as it is, with no graph; name a file with out=.")
    name = scene.name if isinstance(scene, xr.DataArray) else scene.attrs.get("scene")
    place = _file(out, f"{name or 'array'}-sheet.png")
    _deliver(facets(scene) if isinstance(scene, xr.DataArray) else _pictures_of(scene), place)
    return None


def show_stages(
    scene: Scene,
    graph: Graph | Recipe | str,
    out: PathLike | Place | None,
    size: int = WORKING_SIZE,
    cache: CacheLike = None,
) -> xr.Dataset:
    graph, _ = as_recipe(graph)
    plan = graph.programs(size).plans(scene).first
    reads = [*scene.files, *(file for f in plan.program.functions for file in f.files)]
    place = _file(out, f"{scene.name}-stages.png", reads)
    plan.key("saliency")
    used = plan.ancestors("saliency") | {"all_focus"}
    order = nx.lexicographical_topological_sort(graph.digraph, key=[*graph.digraph].index)
    lazy = graph.bind(scene, size=size, cache=cache)
    first = dict.fromkeys(graph.sweeps, 0)
    stages = (name for name in order if name in used and name not in HIDDEN)
    result = lazy[_with_pictures(lazy.isel(first, missing_dims="ignore"), stages)].compute()

    pictures, title = _titled(result.isel(first, missing_dims="ignore")), scene.name
    if swept := [dim for dim in graph.sweeps if dim in result["saliency"].dims]:
        maps = _swept_maps(result["saliency"], swept)
        del pictures["saliency"]
        pictures, title = pictures | maps, f"{title}, with the stages of {next(iter(maps))}"
    if "regions" in pictures and "all_focus" in pictures:
        edges = outline(pictures["regions"].values)[..., None]
        pictures["regions"] = pictures["all_focus"].where(~edges, np.uint8(255))
    if "mask" in scene:
        pictures["true mask"] = xr.DataArray(binary_mask(*scene.frames["mask"]), dims=("y", "x"))
    _deliver(sheet(pictures, title), place)
    return result if place is None else result.assign_attrs(sheet=str(place))


def _swept_maps(saliency: xr.DataArray, dims: list[str]) -> dict[str, xr.DataArray]:
    """The map for each combination of swept values, by its title."""
    maps = {}
    for indices in np.ndindex(*(saliency.sizes[dim] for dim in dims)):
        at = dict(zip(dims, indices, strict=True))
        title = ", ".join(f"{dim}={labels_of(saliency, dim)[index]}" for dim, index in at.items())
        maps[title] = saliency.isel(at)
    return maps


def _pictures_of(data: xr.Dataset) -> Figure:
    if "scene" in data.dims:
        raise InputError("choose one scene with .sel(scene=...), or one variable.")
    if not (names := _with_pictures(data, map(str, data))):
        raise InputError("the Dataset holds no picture; choose one variable.")
    return sheet(_titled(data[names].compute()), str(data.attrs.get("scene", "")))


def _with_pictures(data: xr.Dataset, names: Iterable[str]) -> list[str]:
    return [name for name in names if any(True for _ in panels(name, data[name]))]


def _titled(data: xr.Dataset) -> dict[str, xr.DataArray]:
    return {title: a for name in data for title, a in panels(str(name), unpadded(data[name]))}


def _file(out: PathLike | Place | None, name: str, reads: Iterable[Place] = ()) -> Place | None:
    """The file for the sheet, or None in a notebook. It is checked before anything is computed."""
    if out is None and in_notebook():
        return None
    place = Place.at(out or ".")
    if not place.suffix or (place.exists() and place.stat().is_folder):
        place /= name
    figures.check_format(place)
    check_writable(place, reads)
    return place


def _deliver(figure: Figure, place: Place | None) -> None:
    if place is not None:
        figures.save(figure, place)
    if in_notebook():
        from IPython.display import Image, display

        display(Image(figures.encoded(figure, "png", dpi=100)))
