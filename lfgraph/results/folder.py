"""An output folder: one small record a scene, which says what we wrote and from what.

A scene's results are replaced only by complete new ones, and a record names a file before that
file exists. So any number of runs may share a folder, and any of them may be killed at any moment.
"""

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lfgraph.errors import InputError, without_secrets
from lfgraph.files.own_files import checksum
from lfgraph.files.place import Place
from lfgraph.io.store import ROOT
from lfgraph.scenes.limits import MAX_NAME_BYTES

FORMAT = 2
ABANDONED_SECONDS = 3600
ALTERED = "altered"  # the folder for results that someone changed after we wrote them
_ANY_STORE = "store"  # format 1 has this in place of a store's checksum
Record = dict[str, Any]
#: A file's bytes, or a function that writes a store at a place.
Contents = bytes | Callable[[Place], None]


def encoded(value: Any, indent: int | None = 1) -> bytes:
    return without_secrets(json.dumps(value, indent=indent)).encode()


def read_json(place: Place) -> dict[str, Any]:
    """One of our own small files. One that is missing or damaged is empty."""
    try:
        value = json.loads(place.read())
    except (FileNotFoundError, ValueError):
        return {}
    if isinstance(value, dict) and value.get("format", 0) > FORMAT:
        raise InputError(f"{place}: format {value['format']} needs a newer lfgraph.")
    return value if isinstance(value, dict) else {}


@dataclass(frozen=True)
class RunFolder:
    place: Place

    def record(self, scene: str) -> Record:
        return read_json(self._record_of(scene))

    def records(self) -> Iterator[Record]:
        places = (place for place in (self.place / "records").children() if not place.is_folder)
        return (record for record in map(read_json, places) if "scene" in record)

    def write(self, record: Record) -> None:
        self._record_of(record["scene"]).write(encoded({**record, "format": FORMAT}, None))

    def damage(self, record: Record) -> str | None:
        """The first of a record's files that is missing, or no longer as we wrote it."""
        for path, written in record.get("files", {}).items():
            found = _checksum(self.place / path)
            if found is None or written not in (found, _ANY_STORE):
                return f"{path} is {'missing' if found is None else 'altered'}"
        return None

    def deliver(self, record: Record, files: Mapping[str, Contents]) -> None:
        """Write a scene's new files, and then the record that makes them count.

        `record` names the earlier files that stay. The others are removed at the very end.
        """
        with ExitStack() as stack:
            staged = {path: stack.enter_context((self.place / path).staging()) for path in files}
            for path, contents in files.items():
                staged[path].write(contents) if isinstance(contents, bytes) else contents(
                    staged[path]
                )
            sums = {
                path: checksum(contents) if isinstance(contents, bytes) else _checksum(staged[path])
                for path, contents in files.items()
            }
            # The files are looked at before the record, which another run writes before them.
            present = {path: _checksum(self.place / path) for path in files}
            old = self.record(record["scene"])
            ours = _versions(old)
            dropped = ours.keys() - files.keys() - record["files"].keys()
            present |= {path: _checksum(self.place / path) for path in dropped}
            changed = {
                path: found
                for path, found in present.items()
                if found
                and found != sums.get(path)
                and not {found, _ANY_STORE} & {*ours.get(path, ())}
            }
            for path in changed.keys() - ours.keys():
                raise InputError(f"{self.place / path} was not written by lfgraph; move it away.")

            writing = ours | {path: [*ours.get(path, ()), sums[path]] for path in files}
            self.write(
                {"scene": record["scene"], "status": "unfinished", **old, "writing": writing}
            )
            aside = [self._set_aside(path, found) for path, found in changed.items()]
            for path in files:
                (self.place / path).take_over(staged[path])
        for path in dropped:
            (self.place / path).remove()
        notes = [*record["notes"], *aside]
        self.write({**record, "files": record["files"] | sums, "notes": notes, "status": "done"})

    def clear_abandoned(self) -> None:
        """Delete what killed writers left half done."""
        for within in ("", "*/", "views/*/") if self.place.is_local else ():
            for path in Path(self.place.path).glob(f"{within}.lfgraph-*.part"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                        Place.at(path).remove()

    def _set_aside(self, path: str, version: str) -> str:
        target = f"{ALTERED}/{version[:8]}/{path}"
        (self.place / target).take_over(self.place / path)
        return f"{path} had been altered; that version is kept as {target}"

    def _record_of(self, scene: str) -> Place:
        name = scene.encode(errors="replace")
        return (
            self.place / f"records/{scene if len(name) <= MAX_NAME_BYTES else checksum(name)}.json"
        )


def _versions(record: Record) -> dict[str, list[str | None]]:
    """Each path that a record owns, with every checksum that we may have left there."""
    owned = dict(record.get("writing", {}))
    for path, written in record.get("files", {}).items():
        owned[path] = list(dict.fromkeys([*owned.get(path, ()), written]))
    return {
        p: v for p, v in owned.items() if ".." not in Path(p).parts and not Path(p).is_absolute()
    }


def _checksum(place: Place) -> str | None:
    """Of a file's bytes, or of a store's root and the sizes of its files."""
    if place.suffix != ".zarr" and ".lfgraph-" not in place.name:
        with suppress(FileNotFoundError):
            return place.checksum()
        return None
    files = [file for file in place.files_below() if not file.is_hidden]
    root = (place / ROOT).read() if place / ROOT in files else b""
    sizes = [(file.path.removeprefix(place.path), file.size) for file in files]
    return checksum(root + repr(sizes).encode()) if files else None
