"""A folder with no telling structure: one series, or a scene in each file. It always answers."""

import re
from functools import partial

from lfgraph.files.place import Place
from lfgraph.io.capture import Folder, Found, Options, capture
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.names import PICTURES, role_of
from lfgraph.io.pictures import pages_of
from lfgraph.scenes.pairing import folded, pair_up
from lfgraph.scenes.roles import SERIES


def find(folder: Folder, options: Options) -> Found:
    place, files = folder.place, folder.files
    found = Found(descend=folder.folders)
    pairs = stereo.pairs(files)
    for name, pair in pairs.items():
        within = place if name else place.parent
        reader = partial(stereo.read, *pair)
        found.captures.append(capture(name or place.name, "stereo pair", within, reader))
    paired = {file for pair in pairs.values() for file in pair}
    files = [file for file in files if file not in paired]

    if "" in pairs:
        found.unused += map(str, files)
    elif answer := _series_in(place, files, options):
        role, members = answer
        scenes = series.by_scene(members, role)
        for name, own in scenes.items():
            is_named = len(scenes) > 1 or (name and role_of(place.name)[1] == role)
            name, within = (name, place) if is_named else (place.name, place.parent)
            layout = "view grid" if role == "views" else "focal stack"
            found.captures.append(capture(name, layout, within, series.reader(own, role, options)))
        found.unused += map(str, sorted(set(files) - set(members), key=str))
    else:
        _add_each(found, files, options)
    return found


def _series_in(
    place: Place, files: list[Place], options: Options
) -> tuple[str, list[Place]] | None:
    if options.layout and not options.series_role:
        return None
    above = role_of(place.parent.name)[1]
    role = options.series_role or role_of(place.name)[1] or (above if above in SERIES else None)
    pictures = [file for file in files if file.suffix in PICTURES]
    members = [file for file in pictures if "__refocus_" in folded(file.stem)]
    if members:
        return "focal_stack", members
    members = series.longest(files)
    if 2 * len(members) <= len(pictures):
        members = pictures if role else []
    if len(members) < 2 or role not in (None, *SERIES) or pages_of(members[0])[1:]:
        return None
    role = role or series.role_of_series(members)
    return (role, members) if role else None


def _add_each(found: Found, files: list[Place], options: Options) -> None:
    """`a_depth.png` and `a_mask.png` belong to `a.png` or `a_rgb.png`."""
    companions: dict[str, dict[str, Place]] = {"depth": {}, "mask": {}}
    scenes = []
    for file in files:
        role = role_of(re.split("[_ -]", file.stem)[-1])[1]
        if role in companions:
            companions[role][file.stem] = file
        else:
            scenes.append(file)
    paired = {role: pair_up((f.stem for f in scenes), own) for role, own in companions.items()}
    for file in scenes:
        more = (
            single_file.in_role(partners[file.stem], role, options)
            for role, partners in paired.items()
            if file.stem in partners
        )
        found.captures.append(single_file.scene_of(file, options, *more))
    for role, own in companions.items():
        taken = set(paired[role].values())
        found.unused += [f"{file} has no picture" for file in own.values() if file not in taken]
