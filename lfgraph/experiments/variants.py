"""The ablation studies. Each yields variants of a graph, made by a few small edits."""

from collections.abc import Callable, Iterable, Iterator

import networkx as nx

from lfgraph.core.graph import Graph
from lfgraph.core.node import node, wire
from lfgraph.experiments.study import Variant
from lfgraph.graphs import scene_graph
from lfgraph.image.scaling import norm
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.dims import PER_REGION, PLANE, Array, Plane
from lfgraph.nodes.object_location import enlarged
from lfgraph.nodes.refinement import stage
from lfgraph.nodes.regions import grid_regions, painted

Variants = Iterator[tuple[str, Variant]]
FLOWS = {"focusing_flow", "viewing_flow"}
REGION_SIZES = (100, 200, 400, 600, 800)


def equally(graph: Graph, cues: Iterable[str] | None = None) -> Variant:
    """A variant with equal weights for `cues` (by default all), and 0 for the others."""
    chosen = frozenset(graph.groups["cue"] if cues is None else cues)
    weights = {cue: float(cue in chosen) for cue in graph.groups["cue"]}
    return _weighted(graph, weights, chosen)


def _weighted(graph: Graph, weights: dict[str, float], left: frozenset[str]) -> Variant:
    """A variant with these weights. Without the depth cue, the prior `standing` is removed too."""
    if "depth" not in left and "standing" in graph:
        graph = graph.remove("standing")
    return Variant(graph.set("weights", **weights), left)


def ending_at(graph: Graph, output: str) -> Graph:
    if graph.nodes[output][0].dims == ("region",):
        return graph.replace("region_saliency", wire(stage, values=output)).replace(
            "saliency", painted
        )
    if graph.nodes["saliency"][0].dims == PLANE:
        return graph.replace("saliency", wire(norm_map, values=output))
    return graph.replace("saliency", wire(enlarged, values=output))


@node()
def norm_map(values: Plane) -> Array:
    return norm(values)


def each_cue(graph: Graph) -> Variants:
    alone = {cue: equally(graph, [cue]) for cue in graph.groups["cue"]}
    if "location" in graph:
        alone["location"] = Variant(graph.replace("fusion", wire(stage, values="location")))
    for name, variant in alone.items():
        yield f"{name}-alone", variant._replace(graph=ending_at(variant.graph, "foreground"))
        yield f"{name}-alone-refined", variant


def leave_out(graph: Graph) -> Variants:
    cues = frozenset(graph.groups["cue"])
    if len(cues) < 2:
        return
    for cue in graph.groups["cue"]:
        yield f"without-{cue}", _weighted(graph, {cue: 0.0}, cues - {cue})


def flow(graph: Graph) -> Variants:
    yield "equal-weights", equally(graph)
    yield "equal-weights-without-flow", equally(graph, graph.groups["cue"].keys() - FLOWS)


def refinement(graph: Graph) -> Variants:
    yield "unrefined", Variant(ending_at(graph, "foreground"))
    yield "refinement-1", Variant(ending_at(graph, "optimized"))
    if "ranked" in graph:
        yield "refinement-2", Variant(ending_at(graph, "ranked"))
    if "grown" in graph:
        yield "without-growth", Variant(graph.replace("saliency", painted))


def regions(graph: Graph) -> Variants:
    yield "grid", equally(graph.replace("regions", grid_regions))
    for size in REGION_SIZES:
        yield f"slic-{size}", equally(graph.set("regions", region_size=size))


def stages(graph: Graph) -> Variants:
    yield "color-model", Variant(ending_at(graph, "color_saliency"))
    yield "stage-1", Variant(ending_at(graph, "fused_saliency"))


def color_models(graph: Graph) -> Variants:
    for name, model in COLOR_MODELS.items():
        with_depth = graph.replace("color_saliency", model)
        yield name, Variant(ending_at(with_depth, "color_saliency"))
        yield f"{name}-with-depth", Variant(with_depth)


def own_outputs(graph: Graph) -> list[str]:
    """The outputs on which `saliency` depends, except those of `scene_graph`."""
    leading = nx.ancestors(graph.digraph, "saliency") | {"saliency"}
    shared = scene_graph()
    return [name for name in graph.nodes if name in leading and name not in shared]


def inputs(graph: Graph) -> Variants:
    """One variant for each optional input of the graph's own nodes, with it disconnected."""
    without: dict[str, Graph] = {}
    for name in own_outputs(graph):
        for source in {n.inputs[k] for n in graph.nodes[name] for k in n.optional} & {*graph.nodes}:
            unwired = (choice.without_optional(source) for choice in graph.nodes[name])
            without[source] = without.get(source, graph).replace(name, *unwired)
    for source in sorted(without):
        yield f"without-{source}", Variant(without[source])


def steps(graph: Graph) -> Variants:
    """One variant for each intermediate map of the graph, which replaces the final one."""
    paintable = [PLANE, PER_REGION] if "region_saliency" in graph else [PLANE]
    for name in own_outputs(graph):
        choice = graph.nodes[name][0]
        is_final = name in ("saliency", "region_saliency")
        if choice.dims in paintable and choice.dtype.kind == "f" and not is_final:
            yield f"only-{name}", Variant(ending_at(graph, name))


#: The studies that work on any graph. They are the default if none of the papers' applies.
GENERAL = ("inputs", "steps")
#: Each study, and the outputs that a graph must have for it.
STUDIES: dict[str, tuple[Callable[[Graph], Variants], tuple[str, ...]]] = {
    "cues": (each_cue, ("weights", "foreground", "region_saliency")),
    "leave-out": (leave_out, ("weights",)),
    "flow": (flow, ("weights", "focusing_flow")),
    "refinement": (refinement, ("foreground", "optimized", "region_saliency")),
    "regions": (regions, ("weights", "regions")),
    "fusion": (lambda graph: iter(()), ("weights", "fusion", "contrast")),  # in a second pass
    "stages": (stages, ("color_saliency", "fused_saliency")),
    "color-models": (color_models, ("color_saliency", "fused_saliency")),
    "inputs": (inputs, ()),
    "steps": (steps, ()),
}
