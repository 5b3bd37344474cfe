"""Which results in a folder are current. Every reader of a run uses these statuses."""

from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from natsort import natsorted

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.files.run_marker import INPUTS, SETUPS
from lfgraph.results import format_2
from lfgraph.results.folder import RunFolder, read_json
from lfgraph.results.origins import data_set_of, read_origins, relocated
from lfgraph.results.record import FORMAT, Record
from lfgraph.results.sources import SceneSources, reading_of, reading_options, reads_truths
from lfgraph.scenes.dataset import Capture, DataSet

Status = Literal["done", "failed", "pending", "outdated", "removed"]
#: These make a run incomplete. A scene that was removed is no longer a part of it.
UNFINISHED = ("failed", "pending", "outdated")


class SceneStatus(NamedTuple):
    """A scene's status, with the reason if it is not "done"."""

    status: Status
    why: str
    record: Record


class StatusReader:
    """Judges a folder's records against the latest run's code, and against the files as they are.

    Inputs that cannot be reached, as when a run was copied to another machine, count as unchanged,
    and their scenes are listed in `unchecked`. A run gives the data set that it has listed as
    `known`, and the scenes whose files it has just checked as `checked`.
    """

    def __init__(
        self,
        folder: RunFolder,
        known: dict[str, DataSet] | None = None,
        checked: Collection[str] = (),
    ) -> None:
        if not (claims := (folder.place / SETUPS).children()):
            raise InputError(f"{folder.place} is not the output folder of a run.")
        stated = read_json(claims[0])
        self.setup = relocated(stated, stated.get("written_in"), folder.place)
        self.folder, self._checked = folder, checked
        self._listed: dict[str, DataSet | None] = dict(known or {})
        self.unchecked: set[str] = set()

    @cached_property
    def origins(self) -> dict[str, dict[str, Any]]:
        """For each set of inputs: how to open it, the scenes that are wanted, and those removed."""
        return read_origins(self.folder)

    @cached_property
    def wanted(self) -> dict[str, str]:
        """The scenes that runs have asked for, each with the key of its set of inputs."""
        return {name: key for key, stated in self.origins.items() for name in stated["scenes"]}

    @cached_property
    def _removed(self) -> set[str]:
        return {name for stated in self.origins.values() for name in stated["removed"]}

    def __iter__(self) -> Iterator[SceneStatus]:
        return map(self.judged, self.records())

    def records(self) -> Iterator[Record]:
        """The stored records, and an empty one for each wanted scene that has none."""
        unseen = set(self.wanted)
        for record in self.folder.records():
            unseen.discard(record.scene)
            yield record
        yield from map(Record, natsorted(unseen))

    def judged(self, record: Record, *, check_files: bool = True) -> SceneStatus:
        """Say whether a record's results are what the latest run would compute now.

        Without `check_files`, inputs and results are taken to be as the record says.
        """
        check_files = check_files and record.scene not in self._checked
        scenes = self._data_set(record) if check_files and record.folder != "" else None
        if why := self._why_removed(record, scenes):
            return SceneStatus("removed", why, record)
        if record.status == "failed" and record.failed_in == self.setup.get("edition"):
            return SceneStatus("failed", record.error or "", record)
        if why := self._why_pending(record):
            return SceneStatus("pending", why, record)
        if check_files and (why := self._why_outdated(record, scenes)):
            return SceneStatus("outdated", why, record)
        return SceneStatus("done", "", record)

    def capture(self, record: Record) -> Capture | None:
        """A scene's input, if it can be reached."""
        key = self.wanted.get(record.scene, record.origin)
        for own in [key] if key in self.origins and record.format > 1 else self.origins:
            if (scenes := self._listed_under(own)) and record.scene in scenes:
                return scenes.capture(record.scene)
        return None

    def _why_removed(self, record: Record, scenes: DataSet | None) -> str | None:
        is_left_over = record.scene in self._removed or record.edition != self.setup.get("edition")
        if is_left_over and record.scene not in self.wanted:
            return "it is no longer among the run's scenes"
        if scenes and record.scene not in scenes:
            return "it is no longer in the data set"
        return None

    def _why_pending(self, record: Record) -> str | None:
        if record.status != "done":
            return "no run has finished it"
        if record.edition != self.setup.get("edition"):
            return "its results are of an earlier version of the graph"
        if record.undeclared and record.run != self.setup.get("run"):
            return f"an earlier run made it, and {some(record.undeclared)} is not declared pure"
        lacking = [own for own in self.setup.get("outputs", ()) if own not in record.outputs]
        if lacking and not record.error:  # if only those outputs failed, the map stands
            return f"a later run added {some(f'--{own}' for own in lacking)}"
        return None

    def _why_outdated(self, record: Record, scenes: DataSet | None) -> str | None:
        if scenes and record.sources:
            if self._has_changed(record, scenes):
                return "its input has changed"
        elif record.folder != "":  # arrays cannot change
            self.unchecked.add(record.scene)
        return self.folder.damage(record)

    def _has_changed(self, record: Record, scenes: DataSet) -> bool:
        capture, with_truths = scenes.capture(record.scene), reads_truths(self.setup)
        if record.format < FORMAT:
            return format_2.has_changed(record, capture.places(with_truths))
        if SceneSources.of(capture, with_truths, record.sources).digest != record.inputs:
            return True
        return reading_of(capture, reading_options(scenes.origin)) != record.reading

    def _data_set(self, record: Record) -> DataSet | None:
        if record.format == 1:  # it does not say which of the run's inputs it is from
            return None
        return self._listed_under(self.wanted.get(record.scene, record.origin or ""))

    def _listed_under(self, key: str) -> DataSet | None:
        if key not in self._listed:
            self._listed[key] = data_set_of(self.origins.get(key, {}), self.folder)
        return self._listed[key]


def run_folder_of(maps: Place) -> Place | None:
    """The run that wrote a folder of maps, which may be one method of a sweep or an ablation."""
    above = [maps, *(place.parent for place in (maps, maps.parent) if place.name == "maps")]
    return next((place for place in above if (place / SETUPS).exists()), None)


def check_current(file: Place) -> None:
    """Raise if a map was written by a run, and no longer counts there."""
    if not (place := run_folder_of(file.parent)):
        return
    if (record := RunFolder(place).record(file.stem)).files:
        stated = (place / SETUPS).children() + (place / INPUTS).children()
        status, why, _ = _reader(place, *(own.stamp for own in stated)).judged(record)
        if status != "done":
            raise InputError(f"{file} is {status}: {why}. Run into {place} again.")


@lru_cache(maxsize=4)
def _reader(place: Place, *stamps: str) -> StatusReader:
    # A reader lists the run's inputs, which is too slow to do for every scene.
    return StatusReader(RunFolder(place))
