"""How far the network's map can be believed."""

import cv2
import numpy as np
from scipy.special import expit, logit

from lfgraph.core.node import node
from lfgraph.nodes.dims import Plane, Share
from lfgraph.nodes.products.confidence import announced
from lfgraph.nodes.semantic.depth_refinement import SURE

RAGGED_COST = 4.0  # in log-odds, for an outline that is e times as long as a disc's


@node(dims=(), name="confidence")
def certainty(joined: Plane, *, even_at: float = 3.0, warn_below: Share = 0.5) -> float:
    """High for a compact object that the network is sure of, and 0 if there is no object.

    Wrong maps are mostly those in which the network hesitates over the object itself, or which
    gather several things and so have a long outline. Softness on the outline tells little.

    Parameters
    ----------
    joined : ndarray (y, x), float32
        A probability.
    even_at : float
        The median log-odds at which a disc gets a confidence of 0.5.
    warn_below : float, in [0, 1]
        The confidence under which the scene gets a warning.

    Returns
    -------
    confidence : ndarray (), float32
        In [0, 1]; under 0.5, the map is doubtful.
    """
    if not joined.any():
        return announced(0.0, warn_below)
    inside = joined >= joined.max() / 2
    outlines, _ = cv2.findContours(inside.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    length = sum(cv2.arcLength(outline, True) for outline in outlines)
    raggedness = max(1, length / np.sqrt(4 * np.pi * inside.sum()))
    odds = logit(np.clip(np.median(joined[inside]), SURE, 1 - SURE))
    margin = odds - RAGGED_COST * np.log(raggedness) - even_at
    return announced(float(expit(margin / 2)), warn_below)
