"""WSC (Li et al. 2015), a rival in Zhang et al. 2017."""

from lfgraph.core.graph import built_in
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.nodes import regions
from lfgraph.nodes.light_field_models import sparse_coding


def wsc() -> CueGraph:
    """WSC: weighted sparse coding (Li et al. 2015). Approximate: only the abstract was read.

    It uses depth and focusness where the scene has them.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> lfgraph.graphs.wsc().compute(lfgraph.demo_scene(side=64, grid=3)).shape
    (64, 64)
    """
    graph = scene_graph().add(
        regions.slic_regions,
        regions.centroids,
        regions.on_border,
        sparse_coding.mean_descriptors,
        sparse_coding.histogram_descriptors,
        sparse_coding.background_error,
        sparse_coding.dictionary_saliency,
        regions.painted,
    )
    return built_in("wsc", with_products(graph))
