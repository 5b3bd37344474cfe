"""What every graph starts from: the scene's parts at working size, derived where it lacks them.

Of the nodes in a tuple, the first that the scene allows makes the output.
"""

from lfgraph.core.graph import Graph
from lfgraph.nodes import depth, disparity, focus, pictures, refocus, registration, stereo_matching
from lfgraph.nodes import view_geometry as geometry


def scene_graph() -> Graph:
    """The all-in-focus picture, views, focal stack, disparity and depth. Build your own on it."""
    return Graph(
        geometry.view_indices,
        geometry.working_views,
        geometry.view_shifts,
        geometry.view_axes,
        geometry.parallax,
        geometry.view_walk,
        geometry.view_positions,
        registration.registration,
        registration.views,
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
