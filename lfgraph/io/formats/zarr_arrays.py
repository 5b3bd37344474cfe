"""The arrays of any Zarr store, of version 2 or 3, and a place for Zarr to write to."""

import json
from typing import Any

from lfgraph.files.place import Place

#: The name given to the only array of a store that has no group.
LONE = "the array"
METADATA = "zarr.json"


def zarr_location(place: Place) -> dict[str, Any]:
    """Keyword arguments with which Zarr and xarray open a place."""
    from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
    from zarr.storage import FsspecStore, LocalStore

    if place.is_local:
        return {"store": LocalStore(place.path)}
    if not place.fs.async_impl:  # such as a zip
        return {
            "store": FsspecStore(
                AsyncFileSystemWrapper(place.fs, asynchronous=True), path=place.path
            )
        }
    return {"store": place.url, "storage_options": place.fs.storage_options}


class NewStore:
    """A Zarr v3 store in memory, whose files are moved to a place on any file system.

    Give `store` to Zarr or xarray, and call `finish` at the end.
    """

    def __init__(self, place: Place) -> None:
        from zarr.storage import MemoryStore

        self._place = place
        self._files: dict[str, Any] = {}
        self.store = MemoryStore(self._files)

    def flush(self) -> int:
        """Write the chunks that are held, which must be final, and return their number."""
        paths = [path for path in self._files if not path.endswith(METADATA)]
        for path in paths:
            (self._place / path).write_directly(self._files.pop(path).to_bytes())
        return len(paths)

    def finish(self) -> None:
        """Write the rest. The root's metadata comes last, and has a copy of all the others'.

        Xarray expects that copy. `zarr.consolidate_metadata` makes it too, but always warns.
        """
        self.flush()
        root, below = json.loads(self._files.pop(METADATA).to_bytes()), {}
        for path, content in self._files.items():
            (self._place / path).write_directly(content.to_bytes())
            below[path.removesuffix(f"/{METADATA}")] = json.loads(content.to_bytes())
        root["consolidated_metadata"] = {
            "kind": "inline",
            "must_understand": False,
            "metadata": below,
        }
        (self._place / METADATA).write_directly(json.dumps(root, indent=2).encode())


def arrays_in(place: Place) -> dict[str, Any]:
    """All the arrays of a store, by their paths."""
    import zarr

    root = _root(place)
    if isinstance(root, zarr.Array):
        return {LONE: root}
    members = sorted(root.members(max_depth=None), key=lambda member: member[0])
    return {path: member for path, member in members if isinstance(member, zarr.Array)}


def array_at(place: Place, path: str) -> Any:
    import zarr

    return zarr.open_array(**zarr_location(place), path="" if path == LONE else path, mode="r")


def dims_of(array: Any) -> tuple[str, ...]:
    """An array's dimension names in Zarr v3's or xarray's convention; empty if it has none."""
    names = getattr(array.metadata, "dimension_names", None) or array.attrs.get("_ARRAY_DIMENSIONS")
    return tuple(map(str, names or ()))


def ome_image(place: Place, path: str) -> tuple[tuple[str, ...], str, list[bytes]] | None:
    """The axes, full-resolution path and channel colours of an array's OME-Zarr image, or None."""
    if path == LONE:
        return None
    folder, root = path.rpartition("/")[0], _root(place)
    attributes = dict((root[folder] if folder else root).attrs)
    about = attributes.get("ome", attributes)
    if not about.get("multiscales"):
        return None
    image = about["multiscales"][0]
    axes = tuple(a if isinstance(a, str) else a["name"] for a in image.get("axes", "tczyx"))
    level = f"{folder}/{image['datasets'][0]['path']}".lstrip("/")
    channels = about.get("omero", {}).get("channels", ())
    return axes, level, [bytes.fromhex(c.get("color", "").lstrip("#")) for c in channels]


def _root(place: Place) -> Any:
    import zarr

    return zarr.open(**zarr_location(place), mode="r")
