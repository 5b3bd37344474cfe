"""The end of an attempt: reusing a scene's results, writing new ones, or noting a failure."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from lfgraph.core.execution import Log, LoggedStep, Outcome, joined_log, lines_of
from lfgraph.core.steps import name_of
from lfgraph.engine.job import SceneFiles
from lfgraph.engine.timed_steps import Failure, TimedStep, failure_of
from lfgraph.errors import RunStopped
from lfgraph.results.folder import RunFolder
from lfgraph.results.lock import OutputLock
from lfgraph.results.record import Record
from lfgraph.results.sources import Watch


class SceneOutcome(NamedTuple):
    """The outcome of an attempt. Workers write the results, so only this returns to the client."""

    scene: str
    outcome: Literal["computed", "skipped", "failed", "stopped"]
    cause: str = ""
    error: str = ""
    has_warnings: bool = False
    seconds: float = 0.0
    worker: str = ""  # on which a step hangs


class Target(NamedTuple):
    """The results that a scene is to have."""

    record: Record  # with their keys, before anything is computed
    pure: Collection[str]  # the products to which only pure nodes lead
    watch: Watch  # the files behind the keys


@dataclass(frozen=True)
class Recorder:
    """Writes the results and records of one run. It is small, since it travels with each scene."""

    folder: RunFolder
    lock: OutputLock
    timeout: float
    announce: Callable[[str], Any] | None = None

    def timed(self, key: str, function: Callable[..., Any]) -> TimedStep:
        return TimedStep(key, LoggedStep(key, function), self.timeout, self.announce)

    def reused(self, old: Record, target: Target) -> Record | None:
        """The target's record with the results of `old`, or None unless they can all be reused."""
        if not old.keys or not old.keys.items() <= target.record.keys.items():
            return None
        if old.run != self.lock.run:
            # Nodes that have been declared since keep their results, if those still counted.
            did_count = not old.undeclared or old.run == self.lock.earlier_run
            if not (did_count and all(product in target.pure for product in old.keys)):
                return None
        stamps = self.folder.stamps(old.files)
        if self.folder.damage(old):
            return None
        return replace(
            target.record,
            status="done",
            run=old.run,
            files=old.files,
            stamps=stamps,
            writing=old.writing,
            notes=old.notes,
            warnings=old.warnings,
            seconds=old.seconds,
            node_seconds=old.node_seconds,
            found={**old.found, **target.record.found},
        )

    def confirm(self, record: Record, old: Record) -> None:
        """Record that a scene's results are this run's too."""
        if record != old:
            self.lock.check(self.folder)
            self.folder.write(record)

    def finish(self, record: Record, target: Target, *made: Outcome) -> SceneOutcome:
        """Write the products that were made, with `record`, or record the failure among them."""
        record = replace(_with_log(record, joined_log(made)), run=self.lock.run)
        written = self.timed("writing", partial(self._write, record, target.watch))(*made)
        if failure := written.failure or written.value:
            return self.fail(record.scene, failure, target)
        return SceneOutcome(record.scene, "computed", has_warnings=bool(record.warnings))

    def fail(self, scene: str, failure: Failure, target: Target | None = None) -> SceneOutcome:
        """Record a failure beside the scene's stored results, which all stay."""
        if failure.cause == "stopped":
            return SceneOutcome(scene, "stopped", error=failure.error)
        try:
            self.lock.check(self.folder)
            if failure.cause != "disk":
                self.folder.write(self._failed(self.folder.record(scene), failure, target))
        except RunStopped as error:
            return SceneOutcome(scene, "stopped", error=str(error))
        except Exception as error:
            if (later := failure_of(error, "recording")).cause == "disk":
                failure = later
        return SceneOutcome(scene, "failed", failure.cause, failure.error, worker=failure.worker)

    def _failed(self, old: Record, failure: Failure, target: Target | None) -> Record:
        # If only a further output has failed, the results that the scene had still count.
        stands = target and old.edition == self.lock.edition and self.reused(old, target)
        return replace(
            old,
            status="done" if stands else "failed",
            origin=old.origin or self.lock.origin,
            cause=failure.cause,
            error=failure.error,
            traceback=failure.traceback,
            failed_in=self.lock.edition,
        )

    def _write(self, record: Record, watch: Watch, *made: SceneFiles) -> Failure | None:
        if file := watch.first_changed():
            return Failure("changed", f"{file} has changed while the scene was computed.")
        latest = self.lock.check(self.folder)
        is_overtaken = record.undeclared and latest != self.lock.run
        if is_overtaken and self.folder.record(record.scene).run == latest:
            return None  # a later run has finished the scene, and only its results count
        values = {key: value for product in made for key, value in product.values.items()}
        files = {path: file for product in made for path, file in product.files.items()}
        self.folder.write_results(replace(record, found={**record.found, **values}), files)
        return None


def _with_log(record: Record, log: Log) -> Record:
    """Add a log's times, notes and warnings to a record. Cached nodes have no time."""
    seconds: dict[str, float] = defaultdict(float)
    for key, (spent, _) in log.items():
        if spent is not None:
            seconds[name_of(key)] += spent
    return replace(
        record,
        seconds=round(sum(seconds.values()), 3),
        node_seconds={name: round(spent, 4) for name, spent in seconds.items()},
        notes=list(dict.fromkeys([*record.notes, *lines_of(log, warnings=False)])),
        warnings=list(dict.fromkeys([*record.warnings, *lines_of(log, warnings=True)])),
    )
