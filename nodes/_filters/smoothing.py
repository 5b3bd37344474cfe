"""Edge-aware smoothing."""

import numpy as np

from lfgraph.nodes._kernels.recursion import recurse
from lfgraph.nodes.dims import Array


def domain_transform(planes: Array, guide: Array, reach: float, tolerance: float) -> Array:
    """Edge-aware smoothing by the recursive domain transform (Gastal and Oliveira 2011).

    `planes` (..., y, x) are smoothed over about `reach` px, but not across edges of `guide` (y, x,
    channel) that are larger than `tolerance`.
    """
    guide = np.atleast_3d(guide).astype(np.float32)
    summed = np.ones(guide.shape[2], np.float32)
    across, down = (
        1 + reach / tolerance * (np.abs(np.diff(guide, axis=axis)) @ summed) for axis in (1, 0)
    )
    result = np.array(planes, np.float32, order="C")
    for shrink in (4, 2, 1):  # three passes whose variances add up to reach²
        rate = np.float32(-np.sqrt(2) / (reach * shrink / np.sqrt(21)))
        ties = (np.exp(np.maximum(rate * d, -30), dtype=np.float32) for d in (across, down))
        recurse(result.reshape(-1, *result.shape[-2:]), *ties)
    return result


def weighted_domain_transform(
    plane: Array, weight: Array, guide: Array, reach: float, tolerance: float
) -> Array:
    """Normalised convolution with `domain_transform`: each pixel counts by its weight."""
    weight = weight + np.float32(1e-4)
    total, mass = domain_transform(np.array([plane * weight, weight]), guide, reach, tolerance)
    return total / mass
