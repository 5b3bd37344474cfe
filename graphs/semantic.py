"""The learned graph."""

from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes.semantic import depth_refinement, outline, saliency


def semantic() -> CueGraph:
    """A trained head on a frozen DINOv2, joined with depth. The most accurate; it needs torch.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> "semantic_map" in lfgraph.graphs.semantic()
    True
    """
    graph = scene_graph().add(
        saliency.semantic_map,
        depth_refinement.depth_trust,
        depth_refinement.depth_refined,
        outline.crisp,
    )
    return with_products(graph)
