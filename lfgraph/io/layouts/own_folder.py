"""One scene in a folder, with each file or sub-folder named after its role."""

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.glance import role_beside
from lfgraph.io.layouts import companions, series, single_file, stereo
from lfgraph.io.listing import Folder, Search, source
from lfgraph.io.names import EXACT, by_template
from lfgraph.scenes.pairing import parsed
from lfgraph.scenes.roles import ASIDE, EYES, SERIES

MOST_UNNAMED = 4  # files beside the picture; with more, the folder holds several scenes


def find(folder: Folder, search: Search) -> list[Place] | None:
    options = search.options
    files, folders = _by_role(folder.files), _by_role(folder.folders, _tag_of(folder.folders))
    if options.folders:
        return None
    if folder.files[1:]:  # beside slices or views, a folder may hold their one picture or map
        inside = {role: search.entries(folders[role][0]) for role in folders.keys() - SERIES}
        files = {
            k: own for k, (own, below) in inside.items() if len(own) == 1 and not below
        } | files
    has_pictures = any(parsed(place.name).role == "all_focus" for place in folder.folders)
    if not files and not (
        folders and all(_holds_one_scene(*item, search) for item in folders.items())
    ):
        return None
    folders = {role: places for role, places in folders.items() if role in SERIES}
    pair = next((pair for name, *pair in stereo.pairs(folder.files) if not name), [])
    named = {role: files.get(role, []) + folders.get(role, []) for role in (*files, *folders)}
    used = {*(place for places in named.values() for place in places), *pair}

    rest = [file for file in folder.files if file not in used]
    loose: list[series.Series] = []
    if not named.keys() & SERIES and len(numbered := next(iter(by_template(rest)), [])) > 1:
        loose, _ = series.found_in(folder.place, numbered, search)
        if len(loose) != 1 or len(loose[0].files) < len(numbered):
            return None  # pictures of many scenes, one of which happens to be `image.png`
    if not loose and (has_pictures or not used <= {*folder.children}):
        return None  # a folder of pictures means a data set, even with previews beside it
    seen = _maps_of(named["all_focus"][0], rest, search) if "all_focus" in named else {}
    seen = {role: file for role, file in seen.items() if role not in named}
    is_one_of_many = named.keys() == {"all_focus"} and len(folder.files) > 1 and not seen
    if not (pair or loose or (named.keys() & {"all_focus", *SERIES} and not is_one_of_many)):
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
    sources += [companions.seen_as(role, file, options) for role, file in seen.items()]
    sources += [one.source(options) for one in loose]
    if pair and "views" not in (*named, *(one.role for one in loose)):
        sources.append(series.pair_source(pair))
    search.add(folder.place.name, "scene folder", folder.place.parent, *sources)
    return []


def _maps_of(picture: Place, files: list[Place], search: Search) -> dict[str, Place]:
    """The depth map and the mask among a few files whose names give no role."""
    files = [file for file in files if not parsed(file.stem).role]
    if not 0 < len(files) <= MOST_UNNAMED:
        return {}
    names = tuple(file.name for file in files)
    roles = search.settled(names, lambda: [role_beside([(picture, file)]) for file in files])
    return {k: file for k, file in zip(roles, files, strict=True) if k in ("depth", "mask")}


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
    files = next(iter(by_template(inside.files)), [])
    return not inside.folders and len(files) > 1 and len(series.by_scene(files, role)) == 1
