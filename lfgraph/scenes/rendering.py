"""Synthetic light fields with ground-truth masks and disparity."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import cv2
import numpy as np

from lfgraph.errors import InputError, unknown
from lfgraph.scenes.arrays import scene_from_arrays
from lfgraph.scenes.layers import NOMINAL_SIDE, Family, Layer, demo_layers, family_layers
from lfgraph.scenes.scene import Scene


class Rendering(NamedTuple):
    """`views` is (s, t, y, x, channel); the mask and the disparity are the central view's."""

    views: np.ndarray
    mask: np.ndarray
    disparity: np.ndarray


def render(
    *, side: int = 328, grid: int = 7, objects: int = 1, seed: int = 0, family: Family | None = None
) -> Rendering:
    """The demo's scene, or one of a family."""
    return rendered(
        family_layers(family, side, seed) if family else demo_layers(side, objects, seed), grid
    )


def rendered(layers: Sequence[Layer], grid: int) -> Rendering:
    """Render layers back to front, each shifted by its disparity from view to view."""
    side = len(layers[0].alpha)
    views = np.empty((grid, grid, side, side, 3), np.uint8)
    for s, t in np.ndindex(grid, grid):
        views[s, t] = np.rint(_seen(layers, s - grid // 2, t - grid // 2))
    mask, disparity = np.zeros((side, side), bool), np.zeros((side, side), np.float32)
    for layer in layers:
        y, x = np.nonzero(layer.alpha > 0.5)
        mask[y, x], disparity[y, x] = layer.is_salient, _plane(layer) @ [x, y, np.ones_like(x)]
    return Rendering(views, mask, disparity)


def mask_of_view(layers: Sequence[Layer], down: int, across: int) -> np.ndarray:
    """The true mask of the view that lies some steps from the centre."""
    marked = [one._replace(colors=np.full_like(one.colors, one.is_salient)) for one in layers]
    return _seen(marked, down, across)[..., 0] > 0.5


def _seen(layers: Sequence[Layer], down: int, across: int) -> np.ndarray:
    view = np.zeros_like(layers[0].colors)
    for layer in layers:
        shift = np.eye(2, 3) - np.outer([across, down], _plane(layer))
        colors, alpha = (
            cv2.warpAffine(part, shift, view.shape[:2], borderMode=cv2.BORDER_REFLECT)
            for part in layer[:2]
        )
        view = cv2.blendLinear(colors, view, alpha, 1 - alpha)
    return view


def _plane(layer: Layer) -> np.ndarray:
    """(a, b, c) of the layer's disparity a*x + b*y + c."""
    down, across = layer.slant
    corner = (layer.disparity - (down + across) / 2) * len(layer.alpha)
    return np.array([across, down, corner]) / NOMINAL_SIDE


def demo_scene(
    *, side: int = 328, grid: int = 7, objects: int = 1, seed: int = 0, family: Family | None = None
) -> Scene:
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
    family : {"plain", "camouflaged", "poster", "occluded"}, optional
        In place of that scene, one object of a random shape before a wall. A camouflaged one has
        the wall's texture. With a poster, a second object is only printed on the wall. An occluded
        one is slanted, and stands behind a pole.

    Returns
    -------
    Scene

    Examples
    --------
    >>> lfgraph.demo_scene(side=64, grid=5)
    <Scene 'demo': 5x5 views of 64x64 uint8, mask of 64x64 uint8>
    """
    if family not in (None, *get_args(Family)):
        raise InputError(unknown("family", str(family), get_args(Family)))
    views, mask, _ = render(side=side, grid=grid, objects=objects, seed=seed, family=family)
    return scene_from_arrays(views=views, mask=mask, name=f"{family or 'demo'}{seed or ''}")
