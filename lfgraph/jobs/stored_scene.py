"""One scene's stored maps and kept arrays, as a part of a lazy Dataset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from lfgraph.core.labelled.many_scenes import TRUTH_VARIABLES, read_truth, with_truths
from lfgraph.core.labelled.plain import INPUT_PLANE
from lfgraph.core.labelled.schema import Schema, VariableSpec
from lfgraph.files.place import Place
from lfgraph.io.formats.zarr_arrays import zarr_location
from lfgraph.io.maps import map_frames
from lfgraph.scenes.frames import Frames


@dataclass(frozen=True)
class StoredScene:
    """Reads a scene's results. A method that made no map of the scene gives NaN."""

    maps: list[Place]  # one for each combination of swept values
    swept: Mapping[str, int]  # the length of each sweep
    store: Place | None
    truths: Mapping[str, Frames]

    def arrays(self, **options: Any) -> xr.Dataset:
        if self.store is None:
            return xr.Dataset()
        return xr.open_zarr(**zarr_location(self.store), zarr_format=3, **options)

    def schema(self) -> Schema:
        first = next((file for file in self.maps if file.exists()), self.maps[0])
        shape = map_frames(first.stat(), "map").frame_shape[:2]
        specs = {"saliency": VariableSpec(INPUT_PLANE, np.dtype("f4"), swept=tuple(self.swept))}
        arrays = self.arrays(chunks=None)
        for name, array in arrays.data_vars.items():
            swept = tuple(str(dim) for dim in array.dims if dim in self.swept)
            dims = tuple(map(str, array.dims[len(swept) :]))
            specs[str(name)] = VariableSpec(dims, array.dtype, swept=swept)
        sizes = {str(dim): n for dim, n in arrays.sizes.items() if dim not in self.swept}
        sizes |= zip(INPUT_PLANE, shape, strict=True)
        return with_truths(Schema(specs, sizes, _labels(arrays), {}), self.truths)

    def read(self, name: str, swept: Mapping[str, int], whole: Schema) -> np.ndarray | None:
        if name in TRUTH_VARIABLES:
            return read_truth(name, self.truths, whole)
        if name in (arrays := self.arrays(chunks=None)):
            values = arrays[name].isel(swept, missing_dims="ignore").values
            return whole.placement(name, _labels(arrays)).filled(values)
        if name != "saliency":
            return None
        at = np.ravel_multi_index(
            [0, *map(swept.__getitem__, self.swept)], [1, *self.swept.values()]
        )
        if self.swept and not self.maps[at].exists():
            return None
        (levels,) = map_frames(self.maps[at].stat(), "map")
        return whole.placement(name, {}).filled(levels[..., 0] / np.float32(255))


def _labels(arrays: xr.Dataset) -> dict[str, Any]:
    return {str(k): v.tolist() for k, v in arrays.indexes.items() if arrays[k].dtype.kind in "OUT"}
