"""The stages of the pipeline, by which drawings, the explorer and the node reference are sorted."""

import inspect
from collections.abc import Sequence

from lfgraph.core.node import Node

#: In the order of the pipeline, each with its modules and packages in `lfgraph.nodes`.
STAGES = {
    "The picture": "pictures",
    "Views": "view_geometry registration",
    "Disparity": "disparity stereo_matching measurement",
    "Focus": "focus refocus",
    "Depth": "depth nearness",
    "Regions": "regions segmentation",
    "Cues": "flow_cues saved_maps distances added_cues",
    "Location priors": "location",
    "Fusion": "reliability fusion learned_fusion",
    "Refinement": "refinement",
    "Growing whole objects": "cells growth",
    "Colour models": "color_models",
    "Other light field models": "light_field_models",
    "Seeds and the random walk": "object_location object_evidence random_walk",
    "The network": "semantic",
    "What is made from a map": "products",
}
INPUT, MAP, OTHER = "Input", "The map", "Your own nodes"
ORDER = [INPUT, OTHER, *list(STAGES)[:-1], MAP, list(STAGES)[-1]]
_STAGE_OF = {module: stage for stage, modules in STAGES.items() for module in modules.split()}


def stage_of(choices: Sequence[Node]) -> str:
    """The stage of an output, from the nodes that can make it. A scene's own parts have none."""
    if not choices:
        return INPUT
    if choices[0].name == "saliency":
        return MAP
    module = str(getattr(inspect.unwrap(choices[0].function), "__module__", ""))
    if not module.startswith("lfgraph.nodes."):
        return OTHER
    return _STAGE_OF.get(module.split(".")[2], OTHER)
