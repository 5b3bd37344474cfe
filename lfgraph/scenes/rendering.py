"""Synthetic light fields with ground-truth masks and disparity."""

from collections.abc import Sequence
from typing import NamedTuple, get_args

import numpy as np

from lfgraph.errors import InputError, unknown
from lfgraph.image.parallax import Sheet, view_of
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
    side, sheets = len(layers[0].alpha), list(map(_sheet, layers))
    views = np.empty((grid, grid, side, side, 3), np.uint8)
    for s, t in np.ndindex(grid, grid):
        views[s, t] = np.rint(view_of(sheets, s - grid // 2, t - grid // 2))
    mask, disparity = np.zeros((side, side), bool), np.zeros((side, side), np.float32)
    for layer, sheet in zip(layers, sheets, strict=True):
        is_opaque = layer.alpha > 0.5
        mask[is_opaque], disparity[is_opaque] = layer.is_salient, sheet.disparity[is_opaque]
    return Rendering(views, mask, disparity)


def mask_of_view(layers: Sequence[Layer], down: int, across: int) -> np.ndarray:
    """The true mask of the view that lies some steps from the centre."""
    marked = [one._replace(colors=np.full_like(one.colors, one.is_salient)) for one in layers]
    return view_of(list(map(_sheet, marked)), down, across)[..., 0] > 0.5


def _sheet(layer: Layer) -> Sheet:
    side, (down, across) = len(layer.alpha), layer.slant
    y, x = np.indices((side, side)) - side / 2
    disparity = (layer.disparity * side + down * y + across * x) / NOMINAL_SIDE
    colors = np.dstack([layer.colors, layer.alpha])
    return Sheet(colors.astype(np.float32), disparity.astype(np.float32))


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
