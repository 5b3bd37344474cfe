"""The contents of a picture file, according to its metadata."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from lfgraph.io.formats.header import Header
from lfgraph.scenes.frames import DepthScale

#: "frames" are of unspecified kind. In an "album", only the first picture is used by default.
Arrangement = Literal["frames", "album", "eyes", "row", "focus", "time"]


class Depth(NamedTuple):
    """An embedded depth map. `near` is one of `depth_values.KINDS`, if the file states it."""

    number: int
    near: str | None = None
    scale: DepthScale | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()


class Contents(NamedTuple):
    """The images of a file, by their numbers.

    Attributes
    ----------
    pictures
        The images that make up the scene. Stereo pairs and rows of views run from left to right.
    others
        Further pictures, such as later points in time.
    unused
        A short description of each remaining item, such as a matte or a render pass.
    values
        The image to read as a mask or a map, if decoding the picture alters the stored values.
    """

    pictures: Sequence[int] = (0,)
    arrangement: Arrangement = "frames"
    depth: Depth | None = None
    others: Sequence[int] = ()
    unused: Sequence[str] = ()
    warnings: Sequence[str] = ()
    values: int | None = None
    header: Header | None = None  # of its only picture, so that the file is opened once
