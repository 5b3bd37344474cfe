"""Our improvement of Tang et al. 2015."""

from lfgraph.core.graph import built_in
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.tang2015 import tang2015
from lfgraph.nodes import object_evidence as evidence
from lfgraph.nodes.nearness import prominence


def stereo() -> CueGraph:
    """Tang et al. 2015 with soft seeds from depth pop-out and colour. It finds several objects.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.stereo().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = (
        tang2015()
        .replace("depth_saliency", prominence)
        .replace("fused_saliency", evidence.objectness)
        .replace("ground", evidence.quiet_border)
        .replace("walk", evidence.tied_walk)
        .remove("seeds", "salient_depth", "salient_patch")
    )
    return built_in("stereo", graph)
