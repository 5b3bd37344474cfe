"""One attempt at one scene, from opening it to writing its record. It runs wherever it is sent."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from lfgraph.core.cache import Cache
from lfgraph.core.logged import Log, LoggedStep, Outcome, joined_log, lines_of, logged
from lfgraph.core.steps import Step, execute, name_of
from lfgraph.engine.job import Delivery, Job
from lfgraph.engine.timed_steps import Failure, TimedStep, failure_of
from lfgraph.errors import RunStopped
from lfgraph.results.claim import Claim
from lfgraph.results.folder import Record, RunFolder
from lfgraph.scenes.dataset import Capture

_OF_ONE_ATTEMPT = ("cause", "error", "traceback", "failed_in")


class Verdict(NamedTuple):
    """What became of a scene. It is all that travels back to the client."""

    scene: str
    outcome: Literal["computed", "skipped", "failed", "stopped"]
    cause: str = ""
    error: str = ""
    has_warnings: bool = False
    seconds: float = 0.0


class DueSteps(NamedTuple):
    """The steps that a scene still needs. The last gives its verdict."""

    steps: list[Step]


@dataclass(frozen=True)
class Attempts:
    """All that the attempts of one run share. `run` tells them from those of any other."""

    job: Job
    folder: RunFolder
    claim: Claim
    run: str
    force: bool
    timeout: float
    cache: Cache | None
    announce: Callable[[str], Any] | None = None

    def __call__(self, capture: Capture) -> Verdict:
        """The whole scene, in this thread."""
        start, planned = time.perf_counter(), self.plan(capture)
        if isinstance(planned, DueSteps):
            steps = {step.key: step for step in planned.steps}
            (planned,) = execute(steps, [planned.steps[-1].key], {})
        return planned._replace(seconds=time.perf_counter() - start)

    def may_be_finished(self, capture: Capture) -> bool:
        record = {} if self.force else self.folder.record(capture.name)
        return record.get("status") == "done" and record.get("edition") == self.claim.edition

    def plan(self, capture: Capture) -> Verdict | DueSteps:
        opened = self._timed("opening", partial(self._plan, capture))()
        return self.fail(capture.name, opened.failure) if opened.failure else opened.value

    def fail(self, scene: str, failure: Failure, main: Mapping[str, str] | None = None) -> Verdict:
        """Record a failure beside the scene's earlier results, which all stay.

        They still count if their main product is the one that this attempt would have made.
        """
        try:
            self.claim.check(self.folder)
            if failure.cause != "disk":
                old = self.folder.record(scene)
                holds = main and main.items() <= old.get("keys", {}).items()
                stands = holds and old.get("edition") == self.claim.edition
                status = "done" if stands and not self.folder.damage(old) else "failed"
                attempt = {"status": status, "failed_in": self.claim.edition, **failure._asdict()}
                self.folder.write({"scene": scene, "origin": self.claim.origin, **old, **attempt})
        except RunStopped as error:
            return Verdict(scene, "stopped", error=str(error))
        except Exception as error:
            if (later := failure_of(error, "recording")).cause == "disk":
                failure = later
        return Verdict(scene, "failed", failure.cause, failure.error)

    def _timed(self, key: str, function: Callable[..., Any]) -> TimedStep:
        return TimedStep(key, LoggedStep(key, function), self.timeout, self.announce)

    def _plan(self, capture: Capture) -> Verdict | DueSteps:
        old = self.folder.record(capture.name)
        inputs = capture.fingerprint(self.job.setup["job"] != "run")
        scene = capture.open()
        work = self.job.work(scene, old)
        record: Record = {
            "scene": capture.name,
            **self.claim._asdict(),
            "inputs": inputs,
            "folder": capture.folder,
            "layout": capture.layout,
            "holds": scene.describe(),
            **work.about,
            "keys": dict(work.products),
        }
        # An attempt of this very run may have finished just before its worker died.
        is_own = old.get("run") == self.run
        held = old.get("keys", {}) if is_own or not self.force else {}
        main = dict(list(work.products.items())[:1])
        if (
            main.items() <= held.items()
            and held.keys() <= work.products.keys()
            and not self.folder.damage(old)
        ):
            record = {
                k: v for k, v in old.items() if k not in (*_OF_ONE_ATTEMPT, "writing")
            } | record
            due = [key for name, key in work.products.items() if held.get(name) != key]
        else:
            record |= {"files": {}, "notes": list(scene.notes), "warnings": list(scene.warnings)}
            due = list(work.products.values())
        if not due:
            if (record := record | {"status": "done"}) != old:
                self.claim.check(self.folder)
                self.folder.write(
                    record | ({"writing": old["writing"]} if "writing" in old else {})
                )
            return Verdict(capture.name, "computed" if is_own else "skipped")

        steps = [
            replace(step, function=TimedStep(step.key, step.function, self.timeout, self.announce))
            for step in logged(work.steps, due, self.cache).values()
        ]
        # It goes with every task of a scene that is spread out, so it leaves the job behind.
        finish = partial(replace(self, job=None)._finish, record, main)  # type: ignore[arg-type]
        return DueSteps([*steps, Step("write-scene", finish, tuple(due))])

    def _finish(self, record: Record, main: Mapping[str, str], *made: Outcome) -> Verdict:
        record = _with_log(record, joined_log(made)) | {"run": self.run}
        written = self._timed("writing", partial(self._deliver, record))(*made)
        if written.failure:
            return self.fail(record["scene"], written.failure, main)
        return Verdict(record["scene"], "computed", has_warnings=bool(record["warnings"]))

    def _deliver(self, record: Record, *made: Delivery) -> None:
        self.claim.check(self.folder)
        values = {key: value for delivery in made for key, value in delivery.values.items()}
        files = {path: file for delivery in made for path, file in delivery.files.items()}
        self.folder.deliver(record | values, files)


def _with_log(record: Record, log: Log) -> Record:
    """A node that came from the cache has no time."""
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
