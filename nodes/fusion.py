"""Each cue's contrast, and their weighted sum (Zhang 2017, Eq. 1)."""

from collections.abc import Collection, Mapping

import numpy as np

from lfgraph.core.node import node
from lfgraph.errors import GraphError
from lfgraph.image.scaling import norm
from lfgraph.nodes.dims import PER_REGION, Array, NonNegative, PerRegion, RegionPairs

CUES = {"distances": "cue"}
WITH_VIEWS = {"color": 0.50, "depth": 0.17, "focusing_flow": 0.23, "viewing_flow": 0.10}
WITHOUT_VIEWS = {"color": 0.54, "depth": 0.33, "focusing_flow": 0.13}


@node(dims=("cue", "region"), gather=CUES)
def contrast(distances: Mapping[str, Array], proximity: RegionPairs, location: PerRegion) -> Array:
    """For each cue, how much a region differs from those around it, weighted by its location.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    proximity : ndarray (region, other_region), float32
        In (0, 1], where 1 is the region itself.
    location : ndarray (region), float32
        A weight in (0, 1].

    Returns
    -------
    contrast : ndarray (cue, region), float32
        Each cue's contrast; 0 or more.
    """
    return np.array([location * np.einsum("ij,ij->i", proximity, d) for d in distances.values()])


@node(dims=("cue", "region"), name="contrast", gather=CUES)
def background_contrast(
    distances: Mapping[str, Array], proximity: RegionPairs, background_probability: PerRegion
) -> Array:
    """For each cue, how much a region differs from the likely background (Zhang 2015).

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    proximity : ndarray (region, other_region), float32
        In (0, 1], where 1 is the region itself.
    background_probability : ndarray (region), float32
        In [0, 1], where 1 is background.

    Returns
    -------
    contrast : ndarray (cue, region), float32
        Each cue's contrast; 0 or more.
    """
    return np.array([(proximity * d) @ background_probability for d in distances.values()])


@node(dims=("cue",), gather=CUES)
def weights(
    distances: Mapping[str, Array],
    *,
    color: NonNegative | None = None,
    depth: NonNegative | None = None,
    focusing_flow: NonNegative | None = None,
    viewing_flow: NonNegative | None = None,
    **added: NonNegative,
) -> Array:
    """Each cue's weight, normalised to sum to 1.

    None selects the weight of Zhang 2017. In the order below, those are 0.50, 0.17, 0.23 and 0.10
    for a scene with views, and 0.54, 0.33 and 0.13 for one without. They are first normalised over
    the built-in cues that the scene has, so an added cue of weight 1 equals them all.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    color : float, optional
        The weight of colour; 0 or more.
    depth : float, optional
        The weight of depth.
    focusing_flow : float, optional
        The weight of the focusing flow.
    viewing_flow : float, optional
        The weight of the viewing flow.
    **added : float
        The weight of each cue that was added.

    Returns
    -------
    weights : ndarray (cue), float32
        Non-negative weights that sum to 1.
    """
    given = dict(zip(WITH_VIEWS, (color, depth, focusing_flow, viewing_flow), strict=True))
    return _normalized(distances, given | added, WITH_VIEWS)


@node(dims=("cue",), name="weights", gather=CUES)
def tuned_weights(
    distances: Mapping[str, Array],
    *,
    color: NonNegative | None = None,
    depth: NonNegative | None = None,
    focusing_flow: NonNegative | None = None,
    viewing_flow: NonNegative | None = None,
    **added: NonNegative,
) -> Array:
    """Each cue's weight, with the defaults that did best on light fields rendered from DUTS-TR.

    They are those of `weights`, except that the focusing flow of a scene with views has 0.10.

    Parameters
    ----------
    distances : dict of ndarray (region, other_region)
        Each cue's distances, in [0, 1].
    color, depth, focusing_flow, viewing_flow : float, optional
        The weight of that cue; 0 or more.
    **added : float
        The weight of each cue that was added.

    Returns
    -------
    weights : ndarray (cue), float32
        Non-negative weights that sum to 1.
    """
    given = dict(zip(WITH_VIEWS, (color, depth, focusing_flow, viewing_flow), strict=True))
    return _normalized(distances, given | added, WITH_VIEWS | {"focusing_flow": 0.10})


def _normalized(
    cues: Collection[str], given: Mapping[str, float | None], with_views: Mapping[str, float]
) -> Array:
    defaults = with_views if "viewing_flow" in cues else WITHOUT_VIEWS
    total = sum(weight for cue, weight in defaults.items() if cue in cues)
    chosen = []
    for cue in cues:
        weight = given.get(cue)
        if weight is None and cue not in defaults:
            raise GraphError(f"the cue {cue} needs a weight.")
        chosen.append(defaults[cue] / total if weight is None else weight)
    if not any(chosen):
        raise GraphError(f"every cue that the scene has ({', '.join(cues)}) has weight 0.")
    return np.divide(chosen, sum(chosen))


@node(dims=PER_REGION)
def fusion(contrast: Array, weights: Array) -> Array:
    """The weighted sum of the cues' contrasts, in [0, 1].

    Parameters
    ----------
    contrast : ndarray (cue, region), float32
        Each cue's contrast; 0 or more.
    weights : ndarray (cue), float32
        Non-negative weights that sum to 1.

    Returns
    -------
    fusion : ndarray (region), float32
        Saliency in [0, 1].
    """
    return norm(weights @ contrast)


@node(dims=PER_REGION)
def foreground(fusion: PerRegion) -> Array:
    """The fused saliency where it is above Otsu's threshold, and 0 elsewhere.

    Parameters
    ----------
    fusion : ndarray (region), float32
        Saliency in [0, 1].

    Returns
    -------
    foreground : ndarray (region), float32
        Saliency in [0, 1]; 0 below the threshold.
    """
    return np.where(fusion > otsu(fusion), fusion, 0)


def otsu(values: Array) -> float:
    """The largest value of the lower class, by Otsu's criterion on the values themselves."""
    ordered = np.sort(values, axis=None).astype(np.float64)
    below = np.arange(1, len(ordered))
    excess = np.cumsum(ordered - ordered.mean())[:-1]
    return float(ordered[np.argmax(excess**2 / (below * (len(ordered) - below)))])
