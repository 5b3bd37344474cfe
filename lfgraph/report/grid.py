"""The qualitative comparison figure of a paper: a grid of scenes by methods."""

from collections.abc import Iterable
from itertools import product

import numpy as np
from matplotlib.figure import Figure

from lfgraph.core.graph import Graph
from lfgraph.engine.runner import caller_restored
from lfgraph.errors import InputError, unknown
from lfgraph.evaluate.masks import mask_frames
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.graphs.scene import scene_graph
from lfgraph.image.scaling import binary_mask, eight_bit_map, resize
from lfgraph.io.maps import map_frames
from lfgraph.io.scene_lists import scene_names
from lfgraph.io.search import Inputs
from lfgraph.recipes.recipe import GRAPHS, with_settings
from lfgraph.report import figures
from lfgraph.report.comparison import Comparison
from lfgraph.report.lazy_results import Results
from lfgraph.scenes.pairing import pair_up

ROWS, MOST_ROWS = 5, 40
WIDTH, GAP, HEAD = 1.4, 0.03, 0.22  # inches: a picture's width, the gap, the title row
DPI = 300
COLUMNS_A_PAGE = 7  # a wider grid is shrunk to fit a page, so its titles are drawn larger


@caller_restored()
def write_figure(
    maps: Results,
    out: PathLike,
    *,
    scenes: PathLike | Iterable[str] | None = None,
    gains: int = 0,
    losses: int = 0,
    masks: PathLike | Iterable[PathLike] | None = None,
    pictures: Inputs | None = None,
) -> list[str]:
    """Draw a row for each scene: its picture, its depth, its mask, and then each method's map.

    Parameters
    ----------
    maps : path, Run or Dataset, or a list or dict of them
        For each method: a run, a folder of maps, or the lazy results of `Graph.bind`. A dict names
        the methods. Each value of a swept parameter counts as a method.
    out : path
        A .pdf, .png or .svg file.
    scenes : list of str or path, optional
        The scenes' names, or a text file with one on each line. Without `scenes`, `gains` or
        `losses`, the first five are drawn.
    gains, losses : int
        Add up to this many scenes on which the first method's S-measure is farthest above, or
        below, that of the best other method. With one method, they are its best and its worst.
    masks : path or list of paths, optional
        Folders of masks, or data sets that have them. By default, the runs' own.
    pictures : path or DataSet, optional
        The scenes, for maps that are not a run's.

    Returns
    -------
    list of str
        The scenes, from the top.

    Examples
    --------
    >>> lfgraph.save_scene(lfgraph.demo_scene(side=64, grid=3), "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> lfgraph.write_figure("out", "grid.pdf", scenes=["demo"])
    ['demo']
    """
    place = Place.at(out)
    kind = figures.check_format(place)
    check_writable(place)
    compared = Comparison(maps, masks, pictures)
    names = _named(compared, scene_names(scenes or (), set(compared.names)))
    if gains or losses:
        names = list(dict.fromkeys(names + _by_gap(compared, gains, losses)))
    names = names or list(next(iter(compared.maps.values())))[:ROWS]
    if not 0 < len(names) <= MOST_ROWS:
        raise InputError(f"a figure holds from 1 to {MOST_ROWS} scenes, not {len(names)}.")
    graph, depth_title = _depth_graph(compared)
    rows = [_row(name, compared, graph) for name in names]
    grid = _drawn(rows, ["picture", depth_title, "mask", *compared.methods])
    write_own(place, figures.encoded(grid, kind, DPI))
    return names


def _named(compared: Comparison, names: list[str]) -> list[str]:
    found = pair_up(names, {name: name for name in compared.names})
    for name in (name for name in names if name not in found):
        if (stem := name.rpartition(".")[0]) not in compared.names:
            raise InputError(unknown("scene", name, compared.names))
        found[name] = stem
    return [found[name] for name in names]


def _by_gap(compared: Comparison, gains: int, losses: int) -> list[str]:
    if (scores := compared.scores()) is None:
        raise InputError("gains and losses need masks; name them with --masks DIR.")
    first, *others = scores["s_measure"].values
    gaps = first - (np.max(others, axis=0) if others else np.median(first))
    order = np.argsort(gaps, kind="stable")
    chosen = [*order[gaps[order] > 0][::-1][:gains], *order[gaps[order] < 0][:losses]]
    if not chosen:
        raise InputError(f"the first method {'gains' if gains else 'loses'} on no scene.")
    return scores["scene"].values[chosen].tolist()


def _depth_graph(compared: Comparison) -> tuple[Graph, str]:
    """The graph that computes depth if no method stored it, and that column's title.

    A user's graph file is not imported for a figure. If that graph's depth differs, the column is
    titled "built-in depth".
    """
    graph, run = scene_graph(), next(iter(compared.runs.values()), None)
    if run is None or any("depth" in record.get("kept", ()) for record in run.records.values()):
        return graph, "depth"
    recipe, nodes = run.summary.get("recipe") or {}, run.summary["graph"]["nodes"]
    if recipe.get("graph") in GRAPHS:
        settings = {k: v for k, v in recipe["settings"].items() if k.partition(".")[0] in graph}
        return with_settings(graph, settings), "depth"
    built_in = graph.describe()["nodes"]
    is_same = all(
        [choice for choice in nodes.get(k, ()) if choice["function"] != "no_depth"] == built_in[k]
        for k in ("depth", "disparity", "view_axes")
    )
    return graph, "depth" if is_same else "built-in depth"


def _row(name: str, compared: Comparison, graph: Graph) -> list[np.ndarray | None]:
    found = {output: compared.own_output(output, name) for output in ("all_focus", "depth")}
    lacking = [output for output, values in found.items() if values is None]
    if lacking and (scene := compared.scene(name)):
        lazy = graph.bind(scene, size=round(WIDTH * DPI))
        computed = lazy[[k for k in lacking if k in lazy]].compute(scheduler="synchronous")
        found |= {str(output): array.values for output, array in computed.data_vars.items()}
    picture, depth = found.values()
    row = [
        None if picture is None else picture.astype(np.uint8),
        None if depth is None else eight_bit_map(depth),
        None,
    ]
    if name in compared.truth:
        row[2] = binary_mask(*mask_frames(compared.truth[name])) * np.uint8(255)
    for method, own in compared.maps.items():
        if name not in own:
            why = compared.methods[method].not_current.get(name, "absent")
            raise InputError(f"{method}: the map of {name} is {why}.")
        row.append(eight_bit_map(*map_frames(own[name], "map")))
    height, width = next(cell for cell in row if cell is not None).shape[:2]
    shape = (max(1, round(WIDTH * DPI * height / width)), round(WIDTH * DPI))
    return [None if cell is None else resize(cell, shape) for cell in row]


def _drawn(rows: list[list[np.ndarray | None]], titles: list[str]) -> Figure:
    """Draw the grid. Rows keep their scene's aspect ratio, and empty columns are omitted."""
    columns = [at for at in range(len(titles)) if any(row[at] is not None for row in rows)]
    heights = [len(row[-1]) / DPI for row in rows]  # type: ignore[arg-type]
    zoom = max(1, len(columns) / COLUMNS_A_PAGE)
    bottoms = np.cumsum([zoom * HEAD + heights[0], *np.add(heights[1:], GAP)])
    figure = Figure((len(columns) * (WIDTH + GAP) - GAP, bottoms[-1]))
    across, down = figure.get_size_inches()
    for (row, cells), (column, at) in product(enumerate(rows), enumerate(columns)):
        left, bottom = column * (WIDTH + GAP) / across, 1 - bottoms[row] / down
        axes = figure.add_axes((left, bottom, WIDTH / across, heights[row] / down))
        axes.set_axis_off()
        if (cell := cells[at]) is not None:
            axes.imshow(cell, cmap="gray", vmin=0, vmax=255, aspect="auto", interpolation="none")
        else:
            axes.text(0.5, 0.5, f"no {titles[at]}", ha="center", va="center", color="grey", size=8)
        if not row:
            size = min(9 * zoom, 170 / max(len(titles[at]), 1))
            axes.set_title(titles[at], fontsize=size, pad=4, parse_math=False)
    return figure
