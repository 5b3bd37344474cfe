"""Before a run resumes, rerun its impure nodes on a few finished scenes, and compare them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from lfgraph.core.steps import execute, name_of
from lfgraph.engine.attempt import Attempts, SceneOutcome
from lfgraph.engine.timed_steps import Failure
from lfgraph.errors import some
from lfgraph.keys.digests import digest
from lfgraph.scenes.dataset import Capture, DataSet

SCENES_A_NODE = 3
MOST_PLANNED = 200  # scenes that are searched for unchanged keys


@dataclass(frozen=True)
class Checks(Attempts):
    """Reruns a scene's impure nodes, and reports those whose output changed. It writes nothing."""

    def __call__(self, capture: Capture, threads: int = 1) -> SceneOutcome:
        recorded = self.folder.record(capture.name).get("checks", {})
        first = self._digests(capture)
        if isinstance(first, Failure):
            return self.fail(capture.name, first)
        if not (nodes := tuple(name_of(key) for key in first if first[key] != recorded[key])):
            return SceneOutcome(capture.name, "skipped")
        cause = "changed" if self._digests(capture) == first else "random"
        return SceneOutcome(capture.name, "failed", cause, nodes=nodes)

    def fail(self, scene: str, failure: Failure, main: Any = None) -> SceneOutcome:
        return SceneOutcome(scene, "failed", failure.cause, failure.error, worker=failure.worker)

    def comparable(self, capture: Capture) -> tuple[Any, list[str]]:
        """A scene's work, and the keys of those impure steps whose digests its record holds."""
        old = self.folder.record(capture.name)
        work = self.work(capture, old)[0]
        return work, [key for key in work.checked if key in old.get("checks", ())]

    def _digests(self, capture: Capture) -> dict[str, str] | Failure:
        opened = self.timed("opening", lambda: self.comparable(capture))()
        if opened.failure:
            return opened.failure
        work, keys = opened.value
        made = execute({step.key: step for step in self.timed_steps(work, keys)}, keys, {})
        failure = next((outcome.failure for outcome in made if outcome.failure), None)
        return failure or {key: digest(own.value) for key, own in zip(keys, made, strict=True)}


def verified_nodes(
    attempts: Attempts,
    scenes: DataSet,
    own: Collection[str],
    run: Callable[[Attempts, Sequence[Capture]], Iterable[SceneOutcome]],
    say: Callable[[str], None],
) -> frozenset[str]:
    """The impure nodes whose stored results may be reused. Those of the others become pending.

    They are marked before anything is computed, so that an interruption leaves no mixture of old
    and new. `own` are the scenes of this shard.
    """
    impure = {name for program in attempts.job.programs for name in program.impure}
    records = attempts.folder.records() if impure else ()
    fed = {r["scene"]: impure & {*map(name_of, r.get("checks", ()))} for r in records}
    checks = Checks(**vars(attempts))
    sample = _sample(checks, scenes, {name: nodes for name, nodes in fed.items() if nodes})
    # A stateful node, such as one with a seeded generator, differs only from its second call on.
    captures = [scenes.capture(name) for name in sample] * (2 if len(sample) == 1 else 1)
    failed = [o for o in (run(checks, captures) if captures else ()) if o.outcome == "failed"]
    differing = {node for outcome in failed for node in outcome.nodes}
    verified = set().union(*sample.values()).difference(*(o.nodes or fed[o.scene] for o in failed))

    is_random = any(outcome.cause == "random" for outcome in failed)
    if differing:
        how = "another output each time it runs" if is_random else "another output than before"
        say(f"{some(sorted(differing))} gives {how}, so nothing that follows it is reused")
    for name, nodes in fed.items():
        # With a random node, shards would never finish if each invalidated the others' results.
        is_concerned = name in own if is_random else name in scenes or nodes & differing
        if nodes - verified and is_concerned:
            attempts.folder.withdraw(name)
    return frozenset(verified)


def _sample(checks: Checks, scenes: DataSet, fed: Mapping[str, set[str]]) -> dict[str, set[str]]:
    """For each node, up to three scenes whose keys are unchanged: the last, first and middle."""
    names = sorted(name for name in fed if name in scenes)
    order = dict.fromkeys([*names[-1:], *names[:1], *names[len(names) // 2 :], *names])
    counts: Counter[str] = Counter()
    sample, planned = {}, 0
    for name in order:
        if planned < MOST_PLANNED and any(counts[node] < SCENES_A_NODE for node in fed[name]):
            planned += 1
            with suppress(Exception):  # the run reports this when it reaches the scene
                if nodes := {name_of(key) for key in checks.comparable(scenes.capture(name))[1]}:
                    sample[name] = nodes
                    counts.update(nodes)
    return sample
