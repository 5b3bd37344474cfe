"""A job that scores many versions of a graph on each scene, and computes what they share once."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lfgraph.core.graph import Graph
from lfgraph.core.node import Node
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.core.steps import Step, fused
from lfgraph.engine.job import SceneFiles, Work
from lfgraph.engine.runner import RunSummary
from lfgraph.errors import InputError, RunStopped, some
from lfgraph.evaluate.scores import Scorer
from lfgraph.files.place import Place
from lfgraph.image.scaling import resize
from lfgraph.jobs.products import map_file
from lfgraph.keys.digests import digest
from lfgraph.nodes.regions import region_means
from lfgraph.results.folder import RunFolder
from lfgraph.scenes.dataset import DataSet
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene

TRIALS_A_TASK = 26
TRIAL_SCORES = ("precision", "recall", "mae")


class Variant(NamedTuple):
    """A graph variant. If `needs` names any cues, scenes that have none of them are skipped."""

    graph: Graph
    needs: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Study:
    """A job that writes `maps/<variant>/<scene>.png` and `arrays/<scene>.npz` for each scene.

    The arrays hold each variant's scores, and the scores of the graph with its own weights and then
    with each row of `trials`. With `for_svm`, they also hold each region's contrasts and label.
    """

    setup: Mapping[str, Any]
    program: Program
    size: int
    variants: Mapping[str, tuple[Program, frozenset[str]]]
    trials: np.ndarray | None
    for_svm: bool

    @classmethod
    def of(
        cls,
        setup: Mapping[str, Any],
        graph: Graph,
        size: int,
        variants: Mapping[str, Variant],
        trials: np.ndarray | None = None,
        for_svm: bool = False,
    ) -> "Study":
        compiled: dict[Node, Node] = {}
        programs = {name: (v.graph.compile(compiled), v.needs) for name, v in variants.items()}
        return cls(setup, graph.compile(compiled), size, programs, trials, for_svm)

    @property
    def programs(self) -> list[Program]:
        return [self.program, *(program for program, _ in self.variants.values())]

    @property
    def details(self) -> Any:
        return list(self.variants), self.trials, self.for_svm

    def entries(self, scenes: Iterable[str]) -> list[str]:
        return ["maps", "arrays", "fitted", "cache"]

    def work(self, scene: Scene, record: Mapping[str, Any]) -> Work:
        if "mask" not in scene:
            raise InputError(f"{scene.name} has no mask.")
        mask = Step(
            f"mask-{digest(scene.frames['mask'].fingerprint)}",
            partial(_scorer, scene.frames["mask"], bool(self.variants)),
        )
        plan = Plan(self.program, scene, self.size)
        plan.key("saliency")
        cues, steps = plan.members.get("cue", []), {mask.key: mask}

        outputs = {}
        for name, (program, needs) in self.variants.items():
            own = plan.with_program(program)
            if own.has("saliency") and (not needs or needs & set(cues)):
                outputs[name] = own.key("saliency")
        stored = [plan.key("contrast"), plan.key("regions")] if self.for_svm else []
        steps |= plan.steps

        trials = self._trial_tasks(plan, steps, cues, mask.key)
        scoring = partial(_score_variant, scene.input_shape)
        tasks = {
            k: Step(f"score-{digest(v, mask.key)}", scoring, (mask.key, v))
            for k, v in outputs.items()
        }
        steps |= {task.key: task for task in (*tasks.values(), *trials)}
        inputs = (mask.key, *(t.key for t in (*tasks.values(), *trials)), *stored)
        finish = partial(_finish, scene.name, list(tasks), len(trials))
        key = f"write-{digest(inputs, list(tasks))}"
        about = {"cues": cues, "variants": list(tasks)}
        return Work(steps | {key: Step(key, finish, inputs)}, {"study": key}, about)

    def _trial_tasks(
        self, plan: Plan, steps: dict[str, Step], cues: list[str], mask: str
    ) -> list[Step]:
        if self.trials is None:
            return []
        weights, saliency = plan.key("weights"), plan.key("saliency")
        after = fused(steps, saliency, weights)
        columns = [list(self.program.groups["cue"]).index(cue) for cue in cues]
        drawn = self.trials[:, columns]
        rows = [None, *(drawn / drawn.sum(axis=1, keepdims=True)).astype(np.float32)]
        batches = (
            rows[start : start + TRIALS_A_TASK] for start in range(0, len(rows), TRIALS_A_TASK)
        )
        return [
            Step(
                f"trials-{digest(saliency, mask, b)}",
                partial(_try_weights, after.function, b),
                (mask, *after.inputs),
            )
            for b in batches
        ]


def _scorer(mask: Frames, with_weighted_f: bool) -> Scorer:
    return Scorer(*mask, with_weighted_f=with_weighted_f)


def _score_variant(shape: Any, scorer: Scorer, saliency: np.ndarray) -> tuple[bytes, Any]:
    return map_file(saliency, shape), scorer(resize(saliency, shape))


def _try_weights(
    after: Any, rows: list[Any], scorer: Scorer, own: np.ndarray, *values: Any
) -> np.ndarray:
    quick = Scorer(scorer.mask, with_weighted_f=False)
    scores = (quick(after(own if row is None else row, *values)) for row in rows)
    return np.array([[found[name] for name in TRIAL_SCORES] for found in scores])


def _finish(
    scene: str, variants: list[str], batches: int, scorer: Scorer, *values: Any
) -> SceneFiles:
    remaining = iter(values)
    products: dict[str, bytes] = {}
    arrays: dict[str, Any] = {}
    for variant, (picture, scores) in zip(variants, remaining, strict=False):
        products[f"maps/{variant}/{scene}.png"] = picture
        arrays[f"scores {variant}"] = np.array(tuple(scores.values()), _fields(scores))
    if batches:
        arrays["trials"] = np.concatenate([next(remaining) for _ in range(batches)])
    if for_svm := list(remaining):
        contrast, regions = for_svm
        share = region_means(resize(scorer.mask.astype(np.float32), regions.shape), regions)
        arrays |= {"contrast": contrast, "salient": share > 0.5}
    data = io.BytesIO()
    np.savez_compressed(data, **arrays)
    return SceneFiles({**products, f"arrays/{scene}.npz": data.getvalue()})


def _fields(scores: Mapping[str, Any]) -> list[Any]:
    return [(name, np.float64, np.shape(value)) for name, value in scores.items()]


def read_arrays(folder: Place, scene: str) -> Any:
    return np.load(io.BytesIO((folder / f"arrays/{scene}.npz").read()))


def finished_records(folder: Place, summary: RunSummary, scenes: DataSet) -> dict[str, Any]:
    """The records of the finished scenes. It raises if other shards still have scenes pending.

    Failures in other shards are added to `summary.failed`.
    """
    statuses = {name: summary.statuses[name] for name in sorted(scenes)}
    if waiting := [name for name, status in statuses.items() if status not in ("done", "failed")]:
        raise RunStopped(
            f"{some(waiting)} are pending, and belong to other shards; when those have run, "
            "the same command without --shard gives the result."
        )
    records = {name: RunFolder(folder).record(name).as_dict() for name in statuses}
    summary.failed |= {
        k: record["error"] for k, record in records.items() if statuses[k] == "failed"
    }
    done = {name: record for name, record in records.items() if statuses[name] == "done"}
    if not done:
        raise InputError("every scene failed, so there is nothing to score.")
    return done
