"""How far a map can be believed."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.nodes.dims import Array, Positive, Share

MOST_SAMPLES = 400  # a side


@node(dims=())
def confidence(
    saliency: Array,
    *,
    even_at: Positive = 0.3,
    warn_below: Share = 0.0,
) -> float:
    """How decided the map is, in [0, 1]. It is 0, with a warning, if there is no object.

    It is `1 / (1 + (softness / even_at)²)`, where the softness of a map p is
    `sum(min(p, 1 - p)) / sum(p)`: 0 for a mask, and 1 if no pixel is above 0.5. This predicts
    errors where p is a learned probability, so only `semantic` warns of a low confidence.

    Parameters
    ----------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1]. `semantic` gives it `fused_map`, from before the guided filter.
    even_at : float, above 0
        The softness at which the confidence is 0.5.
    warn_below : float, in [0, 1]
        The confidence under which the scene gets a warning.

    Returns
    -------
    confidence : ndarray (), float32
        In [0, 1]; under 0.5, the map is doubtful.
    """
    if not np.ptp(saliency):
        note("no salient object was found, so the mask is empty", warning=True)
        return 0.0
    every = -(-max(saliency.shape) // MOST_SAMPLES)
    p = saliency[::every, ::every]
    softness = float(np.minimum(p, 1 - p).sum() / max(p.sum(), 1e-6))
    found = 1 / (1 + (softness / even_at) ** 2)
    if found < warn_below:
        note(f"the map is doubtful ({found:.2f} of 1); look at it before use", warning=True)
    return found
