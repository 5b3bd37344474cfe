"""The fallback layout, which accepts any folder: series, pairs, and a scene in each other file."""

from lfgraph.files.place import Place
from lfgraph.files.run_marker import removed_scenes
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.layouts.companions import Companions
from lfgraph.io.layouts.unnamed_folders import MOST_FOLDERS
from lfgraph.io.listing import Folder, Search
from lfgraph.io.names import HEIF, PICTURES
from lfgraph.io.pictures import pages_of
from lfgraph.scenes.pairing import folded, parsed

RICHER = {".mpo", *HEIF}  # cameras write a plain JPEG beside these


def find(folder: Folder, search: Search) -> list[Place]:
    place, companions = folder.place, Companions(folder.files, search)
    pairs = stereo.pairs(companions.pictures)
    companions.leave_out({file for _, *pair in pairs for file in pair})
    if any(not name for name, *_ in pairs):  # `left` and `right`, beside which nothing is a scene
        companions.leave_out({*companions.pictures})
    found, remarks = series.found_in(place, companions.pictures, search, companions.each_has_depth)
    members = {file for one in found for file in one.files}
    is_one_series = 2 * len(members) > len(companions.pictures) or any(s.is_said for s in found)
    companions.leave_out(members)
    if is_one_series:  # other pictures beside it are previews
        companions.leave_out(
            {f for f in companions.pictures if not (f in remarks or _has_frames(f))}
        )
    seen = [] if search.options.layout else companions.unnamed_pairs()
    has_few_folders = companions.pictures and len(folder.folders) <= MOST_FOLDERS
    maps = [*filter(companions.take_folder, folder.folders)] if has_few_folders else []
    singles = _without_copies(companions.pictures, search)

    names = [*(name for name, *_ in (*pairs, *seen, *found)), *(file.stem for file in singles)]
    more = companions.sources(names)
    for name, *pair in (*pairs, *seen):
        eyes = series.pair_source(pair, is_named=not seen or (name, *pair) in pairs)
        within = place if name else place.parent
        search.add(name or place.name, "stereo pair", within, eyes, *more[name])
    for one in found:
        is_named = len(found) + len(singles) > 1 or (
            one.name and parsed(place.name).role == one.role
        )
        name, within = (
            (one.name or one.files[0].stem, place) if is_named else (place.name, place.parent)
        )
        layout = "view grid" if one.role == "views" else "focal stack"
        search.add(name, layout, within, one.source(search.options), *more[one.name])
    for file in singles:
        single_file.add(file, search, *more[file.stem], remark=remarks.get(file))

    if any(below.suffix == ".zarr" for below in folder.folders):  # `ingest` deletes nothing
        stores = {place / f"{name}.zarr" for name in removed_scenes(place)}
        search.reasons |= dict.fromkeys(stores, "is of a scene that was removed from its data set")
    return [below for below in folder.folders if below not in search.reasons and below not in maps]


def _has_frames(file: Place) -> bool:
    return file.suffix == ".lfp" or (file.suffix in PICTURES and len(pages_of(file)) > 1)


def _without_copies(files: list[Place], search: Search) -> list[Place]:
    richer = {folded(file.stem): file for file in files if file.suffix in RICHER}
    copies = {f for f in files if f.suffix in (".jpg", ".jpeg") and folded(f.stem) in richer}
    search.reasons |= {file: f"is a copy of {richer[folded(file.stem)].name}" for file in copies}
    return [file for file in files if file not in copies]
