"""Select the views to use, and estimate their camera positions from parallax."""

from functools import partial
from typing import Any, Literal

import numpy as np

from lfgraph.core.labelled.plain import is_labelled
from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.errors import GraphError
from lfgraph.image import view_order
from lfgraph.image.depth_values import weighed
from lfgraph.image.flow import texture_of
from lfgraph.image.scaling import border_band, eight_bit
from lfgraph.image.view_order import MARGIN, central, mean_of_sides, within_span
from lfgraph.nodes.dims import GRID, VIEWS, Array, Count, Plane, Shape
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene

Order = Literal["auto", "+y+x", "+y-x", "-y+x", "-y-x", "+x+y", "+x-y", "-x+y", "-x-y"]
LEAST_PARALLAX = 0.004  # px per view step; smaller differences can be due to interpolation
SURE_PARALLAX = 0.1  # px per view step; above it, a scene can overrule its folder's view axes
LEAST_AGREEMENT = 1.25  # the mean sum of opposite flows over their mean difference; 1 for noise
WANTED_PARALLAX = 2.0  # px between the nearest and the farthest surface, from one view to the next
MOST_LOST = 0.05  # of the textured pixels
MOST_DRIFT = 0.5  # px


def _count_views(scene: Scene, *, span: int) -> dict[str, int]:
    if span < 2:
        raise GraphError(f"view_indices.span must be at least 2, not {span}.")
    return dict.fromkeys(("view", "chosen_view"), len(within_span(np.array(scene.grid), span)))


@node(dims=("chosen_view",), dtype=np.int32, sizes=_count_views)
def view_indices(
    input_grid: Array,
    input_views: Frames | None = None,
    shape: Shape | None = None,
    *,
    span: int = 7,
    stride: Count | None = None,
) -> Array:
    """Select the central `span` x `span` views. A lenslet camera's outer views are vignetted.

    Adjacent views of a long, dense row differ too little to give depth, so some are skipped.

    Parameters
    ----------
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    input_views : Frames (view, y, x, channel), optional
        The scene's views, with the sizes and values of their files.
    shape : (int, int), optional
        The working height and width, in pixels.
    span : int
        The side of the central block of views; 2 or more.
    stride : int, optional
        Take every nth view, as far as the grid allows. By default, n gives about 2 px of parallax
        from one chosen view to the next, within the central half of the grid.

    Returns
    -------
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    """
    adjacent = within_span(input_grid, span)
    widest = np.maximum(input_grid.max(axis=0) // (span - 1) // (1 if stride else 2), 1)
    if stride is None:
        if widest.max() == 1 or input_views is None or shape is None:
            return adjacent
        shifts = view_order.shifts_of(_ends(input_views, input_grid, adjacent, shape))
        spread = np.ptp(np.quantile(view_order.unsigned_axes(shifts)[1], [0.02, 0.98]))
        stride = max(1, round(WANTED_PARALLAX / max(spread, LEAST_PARALLAX)))
    strides = np.minimum(stride, widest)
    chosen = within_span(input_grid, span, strides)
    if strides.max() == 1 or len(chosen) != len(adjacent):  # the grid has gaps
        return adjacent
    note(f"the views that are used lie {strides.max()} apart (view_indices.stride)")
    return chosen


@node(dims=VIEWS, dtype=np.uint8)
def working_views(
    input_views: Frames, view_indices: Array, view_walk: Array, shape: Shape
) -> Array:
    """The chosen views at working size, in the serpentine order of `view_walk`.

    Parameters
    ----------
    input_views : Frames (view, y, x, channel)
        The scene's views, with the sizes and values of their files.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    view_walk : ndarray (view), int32
        Indices into `view_indices`.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    working_views : ndarray (view, y, x, channel), uint8
        The central views before registration, in RGB from 0 to 255.
    """
    return eight_bit(input_views[view_indices[view_walk]], shape)


def _ends(views: Frames, grid: Array, indices: Array, shape: Shape) -> view_order.Ends:
    return view_order.ends_of(
        grid[indices], lambda chosen: eight_bit(views[indices[chosen]], shape)
    )


@node(dims=("index", "side", "y", "x", "axis"), sizes={"index": 2, "side": 2, "axis": 2})
def view_shifts(input_views: Frames, input_grid: Array, view_indices: Array, shape: Shape) -> Array:
    """Optical flow from the central view towards both ends of both grid indices.

    It warns if the views move too far to be followed, or are not rectified.

    Parameters
    ----------
    input_views : Frames (view, y, x, channel)
        The scene's views, with the sizes and values of their files.
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    view_shifts : ndarray (index, side, y, x, axis), float32
        (dy, dx) in working-size pixels per view step; NaN where a side has no view.
    """
    ends = _ends(input_views, input_grid, view_indices, shape)
    shifts = view_order.shifts_of(ends)
    fit = view_order.fit_of(ends, shifts)
    if fit.lost > MOST_LOST:
        note(
            f"{fit.lost:.0%} of the central view is not found in the outer ones, so disparity is "
            f"unreliable; motion of over about {max(shape) // 16} px in {max(shape)} may be too "
            "far to follow (view_indices.span=3 uses the nearest views)",
            warning=True,
        )
    elif fit.drift > MOST_DRIFT:
        note(
            f"the views are not rectified: they are off their rows and columns by about "
            f"{fit.drift:.1f} px in {max(shape)}, so disparity is unreliable; rectify them first",
            warning=True,
        )
    return shifts


@node(dims=("index", "axis"), dtype=np.int8, sizes={"index": 2, "axis": 2})
def view_axes(
    view_shifts: Array,
    input_views: Frames | None = None,
    input_grid: Array | None = None,
    view_indices: Array | None = None,
    input_order: str | None = None,
    object_map: Plane | None = None,
    *,
    order: Order = "auto",
) -> Array:
    """The direction in which the camera moves as each index of the grid increases.

    Parallax shows which index is horizontal, but leaves the sign of disparity ambiguous. The sign
    is taken from the scene's folder, or else estimated from the scene's spatial layout, its
    occlusions and its salient object.

    Parameters
    ----------
    view_shifts : ndarray (index, side, y, x, axis), float32
        (dy, dx) in working-size pixels per view step; NaN where a side has no view.
    input_views : Frames (view, y, x, channel), optional
        The scene's views, with the sizes and values of their files.
    input_grid : ndarray (view, 2), int, optional
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32, optional
        Indices into the scene's views, in the order of their files.
    input_order : str, optional
        The order that the files state, or that was estimated for their folder.
    object_map : ndarray (y, x), float32, optional
        The probability of a salient object, which is taken to be nearer than its surroundings.
    order : str
        "+y+x" says that the first index runs down, and the second to the right.

    Returns
    -------
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.
    """
    if order != "auto":
        return view_order.axes_of(order)
    axes, disparity = view_order.unsigned_axes(view_shifts)
    if input_order:
        settled = view_order.axes_of(input_order)
        is_there = np.isfinite(view_shifts[:, :, 0, 0, 0]).any(axis=1)
        agrees = any(np.array_equal(sign * settled[is_there], axes[is_there]) for sign in (1, -1))
        if agrees or np.abs(disparity).mean() < SURE_PARALLAX:
            return settled
        note(f"the views do not move as {input_order}, as others of their folder do", warning=True)
    given = (input_views, input_grid, view_indices, disparity.shape)
    ends = None if input_views is None else partial(_ends, *given)  # type: ignore[arg-type]
    look = weighed(view_order.sign_evidence(axes, disparity, ends), disparity, object_map)
    if look.brightness < -1e-6:
        axes = -axes
    note(
        f"the views run {view_order.order_of(axes)}, as guessed from this scene alone "
        "(if not, set view_axes.order)"
    )
    if look.is_weak and disparity.std() > LEAST_PARALLAX:
        advice = f"if depth is upside down, set view_axes.order={view_order.order_of(-axes)}"
        note(f"the evidence on which way the views run is weak; {advice}", warning=True)
    return axes


@node(dims=())
def parallax(
    view_shifts: Array,
    input_views: Frames | None = None,
    input_grid: Array | None = None,
    view_indices: Array | None = None,
) -> float:
    """The standard deviation of disparity, from the covariance of flows to opposite views.

    Noise is uncorrelated between the views, and gives 0. Only the component along the baseline
    counts, since flow slides freely along a straight edge, and plain areas count little.

    Parameters
    ----------
    view_shifts : ndarray (index, side, y, x, axis), float32
        (dy, dx) in working-size pixels per view step; NaN where a side has no view.
    input_views : Frames (view, y, x, channel), optional
        The scene's views, with the sizes and values of their files.
    input_grid : ndarray (view, 2), int, optional
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32, optional
        Indices into the scene's views, in the order of their files.

    Returns
    -------
    parallax : ndarray (), float32
        The spread of disparity in pixels per view step; 0 if there is none.
    """
    shape = (view_shifts.shape[2], view_shifts.shape[3])
    weights = np.where(border_band(shape, MARGIN), 0.0, 1.0)
    if input_views is not None and input_grid is not None and view_indices is not None:
        centre = view_indices[[central(input_grid[view_indices])]]
        weights *= np.square(texture_of(eight_bit(input_views[centre], shape)[0])) + 1e-6
    view_shifts, weights = view_shifts[:, :, ::2, ::2], weights[::2, ::2]  # as the flow was found
    mean = partial(np.tensordot, weights / weights.sum(), axes=2)
    sides = [pair for pair in view_shifts if np.isfinite(pair[:, 0, 0]).all()]
    if not sides:  # with two views on a line, there is no opposite one to compare with
        sides = [np.array([mean_of_sides(pair)] * 2) for pair in view_shifts]
    shared = sums = differences = 0.0
    for pair in sides:
        before, after = (side - mean(side) for side in pair)
        together, apart = mean(np.abs(before + after)), mean(np.abs(before - after))
        along = np.argmax((together - apart) / (together + apart + LEAST_PARALLAX))
        shared += mean(before * after)[along] / len(sides)
        sums, differences = sums + together[along], differences + apart[along]
    if sums > LEAST_AGREEMENT * differences and shared > LEAST_PARALLAX**2:
        return float(np.sqrt(shared))
    note("the views show no parallax, so they tell nothing of depth", warning=True)
    return 0.0


@node(dims=("view",), dtype=np.int32, coords={"view_s": "view_s", "view_t": "view_t"})
def view_walk(input_grid: Array, view_indices: Array, view_axes: Array) -> Array:
    """A serpentine order of the views: row by row, alternating, so each step is one baseline.

    Parameters
    ----------
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.

    Returns
    -------
    view_walk : ndarray (view), int32
        Indices into `view_indices`.
    """
    rows, columns = (input_grid[view_indices] @ view_axes).T
    _, ranks = np.unique(rows, return_inverse=True)
    return np.lexsort((np.where(ranks % 2, -columns, columns), rows))


@node(dims=("view", "axis"), sizes={"axis": 2})
def view_positions(
    input_grid: Array, view_indices: Array, view_axes: Array, view_walk: Array
) -> Array:
    """Each view's camera position (y, x), in baselines from the central view.

    Parameters
    ----------
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.
    view_walk : ndarray (view), int32
        Indices into `view_indices`.

    Returns
    -------
    view_positions : ndarray (view, axis), float32
        Each camera's (y, x), in baselines from the central view.
    """
    grid = input_grid[view_indices]
    return ((grid - grid[central(grid)]) @ view_axes)[view_walk]


@node(dims=("view",), dtype=np.int32)
def view_coordinate(
    input_grid: Array, view_indices: Array, view_walk: Array, *, index: Literal[0, 1] = 0
) -> Array:
    """Each view's `s` or `t` index in the scene's own grid, in the order of `view_walk`.

    Parameters
    ----------
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    view_walk : ndarray (view), int32
        Indices into `view_indices`.
    index : {0, 1}
        0 for `s`, and 1 for `t`.

    Returns
    -------
    view_coordinate : ndarray (view), int32
        An index of the scene's grid, from 0.
    """
    return input_grid[view_indices[view_walk], index]


def epipolar_images(view_grid: Any, view_axes: Any) -> tuple[Any, Any]:
    """The epipolar plane images (EPIs) of the central row and column of views.

    The views are ordered by camera position, whatever the order of their files. A point at
    disparity d traces a line that moves by -d pixels per view, so near points move left, or up,
    from each view to the next.

    Parameters
    ----------
    view_grid : ndarray or DataArray (s, t, y, x, channel)
        The output of that name. A DataArray gives DataArrays, which stay lazy.
    view_axes : ndarray or DataArray (index, axis)
        The output of that name, which says which index is horizontal.

    Returns
    -------
    horizontal : ndarray (y, view, x, channel), uint8
        One epipolar image for each row of pixels, with the views from left to right.
    vertical : ndarray (x, view, y, channel), uint8
        One for each column of pixels, with the views from top to bottom. A scene that has one line
        of views has only one view in one of the two.

    Examples
    --------
    >>> def slant(view_grid, view_axes):
    ...     horizontal, _ = lfgraph.nodes.view_geometry.epipolar_images(view_grid, view_axes)
    ...     return horizontal.std(axis=1).mean(axis=-1)  # (y, x)
    >>> mine = lfgraph.graphs.multicue().add_cue(slant, weight=0.2)
    >>> mine.compute(lfgraph.demo_scene(side=64, grid=3), "slant").shape
    (64, 64)
    """
    axes, grid = np.asarray(view_axes), view_grid
    if is_labelled(grid):
        grid = grid.transpose(*GRID)
    lines = [grid[:, (grid.shape[1] - 1) // 2], grid[(len(grid) - 1) // 2]]
    down, across = (lines[i][:: int(way[i])] for way in axes.T for i in np.flatnonzero(way))
    if not is_labelled(grid):
        return across.transpose(1, 0, 2, 3), down.transpose(2, 0, 1, 3)
    down, across = (line.swap_dims({line.dims[0]: "view"}) for line in (down, across))
    return across.transpose("y", "view", ...), down.transpose("x", "view", ...)
