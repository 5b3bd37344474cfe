"""Taking an output folder for a run: its settings, its code and its scenes."""

import json
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from lfgraph.errors import InputError, RunStopped, some
from lfgraph.files.own_files import ALTERED, checksum
from lfgraph.files.place import Place
from lfgraph.files.run_marker import INPUTS, MARKER, SETUPS, names_of_run
from lfgraph.results.folder import RunFolder, encoded, read_json
from lfgraph.results.identity import Matching
from lfgraph.results.origins import origin_key, relocated, state_scenes
from lfgraph.results.sources import reads_truths
from lfgraph.scenes.dataset import DataSet

FOLDS = "folds"  # the weights of a cross-validation, which its run reads
_ALWAYS = ("records", "run.json")
#: What a setup's file holds beside the job's settings. Each run sets these anew.
_OF_THE_LATEST_RUN = ("edition", "run", "outputs", "written_in")
_ADVICE = "choose another --out, or replace them with --force."


class OtherSetupError(InputError):
    """The folder holds results of another graph, or of other parameters."""


@dataclass(frozen=True)
class Request:
    """What a run asks of its folder.

    Attributes
    ----------
    setup : dict
        The job's settings, as JSON values. A folder takes other settings only by force.
    code : str
        A digest of the code, the parameters, the files that they name, and the libraries.
    entries : collection of str
        The names that it writes at the top of the folder.
    outputs : sequence of str
        What every scene is to have beside its map, such as "keep depth" or "write mask".
    has_undeclared : bool
        Whether it has nodes that are not declared pure.
    """

    setup: Mapping[str, Any]
    code: str = ""
    entries: Collection[str] = ()
    outputs: Sequence[str] = ()
    has_undeclared: bool = False
    force: bool = False


@dataclass(frozen=True)
class OutputLock:
    """A run's hold on its folder, with what it stamps on each record.

    Attributes
    ----------
    setup, edition, origin : str
        Digests of the settings, of the code, and of the input paths.
    outputs : list of str
        As in `Request`.
    run : str
        This run's unique id.
    earlier_run : str or None
        The run whose results of undeclared nodes counted when this one began.
    """

    setup: str
    edition: str
    origin: str
    outputs: list[str]
    run: str
    earlier_run: str | None

    def check(self, folder: RunFolder) -> str | None:
        """Raise if the folder has been taken. Return the latest run that has undeclared nodes."""
        stated = read_json(folder.place / f"{SETUPS}/{self.setup}.json")
        if stated.get("edition") != self.edition:
            raise RunStopped(
                f"a run with other settings or code has taken {folder.place}; use another --out."
            )
        return stated.get("run")


def check_reads(out: Place, entries: Iterable[str], reads: Iterable[Place]) -> None:
    """Raise if the run would write over one of its inputs."""
    names = {*_ALWAYS, *entries, *names_of_run(out)} - {FOLDS}
    written = {(out / name).real for name in names}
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


def reserve(out: Place, entries: Iterable[str] = (FOLDS,)) -> None:
    """Mark a folder as a run's, and some names in it as taken, unless they hold other files."""
    names = [*_ALWAYS, *(name for name in entries if not name.endswith(".zarr"))]
    taken = names_of_run(out)
    for name in names:
        # A run that has just started beside this one marks its names before it writes to them.
        if name not in taken and (out / name).files_below() and name not in names_of_run(out):
            raise InputError(f"{out} holds {name} of something else; choose another --out.")
    listed = {entry.name for entry in (out / MARKER).children()}
    # "records" comes first, since the marker lies in it.
    for name in dict.fromkeys([*names, *taken, ALTERED]):
        if name not in listed:
            (out / MARKER / name).write_directly(b"")


class FolderState(NamedTuple):
    """What a run finds in a folder that it may take."""

    name: str  # of the file of its setup
    edition: str
    before: Mapping[str, Any]  # what that file holds so far
    matching: Matching


def check_folder(folder: RunFolder, request: Request, scenes: DataSet) -> FolderState:
    """Raise if a run would replace results that it must not. Nothing is written."""
    setup = json.loads(encoded(request.setup, None))
    # The code's digest covers the graph and the swept values too, but not where their files lie.
    rest = {key: value for key, value in setup.items() if key not in ("graph", "sweeps")}
    edition = _digest(request.code, rest)
    present = {file.stem: read_json(file) for file in (folder.place / SETUPS).children()}
    same = (k for k, stated in present.items() if _is_same(stated, setup, edition, folder))
    name = next(same, _digest("", setup))
    before = present.pop(name, {})
    matching = _compare_records(folder, request, scenes, name, list(present.values()))
    return FolderState(name, edition, before, matching)


def take_folder(
    folder: RunFolder, request: Request, scenes: DataSet, say: Callable[[str], None]
) -> OutputLock:
    """Lock the folder for a run. Nothing that an earlier run finished is removed.

    The lock is a file named by the setup's digest. It is written before the others are removed,
    so that of two runs that start together at least one sees the other.
    """
    found = check_folder(folder, request, scenes)
    edition, earlier_run = found.edition, found.before.get("run")
    reserve(folder.place, request.entries)
    if found.before.get("edition", edition) != edition:
        say("code or a library has changed since the last run; what it affects is computed again")

    outputs, run = sorted(request.outputs), uuid.uuid4().hex
    lock = OutputLock(found.name, edition, origin_key(scenes.origin), outputs, run, earlier_run)
    latest = {
        "edition": edition,
        "run": run if request.has_undeclared else earlier_run,
        "outputs": outputs,
        "written_in": folder.path,
    }
    file = folder.place / f"{SETUPS}/{found.name}.json"
    file.write(encoded({**request.setup, **latest}))
    if others := [other for other in (folder.place / SETUPS).children() if other != file]:
        (folder.place / INPUTS).remove()  # the scenes of another setup are no part of this run
        for other in others:
            other.remove()

    renamed = found.matching.renamed()
    for old, new in renamed.items():
        folder.rename(old, new)
    if renamed:
        say(f"renamed as in the data set: {some(f'{k} to {v}' for k, v in renamed.items())}")
    state_scenes(folder, scenes, renamed)
    folder.clear_abandoned()
    return lock


def remembered_outputs(folder: RunFolder, asked: Collection[str]) -> list[str]:
    """What earlier runs into a folder kept or wrote, beside what is asked for now.

    An output that has only ever failed is forgotten, or it would fail every later run.
    """
    setups = map(read_json, (folder.place / SETUPS).children())
    outputs = {output for stated in setups for output in stated.get("outputs", ())} - {*asked}
    made, failing = set(), set()
    for record in folder.records() if outputs else ():
        made |= {*record.outputs}
        if record.error and record.status == "done":  # the map stands, so a further output failed
            failing |= outputs
        elif record.error:
            failing.add(f"keep {record.error.partition(':')[0]}")
        if outputs <= made:
            break
    return sorted(outputs - (failing - made))


def _digest(code: str, settings: Mapping[str, Any]) -> str:
    return checksum(f"{code}{json.dumps(settings, sort_keys=True)}".encode())


def _settings(stated: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in stated.items() if key not in _OF_THE_LATEST_RUN}


def _is_same(
    stated: Mapping[str, Any], setup: Mapping[str, Any], edition: str, folder: RunFolder
) -> bool:
    """Whether a stored setup is this one, though the files that it names may have been moved."""
    moved = relocated(_settings(stated), stated.get("written_in"), folder.place)
    return stated.get("edition") == edition or setup in (_settings(stated), moved)


def _compare_records(
    folder: RunFolder,
    request: Request,
    scenes: DataSet,
    setup_name: str,
    other_setups: list[dict[str, Any]],
) -> Matching:
    """Raise if the run would replace the results of another command, graph or data set."""
    matching = Matching(folder, scenes.whole, reads_truths(request.setup))
    other, job = _settings(other_setups[0]) if other_setups else None, request.setup["job"]
    for record in folder.records():
        if not record.files:
            continue
        if other and other.get("job") != job:
            raise InputError(
                f"{folder.place} holds the results of `{other.get('job')}`, which "
                f"`{job}` never replaces; choose another --out."
            )
        if other and record.setup != setup_name and not request.force:
            changed = some(_differences(other, json.loads(encoded(request.setup))), 3)
            raise OtherSetupError(
                f"{folder.place} holds the results of another graph or other parameters "
                f"({changed}){_made_with(folder, other)}; {_ADVICE}"
            )
        matching.add(record)
    if not request.force and (stranger := matching.first_stranger(scenes)):
        raise InputError(
            f"{folder.place} holds results for a scene {stranger.scene} from "
            f"{stranger.folder or 'arrays'}; {_ADVICE}"
        )
    return matching


def _made_with(folder: RunFolder, setup: Mapping[str, Any]) -> str:
    """Name the graph of a folder's setup, if run.json describes that one and has its recipe."""
    summary = read_json(folder.place / "run.json")
    if not summary.get("recipe") or summary.get("graph") != setup.get("graph"):
        return ""
    return f", made with --graph {summary['recipe']['graph']}"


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
