"""Find the roles of parallel folders whose names do not give them, from a few of their files."""

import re
from collections.abc import Iterator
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
    seen = search.settled(form, lambda: dict(_roles(places, search)))
    for place in (place for place in places if place.name in seen):
        names[place] = Name(seen[place.name], ())
        if seen[place.name] == ASIDE:
            search.reasons[place] = (
                "holds maps of another folder's pictures; to use them, give --folder ROLE=PATH"
            )
    return names


def _roles(places: list[Place], search: Search) -> Iterator[tuple[str, str | None]]:
    said = {place: parsed(place.name).role for place in places}
    firsts = {p: _first_files(p, search) for p in places if said[p] not in SERIES}
    pairs: dict[tuple[Place, Place], list[tuple[Place, Place]]] = {}
    for one, other in permutations(firsts, 2):
        (path, own), (other_path, offered) = firsts[one], firsts[other]
        if said[one] in _PHOTOGRAPHS and path == other_path and (found := matched(own, offered)):
            pairs[one, other] = [(own[stem], file) for stem, file in found.items()]
    glances = {one: glance_at(own[0][0]) for (one, _), own in pairs.items()}
    photographs = (
        [place for place, glance in glances.items() if glance.has_color and not glance.is_map]
        or [place for place, glance in glances.items() if not glance.is_map]
        or [place for place in glances if said[place]]
    )
    eyes = pairs.get((photographs[0], photographs[1]), []) if len(photographs) == 2 else []
    is_said = all(CAMERA.fullmatch(place.name) for place in photographs)
    is_stereo = eyes and "right" not in said.values() and are_eyes(eyes, is_said)
    if is_stereo:
        yield from zip((place.name for place in photographs), EYES, strict=True)
        # Other cameras, such as KITTI's grey ones, are left out.
        yield from (
            (p.name, None) for p in places if said[p] == "all_focus" and p not in photographs
        )
        photographs = photographs[:1]

    taken = {*said.values()}
    for place in (place for place in firsts if place not in photographs):
        owners = [one for one in photographs if (one, place) in pairs]
        owners = [one for one in owners if said[one]] or _most_alike(owners, place)
        if not owners or not (role := role_beside(pairs[owners[0], place])):
            if (
                owners
                and said[place] == ASIDE
                and not glance_at(pairs[owners[0], place][0][1]).has_color
            ):
                yield place.name, ASIDE
            continue
        if said[place] == ASIDE or (owners[1:] and not said[owners[0]]):
            yield place.name, ASIDE
            continue
        if not (said[owners[0]] or is_stereo):
            yield owners[0].name, "all_focus"
        if said[place] in (None, "all_focus"):
            yield place.name, ASIDE if role in taken else role
            taken.add(role)


def _first_files(place: Place, search: Search) -> tuple[str, dict[str, Place]]:
    """The first folder with files in or below a folder: its path there, and some files by stem."""
    folder = search.folder(place)
    for _ in range(DEEPEST):
        if folder.folders and not folder.files and folder.folders[0].suffix != ".zarr":
            folder = search.folder(folder.folders[0])
    files = {file.stem: file for file in folder.files[:SAMPLE]}
    return folder.place.path.removeprefix(place.path), files


def _most_alike(places: list[Place], other: Place) -> list[Place]:
    """Those whose names share most words with another's, as `lowres_wide` with `lowres_depth`."""
    shared = [len({*parsed(place.name).rest} & {*parsed(other.name).rest}) for place in places]
    return [place for place, count in zip(places, shared, strict=True) if count == max(shared)]
