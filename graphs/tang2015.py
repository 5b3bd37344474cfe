"""The colour-and-depth method of Tang et al. 2015, as published."""

from lfgraph.core.graph import Graph
from lfgraph.graphs.color_models import color_model
from lfgraph.nodes import object_location as located
from lfgraph.nodes import random_walk


def tang2015() -> Graph:
    """Seeds from colour and depth, and a random walk from them. It finds one object."""
    graph = color_model("rc2")
    return (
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
