"""One scene in a folder, with each file or sub-folder named after its role."""

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.listing import Folder, Search, source
from lfgraph.io.names import EXACT
from lfgraph.scenes.pairing import parsed
from lfgraph.scenes.roles import ASIDE, EYES, SERIES


def find(folder: Folder, search: Search) -> list[Place] | None:
    options = search.options
    files, folders = _by_role(folder.files), _by_role(folder.folders, _tag_of(folder.folders))
    if options.folders or any(parsed(place.name).role == "all_focus" for place in folder.folders):
        return None  # a folder of pictures means a data set, even with previews beside it
    if not files and not (
        folders and all(_holds_one_scene(*item, search) for item in folders.items())
    ):
        return None
    folders = {role: places for role, places in folders.items() if role in SERIES}
    pair = next((pair for name, *pair in stereo.pairs(folder.files) if not name), [])
    named = {role: files.get(role, []) + folders.get(role, []) for role in (*files, *folders)}
    used = {*(place for places in named.values() for place in places), *pair}

    loose, loose_role = series.longest([file for file in folder.files if file not in used]), None
    if len(loose) > 1 and not named.keys() & SERIES:
        loose_role = series.role_of(loose, search)
        if not loose_role:
            return None  # pictures of many scenes, one of which happens to be `image.png`
    is_one_of_many = named.keys() == {"all_focus"} and len(folder.files) > 1
    if not (pair or loose_role or (named.keys() & {"all_focus", *SERIES} and not is_one_of_many)):
        return None

    picture, sources = named.get("all_focus", [None])[0], []
    for role, places in named.items():
        exact = [place for place in places if place.suffix in EXACT]
        is_previewed = role == "depth" and exact and len({place.stem for place in places}) == 1
        place, *others = exact if is_previewed else places
        if others:
            raise InputError(
                f"{folder.place}/: {place.name} and {others[0].name} are both its {role}."
            )
        if place.is_folder:
            sources.append(source(role, series.read_folder, place, role, options))
        elif role not in EYES:
            sources.append(
                single_file.in_role(place, role, options, picture, has_depth="depth" in named)
            )
    if loose_role:
        sources.append(series.source_of(loose, loose_role, options, is_said=False))
    if pair and "views" not in (*named, loose_role):
        sources.append(series.pair_source(pair))
    search.add(folder.place.name, "scene folder", folder.place.parent, *sources)
    return []


def _tag_of(folders: list[Place]) -> tuple[str, ...]:
    """The words that all these folders add to their roles, as in `viewpoints_5px`, `refo_5px`."""
    names = {parsed(place.name) for place in folders}
    if len({rest for _, rest in names}) != 1 or any(role not in SERIES for role, _ in names):
        return ()
    tag = next(iter(names)).rest
    return tag if len(names) > 1 or tag[-1:] == ("px",) else ()


def _by_role(places: list[Place], tag: tuple[str, ...] = ()) -> dict[str, list[Place]]:
    """Group by role the entries whose name is exactly a role, or a role and `tag`."""
    found: dict[str, list[Place]] = {}
    for place in places:
        role, rest = parsed(place.stem)
        if role and role != ASIDE and rest == tag:
            found.setdefault(role, []).append(place)
    return found


def _holds_one_scene(role: str, places: list[Place], search: Search) -> bool:
    if role not in SERIES or len(places) > 1 or places[0].name.lower() == "array":
        return False
    inside = search.folder(places[0])
    files = series.longest(inside.files)
    return not inside.folders and len(files) > 1 and len(series.by_scene(files, role)) == 1
