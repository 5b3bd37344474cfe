"""A data set as one folder for each role, whose entries pair up by stem."""

from collections import defaultdict

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import series, single_file, unnamed_folders
from lfgraph.io.listing import (
    MOSAICS,
    OPTION_ROLES,
    Folder,
    Options,
    Search,
    refusal,
    remarked,
    source,
)
from lfgraph.io.names import PICTURES, matched
from lfgraph.io.pictures import pages_of
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.fitting import PLANES
from lfgraph.scenes.pairing import Name, parsed
from lfgraph.scenes.roles import ASIDE, EYES, SERIES
from lfgraph.scenes.scene import Part

LEADING = ("all_focus", "left", "focal_stack", "views")  # the first one present names the scenes
SPLITS = {"train", "test", "val"}
Entries = dict[str, list[Place]]  # by stem: one file, one folder, or the files of a series


def find(folder: Folder, search: Search) -> list[Place] | None:
    names = unnamed_folders.names_in(folder, search)
    sets = _sets(folder, names, search)
    if not sets:
        return None
    seen = {place for place, name in names.items() if name.role != parsed(place.name).role}
    for split, roles in sets.items():
        by_pixels = {role: place.name for role, place in roles.items() if place in seen}
        by_pixels = {k: v for k, v in by_pixels.items() if k not in search.options.folders}
        _add_set(search, folder.place / split if len(sets) > 1 else folder.place, roles, by_pixels)
    used = {place for roles in sets.values() for place in roles.values()}
    others = [place for place in folder.folders if place not in {*used, *search.reasons}]
    if any(parsed(place.name).role in LEADING for place in used) or search.options.folders:
        search.reasons |= dict.fromkeys(others, "")
        return []
    return others  # no name says that this folder is one data set


def _sets(folder: Folder, names: dict[Place, Name], search: Search) -> dict[str, dict[str, Place]]:
    """The folder of each role, for each subset that the names distinguish, such as `train_`."""
    chosen = {}
    for role, path in search.options.folders.items():
        inside = folder.place / str(path)
        if (place := inside if inside.exists() else Place.at(path)).exists():
            chosen[OPTION_ROLES.get(role, role)] = place.stat()
    named: dict[str, dict[Place, tuple[str, ...]]] = defaultdict(dict)
    for place, (said, rest) in names.items():
        if said and said != ASIDE and said not in chosen and place not in chosen.values():
            named[said][place] = rest
    if chosen and folder.files and not {*named, *chosen} & {*LEADING}:
        chosen["all_focus"] = folder.place
    leader = next((role for role in LEADING if role in named or role in chosen), None)
    if leader is None or (len(named) < 2 and not chosen):
        return {}

    rests = list(dict.fromkeys(map(_without_numbers, named.get(leader, {}).values())))
    # Beside `images`, a folder such as `images_small` is not a separate subset.
    shared = {
        _without_numbers(rest) for role in named if role != leader for rest in named[role].values()
    }
    subsets = [rest for rest in rests if rest in shared or {*rest} & SPLITS]
    rests = subsets or sorted(rests, key=len)[:1]
    sets = {}
    for rest in rests or [()]:
        options = {role: _candidates(own, rest, rests) for role, own in named.items()}
        roles = {role: places[0] for role, places in options.items() if places} | chosen
        is_plain = chosen or all(
            {*_without_numbers(named[r][p])} <= SPLITS for r, p in roles.items()
        )
        if len(roles) < 2 and not chosen:
            continue
        if not (is_plain or _have_partners(roles, leader, search)):
            continue
        for role, places in options.items():
            if len(places) > 1:
                raise InputError(
                    f"{folder.place}/: {places[0].name}/ and {places[1].name}/ could both hold the "
                    f"{role}; choose with --folder {role}=PATH."
                )
        sets["_".join(rest)] = roles
    for role, path in search.options.folders.items():
        if sets and OPTION_ROLES.get(role, role) not in chosen:
            raise InputError(f"--folder {role}: {path} is not in {folder.place}/.")
    return sets


def _without_numbers(rest: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in rest if not word.isdigit())


def _candidates(
    own: dict[Place, tuple[str, ...]], rest: tuple[str, ...], rests: list[tuple[str, ...]]
) -> list[Place]:
    """A role's folders that are named for this subset, otherwise those named for no other."""
    words = {place: _without_numbers(name) for place, name in own.items()}
    free = [p for p, w in words.items() if not w or (w not in rests and not {*w} & SPLITS)]
    return [p for p, w in words.items() if w == rest] or [p for p in free if not words[p]] or free


def _have_partners(roles: dict[str, Place], leader: str, search: Search) -> bool:
    """Whether any entries pair up. A role word may be a coincidence, as in `carnival_mask`."""
    entries = {role: _entries(search.folder(place), role) for role, place in roles.items()}
    scenes = list(entries[leader]) or [p.name for p in search.folder(roles[leader]).folders]
    others = (
        entries[r] or {p.name: [p] for p in search.folder(roles[r]).folders}
        for r in roles
        if r != leader
    )
    return any(matched(scenes, own) for own in others)


def _add_set(search: Search, within: Place, roles: dict[str, Place], seen: dict[str, str]) -> None:
    """Add a set's scenes. `seen` names the folders whose roles only their pixels gave."""
    folders = {role: search.folder(place) for role, place in roles.items()}
    leader = next(role for role in LEADING if role in roles)
    eyes = {parsed(place.name): place for place in folders[leader].folders}
    if leader == "all_focus" and eyes.keys() == {Name(eye, ()) for eye in EYES}:
        # RGB/left/ and RGB/right/ hold stereo pairs. Depth and masks belong to the left eye.
        left = eyes[Name("left", ())].name
        others = {role: place for role, place in roles.items() if role != leader}
        others |= {role: place / left for role, place in others.items() if (place / left).exists()}
        both = {name.role or "": place for name, place in eyes.items()}
        _add_set(search, within, both | others, seen)
        return
    if leader in ("all_focus", "left") and not folders[leader].files:  # images/train/, depth/train/
        for below in folders[leader].folders:
            inside = {role: place / below.name for role, place in roles.items()}
            _add_set(search, within / below.name, inside, seen)
        return

    entries = {role: _entries(folder, role) for role, folder in folders.items()}
    scenes = list(entries[leader])
    partners = {role: matched(scenes, entries[role]) for role in entries}
    notes = (f"{seen[k]}/ is taken for its {k}, by its pixels" for k in seen if k in PLANES)
    remark = Part({}, notes=tuple(notes))
    are_named = "right" not in seen or bool(unnamed_folders.CAMERA.fullmatch(seen["right"]))
    for name in scenes:
        parts = {role: partners[role][name] for role in entries if name in partners[role]}
        lacking = [f"it has no partner in {roles[role]}/" for role in roles if role not in parts]
        # Pictures that differ only in extension are separate scenes, which are renamed later.
        are_namesakes = leader == "all_focus" and len(parts[leader]) > 1
        for own in [parts | {leader: [f]} for f in parts[leader]] if are_namesakes else [parts]:
            sources = [_source(k, own, search.options, are_named) for k in own if k != "right"]
            sources[0] = remarked(sources[0], remark) if remark.notes else sources[0]
            search.add(name or within.name, "parallel folders", within, *sources, warnings=lacking)
    for role, by_stem in entries.items():
        taken = {places[0] for places in partners[role].values()}
        lost = (place for places in by_stem.values() if places[0] not in taken for place in places)
        search.reasons |= dict.fromkeys(lost, f"has no partner in {roles[leader].name}/")


def _entries(folder: Folder, role: str) -> Entries:
    entries: Entries = defaultdict(list)
    files = folder.files
    if role in SERIES:
        for place in folder.folders:
            entries[place.name].append(place)
        # A file with several frames is a whole series. One file is opened for each format.
        firsts = {file.suffix: file for file in reversed(files) if file.suffix in PICTURES}
        single = {suffix for suffix, file in firsts.items() if len(pages_of(file)) == 1}
        flat = series.by_scene([f for f in files if f.suffix in single], role) if single else {}
        if flat and "" not in flat:
            entries |= flat
            files = [file for file in files if file.suffix not in single]
    for file in files:
        entries[file.stem].append(file)
    return dict(entries)


def _source(role: str, parts: Entries, options: Options, are_eyes_named: bool) -> Source:
    first, *others = parts[role]
    if others and (role not in SERIES or first.stem == others[0].stem):
        return refusal(
            f"{first} and {others[0].name} have one stem; keep one of them.", *parts[role]
        )
    if first.is_folder:
        return source(role, series.read_folder, first, role, options)
    if others:
        return series.source_of(parts[role], role, options)
    if role == ("left" if "left" in parts else "all_focus") and "right" in parts:
        return series.pair_source([first, parts["right"][0]], are_eyes_named)
    is_mosaic = options.layout in MOSAICS and "views" not in parts
    if role == "left":
        role = "all_focus"
    elif role == "all_focus" and is_mosaic:
        role = "views"
    picture, is_alone = parts.get("all_focus", [None])[0], not parts.keys() & SERIES
    return single_file.in_role(first, role, options, picture, is_alone, "depth" in parts)
