"""Alternatives to the weighted sum of cues, compared in Zhang 2017, section 5.3.4."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.errors import GraphError, InputError
from lfgraph.files.place import PathLike, Place
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import PER_REGION, Array, Plane, Rgb
from lfgraph.nodes.fusion import CUES, otsu
from lfgraph.nodes.segmentation import color_index

MOST_SAMPLES = 4000  # fitting an RBF SVM takes more than quadratic time


@node(dims=PER_REGION, name="fusion")
def sacs(contrast: Array, all_focus: Rgb, regions: Plane) -> Array:
    """Self-adaptively weighted fusion (SACS), after Cao et al. 2014.

    Each cue gives a colour histogram of its foreground minus that of its background. Reliable cues
    agree, so a cue is weighted by how well the rank-1 approximation of these histograms explains
    its own.

    Parameters
    ----------
    contrast : ndarray (cue, region), float32
        Each cue's contrast; 0 or more.
    all_focus : ndarray (y, x, channel), uint8
        The picture at working size, in RGB from 0 to 255.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.

    Returns
    -------
    fusion : ndarray (region), float32
        Saliency in [0, 1].
    """
    maps = np.array([norm(row) for row in contrast])
    colors = color_index(all_focus, levels=6).ravel()
    histograms = np.zeros((len(maps), colors.max() + 1))
    for histogram, values in zip(histograms, maps, strict=True):
        chosen = (values > otsu(values))[regions].ravel()
        if chosen.any():
            histogram += np.bincount(colors, chosen / chosen.sum() - ~chosen / (~chosen).sum())
    common = np.linalg.svd(histograms, full_matrices=False)[2][0]
    along = histograms @ common
    error = np.linalg.norm(histograms - np.outer(along, common), axis=1)
    along = np.maximum(along * np.sign(along.sum()), 0) + 1e-9
    return norm(along * np.exp(-error / (along + error)) @ maps)


@dataclass(frozen=True)
class Svm:
    """A fitted support vector machine on the cues' contrasts, as plain numbers."""

    kernel: Literal["linear", "rbf"]
    cues: Sequence[str]
    vectors: Sequence[Sequence[float]]
    coefficients: Sequence[float]
    intercept: float
    gamma: float

    @classmethod
    def fit(
        cls,
        kernel: Literal["linear", "rbf"],
        cues: Sequence[str],
        features: Array,
        salient: Array,
        seed: int,
    ) -> "Svm":
        """Fit an SVM to `features` (region, cue) from `svm_features`, and labels `salient`."""
        from sklearn.svm import SVC

        chosen = np.random.default_rng(seed).permutation(len(features))[:MOST_SAMPLES]
        if len(set(salient[chosen])) < 2:
            raise InputError(
                "an SVM needs both salient and other regions; the masks show one kind."
            )
        gamma = float(1 / (len(cues) * (features.var() or 1)))
        model = SVC(kernel=kernel, gamma=gamma, class_weight="balanced")
        model.fit(features[chosen], salient[chosen])
        vectors, weights = model.support_vectors_, model.dual_coef_[0]
        if kernel == "linear":
            vectors, weights = model.coef_, np.ones(1)
        intercept = float(model.intercept_[0])
        return cls(kernel, list(cues), vectors.tolist(), weights.tolist(), intercept, gamma)

    @classmethod
    def read(cls, path: PathLike) -> "Svm":
        try:
            return cls(**json.loads(Place.at(path).stat().read()))
        except (ValueError, TypeError):
            raise GraphError(f"{path}: not a model that `lfgraph tune` wrote.") from None

    def decide(self, features: Array) -> Array:
        """Each region's signed distance from the boundary; salient is positive."""
        if self.kernel == "linear":
            likeness = features @ np.transpose(self.vectors)
        else:
            likeness = np.exp(-self.gamma * cdist(features, self.vectors, "sqeuclidean"))
        return likeness @ self.coefficients + self.intercept


def svm_features(contrast: Mapping[str, Array], cues: Sequence[str]) -> Array:
    """Each cue's contrast in [0, 1], as (region, cue). A cue that the scene lacks is 0."""
    zeros = np.zeros_like(next(iter(contrast.values())))
    return np.column_stack([norm(contrast.get(cue, zeros)) for cue in cues])


@node(dims=PER_REGION, name="fusion", gather=CUES)
def svm_fusion(contrast: Array, distances: Mapping[str, Array], *, model: Svm) -> Array:
    """Each region's saliency, as a fitted SVM predicts it from the cues' contrasts.

    Parameters
    ----------
    contrast : ndarray (cue, region), float32
        Each cue's contrast; 0 or more.
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    model : Svm
        As `lfgraph tune --svm` fits it.

    Returns
    -------
    fusion : ndarray (region), float32
        Saliency in [0, 1].
    """
    if odd := sorted(distances.keys() ^ set(model.cues)):
        note(f"the scene's cues and the SVM's differ in {', '.join(odd)}", warning=True)
    features = svm_features(dict(zip(distances, contrast, strict=True)), model.cues)
    return norm(expit(model.decide(features)))
