"""The lazy results of `Graph.bind` as methods to compare. Scenes are computed on demand."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import xarray as xr

from lfgraph.core.labelled.many_scenes import UNLABELLED
from lfgraph.errors import InputError
from lfgraph.evaluate.masks import Masks
from lfgraph.evaluate.methods import Method, Methods, methods_of
from lfgraph.files.place import Place
from lfgraph.image.scaling import eight_bit_map
from lfgraph.jobs.stored_run import Run
from lfgraph.report.arrays import further_dims, labels_of, plane_of, unpadded
from lfgraph.scenes.frames import Frames

Result = xr.Dataset | xr.DataArray | Run
Results = Methods | Result | Sequence[Result] | Mapping[str, Result]


@dataclass(frozen=True, eq=False)
class LazyMethod(Method):
    """A method given as lazy results. `data` has the dim `scene`, and one map per scene."""

    data: xr.Dataset

    @cached_property
    def maps(self) -> dict[str, Any]:
        return self._frames("saliency")

    @cached_property
    def masks(self) -> Masks:
        """The masks of the scenes that have one."""
        if "truth" not in self.data:
            return Masks()
        sets = self.data["set"].values if "set" in self.data.coords else ()
        return Masks(self._frames("truth"), dict(zip(self.maps, sets, strict=False)))

    def output(self, name: str, scene: str) -> np.ndarray | None:
        """Compute one scene's output; None if the results lack the output or the scene."""
        if name not in self.data or scene not in self.maps:
            return None
        values = unpadded(self.data[name].sel(scene=scene)).compute(scheduler="synchronous").values
        return None if np.isnan(values).all() else values

    def _frames(self, name: str) -> dict[str, Frames]:
        array, found = self.data[name], {}
        count = array.sizes["scene"]
        heights, widths = (
            np.broadcast_to(array.coords.get(f"{dim}_length", array.sizes[dim]), count).tolist()
            for dim in plane_of(array)
        )
        for scene, height, width in zip(array["scene"].values, heights, widths, strict=True):
            if height and width:
                read, shape = partial(_read, self, name, scene), (height, width, 1)
                found[str(scene)] = Frames(read, (0,), shape, np.dtype(np.uint8), f"{name} {scene}")
        return found


def _read(method: LazyMethod, name: str, scene: str, _: Sequence[int]) -> Iterator[np.ndarray]:
    if (values := method.output(name, scene)) is None:
        raise InputError(f"the results have no `{name}` for {scene}.")
    unlabelled = method.output(UNLABELLED, scene) if name == "truth" else None
    if unlabelled is not None and unlabelled.any():  # as PASCAL VOC's files have it
        yield np.where(unlabelled, 255, values).astype(np.uint8)[..., None]
    else:
        yield eight_bit_map(values)[..., None]


def methods_in(maps: Any) -> dict[str, Method]:
    """As `methods_of`, but a method may also be a `Run` or lazy results."""
    if isinstance(maps, Result):
        maps = [maps]
    if isinstance(maps, list | tuple):
        maps = [str(one.place) if isinstance(one, Run) else one for one in maps]
        if any(isinstance(one, Result) for one in maps):
            maps = {_title(one, at, len(maps)): one for at, one in enumerate(maps, 1)}
    if not isinstance(maps, Mapping):
        return methods_of(maps)
    given: dict[str, Any] = {}
    for title, one in maps.items():
        if isinstance(one, xr.Dataset | xr.DataArray):
            given |= _lazy_methods(title, one)
        else:
            given[title] = str(one.place) if isinstance(one, Run) else one
    return methods_of(given)


def _title(one: Any, number: int, count: int) -> str:
    if not isinstance(one, Result):
        return str(one)
    return "map" if count == 1 else f"map {number}"


def _lazy_methods(title: str, result: xr.Dataset | xr.DataArray) -> dict[str, Method]:
    """One method for each combination of swept values."""
    data = result.to_dataset(name="saliency") if isinstance(result, xr.DataArray) else result
    if "saliency" not in data or not plane_of(data["saliency"]):
        raise InputError(f"{title} holds no map; give results that have the output `saliency`.")
    if "scene" not in data.coords:
        data = data.assign_coords(scene=data.attrs.get("scene", "scene"))
    if "scene" not in data.dims:
        data = data.expand_dims("scene")
    swept = [dim for dim in further_dims(data["saliency"]) if dim != "scene"]
    methods: dict[str, Method] = {}
    for indices in np.ndindex(*(data.sizes[dim] for dim in swept)):
        at = dict(zip(swept, indices, strict=True))
        words = [f"{dim}={labels_of(data['saliency'], dim)[index]}" for dim, index in at.items()]
        name = ", ".join(words if words and title == "map" else [title, *words])
        methods[name] = LazyMethod(Place.at("."), None, data.isel(at))
    return methods
