"""One attempt at one scene, from opening it to writing its record, on a worker or in a child."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from lfgraph.core.cache import Cache
from lfgraph.core.execution import as_tasks, logged
from lfgraph.core.steps import Step, execute
from lfgraph.engine.job import Job, Work
from lfgraph.engine.recording import Recorder, SceneOutcome, Target
from lfgraph.engine.result_keys import ResultKeys, digest_of_arrays
from lfgraph.engine.timed_steps import Failure, TimedStep
from lfgraph.results.record import Record
from lfgraph.results.sources import FileState, SceneSources, Watch, reading_of, reads_truths
from lfgraph.scenes.dataset import Capture


@dataclass(frozen=True)
class Attempts:
    """Plans and computes the scenes of one run.

    Attributes
    ----------
    job : Job
    recorder : Recorder
    named : dict
        The files that parameters name, as they were when the run began.
    options : str
        How the data set was opened.
    force : bool
        Whether to compute what earlier runs have finished.
    cache : Cache or None
    """

    job: Job
    recorder: Recorder
    named: Mapping[str, FileState]
    options: str
    force: bool
    cache: Cache | None

    @property
    def timeout(self) -> float:
        return self.recorder.timeout

    def announcing(self, announce: Callable[[str], Any]) -> "Attempts":
        """A copy that calls `announce` with the name of each step as it begins."""
        return replace(self, recorder=replace(self.recorder, announce=announce))

    def __call__(self, capture: Capture, threads: int = 1) -> SceneOutcome:
        """Compute a scene in one call or, with several threads, in a Dask task for each step."""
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
        """Whether planning a scene is likely to find nothing left to do."""
        if self.force:
            return False
        record, lock = self.recorder.folder.record(capture.name), self.recorder.lock
        is_of_this_job = (record.edition, record.outputs) == (lock.edition, lock.outputs)
        return record.status == "done" and is_of_this_job and not record.undeclared

    def plan(self, capture: Capture) -> SceneOutcome | list[Step]:
        """The steps that a scene still needs, or its outcome if it needs none or cannot be opened.

        The last step writes the scene's results and its record.
        """
        opened = self.recorder.timed("opening", partial(self._plan, capture))()
        return self.fail(capture.name, opened.failure) if opened.failure else opened.value

    def fail(self, scene: str, failure: Failure) -> SceneOutcome:
        return self.recorder.fail(scene, failure)

    def _plan(self, capture: Capture) -> SceneOutcome | list[Step]:
        old = self.recorder.folder.record(capture.name)
        work, target = self._target(capture, old)
        # An earlier attempt in this run may have finished just before its worker died.
        is_own = old.run == self.recorder.lock.run
        record, due = target.record, list(work.products)
        if (is_own or not self.force) and (kept := self.recorder.reused(old, target)):
            record, due = kept, [name for name in work.products if name not in old.keys]
        if not due:
            self.recorder.confirm(record, old)
            return SceneOutcome(capture.name, "computed" if is_own else "skipped")

        keys = tuple(work.products[name] for name in due)
        steps = [self._timed(step) for step in logged(work.steps, keys, self.cache).values()]
        return [*steps, Step("write-scene", partial(self.recorder.finish, record, target), keys)]

    def _target(self, capture: Capture, old: Record) -> tuple[Work, Target]:
        """Open and plan a scene, and describe the results that it is to have."""
        # The files are looked at before they are opened, so that any later change is noticed.
        sources = SceneSources.of(capture, reads_truths(self.job.setup), old.sources)
        scene, lock = capture.open(), self.recorder.lock
        work = self.job.work(scene, old.found)
        inputs = sources.digest if capture.folder else digest_of_arrays(scene)
        keys = ResultKeys(scene, f"{inputs} {self.options}", lock.edition, self.named)
        undeclared = {product: work.undeclared(product) for product in work.products}
        record = Record(
            capture.name,
            setup=lock.setup,
            edition=lock.edition,
            origin=lock.origin,
            outputs=lock.outputs,
            written_in=self.recorder.folder.path,
            folder=capture.folder,
            layout=capture.layout,
            holds=scene.describe(),
            inputs=inputs,
            reading=reading_of(capture, self.options),
            sources=sources.by_name,
            keys=keys.of(work.steps, work.products),
            undeclared=sorted(set().union(*undeclared.values())),
            notes=list(scene.notes),
            warnings=[*scene.warnings, *work.warnings],
            found=work.about,
        )
        pure = [product for product, nodes in undeclared.items() if not nodes]
        return work, Target(record, pure, Watch({**sources.states, **keys.files}))

    def _timed(self, step: Step) -> Step:
        timed = TimedStep(step.key, step.function, self.timeout, self.recorder.announce)
        return replace(step, function=timed)
