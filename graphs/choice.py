"""Wire the user's clicks and box between a graph's map and its products."""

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
    exclude: Sequence[Sequence[float]] | None = None,
) -> AnyGraph:
    """Correct a graph's map by clicks and a box.

    The node `choice` comes between the map and its products, which all follow it. The graph's own
    map and objects stay, as `salient_map` and `salient_objects`.

    Parameters
    ----------
    graph : Graph
        It has the output `saliency`. If it has a choice already, that is set anew.
    points : list of (x, y), optional
        In pixels of the upright input, from its top left corner. Points on salient objects keep
        only those, and any other point adds the thing under it.
    box : (left, top, right, bottom), optional
        The map is only what it holds.
    exclude : list of (x, y), optional
        Each removes the thing under it.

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
    return graph.set("choice", **choice.checked_prompt(points, exclude, box)._asdict())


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
    own = graph.nodes["confidence"][0]
    doubt = wire(confidence.confidence, warn_below=own.parameters.get("warn_below", 0.0))
    graph = graph.add(choice.choice)
    if (judged := own.inputs.get("saliency", "saliency")) != "saliency":
        graph = graph.add(wire(choice.judged_choice, judged_map=judged))
        doubt = wire(doubt, saliency="judged_choice")
    return graph.replace("saliency", chosen).replace("confidence", doubt)
