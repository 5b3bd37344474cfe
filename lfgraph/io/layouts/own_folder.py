"""One scene in a folder, each part under the name of its role."""

from functools import partial
from typing import Any

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.capture import Folder, Found, Options, capture
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.names import role_of
from lfgraph.scenes.roles import SERIES


def find(folder: Folder, options: Options) -> Found | None:
    if options.folders:
        return None
    files, folders = _by_role(folder.files), _by_role(folder.folders)
    if "picture" in folders:  # a data set, whatever previews lie beside its folders
        return None
    if not files and not (folders and all(_holds_one_scene(*item) for item in folders.items())):
        return None
    folders = {role: places for role, places in folders.items() if role in SERIES}
    pair = stereo.pairs(folder.files).get("")
    named = {role: files.get(role, []) + folders.get(role, []) for role in (*files, *folders)}
    used = {*(place for places in named.values() for place in places), *(pair or ())}

    loose = series.longest([file for file in folder.files if file not in used])
    loose_role = None
    if len(loose) > 1 and not named.keys() & SERIES:
        loose_role = options.series_role or series.role_of_series(loose)
        if not loose_role:  # pictures of many scenes, one of which happens to be `image.png`
            return None
    if not (pair or loose_role or named.keys() & {"picture", *SERIES}):
        return None

    picture = named.get("picture", [None])[0]
    readers: list[Any] = []
    for role, (place, *others) in named.items():
        if others:
            raise InputError(
                f"{folder.place}/: {place.name} and {others[0].name} are both its {role}."
            )
        if place.is_folder:
            readers.append(partial(series.read_folder, place, role, options))
        elif role not in ("left", "right"):
            readers.append(single_file.in_role(place, role, options, picture))
        elif not pair:
            used.remove(place)
    if loose_role:
        readers.append(series.reader(loose, loose_role, options))
        used.update(loose)
    if pair and "views" not in (*named, loose_role):
        readers.append(partial(stereo.read, *pair))
    elif pair:
        used.difference_update(pair)
    unused = [str(place) for place in (*folder.files, *folder.folders) if place not in used]
    return Found(
        [capture(folder.place.name, "scene folder", folder.place.parent, *readers)], unused
    )


def _by_role(places: list[Place]) -> dict[str, list[Place]]:
    found: dict[str, list[Place]] = {}
    for place in places:
        if role := role_of(place.stem)[1]:
            found.setdefault(role, []).append(place)
    return found


def _holds_one_scene(role: str, places: list[Place]) -> bool:
    if role not in SERIES or len(places) > 1:
        return False
    inside = Folder(places[0])
    files = series.longest(inside.files)
    if inside.folders or len(files) < 2 or role_of(places[0].name) != ("", role):
        return False
    is_tiles = places[0].name.lower() == "array"
    return not is_tiles and len(series.by_scene(files, role)) == 1
