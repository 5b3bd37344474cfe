"""ICC profiles for the ITU-T H.273 code points (CICP) of HEIC, AVIF and PNG, and PNG's gamma."""

from functools import cache, lru_cache

import numpy as np

from lfgraph.image.color import REC_709, profile_of, srgb_to_linear

CHROMATICITIES = {
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06, 0.3127, 0.3290),  # BT.601, 625 lines
    6: (0.630, 0.340, 0.310, 0.595, 0.155, 0.070, 0.3127, 0.3290),  # BT.601, 525 lines
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, 0.3127, 0.3290),  # BT.2020
    11: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.314, 0.351),  # DCI-P3
    12: (0.680, 0.320, 0.265, 0.690, 0.150, 0.060, 0.3127, 0.3290),  # Display P3
}
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_PQ, _HLG = 16, 18
# Diffuse white in HDR signals (ITU-R BT.2408). Highlights above it are clipped.
_PQ_WHITE_NITS, _HLG_WHITE_SIGNAL = 203, 0.75


@cache
def coded_profile(primaries: int, transfer: int) -> bytes | None:
    """The ICC profile for these code points, or None for sRGB.

    Video transfer curves and unspecified codes are treated as sRGB, as viewers treat them.
    """
    signal = np.linspace(0, 1, 1024)
    curve: np.ndarray | float
    if transfer == _PQ:
        curve = _pq_nits(signal) / _PQ_WHITE_NITS
    elif transfer == _HLG:
        curve = _hlg_light(signal) / _hlg_light(np.array(_HLG_WHITE_SIGNAL))
    elif transfer in _GAMMAS:
        curve = _GAMMAS[transfer]
    elif primaries in CHROMATICITIES:
        curve = srgb_to_linear(signal)
    else:
        return None
    return profile_of(CHROMATICITIES.get(primaries, REC_709), curve)


@lru_cache(maxsize=32)
def gamma_profile(gamma: float | None, points: tuple[float, ...] | None) -> bytes | None:
    """The ICC profile for a PNG's gAMA and cHRM, or None for sRGB and for impossible values.

    `gamma` is the exponent of encoding, and `points` are the chromaticities with white first.
    Writers mark sRGB by an exponent of 1 / 2.2.
    """
    space = (*points[2:], *points[:2]) if points and len(points) == 8 else REC_709
    if not all(0 < value < 1 for value in space) or np.allclose(space, REC_709, atol=0.005):
        space = REC_709
    if gamma and 0.1 < gamma < 10 and (space != REC_709 or abs(gamma - 1 / 2.2) > 0.01):
        return profile_of(space, 1 / gamma)
    return None if space == REC_709 else profile_of(space, srgb_to_linear(np.linspace(0, 1, 1024)))


def _pq_nits(signal: np.ndarray) -> np.ndarray:
    """The EOTF of SMPTE ST 2084."""
    power = signal ** (32 / 2523)
    ratio = np.maximum(power - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * power)
    return 10_000 * ratio ** (8192 / 1305)


def _hlg_light(signal: np.ndarray) -> np.ndarray:
    """The inverse OETF of ITU-R BT.2100."""
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper)
