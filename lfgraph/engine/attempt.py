"""One attempt at one scene, from opening it to writing its record, on a worker or in a child."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from lfgraph.core.cache import Cache
from lfgraph.core.execution import Log, LoggedStep, Outcome, as_tasks, joined_log, lines_of, logged
from lfgraph.core.steps import Step, execute, name_of
from lfgraph.engine.job import Job, Work
from lfgraph.engine.timed_steps import Failure, TimedStep, failure_of
from lfgraph.errors import RunStopped
from lfgraph.keys.digests import digest
from lfgraph.results.folder import Record, RunFolder
from lfgraph.results.lock import OutputLock
from lfgraph.scenes.dataset import Capture

_OF_A_FAILURE = ("cause", "error", "traceback", "failed_in")


class SceneOutcome(NamedTuple):
    """The outcome of an attempt. Workers write the results, so only this returns to the client."""

    scene: str
    outcome: Literal["computed", "skipped", "failed", "stopped"]
    cause: str = ""
    error: str = ""
    has_warnings: bool = False
    seconds: float = 0.0
    worker: str = ""  # on which a step hangs
    nodes: tuple[str, ...] = ()  # that failed their check


@dataclass(frozen=True)
class Attempts:
    """The settings that all scenes of one run share. `run` is that run's unique id."""

    job: Job
    folder: RunFolder
    lock: OutputLock
    run: str
    force: bool
    timeout: float
    cache: Cache | None
    verified: frozenset[str] = frozenset()  # the impure nodes whose results may be reused
    announce: Callable[[str], Any] | None = None

    def __call__(self, capture: Capture, threads: int = 1) -> SceneOutcome:
        """The whole scene in one call or, with several threads, in a Dask task for each step."""
        start, planned = time.perf_counter(), self.plan(capture)
        if isinstance(planned, SceneOutcome):
            return planned
        if threads > 1:
            from dask.threaded import get

            tasks = as_tasks(planned, lambda step: None)
            outcome = get(tasks, list(tasks)[-1], num_workers=threads)
        else:
            (outcome,) = execute({step.key: step for step in planned}, [planned[-1].key], {})
        return outcome._replace(seconds=time.perf_counter() - start)

    def may_be_finished(self, capture: Capture) -> bool:
        record = {} if self.force else self.folder.record(capture.name)
        return record.get("status") == "done" and record.get("edition") == self.lock.code_version

    def plan(self, capture: Capture) -> SceneOutcome | list[Step]:
        """The steps that a scene still needs. The last one writes its results and record."""
        opened = self.timed("opening", partial(self._plan, capture))()
        return self.fail(capture.name, opened.failure) if opened.failure else opened.value

    def fail(self, scene: str, failure: Failure, main: Any = None) -> SceneOutcome:
        """Record a failure beside the scene's stored results, which all stay.

        Stored results are reused if the key of the main product, given in `main`, is unchanged.
        """
        try:
            self.lock.check(self.folder)
            if failure.cause != "disk":
                old, version = self.folder.record(scene), self.lock.code_version
                stands = main and old.get("edition") == version and self._is_reusable(old, main)
                told = dict(zip(_OF_A_FAILURE, (*failure[:3], version), strict=True))
                status = {"status": "done" if stands else "failed"}
                self.folder.write(
                    {"scene": scene, "origin": self.lock.origin} | old | told | status
                )
        except RunStopped as error:
            return SceneOutcome(scene, "stopped", error=str(error))
        except Exception as error:
            if (later := failure_of(error, "recording")).cause == "disk":
                failure = later
        return SceneOutcome(scene, "failed", failure.cause, failure.error, worker=failure.worker)

    def timed(self, key: str, function: Callable[..., Any]) -> TimedStep:
        return TimedStep(key, LoggedStep(key, function), self.timeout, self.announce)

    def timed_steps(self, work: Work, keys: Sequence[str]) -> list[Step]:
        return [
            replace(step, function=TimedStep(key, step.function, self.timeout, self.announce))
            for key, step in logged(work.steps, keys, self.cache).items()
        ]

    def work(self, capture: Capture, old: Record) -> tuple[Work, Record, Record]:
        """Plan a scene. Give its work, its record's fields, and a new record's defaults."""
        inputs = capture.fingerprint(self.job.setup["job"] != "run")
        scene, calibration = capture.open(), capture.calibration
        work = self.job.work(scene, old)
        record: Record = {
            "scene": capture.name,
            **dict(zip(("setup", "edition", "origin"), self.lock, strict=True)),
            "inputs": inputs,
            "calibration": digest(calibration),
            "folder": capture.folder,
            "layout": capture.layout,
            "holds": scene.describe(),
            **work.about,
            "keys": dict(work.products),
        }
        warnings = [*scene.warnings, *work.warnings]
        return work, record, {"files": {}, "notes": list(scene.notes), "warnings": warnings}

    def _is_reusable(self, old: Record, main: Mapping[str, str]) -> bool:
        impure = {name_of(key) for key in old.get("checks", ())}
        is_checked = impure <= self.verified or old.get("run") == self.run
        is_same = main.items() <= old.get("keys", {}).items()
        return is_same and is_checked and not self.folder.damage(old)

    def _plan(self, capture: Capture) -> SceneOutcome | list[Step]:
        old = self.folder.record(capture.name)
        work, record, empty = self.work(capture, old)
        # An earlier attempt in this run may have finished just before its worker died.
        is_own, main = old.get("run") == self.run, dict([next(iter(work.products.items()))])
        due = [key for name, key in work.products.items() if old.get("keys", {}).get(name) != key]
        if (
            (is_own or not self.force)
            and self._is_reusable(old, main)
            and old["keys"].keys() <= work.products.keys()
            and not (due and work.checked)  # never mix two calls of an impure node
        ):
            record = {k: v for k, v in old.items() if k not in _OF_A_FAILURE} | record
        else:
            record, due = record | empty, list(work.products.values())
        if not due:
            if (record := record | {"status": "done"}) != old:
                self.lock.check(self.folder)
                self.folder.write(record)
            return SceneOutcome(capture.name, "computed" if is_own else "skipped")

        # The job is left out, since this step may be pickled as a task of its own.
        finish = partial(replace(self, job=None)._finish, record, main, work.checked)  # type: ignore[arg-type]
        keys = (*work.checked, *due)
        return [*self.timed_steps(work, keys), Step("write-scene", finish, keys)]

    def _finish(
        self, record: Record, main: Any, checked: list[str], *made: Outcome
    ) -> SceneOutcome:
        record = _with_log(record, joined_log(made)) | {"run": self.run}
        written = self.timed("writing", partial(self._write, record, checked))(*made)
        if written.failure:
            return self.fail(record["scene"], written.failure, main)
        return SceneOutcome(record["scene"], "computed", has_warnings=bool(record["warnings"]))

    def _write(self, record: Record, checked: list[str], *made: Any) -> None:
        self.lock.check(self.folder)
        checks, made = dict(zip(checked, map(digest, made), strict=False)), made[len(checked) :]
        values = {key: value for product in made for key, value in product.values.items()}
        files = {path: file for product in made for path, file in product.files.items()}
        self.folder.write_results(record | values | {"checks": checks}, files)


def _with_log(record: Record, log: Log) -> Record:
    """Add a log's times, notes and warnings to a record. Cached nodes have no time."""
    seconds: dict[str, float] = {}
    for key, (spent, _) in log.items():
        if spent is not None:
            seconds[name_of(key)] = round(seconds.get(name_of(key), 0) + spent, 4)
    return {
        **record,
        "seconds": round(sum(seconds.values()), 3),
        "node_seconds": seconds,
        "notes": list(dict.fromkeys([*record["notes"], *lines_of(log, warnings=False)])),
        "warnings": list(dict.fromkeys([*record["warnings"], *lines_of(log, warnings=True)])),
    }
