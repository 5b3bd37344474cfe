"""An output folder, with a record for each scene of the files written and of their inputs.

A scene's results are replaced only by complete new ones, and a record names a file before that
file exists. So any number of runs may share a folder, and any of them may be killed at any moment.
"""

import itertools
import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lfgraph.errors import InputError, without_secrets
from lfgraph.files.own_files import ANY_STORE, Contents, Owned, checksum, checksum_at, replace_files
from lfgraph.files.place import Place
from lfgraph.scenes.limits import MAX_NAME_BYTES

FORMAT = 2
ABANDONED_SECONDS = 3600
Record = dict[str, Any]


def encoded(value: Any, indent: int | None = 1) -> bytes:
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
    sweeps = setup.get("sweeps", {}).items()
    words = ([f"{dim}={value}" for value in values] for dim, (_, _, values) in sweeps)
    return [re.sub(r"[^\w=,.+-]+", "_", ",".join(own)) for own in itertools.product(*words)]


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
            found = checksum_at(self.place / path)
            if not found or written not in (found, ANY_STORE):
                return f"{path} is {'altered' if found else 'missing'}"
        return None

    def write_results(self, record: Record, files: Mapping[str, Contents]) -> None:
        """Write a scene's new files, and then the record that marks them as current.

        `record` names the earlier files that stay. The others are removed at the very end.
        """
        scene = record["scene"]

        def announce(owned: Owned) -> None:
            old = self.record(scene)
            self.write({"scene": scene, "status": "unfinished", **old, "writing": owned})

        sums, notes = replace_files(
            self.place, files, lambda: _owned(self.record(scene)), announce, record["files"]
        )
        new = {"files": record["files"] | sums, "notes": record["notes"] + notes, "status": "done"}
        self.write({key: value for key, value in record.items() if key != "writing"} | new)

    def withdraw(self, scene: str) -> None:
        """Mark a scene as pending, and keep its files."""
        record: Record = self.record(scene) | {"keys": {}, "checks": {}}
        self.write(record | {"status": "unfinished"} if record["status"] == "done" else record)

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
    owned = dict(record.get("writing", {}))
    for path, written in record.get("files", {}).items():
        owned[path] = list(dict.fromkeys([*owned.get(path, ()), written]))
    return {p: v for p, v in owned.items() if ".." not in Path(p).parts and not Path(p).anchor}
