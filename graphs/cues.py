"""Graphs that fuse cues, and the one call that adds another."""

from dataclasses import replace
from typing import Self

from lfgraph.core.errors import GraphError
from lfgraph.core.graph import Graph
from lfgraph.core.node import NodeLike, wire
from lfgraph.nodes import distances
from lfgraph.nodes.dims import PLANE, REGION_PAIRS


class CueGraph(Graph):
    """A graph whose group "cue" holds distances between regions, weighted by its node `weights`."""

    @property
    def cues(self) -> list[str]:
        return list(self.groups.get("cue", {}))

    def add_cue(self, cue: NodeLike | str, weight: float) -> Self:
        """With a cue that joins fusion and refinement like the others.

        `cue` is a node, or the name of an output. It gives values for each pixel (y, x, ...),
        values for each region (region, ...), or distances (region, other_region). `weight`
        counts against the paper's cues, which together weigh 1.
        """
        graph, name = (self, cue) if isinstance(cue, str) else (self.add(cue), wire(cue).name)
        graph.require([name])
        dims = graph.nodes[name][0].dims
        if dims == REGION_PAIRS:
            distance = distances.scaled_distance
        elif dims[:1] == ("region",):
            distance = distances.region_distance
        elif dims[:2] == PLANE:
            distance = distances.pixel_distance  # type: ignore[assignment]
        else:
            raise GraphError(f"the cue {name} has dims {dims}; they must begin (y, x) or (region).")
        (weights,) = graph.nodes["weights"]
        return (
            graph.add(wire(distance, f"{name}_distance", feature=name))
            .join("cue", **{name: f"{name}_distance"})
            .replace("weights", replace(weights, parameters={**weights.parameters, name: None}))
            .set("weights", **{name: weight})
        )
