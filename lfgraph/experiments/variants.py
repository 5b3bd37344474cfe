"""The papers' studies, each a few small edits of a graph."""

from collections.abc import Callable, Iterable, Iterator

from lfgraph.core.graph import Graph
from lfgraph.core.node import wire
from lfgraph.experiments.study import Variant
from lfgraph.nodes.color_models import COLOR_MODELS
from lfgraph.nodes.object_location import enlarged
from lfgraph.nodes.refinement import stage
from lfgraph.nodes.regions import grid_regions, painted

Variants = Iterator[tuple[str, Variant]]
FLOWS = {"focusing_flow", "viewing_flow"}
REGION_SIZES = (100, 200, 400, 600, 800)


def equally(graph: Graph, cues: Iterable[str] | None = None) -> Variant:
    """Equal weights for some cues, and none for the others."""
    chosen = frozenset(graph.groups["cue"] if cues is None else cues)
    weights = {cue: float(cue in chosen) for cue in graph.groups["cue"]}
    return _weighted(graph, weights, chosen)


def _weighted(graph: Graph, weights: dict[str, float], left: frozenset[str]) -> Variant:
    """Where depth is no cue, it must not come back through `standing`."""
    if "depth" not in left and "standing" in graph:
        graph = graph.remove("standing")
    return Variant(graph.set("weights", **weights), left)


def ending_at(graph: Graph, output: str) -> Graph:
    if graph.nodes[output][0].dims == ("region",):
        return graph.replace("region_saliency", wire(stage, values=output)).replace(
            "saliency", painted
        )
    return graph.replace("saliency", wire(enlarged, values=output))


def each_cue(graph: Graph) -> Variants:
    alone = {cue: equally(graph, [cue]) for cue in graph.groups["cue"]}
    if "location" in graph:
        alone["location"] = Variant(graph.replace("fusion", wire(stage, values="location")))
    for name, variant in alone.items():
        yield f"{name}-alone", variant._replace(graph=ending_at(variant.graph, "foreground"))
        yield f"{name}-alone-refined", variant


def leave_out(graph: Graph) -> Variants:
    cues = frozenset(graph.groups["cue"])
    for cue in graph.groups["cue"] if len(cues) > 1 else ():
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
}
