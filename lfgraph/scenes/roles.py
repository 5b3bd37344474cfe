"""The parts that a scene can have. Each is described here, and nowhere else."""

from typing import NamedTuple

import numpy as np

from lfgraph.errors import InputError

DIMS = ("s", "t", "focus", "y", "x", "channel")
GREY_TOLERANCE = 0.04  # of the brightest value: what JPEG adds to a grey picture's channels


class Role(NamedTuple):
    """`axes` are those along which a role has several frames. Pictures have three channels."""

    axes: tuple[str, ...]
    channels: int

    @property
    def dims(self) -> tuple[str, ...]:
        """Those of the role in a store and in xarray, where views and stacks have all six."""
        return DIMS if self.axes else DIMS[3 : 6 if self.channels == 3 else 5]


#: In the order in which they stand for the whole light field.
ROLES = {
    "views": Role(("s", "t"), 3),
    "focal_stack": Role(("focus",), 3),
    "all_focus": Role((), 3),
    "depth": Role((), 1),
    "mask": Role((), 1),
}
SERIES = tuple(name for name, role in ROLES.items() if role.axes)
PICTURES = tuple(name for name, role in ROLES.items() if role.channels == 3)


def channels_of(role: str) -> int:
    """A saliency map, which is no part of a scene, has one channel too."""
    return ROLES[role].channels if role in ROLES else 1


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
