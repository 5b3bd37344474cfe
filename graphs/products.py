"""The products that every graph derives from its saliency map."""

from lfgraph.core.graph import AnyGraph
from lfgraph.core.node import NodeLike, wire
from lfgraph.errors import GraphError
from lfgraph.nodes.products import (
    alpha,
    confidence,
    cutout,
    objects,
    original,
    refocused,
    surfaces,
)
from lfgraph.nodes.products import view_saliency as views
from lfgraph.scenes.scene import SOURCES

_PRODUCTS: list[tuple[NodeLike, ...]] = [
    (confidence.confidence,),
    (cutout.mask,),
    (alpha.alpha,),
    (cutout.cutout,),
    (
        original.original_supplied_picture,
        original.original_merged_stack,
        original.original_central_view,
    ),
    (cutout.original_cutout,),
    (objects.objects,),
    (surfaces.surfaces,),
    (refocused.focus_disparity,),
    (refocused.sharpest_slice, refocused.focused_views, refocused.synthetic_aperture),
    (views.grid_cameras, views.pair_cameras),
    (views.layered_disparity,),
    (views.view_saliency,),
]


def with_products(graph: AnyGraph) -> AnyGraph:
    """Add the mask, the cut-out, the objects and the other outputs that follow from a map.

    Every built-in graph has them already, and `run_dataset` and `detect` add them to yours.

    Parameters
    ----------
    graph : Graph
        It has the output `saliency`. It keeps those of the products that it has.

    Returns
    -------
    Graph

    Examples
    --------
    >>> def saliency(depth):
    ...     return depth
    >>> mine = lfgraph.graphs.with_products(lfgraph.graphs.scene_graph().add(saliency))
    >>> mine.compute(lfgraph.demo_scene(side=64, grid=3), "view_saliency").shape
    (3, 3, 64, 64)
    """
    graph.require(["saliency"])
    if len(graph.nodes["saliency"][0].dims) != 2:
        raise GraphError("saliency must have dims (input_y, input_x), or (y, x).")
    known, added = {*graph.nodes, *SOURCES}, []
    for choices in _PRODUCTS:
        nodes = tuple(map(wire, choices))
        name, needed = nodes[0].name, {k for n in nodes for k in n.inputs.keys() - n.optional}
        if name in graph and graph.nodes[name][0].dims != nodes[0].dims:
            raise GraphError(f"{name!r} names a product of every map; give your node another name.")
        if name not in graph and needed <= known:
            known.add(name)
            added.append(nodes)
    return graph.add(*added) if added else graph
