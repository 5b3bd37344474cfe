"""How an output is shown in xarray, where every length must be known before anything runs.

Values for each region are painted onto the pixels. Whatever is smaller than its variable, such as a
matrix over regions or the map of a small scene, is padded with NaN.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lfgraph.core.plan import Plan
from lfgraph.core.steps import Step
from lfgraph.errors import GraphError
from lfgraph.image.scaling import resample
from lfgraph.keys.digests import digest

if TYPE_CHECKING:
    import xarray as xr

SMALLEST_MEAN_REGION = 64  # pixels; sizes the padding where the segmentation states no bound
#: The grids of pixels, by their first dim.
PLANES = {"y": "x", "input_y": "input_x", "truth_y": "truth_x"}


class Form(NamedTuple):
    """What is known of a variable before it is computed."""

    dims: tuple[str, ...]
    dtype: Any
    description: str = ""
    swept: tuple[str, ...] = ()
    painted_on: str | None = None


class Layout(NamedTuple):
    """A Dataset's variables, the lengths and labels of its dims, and its computed coordinates."""

    forms: dict[str, Form]
    sizes: dict[str, int]
    labels: dict[str, Sequence[str]]
    coords: dict[str, str]
    is_resampled: bool = False

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in self.forms[name].dims)

    def slot(self, name: str, labels: Mapping[str, Sequence[str]]) -> "Slot":
        """For a scene whose dims have these labels."""
        dims, dtype = self.forms[name][:2]
        places = {d: [*map(self.labels[d].index, labels[d])] for d in dims if d in labels}
        return Slot(name, dims, self.shape(name), np.dtype(dtype), places, self.is_resampled)


class Slot(NamedTuple):
    """Where one scene's values go in a variable. `places` are those of its labels among all."""

    name: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    dtype: np.dtype
    places: Mapping[str, list[int]]
    is_resampled: bool

    def filled(self, values: np.ndarray) -> np.ndarray:
        """A copy of the values, in the variable's shape."""
        dims, shape = self.dims, self.shape
        if self.is_resampled and "y" in dims:
            values = resample(values, shape[dims.index("y") :][:2], dims.index("y"))
        if any(np.greater(values.shape, shape)):
            raise GraphError(
                f"{self.name} has shape {values.shape}, more than the {shape} set aside for it; "
                "state a bound on the node that makes the regions, with sizes={'region': ...}."
            )
        result = (
            np.empty(shape, self.dtype)
            if values.shape == shape
            else np.full(shape, np.nan, self.dtype)
        )
        spans = [self.places.get(dim, range(n)) for dim, n in zip(dims, values.shape, strict=True)]
        result[np.ix_(*spans) if self.places else tuple(map(slice, values.shape))] = values
        return result


def layout(plan: Plan, names: Iterable[str]) -> Layout:
    """For those of some outputs that the scene has."""
    forms = {name: _form(plan, name) for name in names if plan.has(name)}
    dims = {dim for form in forms.values() for dim in form.dims}
    declared = {k: name for node in plan.nodes.values() for k, name in node.coords.items()}
    coords = {k: v for k, v in declared.items() if plan.has(v) and dims >= {*plan.nodes[v].dims}}
    forms |= {name: _form(plan, name) for name in coords.values()}
    room = math.ceil(plan.sizes["y"] * plan.sizes["x"] / SMALLEST_MEAN_REGION)
    bounds = {dim: plan.sizes.get(dim.removeprefix("other_"), room) for dim in plan.program.ragged}
    sizes = {dim: bounds.get(dim) or plan.sizes[dim] for dim in dims}
    return Layout(
        forms, sizes, {dim: own for dim, own in plan.members.items() if dim in dims}, coords
    )


def united(layouts: Sequence[Layout], shape: tuple[int, int] | None = None) -> Layout:
    """One that holds them all. With a shape, every grid of pixels becomes (y, x) of that shape."""
    layouts = [_on_grid(own, shape) for own in layouts] if shape else layouts
    forms: dict[str, Form] = {}
    sizes: dict[str, int] = {}
    labels: dict[str, Sequence[str]] = {}
    for own in layouts:
        for name, form in own.forms.items():
            old = forms.setdefault(name, form)
            if old != form:
                swept, dtype = (
                    tuple(dict.fromkeys(old.swept + form.swept)),
                    np.result_type(old.dtype, form.dtype),
                )
                forms[name] = old._replace(swept=swept, dtype=dtype)
        sizes |= {dim: length for dim, length in own.sizes.items() if length > sizes.get(dim, -1)}
        labels |= {d: [*dict.fromkeys([*labels.get(d, ()), *v])] for d, v in own.labels.items()}
    sizes |= {dim: len(own) for dim, own in labels.items()}
    uneven = {dim for own in layouts for dim, length in own.sizes.items() if length < sizes[dim]}
    for name, form in forms.items():
        if uneven & {*form.dims} or any(name not in own.forms for own in layouts):
            forms[name] = form._replace(dtype=np.dtype("f8" if form.dtype == "f8" else "f4"))
    return Layout(forms, sizes, labels, dict(layouts[0].coords), bool(shape))


def shown_step(plan: Plan, name: str, within: Layout) -> Step:
    """The step that gives an output as a layout has it."""
    form, node = within.forms[name], plan.nodes[name]
    inputs = (plan.key(name), *([plan.key(form.painted_on)] if form.painted_on else []))
    axis = next((at for at, dim in enumerate(node.dims) if dim in plan.program.ragged), 0)
    slot = within.slot(name, plan.members)
    return Step(f"{name}-{digest(repr((inputs, slot)))}", partial(_shown, axis, slot), inputs)


def assembled(
    variables: Mapping[str, Any], within: Layout, more: Mapping[str, Any] | None = None
) -> "xr.Dataset":
    """Every dim but those of pixels gets a coordinate. `more` has those of sweeps and scenes.

    A coordinate that is computed gets no index, since making one would compute it.
    """
    import xarray as xr

    lazy = {k: variables[v] for k, v in within.coords.items() if len(variables[v].dims) == 1}
    unlabelled = {*PLANES, *PLANES.values(), "channel", "region", "other_region", *lazy}
    coords: dict[str, Any] = {
        d: np.arange(n) for d, n in within.sizes.items() if d not in unlabelled
    }
    coords |= {dim: np.array(labels, object) for dim, labels in within.labels.items()}
    data = {name: variable for name, variable in variables.items() if name not in lazy}
    dataset = xr.Dataset(data, {**dict(sorted(coords.items())), **(more or {})})
    return dataset.assign_coords(xr.Coordinates(lazy, {})) if lazy else dataset


def _form(plan: Plan, name: str) -> Form:
    node = plan.nodes[name]
    ragged = [dim for dim in node.dims if dim in plan.program.ragged]
    if (
        len(ragged) == 1
        and not {"y", "x"} & {*node.dims}
        and plan.has(labels := plan.program.ragged[ragged[0]])
    ):
        dims = tuple(
            part for dim in node.dims for part in (("y", "x") if dim in ragged else (dim,))
        )
        return Form(dims, node.dtype, node.summary, painted_on=labels)
    return Form(
        node.dims, np.result_type(node.dtype, np.float32) if ragged else node.dtype, node.summary
    )


def _on_grid(own: Layout, shape: tuple[int, int]) -> Layout:
    to_plane = {**dict.fromkeys(PLANES, "y"), **dict.fromkeys(PLANES.values(), "x")}
    forms = {
        k: f._replace(dims=tuple(to_plane.get(d, d) for d in f.dims)) for k, f in own.forms.items()
    }
    sizes = {dim: length for dim, length in own.sizes.items() if dim not in to_plane}
    return own._replace(forms=forms, sizes=sizes | {"y": shape[0], "x": shape[1]})


def _shown(axis: int, slot: Slot, values: np.ndarray, *labels: np.ndarray) -> np.ndarray:
    return slot.filled(np.take(values, labels[0], axis) if labels else values)
