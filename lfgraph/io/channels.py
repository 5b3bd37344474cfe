"""Pictures have three channels; depth maps and masks have one."""

import numpy as np

from lfgraph.core.errors import InputError

GREY_TOLERANCE = 0.04  # of the brightest value: what JPEG adds to a grey picture's channels


def channels_of(role: str) -> int:
    return 1 if role in ("depth", "mask", "map") else 3


def with_channels(frame: np.ndarray, role: str, origin: object) -> np.ndarray:
    """A frame as (y, x, channel), without any alpha or weight channel."""
    frame = np.atleast_3d(frame)
    frame = frame[..., :3] if frame.shape[2] >= 3 else frame[..., :1]
    if channels_of(role) == 3:
        return frame if frame.shape[2] == 3 else np.repeat(frame, 3, axis=2)
    if frame.shape[2] == 1:
        return frame
    brightest = frame.max(axis=2, keepdims=True)
    if role != "mask":
        spread = np.mean(brightest - frame.min(axis=2, keepdims=True))
        if spread > GREY_TOLERANCE * brightest.max():
            raise InputError(f"{origin}: the {role} is in colour; export its values as grey.")
    return brightest
