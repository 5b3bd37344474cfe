"""The disparity error metrics of the HCI benchmark, BadPix and MSE (Honauer et al. 2016)."""

import cv2
import numpy as np

BORDER = 15  # pixels excluded on each side, of a picture that has any others
#: BadPix is the percentage of pixels whose error exceeds the threshold. 2 px suits stereo pairs.
THRESHOLDS = {"badpix": 0.07, "badpix_003": 0.03, "badpix_001": 0.01, "badpix_2px": 2.0}
#: Each score's table heading. Lower is better for all of them.
DISPARITY_SCORES = {
    **{name: f"BadPix({threshold:g})" for name, threshold in THRESHOLDS.items()},
    "mse_100": "MSE x100",
}


def disparity_scores(disparity: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """All scores of one scene, over the pixels with finite ground truth; NaN if there are none.

    A disparity map of another size is resized to the ground truth, and its values are scaled to
    match. A non-finite estimate counts as a bad pixel, and is excluded from the mean squared error.
    """
    scale = truth.shape[1] / disparity.shape[1]
    disparity = scale * cv2.resize(
        disparity.astype(np.float64), truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    if min(truth.shape) > 2 * BORDER:
        disparity, truth = (plane[BORDER:-BORDER, BORDER:-BORDER] for plane in (disparity, truth))
    errors = np.abs(disparity[np.isfinite(truth)] - truth[np.isfinite(truth)])
    if not errors.size:
        return dict.fromkeys(DISPARITY_SCORES, np.nan)
    scores = {name: 100 * float(1 - np.mean(errors <= most)) for name, most in THRESHOLDS.items()}
    errors = errors[np.isfinite(errors)]
    return scores | {"mse_100": 100 * float(np.mean(errors**2)) if errors.size else np.nan}
