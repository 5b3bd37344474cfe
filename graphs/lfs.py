"""LFS (Li et al. 2014), a rival in Zhang et al. 2017."""

from lfgraph.core.graph import built_in
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import regions, segmentation
from lfgraph.nodes.light_field_models import focusness_cues


def lfs() -> CueGraph:
    """LFS: focusness cues (Li et al. 2014). Approximate: the paper was not read whole.

    It needs a focal stack, or views to refocus.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.lfs().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = scene_graph().add(
        segmentation.mean_shift_regions,
        regions.centroids,
        focusness_cues.region_focusness,
        focusness_cues.background_likelihood,
        focusness_cues.location_cue,
        focusness_cues.contrast_cue,
        focusness_cues.objectness_weighted,
        regions.painted,
    )
    return built_in("lfs", with_products(graph))
