"""From a saliency map to the inputs of matting: a trimap's unknown band, and a data term."""

import cv2
import numpy as np
from scipy import ndimage

from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.depth_evidence import depth_evidence
from lfgraph.nodes._filters.local_means import local_mean
from lfgraph.nodes._filters.matting import Prior
from lfgraph.nodes._filters.pieces import dilated, disc, distance_inside, opened
from lfgraph.nodes.dims import Array

BACKGROUND, OBJECT = -4.6, 6.9  # the log-odds beyond which alpha is known: p of 0.01 and 0.999
SAMPLE = 2.2  # the log-odds beyond which a pixel is a sample of its side: p of 0.1 and 0.9
BINS = 32  # of a colour histogram, for each channel
MOST_COLOR_ODDS = 3.0  # so that colour alone never overrules a map that is sure
COLOR_NOISE = 1e-3  # the variance, summed over channels in [0, 1], that any surface has
SEPARABLE = 0.75  # the between-class share of variance at which the sides' colours are distinct
NEIGHBORHOOD = 0.015  # of the long side: the sigma within which the sides' colours are compared
REACH = 0.06  # of the long side: how far hair may stand off from the mask
THIN = 0.012  # of the long side: half the width of a thin part
FIRM_WEIGHT = 0.3  # of the data term, where the two sides have the same colours
STEP_WEIGHT = 2.0  # likewise, where depth has a sharp step


def log_odds_of(probability: Array) -> Array:
    probability = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(probability / (1 - probability))


def color_log_odds(picture: Array, log_odds: Array) -> Array:
    """Each pixel's colour log-likelihood ratio, from foreground and background histograms."""
    histograms = []
    for side in (log_odds > SAMPLE, log_odds < -SAMPLE):
        counts = cv2.calcHist([picture], [0, 1, 2], side.view(np.uint8), [BINS] * 3, [0, 256] * 3)
        smooth = ndimage.gaussian_filter(np.reshape(counts, (BINS,) * 3), 1, truncate=2)
        histograms.append(smooth / max(smooth.sum(), 1) + np.float32(1 / BINS**3))
    ratios = np.clip(np.log(histograms[0] / histograms[1]), -MOST_COLOR_ODDS, MOST_COLOR_ODDS)
    red, green, blue = cv2.split(picture // np.uint8(256 // BINS))
    return ratios[red, green, blue]


def color_ambiguity(picture: Array, log_odds: Array, long_side: float) -> Array:
    """0 where the local foreground and background colours are distinct, and 1 where equal.

    It decreases with Fisher's criterion: the squared distance of their means over their variances.
    """
    shape = tuple(max(1, round(2 * side / (NEIGHBORHOOD * long_side))) for side in log_odds.shape)
    colors = picture * np.float32(1 / 255)
    moments = np.dstack([colors, np.einsum("yxc,yxc->yx", colors, colors)])
    means, variances = [], np.float32(COLOR_NOISE)
    for side in (log_odds > SAMPLE, log_odds < -SAMPLE):
        share = resize(side.astype(np.float32), shape)
        in_cells = resize(moments * side[..., None], shape) / np.maximum(share, 1e-6)[..., None]
        mean = local_mean(in_cells, share, sigma=2)
        means.append(mean[..., :3])
        variances = variances + np.maximum(mean[..., 3] - np.sum(mean[..., :3] ** 2, axis=2), 0)
    between = np.sum((means[0] - means[1]) ** 2, axis=2)
    ambiguity = np.clip(1 - between / (between + variances) / SEPARABLE, 0, 1)
    return resize(ambiguity, log_odds.shape)


def prior_of(
    picture: Array,
    log_odds: Array,
    depth: Array | None,
    long_side: float,
    margin: float,
    weight: float,
) -> tuple[Prior, Array, Array]:
    """The prior, how hard the edge should be, and how near a step in depth is, both in [0, 1].

    An edge is hard where colour cannot tell the two sides apart, where depth has a sharp step, and
    along thin parts and gaps.
    `long_side` is that of the whole picture, in the pixels of the planes.
    """
    lines = center_lines(log_odds, THIN * long_side) | center_lines(-log_odds, THIN * long_side)
    color_odds = color_log_odds(picture, log_odds)
    hardness = np.maximum(color_ambiguity(picture, log_odds, long_side), lines)
    firmness = weight + FIRM_WEIGHT * hardness**2
    is_step = np.zeros_like(hardness)
    if depth is not None:
        depth_odds, is_step = depth_evidence(depth, log_odds, long_side)
        log_odds = log_odds + hardness * depth_odds
        hardness, firmness = np.maximum(hardness, is_step), firmness + STEP_WEIGHT * is_step
    unknown = unknown_band(log_odds, margin * long_side, REACH * long_side)
    color_odds *= unknown * (1 - hardness)
    return Prior(log_odds + color_odds, unknown, firmness), hardness, is_step


def unknown_band(log_odds: Array, margin: float, reach: float) -> Array:
    """The trimap's unknown band: where the map is uncertain, dilated by `margin` pixels.

    The inward margin is smaller, since missed hair extends farther out than gaps extend in. A thing
    that the map is unsure of stays out if it lies more than `reach` pixels from the mask.
    """
    is_near = distance_inside(log_odds <= 0) <= reach + margin
    outer = dilated(log_odds > BACKGROUND, max(2, margin))
    return is_near & outer & dilated(log_odds < OBJECT, max(2, margin * 2 / 3))


def center_lines(log_odds: Array, radius: float) -> Array:
    """The middle of each sure part that is too thin for a disc of this radius.

    Such a part lies wholly in the unknown band, and would fade without an anchor.
    """
    inside = log_odds > 0
    distance = distance_inside(inside)
    is_middle = distance >= 0.6 * cv2.dilate(distance, disc(radius))
    return is_middle & (log_odds > SAMPLE) & ~opened(inside, radius)
