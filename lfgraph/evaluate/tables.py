"""Tables of scores, and their forms as text, JSON, CSV and LaTeX. A name is text in each."""

import csv
import json
from collections.abc import Sequence
from typing import Any

import pandas as pd
import xarray as xr

from lfgraph.evaluate.summary import PAPERS, PUBLISHED, STANDARD, summarize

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
    "f": "F",
    "ap": "AP",
    "recall_at_precision_90": "R at P 0.9",
    "precision_at_recall_90": "P at R 0.9",
}
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "\n": " "}
    | {c: f"{{{c}}}" for c in "[]*"}  # after \\ they would be read as its options
)


def shown(table: pd.DataFrame) -> pd.DataFrame:
    """The cells and the headings as they are printed."""
    cells = table.astype(object).map(
        lambda cell: f"{cell:.3f}" if isinstance(cell, float) else str(cell)
    )
    return cells.mask(table.isna(), "").rename(columns=HEADINGS)


def as_text(table: pd.DataFrame) -> str:
    """Aligned, and valid Markdown."""
    cells = shown(table).map(lambda cell: cell.replace("|", r"\|"))
    return cells.to_markdown(index=False, disable_numparse=True, tablefmt="github")


def as_csv(table: pd.DataFrame) -> str:
    inert = table.round(6).astype(object).map(_inert)
    return inert.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").rstrip("\n")


def as_latex(table: pd.DataFrame) -> str:
    cells = shown(table)
    rows = (cells.columns, *cells.values)
    head, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    alignment = "".join("l" if isinstance(cell, str) else "r" for cell in table.iloc[0])
    rule = r"\hline"
    return "\n".join(
        [rf"\begin{{tabular}}{{{alignment}}}", rule, head, rule, *body, rule, r"\end{tabular}"]
    )


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a cell that begins like a formula."""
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
            columns[f"{score}_{statistic}".removesuffix("_value")] = summary[score].loc[
                :, statistic
            ]
    table = pd.DataFrame(columns)
    if published:
        name = f"Zhang 2017 as published, {published.upper()}"
        table.loc[len(table)] = pd.Series({"method": name, **PUBLISHED[published]})
    return table.astype({"scenes": "Int64", **dict.fromkeys(scores, float)})


def interval_table(
    summary: xr.Dataset, scores: Sequence[str] = ("s_measure", "f", "mae")
) -> pd.DataFrame:
    """95% intervals: of the first method's scores, and of each other's difference from it."""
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
        scores[[*STANDARD, "precision", "recall"]].to_dataframe(["method", "scene"]).reset_index()
    )


def as_json(scores: xr.Dataset, summary: xr.Dataset, published: str | None = None) -> str:
    methods: dict[str, Any] = {}
    for method, rows in scene_table(scores).groupby("method", sort=False):
        own = {k: v.values.tolist() for k, v in summary.sel({"method": method}).data_vars.items()}
        methods[str(method)] = {name: values[0] for name, values in own.items()} | {
            "intervals": {name: values[1:3] for name, values in own.items()},
            "difference_intervals": {name: values[4:] for name, values in own.items()},
            "scenes": rows.drop(columns="method").set_index("scene").to_dict("index"),
        }
    result = {
        "scored": summary.attrs["scenes"],
        **{key: summary.attrs[key] for key in ("unmatched", "stretched")},
    }
    result |= {"published": PUBLISHED[published]} if published else {}
    return json.dumps(result | {"methods": methods}, indent=1)


def formatted(
    scores: xr.Dataset, form: str, *, per_scene: bool = False, published: str | None = None
) -> str:
    """What `lfgraph eval` prints. `form` is "text", "json", "csv" or "latex"."""
    summary = summarize(scores)
    if form == "json":
        return as_json(scores, summary, published)
    if per_scene:
        tables = [scene_table(scores)]
    elif form == "csv":
        tables = [method_table(summary, published=published, intervals=True)]
    else:
        papers = method_table(summary, PAPERS, published=published)
        tables = [method_table(summary, STANDARD), papers, interval_table(summary)]
    return "\n\n".join(map({"text": as_text, "csv": as_csv, "latex": as_latex}[form], tables))
