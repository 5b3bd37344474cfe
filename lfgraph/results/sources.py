"""The files that results are made from. They are known by their content, wherever they lie."""

import json
import platform
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lfgraph.files.own_files import checksum, mark_of
from lfgraph.files.place import Place
from lfgraph.scenes.dataset import Capture
from lfgraph.scenes.roles import TRUTHS


class FileState(NamedTuple):
    """A file's checksum, and its stamp, by which an unchanged file is not read again."""

    mark: str
    content: str


def state_of(file: Place, known: Sequence[str] | None = None) -> FileState:
    """A file's or folder's state now. It is read only if its mark is not that of `known`."""
    mark = mark_of(file)
    if not file.is_local:  # its mark is a checksum already
        return FileState(mark, mark)
    if known and known[0] == mark:
        return FileState(mark, known[1])
    try:
        return FileState(mark, file.content)
    except OSError:  # its reader reports why
        return FileState(mark, uuid.uuid4().hex)


@dataclass(frozen=True)
class SceneSources:
    """The states of a scene's files, and a digest of their roles, names and contents."""

    states: Mapping[Place, FileState]
    by_name: Mapping[str, list[str]]  # the same, as a record stores them
    digest: str

    @classmethod
    def of(
        cls, capture: Capture, with_truths: bool, known: Mapping[str, Sequence[str]]
    ) -> "SceneSources":
        """Look at a scene's files. `known` is the `sources` of its record."""
        states, by_name, contents = {}, {}, []
        for source in capture.sources:
            if source.role in TRUTHS and not with_truths:
                continue
            for file in source.places:
                name = source_name(file, capture)
                states[file] = state = state_of(file, known.get(name))
                by_name[name] = list(state)
                contents.append((source.role, file.name, state.content))
        return cls(states, by_name, checksum(repr((capture.layout, contents)).encode()))


def source_name(file: Place, capture: Capture) -> str:
    """A file's path from its scene's folder, which stays the same when that folder is moved."""
    return str(file).removeprefix(f"{capture.folder}/")


def reads_truths(setup: Mapping[str, Any]) -> bool:
    """Whether a job's results depend on the masks, as stores and scores do and maps do not."""
    return bool(setup["job"] != "run")


def reading_options(origin: Mapping[str, Any] | None) -> str:
    """The options that a data set was opened with, but for its paths."""
    found = set()
    for part in (origin or {}).get("parts") or [{"origin": origin or {}}]:
        options = {k: v for k, v in part["origin"].items() if v and k not in ("inputs", "folders")}
        found.add(json.dumps(options, sort_keys=True))
    return " ".join(sorted(found - {"{}"}))


def reading_of(capture: Capture, options: str) -> str:
    """A digest of how a scene's files are read: the options, and its folder's conventions."""
    return checksum(f"{options} {capture.conventions and capture.conventions.fingerprint}".encode())


@dataclass(frozen=True)
class Watch:
    """Files as they were when a result's key was made."""

    states: Mapping[Place, FileState]
    machine: str = field(default_factory=platform.node)

    def first_changed(self) -> Place | None:
        """A file that has been written to since, even if its content was then put back."""
        for file, before in self.states.items():
            if not file.is_local:
                is_same = mark_of(file.stat()) == before.mark
            elif self.machine == platform.node():
                is_same = mark_of(file) == before.mark
            else:  # another machine may have a copy of its own, with another stamp
                is_same = state_of(file, before).content == before.content
            if not is_same:
                return file
        return None
