"""The learned graph."""

import dataclasses
from collections.abc import Container, Iterable, Mapping
from typing import Any, Self

from lfgraph.core.graph import Graph, built_in
from lfgraph.core.node import Node, NodeLike, wire
from lfgraph.errors import GraphError
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import SceneGraph, scene_graph
from lfgraph.network.cues import cues_of
from lfgraph.network.files import find_fusion
from lfgraph.nodes import flow_cues, focus, pictures
from lfgraph.nodes.products.confidence import confidence
from lfgraph.nodes.semantic import closer, fused, outline, saliency

# In the order in which `depth` chooses its source.
_DOUBTS = (
    *(
        dataclasses.replace(wire(fused.no_doubt), only_with=(source,))
        for source in ("input_depth", "input_views", "input_pair")
    ),
    fused.doubt_of_focus,
)


class SemanticGraph(SceneGraph):
    """A graph in which `fused_map` is given the cues that its weights were trained with.

    The closer look runs the network of `semantic_map` again, so it takes that node's settings. It
    is left out once the map comes from elsewhere, since it would redraw that with our head.
    """

    def set(self, name: str, /, **parameters: object) -> Self:
        edited = super().set(name, **parameters)
        nodes, groups = dict(edited.nodes), edited.groups
        for look in self._closer_looks():
            if name == "semantic_map":
                nodes[look] = (wire(nodes[look][0], **parameters),)
            elif name == look and "crops" in parameters:
                nodes[look] = (_with_depth_if_on(nodes[look][0]),)
        if name == "fused_map" and "weights" in parameters:
            cues = self._cues_in(nodes[name][0].parameters["weights"])
            groups = {**groups, **_fusion_inputs(nodes, cues)}
        if (nodes, groups) == (edited.nodes, edited.groups):
            return edited
        wired = edited._edited(nodes, groups)
        wired.origin = edited.origin  # setting the same again makes the same graph
        return wired

    def replace(self, name: str, *choices: NodeLike) -> Self:
        edited = super().replace(name, *choices)
        if name not in ("semantic_map", "fused_map"):
            return edited
        new, nodes = edited.nodes[name][0], dict(edited.nodes)
        for look in self._closer_looks():
            if new.function is saliency.semantic_map:
                nodes[look] = (wire(nodes[look][0], resources=new.resources, **new.parameters),)
            elif new.function is not fused.fused_map:
                nodes[look] = (wire(outline.guided_map, look),)
        return edited._edited(nodes)

    def _cues_in(self, weights: str | None) -> list[str]:
        """The cues that a fusion's file was trained with, which this graph must have."""
        cues = [cue.name for cue in cues_of(find_fusion(weights=weights))]
        if missing := [cue for cue in cues if cue not in self]:
            raise GraphError(
                f"{weights} was trained with the cue {missing[0]}, which this graph lacks; set it "
                "on the graph that it was trained with, or on semantic(that_graph)."
            )
        return cues

    def _closer_looks(self) -> list[str]:
        """The outputs that the closer look makes: `saliency`, or with clicks `salient_map`."""
        return [name for name, ways in self.nodes.items() if ways[0].function is closer.closer_look]

    set.__doc__, replace.__doc__ = SceneGraph.set.__doc__, SceneGraph.replace.__doc__


def semantic(base: Graph | None = None) -> CueGraph:
    """A trained head on a frozen DINOv2, and a trained fusion with depth. The most accurate.

    Parameters
    ----------
    base : Graph, optional
        Another graph, whose outputs can then be cues of a fine-tuned fusion. Its map is
        replaced. By default, the scene's own outputs and the two flows can be cues.

    Returns
    -------
    CueGraph
        Its output `saliency` (input_y, input_x) lies in [0, 1].

    Examples
    --------
    >>> "fused_map" in lfgraph.graphs.semantic()
    True
    """
    if base is None:
        base = scene_graph().add(flow_cues.focusing_flow, flow_cues.central_viewing_flow)
        return built_in("semantic", semantic(base))
    nodes: dict[str, Any] = {**base.nodes, "saliency": closer.closer_look}
    nodes["confidence"] = wire(confidence, saliency="fused_map", warn_below=0.5)
    nodes["semantic_map"] = saliency.semantic_map
    nodes.setdefault("depth_doubt", _DOUBTS)
    nodes.setdefault("fused_map", fused.fused_map)
    if "depth" in nodes:  # the object that the network finds helps to tell which end is near
        nodes["depth"] = tuple(map(_with_object_map, nodes["depth"]))
    if "view_axes" in nodes and all(way.is_built_in for way in nodes["picture"]):
        nodes |= _picture_without_views(nodes)
        nodes["view_axes"] = tuple(map(_with_object_map, nodes["view_axes"]))
    nodes["all_focus"] = tuple(
        pictures.shrunk_picture if way.function is pictures.supplied_picture else way
        for way in nodes["all_focus"]
    )
    groups = {**_fusion_inputs(nodes, ()), **base.groups}
    graph = with_products(SemanticGraph(*nodes.values(), groups=groups))
    if "semantic_map" in base:  # it may read depth or views, which then must not read it
        return graph.replace("semantic_map", *base.nodes["semantic_map"])
    return graph


def _fusion_inputs(outputs: Container[str], cues: Iterable[str]) -> dict[str, dict[str, str]]:
    return {fused.GROUP: {name: name for name in (*fused.BUILT_IN, *cues) if name in outputs}}


def _with_depth_if_on(look: Node) -> Node:
    """The closer look, which without crops does not wait for the sharp disparity."""
    if not look.parameters["crops"]:
        return look.without_optional("full_depth")
    inputs = {**look.inputs, "full_depth": look.inputs.get("full_depth", "full_depth")}
    return dataclasses.replace(look, inputs=inputs, optional=look.optional | {"full_depth"})


def _with_object_map(way: Node) -> Node:
    """Give a node the network's map as its input `object_map`, if it has one."""
    if "object_map" not in way.inputs:
        return way
    return dataclasses.replace(way, inputs={**way.inputs, "object_map": "semantic_map"})


def _picture_without_views(nodes: Mapping[str, Any]) -> dict[str, Any]:
    """Merge a lone stack into `picture` by a focus measure of its own.

    The network reads `picture`, and `view_axes` reads the network. `sharpness` would close a cycle,
    since it also measures a stack that is refocused from views.
    """
    return {
        "own_stack": wire(focus.aligned_stack, "own_stack"),
        "own_sharpness": wire(focus.sharpness, "own_sharpness", focal_stack="own_stack"),
        "picture": tuple(
            wire(way, sharpness="own_sharpness") if "sharpness" in way.inputs else way
            for way in nodes["picture"]
        ),
    }
