"""Fine-tuning the fusion on a user's scenes, with further cues."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.errors import GraphError, InputError
from lfgraph.experiments.trainer import (
    Options,
    Trainer,
    Training,
    mapped,
    scores_of,
    shuffled_batches,
)
from lfgraph.image.scaling import resize
from lfgraph.network.cues import MOST_PLANES, Cue, cues_of
from lfgraph.network.devices import device_of
from lfgraph.network.files import find_fusion
from lfgraph.network.fusing import (
    MOST_CUE_PLANES,
    PLANES,
    SHAPE,
    fused_logits,
    fusion_planes,
    log_odds,
)
from lfgraph.network.fusion import Fusion
from lfgraph.network.loop import Fitted, fit, mask_loss
from lfgraph.network.modules import loaded, memory_watched, on_arrays
from lfgraph.network.muon import muon_and_adamw
from lfgraph.network.tensors import plane_axis
from lfgraph.nodes.semantic.fused import BUILT_IN, GROUP

LEARNING_RATE = 1e-3
# The weights of a new cue start at 0, and at the rate of the others would take thousands of steps
# to count. So its planes are multiplied by this while training, and its weights afterwards.
NEW_CUE_GAIN = 10
CROP = 112  # the side of a random crop of the planes; the network needs a multiple of 16


@dataclass(frozen=True)
class FusionTrainer(Trainer):
    """`known` are the cues of the starting weights, and `new` has the axis of each further one."""

    known: Sequence[Cue]
    new: Mapping[str, int]

    @classmethod
    def of(
        cls, graph: Graph, names: Sequence[str], start: str | None, size: int, options: Options
    ) -> "FusionTrainer":
        if start == "scratch":
            raise InputError("the fusion is only fine-tuned; --start scratch is for other parts.")
        path = start or graph.nodes["fused_map"][0].parameters["weights"]
        weights = find_fusion(weights=None if path == "shipped" else path)
        known = cues_of(weights)
        taken = {*BUILT_IN, *(cue.name for cue in known)}
        graph.require([*(cue.name for cue in known), *names])
        new = {name: _axis_of(graph, name) for name in names if name not in taken}
        reads = ("semantic_map", *BUILT_IN, *(cue.name for cue in known), *new)
        program = graph.compile()
        return cls(
            "fusion", "fused_map.weights", program, size, reads, weights, options, known, new
        )

    def device(self) -> str:
        return device_of(self.options.device)

    @property
    def identity(self) -> Any:
        return super().identity, self.reads

    def present(self, plan: Plan) -> Sequence[str]:
        return [name for name in self.reads if name == "semantic_map" or plan.has(name)]

    @memory_watched()
    def fit(self, training: Training) -> tuple[Any, Fitted, dict[str, Any]]:
        assert self.start is not None
        cues, examples = self._cues_and_examples(training)
        module = loaded(Fusion(), self.start).to(training.device, memory_format=torch.channels_last)
        random, size = np.random.default_rng(training.seed), self.options.batch_size

        def losses() -> Iterator[torch.Tensor]:
            for indices in shuffled_batches([training.training], size, random):
                crops = torch.stack([_cropped(examples[at][0], random) for at in indices])
                crops = crops.to(training.device)
                planes = crops[:, :-1].contiguous(memory_format=torch.channels_last)
                yield mask_loss(module.logits(planes), crops[:, -1:])

        def predicted() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            network = on_arrays(module, training.device)
            for planes, logits, mask in (examples[at] for at in training.validation):
                yield expit(fused_logits(logits, planes[:-1], network)), mask

        batches = math.ceil(len(training.training) / size)
        epochs, rate = self.options.epochs_for(batches), self.options.learning_rate or LEARNING_RATE
        fitted = fit(
            module,
            losses,
            muon_and_adamw(module, rate, module.last),
            epochs=epochs,
            batches=batches,
            validate=(lambda: scores_of(predicted())) if training.validation else None,
            is_fine_tuning=True,
            keep_statistics=True,
            progress=training.progress,
        )
        first_new = PLANES + sum(cue.planes for cue in self.known)
        module.stem.weight.data[:, first_new:] *= NEW_CUE_GAIN
        facts = {"cues": [asdict(cue) for cue in cues], "epochs": epochs, "learning_rate": rate}
        return module, fitted, facts

    def _cues_and_examples(self, training: Training) -> tuple[list[Cue], list[list[np.ndarray]]]:
        """The cues, and for each scene its planes with the mask as the last.

        A validation scene also has its log-odds and its mask at the working size.
        """
        cues = [*self.known, *(self._new_cue(name, training) for name in self.new)]
        if (count := sum(cue.planes for cue in cues)) > MOST_CUE_PLANES:
            raise InputError(f"these cues have {count} planes; the fusion takes {MOST_CUE_PLANES}.")
        with_depth, scored = [], set(training.validation)

        def arrays() -> Iterator[list[np.ndarray]]:
            for at, (values, mask) in enumerate(self.labelled_inputs(training)):
                logits, truth = log_odds(values["semantic_map"]), mask.astype(np.float32)
                with_depth.append("depth" in values and values["depth"].any())
                own = fusion_planes(values["semantic_map"], values)
                further = (cue.resampled(values.get(cue.name)) for cue in cues)
                planes = np.concatenate([own, *further, resize(truth, SHAPE)[None]])
                yield [planes, logits, resize(truth, logits.shape)] if at in scored else [planes]

        examples = mapped(arrays())
        if not (cues or any(with_depth)):
            note(
                "these scenes have no depth, and no cue is named, so the fusion has little to "
                "learn from; --part head learns from colour",
                warning=True,
            )
        first = PLANES
        for at, cue in enumerate(cues):
            values = [planes[first : first + cue.planes] for planes, *_ in examples]
            if is_new := cue.name in self.new:
                cues[at] = cue.fitted([values[index] for index in training.training])
            for own in values:
                own[...] = cues[at].standardized(own) * (NEW_CUE_GAIN if is_new else 1)
            first += cue.planes
        return cues, examples

    def _new_cue(self, name: str, training: Training) -> Cue:
        """A cue with as many planes as in the first training scene with it, up to `MOST_PLANES`."""
        axis = self.new[name]
        for index in training.training:
            plan = Plan(self.program, training.scenes.captures[index].open(), self.size)
            if plan.has(name):
                dims = plan.nodes[name].dims
                others = (
                    plan.sizes.get(dim, MOST_PLANES) for dim in dims[:axis] + dims[axis + 2 :]
                )
                return Cue(name, axis, min(math.prod(others), MOST_PLANES))
        raise InputError(f"no training scene has the cue {name}: it {plan.why_absent(name)}.")


def _axis_of(graph: Graph, name: str) -> int:
    """The axis at which an output's (y, x) begins. It raises if the output cannot be a cue."""
    graph.join(GROUP, **{name: name})  # raises if the output depends on the fusion itself
    node = graph.nodes[name][0]
    if (axis := plane_axis(node.dims)) is None or node.labels:
        held = "labels" if node.labels else f"the dims {node.dims}"
        raise GraphError(f"the cue {name} has {held}; a cue needs values along (y, x).")
    return axis


def _cropped(planes: np.ndarray, random: np.random.Generator) -> torch.Tensor:
    """A random crop, which is mirrored half of the time."""
    top, left = random.integers(np.subtract(SHAPE, CROP) + 1)
    crop = torch.from_numpy(planes[:, top : top + CROP, left : left + CROP])
    return crop.flip(-1) if random.random() < 0.5 else crop
