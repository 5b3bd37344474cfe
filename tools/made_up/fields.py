"""Random planes and shapes, at the fusion's size."""

import cv2
import numpy as np

from lfgraph.image.scaling import resize
from lfgraph.network.sizes import FUSION_SIDE as SIDE

Array = np.ndarray
Random = np.random.Generator

LARGE = 3 * SIDE  # the side of a picture that a light field may be rendered from

#: Each pixel's row and column, in [0, 1].
ROW, COLUMN = (np.indices((SIDE, SIDE), np.float32) + 0.5) / SIDE


def noise(random: Random, cells: int, columns: int | None = None, side: int = SIDE) -> Array:
    """Smooth noise with a spread of about 1, which varies `cells` times from top to bottom."""
    values = random.standard_normal((cells, columns or cells), np.float32)
    return cv2.resize(values, (side, side), interpolation=cv2.INTER_CUBIC)


def log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def blurred(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane, (0, 0), sigma)


def grown(plane: Array, pixels: int) -> Array:
    """Dilated by that many pixels, or eroded if it is negative."""
    window = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * abs(pixels) + 1,) * 2)
    return (cv2.dilate if pixels > 0 else cv2.erode)(plane, window)


def over(back: Array, front: Array | float, alpha: Array) -> Array:
    """Alpha compositing, of planes or of pictures. The result has the size of `back`."""
    if back.ndim == 2:
        return back + alpha * (front - back)
    back, alpha = np.asarray(back, np.float32), np.asarray(alpha, np.float32)
    if np.ndim(front) < 3:
        front = np.full(back.shape, front, np.float32)
    front = resize(np.asarray(front, np.float32), back.shape[:2])
    if alpha.shape != back.shape[:2]:  # its edges stay about a pixel wide
        top = float(alpha.max())
        alpha = np.clip(2.5 * (resize(alpha, back.shape[:2]) - top / 2) + top / 2, 0, top)
    return cv2.blendLinear(front, back, alpha, 1 - alpha)


def blob(random: Random, row: float, column: float, radius: float) -> Array:
    """The opacity of a rounded shape, or of a box."""
    stretch = log_uniform(random, 0.75, 1.33)
    down, across = (ROW - row) * stretch, (COLUMN - column) / stretch
    if random.random() < 0.2:
        inside = radius - np.maximum(np.abs(down), np.abs(across))
    else:
        angle, depth = np.arctan2(down, across), random.uniform(0, 0.18)
        waves = (
            random.uniform(0, depth) * np.sin(n * angle + random.uniform(0, 7))
            for n in random.integers(2, 7, 3).tolist()
        )
        inside = radius * (1 + sum(waves)) - np.hypot(down, across)
    return np.clip(inside * SIDE + 0.5, 0, 1)


def pieces(inside: Array, least: int = 12) -> list[Array]:
    """The connected parts of a boolean plane that have at least that many pixels."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    return [labels == label for label in range(1, count) if stats[label, 4] >= least]


def logits_around(random: Random, alpha: Array, inside: float, outside: float = -15) -> Array:
    """Log-odds like those that the colour network gives a shape."""
    soft = blurred(alpha, random.uniform(0.7, 2))
    wobble = random.uniform(0, 2) * noise(random, int(random.integers(4, 14)))
    return outside + (inside - outside) * np.minimum(1.15 * soft, 1) + wobble
