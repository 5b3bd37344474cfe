"""What a picture file says that it holds."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lfgraph.scenes.frames import DepthScale

#: "frames" are of no stated kind. In an "album", the first picture stands for the file.
Arrangement = Literal["frames", "album", "eyes", "row", "focus", "time"]


class Depth(NamedTuple):
    """An embedded depth map. `near` is one of `depth_values.KINDS`, if the file says."""

    number: int
    near: str | None = None
    scale: DepthScale | None = None
    notes: tuple[str, ...] = ()


class Contents(NamedTuple):
    """The images of a file, by their numbers.

    Attributes
    ----------
    pictures
        Those that make the scene. Eyes and rows of views run from left to right.
    others
        Further pictures, such as later points in time.
    unused
        A few words on each remaining thing, such as a matte or a render pass.
    values
        The image to read for a mask or a map, where the picture's values are not the stored ones.
    """

    pictures: Sequence[int] = (0,)
    arrangement: Arrangement = "frames"
    depth: Depth | None = None
    others: Sequence[int] = ()
    unused: Sequence[str] = ()
    warnings: Sequence[str] = ()
    values: int | None = None
