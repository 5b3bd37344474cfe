"""What every graph starts from: the scene's parts at working size, derived where it lacks them.

Of the nodes in a tuple, the first that the scene allows makes the output.
"""

from lfgraph.core.node import wire
from lfgraph.graphs.cues import CueGraph
from lfgraph.nodes import depth, disparity, focus, pictures, refocus, registration, stereo_matching
from lfgraph.nodes import view_geometry as geometry


def scene_graph() -> CueGraph:
    """What every graph starts from: the picture, views, focal stack, disparity and depth.

    Returns
    -------
    CueGraph
        What a scene lacks is derived. Add a node called `saliency` to make a graph that runs.

    Examples
    --------
    >>> lfgraph.graphs.scene_graph().compute(lfgraph.demo_scene(side=64, grid=3), "depth").shape
    (64, 64)
    """
    return CueGraph(
        geometry.view_indices,
        geometry.working_views,
        geometry.view_shifts,
        geometry.view_axes,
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
        refocus.focal_planes,
        (focus.supplied_stack, refocus.refocused_stack),
        focus.far_first,
        focus.sharpness,
        (focus.defocus_of_stack, focus.defocus_of_views),
        (pictures.supplied_picture, pictures.central_view, focus.merged_stack),
        (pictures.full_picture, focus.full_merged_stack, pictures.full_central_view),
        pictures.lab,
        focus.focusness,
        focus.focus_index,
        (depth.supplied_depth, depth.depth_from_disparity, depth.depth_from_focus),
    )
