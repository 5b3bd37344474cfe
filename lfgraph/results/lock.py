"""Locking an output folder for a run, and recording which scenes belong to that run."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from lfgraph.errors import InputError, RunStopped, some
from lfgraph.files.own_files import checksum
from lfgraph.files.place import Place
from lfgraph.files.run_marker import INPUTS, MARKER, names_of_run
from lfgraph.results.folder import RunFolder, encoded, read_json
from lfgraph.scenes.dataset import DataSet

SETUPS = "records/setup"
SHARED_FILES = "records/shared/sources.json"  # the versions of the files that parameters name


class OutputLock(NamedTuple):
    """Digests that each record of a run holds.

    `setup` is that of the graph's wiring and parameters; a folder takes another only by force.
    `code_version`, stored as "edition", covers code and libraries too; other results are pending.
    `origin` is that of the paths which the scenes came from.
    """

    setup: str
    code_version: str
    origin: str

    def check(self, folder: RunFolder) -> None:
        stated = read_json(folder.place / f"{SETUPS}/{self.setup}.json")
        if stated.get("edition") != self.code_version:
            raise RunStopped(
                f"a run with other settings or code has taken {folder.place}; use another --out."
            )


def check_reads(out: Place, entries: Iterable[str], reads: Iterable[Place]) -> None:
    """Raise if the run would write over one of its inputs."""
    written = {(out / entry).real for entry in (*entries, *names_of_run(out))}
    folders: dict[Place, str] = {}
    for read in reads:
        if read.parent not in folders:  # resolving every file would cost more than listing it
            folders[read.parent] = read.parent.real
        path = read.real if read.is_link else f"{folders[read.parent]}/{read.name}"
        if read.is_folder and read.holds(out):
            raise InputError(f"{read} is read by this command as a whole; choose another --out.")
        while path not in written and "/" in path:
            path = path.rpartition("/")[0]
        if path in written:
            raise InputError(
                f"{read} is read by this command, which would replace it; choose another --out."
            )


def take_folder(
    folder: RunFolder,
    setup: Mapping[str, Any],
    code: str,
    scenes: DataSet,
    entries: Collection[str],
    force: bool,
    say: Callable[[str], None],
) -> OutputLock:
    """Lock the folder for this setup. Nothing that an earlier run finished is removed.

    The lock is a file named by the setup's digest. It is written before the others are looked
    for, so that of two runs that start together at least one sees the other.
    """
    place = folder.place
    setup = json.loads(encoded(setup, None))
    inputs = encoded(scenes.origin and scenes.origin.get("parts", scenes.origin["inputs"]))
    own = checksum(json.dumps(setup, sort_keys=True).encode())
    made = OutputLock(own, checksum(f"{own}{code}".encode()), checksum(inputs))
    file = place / f"{SETUPS}/{own}.json"
    new = {"records", "run.json", *entries} - names_of_run(place)
    for name in sorted(name for name in new if not name.endswith(".zarr")):
        if (place / name).files_below():
            raise InputError(f"{place} holds {name} of something else; choose another --out.")

    _check_others(folder, made, setup, scenes, force)
    if read_json(file).get("edition", made.code_version) != made.code_version:
        say("code or a library has changed since the last run; what it affects is computed again")
    file.write(encoded({**setup, "edition": made.code_version}))
    for name in (name for name in new - {"records"} if not name.endswith(".zarr")):
        (place / MARKER / name).write(b"")
    if others := [other for other in (place / SETUPS).children() if other != file]:
        (place / INPUTS).remove()  # the scenes of another setup are no part of this run
        for other in others:
            other.remove()
    _state_scenes(place / f"{INPUTS}/{made.origin}.json", scenes)
    folder.clear_abandoned()
    return made


def _check_others(
    folder: RunFolder, made: OutputLock, setup: Mapping[str, Any], scenes: DataSet, force: bool
) -> None:
    others = [read_json(p) for p in (folder.place / SETUPS).children() if p.stem != made.setup]
    where = {capture.name: capture.folder for capture in scenes.captures}
    advice = "choose another --out, or replace them with --force."
    for record in folder.records() if others or not force else ():
        if not record.get("files"):
            continue
        if others and others[0].get("job") != setup["job"]:
            raise InputError(
                f"{folder.place} holds the results of `{others[0].get('job')}`, which "
                f"`{setup['job']}` never replaces; choose another --out."
            )
        if others and record.get("setup") != made.setup and not force:
            others[0].pop("edition", None)
            changed = some(_differences(others[0], setup), 3)
            raise InputError(
                f"{folder.place} holds the results of another graph or other parameters "
                f"({changed}); {advice}"
            )
        if where.get(record["scene"], record["folder"]) != record["folder"] and not force:
            raise InputError(
                f"{folder.place} holds results for a scene {record['scene']} from "
                f"{record['folder'] or 'arrays'}; {advice}"
            )


def _state_scenes(file: Place, scenes: DataSet) -> None:
    """Record the scenes that any shard asks for, and those that have left the data set."""
    stated, listed = read_json(file), {*scenes, *scenes.left_out}
    earlier = {*stated.get("scenes", ()), *stated.get("removed", ())}
    has_files = bool(scenes.origin and scenes.origin["inputs"])
    removed = earlier - listed if has_files else set()
    wanted = sorted({*earlier, *scenes} - removed)
    file.write(
        encoded({"origin": scenes.origin, "scenes": wanted, "removed": sorted(removed)}, None)
    )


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
