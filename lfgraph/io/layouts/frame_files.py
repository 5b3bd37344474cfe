"""Frames along one axis of one file, which may be slices, views, a clip or unrelated pictures."""

import math
from contextlib import suppress

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.listing import Options
from lfgraph.scenes import limits
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Part
from lfgraph.scenes.sequences import cells_of, confirmed

CHOICES = (
    "say what they are with --layout pictures, --layout stack, "
    "or --layout views --grid ROWSxCOLUMNS"
)


def series_in(file: Place, frames: Frames, options: Options) -> Part:
    """Classify frames as a square grid (by parallax) or a stack (no motion), unless options say."""
    grid = options.grid
    if options.layout == "stack":
        limits.check_slices(str(file), len(frames))
        return Part({"focal_stack": frames})
    if grid and math.prod(grid) == len(frames):
        return Part({"views": frames}, cells_of(*grid))
    if grid is None and options.layout != "views":
        return confirmed(str(file), frames, CHOICES)
    with suppress(InputError):
        if grid is None and (part := confirmed(str(file), frames, CHOICES)).grid:
            return part
    raise InputError(
        f"{file}: its {len(frames)} frames need a --grid ROWSxCOLUMNS with that many views."
    )
