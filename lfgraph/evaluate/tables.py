"""Tables of scores as text, JSON, CSV and LaTeX. Names are escaped for each format."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from natsort import natsorted

from lfgraph.errors import LfgraphError, unknown
from lfgraph.evaluate.disparity_scores import DISPARITY_SCORES
from lfgraph.evaluate.published import PUBLISHED
from lfgraph.evaluate.summary import PAPERS, STANDARD, summarize

HEADINGS = {
    "s_measure": "S",
    "mae": "MAE",
    "weighted_f": "weighted F",
    "adaptive_f": "adaptive F",
    "mean_f": "mean F",
    "max_f": "max F",
    "adaptive_e": "adaptive E",
    "mean_e": "mean E",
    "max_e": "max E",
    "boundary_iou": "boundary IoU",
    "f": "F",
    "ap": "AP",
    "recall_at_precision_90": "R at P 0.9",
    "precision_at_recall_90": "P at R 0.9",
    **DISPARITY_SCORES,
}
LOWER_IS_BETTER = {"mae", *DISPARITY_SCORES}
TITLES = (
    "The standard scores of salient object detection",
    "Precision and recall, by the protocol of Zhang 2017 and Tang 2015",
    "Bootstrap intervals over the scenes. A difference whose interval holds 0 may be chance",
)
BY_SET = ("s_measure", "max_f", "max_e", "mae")
ABSENT = "\N{EN DASH}"  # in the cells of a data set that a method lacks
#: In a table's `attrs`: for the position of a column of means over seeds, each row's deviation.
DEVIATIONS = "deviations"
FEWEST_SCENES = 6  # with fewer, even a win on every scene may be chance
# Markdown syntax to escape. `a_b` and `[0.1, 0.2]` are not markup, and are left readable.
_MARKUP = re.compile(r"[\\|<`*$&~]|(?<=\])[(\[]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {ABSENT: "--", "±": r"$\pm$"}
    | {c: f"{{{c}}}" for c in "[]*"}  # after \\, LaTeX would read these as options
)


def shown(table: pd.DataFrame) -> pd.DataFrame:
    """The cells and the headings as they are printed."""
    cells = table.astype(object).map(
        lambda cell: f"{cell:.3f}" if isinstance(cell, float) else str(cell)
    )
    for at, deviations in table.attrs.get(DEVIATIONS, {}).items():
        for row in np.flatnonzero(np.isfinite(deviations)):
            cells.iat[row, at] += f" ± {deviations[row]:.3f}"
    key = "recall_at_precision_90"
    if key in {*table}:
        cells.loc[table[key] == 0, key] = "not reached"
    return cells.mask(table.isna(), table.attrs.get("absent", "")).rename(columns=HEADINGS)


def direction(column: Any) -> int:
    """1 if a higher score is better, -1 if lower is better, and 0 if the column is not a score."""
    key = column[-1] if isinstance(column, tuple) else column
    return -1 if key in LOWER_IS_BETTER else int(key in (*STANDARD, *PAPERS))


def best(table: pd.DataFrame) -> np.ndarray:
    """A mask of the cells that hold each column's best score, compared as printed.

    Published figures are excluded, since they come from other scenes.
    """
    marks = np.zeros(table.shape, bool)
    rivals = table["scenes"].notna().to_numpy() if "scenes" in table else np.ones(len(table), bool)
    if rivals.sum() < 2 or "scene" in table:
        return marks
    for at, column in enumerate(table):
        if direction(column) and pd.api.types.is_float_dtype(table[column]):
            merit = direction(column) * table[column].map("{:.3f}".format).astype(float).to_numpy()
            marks[:, at] = rivals & (merit == np.fmax.reduce(merit[rivals]))
            if column == "recall_at_precision_90":  # 0 is printed as "not reached"
                marks[:, at] &= merit > 0
    return marks


def as_text(table: pd.DataFrame) -> str:
    """The table as aligned text, which is also valid Markdown."""
    cells = shown(_flat(table, " ", HEADINGS)).map(_escaped).rename(columns=_escaped)
    return cells.to_markdown(index=False, disable_numparse=True, tablefmt="github")


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))


def as_csv(table: pd.DataFrame) -> str:
    flat = _flat(table, "_", {}).copy()
    for at, deviations in sorted(table.attrs.get(DEVIATIONS, {}).items(), reverse=True):
        flat.insert(at + 1, f"{flat.columns[at]}_deviation", pd.Series(deviations))
    cells = flat.round(6).astype(object).map(inert).rename(columns=inert)
    return cells.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").rstrip("\n")


def as_latex(table: pd.DataFrame) -> str:
    """A `tabular` that needs no package, with the best scores in bold."""
    cells = shown(table).map(lambda cell: cell.translate(_LATEX))
    cells = cells.mask(best(table), cells.map(r"\textbf{{{}}}".format))
    arrows = {0: "", 1: r" $\uparrow$", -1: r" $\downarrow$"}
    keys = table.columns.get_level_values(-1)
    head = [[HEADINGS.get(key, key).translate(_LATEX) + arrows[direction(key)] for key in keys]]
    if groups := groups_of(table):
        head.insert(
            0, [rf"\multicolumn{{{n}}}{{c}}{{{name.translate(_LATEX)}}}" for name, n in groups]
        )
    alignment = "".join("l" if isinstance(cell, str) else "r" for cell in table.iloc[0])
    top, body = (
        [" & ".join(row) + r" \\" for row in rows] for rows in (head, cells.values.tolist())
    )
    rule = r"\hline"
    if "scenes" in table and table["scenes"].hasnans:  # published figures, from other scenes
        body.insert(table["scenes"].count(), rule)
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", rule, *top, rule, *body, rule, r"\end{tabular}"]
    )


def groups_of(table: pd.DataFrame) -> list[tuple[str, int]]:
    """The name and the width of each group of columns, if there are any."""
    names = table.columns.get_level_values(0) if table.columns.nlevels > 1 else ()
    return [(name, len([*own])) for name, own in groupby(names)]


def _flat(table: pd.DataFrame, joint: str, headings: Mapping[str, str]) -> pd.DataFrame:
    if table.columns.nlevels == 1:
        return table
    names = [
        joint.join(filter(None, (group, headings.get(key, key)))) for group, key in table.columns
    ]
    return table.set_axis(names, axis=1)


def inert(cell: Any) -> Any:
    """Quote a cell that begins like a formula, so that spreadsheets treat it as text."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def method_table(
    summary: xr.Dataset,
    scores: Sequence[str] = tuple(dict.fromkeys(STANDARD + PAPERS)),
    *,
    published: str | None = None,
    intervals: bool = False,
) -> pd.DataFrame:
    """A row for each method. `intervals` adds a column for every statistic of every score."""
    columns = {"method": summary["method"].values, "scenes": summary.attrs["scenes"]}
    for score in scores:
        for statistic in summary["statistic"].values if intervals else ["value"]:
            heading = score if statistic == "value" else f"{score}_{statistic}"
            columns[heading] = summary[score].loc[:, statistic]
    table = pd.DataFrame(columns)
    if published:
        for method, figures in PUBLISHED[published].items():
            name = f"{method} as published, {published.upper()}"
            table.loc[len(table)] = pd.Series({"method": name, **figures})
    table = table.astype({"scenes": "Int64", **dict.fromkeys(scores, float)})
    if _has_seeds(summary) and not intervals:
        table.attrs[DEVIATIONS] = {
            list(table).index(score): summary[score].loc[:, "deviation"].values.tolist()
            for score in scores
        }
    return table


def _has_seeds(summary: xr.Dataset) -> bool:
    return "deviation" in summary["statistic"].values


def summaries_by_set(scores: xr.Dataset) -> dict[str, xr.Dataset]:
    """For each data set, the summary of the methods that have scores on it."""
    names = scores["set"].values
    parts = {str(name): scores.isel(scene=names == name) for name in natsorted({*names})}
    return {
        k: summarize(own.dropna("method", how="all", subset=["mae"])) for k, own in parts.items()
    }


def set_table(scores: xr.Dataset, keys: Sequence[str] = BY_SET) -> pd.DataFrame:
    """A row for each method, and a group of columns for each data set."""
    methods = list(dict.fromkeys(scores.coords.get("model", scores["method"]).values.tolist()))
    columns: dict[tuple[str, str], Any] = {("", "method"): methods}
    deviations = {}
    for name, summary in summaries_by_set(scores).items():
        group = f"{name} ({summary.attrs['scenes']})".lstrip()
        for key in dict.fromkeys(keys):
            values = summary[key].reindex({"method": methods})
            if _has_seeds(summary):
                deviations[len(columns)] = values.loc[:, "deviation"].values.tolist()
            columns[group, key] = values.values[:, 0]
    table = pd.DataFrame(columns)
    table.attrs = {DEVIATIONS: deviations, "absent": ABSENT}
    return table


def verdict(key: str, low: float, high: float, scenes: int, one: str, other: str) -> str:
    """Which method is better, in words, given the 95% interval of `one` minus `other`."""
    if scenes < FEWEST_SCENES:
        return "too few scenes to tell"
    if low <= 0 <= high:
        return "the difference may be chance"
    return f"{one if low * direction(key) > 0 else other} is better, beyond chance"


def interval_table(
    summary: xr.Dataset, scores: Sequence[str] = ("s_measure", "f", "mae")
) -> pd.DataFrame:
    """95% intervals of the first method's scores, and of each other method's difference."""
    first, *others = map(str, summary["method"].values)
    cell = "{0:.3f} [{1:.3f}, {2:.3f}]".format
    signed = "{3:+.3f} [{4:+.3f}, {5:+.3f}]".format
    rows = [[first, *(cell(*summary[score].values[0]) for score in scores)]]
    for index, other in enumerate(others, 1):
        rows.append(
            [f"{other} minus {first}", *(signed(*summary[s].values[index]) for s in scores)]
        )
    return pd.DataFrame(rows, columns=["95% intervals", *scores])


def scene_table(scores: xr.Dataset) -> pd.DataFrame:
    return (
        scores[[*STANDARD, "precision", "recall"]]
        .reset_coords(drop=True)
        .to_dataframe(["method", "scene"])
        .reset_index()
    )


def as_json(scores: xr.Dataset, published: str | None = None, by_set: bool = False) -> str:
    common = scores.dropna("scene", subset=["mae"])
    methods: dict[str, Any] = {}
    for method, rows in scene_table(scores).dropna(subset="mae").groupby("method", sort=False):
        by_scene = rows.drop(columns="method").set_index("scene").to_dict("index")
        methods[str(method)] = {"scenes": by_scene}
    # Each seed is an entry with its scenes, and their mean is another.
    versions = [scores.drop_vars("model"), scores] if "model" in scores.coords else [scores]
    for version in versions:
        if common.sizes["scene"]:
            summary = summarize(version)
            for method in summary["method"].values.tolist():
                methods.setdefault(method, {}).update(_overall(summary.sel({"method": method})))
        for name, summary in summaries_by_set(version).items() if by_set else ():
            for row in method_table(summary).to_dict("records"):
                methods.setdefault(row.pop("method"), {}).setdefault("sets", {})[name] = row
    result = {
        "scored": common.sizes["scene"],
        **{key: scores.attrs.get(key, []) for key in ("unmatched", "unfinished", "stretched")},
    }
    if published:
        result["published"] = PUBLISHED[published]["Zhang 2017"]
        result["published_methods"] = PUBLISHED[published]
    return json.dumps(result | {"methods": methods}, indent=1)


def _overall(summary: xr.Dataset) -> dict[str, Any]:
    """One method's scores, intervals and deviations over seeds, as JSON values."""
    own = {str(name): array.values.tolist() for name, array in summary.data_vars.items()}
    found = {name: values[0] for name, values in own.items()} | {
        "intervals": {name: values[1:3] for name, values in own.items()},
        "difference_intervals": {name: values[4:6] for name, values in own.items()},
    }
    if _has_seeds(summary) and np.isfinite(own["mae"][6]):
        found["deviations"] = {name: values[6] for name, values in own.items()}
    return found


def known_scores(names: Sequence[str]) -> Sequence[str]:
    known = {*STANDARD, *PAPERS}
    for name in names:
        if name not in known:
            raise LfgraphError(unknown("score", name, known))
    return names


def score_table(
    scores: xr.Dataset,
    form: str = "text",
    columns: Sequence[str] = (),
    *,
    per_scene: bool = False,
    by_set: bool = False,
    published: str | None = None,
) -> str:
    """Give the tables that `lfgraph eval` prints.

    The seeds of a cross-validation make one row, with their mean and standard deviation.

    Parameters
    ----------
    scores : Dataset (method, scene[, threshold])
        As `score_maps` gives it.
    form : {"text", "latex", "csv", "json"}
        The text is also Markdown. LaTeX needs no package, and has the best scores in bold.
    columns : list of str, optional
        One table of these scores. By default there are three: the standard scores, those of the
        light field papers, and intervals.
    per_scene : bool
        A row for each scene.
    by_set : bool
        A group of columns for each data set.
    published : {"lfsd", "hfut"}, optional
        Add Zhang's published figures on that set.

    Returns
    -------
    str

    Examples
    --------
    >>> lfgraph.save_scene(lfgraph.demo_scene(side=64, grid=3), "set/demo.zarr")
    >>> _ = lfgraph.run_dataset("ft", "set", "out", client=client)
    >>> lfgraph.score_table(lfgraph.score_maps("FT=out"), "text", ["mae"]).split()[:6]
    ['|', 'method', '|', 'scenes', '|', 'MAE']
    """
    writers = {"text": as_text, "csv": as_csv, "latex": as_latex}
    if form not in (*writers, "json"):
        raise LfgraphError(unknown("form", form, [*writers, "json"]))
    if published and published not in PUBLISHED:
        raise LfgraphError(unknown("published set", published, PUBLISHED))
    chosen = known_scores([columns] if isinstance(columns, str) else columns)
    if form == "json":
        return as_json(scores, published, by_set)
    if per_scene:
        return writers[form](scene_table(scores))
    if by_set:
        return writers[form](set_table(scores, chosen or BY_SET))
    summary = summarize(scores)
    if chosen or form == "csv":
        keys = chosen or tuple(dict.fromkeys(STANDARD + PAPERS))
        return writers[form](
            method_table(summary, keys, published=published, intervals=form == "csv")
        )
    papers = method_table(summary, PAPERS, published=published)
    parts = map(writers[form], [method_table(summary, STANDARD), papers, interval_table(summary)])
    titled = "% {}\n{}" if form == "latex" else "{}\n\n{}"
    return "\n\n".join(map(titled.format, TITLES, parts))
