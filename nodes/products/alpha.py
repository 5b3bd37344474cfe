"""The alpha matte of the salient objects."""

import math

import cv2
import numpy as np

from lfgraph.core.node import node
from lfgraph.image.scaling import resize, resize_mask, shape_within
from lfgraph.nodes._filters.decisions import undecided_parts
from lfgraph.nodes._filters.guided import guided_filter
from lfgraph.nodes._filters.matting import matte
from lfgraph.nodes._filters.matting_prior import log_odds_of, prior_of
from lfgraph.nodes._filters.pieces import connected_to, distance_inside
from lfgraph.nodes.dims import INPUT_PLANE, Array, InputPlane, InputRgb, Positive, Share
from lfgraph.nodes.products.cutout import otsu_threshold

Box = tuple[slice, ...]

MAP_PIXELS = 700_000
SURE = 0.02  # medians this close to 0 and 1 mean that the map is already a probability
PRIOR_PIXELS = 160_000
# Solving on fewer pixels acts as larger windows do (He et al. 2010), and opens the gaps in fur.
PIXELS_FOR_EACH, FEWEST_PIXELS = 8, 60_000
CONTEXT = 0.08  # of the long side: how much background around the objects is looked at
HARD_GAIN = 3.0  # extra steepness where the edge is hard
THING = 0.04  # of the long side: the radius of a disc that fits into a thing, and not into hair
PUSH = 4.0  # log-odds, by which a thing that the map is unsure of follows the mask
HAZE = 0.1  # an opacity so low joins nothing
RIM = 0.01  # of the long side: deeper inside its outline than this, an object is opaque


@node(dims=INPUT_PLANE)
def alpha(
    saliency: Array,
    mask: InputPlane,
    picture: InputRgb,
    full_depth: InputPlane | None = None,
    *,
    margin: Share = 0.008,
    weight: Positive = 0.002,
    epsilon: Positive = 1e-5,
    steepness: Positive = 1.08,
    megapixels: Positive = 1.0,
) -> Array:
    """The objects' opacity, by closed-form matting (Levin et al. 2008) from the map.

    Alpha is unknown where the map's probability lies between 0.01 and 0.999, and within `margin`
    of that. There it minimises the matting Laplacian's cost, plus a data term that draws each pixel
    to its likelier side. That side is judged from the map and from colour histograms of both sides.
    Depth that agrees with the map's outline is evidence too, and a thick part that the map is
    unsure of follows the mask. The data term is firm and the edge steep where depth steps sharply
    or the two sides have the same colours, so that a solid object grows no fur, and along thin
    parts, which would fade. The inside is made opaque, and has no holes but the mask's.

    Parameters
    ----------
    saliency : ndarray (input_y, input_x), float32
        The map, in [0, 1].
    mask : ndarray (input_y, input_x), bool
        Whether a pixel belongs to a salient object.
    picture : ndarray (input_y, input_x, channel), uint8
        The picture at the input's size, in RGB from 0 to 255.
    full_depth : ndarray (input_y, input_x), float32, optional
        Nearness in [0, 1].
    margin : float, in [0, 1]
        How far the unknown band is widened outwards, as a fraction of the long side.
    weight : float, above 0
        The weight of the data term where colours are distinct. More keeps closer to the mask.
    epsilon : float, above 0
        Levin's ε, for colours in [0, 1]. More gives a smoother alpha.
    steepness : float, above 0
        The gain around an alpha of 0.5, which clears faint haze.
    megapixels : float, above 0
        The size limit of the solve, in the box around the objects. The full size gets its detail
        from the solution's local colour models, by a guided filter (He et al. 2013).

    Returns
    -------
    alpha : ndarray (input_y, input_x), float32
        In [0, 1], where 1 is opaque.
    """
    opacity = np.zeros(mask.shape, np.float32)
    if not mask.any() or mask.all():
        return opacity + mask
    log_odds = _log_odds(saliency, mask)
    box, small_box = _boxes(log_odds >= min(log_odds.max(), 0), mask.shape)
    picture, log_odds = picture[box], log_odds[small_box]
    pixels = min(max(picture[..., 0].size / PIXELS_FOR_EACH, FEWEST_PIXELS), 1e6 * megapixels)
    solved = resize(picture, shape_within(picture.shape, pixels))
    small = resize(
        solved if pixels > PRIOR_PIXELS else picture, shape_within(picture.shape, PRIOR_PIXELS)
    )
    long_side = max(mask.shape) * max(small.shape[:2]) / max(picture.shape[:2])
    log_odds = resize(log_odds, small.shape[:2])
    sides = np.where(resize_mask(mask[box], log_odds.shape), PUSH, -PUSH)
    log_odds += np.float32(sides) * undecided_parts(log_odds, THING * long_side)
    depth = None if full_depth is None else resize(full_depth[box], small.shape[:2])

    prior, hardness, is_step = prior_of(small, log_odds, depth, long_side, margin, weight)
    found = matte(solved, prior, epsilon)
    # No gain may make an edge sharper than a pixel, which would alias.
    rise = cv2.morphologyEx(found, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    gain = resize(HARD_GAIN * hardness, found.shape)
    gain = steepness + np.minimum(gain, 1 / np.maximum(rise, 0.01) - 1)
    if solved is not picture:
        guide = solved * np.float32(1 / 255)
        found = guided_filter(found, guide, 1, epsilon, cv2.split(picture))
    if is_step.any():  # the background's texture must not fray a rigid edge
        smooth = cv2.GaussianBlur(found, (0, 0), 0.7 * len(found) / len(solved))
        found += resize(is_step, found.shape) * (np.clip(2 * smooth - 0.5, 0, 1) - found)
    found -= 0.5
    found *= resize(gain, found.shape)
    found += 0.5
    np.clip(found, 0, 1, out=found)
    found *= _joined(found > HAZE, mask[box])  # no stray specks of the object's colour
    is_clear = found < 0.5
    found[is_clear & ~_joined(is_clear, ~mask[box])] = 1  # and no holes of the background's
    np.maximum(found, _interior(found, RIM * max(mask.shape)), out=opacity[box])
    return opacity


def _joined(region: Array, seeds: Array) -> Array:
    """The pieces of a region that hold a seed, with a margin for their faint edges."""
    shape = shape_within(region.shape, MAP_PIXELS)
    seeds, small = (resize(part * np.uint8(255), shape) > 0 for part in (seeds, region))
    kept = cv2.dilate(connected_to(seeds, small).view(np.uint8), None, iterations=2)
    return cv2.resize(kept, region.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT).view(bool)


def _interior(opacity: Array, rim: float) -> Array:
    """1 where a pixel lies deeper than `rim` pixels inside the outline, and 0 within half of it."""
    shape = shape_within(opacity.shape, MAP_PIXELS)
    inside = resize((opacity > 0.5) * np.uint8(255), shape) == 255
    depth = distance_inside(inside)
    depth = np.minimum(depth, max(shape)) * (len(opacity) / shape[0] / max(rim, 3))
    return resize(np.clip(2 * depth - 1, 0, 1), opacity.shape)


def _log_odds(saliency: Array, mask: Array) -> Array:
    """Calibrate the map as log-odds of the mask, at no more than `MAP_PIXELS` pixels.

    Most graphs' maps are not probabilities. The mask's threshold is therefore mapped to 1/2, and
    the medians of background and foreground to within `SURE` of 0 and 1. A network's probability
    hardly changes.
    """
    shape = shape_within(mask.shape, MAP_PIXELS)
    values = resize(saliency.astype(np.float32, copy=False), shape)
    inside = resize(mask * np.uint8(255), shape)
    inside = inside >= inside.max() / 2
    middle = otsu_threshold(values)
    some = values[::2, ::2]
    low, high = (
        np.median(side) if side.size else middle
        for side in (some[some <= middle], some[some > middle])
    )
    low, high = max(low - SURE, 0), min(high + SURE, 1)
    half_range = np.where(values > middle, np.float32(high - middle), np.float32(middle - low))
    log_odds = log_odds_of(0.5 + 0.5 * (values - middle) / np.maximum(half_range, 1e-6))
    # A mask of the user's own overrules the map.
    return np.where(
        np.where(inside, log_odds < -1, log_odds > 1),
        log_odds_of(inside.astype(np.float32)),
        log_odds,
    )


def _boxes(region: Array, shape: tuple[int, ...]) -> tuple[Box, Box]:
    """A region's bounding box plus `CONTEXT`, scaled to `shape` and at the region's own size."""
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    context = math.ceil(CONTEXT * max(region.shape))
    own = np.clip(
        [[top - context, left - context], [top + height + context, left + width + context]],
        0,
        region.shape,
    )
    large = np.rint(own * np.divide(shape, region.shape)).astype(int)
    return tuple(map(slice, *large)), tuple(map(slice, *own))
