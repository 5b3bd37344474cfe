"""Find the roles of parallel folders whose names do not give them, from a few of their files."""

import re
from itertools import permutations

from lfgraph.files.place import Place
from lfgraph.io.glance import are_eyes, glance_at, role_beside
from lfgraph.io.listing import Folder, Search
from lfgraph.io.names import SAMPLE, matched
from lfgraph.scenes.pairing import Name, parsed
from lfgraph.scenes.roles import ASIDE, EYES, SERIES

MOST_FOLDERS = 16  # more are scenes or sets, and not the parts of one
DEEPEST = 6  # folder levels, as in Scene Flow's frames_cleanpass/TRAIN/A/0000/left
CAMERA = re.compile(r"(?i)(?:image|img|im|cam|camera|view)[_ -]?\d+")
_PHOTOGRAPHS = (None, "all_focus", "left")
#: For two folders, the files of theirs that go together.
Pairs = dict[tuple[Place, Place], list[tuple[Place, Place]]]


def names_in(folder: Folder, search: Search) -> dict[Place, Name]:
    """Each sub-folder's parsed name, with the role that its pixels show if the name gives none.

    Folders of maps that cannot be used are reported, so that they are not walked.
    """
    names = {place: parsed(place.name) for place in folder.folders}
    roles = [role for role, _ in names.values()]
    is_open = None in roles or ASIDE in roles or roles.count("all_focus") > 1
    places = [place for place in names if place.suffix != ".zarr"]
    if not (is_open and 1 < len(places) <= MOST_FOLDERS) or search.options.series_role:
        return names
    form = tuple(place.name for place in places)
    seen = search.settled(form, lambda: _roles(places, search))
    for place in (place for place in places if place.name in seen):
        names[place] = Name(seen[place.name], ())
        if seen[place.name] == ASIDE:
            search.reasons[place] = (
                "holds maps of another folder's pictures; to use them, give --folder ROLE=PATH"
            )
    return names


def _roles(places: list[Place], search: Search) -> dict[str, str | None]:
    """The roles that the pixels add to the folders' names or change, by name."""
    said = {place: parsed(place.name).role for place in places}
    pairs, found = _pairs_among(said, search), dict[Place, str | None]()
    photographs = _photographs(pairs, said)
    eyes = pairs.get((photographs[0], photographs[1])) if len(photographs) == 2 else None
    are_cameras = all(CAMERA.fullmatch(place.name) for place in photographs)
    if eyes and "right" not in said.values() and are_eyes(eyes, are_cameras):
        # Other cameras, such as KITTI's grey ones, are left out.
        found = {place: None for place in places if said[place] == "all_focus"}
        found |= zip(photographs, EYES, strict=True)
        del photographs[1]

    for place in places:
        owners = [one for one in photographs if (one, place) in pairs]
        owners = [one for one in owners if said[one]] or _most_alike(owners, place)
        if not owners or place in photographs:
            continue
        own = pairs[owners[0], place]
        role = role_beside(own)
        if said[place] == ASIDE and (role or not glance_at(own[0][1]).has_color):
            found[place] = ASIDE
        elif role and owners[1:]:  # it is in doubt, unless the names settle it
            found |= {} if said[place] and said[owners[0]] else {place: ASIDE}
        elif role:
            if not said[owners[0]]:
                found.setdefault(owners[0], "all_focus")
            if said[place] in (None, "all_focus"):
                found[place] = ASIDE if role in (*said.values(), *found.values()) else role
    return {place.name: role for place, role in found.items()}


def _pairs_among(said: dict[Place, str | None], search: Search) -> Pairs:
    """Match the first files of each folder that may hold photographs with those of every other."""
    firsts = {p: _first_files(p, search) for p, role in said.items() if role not in SERIES}
    pairs = {}
    for one, other in permutations(firsts, 2):
        (path, own), (other_path, offered) = firsts[one], firsts[other]
        if said[one] in _PHOTOGRAPHS and path == other_path and (found := matched(own, offered)):
            pairs[one, other] = [(own[stem], file) for stem, file in found.items()]
    return pairs


def _first_files(place: Place, search: Search) -> tuple[str, dict[str, Place]]:
    """The first folder with files in or below a folder: its path there, and some files by stem."""
    below = place
    for _ in range(DEEPEST):
        files, folders = search.entries(below)
        if files or not folders:
            break
        below = folders[0]
    return below.path.removeprefix(place.path), {file.stem: file for file in files[:SAMPLE]}


def _photographs(pairs: Pairs, said: dict[Place, str | None]) -> list[Place]:
    """The folders of colour photographs; else those of grey ones; else those that are so named."""
    firsts = {one: own[0][0] for (one, _), own in pairs.items()}
    glances = {place: glance_at(file) for place, file in firsts.items()}
    found = [place for place, glance in glances.items() if not glance.is_map]
    in_color = [place for place in found if glances[place].has_color]
    return in_color or found or [place for place in glances if said[place]]


def _most_alike(places: list[Place], other: Place) -> list[Place]:
    """Those whose names share most words with another's, as `lowres_wide` with `lowres_depth`."""
    shared = [len({*parsed(place.name).rest} & {*parsed(other.name).rest}) for place in places]
    return [place for place, count in zip(places, shared, strict=True) if count == max(shared)]
