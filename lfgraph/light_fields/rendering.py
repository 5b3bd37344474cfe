"""A light field with known answers, rendered from the photographs that scikit-image ships."""

from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.scenes.arrays import scene_from_arrays
from lfgraph.scenes.scene import Scene


class Rendering(NamedTuple):
    """`views` is (s, t, y, x, channel); the mask and the disparity are the central view's."""

    views: np.ndarray
    mask: np.ndarray
    disparity: np.ndarray


class _Layer(NamedTuple):
    colors: np.ndarray
    alpha: np.ndarray
    disparity: float  # px a step, at 328 px
    is_salient: bool = False


def render(*, side: int = 328, grid: int = 7, objects: int = 1, seed: int = 0) -> Rendering:
    """Flat layers at different depths: a wall, a hedge, and one or two objects before them.

    The layers move by their disparity from view to view, and hide those behind. A `seed`
    other than 0 moves the objects about.
    """
    layers = _layers(side, objects, seed)
    views = np.empty((grid, grid, side, side, 3), np.uint8)
    for s, t in np.ndindex(grid, grid):
        view = np.zeros((side, side, 3), np.float32)
        for layer in layers:
            step = -layer.disparity * side / 328
            shift = np.array([[1, 0, step * (t - grid // 2)], [0, 1, step * (s - grid // 2)]])
            colors, alpha = (
                cv2.warpAffine(part, shift, (side, side), borderMode=cv2.BORDER_REFLECT)
                for part in layer[:2]
            )
            view = cv2.blendLinear(colors, view, alpha, 1 - alpha)
        views[s, t] = np.rint(view)
    mask, disparity = np.zeros((side, side), bool), np.zeros((side, side), np.float32)
    for layer in layers:
        mask[layer.alpha > 0.5] = layer.is_salient
        disparity[layer.alpha > 0.5] = layer.disparity * side / 328
    return Rendering(views, mask, disparity)


def demo_scene(*, side: int = 328, grid: int = 7, objects: int = 1, seed: int = 0) -> Scene:
    """Render a light field with a known mask: a wall, a hedge, and objects before them.

    Parameters
    ----------
    side : int
        The height and width of a view, in pixels.
    grid : int
        The number of views along `s` and along `t`.
    objects : {1, 2}
    seed : int
        Any but 0 moves the objects about, and becomes part of the scene's name.

    Returns
    -------
    Scene

    Examples
    --------
    >>> lfgraph.demo_scene(side=64, grid=5)
    <Scene 'demo': 5x5 views of 64x64 uint8, mask of 64x64 uint8>
    """
    views, mask, _ = render(side=side, grid=grid, objects=objects, seed=seed)
    return scene_from_arrays(views=views, mask=mask, name=f"demo{seed or ''}")


def stereo_demo_scene() -> tuple[Scene, np.ndarray]:
    """The Middlebury 2014 motorcycle (Scharstein et al.), and its true disparity."""
    from skimage.data import stereo_motorcycle

    left, right, disparity = stereo_motorcycle()
    return scene_from_arrays(left=left, right=right, name="motorcycle"), disparity


def _layers(side: int, objects: int, seed: int) -> list[_Layer]:
    from skimage import data

    def fitted(picture: np.ndarray, size: tuple[int, int] = (side, side)) -> np.ndarray:
        return cv2.resize(picture, size, interpolation=cv2.INTER_AREA).astype(np.float32)

    def tinted(grey: np.ndarray, tint: tuple[float, ...]) -> np.ndarray:
        return fitted(grey)[..., None] * np.array(tint, np.float32)

    y, x = (np.indices((side, side), np.float32) + 0.5) / side
    hedge = np.clip((y - 0.62 - 0.04 * np.sin(9 * x) - 0.012 * np.sin(41 * x)) * side, 0, 1)
    layers = [
        _Layer(tinted(data.brick(), (0.95, 1.0, 1.1)), np.ones_like(y), -0.8),
        _Layer(tinted(data.grass(), (0.55, 0.85, 0.45)), hedge, -0.3),
    ]
    cat, cup = data.chelsea()[20:290, 100:400], data.coffee()[10:240, 165:420]
    things = [(cat, (0.52, 0.47), 0.25, 1.0)]
    if objects > 1:
        things = [(cup, (0.36, 0.73), 0.15, 0.3), (cat, (0.6, 0.3), 0.18, 1.2)]
    moves = np.random.default_rng(seed).uniform(-0.08, 0.08, (2, 2)) * bool(seed)
    for (photo, centre, radius, disparity), move in zip(things, moves, strict=False):
        row, column = np.add(centre, move).tolist()
        width = max(2, round(2.2 * radius * side))
        place = np.array([[1, 0, column * side - width / 2], [0, 1, row * side - width / 2]])
        colors = cv2.warpAffine(
            fitted(photo, (width, width)), place, (side, side), borderMode=cv2.BORDER_REFLECT
        )
        alpha = np.clip((radius - np.hypot(y - row, x - column)) * side + 0.5, 0, 1)
        layers.append(_Layer(colors, alpha, disparity, is_salient=True))
    return layers
