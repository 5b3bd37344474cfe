"""What the training of the head, of the fusion and of a learned node have in common."""

import math
import mmap
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from lfgraph._version import __version__
from lfgraph.core.cache import Cache
from lfgraph.core.plan import Plan
from lfgraph.core.program import Program
from lfgraph.errors import InputError
from lfgraph.evaluate.scores import raw_scores
from lfgraph.image.scaling import binary_mask
from lfgraph.network.files import WeightsFile
from lfgraph.progress import progress_bar
from lfgraph.scenes.dataset import DataSet
from lfgraph.scenes.scene import Scene

if TYPE_CHECKING:
    from lfgraph.network.loop import Fitted

EPOCHS = 12
LEAST_BATCHES = 200  # by default, so that a small set is seen often enough
VALIDATION_SCORES = ("s_measure", "mae")


@dataclass(frozen=True)
class Options:
    """How a part is trained. None stands for the part's own default."""

    epochs: int | None = None
    learning_rate: float | None = None
    batch_size: int = 8
    validation: float = 0.1
    device: str = "auto"

    def __post_init__(self) -> None:
        if min(self.batch_size, 1 if self.epochs is None else self.epochs) < 1:
            raise InputError("training needs at least one epoch, and one scene in a batch.")
        if not 0 <= self.validation < 1:
            raise InputError("training needs a validation share in [0, 1).")
        if self.learning_rate is not None and not 0 < self.learning_rate < math.inf:
            raise InputError("training needs a learning rate above 0.")

    def epochs_for(self, batches: int) -> int:
        return self.epochs or max(EPOCHS, math.ceil(LEAST_BATCHES / batches))


@dataclass(frozen=True)
class Training:
    """One training of a part. `training` and `validation` are indices into the scenes."""

    scenes: DataSet
    training: list[int]
    validation: list[int]
    seed: int
    device: str
    cache: Cache | None
    progress: bool


@dataclass(frozen=True)
class Trainer(ABC):
    """Trains one part of a compiled graph, and can be sent to a worker.

    The part reads the outputs in `reads`. Its weights are the graph's `setting`, "node.parameter".
    """

    part: str
    setting: str
    program: Program
    size: int
    reads: tuple[str, ...]
    start: WeightsFile | None
    options: Options
    shares_inputs: ClassVar[bool] = True  # it reads them through the `Cache`

    @abstractmethod
    def fit(self, training: Training) -> tuple[Any, "Fitted", dict[str, Any]]:
        """Give the trained module, what the loop found, and further facts for the provenance."""

    @abstractmethod
    def device(self) -> str:
        """The device on which this process trains."""

    @property
    def identity(self) -> Any:
        """All that the weights depend on, besides the scenes, their inputs and the seed."""
        start = self.start and (self.start.place.content if self.start.place else "shipped")
        return self.part, self.options, start

    def present(self, plan: Plan) -> Sequence[str]:
        """The outputs that are read from one scene."""
        return self.reads

    def check(self, scenes: DataSet) -> None:
        """Raise if a scene lacks an input. No pixel is read."""
        for scene in scenes.values():
            plan = Plan(self.program, scene, self.size)
            for name in self.present(plan):
                plan.key(name)

    def inputs_of(self, scene: Scene, cache: Cache | None) -> dict[str, np.ndarray]:
        plan = Plan(self.program, scene, self.size)
        names = self.present(plan)
        return dict(zip(names, plan.compute(*names, cache=cache), strict=True))

    def labelled_inputs(self, training: Training) -> Iterator[tuple[dict[str, Any], np.ndarray]]:
        """Each scene's inputs and its mask."""
        with progress_bar("inputs", len(training.scenes), show=training.progress) as bar:
            for scene in training.scenes.values():
                yield self.inputs_of(scene, training.cache), binary_mask(*scene.frames["mask"])
                bar.advance()

    def train(
        self, scenes: DataSet, seed: int, cache: Cache | None, progress: bool
    ) -> tuple[bytes, dict[str, Any]]:
        """Split the scenes, train, and give the file of weights and its provenance."""
        from lfgraph.network.modules import seeded, serialized

        order = np.random.default_rng(seed).permutation(len(scenes)).tolist()
        share = self.options.validation
        held = min(round(share * len(scenes)) or int(share > 0), len(scenes) - 1)
        device = self.device()
        training = Training(scenes, order[held:], order[:held], seed, device, cache, progress)
        with seeded(seed, device):
            module, fitted, facts = self.fit(training)
        provenance = {
            "lfgraph": __version__,
            "part": self.part,
            "start": self.start and (self.start.place.name if self.start.place else "shipped"),
            "training_scenes": len(scenes) - held,
            "validation_scenes": held,
            "seed": seed,
            **facts,
            "batch_size": self.options.batch_size,
            "best_epoch": fitted.epoch,
            "averaged_with_start": fitted.is_averaged,
            "validation": _means(fitted.after),
            "validation_by_epoch": [round(score, 4) for score in fitted.history],
        }
        if self.start:
            provenance["validation_before"] = _means(fitted.before)
        return serialized(module, provenance), provenance


def scores_of(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, np.ndarray]:
    """The validation scores of each (map, mask). A map that is not finite scores NaN."""
    each = [
        raw_scores(saliency, mask > 0.5) if np.isfinite(saliency).all() else {}
        for saliency, mask in pairs
    ]
    return {name: np.array([own.get(name, np.nan) for own in each]) for name in VALIDATION_SCORES}


def _means(scores: Any) -> dict[str, float]:
    return {name: round(float(values.mean()), 4) for name, values in scores.items()}


def mapped(examples: Iterable[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
    """Move arrays into a temporary file that is mapped into memory.

    They are as quick to read as any while they fit into memory, and a larger set still trains.
    """
    with tempfile.TemporaryFile() as file:
        layouts: list[list[Any]] = []
        for arrays in examples:
            layouts.append([])
            for array in arrays:
                layouts[-1].append((array.shape, array.dtype, file.tell()))
                file.write(array.tobytes() + bytes(64 - array.nbytes % 64))  # aligned
        file.flush()
        memory = mmap.mmap(file.fileno(), 0)
    return [[np.ndarray(shape, kind, memory, at) for shape, kind, at in own] for own in layouts]


def shuffled_batches(
    groups: Sequence[Sequence[int]], size: int, random: np.random.Generator
) -> list[np.ndarray]:
    """One epoch's batches of at most `size`, each from one group. Their number never varies."""
    batches = [
        batch
        for group in groups
        for batch in np.array_split(random.permutation(group), math.ceil(len(group) / size))
    ]
    return [batches[at] for at in random.permutation(len(batches))]
