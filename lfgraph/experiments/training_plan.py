"""The settings shared by the training of the head and of the fusion."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lfgraph.evaluate.scores import score
from lfgraph.network.files import WeightsFile
from lfgraph.scenes.dataset import DataSet

EPOCHS = 12


@dataclass(frozen=True)
class TrainingPlan:
    """Training settings. `training` and `validation` index the scenes; None means the default."""

    scenes: DataSet
    training: list[int]
    validation: list[int]
    start: WeightsFile | None
    epochs: int | None
    learning_rate: float | None
    seed: int
    cache: Path | None
    device: str
    progress: bool


def mean_scores(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """The S-measure and the MAE of (map, mask) pairs; empty if there are none."""
    results = [score(*pair) for pair in pairs]
    names = ("s_measure", "mae") if results else ()
    return {name: round(float(np.mean([r[name] for r in results])), 4) for name in names}
