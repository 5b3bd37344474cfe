"""The two light-field flows of Zhang 2017, section 3.1."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.flow import dis_flows
from lfgraph.nodes._filters.variational_flow import variational_flows
from lfgraph.nodes.dims import Array, RgbStack, RgbViews


@node(over=("pairs", "focus"))
def focusing_flow(
    focal_stack: RgbStack, *, smoothness: float = 0.012, finest_level: int = 1
) -> Array:
    """The mean magnitude of the variational flow between consecutive slices.

    Nothing moves in a stack: this is the model's response to changing blur at strong edges.
    Each step of `finest_level` leaves out one more level of the pyramid, and 40% of the time.
    """
    flows = variational_flows(focal_stack, smoothness=smoothness, finest_level=finest_level)
    return _mean_magnitude(flows, np.ones(len(focal_stack) - 1))


@node(over=("pairs", "view"))
def viewing_flow(
    views: RgbViews,
    view_positions: Array | None = None,
    *,
    method: Literal["dis", "variational"] = "dis",
    smoothness: float = 0.012,
) -> Array:
    """The mean magnitude of the flow between consecutive views, for one baseline.

    "variational" is the paper's method, with its `smoothness`; "dis" is ten times as fast.
    """
    baselines = np.ones(len(views) - 1)
    if view_positions is not None:  # the walk over a cross has longer steps
        baselines = np.linalg.norm(np.diff(view_positions, axis=0), axis=1)
    if method == "dis":
        return _mean_magnitude(dis_flows(pairwise(views)), baselines)
    return _mean_magnitude(variational_flows(views, smoothness=smoothness), baselines)


def _mean_magnitude(flows: Iterable[Array], baselines: Array) -> Array:
    total = sum(
        cv2.magnitude(*cv2.split(flow)) * np.float32(1 / baseline)
        for flow, baseline in zip(flows, baselines, strict=True)
    )
    return np.asarray(total) / len(baselines)
