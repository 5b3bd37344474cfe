"""The parts that a scene can have. Each is described here, and nowhere else."""

from typing import NamedTuple

DIMS = ("s", "t", "focus", "y", "x", "channel")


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
    "alpha": Role((), 1),  # of the all-in-focus picture
}
SERIES = tuple(name for name, role in ROLES.items() if role.axes)
PICTURES = tuple(name for name, role in ROLES.items() if role.channels == 3)


def channels_of(role: str) -> int:
    """A saliency map, which is no part of a scene, has one channel too."""
    return ROLES[role].channels if role in ROLES else 1
