"""Find the depth maps, masks and second eyes among loose files: by name, and then by pixels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain

from lfgraph.files.place import Place
from lfgraph.io.glance import are_eyes, are_maps, role_beside
from lfgraph.io.layouts import single_file
from lfgraph.io.listing import Options, Search, remarked
from lfgraph.io.names import EXACT, matched
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.pairing import folded, parsed
from lfgraph.scenes.roles import ASIDE, EYES
from lfgraph.scenes.scene import Part

ROLES = ("depth", "mask", ASIDE)
MOST_KINDS = 12  # groups of like files that are looked at in one folder
_LETTERS = re.compile(r"[^\W\d_]+")
_TOKEN = re.compile(r"[^\W\d_]+|\d+")


class Companions:
    """The maps among some files, and the `pictures` that remain.

    A role word may occur in a photograph's name by chance, as in `carnival_mask_3.jpg`. It counts
    if it is the last word, if some file with that word has a picture of its name, or if the pixels
    are no photograph's. With `by_folder`, a word in the name of a file's folder counts too.
    """

    def __init__(self, files: Sequence[Place], search: Search, by_folder: bool = False) -> None:
        self._search = search
        self._named: dict[str, dict[str, Place]] = defaultdict(dict)
        self._seen: dict[str, dict[str, Place]] = defaultdict(dict)  # by their picture's stem
        roles = {file: _role_of(file, by_folder) for file in files}
        # Formats that hold floats sort last, so they replace previews of the same stem.
        for file in sorted(files, key=lambda file: file.suffix in EXACT):
            if (role := roles[file]) in ROLES:
                self._named[role][file.stem] = file
        others = {parsed(file.stem).rest for file in files if roles[file] not in ROLES}
        for role, own in self._named.items():
            is_chance = others.isdisjoint(parsed(stem).rest for stem in own)
            if is_chance and not are_maps([*own.values()]):
                self._named[role] = {k: file for k, file in own.items() if _is_plainly_named(file)}
            if role != ASIDE:
                search.reasons |= dict.fromkeys(self._named[role].values(), "has no picture")
        taken = {_bare(file) for own in self._named.values() for file in own.values()}
        self.pictures = [file for file in files if _bare(file) not in taken]

        if not search.options.series_role:
            self._look_for_maps()

    @property
    def each_has_depth(self) -> bool:
        """Whether there are about as many depth maps as pictures, as in an RGB-D recording."""
        return 2 * (len(self._named["depth"]) + len(self._seen["depth"])) > len(self.pictures)

    def leave_out(self, files: set[Place]) -> None:
        self.pictures = [file for file in self.pictures if file not in files]

    def unnamed_pairs(self) -> list[tuple[str, Place, Place]]:
        """Take the stereo pairs, or more maps, whose names differ only in one word or number."""
        for pairs in _halves(self.pictures):
            form = ("halves", _TOKEN.sub("#", pairs[0][0].stem), pairs[0][1].suffix)
            role = self._search.settled(form, partial(_second_of, pairs))
            if role == "right":
                self.leave_out({file for pair in pairs for file in pair})
                return [(left.stem, left, right) for left, right in pairs]
            if role:
                self._take(pairs, role)
                break
        return []

    def take_folder(self, below: Place) -> bool:
        """Take a sub-folder's files if they are maps of the pictures; True if they were taken."""
        pictures, (files, _) = (
            {file.stem: file for file in self.pictures},
            self._search.entries(below),
        )
        found = matched(pictures, {file.stem: file for file in files})
        pairs = [(pictures[stem], file) for stem, file in found.items()]
        if not pairs:
            return False
        role = self._search.settled(("below", below.name), partial(role_beside, pairs))
        if role:
            said = parsed(below.name).role
            self._take(pairs, said if said in ROLES else role)
        return bool(role)

    def sources(self, names: Sequence[str]) -> dict[str, list[Source]]:
        """The depth and the mask of each of these scenes."""
        found, options = defaultdict(list), self._search.options
        for role in ("depth", "mask"):
            named, seen = matched(names, self._named[role]), self._seen[role]
            for name in names:
                if name in named:
                    found[name].append(single_file.in_role(named[name], role, options))
                elif name in seen:
                    found[name].append(seen_as(role, seen[name], options))
        return found

    def _look_for_maps(self) -> None:
        groups = _like_files(self.pictures)[:MOST_KINDS]
        form, look = ("maps", *(group[0].suffix for group in groups)), cache(are_maps)
        if len(groups) < 2 or not self._search.settled(form, lambda: any(map(look, groups))):
            return
        maps = sorted(filter(look, groups), key=lambda group: group[0].suffix not in EXACT)
        others = {file for group in maps for file in group}
        photographs = {file.stem: file for file in self.pictures if file not in others}
        for group in maps:
            offered = {file.stem: file for file in group}
            # A map may have a preview of the same stem, and its picture another name.
            found = matched((stem for stem in photographs if stem not in offered), offered)
            if 2 * len(found) > len(group):
                self.leave_out({photographs.pop(stem) for stem in offered.keys() & photographs})
            else:
                found = matched(photographs, offered)
            # With one picture, the names need not agree.
            is_alone = not found and len(photographs) == len(group) == 1 and len(maps) < 3
            found = dict.fromkeys(photographs, group[0]) if is_alone else found
            pairs = [(photographs[stem], file) for stem, file in found.items()]
            if (role := role_beside(pairs)) and not (is_alone and role == ASIDE):
                if 2 * len(pairs) > len(group):
                    self._search.reasons |= dict.fromkeys(group, "has no picture")
                    self.leave_out({*group})
                self._take(pairs, role)

    def _take(self, pairs: Sequence[tuple[Place, Place]], role: str) -> None:
        doubt = "may be depth or a mask; if so, name it a_depth or a_mask, or give --folder"
        taken = {picture.stem: file for picture, file in pairs}
        why = doubt if role == ASIDE else f"looks like its picture's second {role}"
        self._search.reasons |= dict.fromkeys(taken.values(), why)
        self._seen[role] = taken | self._seen[role]
        self.leave_out({*taken.values()})


def seen_as(role: str, file: Place, options: Options) -> Source:
    """The source of a map whose role only its pixels give."""
    note = f"{file.name} is taken for its {role}, by its pixels"
    return remarked(single_file.in_role(file, role, options), Part({}, notes=(note,)))


def _bare(file: Place) -> str:
    return file.path.removesuffix(file.name) + file.stem


def _role_of(file: Place, by_folder: bool) -> str | None:
    own = parsed(file.stem).role
    return parsed(file.parent.name).role if by_folder and own in (None, *EYES) else own


def _is_plainly_named(file: Place) -> bool:
    role, rest = parsed(re.split(r"[_.-]", file.stem)[-1])
    return file.suffix == ".pfm" or (role in ROLES and not rest)


def _like_files(files: Sequence[Place]) -> list[tuple[Place, ...]]:
    """Group files by their format and the words that many names have, the largest group first."""
    words = [tuple(_LETTERS.findall(folded(file.stem))) for file in files]
    counts, groups = Counter(chain.from_iterable(words)), defaultdict(list)
    common = {own: [word for word in own if 5 * counts[word] >= len(files)] for own in {*words}}
    for file, own in zip(files, words, strict=True):
        groups[file.suffix, *common[own]].append(file)
    return sorted(map(tuple, groups.values()), key=len, reverse=True)


def _halves(files: Sequence[Place]) -> Iterator[list[tuple[Place, Place]]]:
    """Each way in which one word or number of their names splits files into two or more pairs."""
    if len(files) < 4 or len(files) % 2:
        return
    tokens = [_TOKEN.findall(folded(file.stem)) for file in files]
    for at in range(-1, -1 - min(map(len, tokens)), -1):
        if len({own[at] for own in tokens}) == 2:
            twins = defaultdict(list)
            for file, own in zip(files, tokens, strict=True):
                twins[*own[:at], *own[at:][1:]].append(file)
            if all(len(both) == 2 for both in twins.values()):
                yield [(one, other) for one, other in twins.values()]


def _second_of(pairs: Sequence[tuple[Place, Place]]) -> str | None:
    return role_beside(pairs) or ("right" if are_eyes(pairs) else None)
