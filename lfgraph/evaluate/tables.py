"""Scores as text, JSON, CSV and LaTeX. A name is text in each of them."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import xarray as xr

from lfgraph.evaluate.summary import PAPERS, PUBLISHED, TODAY, summarize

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


class Table(NamedTuple):
    """A cell is a name, a number, or None."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def cells(self) -> list[list[str]]:
        """The headings, and then the rows, as they are shown."""
        headings = [HEADINGS.get(column, column) for column in self.columns]
        return [headings, *([_shown(cell) for cell in row] for row in self.rows)]

    def text(self) -> str:
        """Aligned, and valid Markdown."""
        cells = [[cell.replace("|", r"\|") for cell in row] for row in self.cells()]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells)

    def csv(self) -> str:
        out = io.StringIO()
        writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows([_inert(cell) for cell in row] for row in (self.columns, *self.rows))
        return out.getvalue().removesuffix("\n")

    def latex(self) -> str:
        head, *body = (
            " & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in self.cells()
        )
        alignment = "".join("l" if isinstance(cell, str) else "r" for cell in self.rows[0])
        rule = r"\hline"
        return "\n".join(
            [rf"\begin{{tabular}}{{{alignment}}}", rule, head, rule, *body, rule, r"\end{tabular}"]
        )


def _shown(cell: Any) -> str:
    return f"{cell:.3f}" if isinstance(cell, float) else "" if cell is None else str(cell)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run a cell that begins like a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return round(cell, 6) if isinstance(cell, float) else cell


def method_table(
    summary: xr.Dataset,
    scores: Sequence[str] = tuple(dict.fromkeys(TODAY + PAPERS)),
    *,
    published: str | None = None,
    intervals: bool = False,
) -> Table:
    """A row for each method. `intervals` adds a column for every statistic of every score."""
    statistics = summary["statistic"].values.tolist() if intervals else ["value"]
    columns = [(score, statistic) for score in scores for statistic in statistics]
    rows: list[list[Any]] = [
        [str(method), summary.attrs["scenes"]]
        + [summary[score].loc[method, s].item() for score, s in columns]
        for method in summary["method"].values
    ]
    if published:
        known = (PUBLISHED[published].get(score) if s == "value" else None for score, s in columns)
        rows.append([f"Zhang 2017 as published, {published.upper()}", None, *known])
    names = [score if s == "value" else f"{score}_{s}" for score, s in columns]
    return Table(["method", "scenes", *names], rows)


def interval_table(summary: xr.Dataset, scores: Sequence[str] = ("s_measure", "f", "mae")) -> Table:
    """95% intervals: of the first method's scores, and of each other's difference from it."""
    first, *others = map(str, summary["method"].values)
    cell = "{0:.3f} [{1:.3f}, {2:.3f}]".format
    signed = "{3:+.3f} [{4:+.3f}, {5:+.3f}]".format
    rows = [[first, *(cell(*summary[score].values[0]) for score in scores)]]
    for index, other in enumerate(others, 1):
        rows.append(
            [f"{other} minus {first}", *(signed(*summary[s].values[index]) for s in scores)]
        )
    return Table(["95% intervals", *scores], rows)


def scene_table(scores: xr.Dataset) -> Table:
    names = [*TODAY, "precision", "recall"]
    values = scores[names].to_dataarray().transpose("method", "scene", "variable").values.tolist()
    rows = [
        [str(method), str(scene), *row]
        for method, block in zip(scores["method"].values, values, strict=True)
        for scene, row in zip(scores["scene"].values, block, strict=True)
    ]
    return Table(["method", "scene", *names], rows)


def as_json(scores: xr.Dataset, summary: xr.Dataset, published: str | None = None) -> str:
    methods: dict[str, Any] = {}
    for method in summary["method"].values:
        own = {
            str(k): v.values.tolist() for k, v in summary.sel({"method": method}).data_vars.items()
        }
        methods[str(method)] = {name: values[0] for name, values in own.items()} | {
            "intervals": {name: values[1:3] for name, values in own.items()},
            "difference_intervals": {name: values[4:] for name, values in own.items()},
            "scenes": {},
        }
    table = scene_table(scores)
    for method, scene, *values in table.rows:
        methods[method]["scenes"][scene] = dict(zip(table.columns[2:], values, strict=True))
    result = {"scored": summary.attrs["scenes"], "unmatched": summary.attrs["unmatched"]}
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
        shown = [scene_table(scores)]
    elif form == "csv":
        shown = [method_table(summary, published=published, intervals=True)]
    else:
        papers = method_table(summary, PAPERS, published=published)
        shown = [method_table(summary, TODAY), papers, interval_table(summary)]
    return "\n\n".join(getattr(table, form)() for table in shown)
