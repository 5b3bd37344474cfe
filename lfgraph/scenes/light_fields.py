"""Light fields that are rendered from one picture and its depth."""

from dataclasses import replace
from typing import Any, Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike

from lfgraph.errors import InputError, unknown
from lfgraph.image import depth_values
from lfgraph.image.defocus import Spread, defocused, disc, light_of, picture_of
from lfgraph.image.parallax import sheets_of, view_of
from lfgraph.image.scaling import Array, eight_bit, norm
from lfgraph.image.view_order import LEFT_FIRST
from lfgraph.scenes import limits
from lfgraph.scenes.arrays import scene_from_arrays
from lfgraph.scenes.scene import Scene

OUTLIERS = 0.005  # the fraction of the depth map that is clipped at each end
BLUR_LAYERS = 12  # across the scene, unless their radii would differ by under `LEAST_STEP`
LEAST_STEP = 0.4  # px


def render_light_field(
    picture: ArrayLike,
    depth: ArrayLike | Scene,
    grid: tuple[int, int] | None = (7, 7),
    slices: int = 12,
    mask: ArrayLike | None = None,
    *,
    near: Literal["bright", "dark", "distance"] | None = None,
    parallax: float = 0.005,
    blur: float = 0.0125,
    noise: float = 1.0,
    seed: int = 0,
    name: str = "rendered",
) -> Scene:
    """Render views and a focal stack from a picture and its depth.

    The picture is cut into layers of depth, which are shifted for a view or blurred by a disc for a
    slice, and composited from far to near in linear light. What the picture does not show is filled
    from the farther layers. Surfaces are opaque and matt.

    Parameters
    ----------
    picture : array (y, x[, channel])
        It becomes the scene's all-in-focus picture, and its central or left view.
    depth : array (y, x) or Scene
        Nearness, such as disparity, at any size and in any unit. NaN marks a hole. A scene's own
        depth map, `scene["depth"]` or the scene itself, is read as a graph reads it.
    grid : (int, int), optional
        The views along `s` and `t`. (1, 2) is a stereo pair, and None gives no views.
    slices : int
        The slices of the focal stack, evenly spaced from far to near. 0 gives no stack.
    mask : array (y, x), optional
        The true object, which the scene keeps for scoring and training.
    near : {"bright", "dark", "distance"}, optional
        What the values of `depth` are, if they are not nearness.
    parallax : float
        How far the nearest surface moves against the farthest from one view to the next, as a
        fraction of the long side. The default is 2 px in 400.
    blur : float
        The radius by which the nearest surface is blurred when the farthest is in focus, as a
        fraction of the long side. The default is 5 px in 400.
    noise : float
        The standard deviation of the noise in each view and slice, in grey levels of 255.
    seed : int
        For the noise.
    name : str

    Returns
    -------
    Scene
        It holds no depth map, so graphs derive depth from the views or the slices. With views, its
        `true_disparity` is the disparity that was rendered.

    Examples
    --------
    >>> from skimage.data import stereo_motorcycle
    >>> left, _, disparity = (array[::4, ::4] for array in stereo_motorcycle())
    >>> scene = lfgraph.render_light_field(left, disparity, grid=(3, 3), slices=4)
    >>> scene["views"].shape, scene["focal_stack"].shape
    ((3, 3, 1, 125, 186, 3), (1, 1, 4, 125, 186, 3))
    """
    rows, columns = _checked_grid(name, grid, slices)
    for setting, value in {"parallax": parallax, "blur": blur, "noise": noise}.items():
        most = 255 if setting == "noise" else 0.25
        if not 0 <= value <= most:
            raise InputError(f"{name}: {setting} must be from 0 to {most}, not {value}.")
    frames = scene_from_arrays(all_focus=picture, name=name).frames["all_focus"]
    limits.check_bytes(name, (rows * columns + slices) * int(np.prod(frames.shape)))
    (sharp,) = eight_bit(frames, frames.frame_shape[:2])
    nearness, notes = _nearness(depth, near, sharp, name)
    side, random = max(nearness.shape), np.random.default_rng(seed)

    arrays: dict[str, Any] = {"all_focus": sharp, "mask": mask}
    conventions = {}
    if rows * columns > 1:
        disparity = (nearness - 0.5) * np.float32(parallax * side)
        views = views_of(sharp, disparity, (rows, columns))
        arrays |= {"views": with_noise(views, noise, random), "true_disparity": disparity}
        conventions["views"] = LEFT_FIRST
    if slices:
        stack = stack_of(sharp, nearness, np.linspace(0, 1, slices), blur * side)
        arrays["focal_stack"] = with_noise(stack, noise, random)
    scene = scene_from_arrays(**arrays, name=name)
    return replace(scene, far_first=bool(slices), conventions=conventions, notes=notes)


def views_of(picture: Array, disparity: Array, grid: tuple[int, int]) -> Array:
    """The views (s, t, y, x, channel) of an 8-bit picture, for a disparity in pixels per step."""
    sheets = sheets_of(light_of(picture), disparity, max(grid) // 2)
    views = np.empty((*grid, *picture.shape), np.uint8)
    for s, t in np.ndindex(grid):
        down, across = s - (grid[0] - 1) // 2, t - (grid[1] - 1) // 2
        views[s, t] = picture_of(view_of(sheets, down, across))
    return views


def stack_of(
    picture: Array, nearness: Array, planes: Array, radius: float, spread: Spread = disc
) -> Array:
    """A slice for each plane of nearness. A difference of 1 is blurred by `radius` pixels."""
    light, step = light_of(picture), max(LEAST_STEP, radius / BLUR_LAYERS)
    radii = ((nearness - np.float32(plane)) * np.float32(radius) for plane in planes)
    return np.array([picture_of(defocused(light, each, step, spread)[0]) for each in radii])


def with_noise(pictures: Array, spread: float, random: np.random.Generator) -> Array:
    """Add Gaussian noise to 8-bit pictures (..., y, x, channel), in place."""
    for index in np.ndindex(pictures.shape[:-3]) if spread else ():
        noise = random.standard_normal(pictures.shape[-3:], np.float32)
        pictures[index] = cv2.addWeighted(pictures[index], 1, noise, spread, 0, dtype=cv2.CV_8U)
    return pictures


def _checked_grid(name: str, grid: Any, slices: Any) -> tuple[int, int]:
    sides = np.asarray((1, 1) if grid is None else grid)
    if sides.shape != (2,) or sides.dtype.kind not in "iu" or sides.min() < 1:
        raise InputError(f"{name}: grid must be two counts, such as (7, 7), or None; not {grid}.")
    if not isinstance(slices, int | np.integer) or slices < 0 or slices == 1:
        raise InputError(f"{name}: slices must be 0, or a count from 2 on; not {slices}.")
    rows, columns = sides.tolist()
    limits.check_grid(name, rows, columns)
    limits.check_slices(name, int(slices))
    return rows, columns


def _nearness(
    depth: Any, kind: str | None, picture: Array, name: str
) -> tuple[Array, tuple[str, ...]]:
    """Nearness in [0, 1] at the picture's size, and a note if its polarity was estimated."""
    if kind not in (None, *depth_values.KINDS):
        raise InputError(unknown("near", str(kind), tuple(depth_values.KINDS)))
    if isinstance(depth, Scene):
        if "depth" not in depth:
            raise InputError(f"{name}: the scene {depth.name} has no depth map to render from.")
        kind, depth = kind or depth.conventions.get("depth"), depth["depth"]
    scene = scene_from_arrays(all_focus=picture, depth=depth, name=name)
    values, notes = next(iter(scene.frames["depth"]))[..., 0], scene.warnings
    # A graph's output is called `depth` too, but lies in [0, 1].
    if kind is None and getattr(depth, "name", None) == "depth" and np.nanmax(values) > 1:
        kind = depth_values.kind_of([depth_values.look_at(values)])
        notes += (f"{depth_values.KINDS[kind]}, as guessed from the depth map (if not, give near)",)
    nearness, _ = depth_values.nearness(values, kind or "bright", picture.shape[:2])
    low, high = np.quantile(nearness, [OUTLIERS, 1 - OUTLIERS])
    return norm(np.clip(nearness, low, high) if high > low else nearness).astype(np.float32), notes
