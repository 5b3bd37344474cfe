"""One cache of nodes' outputs, by the keys of their steps, in memory or in a folder."""

import json
import math
import os
import re
import threading
import time
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache

from lfgraph.errors import InputError
from lfgraph.files.place import PathLike, Place

MEMORY_LIMIT, FOLDER_LIMIT = 2**30, 10 * 2**30
ABANDONED_SECONDS = 3600
_TAG = b"Signature: 8a477f597d28d172789f06886806bc55\n"  # it tells backup tools to skip the folder
_ENTRY = re.compile(r"\w+-[0-9a-f]{32}\.npz")
#: The (message, is_warning) pairs of each step that led to a value.
Notes = Mapping[str, list[tuple[str, bool]]]


class Memory:
    """A thread-safe least-recently-used store, limited in bytes."""

    def __init__(self) -> None:
        self._entries: Any = LRUCache(math.inf, lambda entry: entry[0].nbytes)
        self._lock = threading.Lock()

    def __contains__(self, key: str) -> bool:
        return key in self._entries

    def get(self, key: str) -> tuple[np.ndarray, Notes] | None:
        with self._lock:
            return self._entries.get(key)

    def put(self, key: str, value: np.ndarray, notes: Notes, limit: float) -> None:
        with self._lock:
            if value.nbytes <= limit:
                self._entries[key] = (value, notes)
            while self._entries.currsize > limit:
                self._entries.popitem()

    def __reduce__(self) -> Any:
        return "PROCESS_MEMORY" if self is PROCESS_MEMORY else (Memory, ())


PROCESS_MEMORY = Memory()
_unchecked_bytes: dict[str, float] = {}  # bytes written since the last trim, by folder


@dataclass(frozen=True)
class Cache:
    """A cache of every pure node's output, so that after an edit only what follows it runs.

    Wherever a function takes `cache`, True is short for `Cache()` and a path for `Cache(path)`.
    An entry is found only for the same code, parameters, libraries and input files. A node of
    your own, and what follows it, is cached only if it says `@lfgraph.node(pure=True)`.

    Parameters
    ----------
    folder : path, optional
        Any number of processes may share it. Without one, each process keeps its own in memory.
    limit : number, optional
        In bytes. By default, 10 GiB in a folder and 1 GiB in memory. Beyond it, entries that are
        large and have not been used for long are dropped.
    only : frozenset of str, optional
        The outputs to keep; by default, all.

    Examples
    --------
    >>> graph, scene = lfgraph.graphs.multicue(), lfgraph.demo_scene(side=64, grid=3)
    >>> cache = lfgraph.Cache("cache", limit=2**30)
    >>> first = graph.compute(scene, cache=cache)
    >>> quick = graph.set("weights", color=0.1).compute(scene, cache=cache)  # it runs no flow
    """

    folder: PathLike | None = None
    limit: float | None = None
    only: frozenset[str] | None = None
    memory: Memory = PROCESS_MEMORY

    def __post_init__(self) -> None:
        if self.limit is not None and not 0 < self.limit < math.inf:
            raise InputError(f"a cache's size must be a finite number above 0, not {self.limit}.")
        if self.folder is not None:
            if not (place := Place.at(self.folder)).is_local or os.path.isfile(place.path):
                raise InputError(f"{place}: a cache needs a folder on a local or shared disk.")
            object.__setattr__(self, "folder", place.path)  # workers have another working folder

    def __contains__(self, key: str) -> bool:
        return key in self.memory if self.folder is None else os.path.exists(self._path(key))

    def get(self, key: str) -> tuple[np.ndarray, Notes] | None:
        """The value and its notes, or None if the entry is absent or fails its checksum."""
        if self.folder is None:
            return self.memory.get(key)
        try:
            with zipfile.ZipFile(self._path(key)) as entry:
                value = _checked_array(entry, "value.npy")
                own_key, notes = json.loads(_checked_array(entry, "notes.npy").tobytes())
        except Exception:  # NumPy and zipfile raise many kinds
            return None
        with suppress(OSError):
            os.utime(self._path(key))
        notes = {step: [tuple(line) for line in lines] for step, lines in notes.items()}
        return (value, notes) if own_key == key else None

    def put(self, key: str, value: np.ndarray, notes: Notes) -> None:
        if self.folder is None:
            self.memory.put(key, value, notes, self.limit or MEMORY_LIMIT)
            return
        folder, limit = os.fspath(self.folder), self.limit or FOLDER_LIMIT
        if value.nbytes > limit / 2:
            return
        # If the disk is full or read-only, the entry is simply not stored.
        with suppress(OSError), Place.at(self._path(key)).staging() as staged:
            if not os.path.exists(folder):  # the tag would keep a user's own files out of backups
                Place.at(f"{folder}/CACHEDIR.TAG").write(_TAG)
            os.makedirs(staged.parent.path, exist_ok=True)
            with open(staged.path, "wb") as file:
                text = np.frombuffer(json.dumps([key, notes]).encode(), np.uint8)
                np.savez(file, value=value, notes=text, allow_pickle=False)
                _unchecked_bytes[folder] = _unchecked_bytes.get(folder, limit) + file.tell()
            os.replace(staged.path, self._path(key))
            if _unchecked_bytes[folder] > limit / 32:
                _unchecked_bytes[folder] = 0
                _trim(Path(folder, ".entries"), limit * 7 // 8)

    def _path(self, key: str) -> str:
        return f"{self.folder}/.entries/{key}.npz"


CacheLike = Cache | PathLike | bool | None


def as_cache(cache: CacheLike) -> Cache | None:
    if isinstance(cache, bool):
        return Cache() if cache else None
    return cache if cache is None or isinstance(cache, Cache) else Cache(cache)


def _checked_array(entry: zipfile.ZipFile, name: str) -> np.ndarray:
    with entry.open(name) as member:
        array = np.lib.format.read_array(member)
        if member.read():  # a zip's checksum is compared only at the end of its member
            raise ValueError("the header of the array is damaged")
    return array


def _trim(folder: Path, room: float) -> None:
    """Evict by size times age, so that small, costly outputs such as flows stay longest."""
    entries, now = [], time.time()
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # another process may be trimming too
            size, age = entry.stat().st_size, now - entry.stat().st_mtime
            if _ENTRY.fullmatch(entry.name):
                entries.append((size * (max(age, 0) + 1), size, entry.path))
            elif entry.name.endswith(".part") and age > ABANDONED_SECONDS:
                os.remove(entry.path)
    total = sum(size for _, size, _ in entries)
    for _, size, path in sorted(entries, reverse=True):
        if total <= room:
            break
        total -= size
        with suppress(FileNotFoundError):
            os.remove(path)
