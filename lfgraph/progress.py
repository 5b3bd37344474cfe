"""A progress bar with rate and time left. In a log file it is a line now and then."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

LOG_INTERVAL = 30  # seconds
LEAST_SECONDS = 1  # from which a rate is estimated


class ProgressBar:
    """Counts finished items.

    The rate leaves out what was skipped, and the first item, which waits for workers and imports.
    """

    def __init__(self, bar: Progress, label: str, total: int, unit: str, quiet: bool) -> None:
        self._bar, self._label, self._total, self._unit = bar, label, total, unit
        self._quiet, self._done, self._timed = quiet, 0, 0
        self._start = self._logged = self._drawn = time.monotonic()
        self._task = bar.add_task(self._status(), total=total)

    def advance(self, *, skipped: bool = False) -> None:
        self._done += 1
        self._timed += not skipped
        if self._timed == 1 and not skipped:
            self._start = time.monotonic()
        self._bar.update(self._task, completed=self._done, description=self._status())
        if time.monotonic() - self._drawn > 0.1:
            self._drawn = time.monotonic()
            self._bar.refresh()
        is_due = self._timed == 1 or time.monotonic() - self._logged > LOG_INTERVAL
        if self._bar.disable and not skipped and (is_due or self._done == self._total):
            self._logged = time.monotonic()
            self.say(self._status())

    def say(self, message: str) -> None:
        if not self._quiet:
            self._bar.console.print(
                message, markup=False, highlight=False, emoji=False, soft_wrap=True
            )

    def _status(self) -> str:
        status = f"{self._label}: {self._done}/{self._total}"
        seconds = time.monotonic() - self._start
        # Workers finish their first items together, which says nothing about the rate.
        if self._timed > 1 and seconds > LEAST_SECONDS:
            rate = (self._timed - 1) / seconds
            left = timedelta(seconds=round((self._total - self._done) / rate))
            status += f", {rate:.2f} {self._unit}/s, {left} left"
        return status


@contextmanager
def progress_bar(
    label: str, total: int, *, unit: str = "scenes", show: bool = True
) -> Iterator[ProgressBar]:
    console = Console(stderr=True)
    columns = (BarColumn(), TextColumn("{task.description}", markup=False))
    is_hidden = not (show and console.is_terminal)
    with Progress(*columns, console=console, disable=is_hidden, auto_refresh=False) as bar:
        yield ProgressBar(bar, label, total, unit, not show)
