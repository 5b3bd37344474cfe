"""An output folder, with a record for each scene of the files written and of their inputs.

A scene's results are replaced only by complete new ones, and a record names a file before that
file exists. So any number of runs may share a folder, and any of them may be killed at any moment.
"""

import itertools
import json
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from lfgraph.errors import InputError, without_secrets
from lfgraph.files.own_files import (
    Contents,
    Owned,
    agrees,
    checksum,
    checksum_at,
    mark_of,
    replace_files,
)
from lfgraph.files.place import Place
from lfgraph.results.record import FORMAT, Record
from lfgraph.scenes.limits import MAX_NAME_BYTES

ABANDONED_SECONDS = 3600


def encoded(value: Any, indent: int | None = 1) -> bytes:
    """A value as JSON, without the logins and queries of URLs."""
    return without_secrets(json.dumps(value, indent=indent)).encode()


def read_json(place: Place) -> dict[str, Any]:
    """Read one of lfgraph's JSON files. A missing or damaged one gives an empty dict."""
    try:
        value = json.loads(place.read())
    except (FileNotFoundError, ValueError):
        return {}
    if isinstance(value, dict) and value.get("format", 0) > FORMAT:
        raise InputError(f"{place}: format {value['format']} needs a newer lfgraph.")
    return value if isinstance(value, dict) else {}


def method_names(setup: Mapping[str, Any]) -> list[str]:
    """The sub-folder of `maps` for each combination of swept values; without a sweep, ""."""
    if "methods" in setup:
        return list(setup["methods"])
    sweeps = setup.get("sweeps", {}).items()
    words = ([f"{dim}={value}" for value in values] for dim, (_, _, values) in sweeps)
    return [re.sub(r"[^\w=,.+-]+", "_", ",".join(own)) for own in itertools.product(*words)]


@dataclass(frozen=True)
class RunFolder:
    """Reads and writes the records of a run, and the files that they name."""

    place: Place

    @property
    def path(self) -> str | None:
        """Where the folder lies, if other paths can be taken relative to it."""
        return self.place.path if self.place.is_local else None

    def record(self, scene: str) -> Record:
        """A scene's record. If there is none, it is that of a scene that is not finished."""
        return Record.from_dict(read_json(self._record_of(scene)) | {"scene": scene})

    def records(self) -> Iterator[Record]:
        for stored in map(read_json, self.record_files()):
            if "scene" in stored:
                yield Record.from_dict(stored)

    def record_files(self) -> list[Place]:
        return [place for place in (self.place / "records").children() if not place.is_folder]

    def write(self, record: Record) -> None:
        self._record_of(record.scene).write(encoded(record.as_dict(), None))

    def damage(self, record: Record) -> str | None:
        """Name the first of a record's files that is missing, or no longer as we wrote it."""
        for path, written in record.files.items():
            if path in record.stamps and record.stamps[path] == mark_of(self.place / path):
                continue
            if not (found := checksum_at(self.place / path)):
                return f"{path} is missing"
            if not agrees(found, written):
                return f"{path} is altered"
        return None

    def stamps(self, paths: Iterable[str]) -> dict[str, str]:
        """Stamp some result files, so that `damage` need not read them while they are unchanged."""
        return {path: mark_of(self.place / path) for path in paths if self.place.is_local}

    def write_results(self, record: Record, files: Mapping[str, Contents]) -> None:
        """Write a scene's new files, and then the record that marks them as current.

        `record` names the earlier files that stay. The others are removed at the very end.
        """

        def owned() -> Owned:
            return _owned(self.record(record.scene))

        def announce(writing: Owned) -> None:
            self.write(replace(self.record(record.scene), writing=writing))

        sums, notes = replace_files(self.place, files, owned, announce, record.files)
        finished = replace(
            record,
            status="done",
            files={**record.files, **sums},
            stamps={**record.stamps, **self.stamps(sums)},
            notes=[*record.notes, *notes],
            writing=None,
        )
        self.write(finished)

    def rename(self, old: str, new: str) -> None:
        """Give a scene's record and files another name. It can be repeated after a kill."""
        record = self.record(old)
        paths = {path: _renamed(path, old, new) for path in record.files}
        if not self.record(new).files:
            files = {paths[path]: written for path, written in record.files.items()}
            self.write(replace(record, scene=new, files=files, stamps={}, writing=None))
        for path, target in paths.items():
            if not (self.place / target).exists():
                with suppress(FileNotFoundError):  # another shard may have moved it
                    (self.place / path).move_to(self.place / target)
        if not any((self.place / path).exists() for path in paths):
            self._record_of(old).remove()

    def clear_abandoned(self) -> None:
        """Delete the temporary files of processes that were killed while writing."""
        for within in ("", "*/", "views/*/") if self.place.is_local else ():
            for path in Path(self.place.path).glob(f"{within}.lfgraph-*.part"):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                        Place.at(path).remove()

    def _record_of(self, scene: str) -> Place:
        name = scene.encode(errors="replace")
        stem = scene if len(name) <= MAX_NAME_BYTES else checksum(name)
        return self.place / f"records/{stem}.json"


def _owned(record: Record) -> Owned:
    """The files that a record accounts for, with every checksum that we may have left there."""
    owned = dict(record.writing or {})
    for path, written in record.files.items():
        owned[path] = list(dict.fromkeys([*owned.get(path, ()), written]))
    return {path: sums for path, sums in owned.items() if _lies_within(path)}


def _lies_within(path: str) -> bool:
    return ".." not in Path(path).parts and not Path(path).anchor


def _renamed(path: str, old: str, new: str) -> str:
    """A result's path under another scene's name, which is its stem or, for views, its folder."""
    *folders, name = path.split("/")
    if not _lies_within(path):
        return path
    if folders[:1] == ["views"]:
        return "/".join([*folders[:-1], new, name])
    return "/".join([*folders, new + name.removeprefix(old)])
