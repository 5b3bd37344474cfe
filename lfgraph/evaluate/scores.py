"""Metrics of one saliency map against its mask. docs/experiments.md defines each."""

from typing import Any

import cv2
import numpy as np

from lfgraph.image.scaling import binary_mask, eight_bit_map, resize

BETA_SQUARED = 0.3
EPSILON = np.spacing(1)
LEVELS = 256


def f_measure(precision: Any, recall: Any) -> Any:
    denominator = BETA_SQUARED * precision + recall
    return (1 + BETA_SQUARED) * precision * recall / np.where(denominator == 0, 1, denominator)


def score(saliency: np.ndarray, mask: np.ndarray, *, spatial: bool = True) -> dict[str, Any]:
    """All scores of one scene. Curves have one value for each threshold from 0 to 255.

    With `spatial=False`, the S-measure and the weighted F-measure are omitted. The other scores are
    computed quickly from two histograms.
    """
    mask = mask if mask.dtype == bool and mask.ndim == 2 else binary_mask(mask)
    levels = resize(eight_bit_map(saliency), mask.shape)
    everywhere = np.bincount(levels.ravel(), minlength=LEVELS)
    inside = np.bincount(levels[mask], minlength=LEVELS)

    value = np.arange(LEVELS) / 255  # each grey level's value; min-max normalised below
    low, high = value[np.flatnonzero(everywhere)[[0, -1]]]
    if high > low:
        value = np.clip((value - low) / (high - low), 0, 1)
    above = value >= min(2 * float(everywhere @ value) / mask.size, 1)
    rank = (value * 255).astype(int)
    hits, chosen = (
        np.append(np.cumsum(np.bincount(rank, counts, LEVELS)[::-1])[::-1], counts[above].sum())
        for counts in (inside, everywhere)
    )  # one count per threshold, followed by that for the adaptive threshold

    precision, recall = hits / np.maximum(chosen, 1), hits / max(inside.sum(), 1)
    f, e = f_measure(precision, recall), _e_measure(hits, chosen, inside.sum(), mask.size)
    scores = {
        "mae": (inside @ (1 - value) + (everywhere - inside) @ value) / mask.size,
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
    if spatial:
        spread = value[levels]
        scores |= {"s_measure": s_measure(spread, mask), "weighted_f": weighted_f(spread, mask)}
    return scores


def _e_measure(hits: np.ndarray, chosen: np.ndarray, area: int, pixels: int) -> np.ndarray:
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


def s_measure(saliency: np.ndarray, mask: np.ndarray) -> float:
    """S-measure, or structure measure (Fan et al. 2017), of a map in [0, 1]."""
    share = mask.mean()
    if share in (0, 1):
        return float(saliency.mean() if share else 1 - saliency.mean())
    of_object = share * _evenness(saliency[mask]) + (1 - share) * _evenness(1 - saliency[~mask])
    row, column = (int(np.round(axis.mean())) + 1 for axis in np.nonzero(mask))
    of_regions = sum(
        mask[rows, columns].size
        / mask.size
        * _similarity(saliency[rows, columns], mask[rows, columns])
        for rows in (slice(row), slice(row, None))
        for columns in (slice(column), slice(column, None))
    )
    return float(max(0, (of_object + of_regions) / 2))


def _evenness(values: np.ndarray) -> float:
    """The S-measure's object-aware term, which rewards high and uniform values."""
    mean, spread = values.mean(), values.std(ddof=1) if values.size > 1 else 0
    return 2 * mean / (mean**2 + 1 + spread + EPSILON)


def _similarity(saliency: np.ndarray, mask: np.ndarray) -> float:
    """The S-measure's region-aware term: the SSIM of one quadrant."""
    if not mask.size:
        return 0.0
    x, y = saliency.mean(), mask.mean()
    dx, dy, count = saliency - x, mask - y, max(mask.size - 1, 1)
    agreement = 4 * x * y * np.sum(dx * dy) / count
    scale = (x * x + y * y) * (np.sum(dx * dx) + np.sum(dy * dy)) / count
    return agreement / (scale + EPSILON) if agreement else float(scale == 0)


def weighted_f(saliency: np.ndarray, mask: np.ndarray) -> float:
    """Weighted F-measure (Margolin et al. 2014) of a map in [0, 1], with β = 1."""
    from scipy.ndimage import distance_transform_edt

    if not mask.any():
        return 0.0
    error = np.abs(saliency - mask)
    distance, nearest = distance_transform_edt(~mask, return_indices=True)
    around = cv2.GaussianBlur(error[tuple(nearest)], (7, 7), 5, borderType=cv2.BORDER_CONSTANT)
    missed = np.minimum(error, around)[mask]
    false = np.sum(error[~mask] * (2 - 0.5 ** (distance[~mask] / 5)))
    recall, hits = 1 - missed.mean(), missed.size - missed.sum()
    precision = hits / (hits + false + EPSILON)
    return float(2 * recall * precision / (recall + precision + EPSILON))
