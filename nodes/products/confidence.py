"""A confidence score for a saliency map."""

import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.nodes.dims import Array, Positive, Share

MOST_SAMPLES = 400  # a side
DECIDED = 0.01  # a value this near to 0 or 1


@node(dims=())
def confidence(
    saliency: Array,
    *,
    even_at: Positive = 2.5,
    warn_below: Share = 0.0,
) -> float:
    """The map's confidence in [0, 1]. It is 0, with a warning, if there is no object.

    The score is `1 / (1 + (r / even_at)²)`, where r is the number of pixels between 0.01 and 0.99
    divided by the number above 0.99. This is a form of the stability score (Kirillov et al. 2023).
    It predicts errors only if the map is a learned probability, so only `semantic` warns about a
    low score.

    Parameters
    ----------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1]. `semantic` gives it `fused_map`, from before the guided filter.
    even_at : float, above 0
        The ratio r at which the confidence is 0.5.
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
    values = saliency[::every, ::every]
    undecided = int(np.count_nonzero((values > DECIDED) & (values < 1 - DECIDED)))
    ratio = undecided / max(int(np.count_nonzero(values >= 1 - DECIDED)), 1)
    found = float(1 / (1 + (ratio / even_at) ** 2))
    if found < warn_below:
        advice = "look at it before use; --point, --exclude and --box correct it"
        note(f"the map is doubtful ({found:.2f} of 1); {advice}", warning=True)
    return found
