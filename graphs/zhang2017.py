"""Zhang et al. 2017, as close to print as works."""

from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.multicue import multicue
from lfgraph.nodes import depth, focus, location, refinement


def zhang2017() -> CueGraph:
    """The paper as printed, for its Table II: full variational flow, and only the cues supplied."""
    return (
        multicue()
        .replace("location", location.printed_location)
        .replace("region_saliency", refinement.product)
        .remove("standing")
        .replace("depth", depth.supplied_depth)
        .replace("focal_stack", focus.supplied_stack)
        .set("focusing_flow", finest_level=0)
        .set("viewing_flow", method="variational")
    )
