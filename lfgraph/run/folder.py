"""An output folder: one small record a scene, which says what we wrote and from what.

Every write is atomic, and a record names a product before the product exists. So any number
of runs may share a folder, and any of them may be killed at any moment.
"""

import hashlib
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lfgraph.core.errors import InputError, RunStopped, some
from lfgraph.io.place import Place
from lfgraph.io.store import ROOT
from lfgraph.run.job import Delivery

FORMAT = 1
STORE = "store"  # in place of a digest, for a product that is a Zarr store
ABANDONED_SECONDS = 3600
Record = dict[str, Any]


def encoded(value: Any) -> bytes:
    return json.dumps(value, indent=1).encode()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@dataclass(frozen=True)
class RunFolder:
    place: Place

    def claim(self, setup: Mapping[str, Any], force: bool, results: Iterable[str] = ()) -> str:
        """Take the folder for one setup, and give the setup's digest.

        A claim is a file named by that digest. It is written before the others are looked for,
        so that of two runs that start together at least one sees the other. `results` names
        the files that the caller will write when the scenes are done.
        """
        if self.place.exists() and not self.place.stat().is_folder:
            raise InputError(f"{self.place} is a file; --out needs a folder.")
        digest = _digest(json.dumps(setup, sort_keys=True).encode())
        claims = self.place / "records/setup"
        own = claims / f"{digest}.json"
        if not claims.children():
            for name in ("maps", "records", "run.json", *results):
                if (self.place / name).files_below():
                    raise InputError(
                        f"{self.place} holds {name} of something else; choose another --out."
                    )
        is_new = not own.exists()
        if is_new:
            own.write(encoded(setup))
        others = [claim for claim in claims.children() if claim != own]
        if others and not force and any(record["files"] for record in self.records()):
            if is_new:
                own.remove()
            changed = some(
                _differences(json.loads(others[0].read()), json.loads(encoded(setup))), 3
            )
            raise InputError(
                f"{self.place} holds the results of another graph or other parameters ({changed}); "
                "choose another --out, or replace them with --force."
            )
        for record in self.records() if others else ():
            if record.get("setup") != digest:
                self.discard(record)
                self._record_of(record["scene"]).remove()
        for claim in others:
            claim.remove()
        self._clear_abandoned()
        return digest

    def check_claim(self, setup: str) -> None:
        if not (self.place / f"records/setup/{setup}.json").exists():
            raise RunStopped(
                f"a run with other settings has taken {self.place}; use another --out."
            )

    def record(self, scene: str) -> Record:
        """The scene's record. One that is missing or damaged is empty."""
        return self._read(self._record_of(scene))

    def records(self) -> Iterator[Record]:
        places = (place for place in (self.place / "records").children() if not place.is_folder)
        return filter(None, map(self._read, places))

    def write(self, record: Record) -> None:
        self._record_of(record["scene"]).write(encoded({"format": FORMAT, **record}))

    def is_finished(self, record: Record, keys: Mapping[str, str]) -> bool:
        """Whether a record covers all that is wanted, and its products are as we left them."""
        if record.get("status") != "done" or not keys.items() <= record["keys"].items():
            return False
        try:
            return all(
                (self.place / path / ROOT).exists()
                if digest == STORE
                else _digest((self.place / path).read()) == digest
                for path, digest in record["files"].items()
            )
        except FileNotFoundError:
            return False

    def discard(self, record: Record) -> None:
        """Delete the products of a record, which is first marked as unfinished."""
        if not record.get("files"):
            return
        self.write({**record, "status": "unfinished"})
        for path in record["files"]:
            if ".." not in Path(path).parts and not Path(path).is_absolute():
                if record["files"][path] == STORE:  # first, so that what is left is not trusted
                    (self.place / path / ROOT).remove()
                (self.place / path).remove()

    def deliver(self, record: Record, delivery: Delivery) -> Record:
        """Write a scene's products, and then the record that makes them count."""
        self.check_claim(record["setup"])
        there = [path for path in delivery.products if (self.place / path).exists()]
        ours = self.record(record["scene"]).get("files", {}) if there else {}
        for path in set(there) - ours.keys():
            raise InputError(f"{self.place / path} was not written by lfgraph; move it away.")
        files = {
            path: _digest(product) if isinstance(product, bytes) else STORE
            for path, product in delivery.products.items()
        }
        if files:
            self.write({**record, "status": "unfinished", "files": files})
        for path, product in delivery.products.items():
            if isinstance(product, bytes):
                (self.place / path).write(product)
            else:
                product(self.place / path)
        record = {**record, **delivery.values, "status": "done", "files": files}
        self.write(record)
        return record

    def _record_of(self, scene: str) -> Place:
        return self.place / f"records/{scene}.json"

    def _read(self, place: Place) -> Record:
        try:
            record = json.loads(place.read())
        except (FileNotFoundError, ValueError):
            return {}
        if not isinstance(record, dict) or "format" not in record:
            return {}
        if record["format"] > FORMAT:
            raise InputError(f"{place}: format {record['format']} needs a newer lfgraph.")
        return record

    def _clear_abandoned(self) -> None:
        """Delete what killed writers left half done."""
        for pattern in (".lfgraph-*.part", "*/.lfgraph-*.part") if self.place.is_local else ():
            for path in Path(self.place.path).glob(pattern):
                with suppress(FileNotFoundError):
                    if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                        Place.at(path).remove()


def _differences(old: Any, new: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for one, other in zip(old, new, strict=True):
            yield from _differences(one, other, path)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in {**old, **new}:
            is_plumbing = key in ("graph", "nodes", "parameters")
            yield from _differences(
                old.get(key), new.get(key), path if is_plumbing else (*path, key)
            )
    elif old != new:
        is_plain = not any(isinstance(value, dict | list) for value in (old, new))
        yield ".".join(path) + (f" was {old}" if is_plain else " differs")
