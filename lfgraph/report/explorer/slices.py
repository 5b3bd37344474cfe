"""An output at one position of each of its sliders."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import xarray as xr
from cachetools import LRUCache

from lfgraph.image.color_scales import Scale, scale_of
from lfgraph.report.arrays import drawn_dims, further_dims, labels_of, trimmed
from lfgraph.report.explorer.outputs import Outputs

HELD_BYTES = 2**29
CENTRED_DIMS = ("s", "t", "focus")  # their sliders start in the middle


class Slider(NamedTuple):
    dim: str
    length: int
    position: int
    label: str


class Slice(NamedTuple):
    """All positions of a computed output share the colour scale."""

    array: xr.DataArray
    scale: Scale
    sliders: list[Slider]


class Slicer:
    """Keeps the latest arrays in memory, so that a slider's step computes and reads little."""

    def __init__(self) -> None:
        self._held: LRUCache = LRUCache(HELD_BYTES, lambda entry: entry[0].nbytes)

    def __call__(self, outputs: Outputs, name: str, positions: Mapping[str, int]) -> Slice:
        whole, scale = self._held.get((outputs, name)) or (outputs.array(name), None)
        sliders = []
        if whole.chunks:  # only the frame in view is read from its file
            apart = [dim for dim in further_dims(whole) if max(whole.chunksizes[dim]) == 1]
            sliders = _sliders(whole, apart, positions)
            key = (outputs.opened if name.startswith("input ") else outputs, name, *sliders)
            whole, scale = self._held.get(key) or self._hold(
                key, trimmed(_at(whole, sliders).compute())
            )
        elif scale is None:
            whole, scale = self._hold((outputs, name), whole)
        rest = _sliders(whole, further_dims(whole), positions)
        array = _at(whole, rest).transpose(*drawn_dims(whole))
        return Slice(array, scale, [one for one in (*sliders, *rest) if one.length > 1])

    def _hold(self, key: object, array: xr.DataArray) -> tuple[xr.DataArray, Scale]:
        entry = array, scale_of(array.values, str(array.name))
        with suppress(ValueError):  # it is too large to hold
            self._held[key] = entry
        return entry


def _at(array: xr.DataArray, sliders: list[Slider]) -> xr.DataArray:
    return array.isel({one.dim: one.position for one in sliders})


def _sliders(array: xr.DataArray, dims: list[str], positions: Mapping[str, int]) -> list[Slider]:
    sliders = []
    for dim in dims:
        length = array.sizes[dim]
        at = min(positions.get(dim, (length - 1) // 2 if dim in CENTRED_DIMS else 0), length - 1)
        along = [str(k) for k, own in array.coords.items() if own.dims == (dim,)]
        named = [f"{k}={labels_of(array, k)[at]}" for k in along if k != dim]
        label = labels_of(array, dim)[at] if dim in along else str(at)
        sliders.append(Slider(dim, length, at, f"{label} ({', '.join(named)})" if named else label))
    return sliders
