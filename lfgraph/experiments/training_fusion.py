"""Fine-tuning the fusion on a user's scenes, with further cues."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from lfgraph.core.cache import Cache
from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.errors import GraphError, InputError
from lfgraph.experiments.training_plan import EPOCHS, TrainingPlan, mean_scores
from lfgraph.graphs.semantic import semantic
from lfgraph.image.scaling import binary_mask, resize
from lfgraph.network.cues import MOST_PLANES, Cue, cues_of
from lfgraph.network.files import find_fusion
from lfgraph.network.fitting_fusion import fit_fusion
from lfgraph.network.fusing import MOST_CUE_PLANES, SHAPE, fused_logits, log_odds, planes_of
from lfgraph.network.fusion import Fusion
from lfgraph.network.modules import loaded, on_arrays, seeded
from lfgraph.nodes.dims import INPUT_PLANE, PLANE
from lfgraph.nodes.semantic.fused import BUILT_IN, GROUP
from lfgraph.progress import progress_bar

BATCH = 8
LEAST_BATCHES = 200  # by default
FEW_SCENES = 100  # fewer overfit, so their weights are averaged with the starting ones
LEAST_CROP = 0.8  # of each side


class _Example(NamedTuple):
    """A training example at the fusion's size. Validation ones keep larger `logits` and `mask`."""

    logits: np.ndarray
    picture: np.ndarray
    depth: np.ndarray
    doubt: np.ndarray
    cues: list[np.ndarray]
    mask: np.ndarray


def trained_fusion(
    plan: TrainingPlan, graph: Graph, names: Sequence[str]
) -> tuple[Any, dict[str, Any]]:
    """Fine-tune the fusion, and return the module and its provenance."""
    graph = graph if "fused_map" in graph else semantic(graph)
    if graph.nodes["semantic_map"][0].parameters.get("device") == "auto":
        graph = graph.set("semantic_map", device=plan.device)
    start = plan.start or find_fusion(weights=graph.nodes["fused_map"][0].parameters.get("weights"))
    with seeded(plan.seed):
        model = loaded(Fusion(), start)
    cues, examples = _cues_and_examples(plan, graph, cues_of(start), names)

    def validate() -> dict[str, float]:
        network = on_arrays(model, "cpu")
        return mean_scores(
            (expit(fused_logits(one.logits, _planes(one, cues), network)), one.mask)
            for one in (examples[index] for index in plan.validation)
        )

    batches = math.ceil(len(plan.training) / BATCH)
    epochs = plan.epochs or max(EPOCHS, math.ceil(LEAST_BATCHES / batches))
    rate, before = plan.learning_rate or 1e-3, validate()
    samples = _samples([examples[index] for index in plan.training], cues, plan.seed)
    fit_fusion(
        model,
        lambda: itertools.islice(samples, BATCH),
        epochs * batches,
        rate,
        keep_statistics=True,
        device=plan.device,
        progress=plan.progress,
    )
    if is_averaged := len(plan.training) < FEW_SCENES:
        _average(model, loaded(Fusion(), start))
    return model, {
        "start": start.place.name if start.place else "shipped",
        "cues": [asdict(cue) for cue in cues],
        "epochs": epochs,
        "learning_rate": rate,
        "averaged_with_start": is_averaged,
        "validation_before": before,
        "validation": validate(),
    }


def _average(trained: Fusion, start: Fusion) -> None:
    """Move the trained weights halfway back to the start (WiSE-FT, Wortsman et al. 2022).

    The mean keeps most of what was learned, and forgets less of what the start knew.
    """
    for weight, first in zip(trained.parameters(), start.parameters(), strict=True):
        weight.data.lerp_(first.data, 0.5)


def _cues_and_examples(
    plan: TrainingPlan, graph: Graph, learned: list[Cue], names: Sequence[str]
) -> tuple[list[Cue], list[_Example]]:
    """The cues and the examples. New cues are appended to those of the starting weights."""
    known = {*BUILT_IN, *(cue.name for cue in learned)}
    new = [name for name in dict.fromkeys(names) if name not in known]
    wanted = [*(cue.name for cue in learned), *new]
    graph.require(wanted)
    axes = {name: _axis_of(graph, name) for name in new}
    program = graph.compile()
    cues = [*learned, *(_new_cue(name, axes[name], program, plan) for name in new)]
    if (count := sum(cue.planes for cue in cues)) > MOST_CUE_PLANES:
        raise InputError(f"these cues have {count} planes; the fusion takes {MOST_CUE_PLANES}.")

    cache, scored, examples = Cache(plan.cache) if plan.cache else None, set(plan.validation), []
    with progress_bar("inputs", len(plan.scenes), show=plan.progress) as bar:
        for index, scene in enumerate(plan.scenes.values()):
            steps = Plan(program, scene)
            inputs = ["semantic_map", *filter(steps.has, [*BUILT_IN, *wanted])]
            values = dict(zip(inputs, steps.compute(*inputs, cache=cache), strict=True))
            logits = log_odds(values["semantic_map"])
            shape = logits.shape if index in scored else SHAPE
            examples.append(
                _Example(
                    resize(logits, shape),
                    resize(values["all_focus"], SHAPE),
                    resize(values.get("depth", np.zeros(SHAPE, np.float32)), SHAPE),
                    resize(values.get("depth_doubt", np.zeros(SHAPE, np.float32)), SHAPE),
                    [cue.resampled(values.get(cue.name)) for cue in cues],
                    resize(binary_mask(*scene.frames["mask"]).astype(np.float32), shape),
                )
            )
            bar.advance()
    if not cues and not any(example.depth.any() for example in examples):
        note(
            "these scenes have no depth, and no cue is named, so the fusion has little to learn "
            "from; --part head learns from colour",
            warning=True,
        )
    for at in range(len(learned), len(cues)):
        cues[at] = cues[at].fitted([examples[index].cues[at] for index in plan.training])
    return cues, examples


def _axis_of(graph: Graph, name: str) -> int:
    """The axis at which an output's (y, x) begins. It raises if the output cannot be a cue."""
    graph.join(GROUP, **{name: name})  # raises if the output depends on the fusion itself
    node = graph.nodes[name][0]
    for axis, pair in enumerate(itertools.pairwise(node.dims)):
        if pair in (PLANE, INPUT_PLANE) and not node.labels:
            return axis
    held = "labels" if node.labels else f"the dims {node.dims}"
    raise GraphError(f"the cue {name} has {held}; a cue needs values along (y, x).")


def _new_cue(name: str, axis: int, program: Any, plan: TrainingPlan) -> Cue:
    """A cue with as many planes as in the first training scene with it, up to `MOST_PLANES`."""
    captures = plan.scenes.captures
    for index in plan.training:
        steps = Plan(program, captures[index].open())
        if steps.has(name):
            dims = steps.nodes[name].dims
            lengths = (steps.sizes.get(dim, MOST_PLANES) for dim in dims[:axis] + dims[axis + 2 :])
            return Cue(name, axis, min(math.prod(lengths), MOST_PLANES))
    raise InputError(f"no training scene has the cue {name}: it {steps.why_absent(name)}.")


def _planes(example: _Example, cues: Sequence[Cue]) -> np.ndarray:
    further = (cue.standardized(values) for cue, values in zip(cues, example.cues, strict=True))
    own = planes_of(example.logits, example.picture, example.depth, example.doubt)
    return np.concatenate([own, *further])


def _samples(
    examples: Sequence[_Example], cues: Sequence[Cue], seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """An endless shuffled stream of (planes, target), with random crops and flips."""
    random = np.random.default_rng(seed)
    while True:
        for index in random.permutation(len(examples)):
            example = _cropped(examples[index], random)
            yield _planes(example, cues), example.mask


def _cropped(example: _Example, random: np.random.Generator) -> _Example:
    height, width = np.rint(random.uniform(LEAST_CROP, 1, 2) * SHAPE).astype(int)
    top, left = random.integers(np.subtract(SHAPE, (height, width)) + 1)
    step = random.choice([1, -1])

    def crop(plane: np.ndarray) -> np.ndarray:
        return resize(plane[top : top + height, left : left + width][:, ::step].copy(), SHAPE)

    logits, picture, depth, doubt, cues, mask = example
    planes = [np.array([crop(plane) for plane in cue]) for cue in cues]
    return _Example(crop(logits), crop(picture), crop(depth), crop(doubt), planes, crop(mask))
