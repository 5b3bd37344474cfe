"""Which results in a folder are current. Every reader of a run uses these statuses."""

from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from natsort import natsorted

from lfgraph.errors import HIDDEN, InputError
from lfgraph.files.place import Place
from lfgraph.files.run_marker import INPUTS
from lfgraph.io.search import reopened
from lfgraph.keys.digests import digest
from lfgraph.results.folder import Record, RunFolder, read_json
from lfgraph.results.lock import SETUPS
from lfgraph.scenes.dataset import Capture, DataSet

Status = Literal["done", "failed", "pending", "outdated", "removed"]
#: These make a run incomplete. A scene that was removed is no longer a part of it.
UNFINISHED = ("failed", "pending", "outdated")


class SceneStatus(NamedTuple):
    scene: str
    status: Status
    why: str
    record: Record


class StatusReader:
    """Reads a folder's records against the latest run's code, and against the inputs as they are.

    Inputs that cannot be reached, as when a run was copied to another machine, count as unchanged,
    and their scenes are listed in `unchecked`. A run gives the data set that it has listed as
    `known`, and the scenes that it has just checked as `checked`.
    """

    def __init__(
        self,
        folder: RunFolder,
        known: dict[str, DataSet] | None = None,
        checked: Collection[str] = (),
    ) -> None:
        if not (claims := (folder.place / SETUPS).children()):
            raise InputError(f"{folder.place} is not the output folder of a run.")
        self.folder, self.setup, self._checked = folder, read_json(claims[0]), checked
        self._listed: dict[str, DataSet | None] = dict(known or {})
        self.unchecked: set[str] = set()

    @cached_property
    def origins(self) -> dict[str, dict[str, Any]]:
        """For each set of inputs: how to open it, the scenes that are wanted, and those removed."""
        if files := (self.folder.place / INPUTS).children():
            return {file.stem: read_json(file) for file in files}
        summary = read_json(self.folder.place / "run.json")  # format 1 states them only here
        return {
            str(index): {"origin": origin, "scenes": list(summary["scenes"]), "removed": []}
            for index, origin in enumerate(summary.get("inputs", ()))
        }

    def __iter__(self) -> Iterator[SceneStatus]:
        wanted = {name: key for key, stated in self.origins.items() for name in stated["scenes"]}
        removed = {name for stated in self.origins.values() for name in stated["removed"]}
        seen = set()
        for record in self.folder.records():
            seen.add(name := record["scene"])
            is_left_over = name in removed or record.get("edition") != self.setup.get("edition")
            if name not in wanted and is_left_over:
                yield SceneStatus(name, "removed", "it is no longer among the run's scenes", record)
            else:
                yield SceneStatus(name, *self.judged(record), record)
        for name in natsorted(wanted.keys() - seen):
            record = {"scene": name, "origin": wanted[name]}
            yield SceneStatus(name, *self.judged(record), record)

    def capture(self, record: Record) -> Capture | None:
        """A scene's input, if it can be reached."""
        keys = [record["origin"]] if record.get("origin") in self.origins else self.origins
        listed = (self._data_set(key) for key in keys)
        return next(
            (s.capture(record["scene"]) for s in listed if s and record["scene"] in s), None
        )

    def judged(self, record: Record) -> tuple[Status, str]:
        name, edition = record["scene"], self.setup.get("edition")
        is_checked = name in self._checked or record.get("folder") == ""  # arrays cannot change
        scenes = None if is_checked else self._data_set(record.get("origin", ""))
        if scenes and name not in scenes:
            return "removed", "it is no longer in the data set"
        if record.get("status") == "failed" and record.get("failed_in") == edition:
            return "failed", record["error"]
        if record.get("status") != "done":
            return "pending", "no run has finished it"
        if record.get("edition") != edition:
            return "pending", "its results are of an earlier version of the graph"
        if scenes:
            if self._has_changed(scenes.capture(name), record):
                return "outdated", "its input has changed"
        elif not is_checked:
            self.unchecked.add(name)
        if name not in self._checked and (damage := self.folder.damage(record)):
            return "outdated", damage
        return "done", ""

    def _has_changed(self, capture: Capture, record: Record) -> bool:
        if capture.fingerprint(self.setup["job"] != "run") != record["inputs"]:
            return True
        return "calibration" in record and record["calibration"] != digest(capture.calibration)

    def _data_set(self, key: str) -> DataSet | None:
        if key not in self._listed:
            self._listed[key] = _reopened(self.origins.get(key, {}).get("origin"))
        return self._listed[key]


def run_folder_of(maps: Place) -> Place | None:
    """The run that wrote a folder of maps, which may be one method of a sweep or an ablation."""
    above = [maps, *(place.parent for place in (maps, maps.parent) if place.name == "maps")]
    return next((place for place in above if (place / SETUPS).exists()), None)


def check_current(file: Place) -> None:
    """Raise if a map was written by a run, and no longer counts there."""
    if (place := run_folder_of(file.parent)) and (record := RunFolder(place).record(file.stem)):
        stated = (place / SETUPS).children() + (place / INPUTS).children()
        status, why = _reader(place, *(own.stamp for own in stated)).judged(record)
        if status != "done":
            raise InputError(f"{file} is {status}: {why}. Run into {place} again.")


@lru_cache(maxsize=4)
def _reader(place: Place, *versions: str) -> StatusReader:
    """A reader lists the run's inputs, which is too slow to do for every scene."""
    return StatusReader(RunFolder(place))


def _reopened(origin: dict[str, Any] | None) -> DataSet | None:
    try:
        if origin and HIDDEN not in str(origin):
            return reopened(origin)
    except (InputError, OSError):
        pass
    return None
