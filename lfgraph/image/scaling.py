"""Scaling of values and of sizes."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from lfgraph.errors import InputError
from lfgraph.image.color import to_srgb

Array = np.ndarray
Shape = tuple[int, int]

MOST_LABELS, UNLABELLED = 64, 255
WIDEST_RIM = 0.02  # of the long side; a wider unlabelled area is a thing of its own
_RESIZABLE = (np.uint8, np.uint16, np.float32)


def norm(values: Array) -> Array:
    """Min-max normalisation to [0, 1]. An array that is constant up to rounding gives zeros."""
    low, high = np.min(values), np.max(values)
    if high - low <= 1e-6 * max(abs(low), abs(high)):
        return np.zeros(np.shape(values), np.float32)
    return (values - low) / (high - low)


def high_end(values: Array) -> float:
    """A robust maximum: the 99th percentile, but at least half the maximum, for tiny objects."""
    return float(max(np.quantile(values, 0.99), values.max() / 2))


def resize(picture: Array, shape: tuple[int, ...]) -> Array:
    """Resize by area averaging when shrinking, and bilinearly otherwise."""
    if picture.shape[:2] == tuple(shape):
        return picture
    shrinks = picture.shape[0] >= shape[0] and picture.shape[1] >= shape[1]
    how = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(picture, (shape[1], shape[0]), interpolation=how)


def resize_mask(mask: Array, shape: tuple[int, ...]) -> Array:
    """Resize a boolean mask. A pixel is inside if most of it was."""
    return resize(mask * np.uint8(255), shape) > 127


def shape_within(shape: tuple[int, ...], pixels: float) -> Shape:
    """A height and width, scaled down until they hold at most about so many pixels."""
    scale = min(1, math.sqrt(pixels / (shape[0] * shape[1])))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def stretching(old: tuple[int, ...], new: tuple[int, ...]) -> Array:
    """The affine matrix that maps a pixel's (x, y, 1) from the old shape to the new one."""
    down, across = np.divide(new, old)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def resample(values: Array, shape: tuple[int, ...], axis: int = 0) -> Array:
    """Resize an array of any dims that has (y, x) at `axis`. Labels take the nearest pixel."""
    if values.shape[axis : axis + 2] == tuple(shape):
        return values
    if values.dtype.kind != "f" and values.dtype not in _RESIZABLE:
        for along, side in enumerate(shape, axis):
            values = values.take(
                (2 * np.arange(side) + 1) * values.shape[along] // (2 * side), along
            )
        return values
    planes = np.moveaxis(values, (axis, axis + 1), (-2, -1))
    resized = np.array([resize(plane, shape) for plane in planes.reshape(-1, *planes.shape[-2:])])
    return np.moveaxis(resized.reshape(*planes.shape[:-2], *shape), (-2, -1), (axis, axis + 1))


def as_eight_bit(pictures: Array) -> Array:
    """Pictures (..., y, x, channel) of any type of number, as nodes take them."""
    if pictures.dtype == np.uint8:
        return pictures
    frames = pictures.reshape(-1, *pictures.shape[-3:])
    return eight_bit(frames, frames.shape[1:3]).reshape(pictures.shape)


def eight_bit(frames: Iterable[Array], shape: Shape) -> Array:
    """Resize frames and convert them to 8 bits, holding only one at full size at a time."""
    if getattr(frames, "dtype", None) == np.uint8:  # the common case, which needs no second copy
        count, _, _, *channels = frames.shape  # type: ignore[attr-defined]
        profile, original = getattr(frames, "profile", None), getattr(frames, "original", frames)
        each = (to_srgb(resize(frame, shape), profile) for frame in original)
        return np.fromiter(each, np.dtype((np.uint8, (*shape, *channels))), count)
    resized, ranges = [], []
    for frame in frames:
        ranges += [] if frame.dtype == np.uint8 else [_range(frame)]
        resized.append(resize(finite(frame), shape))
    if not ranges:
        return np.stack(resized)
    lows, peaks, steps = zip(*ranges, strict=True)
    black, white = _levels(
        min(lows), max(peaks), math.gcd(*steps) if all(steps) else 0, frame.dtype
    )
    scale = 255 / (white - black)
    return np.stack([cv2.convertScaleAbs(np.maximum(f - black, 0), alpha=scale) for f in resized])


def sixteen_bit(frame: Array) -> Array:
    """Convert a frame to 16 bits. uint16 is kept, and other types are scaled as in `eight_bit`."""
    if frame.dtype == np.uint16:
        return frame
    if frame.dtype == np.uint8:
        return frame * np.uint16(257)
    black, white = _levels(*_range(frame), frame.dtype)
    return np.rint(65535 * np.clip((finite(frame) - black) / (white - black), 0, 1)).astype("u2")


def narrowed(pixels: Array) -> Array:
    """Convert 16 bits to 8. For 8-bit input, it is the exact inverse of `sixteen_bit`."""
    return cv2.convertScaleAbs(pixels, alpha=1 / 257)


def finite(frame: Array) -> Array:
    """A frame in a type that OpenCV resizes, with 0 for NaN and infinity."""
    if frame.dtype in _RESIZABLE[:2]:
        return frame
    return np.nan_to_num(frame.astype(np.float32), copy=False, posinf=0, neginf=0)


def _range(frame: Array) -> tuple[float, float, int]:
    """The least and greatest value after a median filter, and the values' gcd (0 for fractions)."""
    every = max(1, max(frame.shape) // 256)
    filtered = cv2.medianBlur(np.ascontiguousarray(finite(frame[::every, ::every])), 3)
    step = 0
    if not np.any(filtered % 1):  # a black frame counts as one that was widened from 8 bits
        step = int(np.gcd.reduce(filtered.astype(np.int64), axis=None)) or 257
    return float(filtered.min()), float(filtered.max()), step


def _levels(low: float, peak: float, step: int, dtype: np.dtype) -> tuple[float, float]:
    """Estimate the black and white levels, since files state neither bit depth nor float range."""
    if low < -abs(peak) / 4:  # signed or standardised; reconstruction undershoots far less
        return (-1, 1) if max(-low, peak) <= 1 else (low, max(peak, 0))
    if dtype != np.uint16:  # processing can overshoot 1 or 255, which is still the white level
        for white in (1, 255):
            if peak <= white * (2 if step else 4):
                return 0, white if step or peak > white / 8 or white == 1 else peak
    if step and step % 257 == 0:  # widened from 8 bits
        return 0, 65535
    if step in (4, 16, 64, 256) and peak <= 255 * step:
        return 0, 255 * step
    full = next((2**bits - 1 for bits in (8, 10, 12, 14, 16) if peak <= 1.05 * 2**bits), peak)
    # A sensor's offset can leave the picture in a narrow band, which 8 bits would flatten.
    return (low, peak) if full > 255 and 0 < peak - low < full / 4 else (0, full)


def border_band(shape: tuple[int, ...], share: float) -> Array:
    """A mask of the pixels within the fraction `share` of the height or width from the border."""
    rows, columns = (max(1, round(share * side)) for side in shape)
    band = np.ones(shape, bool)
    band[rows:-rows, columns:-columns] = False
    return band


def positions(shape: tuple[int, ...]) -> Array:
    """Each pixel's (y, x) divided by the height and width, with dims (y, x, 2)."""
    axes = [(np.arange(side, dtype=np.float32) + 0.5) / side for side in shape]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def eight_bit_map(saliency: Array) -> Array:
    """A map as it is written to a file. Floats in [0, 1] and deeper integers are scaled."""
    saliency = np.atleast_3d(saliency)[..., 0]
    if saliency.dtype == np.uint8:
        return saliency
    saliency = saliency.astype(np.float32, copy=False)
    low, high = saliency.min(initial=0), saliency.max(initial=1)
    if not np.isfinite([low, high]).all():
        return eight_bit_map(np.nan_to_num(saliency, posinf=0, neginf=0))
    return cv2.convertScaleAbs(saliency, alpha=255 / (high - low), beta=-255 * low / (high - low))


def binary_mask(mask: Array) -> Array:
    """Binarise a mask. An unlabelled rim is split between the object and the background."""
    inside, unlabelled = labelled_mask(mask)
    if unlabelled is None or not inside.any():
        return inside
    to_inside, to_outside = (
        cv2.distanceTransform(others.view(np.uint8), cv2.DIST_L2, 5)
        for others in (~inside, inside | unlabelled)
    )
    return inside | (to_inside < np.minimum(to_outside, WIDEST_RIM * max(inside.shape)))


def labelled_mask(mask: Array) -> tuple[Array, Array | None]:
    """A mask's foreground, and its unlabelled pixels if it has any.

    Foreground is above half the maximum, so masks of 0/1, of 0/255 and of one bit agree. In a
    picture of small labels it is any label but the background's, and 255 means unlabelled.
    """
    mask = np.atleast_3d(mask)[..., 0]
    if mask.dtype.kind not in "iu":
        mask = np.nan_to_num(mask)
        return mask > max(mask.max(), 0) / 2, None
    top = max(int(mask.max()), 0)
    if not (top == UNLABELLED or 1 < top <= MOST_LABELS):
        return mask > top // 2, None
    void, inside = mask == UNLABELLED, (mask > 0) & (mask <= MOST_LABELS)
    if top == UNLABELLED and not _are_labels(mask, inside, void):
        return mask > top // 2, None
    if top == 3 and mask.min() == 1 and _is_trimap(mask):
        return mask == 1, mask == 3
    if 0 < mask.min() < mask.max(initial=0, where=inside):
        inside &= mask != _background_label(mask)
    return inside, void if top == UNLABELLED else None


def _are_labels(mask: Array, small: Array, white: Array) -> bool:
    """Whether the small values are the objects, and not the noise of a mask in black and white."""
    if not small.any() or np.any((mask > MOST_LABELS) & ~white):
        return False
    if mask.min() == mask.max(initial=0, where=small):  # the only label is a background
        return False
    # Around a small object, the rim has more pixels than the labels. Unlike an object, it is thin.
    solid_small, solid_white = (
        cv2.erode(m.view(np.uint8), None, iterations=4) for m in (small, white)
    )
    return bool(small.sum() > white.sum() or solid_small.sum() > solid_white.sum())


def _is_trimap(labels: Array) -> bool:
    """Whether 3 is a rim between 1 and 2, as in Oxford-IIIT Pet, where 1 is the object."""
    beside = cv2.dilate((labels == 1).view(np.uint8), None).view(bool)
    return bool(np.sum(beside & (labels == 2)) < np.sum(beside & (labels == 3)) / 2)


def _background_label(labels: Array) -> int:
    """Of labels that start above 0, the one that covers most of the border."""
    counts = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    if counts.max() < 0.75 * counts.sum():
        raise InputError(
            "a mask has no label 0, nor one all around its border; make the background 0."
        )
    return int(counts.argmax())
