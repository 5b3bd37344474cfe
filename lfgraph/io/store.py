"""The Zarr v3 store of a scene: a group for each role, a chunk for each frame.

Chunks missing after an interrupted write would read as black. A store is therefore written beside
its target and then moved, with the root `zarr.json` last. A store without that file is refused.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, product
from typing import Any

import numpy as np

from lfgraph.errors import InputError
from lfgraph.files.place import PathLike, Place
from lfgraph.io.formats.zarr_arrays import METADATA, NewStore, zarr_location
from lfgraph.io.pictures import decoding
from lfgraph.keys.digests import digest
from lfgraph.scenes.channels import with_channels
from lfgraph.scenes.frames import Frames, from_attributes
from lfgraph.scenes.roles import DIMS, ROLES, SERIES, channels_of
from lfgraph.scenes.scene import Intrinsics, Part, Scene

FORMAT = 1
ROOT = METADATA
BLOCK_BYTES = 32 * 2**20  # the largest shard or single read held in memory


def save_scene(scene: Scene, path: PathLike | Place, *, overwrite: bool = False) -> None:
    """Store a scene as Zarr, with the values and sizes of its files.

    Parameters
    ----------
    scene : Scene
    path : path or URL
        By convention it ends in `.zarr`.
    overwrite : bool
        Replace a scene's store, once the new one is whole. Nothing else is ever replaced.

    Returns
    -------
    None

    Examples
    --------
    >>> lfgraph.save_scene(lfgraph.demo_scene(side=64, grid=3), "a.zarr")
    >>> lfgraph.open_scene("a.zarr").light_field.shape
    (3, 3, 1, 64, 64, 3)
    """
    import zarr

    target = Place.at(path)
    if target.exists() and not (overwrite and _is_replaceable(target)):
        raise InputError(f"{target} exists; only a scene's store is replaced, with overwrite=True.")
    with target.staging() as staged:
        new = NewStore(staged)
        root = zarr.create_group(new.store)
        written = {
            role: _write_role(new, root.create_group(role), scene, role) for role in scene.frames
        }
        attributes = {
            "lfgraph_format": FORMAT,
            "name": scene.name,
            "far_first": bool(scene.far_first),
            "conventions": dict(scene.conventions),
            "calibration": dict(scene.calibration),
            "intrinsics": scene.intrinsics and scene.intrinsics._asdict(),
            "notes": scene.notes,
            "warnings": scene.warnings,
            "written": written,
        }
        root.update_attributes(attributes)
        new.finish()
        target.take_over(staged)


def is_scene_store(place: Place) -> bool:
    return b'"lfgraph_format"' in (place / ROOT).read()


def read_store(place: Place, files: list[Place]) -> Part:
    """Read a store, given all its `files`. Its JSON is parsed here, in a tenth of Zarr's time."""
    stamps = {file.path.removeprefix(f"{place.path}/"): file for file in files}
    if ROOT not in stamps:
        raise InputError(f"{place}: the store is incomplete (no {ROOT}); ingest the scene again.")
    with decoding(place):
        root = json.loads((place / ROOT).read())
        attrs = root["attributes"]
        nodes = (root.get("consolidated_metadata") or {}).get("metadata", {})
        if attrs["lfgraph_format"] > FORMAT:
            raise InputError(f"{place}: format {attrs['lfgraph_format']} needs a newer lfgraph.")
        frames, grid = {}, ()
        for role in ROLES:
            if (path := f"{role}/{role}") in nodes or f"{path}/{ROOT}" in stamps:
                array = nodes.get(path) or json.loads((place / path / ROOT).read())
                stored = [file for name, file in stamps.items() if name.startswith(f"{path}/")]
                _check_whole(place, role, array, len(stored), attrs.get("written", {}))
                present = (
                    _array(place, f"{role}/present")[:]
                    if f"{role}/present/{ROOT}" in stamps
                    else None
                )
                leading = array["shape"][:3] if role in SERIES else ()
                cells: Any = tuple(
                    c for c in product(*map(range, leading)) if present is None or present[c[:2]]
                )
                height, width = array["shape"][len(leading) :][:2]
                about = array.get("attributes", {})
                mark = digest(repr(([f.stamp for f in stored], leading, present, about)))
                reader, dtype = partial(_read, place, role, cells), np.dtype(array["data_type"])
                shape = (height, width, channels_of(role))
                frames[role] = Frames(
                    reader, range(len(cells)), shape, dtype, mark, **from_attributes(about)
                )
                if role == "views":
                    grid = tuple(cell[:2] for cell in cells)
    notes, warned = (tuple(attrs.get(key, ())) for key in ("notes", "warnings"))
    conventions, calibration = (attrs.get(key, {}) for key in ("conventions", "calibration"))
    intrinsics = Intrinsics(**attrs["intrinsics"]) if attrs.get("intrinsics") else None
    far_first = attrs.get("far_first", False)
    return Part(frames, grid, far_first, notes, warned, conventions, calibration, intrinsics)


def _is_replaceable(place: Place) -> bool:
    if (place / ROOT).exists():
        return is_scene_store(place)
    # An interrupted move on an object store leaves only metadata and chunks.
    inside = (file.path.removeprefix(place.path) for file in place.files_below())
    return all(re.fullmatch(r"/\w+(/\w+)?/(zarr\.json|c(/\d+)+)", path) for path in inside)


def _write_role(new: NewStore, group: Any, scene: Scene, role: str) -> dict[str, Any]:
    """Write a role's array, one shard at a time, and return its entry for `written`."""
    from zarr.codecs import BloscCodec

    frames, dims = scene.frames[role], ROLES[role].dims
    chunk = tuple(map(int, frames.frame_shape[: len(dims)]))
    cells: Any = scene.cells(role) if role in SERIES else [()]
    leading = tuple(int(last) + 1 for last in np.max(cells, axis=0))
    room = max(1, BLOCK_BYTES * len(frames) // frames.nbytes)
    shard: tuple[int, ...] = ()
    for length in reversed(leading):
        shard, room = (min(length, room), *shard), max(1, room // length)

    attributes, dtype = frames.attributes, frames.dtype.newbyteorder("=")
    if len(cells) < math.prod(leading):
        present = np.zeros(leading[:2], bool)
        present[tuple(np.transpose(scene.grid))] = True
        group.create_array("present", data=present, dimension_names=DIMS[:2])
        attributes["coordinates"] = "present"
        new.flush()
    array = group.create_array(
        role,
        shape=(*leading, *chunk),
        dtype=dtype,
        chunks=(*(1 for _ in leading), *chunk),
        shards=(*shard, *chunk) if shard else None,
        compressors=BloscCodec(cname="zstd", clevel=1),
        dimension_names=dims,
        attributes=attributes,
        config={"write_empty_chunks": True},  # so that a black frame is not taken for a lost file
    )

    def corner_of(index: int) -> tuple[int, ...]:
        return tuple(at - at % length for at, length in zip(cells[index], shard, strict=True))

    order, files = sorted(range(len(cells)), key=corner_of), 1  # the first file is the metadata
    values = iter(frames.original[order])
    for corner, members in groupby(order, corner_of):
        ends = np.minimum(np.add(corner, shard), leading).astype(int).tolist()
        block = np.zeros((*np.subtract(ends, corner).astype(int), *chunk), dtype)
        for index in members:
            block[tuple(np.subtract(cells[index], corner))] = next(values).reshape(chunk)
        array[(*map(slice, corner, ends), ...)] = block
        files += new.flush()
    return {"shape": list(array.shape), "shards": list(array.shards or ()), "files": files}


def _check_whole(place: Place, role: str, array: Any, files: int, written: Any) -> None:
    """Check that no files are missing, unless another tool has cropped or rechunked the array."""
    expected = written.get(role, {})
    is_sharded = array["codecs"][0]["name"] == "sharding_indexed"
    shards = array["chunk_grid"]["configuration"]["chunk_shape"] if is_sharded else []
    layout = [array["shape"], shards]
    if [expected.get("shape"), expected.get("shards")] == layout and files < expected["files"]:
        raise InputError(f"{place}: files of its {role} are missing; copy or ingest it again.")


def _array(place: Place, path: str) -> Any:
    import zarr

    return zarr.open_array(**zarr_location(place), path=path, mode="r", zarr_format=3)


def _read(place: Place, role: str, cells: Any, indices: Sequence[int]) -> Iterator[np.ndarray]:
    """Read frames, batching neighbours, since each Zarr request costs a millisecond or two."""
    with decoding(place):
        array = _array(place, f"{role}/{role}")
        room = max(1, BLOCK_BYTES * len(cells) // array.nbytes)
        for batch in _batches([cells[index] for index in indices], room):
            first, last = np.min(batch, axis=0), np.max(batch, axis=0)
            block = array[(*map(slice, first.tolist(), (last + 1).tolist()), ...)]
            for cell in batch:
                yield with_channels(block[tuple(np.subtract(cell, first))], role, place)


def _batches(cells: list[Any], room: int) -> Iterator[list[Any]]:
    """Batch consecutive cells whose bounding box has at most `room` frames, few of them unused."""
    batch: list[Any] = []
    for cell in cells:
        if batch and np.prod(np.ptp([*batch, cell], axis=0) + 1) > min(room, 2 * len(batch) + 4):
            yield batch
            batch = []
        batch.append(cell)
    yield batch
