"""Learn what the colour model `lr` needs: its feature transform and its colour prior.

python tools/low_rank.py DATA model.npz
"""

import sys
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from lfgraph.experiments.labelled import labelled
from lfgraph.graphs import scene_graph
from lfgraph.image.scaling import binary_mask, resize
from lfgraph.io.search import Inputs
from lfgraph.nodes.color_models.low_rank import (
    CHROMATICITY_BINS,
    chromaticity_bins,
    feature_matrix,
    over_segmentation,
)
from lfgraph.nodes.regions import region_histograms, region_means


def learn(inputs: Inputs, count: int = 150) -> dict[str, np.ndarray]:
    """The model's arrays, from `count` scenes that are spread evenly over a labelled data set."""
    scenes, graph = labelled(inputs), scene_graph()
    backgrounds, counts = [], np.zeros((2, CHROMATICITY_BINS**2))
    for name in islice(sorted(scenes)[:: max(1, len(scenes) // count)], count):
        picture = graph.compute(scenes[name], "all_focus")
        regions = over_segmentation(picture)
        mask = binary_mask(*scenes[name].frames["mask"]).astype(np.float32)
        is_salient = region_means(resize(mask, regions.shape), regions) > 0.5
        # FQ in the paper: the background regions' features.
        backgrounds.append(feature_matrix(picture, regions)[:, ~is_salient])
        own = region_histograms(chromaticity_bins(picture), is_salient[regions], counts.shape[1])
        counts[: len(own)] += own
    of_backgrounds, of_objects = counts / counts.sum(axis=1, keepdims=True)
    return {
        "transform": learn_transform(backgrounds),
        "objects": of_objects,
        "backgrounds": of_backgrounds,
    }


def learn_transform(
    backgrounds: Sequence[np.ndarray], gamma: float = 10.0, step: float = 0.05, steps: int = 100
) -> np.ndarray:
    """The T that minimises mean ‖TFQ‖* - gamma ‖T‖*, with the identity's Frobenius norm.

    This solves Eq. 4 and 5 of Shen and Wu 2012, by gradient descent from the identity.
    """
    size = len(backgrounds[0])
    # A square factor with the same FFᵀ gives the same objective, and smaller decompositions.
    factors = [np.linalg.qr(matrix.T).R.T for matrix in backgrounds if matrix.size]
    transform = np.eye(size)
    for _ in range(steps):
        gradient = np.mean([_subgradient(transform @ f) @ f.T for f in factors], axis=0)
        transform -= step * (gradient - gamma * _subgradient(transform))
        transform *= np.sqrt(size) / np.linalg.norm(transform)
    return transform


def _subgradient(matrix: np.ndarray) -> np.ndarray:
    """A subgradient of the nuclear norm (Eq. 6)."""
    u, _, vt = np.linalg.svd(matrix, full_matrices=False)
    return u @ vt


if __name__ == "__main__":
    data, out = sys.argv[1:]
    arrays: dict[str, Any] = {name: array.astype(np.float32) for name, array in learn(data).items()}
    np.savez(out, **arrays)
