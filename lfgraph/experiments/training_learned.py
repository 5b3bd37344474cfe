"""Training a node that `learned` made."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lfgraph.core.graph import Graph
from lfgraph.core.plan import Plan
from lfgraph.errors import GraphError
from lfgraph.experiments.trainer import (
    Options,
    Trainer,
    Training,
    mapped,
    scores_of,
    shuffled_batches,
)
from lfgraph.image.scaling import resize
from lfgraph.keys.digests import CodeDigest
from lfgraph.network.devices import device_of
from lfgraph.network.files import LEARNED, WeightsFile
from lfgraph.network.learned import NEEDS, Learned, LearnedNode, find_learned
from lfgraph.network.loop import Fitted, fit, mask_loss
from lfgraph.network.modules import as_floats, memory_watched
from lfgraph.network.tensors import Dims, Orders, evenly, mirrored_orders

LEARNING_RATE = 1e-3
#: The outputs that say where the cameras along a dim are.
GEOMETRY = {"s": "view_axes", "view": "view_positions"}


@dataclass(frozen=True)
class LearnedTrainer(Trainer):
    model: Learned
    outputs: Mapping[str, str]  # for each of the model's arguments
    dims: Mapping[str, Dims]
    loss: Callable[[Any, Any], Any] | None
    augment: bool | Callable[..., Any]

    @classmethod
    def of(
        cls, graph: Graph, node: LearnedNode, start: str | None, size: int, options: Options
    ) -> "LearnedTrainer":
        model = node.function
        assert isinstance(model, Learned)
        outputs = {argument: node.inputs[argument] for argument in model.arguments}
        dims = {argument: graph.nodes[name][0].dims for argument, name in outputs.items()}
        program = graph.compile()
        for argument, own in dims.items():
            if ragged := program.ragged.keys() & own:
                raise GraphError(
                    f"{node.name} cannot read {outputs[argument]}, since the length of its dim "
                    f"{min(ragged)} is not known; paint it onto the pixels in a node of your own."
                )
        known = {dim for own in dims.values() for dim in own}
        if odd := model.sizes.keys() - (known - {"y", "x", "input_y", "input_x"}):
            raise GraphError(
                f"{node.name}: `sizes` has {min(odd)}, which is no input's further dim."
            )
        geometry = [
            k for dim, k in GEOMETRY.items() if dim in known and k in graph and node.augment
        ]
        path = start or node.parameters["weights"]
        return cls(
            node.name,
            f"{node.name}.weights",
            program,
            size,
            tuple(dict.fromkeys([*outputs.values(), *geometry])),
            None if path in (None, "scratch") else find_learned(weights=path),
            options,
            model,
            outputs,
            dims,
            node.loss,
            node.augment,
        )

    def device(self) -> str:
        return device_of(self.options.device, NEEDS)

    @property
    def identity(self) -> Any:
        code = CodeDigest((self.model, self.loss, self.augment)).with_sources()[0]
        return super().identity, code

    def present(self, plan: Plan) -> Sequence[str]:
        return [name for name in self.reads if name in self.outputs.values() or plan.has(name)]

    @memory_watched()
    def fit(self, training: Training) -> tuple[Any, Fitted, dict[str, Any]]:
        examples, mirrors = self._examples(training)
        module = self.model.build(self.start or WeightsFile(LEARNED, None, "")).to(training.device)
        random, size = np.random.default_rng(training.seed), self.options.batch_size

        def batch(indices: Sequence[int], may_mirror: bool) -> list[Tensor]:
            chosen = (
                _mirrored(
                    examples[at], mirrors[at] if may_mirror and random.random() < 0.5 else None
                )
                for at in indices
            )
            return [
                as_floats(torch.stack(own), training.device) for own in zip(*chosen, strict=True)
            ]

        def losses() -> Iterator[Tensor]:
            for indices in shuffled_batches(groups, size, random):
                *inputs, masks = batch(indices.tolist(), bool(self.augment))
                if callable(self.augment):
                    inputs, masks = self.augment(inputs, masks)
                output = module(*inputs)
                if self.loss:
                    yield self.loss(output, masks)
                else:
                    yield mask_loss(self._logits(output, masks), masks)

        def predicted() -> Iterator[tuple[np.ndarray, np.ndarray]]:
            for group in _by_shape(examples, training.validation):
                for at in range(0, len(group), size):
                    *inputs, masks = batch(group[at : at + size], False)
                    maps = self._logits(module(*inputs), masks).float().sigmoid()
                    yield from zip(maps[:, 0].cpu().numpy(), masks[:, 0].cpu().numpy(), strict=True)

        with torch.no_grad():  # this checks the output, and gives lazy layers their weights
            *inputs, masks = batch(training.training[:1], False)
            self._logits(self._tried(module, inputs), masks)
        if not (weights := [weight for weight in module.parameters() if weight.requires_grad]):
            raise GraphError(f"{self.part}: the module has no weights to train.")
        groups = _by_shape(examples, training.training)
        batches = sum(math.ceil(len(group) / size) for group in groups)
        epochs, rate = self.options.epochs_for(batches), self.options.learning_rate or LEARNING_RATE
        fitted = fit(
            module,
            losses,
            [torch.optim.AdamW(weights, rate, fused=all(w.is_floating_point() for w in weights))],
            epochs=epochs,
            batches=batches,
            validate=(lambda: scores_of(predicted())) if training.validation else None,
            is_fine_tuning=self.start is not None,
            progress=training.progress,
        )
        facts = {"inputs": list(self.model.arguments), "shape": list(self.model.shape)}
        return module, fitted, facts | {"epochs": epochs, "learning_rate": rate}

    def _examples(self, training: Training) -> tuple[list[list[Tensor]], list[Orders]]:
        """Each scene's inputs followed by its mask, and how they are mirrored."""
        mirrors: list[Orders] = []

        def arrays() -> Iterator[list[np.ndarray]]:
            for values, mask in self.labelled_inputs(training):
                own = self.model.arrays({k: values[v] for k, v in self.outputs.items()}, self.dims)
                own.append(resize(mask * np.uint8(255), self.model.shape)[None])
                positions = values.get("view_positions")
                if positions is not None and "view" in self.model.sizes:
                    positions = positions[evenly(len(positions), self.model.sizes["view"])]
                dims = [*self.dims.values(), ("y", "x")]
                mirrors.append(mirrored_orders(dims, own, values.get("view_axes"), positions))
                yield own

        return [list(map(torch.from_numpy, own)) for own in mapped(arrays())], mirrors

    def _tried(self, module: torch.nn.Module, inputs: list[Tensor]) -> Any:
        try:
            return module.eval()(*inputs)
        except (TypeError, RuntimeError) as error:
            if isinstance(error, torch.cuda.OutOfMemoryError):
                raise
            given = zip(self.outputs.values(), inputs, strict=True)
            shapes = ", ".join(f"{name} {tuple(tensor.shape)}" for name, tensor in given)
            raise GraphError(f"{self.part}: the module fails on {shapes}: {error}") from error

    def _logits(self, output: Any, masks: Tensor) -> Tensor:
        logits = self.model.logits(output, len(masks))
        if logits.shape == masks.shape:
            return logits
        return functional.interpolate(logits, masks.shape[-2:], mode="bilinear")


def _by_shape(examples: Sequence[Sequence[Tensor]], indices: Sequence[int]) -> list[list[int]]:
    groups = defaultdict(list)
    for index in indices:
        groups[tuple(tensor.shape for tensor in examples[index])].append(index)
    return list(groups.values())


def _mirrored(tensors: list[Tensor], orders: Orders) -> list[Tensor]:
    if orders is None:
        return tensors
    mirrored = []
    for tensor, order in zip(tensors, orders, strict=True):
        for axis, indices in order.items():
            if indices is None:
                tensor = tensor.flip(axis)
            else:
                tensor = tensor.index_select(axis, torch.from_numpy(indices))
        mirrored.append(tensor)
    return mirrored
