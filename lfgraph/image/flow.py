"""Fast dense optical flow, by OpenCV's Dense Inverse Search (DIS)."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np

_DIS_SMALLEST = 48  # OpenCV's DIS fails on pictures narrower than a few patches


def dis_flows(
    pairs: Iterable[tuple[np.ndarray, np.ndarray]], *, fine: bool = False
) -> Iterator[np.ndarray]:
    """The flow (y, x, 2) within each pair of 8-bit RGB frames, by Dense Inverse Search.

    `fine` matches small patches at full resolution, for sharp outlines; the default stops at half.
    """
    matcher = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    # Sparser patches than the preset's: a third faster, and as close to the variational flow.
    matcher.setPatchStride(4)
    matcher.setGradientDescentIterations(12)
    matcher.setVariationalRefinementIterations(4)
    if fine:
        matcher.setFinestScale(0)
        matcher.setPatchSize(6)
        matcher.setGradientDescentIterations(8)
        matcher.setVariationalRefinementIterations(3)
    for pair in pairs:
        height, width = pair[0].shape[:2]
        margins = (0, max(0, _DIS_SMALLEST - height), 0, max(0, _DIS_SMALLEST - width))
        first, second = (
            cv2.copyMakeBorder(
                cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), *margins, cv2.BORDER_REPLICATE
            )
            for frame in pair
        )
        yield matcher.calc(first, second, None)[:height, :width]


def texture_of(picture: np.ndarray) -> np.ndarray:
    """How much fine detail flow has to hold on to, in [0, 1). One grey level of it gives 0.5."""
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY).astype(np.float32)
    energy = cv2.GaussianBlur(np.square(grey - cv2.GaussianBlur(grey, (0, 0), 1)), (0, 0), 1)
    return energy / (energy + 1)
