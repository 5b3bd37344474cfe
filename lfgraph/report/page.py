"""The report: one HTML file that needs no network."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from typing import Any

import jinja2
import xarray as xr
from dask.system import CPU_COUNT
from natsort import natsorted

from lfgraph.errors import InputError
from lfgraph.evaluate import tables
from lfgraph.evaluate.compare import score_maps
from lfgraph.evaluate.masks import Mask, find_masks
from lfgraph.evaluate.methods import Methods, check_same_scenes, methods_of, own_masks
from lfgraph.evaluate.summary import PAPERS, STANDARD, summarize
from lfgraph.files.own_files import check_writable, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.report import figures
from lfgraph.report.gallery import as_data_url, thumbnails
from lfgraph.results.run import Run
from lfgraph.scenes.pairing import pair_up
from lfgraph.scenes.scene import Scene

SORTED_BY = ("s_measure", "max_f", "weighted_f", "mae")


def write_report(
    maps: Methods,
    out: PathLike,
    *,
    masks: PathLike | Iterable[PathLike] | None = None,
    pictures: Inputs | None = None,
    published: str | None = None,
) -> str:
    """Write an HTML page with scores, curves and every scene. It needs no network.

    Parameters
    ----------
    maps : path, or a list or dict of paths
        A run or a folder of maps for each method. A dict names the methods.
    out : path
        A folder for `report.html`, or a file that ends in .html. The curves are saved beside it.
    masks : path or list of paths, optional
        Folders of masks, or data sets that have them. By default, the first run's own.
    pictures : path or DataSet, optional
        The scenes, for maps that are not a run's.
    published : {"lfsd", "hfut"}, optional
        Show the figures of Zhang et al. 2017 on this data set beside yours.

    Returns
    -------
    str
        The path of the page.

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> lfgraph.save_scene(scene, "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> lfgraph.write_report("out", "report").endswith("report.html")
    True
    """
    page = Place.at(out) if str(out).lower().endswith(".html") else Place.at(out) / "report.html"
    methods = methods_of(maps)
    check_writable(page)
    runs = {name: method.run for name, method in methods.items() if method.run is not None}
    found = {name: method.maps for name, method in methods.items()}
    stems = [*(k for run in runs.values() for k in run.records), *next(iter(found.values()))]
    if not stems:
        raise InputError(f"{next(iter(methods.values())).place}: no maps were found there.")
    open_scene = _opener(pictures, runs)
    truth: Mapping[str, Mask] = find_masks(masks, set(stems)) if masks else own_masks(methods)
    check_same_scenes(methods, trusted=bool(masks))
    scores = score_maps(methods, truth) if truth else None
    names = natsorted({*truth, *(set(stems) - pair_up(stems, truth).keys())})
    paired = {method: pair_up(names, own) for method, own in found.items()}
    by_scene = _scores_by_scene(scores)

    def entry(name: str) -> dict[str, Any]:
        own = {method: files[name] for method, files in paired.items() if name in files}
        records = {m: run.records[name] for m, run in runs.items() if name in run.records}
        return {
            "name": name,
            "pictures": thumbnails(name, open_scene, truth.get(name), own, runs),
            "scores": by_scene.get(name),
            "errors": [
                f"{method}: {methods[method].not_current.get(name, 'no map')}"
                for method in methods
                if method not in own
            ],
            "warnings": list(
                dict.fromkeys(w for r in records.values() for w in r.get("warnings", ()))
            ),
        }

    with ThreadPoolExecutor(CPU_COUNT) as pool:
        scenes = list(pool.map(entry, names))
    source = files("lfgraph.report").joinpath("page.html").read_text("utf-8")
    html = (
        jinja2.Environment(autoescape=True)
        .from_string(source)
        .render(
            data={"methods": list(methods), "scenes": scenes},
            keys={key: tables.HEADINGS[key] for key in SORTED_BY} if scores else {},
            **({} if scores is None else _scored_parts(scores, page, published)),
        )
    )
    write_own(page, html.encode("utf-8", "replace"))
    return str(page)


def _opener(pictures: Inputs | None, runs: Mapping[str, Run]) -> Callable[[str], Scene] | None:
    if pictures:
        scenes = open_dataset(pictures)
        return lambda name: (
            scenes[name] if name in scenes else scenes.select([name]).captures[0].open()
        )
    return next(iter(runs.values())).scene if runs else None


def _scores_by_scene(scores: xr.Dataset | None) -> dict[str, dict[str, list[float]]]:
    if scores is None:
        return {}
    columns = {key: scores[key].values.T.round(4).tolist() for key in SORTED_BY}
    return {
        str(name): {key: column[index] for key, column in columns.items()}
        for index, name in enumerate(scores["scene"].values)
    }


def _scored_parts(scores: xr.Dataset, page: Place, published: str | None) -> dict[str, Any]:
    summary, plots = summarize(scores), []
    for name, figure in figures.curves(scores).items():
        for kind in ("pdf", "png"):
            figures.save(figure, page.parent / f"{page.stem}_{name}.{kind}")
        plots.append((name, as_data_url(figures.encoded(figure, "svg"), "image/svg+xml")))
    shown = {
        "Standard scores": tables.method_table(summary, STANDARD),
        "The papers' protocol": tables.method_table(summary, PAPERS, published=published),
        "Paired bootstrap": tables.interval_table(summary),
    }
    return {
        "tables": {
            title: [[*cells], *cells.values.tolist()]
            for title, cells in zip(shown, map(tables.shown, shown.values()), strict=True)
        },
        "plots": plots,
        "scored": scores.sizes["scene"],
        "unmatched": scores.attrs["unmatched"],
    }
