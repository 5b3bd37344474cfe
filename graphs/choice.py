"""Restrict a graph's map to the objects that the user selects with points or a box."""

from collections.abc import Sequence
from dataclasses import replace

from lfgraph.core.node import wire
from lfgraph.graphs.products import AnyGraph, with_products
from lfgraph.nodes.dims import PLANE
from lfgraph.nodes.products import choice, confidence


def with_choice(
    graph: AnyGraph,
    points: Sequence[Sequence[float]] | None = None,
    box: Sequence[float] | None = None,
) -> AnyGraph:
    """Narrow a graph's map to the objects at some points, or in a box.

    The node `choice` comes between the map and its products, which all follow it. The graph's own
    map and objects stay, as `salient_map` and `salient_objects`.

    Parameters
    ----------
    graph : Graph
        It has the output `saliency`. If it has a choice already, that is set anew.
    points : list of (x, y), optional
        In pixels of the upright input, from its top left corner. Each chooses an object.
    box : (left, top, right, bottom), optional
        In the same pixels.

    Returns
    -------
    Graph

    Examples
    --------
    >>> graph = lfgraph.graphs.with_choice(lfgraph.graphs.multicue(), points=[(32, 32)])
    >>> graph.nodes["choice"][0].parameters["points"]
    [(32.0, 32.0)]
    """
    if "salient_map" not in graph:
        graph = _with_choice_node(with_products(graph))
    return graph.set("choice", points=choice.checked_points(points), box=choice.checked_box(box))


def _with_choice_node(graph: AnyGraph) -> AnyGraph:
    renamed = {"saliency": "salient_map", "mask": "salient_mask", "objects": "salient_objects"}
    for old, new in renamed.items():
        copies = []
        for node in graph.nodes[old]:
            inputs = {key: renamed[name] for key, name in node.inputs.items() if name in renamed}
            copies.append(wire(node, new, **inputs))
        graph = graph.add(tuple(copies))
    chosen = wire(choice.chosen_map)
    if graph.nodes["saliency"][0].dims == PLANE:
        chosen = replace(wire(chosen, input_shape="shape"), dims=PLANE)
    # A graph's own confidence refers to its automatic choice of objects, so it is replaced.
    return (
        graph.add(choice.choice)
        .replace("saliency", chosen)
        .replace("confidence", confidence.confidence)
    )
