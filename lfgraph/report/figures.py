"""Plots of scores and of masks."""

import io
import math
import warnings
from collections.abc import Iterable
from functools import cache
from itertools import cycle

import matplotlib
import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from lfgraph.core.notes import note
from lfgraph.errors import InputError
from lfgraph.files.own_files import write_own
from lfgraph.files.place import Place
from lfgraph.report.fonts import add_fallback_fonts

FORMATS = ("png", "pdf", "svg")
TITLES = {"pr_curve": "Precision against recall", "f_curve": "F-measure at each threshold"}


def encoded(figure: Figure, kind: str, dpi: int = 130) -> bytes:
    """Render a figure as PNG, PDF or SVG. SVG keeps text as text, for the viewer's own fonts."""
    if (missing := add_fallback_fonts(figure)) and kind != "svg":
        _say_no_font_has(missing)
    data = io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none"}):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(data, format=kind, dpi=dpi)
    return data.getvalue()


@cache
def _say_no_font_has(characters: str) -> None:
    note(
        f"no installed font has {characters}, so PNG and PDF files show boxes in their place; "
        "install one, such as Noto Sans CJK, or write an .svg file.",
        warning=True,
    )


def check_format(place: Place) -> str:
    if place.suffix[1:] not in FORMATS:
        raise InputError(f"{place}: name a file that ends in .png, .pdf or .svg.")
    return place.suffix[1:]


def save(figure: Figure, place: Place, reads: Iterable[Place] = ()) -> None:
    write_own(place, encoded(figure, check_format(place)), reads)


def curves(scores: xr.Dataset) -> dict[str, Figure]:
    """The precision-recall curve and the F curve, averaged over the scenes."""
    mean = scores[["precision_curve", "recall_curve", "f_curve"]].mean("scene")
    thresholds = np.broadcast_to(mean["threshold"], mean["f_curve"].shape)
    plots = {
        "pr_curve": (
            "recall",
            mean["recall_curve"].values,
            "precision",
            mean["precision_curve"].values,
        ),
        "f_curve": ("threshold", thresholds, "F", mean["f_curve"].values),
    }
    methods, figures = scores["method"].values.tolist(), {}
    columns = min(3, max(1, 60 // (max(map(len, methods)) + 8)))
    for name, (across, xs, up, ys) in plots.items():
        figures[name] = Figure(
            (4.8, 4 + 0.2 * math.ceil(len(methods) / columns)), layout="constrained"
        )
        axes = figures[name].add_subplot(
            title=TITLES[name], xlabel=across, ylabel=up, xlim=(0, max(1, xs.max())), ylim=(0, 1)
        )
        if len(methods) > 10:  # Matplotlib's ten colours would repeat
            axes.set_prop_cycle(color=["black", *matplotlib.color_sequences["tab20"]])
        # Dashes and markers distinguish the methods in greyscale too.
        lines = [
            axes.plot(x, y, linestyle=dash, marker=marker, markevery=0.15, markersize=4)[0]
            for x, y, dash, marker in zip(xs, ys, cycle(("-", "--", "-.", ":")), cycle("os^DvP*"))
        ]
        legend = figures[name].legend(
            lines,
            methods,
            loc="outside lower center",
            ncols=columns,
            fontsize="small",
            frameon=False,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
        axes.grid(alpha=0.3)
    return figures


def locations(share: np.ndarray, centres: np.ndarray) -> Figure:
    """Where a data set's objects lie (Tang 2015, Fig. 4)."""
    figure = Figure((5, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="x / width", ylabel="y / height")
    image = axes.imshow(share, extent=(0, 1, 1, 0), cmap="magma", vmin=0)
    axes.scatter(centres[:, 1], centres[:, 0], 8, "cyan", linewidths=0, alpha=0.7)
    axes.set_title(f"Centres of {len(centres)} masks")
    figure.colorbar(image, label="share of scenes that are salient here")
    return figure
