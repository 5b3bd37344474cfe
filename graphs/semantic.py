"""The learned graph."""

from lfgraph.core.node import wire
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import cells, growth, reliability
from lfgraph.nodes.semantic import (
    certainty,
    depth_refinement,
    joining,
    outline,
    saliency,
    second_opinion,
)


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
        depth_refinement.is_focus_only,
        depth_refinement.depth_trust,
        depth_refinement.depth_refined,
        cells.cells,
        cells.cell_features,
        cells.cell_contacts,
        reliability.depth_clarity,
        reliability.structure,
        second_opinion.plain_evidence,
        wire(growth.grown, depth_influence="depth_clarity"),
        second_opinion.second_opinion,
        joining.solid,
        joining.joined,
        wire(outline.crisp, depth_refined="joined"),
        certainty.certainty,
    )
    return with_products(graph)
