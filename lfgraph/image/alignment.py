"""Register the slices of a focal stack, to compensate for focus breathing and camera shift.

A transform is a 2x3 matrix that maps a point of the reference slice to the same point in another
slice. Points are (x, y) in fractions of the width and height, so a transform applies at any size.
"""

from itertools import pairwise

import cv2
import numpy as np

from lfgraph.image.scaling import Array, resize

COARSE_SIDE = 100  # px; at this size, defocus is hardly visible
FINE_SIDE = 600
LEAST_MOVE = 0.005  # fraction of the side; defocus alone can mimic a smaller motion
THIN_MARGIN = 0.01  # fraction of the side; narrower than the focus measure's window
LEAST_MATCH = 0.7  # the correlation of two neighbouring slices, once they are aligned
_CORNERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], float)
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)


def stack_transforms(greys: Array) -> Array:
    """One transform per slice, as (slice, 2, 3). All are the identity if static or unmatched.

    Neighbouring slices are registered coarse to fine by the enhanced correlation coefficient (ECC;
    Evangelidis and Psarakis 2008). The reference is the middle slice, which minimises the motion.
    If the other slices leave a margin of it uncovered, the slice that they cover best is used
    instead.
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
    """Make a grey picture the transforms' reference. They are unchanged if it cannot be matched."""
    middle = len(greys) // 2
    guess = None
    for side in (COARSE_SIDE, FINE_SIDE):
        guess = _matched(_shrunk(picture, side), _shrunk(greys[middle], side), guess)
    if guess is None:
        return transforms
    return transforms @ np.linalg.inv(np.vstack([transforms[middle], [0, 0, 1]])) @ guess


def largest_move(transforms: Array) -> float:
    """The largest displacement of a corner over the stack, as a fraction of the side."""
    return float(np.ptp(transforms @ _CORNERS, axis=0).max())


def uncovered(transforms: Array) -> Array:
    """The (x, y) margin of the reference that some slice misses, as a fraction of the side."""
    return np.maximum(np.abs(transforms @ _CORNERS - 0.5) - 0.5, 0).max(axis=(0, 2))


def aligned(frame: Array, transform: Array) -> Array:
    """Warp a slice onto the reference slice, replicating its border where it has no pixels."""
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
    """The 3x3 similarity transform from `one` to `other`, or `guess` if they do not match."""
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
    # Keep only the similarity part. Any shear is an artefact of blur, and would accumulate.
    (a, b), (c, d) = found[:, :2]
    linear = np.array([[a + d, b - c], [c - b, a + d]]) / 2
    centre = to_pixels @ [0.5, 0.5, 1]
    shift = found @ centre - linear @ centre[:2]
    similarity = np.vstack([np.column_stack([linear, shift]), [0, 0, 1]])
    return np.linalg.inv(to_pixels) @ similarity @ to_pixels
