"""Group files that were given individually, as by a shell's `*.png`, into scenes."""

from collections import defaultdict

from lfgraph.files.place import Place
from lfgraph.io.layouts import series, single_file, stereo
from lfgraph.io.listing import Search
from lfgraph.scenes.pairing import pair_up, parsed
from lfgraph.scenes.roles import EYES


def add_partners(files: list[Place], search: Search) -> set[Place]:
    """Add the scenes that consist of several of these files, and return the files used."""
    roles = {file: _role_of(file) for file in files}
    homes, taken = defaultdict(list), set[Place]()
    for file in files:
        homes[_home(file)].append(file)
    for home, near in homes.items():
        companions = {
            role: {file.stem: file for file in near if roles[file] == role}
            for role in ("depth", "mask")
        }
        rest = [file for file in near if roles[file] not in companions]
        pairs = {name: pair for name, *pair in stereo.pairs(rest)}
        paired = {file for pair in pairs.values() for file in pair}
        singles = [file for file in rest if file not in paired]
        names = [*pairs, *(file.stem for file in singles)]
        partners = {role: pair_up(names, own) for role, own in companions.items()}
        for name, (first, *right) in (*pairs.items(), *((f.stem, [f]) for f in singles)):
            own = {role: found[name] for role, found in partners.items() if name in found}
            more = [single_file.in_role(file, role, search.options) for role, file in own.items()]
            if right:
                eyes = series.pair_source([first, *right])
                search.add(name or home.name, "stereo pair", home, eyes, *more)
            elif more:
                single_file.add(first, search, *more)
            if right or more:
                taken |= {first, *right, *own.values()}
    return taken


def _role_of(file: Place) -> str | None:
    """The role in a file's name, otherwise in its folder's: `depth/1_left.png` is a depth map."""
    own = parsed(file.stem).role
    return own if own and own not in EYES else parsed(file.parent.name).role


def _home(file: Place) -> Place:
    """The file's folder, above any role folder: `set` for `set/RGB/a.jpg` and `set/depth/a.png`."""
    return file.parent.parent if parsed(file.parent.name).role else file.parent
