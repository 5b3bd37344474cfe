"""The part that `multicue`, `zhang2017` and `dilf` share: cues, contrast and refinement."""

from lfgraph.core.node import wire
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import flow_cues, fusion, location, refinement, regions
from lfgraph.nodes.distances import pixel_distance, region_distance


def contrast_graph() -> CueGraph:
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
        refinement.product,
        regions.painted,
    )
    return with_products(graph)
