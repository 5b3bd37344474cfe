"""Each classic colour model as a graph of its own."""

from lfgraph.core.errors import GraphError, unknown
from lfgraph.core.graph import Graph
from lfgraph.core.node import wire
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import segmentation
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.object_location import enlarged


def color_model(name: str) -> Graph:
    """One of rc2, rc, hc, ft, lc, sr, sf, bms and gbmr. Only rc2 uses depth, to cut regions."""
    if name not in COLOR_MODELS:
        raise GraphError(unknown("colour model", name, COLOR_MODELS))
    return scene_graph().add(
        segmentation.color_index,
        segmentation.graph_regions,
        COLOR_MODELS[name],
        wire(enlarged, values="color_saliency"),
    )
