"""Compare a file by its checksum when its size, times or inode have changed."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any, Self

ACTIVE: ContextVar["FileVersions | None"] = ContextVar("versions", default=None)


class FileVersions:
    """A context in which a file whose content is unchanged keeps its earlier fingerprint.

    So every key stays the same after a `chmod`, a `touch` or an equal copy. `known` is what
    `entries` gave before: for each file, its first version, its latest version and its checksum.
    """

    def __init__(self, known: Mapping[str, Sequence[str]] | None) -> None:
        self._known = known or {}
        self._seen: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self._token = ACTIVE.set(self)
        return self

    def __exit__(self, *error: object) -> None:
        ACTIVE.reset(self._token)

    def first_version(self, place: Any) -> str:
        if place.is_local:  # a remote file's version is a checksum already
            self._seen[place.path] = place
        return (self._unchanged(place) or [place.version])[0]

    def entries(self) -> dict[str, list[str]]:
        """The versions of the files whose fingerprints were used. New files are read."""
        entries = {}
        for path, place in self._seen.items():
            first, _, checksum = self._unchanged(place) or (place.version, "", place.content)
            entries[path] = [first, place.version, checksum]
        return entries

    def _unchanged(self, place: Any) -> Sequence[str] | None:
        entry = self._known.get(place.path) if place.is_local else None
        return entry if entry and (entry[1] == place.version or entry[2] == place.content) else None
