"""Signed differences as pictures: between the two sides, and from the truth."""

import numpy as np
import xarray as xr

from lfgraph.evaluate.disparity_scores import THRESHOLDS
from lfgraph.image.color_scales import Scale
from lfgraph.image.scaling import resample, resize
from lfgraph.nodes.dims import INPUT_PLANE
from lfgraph.report.explorer.outputs import Listed, Outputs
from lfgraph.report.explorer.pictures import Picture

TRUTH = "Against the truth"
MAP_ERRORS, DISPARITY_ERRORS = "errors of the map", "errors of the disparity"
DIVERGING = "RdBu_r"


def listed_errors(outputs: Outputs) -> dict[str, Listed]:
    found = {}
    if "saliency" in outputs and outputs.opened.has("mask"):
        found[MAP_ERRORS] = Listed(TRUTH, "The map minus the true mask: red is false, blue missed.")
    if "full_disparity" in outputs and outputs.opened.has("true_disparity"):
        words = "full_disparity minus the true disparity, in input pixels: red is too near."
        found[DISPARITY_ERRORS] = Listed(TRUTH, words)
    return found


def map_errors(outputs: Outputs) -> Picture:
    mask = outputs.opened.scorer.mask
    return of_maps(resize(outputs.levels(), mask.shape), mask * np.uint8(255))


def disparity_errors(outputs: Outputs) -> Picture:
    """The scale reaches at least twice BadPix's threshold, so that good pixels stay pale."""
    truth, estimate = true_disparity(outputs), outputs.array("full_disparity").values
    estimate = resample(estimate, truth.shape) * (truth.shape[1] / estimate.shape[1])
    return of_planes(estimate, truth, least=2 * THRESHOLDS["badpix"])


def true_disparity(outputs: Outputs) -> np.ndarray:
    (truth,) = outputs.opened.scene.frames["true_disparity"]
    return np.asarray(truth)[..., 0]


def of_maps(one: np.ndarray, other: np.ndarray) -> Picture:
    """The first 8-bit map minus the second, on a scale from -1 to 1."""
    values = (one.astype(np.float32) - resize(other, one.shape)) / 255
    return Picture(xr.DataArray(values, dims=INPUT_PLANE), Scale(DIVERGING, -1, 1))


def of_planes(one: np.ndarray, other: np.ndarray, least: float = 0) -> Picture:
    """The first plane minus the second. The scale ends at the 95th percentile, or at `least`."""
    with np.errstate(invalid="ignore"):
        values = one.astype(np.float32) - other
    sizes = np.abs(values[np.isfinite(values)])
    largest = float(sizes.max(initial=0))
    end = max(float(np.quantile(sizes, 0.95)) if largest else 0, least) or largest or 1
    scale = Scale(DIVERGING, -end, end, is_clipped=end < largest)
    return Picture(xr.DataArray(values, dims=INPUT_PLANE), scale)
