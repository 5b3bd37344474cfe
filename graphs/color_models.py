"""Each classic colour model as a graph of its own."""

from lfgraph.core.graph import built_in
from lfgraph.core.node import wire
from lfgraph.errors import GraphError, unknown
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import segmentation
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.object_location import enlarged


def color_model(name: str) -> CueGraph:
    """One classic model of colour saliency, as a graph of its own.

    Parameters
    ----------
    name : {"rc2", "rc", "hc", "ft", "lc", "sr", "sf", "bms", "gbmr", "hs", "pca", "cb", "lr"}
        Only rc2 uses depth, in its segmentation.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.color_model("ft").compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    if name not in COLOR_MODELS:
        raise GraphError(unknown("colour model", name, COLOR_MODELS))
    graph = scene_graph().add(
        segmentation.color_index,
        segmentation.graph_regions,
        COLOR_MODELS[name],
        wire(enlarged, values="color_saliency"),
    )
    return built_in(name, with_products(graph))
