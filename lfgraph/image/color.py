"""Colour management with Little CMS. A profile is an RGB ICC profile's bytes, or None for sRGB.

Conversions use the relative colorimetric intent, so colours within both gamuts are preserved.
"""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

#: The CIE (x, y) chromaticities of red, green, blue and white.
Chromaticities = Sequence[float]
_D65 = (0.3127, 0.3290)
REC_709 = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65)
ADOBE_RGB = (0.64, 0.33, 0.21, 0.71, 0.15, 0.06, *_D65)

_RAMP = np.linspace(0, 1, 1024, dtype=np.float32)
_RELATIVE_COLORIMETRIC, _BLACK_POINT_COMPENSATION = 1, 0x2000
_SPACE, _DATE = slice(16, 20), slice(24, 36)  # in a profile's header


def to_srgb(pixels: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert RGB (..., 3) to sRGB of the same dtype: uint8, uint16, or floats in [0, 1]."""
    if profile is None or _is_srgb(profile):
        return pixels
    return _converted(pixels, profile, _srgb())


def cmyk_to_srgb(inks: np.ndarray, profile: bytes | None) -> np.ndarray:
    """Convert CMYK (y, x, 4) to sRGB. Without a CMYK profile, each ink is an ideal filter."""
    if profile and profile[_SPACE] == b"CMYK":
        return _converted(inks, profile, _srgb(), "cmyk")
    import cv2

    paper = ~inks
    scale = 1 / np.iinfo(inks.dtype).max
    return np.dstack([cv2.multiply(paper[..., n], paper[..., 3], scale=scale) for n in range(3)])


@lru_cache(maxsize=32)
def rgb_profile(embedded: bytes | None) -> bytes | None:
    """The profile of a file's pixels after decoding to RGB. A damaged profile is ignored.

    Viewers ignore it too. A grey profile becomes the RGB profile with the same tone curve.
    """
    if not embedded or embedded[_SPACE] not in (b"RGB ", b"GRAY"):
        return None
    import imagecodecs

    try:
        if embedded[_SPACE] == b"GRAY":
            greys = _converted(_RAMP[:, None], embedded, _srgb(), "gray")[:, 1]
            return profile_of(REC_709, srgb_to_linear(greys))
        _is_srgb(embedded)
    except imagecodecs.CmsError:
        return None
    return embedded


def profile_of(chromaticities: Chromaticities, curve: np.ndarray | float) -> bytes:
    """A matrix profile. `curve` is a gamma, or linear light sampled evenly from 0 to 1."""
    import imagecodecs

    *primaries, white = ((x, y, 1.0) for x, y in np.reshape(chromaticities, (4, 2)).tolist())
    is_table = isinstance(curve, np.ndarray)
    made = imagecodecs.cms_profile(
        "rgb",
        whitepoint=white,
        primaries=[value for primary in primaries for value in primary],
        transferfunction=np.rint(np.clip(curve, 0, 1) * 65535).astype("u2") if is_table else None,
        gamma=None if is_table else float(curve),
    )
    # A fixed date, so that equal inputs give equal files.
    return (
        made[: _DATE.start] + np.array([2000, 1, 1, 0, 0, 0], ">u2").tobytes() + made[_DATE.stop :]
    )


def srgb_to_linear(values: np.ndarray) -> np.ndarray:
    """Decode sRGB values in [0, 1] to linear light (IEC 61966-2-1)."""
    return np.where(values <= 0.04045, values / 12.92, ((np.abs(values) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(light: np.ndarray) -> np.ndarray:
    """The inverse of `srgb_to_linear`. Light outside [0, 1] is clipped."""
    light = np.clip(light, 0, 1)
    return np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


@cache
def _srgb() -> bytes:
    import imagecodecs

    return imagecodecs.cms_profile("srgb")


@lru_cache(maxsize=32)
def _is_srgb(profile: bytes) -> bool:
    """Whether the profile is a variant of sRGB: no test colour changes by more than one level."""
    cube = np.indices((6, 6, 6), np.uint8).reshape(3, -1).T * np.uint8(51)
    cube = np.concatenate([cube, cube // 4 + 32, cube // 8])
    return bool(np.abs(_converted(cube, profile, _srgb()).astype(int) - cube).max() <= 1)


def _converted(pixels: np.ndarray, source: bytes, target: bytes, space: str = "rgb") -> np.ndarray:
    import imagecodecs

    is_native = pixels.dtype in (np.uint8, np.uint16, np.float32)
    rows = np.ascontiguousarray(pixels, None if is_native else np.float32)
    rows = rows.reshape(-1, *pixels.shape[-2:])
    converted = imagecodecs.cms_transform(
        rows[..., 0] if space == "gray" else rows,
        source,
        target,
        colorspace=space,
        outcolorspace="rgb",
        planar=False,
        intent=_RELATIVE_COLORIMETRIC,
        flags=_BLACK_POINT_COMPENSATION,
    )
    return converted.reshape(*pixels.shape[:-1], 3).astype(pixels.dtype, copy=False)
