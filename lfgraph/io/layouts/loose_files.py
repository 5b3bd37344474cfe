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
    place, rest = folder.place, Companions(folder.files, search)
    named_pairs = stereo.pairs(rest.pictures)
    rest.leave_out({file for _, *pair in named_pairs for file in pair})
    if any(not name for name, *_ in named_pairs):  # beside `left` and `right`, nothing is a scene
        rest.leave_out({*rest.pictures})

    found, remarks = series.found_in(place, rest.pictures, search, rest.each_has_depth)
    members = {file for one in found for file in one.files}
    if 2 * len(members) > len(rest.pictures) or any(one.is_said for one in found):
        # The folder is that of its series, and other pictures are previews.
        others = {*rest.pictures} - members - remarks.keys()
        rest.leave_out({file for file in others if not _has_frames(file)})
    rest.leave_out(members)

    seen_pairs = [] if search.options.layout else rest.unnamed_pairs()
    below = _without_removed_stores(folder, search)
    if rest.pictures and len(below) <= MOST_FOLDERS:
        below = [one for one in below if not rest.take_folder(one)]
    singles = _without_copies(rest.pictures, search)

    names = [name for name, *_ in named_pairs + seen_pairs] + [one.name for one in found]
    more = rest.sources([*names, *(file.stem for file in singles)])
    for pairs in (named_pairs, seen_pairs):
        for name, *pair in pairs:
            eyes = series.pair_source(pair, is_named=pairs is named_pairs)
            within = place if name else place.parent
            search.add(name or place.name, "stereo pair", within, eyes, *more[name])
    for one in found:
        name, within = place.name, place.parent
        if len(found) + len(singles) > 1 or (one.name and parsed(place.name).role == one.role):
            name, within = one.name or one.files[0].stem, place
        layout = "view grid" if one.role == "views" else "focal stack"
        search.add(name, layout, within, one.source(search.options), *more[one.name])
    for file in singles:
        single_file.add(file, search, *more[file.stem], remark=remarks.get(file))
    return below


def _without_removed_stores(folder: Folder, search: Search) -> list[Place]:
    if any(below.suffix == ".zarr" for below in folder.folders):  # `ingest` deletes nothing
        stores = {folder.place / f"{name}.zarr" for name in removed_scenes(folder.place)}
        search.reasons |= dict.fromkeys(stores, "is of a scene that was removed from its data set")
    return [below for below in folder.folders if below not in search.reasons]


def _has_frames(file: Place) -> bool:
    return file.suffix == ".lfp" or (file.suffix in PICTURES and len(pages_of(file)) > 1)


def _without_copies(files: list[Place], search: Search) -> list[Place]:
    richer = {folded(file.stem): file for file in files if file.suffix in RICHER}
    copies = {f for f in files if f.suffix in (".jpg", ".jpeg") and folded(f.stem) in richer}
    search.reasons |= {file: f"is a copy of {richer[folded(file.stem)].name}" for file in copies}
    return [file for file in files if file not in copies]
