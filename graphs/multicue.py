"""The multi-cue method of Zhang et al. 2017."""

from lfgraph.core.node import wire
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import flow_cues, fusion, location, refinement, regions
from lfgraph.nodes.distances import pixel_distance, region_distance


def multicue() -> CueGraph:
    """Colour, depth and two flows, fused by contrast and refined. It needs no training.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1]. `add_cue` extends it.

    Examples
    --------
    >>> lfgraph.graphs.multicue().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = scene_graph().add(
        regions.slic_regions,
        regions.region_color,
        regions.centroids,
        regions.hops,
        regions.on_border,
        flow_cues.focusing_flow,
        flow_cues.viewing_flow,
        wire(region_distance, "color_distance", feature="region_color", noise=4.0),
        wire(pixel_distance, "depth_distance", feature="depth"),
        wire(pixel_distance, "focusing_flow_distance", feature="focusing_flow", evidence="defocus"),
        wire(pixel_distance, "viewing_flow_distance", feature="viewing_flow", evidence="parallax"),
    )
    graph = graph.join("cue", **{cue: f"{cue}_distance" for cue in fusion.WITH_VIEWS}).add(
        location.proximity,
        location.background,
        location.standing,
        location.location,
        fusion.contrast,
        fusion.weights,
        fusion.fusion,
        fusion.foreground,
        refinement.dissimilarity,
        refinement.scales,
        refinement.boundary_connectivity,
        refinement.optimized,
        refinement.ranked,
        refinement.saturated_product,
        regions.painted,
    )
    return with_products(graph)
