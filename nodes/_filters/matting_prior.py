"""From a saliency map to what matting needs: a band of unknown pixels, and a data term."""

import cv2
import numpy as np
from scipy import ndimage

from lfgraph.image.scaling import resize
from lfgraph.nodes._filters.local_means import local_mean
from lfgraph.nodes._filters.matting import Prior
from lfgraph.nodes.dims import Array

BACKGROUND, OBJECT = -3.9, 5.3  # the log-odds beyond which alpha is known: p of 0.02 and 0.995
SAMPLE = 2.2  # the log-odds beyond which a pixel is a sample of its side: p of 0.1 and 0.9
BINS = 32  # of a colour histogram, for each channel
COLOR_WEIGHT = 1.5  # of the colours' log-likelihood ratio, against the map's log-odds
MOST_COLOR_ODDS = 3.0  # so that colour alone never overrules a map that is sure
COLOR_NOISE = 1e-3  # the variance, summed over channels in [0, 1], that any surface has
SEPARABLE = 0.6  # the share of the variance between the two sides at which colours part them
NEIGHBORHOOD = 0.02  # of the long side: the sigma within which the sides' colours are compared
FIRM_WEIGHT = 0.5  # of the data term, where the two sides have the same colours


def log_odds_of(probability: Array) -> Array:
    probability = np.clip(probability, 1e-6, 1 - 1e-6)
    return np.log(probability / (1 - probability))


def color_log_odds(picture: Array, log_odds: Array) -> Array:
    """The log-likelihood ratio of each pixel's colour, between the histograms of the two sides."""
    histograms = []
    for side in (log_odds > SAMPLE, log_odds < -SAMPLE):
        counts = cv2.calcHist([picture], [0, 1, 2], side.view(np.uint8), [BINS] * 3, [0, 256] * 3)
        smooth = ndimage.gaussian_filter(np.reshape(counts, (BINS,) * 3), 1, truncate=2)
        histograms.append(smooth / max(smooth.sum(), 1) + np.float32(1 / BINS**3))
    ratios = np.clip(
        COLOR_WEIGHT * np.log(histograms[0] / histograms[1]), -MOST_COLOR_ODDS, MOST_COLOR_ODDS
    )
    red, green, blue = cv2.split(picture // np.uint8(256 // BINS))
    return ratios[red, green, blue]


def color_ambiguity(picture: Array, log_odds: Array, long_side: float) -> Array:
    """0 where the two sides nearby have distinct colours, and 1 where they have the same.

    It falls with Fisher's criterion: the squared distance of their means, against their variances.
    """
    shape = [max(1, round(2 * side / (NEIGHBORHOOD * long_side))) for side in log_odds.shape]
    colors = picture * np.float32(1 / 255)
    moments = np.dstack([colors, np.einsum("yxc,yxc->yx", colors, colors)])
    means, variances = [], np.float32(COLOR_NOISE)
    for side in (log_odds > SAMPLE, log_odds < -SAMPLE):
        share, total = (
            cv2.GaussianBlur(resize(plane, tuple(shape)), (0, 0), 2)
            for plane in (side.astype(np.float32), moments * side[..., None])
        )
        mean = local_mean(total / (share[..., None] + np.float32(1e-9)), share)
        means.append(mean[..., :3])
        variances = variances + np.maximum(mean[..., 3] - np.sum(mean[..., :3] ** 2, axis=2), 0)
    between = np.sum((means[0] - means[1]) ** 2, axis=2)
    ambiguity = np.clip(1 - between / (between + variances) / SEPARABLE, 0, 1)
    return resize(ambiguity, log_odds.shape)


def prior_of(
    picture: Array, log_odds: Array, long_side: float, margin: float, weight: float
) -> tuple[Prior, Array]:
    """The prior, and the `color_ambiguity` that went into it.

    `long_side` is that of the whole picture, in the pixels of the planes.
    """
    reach = 2 * max(1, round(margin * long_side)) + 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (reach, reach))
    may_be_object, may_be_background = (
        cv2.dilate(side.view(np.uint8), disc).view(bool)
        for side in (log_odds > BACKGROUND, log_odds < OBJECT)
    )
    log_odds = log_odds + color_log_odds(picture, log_odds)
    ambiguity = color_ambiguity(picture, log_odds, long_side)
    certainty = np.square(np.square(np.tanh(log_odds / 2))) + np.float32(0.01)
    weights = (weight + FIRM_WEIGHT * ambiguity**2) * certainty
    return Prior(log_odds, may_be_object & may_be_background, weights), ambiguity
