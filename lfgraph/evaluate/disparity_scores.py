"""The errors of a disparity against the true one, as the HCI benchmark has them (Honauer 2016)."""

import cv2
import numpy as np

BORDER = 15  # px on each side that do not count
#: Each score is the per cent of pixels that are off by more than so many px. 2 px suits pairs.
THRESHOLDS = {"badpix": 0.07, "badpix_003": 0.03, "badpix_001": 0.01, "badpix_2px": 2.0}
#: With their headings in a table. Less is better in all.
DISPARITY_SCORES = {
    **{name: f"BadPix({threshold:g})" for name, threshold in THRESHOLDS.items()},
    "mse_100": "MSE x100",
}


def disparity_scores(disparity: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """Every score of one scene, over the pixels whose truth is finite. Without any, they are NaN.

    A disparity of another size is enlarged to the truth's, and its values with it. Where it is not
    finite, a pixel counts as bad, and is left out of the mean squared error.
    """
    scale = truth.shape[1] / disparity.shape[1]
    disparity = scale * cv2.resize(
        disparity.astype(np.float64), truth.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
    )
    disparity, truth = (plane[BORDER:-BORDER, BORDER:-BORDER] for plane in (disparity, truth))
    errors = np.abs(disparity[np.isfinite(truth)] - truth[np.isfinite(truth)])
    if not errors.size:
        return dict.fromkeys(DISPARITY_SCORES, np.nan)
    scores = {name: 100 * float(1 - np.mean(errors <= most)) for name, most in THRESHOLDS.items()}
    errors = errors[np.isfinite(errors)]
    return scores | {"mse_100": 100 * float(np.mean(errors**2)) if errors.size else np.nan}
