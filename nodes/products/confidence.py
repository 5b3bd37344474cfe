"""How far a map can be believed."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.nodes.dims import Array, Positive, Share

MOST_SAMPLES = 400  # a side


def softness(probability: Array) -> float:
    """The share of a map's mass that is undecided: 0 for a mask, and 1 if nothing is above 0.5."""
    return float(np.minimum(probability, 1 - probability).sum() / max(probability.sum(), 1e-6))


@node(dims=())
def confidence(saliency: Array, *, even_at: Positive = 0.3, warn_below: Share = 0.0) -> float:
    """How decided the map is, in [0, 1]. It is 0, with a warning, if there is no object.

    Parameters
    ----------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    even_at : float, above 0
        The softness at which the confidence is 0.5.
    warn_below : float, in [0, 1]
        The confidence under which the scene gets a warning.

    Returns
    -------
    confidence : ndarray (), float32
        In [0, 1]; under 0.5, the map is doubtful.
    """
    every = -(-max(saliency.shape) // MOST_SAMPLES)
    found = 1 / (1 + (softness(saliency[::every, ::every]) / even_at) ** 2)
    return announced(found if np.ptp(saliency) else 0.0, warn_below)


def announced(confidence: float, warn_below: float) -> float:
    if not confidence:
        note("no salient object was found, so the mask is empty", warning=True)
    elif confidence < warn_below:
        note(f"the map is doubtful ({confidence:.2f} of 1); look at it before use", warning=True)
    return confidence
