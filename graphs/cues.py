"""Graphs that fuse cues, and `add_cue`, which adds one."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lfgraph.core.graph import Graph
from lfgraph.core.labelled.plain import is_labelled
from lfgraph.core.node import NodeLike, wire
from lfgraph.core.pins import fixed
from lfgraph.errors import GraphError
from lfgraph.nodes import distances
from lfgraph.nodes.dims import INPUT_PLANE, PLANE, REGION_PAIRS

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

    def add_cue(self, cue: "NodeLike | str | xr.DataArray", weight: float) -> Self:
        """Add a cue that joins fusion and refinement like the others.

        Parameters
        ----------
        cue : function, Node, str or DataArray
            A node, the name of an output, or an array computed from `bind`. It gives values for
            each pixel (y, x, ...), values for each region (region, ...), or distances
            (region, other_region). Regions whose values differ from the rest become salient; the
            sign and the scale do not matter. An array is named after itself, with `_cue` added if
            that name is taken.
        weight : float
            0 or more. It is relative to the built-in cues, whose weights sum to 1.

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
        dims = graph.nodes[name][0].dims
        if dims == REGION_PAIRS:
            distance: Any = distances.scaled_distance
        elif dims[:1] == ("region",):
            distance = distances.region_distance
        elif dims[:2] in (PLANE, INPUT_PLANE):
            distance = distances.pixel_distance
        else:
            raise GraphError(f"the cue {name} has dims {dims}; they must begin (y, x) or (region).")
        (weights,) = graph.nodes["weights"]
        return (
            graph.add(wire(distance, f"{name}_distance", feature=name))
            .join("cue", **{name: f"{name}_distance"})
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
