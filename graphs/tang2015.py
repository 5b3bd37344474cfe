"""The colour-and-depth method of Tang et al. 2015, as published."""

from lfgraph.core.graph import built_in
from lfgraph.graphs.color_models import color_model
from lfgraph.graphs.cues import CueGraph
from lfgraph.nodes import object_location as located
from lfgraph.nodes import random_walk


def tang2015() -> CueGraph:
    """Tang et al. 2015: seeds from colour and depth, and a random walk. It finds one object.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.tang2015().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = color_model("rc2")
    graph = (
        graph.replace("depth", *graph.nodes["depth"], located.no_depth)
        .add(
            located.salient_patch,
            located.salient_depth,
            located.depth_saliency,
            located.fused_saliency,
            located.seeds,
            located.corners,
            random_walk.conductance,
            random_walk.walk,
        )
        .replace("saliency", located.walk_or_color)
    )
    return built_in("tang2015", graph)
