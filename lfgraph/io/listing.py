"""State shared by the layouts: the user's options, folder listings and the scenes found so far."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn, TypeVar

from lfgraph.errors import InputError, unknown
from lfgraph.files.own_files import LEDGER, is_own
from lfgraph.files.place import PathLike, Place
from lfgraph.files.run_marker import MARKER, names_of_run
from lfgraph.io.names import READABLE, in_order
from lfgraph.scenes.dataset import Capture, Source
from lfgraph.scenes.roles import ASIDE, TRUTHS, WORDS
from lfgraph.scenes.scene import Part, merged

T = TypeVar("T")

LAYOUTS = ("views", "stack", "pictures", "tiles", "macropixels", "side-by-side")
#: Aliases that `--folder` accepts, in addition to the roles' own names.
OPTION_ROLES = {"picture": "all_focus"}
MOSAICS = ("tiles", "macropixels")
MOST_LOOKS = 6  # at files of one form, so that a large data set is listed without its pixels
_LITTER = ("thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class Options:
    """The user's choices for inputs whose layout is ambiguous."""

    layout: str | None = None
    grid: tuple[int, int] | None = None
    folders: Mapping[str, PathLike] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.layout not in (None, *LAYOUTS):
            raise InputError(unknown("layout", str(self.layout), LAYOUTS))
        if self.layout in MOSAICS and not self.grid:
            raise InputError(f"--layout {self.layout} needs --grid, such as --grid 9x9.")
        roles = {*WORDS, *TRUTHS, *OPTION_ROLES} - {ASIDE}
        if strange := self.folders.keys() - roles:
            raise InputError(unknown("role", min(strange), roles))

    @property
    def series_role(self) -> str | None:
        """The role of a series of frames, if the user specified it."""
        return {"views": "views", "stack": "focal_stack"}.get(self.layout or "")


def grid_of(grid: str | Sequence[int]) -> tuple[int, int]:
    """Rows and columns, from "9x9" or (9, 9)."""
    text = "x".join(map(str, grid)) if isinstance(grid, tuple | list) else str(grid).lower()
    match = re.fullmatch(r"([1-9]\d*)x([1-9]\d*)", text)
    if not match:
        raise InputError(f"a grid is ROWSxCOLUMNS, such as 9x9, not {grid}.")
    return int(match[1]), int(match[2])


class Folder:
    """A listed folder, in natural order and without what lfgraph itself wrote there."""

    def __init__(self, place: Place) -> None:
        self.place, listed = place, place.children(hidden=True)
        self.names = {child.name for child in listed}
        ours = names_of_run(place) if MARKER.partition("/")[0] in self.names else set()
        if LEDGER in self.names:
            ours |= {e.name for e in (place / LEDGER).children() if is_own(place / e.name)}
        self.children = in_order(
            p for p in listed if not (p.is_hidden or p.name in ours or p.name.lower() in _LITTER)
        )
        self.files = [p for p in self.children if not p.is_folder and p.suffix in READABLE]
        self.folders = [place for place in self.children if place.is_folder]


@dataclass
class Search:
    """The state of one walk through the inputs. Listed files that no scene reads are unused."""

    options: Options
    captures: list[Capture] = field(default_factory=list)
    listed: dict[Place, Folder] = field(default_factory=dict)
    reasons: dict[Place, str] = field(default_factory=dict)
    answers: dict[object, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def settled(self, form: object, look: Callable[[], T]) -> T:
        """Look at some pixels, unless the looks at earlier files of this form have all agreed."""
        earlier = self.answers[form]
        if len(earlier) < MOST_LOOKS or any(answer != earlier[0] for answer in earlier):
            earlier.append(look())
        return earlier[-1]

    def folder(self, place: Place) -> Folder:
        if place not in self.listed:
            self.listed[place] = Folder(place)
        return self.listed[place]

    def entries(self, place: Place) -> tuple[list[Place], list[Place]]:
        """A folder's files and sub-folders; none if it is unreadable, as its own walk reports."""
        with suppress(InputError, OSError):
            if place.suffix != ".zarr":
                return self.folder(place).files, self.folder(place).folders
        return [], []

    def add(
        self, name: str, layout: str, within: Place, *sources: Source, warnings: Sequence[str] = ()
    ) -> None:
        self.captures.append(Capture(name, layout, sources, str(within), tuple(warnings)))

    def unused(self) -> list[str]:
        """A line for each entry of a listed folder that no scene reads, with any reason."""
        used = {place for capture in self.captures for place in capture.places()}
        walked = {place for place, folder in self.listed.items() if folder.names}
        lines, covered = [], used | self.reasons.keys()
        for place, folder in self.listed.items():
            if place in covered or place.parent in covered:  # all of it is read, or reported
                covered.add(place)
                continue
            for child in folder.children:
                if child not in used and (child not in walked or child in self.reasons):
                    name = f"{child}/" if child.is_folder else str(child)
                    lines.append(f"{name} {self.reasons.get(child, '')}".rstrip())
        return lines


def refusal(message: str, *places: Place) -> Source:
    """A source that raises when it is read, so that the error affects only its own scene."""
    return Source(None, places, partial(_refuse, message))


def source(
    role: str | None, read: Callable[..., Any], files: Place | Sequence[Place], *more: Any
) -> Source:
    """A source that calls `read(files, *more)`. `role` is None if it depends on the content."""
    return Source(
        role, (files,) if isinstance(files, Place) else tuple(files), partial(read, files, *more)
    )


def remarked(plain: Source, remark: Part) -> Source:
    """A source that also gives the notes and warnings of `remark`."""
    return plain._replace(read=partial(_with_remark, plain.read, remark))


def _with_remark(read: Callable[[], Part], remark: Part) -> Part:
    return merged([read(), remark])


def _refuse(message: str) -> NoReturn:
    raise InputError(message)
