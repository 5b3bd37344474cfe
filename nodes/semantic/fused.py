"""The colour network's map, corrected by depth and by any further cues."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.network.cues import cues_of
from lfgraph.network.files import WeightsFile, find_fusion
from lfgraph.network.fusing import fused_logits, fusion_network, log_odds, planes_of
from lfgraph.nodes.dims import Array, Plane
from lfgraph.scenes.frames import Frames

GROUP = "fusion_input"
#: The members of that group which every fusion reads.
BUILT_IN = ("all_focus", "depth", "is_focus_only")


@node(dims=(), dtype=bool)
def is_focus_only(
    input_stack: Frames,
    input_depth: Frames | None = None,
    input_views: Frames | None = None,
    input_pair: Frames | None = None,
) -> bool:
    """Whether a focal stack is the scene's only source of depth.

    Parameters
    ----------
    input_stack : Frames (focus, y, x, channel)
        The scene's slices, with the sizes and values of their files.
    input_depth : Frames (1, y, x, 1), optional
        The scene's depth map, with the size and values of its file.
    input_views : Frames (view, y, x, channel), optional
        The scene's views, with the sizes and values of their files.
    input_pair : Frames (2, y, x, channel), optional
        The left and right pictures, with the sizes and values of their files.

    Returns
    -------
    is_focus_only : ndarray (), bool
        True if the scene has no depth map, views or stereo pair.
    """
    return input_depth is None and input_views is None and input_pair is None


@node(gather={"inputs": GROUP}, files={"trained": find_fusion})
def fused_map(semantic_map: Plane, inputs: Mapping[str, Array], trained: WeightsFile) -> Array:
    """The probability that a pixel belongs to a salient object, from colour and depth together.

    A small U-Net gives each pixel a gain and an offset for the colour network's log-odds.

    Parameters
    ----------
    semantic_map : ndarray (y, x), float32
        The colour network's probability, in [0, 1].
    inputs : dict of ndarray
        `all_focus`, `depth` and `is_focus_only`, as far as the scene has them, and the cues that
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
    is_from_focus = bool(inputs.get("is_focus_only"))
    planes = [planes_of(logits, inputs["all_focus"], inputs.get("depth"), is_from_focus)]
    for cue in cues_of(trained):
        if cue.name not in inputs:
            note(f"the fusion was trained with {cue.name}, and runs without it here", warning=True)
        planes.append(cue.standardized(cue.resampled(inputs.get(cue.name))))
    fused = fused_logits(logits, np.concatenate(planes), fusion_network(trained))
    return expit(fused) if fused.max() > 0 else np.zeros_like(fused)
