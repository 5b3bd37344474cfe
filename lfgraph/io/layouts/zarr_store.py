"""Zarr: a scene that `lfgraph ingest` stored, an OME-Zarr image, or any other arrays."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.formats import zarr_arrays
from lfgraph.io.formats.microscopy import channel_warnings, composite, rgb_channels
from lfgraph.io.layouts import arrays, single_file
from lfgraph.io.listing import Folder, Options, Search, source
from lfgraph.io.pictures import decoding
from lfgraph.io.store import ROOT, is_scene_store, read_store
from lfgraph.scenes.arrays import parts_of
from lfgraph.scenes.scene import Part, merged

LAYOUT = "Zarr store"
_ROOTS_OF_VERSION_2 = (".zgroup", ".zarray")
_DIMS = {
    "u": "s",
    "v": "t",
    "z": "focus",
    "height": "y",
    "width": "x",
    "c": "channel",
    "band": "channel",
    "rgb": "channel",
}


def find(folder: Folder, search: Search) -> list[Place] | None:
    if not folder.names & {ROOT, *_ROOTS_OF_VERSION_2}:
        return None
    add(folder.place, search)
    return []


def add(place: Place, search: Search) -> None:
    name = place.name[: -len(".zarr")] if place.suffix == ".zarr" else place.name
    is_split = search.options.layout == "pictures" and _is_unlabelled(place)
    if not (is_split and single_file.add_frames(place, name, search)):
        search.add(name, LAYOUT, place.parent, source(None, read, place, search.options))


def read(place: Place, options: Options) -> Part:
    """Read a store, interpreting arrays by their dimension names, or else by their shapes."""
    if not _is_foreign(place):
        return read_store(place, place.files_below())
    with decoding(place):
        stored = zarr_arrays.arrays_in(place)
        found, warnings = _labelled(place, stored)
    if not found:
        return arrays.read(place, options.series_role, options)
    roles = {path: _role(path, array) for path, array in found.items()}
    if len({*roles.values()}) < len(found):
        raise InputError(
            f"{place}: it holds several arrays ({some(found)}); "
            "name them LF, focal_stack, all_focus, depth or mask, or give the path of one."
        )
    parts = [
        part
        for path, array in found.items()
        for part in parts_of(f"{place} ({path})", roles[path], array, f"{place.stamp}:{path}")
    ]
    used = {*found, *(name for array in found.values() for name in array.coords)}
    unused = [path for path, array in stored.items() if array.ndim > 1 and path not in used]
    notes = (f"not used in {place.name}: {some(unused)}",) if unused else ()
    return merged(
        [*parts, Part({}, notes=notes, warnings=tuple(f"{place.name}: {w}" for w in warnings))]
    )


def _role(path: str, array: Any) -> str:
    """An array's role, from its name, or from its dimensions if the name is generic ("image")."""
    role = arrays.named_role(path)
    if role not in (None, "all_focus"):
        return str(role)
    if any(array.sizes.get(dim, 1) > 1 for dim in "st"):
        return "views"
    return "focal_stack" if array.sizes.get("focus", 1) > 1 else "all_focus"


def _is_foreign(place: Place) -> bool:
    """Whether another program wrote the store. One without a root is ours, but incomplete."""
    if (place / ROOT).exists():
        return not is_scene_store(place)
    return any((place / name).exists() for name in _ROOTS_OF_VERSION_2)


def _is_unlabelled(place: Place) -> bool:
    with suppress(InputError), decoding(place):  # a damaged store fails when it is read
        return _is_foreign(place) and not _labelled(place, zarr_arrays.arrays_in(place))[0]
    return False


def _labelled(place: Place, stored: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """The arrays whose axes include y and x, as DataArrays with our dims; and any warnings."""
    import dask.array as da
    import xarray as xr

    def lazy(path: str, dims: Sequence[str]) -> xr.DataArray:
        return xr.DataArray(da.from_array(stored[path], stored[path].chunks, name=False), dims=dims)

    # The image nearest the root is the main one; labels and the like are nested below it.
    first = min(stored, key=lambda path: path.count("/"), default=zarr_arrays.LONE)
    if image := zarr_arrays.ome_image(place, first):
        axes, path, colors = image
        array, warnings = _from_microscope(_with_our_dims(lazy(path, axes)), colors)
        return {path: array}, warnings

    found, warnings = {}, []
    for path in stored:
        if not (dims := zarr_arrays.dims_of(stored[path])):
            continue
        array = lazy(path, dims)
        if not {"y", "x"} <= {*_with_our_dims(array).dims}:
            continue
        for name in ("present", "focus"):  # the coordinates that `parts_of` reads
            if name in stored and {*(own := zarr_arrays.dims_of(stored[name]))} <= {*dims}:
                array = array.assign_coords({name: (own, stored[name][...])})
        found[path] = _with_our_dims(array)
        if {"z", "time"} & {dim.lower() for dim in dims} and "s" not in found[path].dims:
            found[path], more = _from_microscope(found[path], ())
            warnings += more
    return found, warnings


def _with_our_dims(array: Any) -> Any:
    ours = {dim: _DIMS.get(dim.lower(), dim.lower()) for dim in array.dims}
    return array.rename({dim: name for dim, name in ours.items() if name not in array.dims})


def _from_microscope(array: Any, colors: Sequence[bytes]) -> tuple[Any, list[str]]:
    """Take the first time point (`t` is time here, not a view index) and reduce channels to RGB."""
    times = {dim: array.sizes[dim] for dim in ("t", "time") if dim in array.dims}
    warnings = [f"only the first of {n} points in time is used" for n in times.values() if n > 1]
    array = array.isel(dict.fromkeys(times, 0), drop=True)
    if "channel" in array.dims:
        array, count = array.transpose(..., "channel"), array.sizes["channel"]
        shown = rgb_channels(count, colors)
        picture = composite([None if n is None else array.data[..., n] for n in shown])
        array = type(array)(picture, dims=array.dims)
        warnings += channel_warnings(count, shown)
    return array, warnings
