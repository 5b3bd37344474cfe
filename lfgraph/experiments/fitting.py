"""Choosing weights and fitting SVMs from a finished study."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import networkx as nx
import numpy as np

from lfgraph.core.cache import Cache
from lfgraph.core.graph import Graph
from lfgraph.core.node import wire
from lfgraph.errors import GraphError, InputError
from lfgraph.evaluate.scores import f_measure
from lfgraph.experiments.study import read_arrays
from lfgraph.files.place import Place
from lfgraph.nodes.learned_fusion import Svm, svm_features, svm_fusion

VALIDATION_SHARE = 0.4
REPEATS = 3
GIVEN, EQUAL, FIRST_DRAW = 0, 1, 2  # rows of a scene's trials


class Split(NamedTuple):
    validation: list[str]
    held_out: list[str]


def draw_weights(graph: Graph, trials: int, seed: int) -> np.ndarray:
    """Candidate cue weights: equal weights, then `trials` uniform draws from the simplex."""
    if not (graph.groups.get("cue") and all(n in graph for n in ("weights", "fusion", "contrast"))):
        raise GraphError("this graph fuses no cues; multicue, and graphs made from it, do.")
    if trials < 1:
        raise InputError("a search needs at least one trial.")
    ones = np.ones(len(graph.groups["cue"]))
    return np.vstack([ones, np.random.default_rng(seed).dirichlet(ones, trials)])


def cache_before(
    graph: Graph, changed: Iterable[str], folder: Place, more: Iterable[str] = ()
) -> Cache:
    """A cache of `more`, and of just what is needed to run some nodes and all after them again.

    Impure nodes run again too, since they are never cached.
    """
    wiring = graph.digraph
    again = {*changed, *(k for k, own in graph.nodes.items() if not all(n.is_pure for n in own))}
    after = again.union(*(nx.descendants(wiring, name) for name in again))
    read = {name for later in after for name in wiring.predecessors(later)}
    only = frozenset({*read, *more} - after)
    return Cache((folder / "cache").path if folder.is_local else None, only=only)


def cache_before_fusion(graph: Graph, folder: Place) -> Cache:
    return cache_before(graph, ["weights", "fusion"], folder, ["contrast", "regions"])


@dataclass(frozen=True)
class Fitter:
    """Fits fusions from a study's stored trial scores and, for an SVM, its region contrasts."""

    graph: Graph
    folder: Place
    records: Mapping[str, Mapping[str, Any]]
    trials: np.ndarray
    seed: int

    @cached_property
    def cues(self) -> list[str]:
        """The graph's cues that occur in at least one scene."""
        seen = {cue for record in self.records.values() for cue in record["cues"]}
        return [cue for cue in self.graph.groups["cue"] if cue in seen]

    @cached_property
    def splits(self) -> list[Split]:
        """Three random splits, each with 40% of the scenes for validation and the rest held out."""
        names, random = list(self.records), np.random.default_rng([self.seed, 1])
        if len(names) < 2:
            return []
        count = max(1, round(VALIDATION_SHARE * len(names)))
        orders = ([names[i] for i in random.permutation(len(names))] for _ in range(REPEATS))
        return [Split(sorted(order[:count]), sorted(order[count:])) for order in orders]

    @cached_property
    def _tried(self) -> dict[str, np.ndarray]:
        return {name: read_arrays(self.folder, name)["trials"] for name in self.records}

    def scores(self, scenes: Sequence[str]) -> dict[str, np.ndarray]:
        """Precision, recall, F-measure and MAE on these scenes, for every row of the trials."""
        precision, recall, mae = np.mean([self._tried[name] for name in scenes], axis=0).T
        return {
            "precision": precision,
            "recall": recall,
            "f": f_measure(precision, recall),
            "mae": mae,
        }

    def best(self, scenes: Sequence[str]) -> int:
        return FIRST_DRAW + int(np.argmax(self.scores(scenes)["f"][FIRST_DRAW:]))

    def weights(self, row: int) -> dict[str, float]:
        drawn = dict(zip(self.graph.groups["cue"], self.trials[row - 1].tolist(), strict=True))
        return {cue: drawn[cue] / sum(drawn[seen] for seen in self.cues) for cue in self.cues}

    def svm(self, kernel: Literal["linear", "rbf"], scenes: Sequence[str]) -> Svm:
        features, salient = [], []
        for name in scenes:
            arrays = read_arrays(self.folder, name)
            contrast = dict(zip(self.records[name]["cues"], arrays["contrast"], strict=True))
            features.append(svm_features(contrast, self.cues))
            salient.append(arrays["salient"])
        return Svm.fit(
            kernel, self.cues, np.concatenate(features), np.concatenate(salient), self.seed
        )

    def with_svm(self, model: Svm) -> Graph:
        return self.graph.replace("fusion", wire(svm_fusion, model=model))
