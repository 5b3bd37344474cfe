"""Matching records to a data set's scenes, after names or folders have changed."""

from collections import defaultdict
from dataclasses import dataclass, field

from lfgraph.results.folder import RunFolder
from lfgraph.results.origins import is_gone, relocated
from lfgraph.results.record import Record
from lfgraph.results.sources import SceneSources, source_name
from lfgraph.scenes.dataset import Capture, DataSet

MOST_COMPARED = 20  # scenes, in search of one that shows a data set to have been moved


@dataclass
class Matching:
    """Compares a folder's records, one at a time, with the scenes that a run is about to take."""

    folder: RunFolder
    scenes: DataSet  # with those that a selection leaves out
    with_truths: bool
    _elsewhere: list[Record] = field(default_factory=list)
    _unlisted: list[Record] = field(default_factory=list)

    def add(self, record: Record) -> None:
        if record.scene not in self.scenes:
            self._unlisted.append(record)
        elif self.scenes.capture(record.scene).folder not in self._folders_of(record):
            self._elsewhere.append(record)

    def first_stranger(self, chosen: DataSet) -> Record | None:
        """A record that has the name of a chosen scene, and is of another data set.

        A scene in another folder is the same if its content is. If its old folder is gone, one such
        scene shows that the data set was moved, and the others may have been edited since.
        """
        homeless = []
        for record in (record for record in self._elsewhere if record.scene in chosen):
            if all(map(is_gone, self._folders_of(record))):
                homeless.append(record)
            elif not self._has_same_content(record):
                return record
        if homeless and not any(map(self._has_same_content, homeless[:MOST_COMPARED])):
            return homeless[0]
        return None

    def renamed(self) -> dict[str, str]:
        """The new name of each scene that is now listed under another.

        A scene's name gains its folder or its extension when a namesake appears, and loses it
        again when the namesake goes.
        """
        if not self._unlisted:
            return {}
        readers = defaultdict(list)
        for capture in self.scenes.captures:
            for file in capture.places():
                readers[source_name(file, capture)].append(capture)
        found = {}
        for record in self._unlisted:
            first_file = next(iter(record.sources), "")
            names = {own.name for own in readers[first_file] if self._is_of(record, own)}
            if len(names) == 1:
                found[record.scene] = names.pop()
        return found

    def _is_of(self, record: Record, capture: Capture) -> bool:
        """Whether a record is of a scene that reads a file of the same name."""
        # One file may hold many scenes, so the names must be alike too.
        short, long = sorted((record.scene, capture.name), key=len)
        if f"_{short}_" not in f"_{long}_":
            return False
        folders = self._folders_of(record)
        if capture.folder in folders:
            return True
        return all(map(is_gone, folders)) and self._has_same_content(record, capture)

    def _folders_of(self, record: Record) -> set[str]:
        """Where the record's input lay, and where it lies if it has moved along with the run."""
        return {record.folder or "", relocated(record.folder, record.written_in, self.folder.place)}

    def _has_same_content(self, record: Record, capture: Capture | None = None) -> bool:
        capture = capture or self.scenes.capture(record.scene)
        return SceneSources.of(capture, self.with_truths, record.sources).digest == record.inputs
