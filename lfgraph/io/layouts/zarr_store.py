"""A scene that `lfgraph ingest` stored, or a light field that plain xarray wrote."""

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.layouts.arrays import named_role
from lfgraph.io.listing import Folder, Search, source
from lfgraph.io.pictures import decoding
from lfgraph.io.store import ROOT, is_scene_store, read_store, zarr_location
from lfgraph.scenes.arrays import parts_of
from lfgraph.scenes.scene import Part, merged

LAYOUT = "Zarr store"
_ROOT_OF_VERSION_2 = ".zgroup"
_DIMS = {
    "u": "s",
    "v": "t",
    "height": "y",
    "width": "x",
    "c": "channel",
    "band": "channel",
    "rgb": "channel",
}


def find(folder: Folder, search: Search) -> list[Place] | None:
    if not folder.names & {ROOT, _ROOT_OF_VERSION_2}:
        return None
    add(folder.place, search)
    return []


def add(place: Place, search: Search) -> None:
    name = place.name[: -len(".zarr")] if place.suffix == ".zarr" else place.name
    search.add(name, LAYOUT, place.parent, source(None, read, place))


def read(place: Place) -> Part:
    files = place.files_below()
    if place / _ROOT_OF_VERSION_2 not in files and (
        place / ROOT not in files or is_scene_store(place)
    ):
        return read_store(place, files)
    import xarray as xr

    with decoding(place):
        dataset = xr.open_zarr(**zarr_location(place), consolidated=False, mask_and_scale=False)
    dataset = dataset.rename(
        {k: v for k, v in _DIMS.items() if k in dataset.dims and v not in dataset.dims}
    )
    arrays = {str(k): a for k, a in dataset.data_vars.items() if {"y", "x"} <= {*a.dims}}
    roles = {name: named_role(name) or "views" for name in arrays}
    if not arrays or len({*roles.values()}) < len(arrays):
        raise InputError(
            f"{place}: it holds {some(map(str, dataset.data_vars)) or 'nothing'}; "
            "it needs one array with the dims "
            "y, x and any of s, t, focus and channel, or several that are named by their roles."
        )
    stamp = place.fingerprint
    return merged(
        [
            p
            for k, a in arrays.items()
            for p in parts_of(f"{place} ({k})", roles[k], a, f"{stamp}:{k}")
        ]
    )
