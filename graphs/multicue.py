"""The multi-cue method of Zhang et al. 2017, grown to whole objects."""

from lfgraph.core.graph import built_in
from lfgraph.core.node import wire
from lfgraph.graphs.contrast import contrast_graph
from lfgraph.graphs.cues import CueGraph
from lfgraph.nodes import cells, flow_cues, fusion, growth, location, refinement, reliability
from lfgraph.nodes.distances import pop_out_distance

#: Chosen on light fields that were rendered from DUTS-TR.
FOCUSING_FLOW = {"side": 80, "warps": 3, "smoothness": 0.004}


def multicue() -> CueGraph:
    """Colour, depth and two flows, fused and grown to whole objects. It needs no network.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1]. `add_cue` extends it.

    Examples
    --------
    >>> lfgraph.graphs.multicue().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = contrast_graph().add(
        location.standing,
        reliability.reliability,
        reliability.trusted_weights,
        reliability.depth_influence,
        reliability.structure,
        cells.cells,
        cells.cell_features,
        cells.cell_contacts,
        reliability.depth_clarity,
        growth.cell_evidence,
        growth.grown,
    )
    parallax = wire(pop_out_distance, feature="viewing_flow", evidence="parallax")
    graph = (
        graph.replace("viewing_flow", flow_cues.relative_viewing_flow)
        .replace("viewing_flow_distance", parallax)
        .set("focusing_flow", **FOCUSING_FLOW)
        .set("focusing_flow_vectors", **FOCUSING_FLOW)
        .replace("weights", fusion.tuned_weights)
        .replace("fusion", wire(fusion.fusion, weights="trusted_weights"))
        .replace("dissimilarity", wire(refinement.dissimilarity, weights="trusted_weights"))
        .replace("region_saliency", refinement.saturated_product)
        .replace("saliency", growth.outlined)
    )
    return built_in("multicue", graph)
