"""Convert a frame to its role's channels: three for pictures, one for depth maps and masks."""

from functools import reduce

import numpy as np

from lfgraph.errors import InputError
from lfgraph.image.scaling import UNLABELLED
from lfgraph.scenes.roles import channels_of

GREY_TOLERANCE = 0.04  # fraction of the brightest value; the chroma noise of a grey JPEG
COLOR_STEP = 0.15  # fraction of the brightest value; closer colours in a mask are one label
BAND_ROWS = 256  # rows converted to floats at a time
VOID = (224, 224, 192)  # PASCAL VOC's colour for pixels that have no label


def with_channels(
    frame: np.ndarray, role: str, origin: object, has_alpha: bool = False
) -> np.ndarray:
    """Convert a frame to (y, x, channel). A second or fourth channel is alpha or a weight."""
    frame = np.atleast_3d(frame)
    colors, alpha = frame[..., : 3 if frame.shape[2] > 2 else 1], None
    if has_alpha and frame.shape[2] in (2, 4) and frame[..., -1].min() < frame[..., -1].max():
        alpha = frame[..., -1:]
    if role == "alpha" and has_alpha:
        opaque = 1 if frame.dtype.kind == "f" else np.iinfo(frame.dtype).max
        return np.full_like(colors[..., :1], opaque) if alpha is None else alpha
    if channels_of(role) == 3:
        if alpha is not None:
            colors = _on_mean_color(colors, alpha)
        return colors if colors.shape[2] == 3 else np.repeat(colors, 3, axis=2)
    if alpha is not None and role == "depth":
        colors = colors * (alpha > 0)
    elif alpha is not None:
        return np.minimum(_across(np.maximum, colors), alpha) if _is_drawn(colors, alpha) else alpha
    if colors.shape[2] == 1:
        return colors
    brightest = _across(np.maximum, colors)
    tint = np.nan_to_num(brightest - _across(np.minimum, colors))
    if role == "mask" and colors.dtype == np.uint8 and (void := _void(colors, brightest)).any():
        return np.where(void, np.uint8(UNLABELLED), brightest > 0)
    if role == "mask" and np.mean(tint > 2 * COLOR_STEP * brightest.max()) > 1e-4:
        return _labelled(colors)[..., None] * brightest.max()
    if role != "mask" and tint.mean() > GREY_TOLERANCE * np.nanmax(brightest):
        raise InputError(f"{origin}: the {role} is in colour; export its values as grey.")
    return brightest


def _across(function: np.ufunc, colors: np.ndarray) -> np.ndarray:
    """Reduce across channels. NumPy's own reduction is ten times slower on so short an axis."""
    return reduce(function, np.moveaxis(colors, 2, 0))[..., None]


def _on_mean_color(colors: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Composite over the mean visible colour, so that transparent pixels do not affect the map."""
    top, is_visible = np.float32(alpha.max()), alpha[..., 0] > 0
    planes = np.moveaxis(colors, 2, 0)
    ground = np.array([plane.mean(dtype=float, where=is_visible) for plane in planes], np.float32)
    result = np.empty(colors.shape, colors.dtype)
    for start in range(0, len(colors), BAND_ROWS):
        rows = slice(start, start + BAND_ROWS)
        share = alpha[rows] / top
        result[rows] = colors[rows] * share + (1 - share) * ground
    return result


def _void(colors: np.ndarray, brightest: np.ndarray) -> np.ndarray:
    """The unlabelled pixels of a mask in PASCAL VOC's palette, whose other colours are darker."""
    void = _across(np.logical_and, colors == np.array(VOID, np.uint8))
    return void if np.array_equal(void, brightest > VOID[2]) else np.zeros_like(void)


def _is_drawn(colors: np.ndarray, alpha: np.ndarray) -> bool:
    """Whether the opaque pixels form a black-and-white mask, so that alpha is only a margin."""
    opaque = colors[alpha[..., 0] == alpha.max()]
    black, white = (np.mean(np.all(opaque == end, axis=1)) for end in (0, alpha.max()))
    return bool(min(black, white) > 0.002 and black + white > 0.95)


def _labelled(colors: np.ndarray) -> np.ndarray:
    """The foreground of a colour mask. Its background is black, or else the border's colour."""
    values, step = colors.astype(np.float32), COLOR_STEP * float(colors.max())
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    ground = 0 if np.mean(border.max(axis=1) < step) > 0.05 else np.median(border, axis=0)
    return np.abs(values - ground).max(axis=2) > step
