"""Classify numbered pictures as views, slices or separate scenes, by name and then by pixels."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.layouts import container, focal_stack, single_file, stereo, view_grid
from lfgraph.io.listing import Folder, Options, Search, source
from lfgraph.io.names import HEIF, PICTURES, by_template, numbers
from lfgraph.io.pictures import Page, pages_of, picture_frames, sampled_frames
from lfgraph.scenes import limits, resemblance, stacks
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import folded, parsed
from lfgraph.scenes.roles import SERIES
from lfgraph.scenes.scene import Part, merged

FEWEST_IN_SQUARE = 25  # views with one index, for their count to suggest a grid
MOST_VIEWS = limits.MAX_GRID_SIDE**2
ROW_REACH = 24  # views apart, at most, when a row is tested for parallax
#: Besides a role, a look may find stacks among other pictures, or pictures that are only alike.
RUNS, ALIKE, IN_A_ROW = "runs", "alike", "in a row"
_REMARKS = {
    ALIKE: Part(
        {},
        notes=(
            "it is like its neighbours, but they show no moving focus, so each is a scene; "
            "--layout stack or --grid ROWSxCOLUMNS would join them",
        ),
    ),
    IN_A_ROW: Part(
        {},
        warnings=(
            "it is read as a scene of its own, though its neighbours show sideways parallax; "
            "if they are a row of N views, give --grid 1xN",
        ),
    ),
}
_SCENE_OF = {
    "focal_stack": re.compile(r"(.*?)[_ -]+(?:[a-z]+[_ -]*)?\d+(?:\.\d+)?", re.IGNORECASE),
    "views": re.compile(r"(.+?)[_ -]+\d+[_ -]\d+"),
}
_HINTS = {
    "focal_stack": re.compile(r"(?<!all)(?<!all[_ -])(focus|focal)|slice"),
    "views": re.compile(r"input_cam|(?<![a-z])(view|sai)(?![a-z])"),
}


class Series(NamedTuple):
    """One scene's views or slices. `is_said` means that a name or the user gives their role."""

    name: str
    role: str
    files: Sequence[Place]
    is_said: bool = False

    def source(self, options: Options) -> Source:
        return source_of(self.files, self.role, options, self.is_said)


def found_in(
    place: Place, files: Sequence[Place], search: Search, have_depth: bool = False
) -> tuple[list[Series], dict[Place, Part | None]]:
    """The series among a folder's files, and the other numbered pictures, with any remark.

    Pictures that each `have_depth` may be views, but they are slices only if their names say so.
    """
    options = search.options
    if options.layout and not options.series_role:
        return [], {}
    pictures = [file for file in files if file.suffix in PICTURES - HEIF or options.layout]
    if members := [file for file in pictures if "__refocus_" in folded(file.stem)]:
        return _scenes(members, "focal_stack", is_said=True), {}
    if role := options.series_role or _said_by(place) or _said_by(place.parent):
        members = list(mostly_one_series(pictures))
        is_series = len(members) > 1 and len(pages_of(members[0])) == 1
        return _scenes(members, role, is_said=True) if is_series else [], {}

    found: list[Series] = []
    remarks: dict[Place, Part | None] = {}
    for group in by_template(pictures):
        if len(group) < (2 if 2 * len(group) > len(pictures) else stacks.SHORTEST_RUN):
            break
        answer = _kind_of(group, search, have_depth)
        if answer == RUNS:
            runs = (group[run.start : run.stop] for run in stacks.stacks_in(_sampled(group)))
            found += [Series(run[0].stem, "focal_stack", run) for run in runs]
        elif answer in SERIES and all(other.role == answer for other in found[:1]):
            found += _scenes(group, answer)
        if answer not in SERIES:
            remarks |= dict.fromkeys(group, _REMARKS.get(answer or ""))
    return found, remarks


def mostly_one_series(files: Sequence[Place]) -> Sequence[Place]:
    """The pictures whose names differ only in their numbers if they are the majority, else all."""
    longest = next(iter(by_template(files)), [])
    return longest if 2 * len(longest) > len(files) else files


def _said_by(folder: Place) -> str | None:
    role, rest = parsed(folder.name)
    return role if role in SERIES and set(rest) <= {"train", "test", "val"} else None


def _scenes(files: Sequence[Place], role: str, is_said: bool = False) -> list[Series]:
    return [Series(name, role, own, is_said) for name, own in by_scene(files, role).items()]


def _kind_of(files: Sequence[Place], search: Search, have_depth: bool) -> str | None:
    stem, count = folded(files[0].stem), len(files)
    hint = next((role for role, words in _HINTS.items() if words.search(stem)), None)
    cells = view_grid.two_indices(files) if len(numbers(stem)) > 1 else None
    may_be_square = math.isqrt(count) ** 2 == count and FEWEST_IN_SQUARE <= count <= MOST_VIEWS

    def look() -> str | None:
        if len(pages_of(files[0])) > 1:
            return None
        if search.options.grid or _are_views(files, hint, cells, may_be_square):
            return "views"
        return None if have_depth and not hint else _stacks_among(files, hint)

    form = (files[0].suffix, len(numbers(stem)), count >= FEWEST_IN_SQUARE, may_be_square)
    try:
        return search.settled((*form, hint, bool(cells), have_depth), look)
    except InputError:  # a damaged file fails its own scene later
        return "views" if cells else hint


def _are_views(
    files: Sequence[Place], hint: str | None, cells: list[view_grid.Cell] | None, is_square: bool
) -> bool:
    if cells and hint != "focal_stack" and _are_a_grid(files, cells):
        return True
    if hint == "views":
        first = _first_scene(files)
        return _show_one_scene(first) and (bool(cells) or _may_be_views(first))
    is_row = len(numbers(files[0].stem)) > 1 and view_grid.is_middle_row(files)
    if not (is_square or is_row) or _first_scene(files) != files:
        return False
    return _show_one_scene(files) and (is_row or view_grid.moves_as_a_square(files))


def _may_be_views(files: Sequence[Place]) -> bool:
    """Whether a row shows parallax. A square or a long series is checked when it is read."""
    count = len(files)
    if count > view_grid.LONGEST_ROW or math.isqrt(count) ** 2 == count:
        return True
    return resemblance.may_end_a_row(*resemblance.greys(_sampled(files), (0, count - 1)))


def _stacks_among(files: Sequence[Place], hint: str | None) -> str | None:
    first = _first_scene(files)
    if len(first) < 2 or not any(_related(first, [0, *resemblance.pair_starts(len(first))])):
        return None
    frames = _sampled(first)
    runs = stacks.stacks_in(frames)
    if runs == [range(len(first))] or (hint and not runs and stacks.may_be_a_stack(frames)):
        return "focal_stack"
    if runs and first == files:
        return RUNS
    ends = resemblance.greys(frames, (0, min(len(first) // 2, ROW_REACH)))
    return IN_A_ROW if len(first) > 2 and resemblance.show_parallax(*ends) else ALIKE


def _are_a_grid(files: Sequence[Place], cells: list[view_grid.Cell]) -> bool:
    """Whether two indices number views. They could also be (scene, slice) or (eye, time)."""
    at, middle = dict(zip(cells, files, strict=True)), sorted(cells)[len(cells) // 2]
    lines = [[file for cell, file in at.items() if cell[axis] == middle[axis]] for axis in (0, 1)]
    if not all(_show_one_scene(line) for line in lines if len(line) > 1):
        return False
    if min(map(len, lines)) == 2 and view_grid.moves_as_a_grid(files, cells) is False:
        return False
    # Cameras need not be aligned, but the two indices cannot both move the scene the same way.
    ends = (resemblance.greys(_sampled(own), (0, min(2, len(own) - 1))) for own in lines)
    flows = np.array([resemblance.parallax(*pair) for pair in ends])
    return not (flows > np.maximum(3 * flows[:, ::-1], 1)).all(axis=0).any()


def _first_scene(files: Sequence[Place]) -> list[Place]:
    """The files of one scene, if their names start with their scenes', and otherwise all."""
    return max(list(by_scene(files, "focal_stack").values())[:3], key=len)


def _show_one_scene(files: Sequence[Place]) -> bool:
    starts = resemblance.pair_starts(len(files)) if len(files) > 1 else []
    return resemblance.mostly([*_related(files, starts)])


def _sampled(files: Sequence[Place]) -> Frames:
    """The series as a stack would have it, so that opening one finds its thumbnails cached."""
    return sampled_frames([Page(file) for file in files], "focal_stack")


def _related(files: Sequence[Place], starts: Sequence[int]) -> Iterator[bool]:
    """For some of the pictures, whether the next has the same size and shows the same scene."""
    frames = _sampled(files)
    return (
        len({picture_frames([Page(file)], "views").shape for file in files[at : at + 2]}) == 1
        and resemblance.are_related(*resemblance.greys(frames, [at, at + 1]))
        for at in starts
    )


def by_scene(files: Sequence[Place], role: str) -> dict[str, list[Place]]:
    """Group the files of several scenes in one folder by the prefix of their names."""
    if (
        role == "views"
        and (cells := view_grid.two_indices(files))
        and len(set(cells)) == len(files)
    ):
        starts = {match[1] if (match := _SCENE_OF[role].fullmatch(f.stem)) else "" for f in files}
        return {starts.pop() if len(starts) == 1 else "": list(files)}
    groups: dict[str, list[Place]] = defaultdict(list)
    spelling: dict[str, str] = {}
    for file in files:
        name = match[1] if (match := _SCENE_OF[role].fullmatch(file.stem)) else ""
        groups[spelling.setdefault(folded(name), name)].append(file)
    if "" in groups or 2 * len(groups) > len(files):  # the prefixes are not scene names
        return {"": list(files)}
    return dict(groups)


def source_of(files: Sequence[Place], role: str, options: Options, is_said: bool = True) -> Source:
    """The source of a series. A stack is verified on opening, unless the user named it as one."""
    if len(files) == 1:
        return single_file.in_role(files[0], role, options)
    if role == "views":
        return source(role, _read, files, view_grid.read, options)
    return source(role, _read, files, focal_stack.read, is_said or bool(options.layout))


def pair_source(files: Sequence[Place], is_named: bool = True) -> Source:
    """The source of a stereo pair. `is_named` means that the first file is the left eye's."""
    return source("views", _read, files, stereo.read, is_named)


def _read(files: Sequence[Place], read: Callable[..., Part], *more: object) -> Part:
    """Read a series. Unused contents, such as embedded depth, are noted for the first file."""
    return merged([read(files, *more), container.left_out(files[0])])


def read_folder(place: Place, role: str, options: Options) -> Part:
    """List and read a folder that is known to hold one scene's views or slices."""
    folder = Folder(place)
    if not folder.files:
        raise InputError(f"{place}/: it holds no {role.replace('_', ' ')}.")
    chosen = mostly_one_series(folder.files)
    part = source_of(chosen, role, options).read()
    if others := [entry.name for entry in folder.children if entry not in {*chosen}]:
        return replace(part, notes=(*part.notes, f"not used in {place.name}/: {some(others)}"))
    return part
