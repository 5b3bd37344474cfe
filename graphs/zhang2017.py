"""The multi-cue method of Zhang et al. 2017, as close to the paper as is workable."""

from lfgraph.core.graph import built_in
from lfgraph.graphs.contrast import contrast_graph
from lfgraph.graphs.cues import CueGraph
from lfgraph.nodes import depth, focus, location


def zhang2017() -> CueGraph:
    """Zhang et al. 2017 as published: full variational flow, and no derived depth or stack.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.zhang2017().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = (
        contrast_graph()
        .replace("location", location.printed_location)
        .replace("depth", depth.supplied_depth)
        .replace("focal_stack", focus.aligned_stack)
        .set("view_indices", stride=1)
        .set("focusing_flow", finest_level=0, warps=7)
        .set("viewing_flow", method="variational")
        .set("focusing_flow_vectors", finest_level=0, warps=7)
        .set("viewing_flow_vectors", method="variational")
    )
    return built_in("zhang2017", graph)
