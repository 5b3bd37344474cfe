"""The evidence of a user's cues, pixel by pixel, with which they count in the growth."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from lfgraph.core.node import node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import border_band, norm, resample
from lfgraph.nodes.dims import Array, PerRegion, Plane, RegionPairs
from lfgraph.nodes.fusion import CUES

Salient = Literal["high", "low"] | None
ADDED = CUES | {"evidence": "added_cue"}
RIM = 0.03  # of the side; the band whose values stand for the background


@node()
def pixel_evidence(feature: Array, regions: Plane, *, salient: Salient = None) -> Array:
    """How salient each pixel is by one cue alone.

    Parameters
    ----------
    feature : ndarray (y, x, ...)
        Finite values in any unit.
    regions : ndarray (y, x), int32
        Each pixel's region. It gives the size of the result.
    salient : {"high", "low"}, optional
        The end of the cue's range that is salient. By default, a pixel is as salient as it is far
        from the median along the picture's border.

    Returns
    -------
    pixel_evidence : ndarray (y, x), float32
        In [0, 1].
    """
    values = resample(feature, regions.shape).reshape(*regions.shape, -1).astype(np.float32)
    if not np.isfinite(values).all():
        raise GraphError("the cue has values that are NaN or infinite.")
    if salient is None:
        usual = np.median(values[border_band(regions.shape, RIM)], axis=0)
        return norm(np.abs(values - usual).sum(axis=2))
    if values.shape[2] > 1:
        raise GraphError(f"salient={salient!r} needs one value a pixel, not {values.shape[2]}.")
    return norm(values[..., 0] if salient == "high" else -values[..., 0])


@node()
def region_evidence(feature: Array, regions: Plane, *, salient: Salient = None) -> Array:
    """`pixel_evidence` for a cue that has values for each region.

    Parameters
    ----------
    feature : ndarray (region, ...)
        Finite values in any unit.
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    salient : {"high", "low"}, optional
        The end of the cue's range that is salient.

    Returns
    -------
    region_evidence : ndarray (y, x), float32
        In [0, 1].
    """
    return pixel_evidence(feature[regions], regions, salient=salient)


@node()
def distance_evidence(feature: RegionPairs, regions: Plane, on_border: PerRegion) -> Array:
    """`pixel_evidence` for a cue of distances: the median distance to the regions on the border.

    Parameters
    ----------
    feature : ndarray (region, other_region), float32
        Distances in [0, 1].
    regions : ndarray (y, x), int32
        Each pixel's region, numbered from 0.
    on_border : ndarray (region), bool
        Whether a region touches the picture's edge.

    Returns
    -------
    distance_evidence : ndarray (y, x), float32
        In [0, 1].
    """
    return norm(np.median(feature[:, on_border], axis=1))[regions]


@node(gather=ADDED)
def added_evidence(
    distances: Mapping[str, Array], evidence: Mapping[str, Array], trusted_weights: Array
) -> Array:
    """The sum of the added cues' evidence, each times the square of its trusted weight.

    The weight is squared because the cue has counted once already, in the regions' saliency. So a
    light cue nudges the growth, and one that outweighs all others decides it.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    evidence : dict of ndarray (y, x)
        Each added cue's evidence, in [0, 1].
    trusted_weights : ndarray (cue), float32
        They sum to 1.

    Returns
    -------
    added_evidence : ndarray (y, x), float32
        In [0, 1]. Its maximum is the say that the added cues have in the growth.
    """
    weights = dict(zip(distances, trusted_weights, strict=True))
    return np.sum([weights.get(cue, 0) ** 2 * plane for cue, plane in evidence.items()], axis=0)
