"""The base of every graph: the scene's parts at working size, derived where they are missing.

A tuple of nodes lists alternatives for one output. The first whose inputs the scene has is used.
"""

from typing import ClassVar

from lfgraph.core.node import wire
from lfgraph.graphs.cues import CueGraph
from lfgraph.nodes import (
    depth,
    disparity,
    flow_cues,
    focus,
    pictures,
    refocus,
    registration,
    stereo_matching,
)
from lfgraph.nodes import view_geometry as geometry
from lfgraph.nodes.measurement import distance, pair_matching, plane_sweep, resizing
from lfgraph.nodes.products import full_depth

_SHARP = {"coarse_disparity": "disparity"}


class SceneGraph(CueGraph):
    """A graph in which replacing disparity or depth takes effect at both working and full size.

    By default the saliency map uses the fast `coarse_disparity`, and the products use
    `full_disparity`. If the user replaces one estimate, both are derived from the replacement.
    """

    followers: ClassVar = {
        "disparity": {
            "full_disparity": wire(resizing.enlarged_disparity),
            "depth": _SHARP,
            "focal_planes": _SHARP,
        },
        "full_disparity": {
            "disparity": wire(resizing.shrunk_disparity),
            "depth": _SHARP,
            "focal_planes": _SHARP,
        },
        "depth": {"full_depth": wire(full_depth.full_depth)},
    }


def scene_graph() -> CueGraph:
    """The base of every graph: the picture, views, focal stack, disparity and depth.

    Returns
    -------
    CueGraph
        What a scene lacks is derived. Add a node called `saliency` to make a graph that runs.

    Examples
    --------
    >>> lfgraph.graphs.scene_graph().compute(lfgraph.demo_scene(side=64, grid=3), "depth").shape
    (64, 64)
    """
    return SceneGraph(
        geometry.view_indices,
        geometry.working_views,
        geometry.view_shifts,
        (geometry.view_axes, stereo_matching.pair_axes),
        geometry.parallax,
        geometry.view_walk,
        geometry.view_positions,
        wire(geometry.view_coordinate, "view_s", index=0),
        wire(geometry.view_coordinate, "view_t", index=1),
        registration.registration,
        registration.views,
        (registration.view_grid, stereo_matching.pair_grid),
        stereo_matching.stereo_pair,
        stereo_matching.stereo_search,
        (disparity.disparity_from_views, stereo_matching.disparity_from_pair),
        wire(refocus.focal_planes, disparity="coarse_disparity"),
        wire(focus.supplied_stack, "working_stack"),
        focus.slice_alignment,
        (focus.aligned_stack, refocus.refocused_stack),
        focus.far_first,
        focus.sharpness,
        (focus.defocus_of_stack, focus.defocus_of_views),
        (pictures.supplied_picture, pictures.central_view, focus.merged_stack),
        (pictures.full_picture, focus.full_merged_stack, pictures.full_central_view),
        pictures.lab,
        focus.focusness,
        focus.focus_gain,
        focus.focus_certainty,
        focus.focus_index,
        (
            depth.supplied_depth,
            wire(depth.depth_from_disparity, disparity="coarse_disparity"),
            depth.depth_from_focus,
        ),
        (plane_sweep.swept_disparity, pair_matching.matched_disparity),
        resizing.shrunk_disparity,
        (
            full_depth.full_supplied_depth,
            full_depth.full_depth_from_disparity,
            full_depth.full_depth,
        ),
        (distance.distance_from_depth_map, distance.distance_from_disparity),
        distance.xyz,
        flow_cues.viewing_flow_vectors,
        flow_cues.focusing_flow_vectors,
    )
