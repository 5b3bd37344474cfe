"""The refiner's training tiles: part of a photograph, a coarse map of it, depth, and the truth."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

PASTED, FURRY, HIDDEN = 0.2, 0.08, 0.02  # shares of the tiles; the rest are plain photographs
FROM_HEAD = 0.7  # the share whose coarse map is the head's, and not a degraded truth
WITH_DEPTH = 0.3


class Photograph(NamedTuple):
    picture: np.ndarray  # 8-bit RGB
    mask: np.ndarray  # 0 or 255
    logits: np.ndarray  # the head's square map


def tile(photographs: Sequence[Photograph], side: int, random: Generator) -> list[np.ndarray]:
    """The picture (side, side, 3) and the truth in 8 bits, then the coarse log-odds and depth."""
    photograph, other = (photographs[at] for at in random.integers(len(photographs), size=2))
    window = _window(photograph.mask, side, random)
    picture = _seen(photograph.picture, window, side)
    soft = cv2.GaussianBlur(photograph.mask, (3, 3), 0.6)
    truth = _steeper(_seen(soft, window, side) / np.float32(255), 1.5)
    elsewhere = _window(other.mask, side, random)

    logits = None
    if random.random() < FROM_HEAD:
        logits = _head_logits(photograph, window, truth, random)
    kind = random.random()
    if kind < PASTED + FURRY:
        colors = _bled(picture, truth)
        if kind < FURRY:
            body, (colors, truth) = truth, _with_fur(colors, truth, random)
            logits = _degraded(body + np.float32(random.random()) * (truth - body), random)
        elif random.random() < 0.3:  # out of focus
            sigma = random.uniform(0.5, 1.5)
            colors, truth = _blurred(colors, sigma), _blurred(truth, sigma)
        behind = _seen(other.picture, elsewhere, side)
        if random.random() < 0.4:
            behind = _blurred(behind, random.uniform(1, 6))
        picture = cv2.blendLinear(colors, behind, truth, 1 - truth)
    if logits is None:
        logits = _degraded(truth, random)

    is_hidden = kind > 1 - HIDDEN  # camouflage: only depth and the coarse map show the object
    if is_hidden:
        picture = _seen(other.picture, elsewhere, side)
    depth = np.zeros_like(truth)
    if is_hidden or random.random() < WITH_DEPTH:
        depth = _depth(truth, _seen(other.mask, elsewhere, side) / np.float32(255), random)
    return [_recolored(picture, random), cv2.convertScaleAbs(truth, alpha=255), logits, depth]


def _window(mask: np.ndarray, side: int, random: Generator) -> np.ndarray:
    """The affine map from a tile to a part of the picture through which the outline runs."""
    size = np.array(mask.shape[::-1])
    outline = np.concatenate(cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0])
    extent = np.exp(random.uniform(np.log(0.85), np.log(1.8))) * side
    extent = np.minimum(extent * np.exp(random.uniform(-0.25, 0.25) * np.array([1, -1])), size)
    center = outline[random.integers(len(outline)), 0] + random.uniform(-0.35, 0.35, 2) * extent
    center = np.clip(center, extent / 2, size - extent / 2)
    angle = random.normal(0, 0.15) * (random.random() < 0.4)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    linear = turn * extent / side * [random.choice([-1, 1]), 1]
    return np.column_stack([linear, center - 0.5 - linear @ np.full(2, (side - 1) / 2)])


def _seen(plane: np.ndarray, window: np.ndarray, side: int) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(plane, window, (side, side), None, flags, cv2.BORDER_REFLECT)


def _head_logits(
    photograph: Photograph, window: np.ndarray, truth: np.ndarray, random: Generator
) -> np.ndarray | None:
    """The head's map, unless it is sure of a wrong object, which the refiner must not overrule."""
    logits = _seen(cv2.resize(photograph.logits, photograph.mask.shape[::-1]), window, len(truth))
    is_wrong = (logits * (2 * truth - 1) < -2.5).view(np.uint8)
    if cv2.erode(is_wrong, np.ones((17, 17), np.uint8)).any():
        return None
    return logits * np.float32(random.uniform(0.7, 1.5)) + np.float32(random.normal(0, 0.5))


def _degraded(truth: np.ndarray, random: Generator) -> np.ndarray:
    """Log-odds that have lost the truth's thin parts and small holes, and are a little off."""
    blur = np.exp(random.uniform(np.log(1.2), np.log(6)))
    smooth = _blurred(_warped(truth, blur * random.uniform(0, 0.6), 10, random), blur)
    logits = (smooth - np.float32(random.normal(0.5, 0.06))) * np.float32(random.uniform(9, 20))
    if random.random() < 0.3:  # unsure of whole parts
        logits *= np.clip(0.8 + 0.4 * _noise(len(truth), 5, random), 0.1, 1)
    return logits + _noise(len(truth), 8, random) * np.float32(random.uniform(0, 1.5))


def _bled(picture: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The object's colors, continued beyond its outline in place of its old background's."""
    inside = cv2.erode(truth, np.ones((3, 3), np.uint8)) ** 2
    small = cv2.resize(np.dstack([picture * inside[..., None], inside]), None, fx=0.25, fy=0.25)
    sums = _blurred(small, 0.8) + np.float32(0.01) * _blurred(small, 5)
    around = cv2.convertScaleAbs(sums[..., :3] / (sums[..., 3:] + 1e-9))
    own = np.maximum(inside, truth * (_blurred(inside, 2) < 0.15))  # thin parts have no inside
    return cv2.blendLinear(picture, cv2.resize(around, truth.shape), own, 1 - own)


def _with_fur(colors: np.ndarray, truth: np.ndarray, random: Generator) -> list[np.ndarray]:
    """The object's colors and alpha, with curved hairs that grow from part of its outline."""
    side = len(truth)
    smooth = _blurred(truth, 3)
    outward = -np.dstack([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)])
    is_root = (np.abs(smooth - 0.7) < 0.2) & (_noise(side, 3, random) > random.uniform(-2, 0))
    rows, columns = np.nonzero(is_root)
    if not len(rows):
        return [colors, truth]
    chosen = random.integers(len(rows), size=int(len(rows) * random.uniform(0.1, 1.2)) + 6)[:4000]
    y, x = rows[chosen], columns[chosen]
    angle = np.arctan2(outward[y, x, 1], outward[y, x, 0]) + random.normal(0, 0.2, len(y))
    angle += 0.6 * _noise(side, 12, random)[y, x]  # hairs lie in tufts
    angles = angle[:, None] + random.normal(0, 0.18, (len(y), 1)) * np.arange(5)
    step = np.exp(random.uniform(0, 2)) * random.gamma(5, 1 / 5, (len(y), 1, 1))
    step *= np.exp(0.3 * _noise(side, 16, random)[y, x, None, None])
    steps = step * np.stack([np.cos(angles), np.sin(angles)], -1)
    hairs = np.rint(16 * (np.stack([x, y], -1)[:, None] + steps.cumsum(1) - 2 * steps[:, :1]))
    clear, shade = 1 - truth, np.ones_like(truth)
    opacity, blur = random.uniform(0.15, 0.7), random.uniform(0.3, 1.2)
    for layer in np.array_split(hairs.astype(np.int32), 5):
        drawn = cv2.polylines(
            np.zeros((side, side), np.uint8), layer, False, 255, 1, cv2.LINE_AA, 4
        )
        cover = _blurred(drawn, blur) * np.float32(opacity * random.uniform(0.6, 1.4) / 255)
        clear *= 1 - cover
        shade += cover * (np.float32(random.uniform(0.7, 1.35)) - shade)
    return [cv2.convertScaleAbs(colors * shade[..., None]), 1 - clear]


def _depth(truth: np.ndarray, clutter: np.ndarray, random: Generator) -> np.ndarray:
    """Nearness, either sharp or with a sensor's and a matcher's faults.

    The object touches the background in places. Other things make steps that are no outline.
    """
    side = len(truth)
    shape = (truth > 0.5).astype(np.float32)
    is_sharp = random.random() < 0.35
    if is_sharp:
        shape = _warped(shape, random.uniform(0, 0.7), 40, random)
    else:
        shape = _blurred(shape, random.uniform(0.5, 4)) > random.uniform(0.15, 0.6)
        shape = _warped(shape.astype(np.float32), random.uniform(0, 4), 3, random)
        shape = _warped(shape, random.uniform(0, 2.5), random.integers(12, 60), random)
    if random.random() < 0.4:  # in places, depth is plainly wrong
        is_wrong = _noise(side, 10, random) > random.uniform(0.7, 1.8)
        wrong = _blurred(shape, 8) > random.uniform(0.1, 0.9)
        shape = np.where(is_wrong, wrong, shape)
    behind = 0.1 * _noise(side, 2, random) + np.float32(random.uniform(0, 0.3)) * clutter
    gap = np.clip(random.uniform(0.2, 1.5) + 0.6 * _noise(side, 3, random), 0, None)
    relief = 0.015 * _noise(side, 8, random) + np.float32(random.normal(0, 0.05)) * clutter.T
    front = _blurred(behind, 12) + gap * np.float32(random.uniform(0.03, 0.5)) + relief
    depth = 0.3 + behind + shape * (front - behind)
    if not is_sharp and random.random() < 0.6:
        depth = _blurred(depth, random.uniform(0.5, 5))
    depth += np.float32(random.uniform(0, 0.12) ** 2) * _noise(
        side, random.integers(20, 120), random
    )
    return np.clip(depth, 0, 1).astype(np.float32)


def _recolored(picture: np.ndarray, random: Generator) -> np.ndarray:
    """The picture from another camera: its saturation, balance, tone curve and compression."""
    saturation = 0 if random.random() < 0.06 else random.uniform(0.6, 1.3)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * random.uniform(0.65, 1.15)
    picture = cv2.transform(picture, mixing * random.normal(1, 0.04 * (saturation > 0), (3, 1)))
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(random.normal(0, 0.2))
    picture = cv2.LUT(picture, np.rint(curve).astype(np.uint8))
    if random.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(50, 95))]
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
    return picture


def _noise(side: int, cells: int, random: Generator) -> np.ndarray:
    """Smooth noise, with so many independent values along 256 pixels."""
    values = random.standard_normal((1 + cells * side // 256,) * 2, np.float32)
    return cv2.resize(values, (side, side), interpolation=cv2.INTER_CUBIC)


def _warped(plane: np.ndarray, pixels: float, cells: int, random: Generator) -> np.ndarray:
    side, along = len(plane), np.arange(len(plane), dtype=np.float32)
    x, y = (at + np.float32(pixels) * _noise(side, cells, random) for at in (along, along[:, None]))
    return cv2.remap(plane, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _blurred(plane: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(plane, (2 * int(2.5 * sigma) + 1,) * 2, sigma)


def _steeper(probability: np.ndarray, gain: float) -> np.ndarray:
    return np.clip(0.5 + gain * (probability - 0.5), 0, 1)
