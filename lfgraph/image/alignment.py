"""Aligning the slices of a focal stack, which grow and shift as a real lens changes its focus.

A transform is a 2x3 matrix that takes a point of the reference slice to the same point of another.
Points are (x, y) in shares of the width and the height, so one transform serves every size.
"""

from itertools import pairwise

import cv2
import numpy as np

from lfgraph.image.scaling import Array, resize

COARSE_SIDE = 100  # px, at which a change of focus hardly shows
FINE_SIDE = 600
LEAST_MOVE = 0.005  # of the side; a change of focus alone can mimic less
THIN_MARGIN = 0.01  # of the side; it is narrower than the window that measures sharpness
LEAST_MATCH = 0.7  # the correlation of two neighbouring slices, once they are aligned
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], float)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)


def stack_transforms(greys: Array) -> Array:
    """(slice, 2, 3). They are all the identity if the slices stand still, or cannot be matched.

    Neighbours are matched by their enhanced correlation coefficient (Evangelidis and Psarakis
    2008), from coarse to fine. The reference is the middle slice, so that slices move least. If the
    others leave a margin of it uncovered, it is the slice that they cover best.
    """
    still = np.tile(np.eye(2, 3), (len(greys), 1, 1))
    steps: list[Array | None] = [None] * (len(greys) - 1)
    for side in (COARSE_SIDE, FINE_SIDE):
        pictures = pairwise(_shrunk(grey, side) for grey in greys)
        steps = [_matched(*pair, step) for pair, step in zip(pictures, steps, strict=True)]
        chain = [np.eye(3)]
        for step in steps:
            if step is None:
                return still
            chain.append(step @ chain[-1])
        if largest_move(np.array(chain)[:, :2]) < LEAST_MOVE:
            return still
    choices = [(chain @ np.linalg.inv(own))[:, :2] for own in chain]
    best = len(chain) // 2
    if uncovered(choices[best]).max() > THIN_MARGIN:
        best = min(range(len(chain)), key=lambda index: uncovered(choices[index]).sum())
    choices[best][best] = np.eye(2, 3)  # exactly, so that this slice is not resampled
    return choices[best]


def referred_to(picture: Array, greys: Array, transforms: Array) -> Array:
    """The transforms with a grey picture of the scene for their reference, if it can be matched."""
    middle = len(greys) // 2
    guess = None
    for side in (COARSE_SIDE, FINE_SIDE):
        guess = _matched(_shrunk(picture, side), _shrunk(greys[middle], side), guess)
    if guess is None:
        return transforms
    return transforms @ np.linalg.inv(np.vstack([transforms[middle], [0, 0, 1]])) @ guess


def largest_move(transforms: Array) -> float:
    """How far a corner travels over the whole stack, as a share of the side."""
    return float(np.ptp(transforms @ _CORNERS, axis=0).max())


def uncovered(transforms: Array) -> Array:
    """The (x, y) margin of the reference that some slice does not reach, as a share of the side."""
    return np.maximum(np.abs(transforms @ _CORNERS - 0.5) - 0.5, 0).max(axis=(0, 2))


def aligned(frame: Array, transform: Array) -> Array:
    """A slice as the reference slice sees it. Its edge continues where it does not reach."""
    if np.array_equal(transform, np.eye(2, 3)):
        return frame
    to_pixels = _to_pixels(frame.shape)
    matrix = (to_pixels @ np.vstack([transform, [0, 0, 1]]) @ np.linalg.inv(to_pixels))[:2]
    values = frame if frame.dtype in (np.uint8, np.uint16) else frame.astype(np.float32)
    # Lanczos keeps the fine detail by which the slices are compared.
    flags = cv2.INTER_LANCZOS4 | cv2.WARP_INVERSE_MAP
    size = (frame.shape[1], frame.shape[0])
    moved = cv2.warpAffine(values, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return moved.reshape(frame.shape)


def _to_pixels(shape: tuple[int, ...]) -> Array:
    return np.array([[shape[1], 0, -0.5], [0, shape[0], -0.5], [0, 0, 1]])


def _shrunk(grey: Array, side: int) -> Array:
    scale = min(1, side / max(grey.shape))
    shape = tuple(max(1, round(length * scale)) for length in grey.shape)
    return resize(grey, shape).astype(np.float32)


def _matched(one: Array, other: Array, guess: Array | None) -> Array | None:
    """The 3x3 similarity from one picture to the other, or None if they do not match."""
    to_pixels = _to_pixels(one.shape)
    if guess is None:
        start, window = np.eye(3), cv2.createHanningWindow(one.shape[::-1], cv2.CV_32F)
        start[:2, 2] = cv2.phaseCorrelate(one.copy(), other.copy(), window)[0]
    else:
        start = to_pixels @ guess @ np.linalg.inv(to_pixels)
    try:
        match, found = cv2.findTransformECC(
            one, other, start[:2].astype(np.float32), cv2.MOTION_AFFINE, _STOP, None, 5
        )
    except cv2.error:  # it did not converge, as on a flat picture
        return guess
    if match < LEAST_MATCH:
        return guess
    # A lens cannot shear. What the affine fit adds comes from blur, and would add up.
    (a, b), (c, d) = found[:, :2]
    linear = np.array([[a + d, b - c], [c - b, a + d]]) / 2
    centre = to_pixels @ [0.5, 0.5, 1]
    shift = found @ centre - linear @ centre[:2]
    similarity = np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
    return np.linalg.inv(to_pixels) @ similarity @ to_pixels
