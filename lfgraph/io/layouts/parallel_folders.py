"""A data set as one folder for each role, whose entries pair up by stem."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.capture import Folder, Found, Options, capture, refusal
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.names import PICTURES, role_of
from lfgraph.io.pictures import pages_of
from lfgraph.scenes.pairing import pair_up
from lfgraph.scenes.roles import SERIES
from lfgraph.scenes.scene import Part

LEADING = ("picture", "left", "focal_stack", "views")  # the first that is there names the scenes
Entries = dict[str, list[Place]]  # by stem: one file, one folder, or the files of a series


def find(folder: Folder, options: Options) -> Found | None:
    sets = _sets(folder, options)
    if not sets:
        return None
    found = Found()
    for split, roles in sets.items():
        _add_set(found, folder.place / split if len(sets) > 1 else folder.place, roles, options)
    used = {place for roles in sets.values() for place in roles.values()}
    found.unused += [f"{place}/" for place in folder.folders if place not in used]
    found.unused += [] if folder.place in used else map(str, folder.files)
    return found


def _sets(folder: Folder, options: Options) -> dict[str, dict[str, Place]]:
    """The folder of each role, for each of `train_`, `test_` and no prefix."""
    chosen = {}
    for role, path in options.folders.items():
        inside = folder.place / str(path)
        if (place := inside if inside.exists() else Place.at(path)).exists():
            chosen[role] = place.stat()
    splits: dict[str, dict[str, Place]] = defaultdict(dict)
    for place in folder.folders:
        split, named = role_of(place.name)
        if named and named not in chosen and place not in chosen.values():
            if twin := splits[split].get(named):
                raise InputError(
                    f"{folder.place}/: {twin.name}/ and {place.name}/ could both hold the {named}; "
                    f"choose with --folder {named}=PATH."
                )
            splits[split][named] = place
    common = splits.pop("", {}) | chosen
    if chosen and folder.files and not common.keys() & LEADING:
        common["picture"] = folder.place
    sets = {split: common | roles for split, roles in splits.items()} or {"": common}
    sets = {k: v for k, v in sets.items() if v.keys() & LEADING and (len(v) > 1 or chosen)}
    for role in options.folders.keys() - chosen.keys() if sets else ():
        raise InputError(f"--folder {role}: {options.folders[role]} is not in {folder.place}/.")
    return sets


def _add_set(found: Found, within: Place, roles: dict[str, Place], options: Options) -> None:
    folders = {role: Folder(place) for role, place in roles.items()}
    leader = next(role for role in LEADING if role in roles)
    if leader == "picture" and not folders[leader].files:  # images/train/, depth/train/, ...
        for below in folders[leader].folders:
            inner = {role: place / below.name for role, place in roles.items()}
            _add_set(found, within / below.name, inner, options)
        return

    entries = {role: _entries(folder, role) for role, folder in folders.items()}
    scenes = list(entries[leader])
    partners = {role: pair_up(scenes, entries[role]) for role in entries}
    for name in scenes:
        parts = {role: partners[role][name] for role in entries if name in partners[role]}
        readers = [_reader(role, parts, options) for role in parts if role != "right"]
        lacking = [f"it has no partner in {roles[role]}/" for role in roles if role not in parts]
        scene = capture(name or within.name, "parallel folders", within, *readers)
        found.captures.append(replace(scene, warnings=tuple(lacking)))
    for role, by_stem in entries.items():
        taken = {places[0] for places in partners[role].values()}
        found.unused += [
            f"{places[0]} has no partner in {roles[leader].name}/"
            for places in by_stem.values()
            if places[0] not in taken
        ]


def _entries(folder: Folder, role: str) -> Entries:
    entries: Entries = defaultdict(list)
    files = folder.files
    if role in SERIES:
        for place in folder.folders:
            entries[place.name].append(place)
        pictures = [file for file in files if file.suffix in PICTURES]
        flat = series.by_scene(pictures, role) if pictures else {}
        if flat and "" not in flat and len(pages_of(pictures[0])) == 1:
            entries |= flat
            files = [file for file in files if file.suffix not in PICTURES]
    for file in files:
        entries[file.stem].append(file)
    return dict(entries)


def _reader(role: str, parts: Entries, options: Options) -> Callable[[], Part]:
    first, *others = parts[role]
    if others and (role not in SERIES or first.stem == others[0].stem):
        return refusal(f"{first} and {others[0].name} have one stem; keep one of them.")
    if first.is_folder:
        return partial(series.read_folder, first, role, options)
    if others:
        return series.reader(parts[role], role, options)
    if role == ("left" if "left" in parts else "picture") and "right" in parts:
        return partial(stereo.read, first, parts["right"][0])
    is_mosaic = options.layout in ("tiles", "macropixels") and "views" not in parts
    role = "picture" if role == "left" else "views" if role == "picture" and is_mosaic else role
    return single_file.in_role(first, role, options, parts.get("picture", [None])[0])
