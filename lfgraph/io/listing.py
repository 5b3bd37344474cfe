"""What a layout finds: scenes that are named but not yet opened."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NoReturn

from lfgraph.errors import InputError, unknown
from lfgraph.files.own_files import LEDGER, is_own
from lfgraph.files.place import PathLike, Place
from lfgraph.io.names import READABLE, ROLE_NAMES, in_order
from lfgraph.scenes.dataset import Capture
from lfgraph.scenes.scene import Part

LAYOUTS = ("views", "stack", "pictures", "tiles", "macropixels", "side-by-side")


@dataclass(frozen=True)
class Options:
    """What the user settles where the files do not."""

    layout: str | None = None
    grid: tuple[int, int] | None = None
    folders: Mapping[str, PathLike] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(unknown("layout", str(self.layout), LAYOUTS))
        if self.layout in ("tiles", "macropixels") and not self.grid:
            raise InputError(f"--layout {self.layout} needs --grid, such as --grid 9x9.")
        for role in self.folders.keys() - ROLE_NAMES.keys():
            raise InputError(unknown("role", role, ROLE_NAMES))

    @property
    def series_role(self) -> str | None:
        """The role of a series of frames, if the user has said."""
        return {"views": "views", "stack": "focal_stack"}.get(self.layout or "")


def grid_of(grid: str | Sequence[int]) -> tuple[int, int]:
    """Rows and columns, from "9x9" or (9, 9)."""
    text = "x".join(map(str, grid)) if isinstance(grid, tuple | list) else str(grid).lower()
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)
    if not match:
        raise InputError(f"a grid is ROWSxCOLUMNS, such as 9x9, not {grid}.")
    return int(match[1]), int(match[2])


def capture(name: str, layout: str, within: Place, *readers: Callable[[], Part]) -> Capture:
    return Capture(name, layout, readers, str(within))


def refusal(message: str) -> Callable[[], Part]:
    """A reader that fails, so that the fault stays with its own scene."""
    return partial(_refuse, message)


def _refuse(message: str) -> NoReturn:
    raise InputError(message)


@dataclass
class Found:
    """A layout's answer for one folder."""

    captures: list[Capture] = field(default_factory=list)
    unused: list[str] = field(default_factory=list)
    descend: list[Place] = field(default_factory=list)


#: What a run writes. It is no input, even where the output folder lies inside the input.
PRODUCTS = ("records", "maps", "arrays", "binary", "cutouts", "overlays", "altered", "fitted")


class Folder:
    """A listed folder: its readable files and its sub-folders, in natural order."""

    def __init__(self, place: Place) -> None:
        self.place = place
        listed = place.children(hidden=True)
        self.children = in_order(child for child in listed if not child.is_hidden)
        if place / LEDGER in listed:  # our own sheets and reports are no scenes
            ours = {entry.name for entry in (place / LEDGER).children()}
            self.children = [p for p in self.children if p.name not in ours or not is_own(p)]
        self.files = [p for p in self.children if not p.is_folder and p.suffix in READABLE]

    @cached_property
    def folders(self) -> list[Place]:
        folders = [place for place in self.children if place.is_folder]
        if any(p.name == "records" and (p / "setup").exists() for p in folders):
            return [place for place in folders if place.name not in PRODUCTS]
        return folders
