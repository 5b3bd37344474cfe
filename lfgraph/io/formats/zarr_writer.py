"""Write the files of a Zarr v3 store directly, following its specification.

The Zarr library, which is used for reading, takes about 15 ms to create each array. That is several
times the cost of computing a small scene's map.
"""

import json
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from lfgraph.files.place import Place

METADATA = "zarr.json"
Cell = tuple[int, ...]

_BYTES = {"name": "bytes", "configuration": {"endian": "little"}}
_ABSENT = 2**64 - 1  # marks a missing chunk in a shard's index


def array_metadata(
    dims: Sequence[str],
    dtype: np.dtype,
    leading: Cell,
    chunk: Cell,
    shard: Cell,
    attributes: dict[str, Any],
) -> dict[str, Any]:
    """Metadata for an array with one chunk per index of the `leading` axes.

    `shard` is the number of chunks per file along each of those axes.
    """
    blosc = {"cname": "zstd", "clevel": 1, "shuffle": _shuffle(dtype), "blocksize": 0}
    codecs: list[Any] = [
        _BYTES,
        {"name": "blosc", "configuration": blosc | {"typesize": dtype.itemsize}},
    ]
    if leading:
        sharding = {
            "chunk_shape": [*(1 for _ in leading), *chunk],
            "codecs": codecs,
            "index_codecs": [_BYTES, {"name": "crc32c"}],
            "index_location": "end",
        }
        codecs = [{"name": "sharding_indexed", "configuration": sharding}]
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": [*leading, *chunk],
        "data_type": dtype.name,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [*shard, *chunk]}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
        "fill_value": dtype.type(0).item(),
        "codecs": codecs,
        "dimension_names": list(dims),
        "attributes": attributes,
    }


def group_metadata(attributes: dict[str, Any], below: dict[str, Any] | None = None) -> Any:
    """Metadata for a group. `below` is the consolidated metadata of its nodes, by path."""
    group = {"zarr_format": 3, "node_type": "group", "attributes": attributes}
    consolidated = {"kind": "inline", "must_understand": False, "metadata": below}
    return group if below is None else group | {"consolidated_metadata": consolidated}


def write_metadata(node: Place, metadata: dict[str, Any]) -> None:
    (node / METADATA).write_directly(json.dumps(metadata, indent=2).encode())


def shard_of(cell: Cell, shard: Cell) -> Cell:
    return tuple(at // length for at, length in zip(cell, shard, strict=True))


def write_chunks(array: Place, shard: Cell, chunks: Iterable[tuple[Cell, np.ndarray]]) -> int:
    """Write chunks, which must be grouped by shard, and return the number of files written."""
    import google_crc32c

    count = 0
    for key, members in groupby(chunks, lambda member: shard_of(member[0], shard)):
        index, data = np.full((*shard, 2), _ABSENT, "<u8"), bytearray()
        for cell, values in members:
            packed = _compressed(values)
            within = tuple(at % length for at, length in zip(cell, shard, strict=True))
            index[within] = len(data), len(packed)
            data += packed
        if shard:
            data += index.tobytes() + google_crc32c.value(index.tobytes()).to_bytes(4, "little")
        path = "/".join(map(str, ("c", *key, *(0 for _ in values.shape))))
        (array / path).write_directly(bytes(data))
        count += 1
    return count


def _shuffle(dtype: np.dtype) -> str:
    return "bitshuffle" if dtype.itemsize == 1 else "shuffle"


def _compressed(values: np.ndarray) -> bytes | bytearray:
    import imagecodecs

    data = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).tobytes()
    shuffle, size = _shuffle(values.dtype), values.itemsize
    return imagecodecs.blosc_encode(
        data, 1, compressor="zstd", shuffle=shuffle, typesize=size, numthreads=1
    )
