"""Graphs that fuse cues, and `add_cue`, which adds one."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lfgraph.core.graph import Graph
from lfgraph.core.labelled.plain import is_labelled
from lfgraph.core.node import Node, NodeLike, wire
from lfgraph.core.pins import fixed
from lfgraph.errors import GraphError
from lfgraph.nodes import added_cues, distances
from lfgraph.nodes.added_cues import Salient
from lfgraph.nodes.dims import INPUT_PLANE, PER_REGION, PLANE, REGION_PAIRS

if TYPE_CHECKING:
    import xarray as xr


class CueGraph(Graph):
    """A graph whose group "cue" holds distances between regions, weighted by its node `weights`.

    Every built-in graph is a `CueGraph`, but only `multicue`, `zhang2017` and `dilf` have cues.

    Examples
    --------
    >>> lfgraph.graphs.multicue().cues
    ['color', 'depth', 'focusing_flow', 'viewing_flow']
    """

    @property
    def cues(self) -> list[str]:
        """The names of the cues."""
        return list(self.groups.get("cue", {}))

    def add_cue(
        self, cue: "NodeLike | str | xr.DataArray", weight: float, *, salient: Salient = None
    ) -> Self:
        """Add a cue to the fusion and the refinement, and in `multicue` to the growth too.

        Parameters
        ----------
        cue : function, Node, str or DataArray
            A node, the name of an output, or an array computed from `bind`. It gives values for
            each pixel (y, x, ...), values for each region (region, ...), or distances
            (region, other_region). The scale does not matter. An array is named after itself, with
            `_cue` added if that name is taken.
        weight : float
            0 or more. It is relative to the built-in cues, whose weights sum to 1.
        salient : {"high", "low"}, optional
            Which values are salient, for a cue of one number a pixel or region, such as another
            model's map. By default, whatever differs from the rest is.

        Returns
        -------
        CueGraph
            A scene that lacks one of the cue's inputs runs without the cue.

        Examples
        --------
        >>> def redness(lab):
        ...     return lab[..., 1]
        >>> lfgraph.graphs.multicue().add_cue(redness, weight=0.2).cues[-1]
        'redness'
        """
        if "weights" not in self:
            raise GraphError(
                "this graph fuses no cues. Add yours to multicue(); to have the network there too, "
                "use multicue().add_cue(lfgraph.nodes.semantic.saliency.semantic_map, weight=1)."
            )
        step: Any = self._holding(cue) if is_labelled(cue) else cue
        graph, name = (self, step) if isinstance(step, str) else (self.add(step), wire(step).name)
        graph.require([name])
        distance, evidence = _readers(name, graph.nodes[name][0].dims, salient)
        graph = graph.add(distance, evidence).join("added_cue", **{name: evidence.name})
        if "trusted_weights" in graph and "added_evidence" not in graph:
            graph = graph.add(added_cues.added_evidence)
        (weights,) = graph.nodes["weights"]
        return (
            graph.join("cue", **{name: f"{name}_distance"})
            .replace("weights", replace(weights, parameters={**weights.parameters, name: None}))
            .set("weights", **{name: weight})
        )

    def _holding(self, array: Any) -> NodeLike:
        name = str(array.name or "array")
        if name in self or name in self.cues:
            name += "_cue"
        dims = array.dims
        if others := [dim for dim in dims if dim not in (*PLANE, *INPUT_PLANE, *REGION_PAIRS)]:
            array = array.drop_vars(array.coords).stack(
                {f"{name}_value": others}, create_index=False
            )
        rest = (f"{name}_value",) if others else ()
        first = tuple(dim for dim in REGION_PAIRS if dim in dims) or PLANE
        return fixed(name, array, (*first, *rest), np.float32, {})


def _readers(name: str, dims: tuple[str, ...], salient: Salient) -> tuple[Node, Node]:
    """The nodes that give a cue's distances between regions, and its evidence at each pixel."""
    if salient not in (None, "high", "low"):
        raise GraphError(f'salient must be "high", "low" or None, not {salient!r}.')
    if salient and dims not in (PLANE, INPUT_PLANE, PER_REGION):
        raise GraphError(
            f"salient={salient!r} needs one value for each pixel or region, but the cue {name} "
            f"has dims {dims}."
        )
    distance, evidence = f"{name}_distance", f"{name}_evidence"
    if dims == REGION_PAIRS:
        return (
            wire(distances.scaled_distance, distance, feature=name),
            wire(added_cues.distance_evidence, evidence, feature=distance),
        )
    between: NodeLike
    if dims[:1] == PER_REGION:
        between, alone = distances.region_distance, added_cues.region_evidence
    elif dims[:2] in (PLANE, INPUT_PLANE):
        between, alone = distances.pixel_distance, added_cues.pixel_evidence
    else:
        raise GraphError(f"the cue {name} has dims {dims}; they must begin (y, x) or (region).")
    own = wire(alone, evidence, feature=name, salient=salient)
    if salient:
        return wire(distances.directed_distance, distance, feature=evidence), own
    return wire(between, distance, feature=name), own
