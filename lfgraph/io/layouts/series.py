"""Classify numbered pictures as views, slices or separate scenes, by name and then by pixels."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.layouts import container, focal_stack, single_file, stereo, view_grid
from lfgraph.io.layouts.frame_files import CHOICES
from lfgraph.io.listing import Folder, Options, Search, source
from lfgraph.io.names import PICTURES, numbers, template
from lfgraph.io.pictures import Page, picture_frames, sampled_frames
from lfgraph.scenes import resemblance
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import folded, parsed
from lfgraph.scenes.scene import Part, merged

LONGEST_STACK = 24  # slices, unless the file names say that it is a stack
MOST_LOOKS = 6  # once this many similarly named series agree, the rest are not opened
ALIKE = "alike"
_SCENE_OF = {
    "focal_stack": re.compile(r"(.*?)[_ -]+(?:[a-z]+[_ -]*)?\d+(?:\.\d+)?", re.IGNORECASE),
    "views": re.compile(r"(.+?)[_ -]+\d+[_ -]\d+"),
}
_HINTS = {
    "focal_stack": re.compile(r"(?<!all)(?<!all[_ -])(focus|focal)|slice"),
    "views": re.compile(r"input_cam|(?<![a-z])(view|sai)(?![a-z])"),
    "clip": re.compile(r"frame"),
}


def longest(files: Sequence[Place]) -> list[Place]:
    """The largest set of pictures whose names differ only in their numbers."""
    groups = defaultdict(list)
    for file in files:
        if file.suffix in PICTURES:
            groups[template(file.stem)].append(file)
    return max(groups.values(), key=len, default=[])


def role_of(files: Sequence[Place], search: Search) -> str | None:
    """Classify a series as "views", "focal_stack", or None for separate pictures."""
    if search.options.layout or search.options.grid:
        return search.options.series_role or (None if search.options.layout else "views")
    stem, cells = folded(files[0].stem), view_grid.two_indices(files)
    hint = next((role for role, words in _HINTS.items() if words.search(stem)), None)
    is_long = len(files) > LONGEST_STACK
    form = (
        hint,
        len(numbers(stem)),
        bool(cells),
        is_long,
        math.isqrt(len(files)) ** 2 == len(files) and is_long,
    )
    earlier = search.series_seen[form]
    if len(earlier) < MOST_LOOKS or len({*earlier}) > 1:
        try:
            earlier.append(_look(files, hint, cells))
        except InputError:  # a damaged file fails its own scene later
            if cells:
                return "views"
            return None if hint == "clip" else hint
    if earlier[-1] != ALIKE:
        return earlier[-1]
    if hint == "clip" or parsed(files[0].parent.name).role == "all_focus":
        return None
    raise InputError(
        f"{files[0].parent}/: these pictures are alike, but neither change their focus nor move as "
        f"a grid of views does; {CHOICES}."
    )


def _look(
    files: Sequence[Place], hint: str | None, cells: list[tuple[int, int]] | None
) -> str | None:
    if cells and hint != "focal_stack":
        # Check both indices, since they could also be (scene, slice) or (scene, take).
        at, (row, column) = dict(zip(cells, files, strict=True)), sorted(cells)[len(cells) // 2]
        lines = ([f for c, f in at.items() if c[axis] == (row, column)[axis]] for axis in (0, 1))
        if all(_show_one_scene(line) for line in lines if len(line) > 1):
            return "views"
    first = max(list(by_scene(files, "focal_stack").values())[:3], key=len)
    if len(first) < 2 or not _show_one_scene(first):
        return None
    if hint == "views" or (len(first) == len(files) and view_grid.is_middle_row(files)):
        return "views"
    if hint == "focal_stack":
        return hint
    is_short = len(first) <= LONGEST_STACK
    if not is_short and len(first) == len(files) and view_grid.moves_as_a_square(files):
        return "views"
    if not _have_one_size(first[0], first[len(first) // 2], first[-1]):
        return None
    frames = _sampled(first)
    if resemblance.is_a_stack(frames):
        return "focal_stack"
    is_alike = resemblance.mostly(
        [resemblance.are_aligned(*pair) for pair in resemblance.neighbors(frames)]
    )
    return ALIKE if is_alike and len(first) == len(files) else None


def _sampled(files: Sequence[Place]) -> Frames:
    """The series as a stack would have it, so that opening one finds its thumbnails cached."""
    return sampled_frames([Page(file) for file in files], "focal_stack")


def _have_one_size(*files: Place) -> bool:
    return len({picture_frames([Page(file)], "views").shape for file in files}) == 1


def _show_one_scene(files: Sequence[Place]) -> bool:
    frames = _sampled(files)
    return resemblance.mostly(
        [
            _have_one_size(*files[at : at + 2])
            and resemblance.are_related(*resemblance.greys(frames, [at, at + 1]))
            for at in resemblance.pair_starts(len(files))
        ]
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


def pair_source(files: Sequence[Place]) -> Source:
    """The source of a stereo pair, from the left and the right file."""
    return source("views", _read, files, stereo.read)


def _read(files: Sequence[Place], read: Callable[..., Part], *more: object) -> Part:
    """Read a series. Unused contents, such as embedded depth, are noted for the first file."""
    return merged([read(files, *more), container.left_out(files[0])])


def read_folder(place: Place, role: str, options: Options) -> Part:
    """List and read a folder that is known to hold one scene's views or slices."""
    folder = Folder(place)
    if not folder.files:
        raise InputError(f"{place}/: it holds no {role.replace('_', ' ')}.")
    chosen = longest(folder.files)
    if 2 * len(chosen) <= len(folder.files):  # no numbered series is a majority, so use all files
        chosen = folder.files
    part = source_of(chosen, role, options).read()
    if others := [entry.name for entry in folder.children if entry not in {*chosen}]:
        return replace(part, notes=(*part.notes, f"not used in {place.name}/: {some(others)}"))
    return part
