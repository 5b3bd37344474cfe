"""The fallback layout, which accepts any folder: one series, or a scene in each file."""

from collections import defaultdict

from lfgraph.files.place import Place
from lfgraph.io.layouts import by_products, series, single_file, stereo
from lfgraph.io.listing import Folder, Search
from lfgraph.io.names import EXACT, HEIF, PICTURES
from lfgraph.io.pictures import pages_of
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.pairing import folded, pair_up, parsed
from lfgraph.scenes.roles import ASIDE, SERIES

COMPANIONS = ("depth", "mask", ASIDE)
RICHER = {".mpo", *HEIF}  # cameras write a plain JPEG beside these


def find(folder: Folder, search: Search) -> list[Place]:
    place = folder.place
    files, companions = _split(folder.files, search)
    pairs = stereo.pairs(files)
    paired = {file for _, *pair in pairs for file in pair}
    files = [file for file in files if file not in paired]
    is_one_pair = any(not name for name, *_ in pairs)
    answer = None if is_one_pair else _series_in(place, files, search)
    scenes = series.by_scene(answer[1], answer[0]) if answer else {}
    singles = [] if answer or is_one_pair else _without_copies(files, search)

    names = [*(name for name, *_ in pairs), *scenes, *(file.stem for file in singles)]
    partners = {role: pair_up(names, own) for role, own in companions.items() if role != ASIDE}

    def more(name: str) -> list[Source]:
        own = ((role, found[name]) for role, found in partners.items() if name in found)
        return [single_file.in_role(file, role, search.options) for role, file in own]

    for name, *pair in pairs:
        within = place if name else place.parent
        search.add(
            name or place.name,
            "stereo pair",
            within,
            series.pair_source(pair),
            *more(name),
        )
    for name, own in scenes.items():
        assert answer
        role, is_said = answer[0], parsed(place.name).role == answer[0]
        layout = "view grid" if role == "views" else "focal stack"
        sources = [series.source_of(own, role, search.options, answer[2]), *more(name)]
        is_named = len(scenes) > 1 or (name and is_said)
        search.add(
            name if is_named else place.name, layout, place if is_named else place.parent, *sources
        )
    for file in singles:
        single_file.add(file, search, *more(file.stem))
    unwanted = by_products.unwanted(folder)
    search.reasons |= unwanted
    return [below for below in folder.folders if below not in unwanted]


def _split(files: list[Place], search: Search) -> tuple[list[Place], dict[str, dict[str, Place]]]:
    """Separate pictures from companion files: `a_depth.png` and `mask_a.png` belong to `a.png`.

    A role word may occur in a photograph's name by chance, as in `carnival_mask_3.jpg`. It counts
    only if it is the last word, or if some file with that word has a matching picture.
    """
    by_role: dict[str | None, dict[str, Place]] = defaultdict(dict)
    # Formats that hold floats sort last, so they replace previews of the same stem.
    for file in sorted(files, key=lambda file: file.suffix in EXACT):
        by_role[parsed(file.stem).role][file.stem] = file
    companions = {role: by_role.pop(role) for role in COMPANIONS if role in by_role}
    others = {parsed(stem).rest for own in by_role.values() for stem in own}
    for role, own in companions.items():
        if others and not others & {parsed(stem).rest for stem in own}:
            companions[role] = {
                k: f for k, f in own.items() if _ends_in_role(k) or f.suffix == ".pfm"
            }
    taken = {file for own in companions.values() for file in own.values()}
    search.reasons |= {
        file: "has no picture"
        for role, own in companions.items()
        for file in own.values()
        if role != ASIDE
    }
    stems = {file.stem for file in taken}
    return [file for file in files if file.stem not in stems], companions


def _ends_in_role(stem: str) -> bool:
    last_word = stem.replace("-", "_").replace(".", "_").rpartition("_")[2]
    role, rest = parsed(last_word)
    return role in COMPANIONS and not rest


def _without_copies(files: list[Place], search: Search) -> list[Place]:
    richer = {folded(file.stem): file for file in files if file.suffix in RICHER}
    copies = {f for f in files if f.suffix in (".jpg", ".jpeg") and folded(f.stem) in richer}
    search.reasons |= {file: f"is a copy of {richer[folded(file.stem)].name}" for file in copies}
    return [file for file in files if file not in copies]


def _series_in(
    place: Place, files: list[Place], search: Search
) -> tuple[str, list[Place], bool] | None:
    """Find a series, and return its role, its files and whether the role is certain."""
    if search.options.layout and not search.options.series_role:
        return None
    pictures = [file for file in files if file.suffix in PICTURES - HEIF or search.options.layout]
    if members := [file for file in pictures if "__refocus_" in folded(file.stem)]:
        return "focal_stack", members, True
    names = [parsed(folder.name) for folder in (place, place.parent)]
    said = [
        role for role, rest in names if role in SERIES and set(rest) <= {"train", "test", "val"}
    ]
    role = search.options.series_role or next(iter(said), None)
    members = series.longest(pictures)
    if 2 * len(members) <= len(pictures):
        members = pictures if role else []
    if len(members) < 2 or pages_of(members[0])[1:]:
        return None
    found = role or series.role_of(members, search)
    return (found, members, bool(role)) if found else None
