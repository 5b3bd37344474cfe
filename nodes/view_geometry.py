"""Which views to use, and where each was taken from, measured from their parallax."""

from typing import Literal

import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.errors import GraphError
from lfgraph.image.flow import dis_flows
from lfgraph.image.relief import low_is_near
from lfgraph.image.scaling import border_band, eight_bit
from lfgraph.nodes.dims import VIEWS, Array, Shape
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene

Order = Literal["auto", "+y+x", "+y-x", "-y+x", "-y-x", "+x+y", "+x-y", "-x+y", "-x-y"]
LEAST_PARALLAX = 0.004  # px a step; below it, interpolation alone explains the differences
LEAST_AGREEMENT = 0.15
MARGIN = 0.05  # flow is unreliable this near the picture's edge


def central(places: Array) -> int:
    """The index of the place nearest the middle."""
    middle = (places.min(axis=0) + places.max(axis=0)) / 2
    return int(np.argmin(np.sum((places - middle) ** 2, axis=1)))


def _within_span(grid: Array, span: int) -> Array:
    if span < 2:
        raise GraphError(f"view_indices.span must be at least 2, not {span}.")
    first = np.maximum(grid.max(axis=0) + 1 - span, 0) // 2
    return np.flatnonzero(np.all((grid >= first) & (grid < first + span), axis=1))


def _count_views(scene: Scene, *, span: int) -> dict[str, int]:
    return dict.fromkeys(("view", "chosen_view"), len(_within_span(np.array(scene.grid), span)))


@node(dims=("chosen_view",), dtype=np.int32, sizes=_count_views)
def view_indices(input_grid: Array, *, span: int = 7) -> Array:
    """The central `span` x `span` views. A lenslet camera's outer ones are dark and blurred.

    Parameters
    ----------
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    span : int
        The side of the central block of views; 2 or more.

    Returns
    -------
    view_indices : ndarray (chosen_view), int32
        Indices into the scene's views, in the order of their files.
    """
    return _within_span(input_grid, span)


@node(dims=VIEWS, dtype=np.uint8)
def working_views(
    input_views: Frames, view_indices: Array, view_walk: Array, shape: Shape
) -> Array:
    """The chosen views at working size, in the order of the walk.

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
    return eight_bit(input_views[view_indices], shape)[view_walk]


@node(dims=("index", "side", "y", "x", "axis"), sizes={"index": 2, "side": 2, "axis": 2})
def view_shifts(input_views: Frames, input_grid: Array, view_indices: Array, shape: Shape) -> Array:
    """How the central view moves, as (dy, dx) a step, towards both ends of both indices.

    A side on which there is no view is NaN.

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
        (dy, dx) in working-size pixels a step; NaN where a side has no view.
    """
    grid = input_grid[view_indices]
    centre = central(grid)
    offsets, ends = grid - grid[centre], {}
    for index, side in np.ndindex(2, 2):
        steps = offsets[:, index] * (offsets[:, 1 - index] == 0)
        if steps[end := int(np.argmax(steps) if side else np.argmin(steps))]:
            ends[index, side] = end
    middle, *others = eight_bit(input_views[view_indices[[centre, *ends.values()]]], shape)
    shifts = np.full((2, 2, *shape, 2), np.nan, np.float32)
    for (at, end), flow in zip(ends.items(), dis_flows((middle, o) for o in others), strict=True):
        shifts[at] = flow[..., ::-1] / np.float32(offsets[end, at[0]])
    return shifts


@node(dims=("index", "axis"), dtype=np.int8, sizes={"index": 2, "axis": 2})
def view_axes(view_shifts: Array, *, order: Order = "auto") -> Array:
    """The way that the camera moves, as (y, x), when each index of the grid grows.

    `order` fixes it: "+y+x" says that the first index runs down and the second to the right.
    "auto" measures the axes, and takes the picture's border to be the farther side.

    Parameters
    ----------
    view_shifts : ndarray (index, side, y, x, axis), float32
        (dy, dx) in working-size pixels a step; NaN where a side has no view.
    order : str
        "+y+x" says that the first index runs down, and the second to the right.

    Returns
    -------
    view_axes : ndarray (index, axis), int8
        The camera's step in (y, x) as each index grows: -1, 0 or 1.
    """
    if order != "auto":
        axes = np.zeros((2, 2), int)
        for index in (0, 1):
            axes[index, "yx".index(order[2 * index + 1])] = int(f"{order[2 * index]}1")
        return axes

    moves = np.array([_mean_of_sides(sides) for sides in view_shifts])
    strength = np.abs(moves).mean(axis=(1, 2))
    swapped = np.trace(strength[::-1]) > np.trace(strength)
    axes = np.eye(2, dtype=int)[:: -1 if swapped else 1]
    first, second = (-moves[index] @ axes[index].astype(np.float32) for index in (0, 1))
    if np.median(first * second) < 0:  # both indices must see one disparity
        axes[0], first = -axes[0], -first
    if low_is_near(first + second):
        axes = -axes
    found = "".join(f"{'+' if row.sum() > 0 else '-'}{'yx'[np.abs(row).argmax()]}" for row in axes)
    note(f"view axes measured as {found}, the border taken as far (--set view_axes.order fixes it)")
    return axes


@node(dims=())
def parallax(view_shifts: Array) -> float:
    """The spread of disparity, in px a step, that opposite views agree on. Noise gives 0.

    Parameters
    ----------
    view_shifts : ndarray (index, side, y, x, axis), float32
        (dy, dx) in working-size pixels a step; NaN where a side has no view.

    Returns
    -------
    parallax : ndarray (), float32
        The spread of disparity in pixels a step; 0 if there is none.
    """
    view_shifts = view_shifts[:, :, ::2, ::2]  # the flow was found at half size
    inner = ~border_band(view_shifts.shape[2:4], MARGIN)
    shared = total = 0.0
    sides = [pair[:, inner] for pair in view_shifts if np.isfinite(pair[:, 0, 0]).all()]
    if not sides:  # two views a line: there is no second opinion
        sides = [np.array([_mean_of_sides(pair)[inner]] * 2) for pair in view_shifts]
    for pair in sides:
        before, after = pair - pair.mean(axis=1, keepdims=True, dtype=np.float64)
        shared += np.mean(before * after) * 2 / len(sides)
        total += np.mean(before**2 + after**2) / len(sides)
    if shared > max(LEAST_AGREEMENT * total, LEAST_PARALLAX**2):
        return float(np.sqrt(shared))
    note("the views show no parallax, so they tell nothing of depth", warning=True)
    return 0.0


def _mean_of_sides(sides: Array) -> Array:
    there = [side for side in sides if np.isfinite(side[0, 0, 0])]
    return np.mean(there, axis=0) if there else np.zeros_like(sides[0])


@node(dims=("view",), dtype=np.int32, coords={"view_s": "view_s", "view_t": "view_t"})
def view_walk(input_grid: Array, view_indices: Array, view_axes: Array) -> Array:
    """An order of the views that snakes row by row, so that each step is one baseline.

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
    return np.lexsort((np.where((rows - rows.min()) % 2, -columns, columns), rows))


@node(dims=("view", "axis"), sizes={"axis": 2})
def view_positions(
    input_grid: Array, view_indices: Array, view_axes: Array, view_walk: Array
) -> Array:
    """The camera's (y, x) for each view of the walk, in baselines from the central view.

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
    """Where each view of the walk lies in the scene's own grid: its `s`, or its `t`.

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


def epipolar_images(view_grid: Array, view_axes: Array) -> tuple[Array, Array]:
    """Cut the epipolar images of the central row and column of views, whatever the files' order.

    A point at disparity d traces a line in them that moves by -d pixels a view. So near points
    move left, or up, from each view to the next.

    Parameters
    ----------
    view_grid : ndarray (s, t, y, x, channel)
        The output of that name.
    view_axes : ndarray (index, axis)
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
    lines = [view_grid[:, (view_grid.shape[1] - 1) // 2], view_grid[(len(view_grid) - 1) // 2]]
    down, across = (lines[i][:: way[i]] for way in view_axes.T for i in np.flatnonzero(way))
    return across.transpose(1, 0, 2, 3), down.transpose(2, 0, 1, 3)
