"""Build the source again when a file that it was made from changes."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from lfgraph.report.explorer.source import Source

Stamps = dict[Path, tuple[int, int] | None]


class Loaded(NamedTuple):
    """`version` counts the reloads. If the last one failed, `source` is the one from before."""

    source: Source
    version: int = 0
    error: BaseException | None = None


class Watcher:
    """Holds the current source, which all pages of one explorer share."""

    def __init__(self, build: Callable[[], Source]) -> None:
        self._build, self._lock = build, threading.RLock()
        self.current = Loaded(build())
        self._stamps = stamps_of(self.current.source.files)

    def check(self) -> None:
        with self._lock:
            if stamps_of(self._stamps) != self._stamps:
                self.reload()

    def reload(self) -> None:
        with self._lock:
            before = stamps_of(self._stamps)  # a file may be saved again while it is being read
            source, version, _ = self.current
            try:
                loaded = Loaded(self._build(), version + 1)
            except (Exception, SystemExit) as error:
                loaded = Loaded(source, version + 1, error)
            files = loaded.source.files
            if loaded.error:  # the fault may lie in a module that could not be imported
                files |= {beside for file in files for beside in file.parent.glob("*.py")}
            self.current, self._stamps = loaded, stamps_of(files) | before


def stamps_of(files: Iterable[Path]) -> Stamps:
    return {file: _stamp(file) for file in files}


def _stamp(file: Path) -> tuple[int, int] | None:
    try:
        status = file.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
