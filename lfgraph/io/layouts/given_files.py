"""Group files that were given individually, as by a shell's `*.png`, into scenes."""

from collections import defaultdict

from lfgraph.files.place import Place
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.layouts.companions import Companions
from lfgraph.io.listing import Search
from lfgraph.scenes.pairing import parsed


def add_partners(files: list[Place], search: Search) -> set[Place]:
    """Add the scenes that consist of several of these files, and return the files used."""
    homes, before = defaultdict(list), len(search.captures)
    for file in files:
        homes[_home(file)].append(file)
    for home, near in homes.items():
        companions = Companions(near, search, by_folder=True)
        pairs = stereo.pairs(companions.pictures)
        companions.leave_out({file for _, *pair in pairs for file in pair})
        singles = companions.pictures
        more = companions.sources([*(name for name, *_ in pairs), *(one.stem for one in singles)])
        for name, *pair in pairs:
            search.add(
                name or home.name, "stereo pair", home, series.pair_source(pair), *more[name]
            )
        for file in (file for file in singles if more[file.stem]):
            single_file.add(file, search, *more[file.stem])
    return {file for found in search.captures[before:] for file in found.places()}


def _home(file: Place) -> Place:
    """The file's folder, above any role folder: `set` for `set/RGB/a.jpg` and `set/depth/a.png`."""
    return file.parent.parent if parsed(file.parent.name).role else file.parent
