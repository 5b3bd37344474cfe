"""The report: a page that needs no network, and a folder of its large pictures."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import jinja2
import numpy as np
import pandas as pd
import xarray as xr
from dask.system import CPU_COUNT
from natsort import natsorted

from lfgraph.core.notes import note
from lfgraph.errors import some
from lfgraph.evaluate import tables
from lfgraph.evaluate.summary import PAPERS, STANDARD, summarize
from lfgraph.files.own_files import check_writable, checksum, remove_own, write_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.search import Inputs
from lfgraph.report import figures
from lfgraph.report.comparison import Comparison
from lfgraph.report.gallery import as_data_url, pictures_of
from lfgraph.report.lazy_results import Results
from lfgraph.report.links import EXPLORER_PORT, LOOPBACK, link_name

OF_A_SCENE = (*STANDARD, "precision", "recall")
ARROWS = {0: "", 1: " ↑", -1: " ↓"}  # by `tables.direction`


def write_report(
    maps: Results,
    out: PathLike,
    *,
    masks: PathLike | Iterable[PathLike] | None = None,
    pictures: Inputs | None = None,
    published: str | None = None,
) -> str:
    """Write an HTML page with scores, curves and every scene. It needs no network.

    Parameters
    ----------
    maps : path, Run or Dataset, or a list or dict of them
        For each method: a run, a folder of maps, or the lazy results of `Graph.bind`. A dict names
        the methods.
    out : path
        A folder for `report.html`, or a file that ends in .html. Beside it go the curves, and a
        folder of large pictures that the page opens on a click.
    masks : path or list of paths, optional
        Folders of masks, or data sets that have them. By default, the runs' own.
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
    page, unreadable = write_page(Comparison(maps, masks, pictures), out, published)
    if unreadable:
        note(f"not scored: {some(unreadable, 3)}", warning=True)
    return page


def write_page(compared: Comparison, out: PathLike, published: str | None) -> tuple[str, list[str]]:
    """Write the page, and return its path and a message for each unreadable map or mask."""
    page = Place.at(out) if str(out).lower().endswith(".html") else Place.at(out) / "report.html"
    folder = page.parent / f"{page.stem}_files"
    check_writable(page)
    scores = compared.scores()
    by_scene = _scores_by_scene(compared, scores)
    # Large pictures are stored as scripts, since a file:// page cannot fetch other data.
    files = {name: f"{checksum(name.encode(errors='replace'))}.js" for name in compared.names}

    unreadable: dict[str, list[str]] = {}

    def entry(name: str) -> dict[str, Any]:
        small, large, errors, unreadable[name] = pictures_of(name, compared)
        script = f"receive({json.dumps(files[name])}, {json.dumps(large)})"
        write_own(folder / files[name], script.encode())
        return _about(name, compared, errors) | {
            "panels": small,
            "file": files[name],
            "scores": [by_scene.get((method, name)) for method in compared.methods],
        }

    with ThreadPoolExecutor(CPU_COUNT) as pool:
        scenes = list(pool.map(entry, compared.names))
    keys = OF_A_SCENE if scores else ()
    leaders = []
    if scores:
        leaders = np.argsort(-scores["s_measure"].mean("scene").values, stable=True).tolist()
    data = {
        "methods": list(compared.methods),
        "scenes": scenes,
        "folder": quote(folder.name),
        "keys": [[key, tables.HEADINGS.get(key, key), tables.direction(key)] for key in keys],
        "pairs": _pairs(scores) if scores else [],
        "leaders": leaders,
        "explorer": _explorer_links(compared),
    }
    pages = jinja2.Environment(loader=jinja2.PackageLoader("lfgraph.report", ""), autoescape=True)
    parts = _scored_parts(scores, page, published) | _left_out(compared, scores) if scores else {}
    html = pages.get_template("page.html").render(
        data=data, sets=natsorted({*compared.sets.values()}), **parts
    )
    write_own(page, html.encode("utf-8", "replace"))
    for name in {file.name for file in folder.children()} - {*files.values()}:
        remove_own(folder / name)
    return str(page), [line for name in compared.names for line in unreadable[name]]


def _explorer_links(compared: Comparison) -> dict[str, Any] | None:
    """The address of a running explorer, and its names for the methods. It needs a run."""
    if not compared.runs:
        return None
    names = [link_name(method) for method in compared.methods.values()]
    return {"url": f"http://{LOOPBACK}:{EXPLORER_PORT}/", "methods": names}


def _left_out(compared: Comparison, scores: xr.Dataset) -> dict[str, Any]:
    """Lists of what is amiss, by their headings."""
    methods = compared.methods.items()
    of_runs = [f"{name}: {line}" for name, method in methods for line in method.left_out]
    statuses = {
        (scene, why.partition(":")[0])
        for _, method in methods
        for scene, why in method.not_current.items()
    }
    counts = Counter(status for _, status in statuses)
    others = [line for line in scores.attrs["unmatched"] if line not in of_runs]
    stretched = scores.attrs["stretched"]
    lists = {
        ", ".join(f"{count} {status}" for status, count in sorted(counts.items())): of_runs,
        f"{len(others)} unmatched or unreadable": others,
        f"{len(stretched)} stretched": stretched,
    }
    return {"left_out": {heading: lines for heading, lines in lists.items() if lines}}


def _about(name: str, compared: Comparison, errors: list[str]) -> dict[str, Any]:
    records = {method: run.records.get(name, {}) for method, run in compared.runs.items()}
    lacking = [
        f"{method}: {compared.methods[method].not_current.get(name, 'no map')}"
        for method, own in compared.maps.items()
        if name not in own
    ]
    return {
        "name": name,
        "set": compared.sets.get(name, ""),
        "has": [name in own for own in compared.maps.values()],
        "confidence": [records.get(method, {}).get("confidence") for method in compared.methods],
        "errors": lacking
        + [line for line in errors if not any(line in known for known in lacking)],
        "warnings": [
            f"{k}: {line}" for k, own in records.items() for line in own.get("warnings", ())
        ],
    }


def _scores_by_scene(compared: Comparison, scores: xr.Dataset | None) -> Mapping[Any, list[float]]:
    """The scores by (method, scene), in the order of `OF_A_SCENE`."""
    if scores is None:
        return {}
    parts = (scores, *compared.other_scores(scores["scene"].values).values())
    table = pd.concat(map(tables.scene_table, parts)).set_index(["method", "scene"])
    return dict(zip(table.index, table[[*OF_A_SCENE]].values.tolist(), strict=True))


def _pairs(scores: xr.Dataset) -> list[list[list[list[str]]]]:
    """For each ordered pair of methods, the rows of the table that compares them."""
    methods, count = scores["method"].values.tolist(), scores.sizes["scene"]
    pairs: list[list[Any]] = [[[] for _ in methods] for _ in methods]
    if len(methods) < 2:
        return pairs
    scores = scores.drop_vars("model", errors="ignore")  # each seed is compared by itself
    for other, name in enumerate(methods):
        summary = summarize(scores.roll(method=-other, roll_coords=True)).sel({"method": methods})
        for key in (*STANDARD, "f", "ap"):
            values = summary[key].values
            for one, (value, _, _, difference, low, high) in enumerate(values):
                cells = [f"{value:.3f}", f"{values[other, 0]:.3f}", f"{difference:+.3f}"]
                pairs[one][other].append(
                    [
                        _heading(key),
                        *cells,
                        f"{low:+.3f} to {high:+.3f}",
                        tables.verdict(key, low, high, count, methods[one], name),
                    ]
                )
    return pairs


def _heading(key: Any) -> str:
    return tables.HEADINGS.get(key, key) + ARROWS[tables.direction(key)]


def _scored_parts(scores: xr.Dataset, page: Place, published: str | None) -> dict[str, Any]:
    summary, plots = summarize(scores), []
    for name, figure in figures.curves(scores).items():
        for kind in ("pdf", "png"):
            figures.save(figure, page.parent / f"{page.stem}_{name}.{kind}")
        url = as_data_url(figures.encoded(figure, "svg"), "image/svg+xml")
        plots.append((figures.TITLES[name], url))
    shown = {
        "Standard scores": tables.method_table(summary, STANDARD),
        "The papers' protocol": tables.method_table(summary, PAPERS, published=published),
    }
    if len({*scores["set"].values}) > 1:
        shown["By data set, with the number of its scenes"] = tables.set_table(scores)
    return {
        "tables": {title: _table(table) for title, table in shown.items()},
        "plots": plots,
        "scored": scores.sizes["scene"],
    }


def _table(table: pd.DataFrame) -> dict[str, Any]:
    cells = np.dstack([tables.shown(table).values, tables.best(table)])
    return {
        "groups": tables.groups_of(table),
        "head": [*map(_heading, table.columns.get_level_values(-1))],
        "rows": cells.tolist(),
    }
