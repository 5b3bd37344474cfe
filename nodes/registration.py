"""Register the views to the all-in-focus picture."""

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.core.notes import note
from lfgraph.image.scaling import eight_bit, resize
from lfgraph.image.view_order import central
from lfgraph.nodes.dims import GRID, VIEWS, Array, RgbViews, Shape
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene

IDENTITY = np.eye(2, 3, dtype=np.float32)
LEAST_CORRELATION = 0.5
LEAST_SHIFT = 0.4  # px; less is not worth the blur of resampling
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)


@node(dims=("axis", "affine"), sizes={"axis": 2, "affine": 3})
def registration(
    input_views: Frames,
    input_grid: Array,
    view_indices: Array,
    shape: Shape,
    input_picture: Frames | None = None,
    input_stack: Frames | None = None,
) -> Array:
    """The affine map from the picture's (x, y) to the central view's.

    The reference is the all-in-focus picture, else the middle focal slice, else the view itself.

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
    input_picture : Frames (1, y, x, channel), optional
        The scene's picture, with the size and values of its file.
    input_stack : Frames (focus, y, x, channel), optional
        The scene's slices, with the sizes and values of their files.

    Returns
    -------
    registration : ndarray (axis, affine), float32
        An affine map in working-size pixels.
    """
    if input_picture is None and input_stack is not None:
        input_picture = input_stack[[len(input_stack) // 2]]
    if input_picture is None:
        return IDENTITY
    (view,) = eight_bit(input_views[view_indices[[central(input_grid[view_indices])]]], shape)
    height, width = shape
    fixed, moving = (
        cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
        for picture in (eight_bit(input_picture, (height, width))[0], view)
    )
    if np.array_equal(fixed, moving) or min(np.ptp(fixed), np.ptp(moving)) == 0:
        return IDENTITY

    window = cv2.createHanningWindow((width, height), cv2.CV_32F)
    shift, _ = cv2.phaseCorrelate(fixed - fixed.mean(), moving - moving.mean(), window)
    starts = (np.column_stack([np.eye(2), shift]), IDENTITY)
    _, coarse = max((_aligned(fixed, moving, start, 100) for start in starts), key=lambda a: a[0])
    correlation, warp = _aligned(fixed, moving, coarse, 200)
    if correlation < LEAST_CORRELATION:
        note("the views do not match the picture, and were left unregistered", warning=True)
        return IDENTITY
    corners = np.array([[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1]])
    moved = np.abs(corners @ (warp - IDENTITY).T).max()
    if moved < LEAST_SHIFT:
        return IDENTITY
    note(f"the views were registered to the picture, by up to {moved:.1f} px")
    return warp


def _aligned(fixed: Array, moving: Array, start: Array, side: int) -> tuple[float, Array]:
    """Refine an affine map by ECC (Evangelidis and Psarakis 2008), at `side` px at most."""
    factor = -(-max(fixed.shape) // side)
    height, width = (length // factor for length in fixed.shape)
    small = (
        resize(p[: height * factor, : width * factor], (height, width)) for p in (fixed, moving)
    )
    to_full = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    guess = (np.linalg.inv(to_full) @ np.vstack([start, [0, 0, 1]]) @ to_full)[:2]
    try:
        correlation, warp = cv2.findTransformECC(
            *small, guess.astype(np.float32), cv2.MOTION_AFFINE, _STOP, None, 3
        )
    except cv2.error:  # ECC did not converge
        return 0.0, start
    return correlation, (to_full @ np.vstack([warp, [0, 0, 1]]) @ np.linalg.inv(to_full))[:2]


@node(dims=VIEWS, dtype=np.uint8)
def views(working_views: RgbViews, registration: Array) -> Array:
    """The chosen views, registered to the all-in-focus picture, in the order of `view_walk`.

    Parameters
    ----------
    working_views : ndarray (view, y, x, channel), uint8
        The central views before registration, in RGB from 0 to 255.
    registration : ndarray (axis, affine), float32
        An affine map in working-size pixels.

    Returns
    -------
    views : ndarray (view, y, x, channel), uint8
        The central views, in RGB from 0 to 255.
    """
    if np.array_equal(registration, IDENTITY):
        return working_views
    how = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
    return np.array([cv2.warpAffine(v, registration, v.shape[1::-1], **how) for v in working_views])


def grid_sizes(scene: Scene) -> dict[str, int]:
    return dict(zip("st", scene.grid_shape, strict=True))


@node(dims=GRID, dtype=np.uint8, sizes=grid_sizes)
def view_grid(input_views: Frames, input_grid: Array, registration: Array, shape: Shape) -> Array:
    """All views as a grid in the scene's own order, registered to the all-in-focus picture.

    Views that are missing from a partial grid, such as a cross, are black.
    `view_geometry.epipolar_images` extracts correctly oriented epipolar plane images from it.

    Parameters
    ----------
    input_views : Frames (view, y, x, channel)
        The scene's views, with the sizes and values of their files.
    input_grid : ndarray (view, 2), int
        The (s, t) of each of the scene's views.
    registration : ndarray (axis, affine), float32
        An affine map in working-size pixels.
    shape : (int, int)
        The working height and width, in pixels.

    Returns
    -------
    view_grid : ndarray (s, t, y, x, channel), uint8
        RGB from 0 to 255, at working size.
    """
    grid = np.zeros((*input_grid.max(axis=0) + 1, *shape, 3), np.uint8)
    grid[tuple(input_grid.T)] = views(eight_bit(input_views, shape), registration)
    return grid
