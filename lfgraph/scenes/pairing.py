"""Parse roles from file names, and match the names that belong to one scene."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from lfgraph.scenes.roles import WORDS

T = TypeVar("T")

_ROLE_OF = {word: role for role, words in WORDS.items() for word in words.split()}
_FILLERS = {"map", "maps", "ori", "sal"}
_WORD = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+|\d+")


class Name(NamedTuple):
    """A parsed name. `rest` holds the words that name no role; files of one scene share it."""

    role: str | None
    rest: tuple[str, ...]


def folded(name: str) -> str:
    """Normalise a name's case and Unicode form, for comparison."""
    return unicodedata.normalize("NFC", name).casefold()


@lru_cache(maxsize=2**15)
def parsed(name: str) -> Name:
    """`DUTS-TE-Mask` is a mask of ("duts", "te"), and `depth000012` the depth of ("12",)."""
    words = _WORD.findall(unicodedata.normalize("NFC", name))
    role, kept = _role_in(tuple(["0" if word.isdigit() else word for word in words]))
    return Name(role, tuple([word or words[at].lstrip("0") or "0" for at, word in kept]))


@lru_cache(maxsize=1024)  # the names of a series differ only in their numbers, which are "0" here
def _role_in(spelled: tuple[str, ...]) -> tuple[str | None, list[tuple[int, str]]]:
    """The role among some words, and the index and text of each other word; "" for a number."""
    words, roles, kept, at = [word.casefold() for word in spelled], set(), [], 0
    while at < len(words):  # a role's word may be written as two or three, as in `all_in_focus`
        count = next((n for n in (3, 2, 1) if "".join(words[at : at + n]) in _ROLE_OF), 0)
        if count:
            roles.add(_ROLE_OF["".join(words[at : at + count])])
        elif words[at] not in _FILLERS:
            kept.append((at, words[at].strip("0")))
        at += count or 1
    return next((role for role in WORDS if role in roles), None), kept


def pair_up(names: Iterable[str], partners: Mapping[str, T]) -> dict[str, T]:
    """Match each name to the partner of the same name, or else to a unique near match.

    A near match may differ in case, zero padding, role words, and words such as `_sal_fuse` that
    occur in all names on one side and in none on the other.
    """
    names = list(dict.fromkeys(names))
    paired = {name: partners[name] for name in names if name in partners}
    left = [name for name in names if name not in paired], partners.keys() - paired.keys()

    def match(key: Callable[[str], object]) -> None:
        seeking: dict[object, list[str]] = defaultdict(list)
        offered: dict[object, list[str]] = defaultdict(list)
        for side, found in zip(left, (seeking, offered), strict=True):
            for name in side:
                found[key(name)].append(name)
        for common in seeking.keys() & offered.keys():
            if len(seeking[common]) == len(offered[common]) == 1:
                paired[seeking[common][0]] = partners[offered[common][0]]
                left[1].remove(offered[common][0])
        left[0][:] = [name for name in left[0] if name not in paired]

    for key in (folded, lambda name: parsed(name).rest):
        if all(left):
            match(key)
    if paired:
        return paired
    for side in (1, 0):
        if all(left):
            shared = set.intersection(*({*parsed(name).rest} for name in left[side]))
            shared -= {word for name in left[1 - side] for word in parsed(name).rest}
            if shared := {word for word in shared if not word.isdigit()}:
                match(partial(_without, shared))
    return paired


def _without(words: set[str], name: str) -> object:
    return tuple([word for word in parsed(name).rest if word not in words]) or name


def shortest_endings(paths: Iterable[str]) -> dict[str, str]:
    """For each path, the shortest suffix of components that distinguishes it from the others."""
    parts = {path: tuple(path.partition("::")[0].split("/")) for path in paths}
    counts = Counter(own[-n:] for own in parts.values() for n in range(1, len(own)))
    endings = {
        path: next((own[-n:] for n in range(1, len(own)) if counts[own[-n:]] == 1), (path,))
        for path, own in parts.items()
    }
    return {path: "/".join(ending) for path, ending in endings.items()}
