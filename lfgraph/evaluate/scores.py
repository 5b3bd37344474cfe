"""Metrics of one saliency map against its mask. docs/experiments.md defines each."""

from itertools import product
from typing import Any

import cv2
import numpy as np

from lfgraph.evaluate.weighted_f import EPSILON, WeightedF
from lfgraph.image.scaling import eight_bit_map, labelled_mask, resize

BETA_SQUARED = 0.3
LEVELS = 256
BOUNDARY = 0.005  # of the diagonal: the width of the band in which boundary IoU is taken


def f_measure(precision: Any, recall: Any) -> Any:
    denominator = BETA_SQUARED * precision + recall
    return (1 + BETA_SQUARED) * precision * recall / np.where(denominator == 0, 1, denominator)


def score(saliency: np.ndarray, mask: np.ndarray) -> dict[str, Any]:
    """All scores of one scene. Curves have one value for each threshold from 0 to 255."""
    return Scorer(mask)(saliency)


def raw_scores(probability: np.ndarray, mask: np.ndarray) -> dict[str, float]:
    """The S-measure and the MAE of a probability of the mask's size, which is taken as it is.

    The benchmarks first spread a map over [0, 1], which would hide that a network is undecided.
    """
    levels, value = eight_bit_map(probability), np.arange(LEVELS) / 255
    by_quadrant = np.array([_histogram(levels[box], mask[box]) for box in _quadrants(mask)])
    outside, inside = by_quadrant.sum(axis=0)
    mae = (inside @ (1 - value) + outside @ value) / mask.size
    return {"s_measure": _s_measure(by_quadrant, value), "mae": mae}


class Scorer:
    """Scores any number of maps against one mask.

    Most scores follow from histograms of the map, inside and outside the mask, in each of the
    S-measure's quadrants. The weighted F-measure is the slowest of the others, and
    `with_weighted_f=False` leaves it out. A boolean mask cannot mark its `unlabelled` pixels,
    so they may be given beside it.
    """

    def __init__(
        self,
        mask: np.ndarray,
        unlabelled: np.ndarray | None = None,
        *,
        with_weighted_f: bool = True,
    ) -> None:
        is_binary = mask.dtype == bool and mask.ndim == 2
        mask, self._unlabelled = (mask, None) if is_binary else labelled_mask(mask)
        if unlabelled is not None and unlabelled.any():
            mask, self._unlabelled = mask & ~unlabelled, unlabelled
        self.mask, self._with_weighted_f = np.ascontiguousarray(mask), with_weighted_f
        self._quadrants, self._boundary = _quadrants(self.mask), _boundary(self.mask)
        self._weighted_f = WeightedF(self.mask) if with_weighted_f and mask.any() else None

    def __call__(self, saliency: np.ndarray) -> dict[str, Any]:
        levels = resize(eight_bit_map(saliency), self.mask.shape)
        if self._unlabelled is not None:  # there, the map is taken to agree with the mask
            levels = np.where(self._unlabelled, levels.min(), levels)
        by_quadrant = np.array([_histogram(levels[box], self.mask[box]) for box in self._quadrants])
        counts = by_quadrant.sum(axis=0)
        value = _normalized_levels(counts.sum(axis=0))
        scores = _of_thresholds(counts, value) | {"s_measure": _s_measure(by_quadrant, value)}
        scores["boundary_iou"] = _iou(_boundary(levels >= np.sum(value < 0.5)), self._boundary)
        if self._with_weighted_f:
            scores["weighted_f"] = (
                self._weighted_f(levels, value, counts) if self._weighted_f else 0.0
            )
        return scores


def _quadrants(mask: np.ndarray) -> list[tuple[slice, slice]]:
    """The parts into which the mask's centroid cuts the picture. Empty ones are left out."""
    cuts = []
    for axis, side in enumerate(mask.shape):
        profile = cv2.reduce(
            mask.view(np.uint8), 1 - axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S
        ).ravel()
        cut = round(np.arange(side) @ profile / max(profile.sum(), 1)) + 1
        cuts.append([slice(cut), slice(cut, None)] if cut < side else [slice(side)])
    rows, columns = cuts
    return list(product(rows, columns))


def _boundary(mask: np.ndarray) -> np.ndarray:
    """The mask's pixels near its outline or the picture's border (Cheng et al. 2021)."""
    square = np.ones((2 * max(1, round(BOUNDARY * np.hypot(*mask.shape))) + 1,) * 2, np.uint8)
    inner = cv2.erode(mask.view(np.uint8), square, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return mask & (inner == 0)


def _iou(one: np.ndarray, other: np.ndarray) -> float:
    union = int(np.count_nonzero(one | other))
    return int(np.count_nonzero(one & other)) / union if union else 1.0


def _histogram(levels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The number of pixels (2, level), outside and inside the mask."""
    planes = [mask.view(np.uint8), levels]
    return cv2.calcHist(planes, [0, 1], None, [2, LEVELS], [0, 2, 0, LEVELS]).astype(np.float64)


def _normalized_levels(counts: np.ndarray) -> np.ndarray:
    """Each grey level's value in [0, 1], after min-max normalisation of the map."""
    value = np.arange(LEVELS) / 255
    low, high = value[np.flatnonzero(counts)[[0, -1]]]
    return np.clip((value - low) / (high - low), 0, 1) if high > low else value


def _of_thresholds(counts: np.ndarray, value: np.ndarray) -> dict[str, Any]:
    """The mean absolute error, and every score of the thresholded map."""
    outside, inside = counts
    everywhere, pixels = outside + inside, counts.sum()
    above = value >= min(2 * float(everywhere @ value) / pixels, 1)
    rank = (value * 255).astype(int)
    hits, chosen = (
        np.append(np.cumsum(np.bincount(rank, own, LEVELS)[::-1])[::-1], own[above].sum())
        for own in (inside, everywhere)
    )  # one count per threshold, followed by that for the adaptive threshold

    precision, recall = hits / np.maximum(chosen, 1), hits / max(inside.sum(), 1)
    f, e = f_measure(precision, recall), _e_measure(hits, chosen, inside.sum(), pixels)
    return {
        "mae": (inside @ (1 - value) + outside @ value) / pixels,
        "precision": precision[-1],
        "recall": recall[-1],
        "adaptive_f": f[-1],
        "mean_f": f[:-1].mean(),
        "max_f": f[:-1].max(),
        "adaptive_e": e[-1],
        "mean_e": e[:-1].mean(),
        "max_e": e[:-1].max(),
        "precision_curve": precision[:-1],
        "recall_curve": recall[:-1],
        "f_curve": f[:-1],
        "e_curve": e[:-1],
    }


def _e_measure(hits: np.ndarray, chosen: np.ndarray, area: float, pixels: float) -> np.ndarray:
    """E-measure (Fan et al. 2018), computed from the confusion counts at each threshold."""
    if area in (0, pixels):
        total = chosen if area else pixels - chosen
    else:
        total = np.zeros(len(hits))
        cases = {(1, 1): hits, (1, 0): chosen - hits, (0, 1): area - hits}
        for (guess, truth), count in {**cases, (0, 0): pixels - chosen - area + hits}.items():
            a, b = guess - chosen / pixels, truth - area / pixels
            total += count * (2 * a * b / (a * a + b * b + EPSILON) + 1) ** 2 / 4
    return np.minimum(total / (pixels - 1 + EPSILON), 1)  # the published divisor is pixels - 1


def _s_measure(by_quadrant: np.ndarray, value: np.ndarray) -> float:
    """S-measure, or structure measure (Fan et al. 2017), from counts (quadrant, 2, level)."""
    outside, inside = by_quadrant.sum(axis=0)
    if not inside.any():
        return 1 - _moments(outside, value)[0]
    if not outside.any():
        return _moments(inside, value)[0]
    pixels = by_quadrant.sum()
    of_object = inside.sum() * _evenness(inside, value) + outside.sum() * _evenness(
        outside, 1 - value
    )
    of_regions = sum(counts.sum() * _similarity(counts, value) for counts in by_quadrant)
    return float(max(0, (of_object + of_regions) / (2 * pixels)))


def _moments(counts: np.ndarray, value: np.ndarray) -> tuple[float, float]:
    """The mean and the sample variance of the values that a histogram counts."""
    mean = float(counts / counts.sum() @ value)
    return mean, float(counts @ (value - mean) ** 2 / max(counts.sum() - 1, 1))


def _evenness(counts: np.ndarray, value: np.ndarray) -> float:
    """The S-measure's object-aware term, which rewards high and uniform values."""
    mean, variance = _moments(counts, value)
    return 2 * mean / (mean**2 + 1 + variance**0.5 + EPSILON)


def _similarity(counts: np.ndarray, value: np.ndarray) -> float:
    """The S-measure's region-aware term: the SSIM of the map x and the mask y in one quadrant."""
    x, variance_x = _moments(counts.sum(axis=0), value)
    y, variance_y = _moments(counts.sum(axis=1), np.arange(2))
    covariance = (np.arange(2) - y) @ counts @ (value - x) / max(counts.sum() - 1, 1)
    agreement, scale = 4 * x * y * covariance, (x * x + y * y) * (variance_x + variance_y)
    return agreement / (scale + EPSILON) if agreement else float(scale == 0)
