"""The learned graph."""

from lfgraph.core.graph import Graph
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes.semantic import depth_refinement, outline, saliency


def semantic() -> Graph:
    """A trained head on a frozen DINOv2, refined by depth. The most accurate; it needs torch."""
    return scene_graph().add(
        saliency.semantic_map,
        depth_refinement.depth_trust,
        depth_refinement.depth_refined,
        outline.crisp,
    )
