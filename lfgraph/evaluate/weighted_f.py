"""The weighted F-measure (Margolin et al. 2014), with β = 1."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

EPSILON = np.spacing(1)
RADIUS, SIGMA = 3, 5  # of the Gaussian that models the dependency between pixels
HALF_DISTANCE = 5  # px; a false pixel at a distance d weighs 2 - 0.5 ** (d / HALF_DISTANCE)
FAR = 24 * HALF_DISTANCE  # px; from here on that weight is 2, in single precision
REACH = 4  # px; the nearest pixel of the object, from any that the Gaussian reaches, is this near
_DY, _DX = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
#: A window's pixels, from its centre outwards. Ties go left and then up, as they do in SciPy's
#: distance transform, and so in PySODMetrics.
_OUTWARDS = np.lexsort((_DY, _DX, _DY**2 + _DX**2))


class WeightedF:
    """The measure against one mask that is not empty. All maps share its distance transform."""

    def __init__(self, mask: np.ndarray) -> None:
        self._near, self._tight = _box_around(mask, FAR), _box_around(mask, RADIUS)
        outside = (~mask[self._near]).view(np.uint8)
        distance = cv2.distanceTransform(outside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        distance = np.minimum(distance, FAR, out=distance)
        distance *= np.float32(np.log(0.5) / HALF_DISTANCE)
        self._discount = cv2.exp(distance, distance)
        self._discount *= outside
        self._inside = np.ascontiguousarray(mask[self._tight]).view(np.uint8)
        self._rim, self._nearest = _nearest_inside(self._inside)

    def __call__(self, levels: np.ndarray, value: np.ndarray, counts: np.ndarray) -> float:
        """Score a map of 8 bits, in which each level stands for its `value` in [0, 1].

        `counts` is the map's histogram (2, level), outside and inside the mask.
        """
        table = value.astype(np.float32)
        discounted = cv2.LUT(levels[self._near], table)
        discounted *= self._discount
        false = 2 * counts[0] @ value - cv2.sumElems(discounted)[0]

        error = cv2.LUT(levels[self._tight], 1 - table)
        error.flat[self._rim] = error.flat[self._nearest]
        side = 2 * RADIUS + 1
        around = cv2.GaussianBlur(error, (side, side), SIGMA, borderType=cv2.BORDER_CONSTANT)
        recall = 1 - cv2.mean(np.minimum(error, around, out=around), self._inside)[0]
        hits = recall * counts[1].sum()
        precision = hits / (hits + false + EPSILON)
        return float(2 * recall * precision / (recall + precision + EPSILON))


def _box_around(mask: np.ndarray, margin: int) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return (
        slice(max(top - margin, 0), top + height + margin),
        slice(max(left - margin, 0), left + width + margin),
    )


def _nearest_inside(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices of the pixels just outside a mask, and of the nearest inside for each."""
    reached = cv2.dilate(inside, np.ones((2 * RADIUS + 1,) * 2, np.uint8))
    rim, width = np.flatnonzero(reached > inside), inside.shape[1]
    windows = sliding_window_view(np.pad(inside.view(bool), REACH), (2 * REACH + 1,) * 2)
    around = windows[np.divmod(rim, width)].reshape(len(rim), len(_OUTWARDS))
    first = _OUTWARDS[around.take(_OUTWARDS, axis=1).argmax(axis=1)]
    return rim, rim + _DY[first] * width + _DX[first]
