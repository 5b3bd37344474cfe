"""From a mask whose outline is about right to an opacity and the object's own colours.

Beside the outline, the colours of the object and of the background are estimated from pixels that
are sure. Where those two differ by more than they vary, a pixel's colour decides its side.
"""

import cv2
import numpy as np

from lfgraph.image.scaling import resize
from lfgraph.nodes.dims import Array

DOUBT = 1 / 160  # of the long side: how far a mask's outline may be from the true one
MODEL_SIDE = 800  # the two colours vary slowly, and are estimated at this size
NOISE = 3 * 8**2  # the variance of colour, summed over the channels, that any surface has


def matted(picture: Array, mask: Array) -> tuple[Array, Array]:
    """Colours and opacity, both in 8 bits."""
    colors, alpha = picture.copy(), mask * np.uint8(255)
    if not mask.any() or mask.all():
        return colors, alpha
    doubt = max(1.5, DOUBT * max(mask.shape))
    left, top, width, height = cv2.boundingRect(alpha)
    margin = round(8 * doubt)
    box = np.s_[
        max(top - margin, 0) : top + height + margin, max(left - margin, 0) : left + width + margin
    ]
    scale = min(1, MODEL_SIDE / max(mask.shape))
    colors[box], alpha[box] = _matted(picture[box], mask[box], doubt, scale)
    return colors, alpha


def _matted(picture: Array, mask: Array, doubt: float, scale: float) -> tuple[Array, Array]:
    shape = tuple(max(2, round(side * scale)) for side in mask.shape)
    small, inside = (
        resize(picture, shape).astype(np.float32),
        resize(mask.astype(np.float32), shape),
    )
    # It runs from -1 to 1 across the band of doubt, and rounds off the mask's steps.
    side = 2 * cv2.GaussianBlur(inside, (0, 0), doubt * scale / 2) - 1
    fore, back = (_surface(small, sign * side, doubt * scale) for sign in (1, -1))
    wide = 2 * cv2.GaussianBlur(inside, (0, 0), doubt * scale) - 1
    band = np.nonzero(np.abs(resize(wide, mask.shape)) < 0.995)
    fore, back, seen = _at(fore, band, mask.shape), _at(back, band, mask.shape), picture[band]

    apart = fore[:, :3] - back[:, :3]
    squared = np.einsum("pc,pc->p", apart, apart)
    share = np.clip(np.einsum("pc,pc->p", seen - back[:, :3], apart) / (squared + 1), 0, 1)
    trust = squared / (squared + fore[:, 3] + back[:, 3] + NOISE)
    lead = resize(side, mask.shape).copy()
    lead[band] += 1.5 * trust * (2 * share - 1) * (1 - lead[band] ** 4)
    softness = max(0.7, doubt / 10)  # px
    lead = cv2.GaussianBlur(lead, (0, 0), softness)
    covered = cv2.GaussianBlur(np.clip(0.5 + lead * (doubt / 3), 0, 1), (0, 0), softness)
    alpha = np.clip(2 * covered - 0.8, 0, 1)  # a little inside, where the object's colour prevails
    alpha, colors = cv2.convertScaleAbs(alpha, alpha=255), picture.copy()
    spill = (alpha[band] < 255) * (1 - share)  # of the background's colour
    colors[band] = np.clip(seen + spill[:, None] * apart + 0.5, 0, 255)
    return colors, alpha


def _surface(picture: Array, side: Array, doubt: float) -> Array:
    """The mean colour of one side's nearest sure pixels, and its variance as a fourth channel."""
    weight = np.clip(side, 0, 1) ** 16 + np.float32(1e-4) * (side > 0)
    moments = np.dstack([picture, np.einsum("yxc,yxc->yx", picture, picture)]) * weight[..., None]
    total, mass = (
        cv2.GaussianBlur(part, (0, 0), doubt)
        + np.float32(0.01) * cv2.blur(part, (round(8 * doubt) | 1,) * 2)
        for part in (moments, weight)
    )
    total /= np.maximum(mass, 1e-12)[..., None]
    total[..., 3] = np.maximum(
        total[..., 3] - np.einsum("yxc,yxc->yx", total[..., :3], total[..., :3]), 0
    )
    return total


def _at(planes: Array, places: tuple[Array, ...], shape: tuple[int, ...]) -> Array:
    """Some pixels of planes that are enlarged one at a time."""
    return np.stack([resize(plane, shape)[places] for plane in cv2.split(planes)], axis=1)
