"""Numbered pictures: views, slices, or separate scenes?"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.capture import Folder, Options
from lfgraph.io.layouts import focal_stack, single_file, view_grid
from lfgraph.io.names import PICTURES, template
from lfgraph.io.resemblance import blur_ratio, show_one_scene
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Part

LONGEST_STACK = 24  # of those that their names do not announce
LEAST_BLUR_RATIO = 1.5  # views differ less, from resampling alone
_SCENE_OF = {
    "focal_stack": re.compile(r"(.*?)[_ -]+(?:[a-z]+[_ -]*)?\d+(?:\.\d+)?", re.IGNORECASE),
    "views": re.compile(r"(.+?)[_ -]+\d+[_ -]\d+"),
}
_HINTS = {
    "focal_stack": re.compile(r"(?<!all)(?<!all[_ -])(focus|focal)|slice"),
    "views": re.compile(r"input_cam|(?<![a-z])(view|sai)(?![a-z])"),
}


def longest(files: Sequence[Place]) -> list[Place]:
    """The largest set of pictures whose names differ only in their numbers."""
    groups = defaultdict(list)
    for file in files:
        if file.suffix in PICTURES:
            groups[template(file.stem)].append(file)
    return max(groups.values(), key=len, default=[])


def role_of_series(files: Sequence[Place]) -> str | None:
    """Decide by the names, and where they do not tell, by a look at two neighbours."""
    if cells := view_grid.two_indices(files):
        rows, columns = ({cell[axis] for cell in cells} for axis in (0, 1))
        if len(rows) == len(columns) > 2:
            return "views"
        # An oblong grid may as well be scenes by slices, or scenes by takes.
        at = dict(zip(cells, files, strict=True))
        row, column = sorted(cells)[len(cells) // 2]
        beside = [file for cell, file in at.items() if cell[1] == column and cell[0] != row]
        if beside and show_one_scene(at[row, column], beside[len(beside) // 2]):
            return "views"
    for role, hint in _HINTS.items():
        if hint.search(folded(files[0].stem)):
            return role
    middle, scenes = (len(files) - 1) // 2, list(by_scene(files, "focal_stack").values())
    if scenes[1:] and show_one_scene(*files[:2]):
        return "focal_stack"
    if not show_one_scene(files[middle], files[middle + 1]):
        return None
    if view_grid.is_middle_row(files) or len(files) > LONGEST_STACK:
        return "views"
    if blur_ratio(files[0], files[-1]) > LEAST_BLUR_RATIO:
        return "focal_stack"
    raise InputError(
        f"{files[0].parent}/: these pictures are alike, but their focus does not change; say what "
        "they are with --layout views, --layout stack or --layout pictures."
    )


def by_scene(files: Sequence[Place], role: str) -> dict[str, list[Place]]:
    """Split the files of several scenes that lie flat in one folder, by how their names begin."""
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
    if "" in groups or 2 * len(groups) > len(files):  # the numbers were not a scene's name
        return {"": list(files)}
    return dict(groups)


def reader(files: Sequence[Place], role: str, options: Options) -> Callable[[], Part]:
    if len(files) == 1:
        return single_file.in_role(files[0], role, options)
    if role == "views":
        return partial(view_grid.read, files, options)
    return partial(focal_stack.read, files)


def read_folder(place: Place, role: str, options: Options) -> Part:
    """A folder that is known to hold one scene's views or slices. It is listed only now."""
    files = Folder(place).files
    if not files:
        raise InputError(f"{place}/: it holds no {role.replace('_', ' ')}.")
    chosen = longest(files)
    if 2 * len(chosen) <= len(files):  # no series stands out: the names are words
        chosen = files
    part = reader(chosen, role, options)()
    if others := [file.name for file in files if file not in chosen]:
        return replace(part, notes=(*part.notes, f"not used in {place.name}/: {some(others)}"))
    return part
