"""DILF (Zhang et al. 2015), the strongest rival in Zhang et al. 2017."""

from lfgraph.core.graph import built_in
from lfgraph.core.node import wire
from lfgraph.graphs.contrast import contrast_graph
from lfgraph.graphs.cues import CueGraph
from lfgraph.nodes import fusion, location, refinement


def dilf() -> CueGraph:
    """DILF: colour and depth contrast against the background slice, refined once.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.dilf().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = (
        contrast_graph()
        .add(location.background_probability)
        .replace("contrast", fusion.background_contrast)
        .replace("region_saliency", wire(refinement.stage, values="optimized"))
        .remove("focusing_flow_distance", "viewing_flow_distance", "focusing_flow", "viewing_flow")
        .remove("location", "ranked")
        .set("regions", region_size=300)
        .set("weights", color=0.7, depth=0.3)
    )
    return built_in("dilf", graph)
