"""Labelled arrays as panels of a Matplotlib figure: upright, with square pixels and a scale."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from lfgraph.image.color_scales import LABELS, Scale, colored, scale_of
from lfgraph.image.scaling import resample, resize, shape_within
from lfgraph.report.arrays import (
    as_picture,
    drawn_dims,
    further_dims,
    labels_of,
    plane_of,
    trimmed,
    unpadded,
)

COLUMNS = 6
MOST_PANELS = 12  # along a single extra dim; with several, 3 along each
MOST_TICKS = 16
MOST_PIXELS = 2**20  # of a panel; Matplotlib takes seconds and gigabytes to shrink a large one


def panels(name: str, array: xr.DataArray) -> Iterator[tuple[str, xr.DataArray]]:
    """An array's pictures with their titles: one for each cue, or the two ends of a series."""
    further = further_dims(array)
    is_picture = plane_of(array) and array.dims[len(further) :] == drawn_dims(array)
    if not is_picture or (len(further) > 1 and further != ["s", "t"]):
        return
    if not further:
        yield name, array
    elif array[further[0]].dtype.kind in "OUT":
        for at, label in enumerate(labels_of(array, further[0])):
            yield f"{name}: {label}", array[at]
    else:
        yield f"{name}: first", array.isel(dict.fromkeys(further, 0))
        yield f"{name}: last", array.isel(dict.fromkeys(further, -1))


def sheet(pictures: Mapping[str, xr.DataArray], title: str) -> Figure:
    """Computed pictures side by side, each with a colour scale of its own."""
    first = next(iter(pictures.values()))
    figure, grid = _grid(len(pictures), COLUMNS, first, 2, title, below=0.35)
    for axes, (name, array) in zip(grid, pictures.items(), strict=True):
        scale = scale_of(array.values, str(array.name))
        axes.set_title(name, fontsize=9, parse_math=False)
        if _draw(axes, array, scale):
            bar = figure.colorbar(
                _mappable(scale),
                cax=axes.inset_axes((0.1, -0.08, 0.8, 0.04)),
                **_bar_options(scale, "horizontal"),
            )
            bar.ax.tick_params(labelsize=7, length=2, pad=1)
    return figure


def facets(array: xr.DataArray) -> Figure:
    """Draw any array, with panels for a sample of its extra dims. Only those are computed."""
    name = str(array.name or "array")
    array = array.squeeze([dim for dim in further_dims(array) if array.sizes[dim] == 1])
    chosen = _chosen(array)
    lengths = [
        f"{len(at)} of {array.sizes[d]} along {d}"
        for d, at in chosen.items()
        if len(at) < array.sizes[d]
    ]
    array = array.assign_coords(
        {dim: array[dim].variable for dim in chosen if dim not in array.coords}
    )
    array = array.isel(chosen).compute()
    chosen, shown = _chosen(array), {}  # the values may show that `channel` holds no colours
    for indices in product(*chosen.values()):
        at = dict(zip(chosen, indices, strict=True))
        title = ", ".join(f"{dim}={labels_of(array, dim)[index]}" for dim, index in at.items())
        shown[title] = trimmed(unpadded(array.isel(at))).transpose(*drawn_dims(array))

    columns = len([*chosen.values()][-1]) if len(chosen) > 1 else 4
    heading = f"{name} ({', '.join(lengths)})" if lengths else name
    inches = 5 if len(shown) == 1 else 2.5
    figure, grid = _grid(len(shown), columns, next(iter(shown.values())), inches, heading)
    scale, has_scale = scale_of(array.values, name), False
    for axes, (title, one) in zip(grid, shown.items(), strict=True):
        axes.set_title(title, fontsize=9, parse_math=False)
        has_scale = _draw(axes, one, scale)
    if has_scale:
        figure.set_figwidth(figure.get_figwidth() + 0.8)
        figure.colorbar(_mappable(scale), ax=grid, shrink=0.8, **_bar_options(scale, "vertical"))
    return figure


def _chosen(array: xr.DataArray) -> dict[str, list[int]]:
    """Evenly spaced positions along each extra dim. Named ones, such as cues, get up to 12."""
    dims, chosen = further_dims(array), {}
    for dim in dims:
        is_named = dim != "scene" and array[dim].dtype.kind in "OUT"
        count = min(array.sizes[dim], MOST_PANELS if len(dims) == 1 or is_named else 3)
        chosen[dim] = np.linspace(0, array.sizes[dim] - 1, count).round().astype(int).tolist()
    return chosen


def _grid(
    count: int, columns: int, like: xr.DataArray, inches: float, title: str, below: float = 0
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    shape = np.clip(like.shape[0] / like.shape[1], 0.2, 2) if like.ndim > 1 else 0.2 + like.ndim / 3
    height = rows * (inches * shape + 0.3 + below) + 0.3
    figure = Figure((inches * columns, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def _draw(axes: Axes, array: xr.DataArray, scale: Scale) -> bool:
    """Draw one panel, and return whether it needs a colour bar."""
    values = array.values
    if array.ndim == 0:
        axes.set_axis_off()
        axes.text(0.5, 0.5, f"{values.item():.6g}", size=20, ha="center", va="center")
    elif array.ndim == 1:
        axes.bar(np.arange(len(values)), values.astype(float))
        _label(axes.xaxis, array, 0)
    else:
        height, width = array.shape[:2]
        shape = shape_within((height, width), MOST_PIXELS)
        if array.ndim == 3:
            pixels = resize(as_picture(array), shape)
        else:
            pixels = colored(resample(values, shape), scale)
        axes.imshow(pixels, aspect="equal", extent=(-0.5, width - 0.5, height - 0.5, -0.5))
        if plane_of(array):
            axes.set(xticks=[], yticks=[], frame_on=False)
        else:
            _label(axes.yaxis, array, 0)
            _label(axes.xaxis, array, 1)
        if values.dtype == bool and 0 < values.sum() < 20:  # single pixels would not show
            axes.plot(*np.nonzero(values)[::-1], "ro", markersize=5, clip_on=False)
    return array.ndim == 2 and scale.colors != LABELS and values.dtype != bool


def _label(axis: Axis, array: xr.DataArray, index: int) -> None:
    dim = str(array.dims[index])
    axis.set_label_text(dim)
    if array.sizes[dim] <= MOST_TICKS:
        axis.set_ticks(range(array.sizes[dim]), labels_of(array, dim), size=8, parse_math=False)


def _mappable(scale: Scale) -> ScalarMappable:
    high = scale.high if scale.high > scale.low else scale.low + 1
    return ScalarMappable(Normalize(scale.low, high), scale.colors)


def _bar_options(scale: Scale, orientation: str) -> dict[str, Any]:
    return {"orientation": orientation, "extend": "both" if scale.is_clipped else "neither"}
