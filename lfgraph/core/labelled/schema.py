"""How an output is shown in xarray, where every length must be known before anything runs.

Values for each region are painted onto the pixels. Whatever is smaller than its variable, such as a
matrix over regions or the map of a small scene, is padded with NaN, or with False if it is a mask.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lfgraph.core.plan import Plan
from lfgraph.core.steps import Step
from lfgraph.core.sweeps import Plans
from lfgraph.errors import GraphError
from lfgraph.image.scaling import resample
from lfgraph.keys.digests import digest

if TYPE_CHECKING:
    import xarray as xr

SMALLEST_MEAN_REGION = 64  # pixels; sizes the padding where the segmentation states no bound
#: The grids of pixels, by their first dim.
PLANES = {"y": "x", "input_y": "input_x", "truth_y": "truth_x", "true_y": "true_x"}
#: The attributes by which `regrid` treats a variable as it would the unpadded output.
OWN_DTYPE, ARE_LABELS = "unpadded_dtype", "labels"
#: These are listed next after the map and the user's own outputs.
RESULTS = "mask cutout objects confidence depth disparity distance all_focus".split()


class VariableSpec(NamedTuple):
    """What is known of a variable before it is computed."""

    dims: tuple[str, ...]
    dtype: np.dtype
    description: str = ""
    swept: tuple[str, ...] = ()
    painted_on: str | None = None
    is_labels: bool = False
    is_padded: bool = False

    @property
    def shown_dtype(self) -> np.dtype:
        """Integers become floats where they need NaN."""
        needs_nan = self.is_padded and self.dtype.kind != "b"
        return np.result_type(self.dtype, np.float32) if needs_nan else self.dtype

    @property
    def attrs(self) -> dict[str, Any]:
        attrs: dict[str, Any] = {"description": self.description}
        if self.shown_dtype != self.dtype:
            attrs[OWN_DTYPE] = self.dtype.name
        return attrs | ({ARE_LABELS: 1} if self.is_labels else {})


class Schema(NamedTuple):
    """A Dataset's variables, the lengths and labels of its dims, and its computed coordinates."""

    specs: dict[str, VariableSpec]
    sizes: dict[str, int]
    labels: dict[str, Sequence[str]]
    coords: dict[str, str]
    is_resampled: bool = False

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in self.specs[name].dims)

    def placement(self, name: str, labels: Mapping[str, Sequence[str]]) -> "Placement":
        """The `Placement` of a variable, for a scene whose dims have these labels."""
        spec = self.specs[name]
        places = {d: [*map(self.labels[d].index, labels[d])] for d in spec.dims if d in labels}
        return Placement(name, spec, self.shape(name), places, self.is_resampled)


class Placement(NamedTuple):
    """How one scene's values are padded into a variable. `places` has each label's index."""

    name: str
    spec: VariableSpec
    shape: tuple[int, ...]
    places: Mapping[str, list[int]]
    is_resampled: bool

    def filled(self, values: np.ndarray) -> np.ndarray:
        """A copy of the values, in the variable's shape."""
        dims, shape = self.spec.dims, self.shape
        if self.is_resampled and "y" in dims:
            axis = dims.index("y")
            values = resample(
                values.astype(int) if self.spec.is_labels else values, shape[axis:][:2], axis
            )
        if any(np.greater(values.shape, shape)):
            raise GraphError(
                f"{self.name} has shape {values.shape}, more than the {shape} set aside for it; "
                "state a bound on the node that makes the regions, with sizes={'region': ...}."
            )
        dtype = self.spec.shown_dtype
        result = np.empty(shape, dtype) if values.shape == shape else padding(shape, dtype)
        spans = [self.places.get(dim, range(n)) for dim, n in zip(dims, values.shape, strict=True)]
        result[np.ix_(*spans) if self.places else tuple(map(slice, values.shape))] = values
        return result


def padding(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.full(shape, np.nan if dtype.kind == "f" else 0, dtype)


def schemas_of(plans: Plans, names: Iterable[str] | None = None) -> list[Schema]:
    """A scene's schema for each combination of swept values, since those may change a length."""
    names = list(plans.first.program.nodes if names is None else names)
    first, *others = (_schema(plans[at], names) for at in plans.programs.programs)
    specs = {k: spec._replace(swept=plans.swept_dims(k)) for k, spec in first.specs.items()}
    return [first._replace(specs=specs), *others]


def _schema(plan: Plan, names: Iterable[str]) -> Schema:
    """The schema of those of the named outputs that the scene has."""
    names = list(filter(plan.has, names))
    users = [name for name in names if not plan.nodes[name].is_built_in]
    first = ("saliency", *users, *RESULTS)
    specs = {name: _spec(plan, name) for name in (*first, *names) if name in names}
    dims = {dim for spec in specs.values() for dim in spec.dims}
    declared = {k: name for node in plan.nodes.values() for k, name in node.coords.items()}
    coords = {k: v for k, v in declared.items() if plan.has(v) and dims >= {*plan.nodes[v].dims}}
    specs |= {name: _spec(plan, name) for name in coords.values()}
    room = math.ceil(plan.sizes["y"] * plan.sizes["x"] / SMALLEST_MEAN_REGION)
    bounds = {dim: plan.sizes.get(dim.removeprefix("other_"), room) for dim in plan.program.ragged}
    sizes = {dim: bounds.get(dim) or plan.sizes[dim] for dim in dims}
    return Schema(
        specs, sizes, {dim: own for dim, own in plan.members.items() if dim in dims}, coords
    )


def united(schemas: Sequence[Schema], shape: tuple[int, int] | None = None) -> Schema:
    """The union of some schemas. With `shape`, every pixel grid is resampled to that shape."""
    schemas = [_on_grid(own, shape) for own in schemas] if shape else schemas
    specs: dict[str, VariableSpec] = {}
    sizes: dict[str, int] = {}
    labels: dict[str, Sequence[str]] = {}
    for own in schemas:
        for name, spec in own.specs.items():
            old = specs.setdefault(name, spec)
            if old != spec:
                swept = tuple(dict.fromkeys(old.swept + spec.swept))
                specs[name] = old._replace(swept=swept, dtype=np.result_type(old.dtype, spec.dtype))
        sizes |= {dim: length for dim, length in own.sizes.items() if length > sizes.get(dim, -1)}
        labels |= {d: [*dict.fromkeys([*labels.get(d, ()), *v])] for d, v in own.labels.items()}
    sizes |= {dim: len(own) for dim, own in labels.items()}
    uneven = {dim for own in schemas for dim, length in own.sizes.items() if length < sizes[dim]}
    for name, spec in specs.items():
        if uneven & {*spec.dims} or any(name not in own.specs for own in schemas):
            specs[name] = spec._replace(is_padded=True)
    return Schema(specs, sizes, labels, dict(schemas[0].coords), bool(shape))


def shown_step(plan: Plan, name: str, whole: Schema) -> Step:
    """The step that paints, pads and resamples an output to fit a schema."""
    spec, node = whole.specs[name], plan.nodes[name]
    inputs = (plan.key(name), *([plan.key(spec.painted_on)] if spec.painted_on else []))
    axis = next((at for at, dim in enumerate(node.dims) if dim in plan.program.ragged), 0)
    placement = whole.placement(name, plan.members)
    return Step(
        f"{name}-{digest(repr((inputs, placement)))}", partial(_shown, axis, placement), inputs
    )


def shown_steps(plans: Plans, name: str, whole: Schema) -> dict[tuple[int, ...], Step]:
    """The `shown_step` of an output for each combination of its swept values."""
    dims = whole.specs[name].swept
    return {
        at: shown_step(plans.at(dict(zip(dims, at, strict=True))), name, whole)
        for at in np.ndindex(*plans.lengths(dims))
    }


def assembled(
    variables: Mapping[str, Any], whole: Schema, more: Mapping[str, Any] | None = None
) -> "xr.Dataset":
    """Build the Dataset. `more` holds the coordinates of sweeps and scenes.

    Every dim except those of pixels gets a coordinate. A lazy coordinate gets no index, since
    making one would compute it.
    """
    import xarray as xr

    lazy = {k: variables[v] for k, v in whole.coords.items() if len(variables[v].dims) == 1}
    unlabelled = {*PLANES, *PLANES.values(), "channel", "region", "other_region", *lazy}
    coords: dict[str, Any] = {
        d: np.arange(n) for d, n in whole.sizes.items() if d not in unlabelled
    }
    coords |= {dim: np.array(labels, object) for dim, labels in whole.labels.items()}
    data = {name: variable for name, variable in variables.items() if name not in lazy}
    coords = {**dict(sorted(coords.items())), **(more or {})}
    # A variable and a dim cannot share a name in xarray, so such a dim is renamed.
    taken = {name: f"{name}_dim" for name in data if name in whole.sizes or name in coords}
    stand_ins = {name: f"{name} output" for name in taken}
    dataset = xr.Dataset({stand_ins.get(k, k): v for k, v in data.items()}, coords)
    if taken:
        dataset = dataset.rename(taken).rename({v: k for k, v in stand_ins.items()})
    return dataset.assign_coords(xr.Coordinates(lazy, {})) if lazy else dataset


def _spec(plan: Plan, name: str) -> VariableSpec:
    node = plan.nodes[name]
    ragged = [dim for dim in node.dims if dim in plan.program.ragged]
    labels = plan.program.ragged[ragged[0]] if len(ragged) == 1 else ""
    if plan.has(labels) and not {"y", "x"} & {*node.dims}:
        dims = tuple(d for dim in node.dims for d in (("y", "x") if dim in ragged else (dim,)))
        return VariableSpec(dims, node.dtype, node.summary, painted_on=labels)
    marks: dict[str, Any] = {"is_labels": bool(node.labels), "is_padded": bool(ragged)}
    return VariableSpec(node.dims, node.dtype, node.summary, **marks)


def _on_grid(own: Schema, shape: tuple[int, int]) -> Schema:
    to_plane = {**dict.fromkeys(PLANES, "y"), **dict.fromkeys(PLANES.values(), "x")}
    specs = {
        k: f._replace(dims=tuple(to_plane.get(d, d) for d in f.dims)) for k, f in own.specs.items()
    }
    sizes = {dim: length for dim, length in own.sizes.items() if dim not in to_plane}
    return own._replace(specs=specs, sizes=sizes | {"y": shape[0], "x": shape[1]})


def _shown(axis: int, placement: Placement, values: np.ndarray, *labels: np.ndarray) -> np.ndarray:
    return placement.filled(np.take(values, labels[0], axis) if labels else values)
