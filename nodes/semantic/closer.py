"""The map after a second, closer look at the objects that it has found."""

from collections.abc import Callable
from typing import Annotated

import cv2
import numpy as np
from scipy.special import expit

from lfgraph.core.annotations import Range
from lfgraph.core.node import node
from lfgraph.image.scaling import resize, shape_within
from lfgraph.network.devices import device_of
from lfgraph.network.files import Backbone, WeightsFile, find_backbone, find_head
from lfgraph.network.fusing import MOST_LOGIT, log_odds
from lfgraph.network.inference import logits_at, square
from lfgraph.network.sizes import DETAIL, GRID, SIDE
from lfgraph.nodes._filters.decisions import SURE, evened
from lfgraph.nodes._filters.depth_evidence import depth_evidence
from lfgraph.nodes._filters.pieces import connected_to, disc
from lfgraph.nodes._filters.tiles import Tile, covering_tiles, surrounding_tile, taper
from lfgraph.nodes.dims import (
    INPUT_PLANE,
    Array,
    InputPlane,
    InputRgb,
    Plane,
    Positive,
    Shape,
    Share,
)
from lfgraph.nodes.semantic.outline import enlarged, guided_map
from lfgraph.nodes.semantic.saliency import most_workers

PIXELS_FOR_EACH = 200_000  # crop; the crops are merged at no more than this in all
POSSIBLE = 0.3  # the probability above which a part of the map is looked at
WIDEST = 0.6  # of the picture's area: a wider crop would show nothing new
SMALLEST = 0.4 * SIDE  # a tile's side in pixels; a smaller one would be enlarged to a blur
WHOLE_WEIGHT = 0.15  # of the whole picture's log-odds, where a crop's have 1
LIKELY = 0.7  # log-odds
BIAS = 0.7  # log-odds: the head draws objects a little too large, on every set that was tried
NEIGHBORHOOD = 0.3  # of a crop's long side: the window in which agreement is measured
AGREEMENT = 0.6, 0.9  # over this range, a crop's weight rises from 0 to 1
THICK = 0.1  # of a crop's long side: the window in which changed parts are measured
CHANGE = 0.33, 0.66  # the changed share of that window, over which the weight falls to 0
RIDGE_GAIN = 0.6
RIDGE_RANGE = -6.0, 2.0  # the log-odds within which a ridge is raised


@node(
    dims=INPUT_PLANE,
    name="saliency",
    files={"model": find_backbone, "trained": find_head},
    most_workers=most_workers,
)
def closer_look(
    fused_map: Plane,
    picture: InputRgb,
    model: Backbone,
    trained: WeightsFile,
    full_depth: InputPlane | None = None,
    *,
    crops: Annotated[int, Range(0)] = 3,
    radius: Positive = 2.0,
    smoothing: Positive = 1e-3,
    steepness: Positive = 1.6,
    unfiltered: Share = 0.25,
    device: str = "auto",
) -> Array:
    """The map at the input's size, with its outline redrawn from crops around the objects.

    The head sees the whole picture as 28x28 tokens, which loses thin parts. So it runs again on
    crops, and their log-odds are averaged with the map's. A crop counts only where it agrees with
    what the map is sure of. Thin ridges are raised, a sharp step in depth draws the edge to itself,
    and each thing that is still unsure gets one level. The result is enlarged as in `guided_map`.

    Parameters
    ----------
    fused_map : ndarray (y, x), float32
        A probability in [0, 1].
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    model : Backbone
        The model that `backbone` names.
    trained : WeightsFile
        The file that `head` names.
    full_depth : ndarray (input_y, input_x), float32, optional
        Nearness in [0, 1].
    crops : int, 0 or more
        The most crops, each of which costs a pass of the network. With 0, this is `guided_map`.
    radius : float, above 0
        The guided filter's radius, in pixels of the head's result, which is 224 wide.
    smoothing : float, above 0
        The filter's ε, for colours in [0, 1].
    steepness : float, above 0
        The gain around a probability of 0.5, which undoes the filter's blur.
    unfiltered : float, in [0, 1]
        The share of the plainly enlarged probability, which keeps the faint values around hair.
    device : str
        As for `semantic_map`. Setting it there sets it here too.
    backbone : str
        Likewise.
    head : str, optional
        Likewise.

    Returns
    -------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    """
    shape = shape_within(picture.shape, PIXELS_FOR_EACH * max(crops, 4))
    tiles = _crops(fused_map > POSSIBLE, shape, crops)
    if not tiles:
        filtering = {"smoothing": smoothing, "steepness": steepness, "unfiltered": unfiltered}
        return guided_map(fused_map, picture, radius=radius, **filtering)

    def look(crop: Array) -> Array:
        return logits_at(SIDE, crop, model, trained, device_of(device))

    logits = _merged(resize(log_odds(fused_map), shape), picture, tiles, look)
    side = min(logits[tiles[-1]].shape)
    raised = logits + RIDGE_GAIN * _ridges(logits, side // GRID)
    logits = np.where(connected_to(logits > LIKELY, raised > -SURE), raised, logits)
    if full_depth is not None:
        depth_odds, is_step = depth_evidence(resize(full_depth, shape), logits, max(shape))
        logits += is_step * depth_odds
    logits = evened(logits, max(shape) / GRID)
    reach = radius * side / DETAIL
    return enlarged(expit(logits), picture, reach, smoothing, steepness, unfiltered)


def _crops(region: Array, shape: Shape, most: int) -> list[Tile]:
    """One crop that shows the objects whole, unless they fill the picture, and tiles of them."""
    if not most or not region.any():
        return []
    rows, columns = wide = surrounding_tile(region, shape)
    is_new = (rows.stop - rows.start) * (columns.stop - columns.start) < WIDEST * np.prod(shape)
    crops = [wide] if is_new else []
    return crops + covering_tiles(region, shape, most - len(crops), SMALLEST)


def _merged(
    whole: Array, picture: Array, tiles: list[Tile], look: Callable[[Array], Array]
) -> Array:
    """The weighted mean of the whole picture's log-odds and each tile's."""
    weights = np.full(whole.shape, WHOLE_WEIGHT, np.float32)
    total, scale = weights * whole, np.divide(picture.shape[:2], whole.shape)
    for number, tile in enumerate(tiles):
        (top, left), (bottom, right) = np.rint(
            scale * [[span.start for span in tile], [span.stop for span in tile]]
        ).astype(int)
        # Every other crop is mirrored, so that their errors differ.
        turn = np.s_[:, :: 1 if number % 2 else -1]
        found = look(square(picture[top:bottom, left:right])[turn])[turn]
        found = resize(np.clip(found - BIAS, -MOST_LOGIT, MOST_LOGIT), whole[tile].shape)
        weight = (
            taper(tile, whole.shape) * _agreement(found, whole[tile]) * _intact(found, whole[tile])
        )
        total[tile] += weight * found
        weights[tile] += weight
    return total / weights


def _ridges(logits: Array, token: int) -> Array:
    """By how much the log-odds stand out in ridges that are no wider than a token (a top-hat).

    The head blurs so thin a part into its background, and so rates it too low.
    """
    return cv2.morphologyEx(np.clip(logits, *RIDGE_RANGE), cv2.MORPH_TOPHAT, disc(token // 2))


def _agreement(found: Array, whole: Array) -> Array:
    """A weight in [0, 1], which is 0 where a crop contradicts much of what the map is sure of.

    A crop lacks depth and the rest of the picture, so it may redraw objects but not choose others.
    """
    window, recalls = _window(NEIGHBORHOOD, found), []
    for side in (1, -1):
        is_sure = side * whole > SURE
        kept, every = (_share(part, window) for part in (is_sure & (side * found > 0), is_sure))
        recalls.append((kept + 0.02) / (every + 0.02))
    return _ramp(np.minimum(*recalls), *AGREEMENT)


def _intact(found: Array, whole: Array) -> Array:
    """A weight in [0, 1], which is 0 around a thick part that a crop would cut off or add.

    A crop that shows only some of a large object often takes such a part for background. And one
    that shows a neighbour close up takes that for an object, though depth has spoken against it.
    """
    window = _window(THICK, found)
    changed = _share((whole > 0) != (found > 0), window)
    return 1 - _ramp(cv2.blur(cv2.dilate(changed, np.ones(window, np.uint8)), window), *CHANGE)


def _window(share: float, plane: Array) -> tuple[int, int]:
    side = int(share * max(plane.shape)) | 1
    return side, side


def _share(region: Array, window: tuple[int, int]) -> Array:
    return cv2.boxFilter(region.view(np.uint8), cv2.CV_32F, window)


def _ramp(values: Array, low: float, high: float) -> Array:
    return np.clip((values - low) / (high - low), 0, 1)
