"""The colour network's map, corrected by depth and by any further cues."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.network.cues import cues_of
from lfgraph.network.files import WeightsFile, find_fusion
from lfgraph.network.fusing import fused_logits, fusion_network, fusion_planes, log_odds
from lfgraph.nodes.dims import Array, Plane, Shape

GROUP = "fusion_input"
#: The members of that group which every fusion reads.
BUILT_IN = ("all_focus", "depth", "depth_doubt")


@node(name="depth_doubt")
def no_doubt(shape: Shape) -> Array:
    """How little the depth at each pixel can be trusted: 0 for a depth map, views or a pair.

    Parameters
    ----------
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    depth_doubt : ndarray (y, x), float32
        0 for a depth map, views or a pair, and from 1 to 1.5 for depth from focus.
    """
    return np.zeros(shape)


@node(name="depth_doubt")
def doubt_of_focus(focus_certainty: Plane) -> Array:
    """How little depth from focus can be trusted at each pixel.

    Parameters
    ----------
    focus_certainty : ndarray (y, x), float32
        In [0, 1]: how clearly one slice is the sharpest.

    Returns
    -------
    depth_doubt : ndarray (y, x), float32
        0 for a depth map, views or a pair, and from 1 to 1.5 for depth from focus.
    """
    return 1 + (1 - focus_certainty) / 2  # fusions of 0.3.0 read 1 or more as "from focus"


@node(gather={"inputs": GROUP}, files={"trained": find_fusion})
def fused_map(semantic_map: Plane, inputs: Mapping[str, Array], trained: WeightsFile) -> Array:
    """The probability that a pixel belongs to a salient object, from colour and depth together.

    A small U-Net gives each pixel a gain and an offset for the colour network's log-odds.

    Parameters
    ----------
    semantic_map : ndarray (y, x), float32
        The colour network's probability, in [0, 1].
    inputs : dict of ndarray
        `all_focus`, `depth` and `depth_doubt`, as far as the scene has them, and the cues that
        the weights have learned.
    trained : WeightsFile
        The file that `weights` names.
    weights : str, optional
        A file that `lfgraph train --part fusion` wrote; by default, the shipped fusion.

    Returns
    -------
    fused_map : ndarray (y, x), float32
        A probability in [0, 1]; all 0 if it nowhere reaches 0.5, so that the mask is empty.
    """
    logits = log_odds(semantic_map)
    planes = [fusion_planes(semantic_map, inputs)]
    for cue in cues_of(trained):
        if cue.name not in inputs:
            note(f"the fusion was trained with {cue.name}, and runs without it here", warning=True)
        planes.append(cue.standardized(cue.resampled(inputs.get(cue.name))))
    fused = fused_logits(logits, np.concatenate(planes), fusion_network(trained))
    return expit(fused) if fused.max() > 0 else np.zeros_like(fused)
