"""Which names belong together, up to the ways in which people spell them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")
_ROLE_SUFFIX = re.compile(r"(?<=.)[_ -](depth|mask|gt|rgb|color|ori|sal|left|right)$")


def folded(name: str) -> str:
    """A name without the differences of case and of how accents are encoded."""
    return unicodedata.normalize("NFC", name).casefold()


def pair_up(names: Iterable[str], partners: Mapping[str, T]) -> dict[str, T]:
    """Give each name its partner: of the same name, else the only one that is nearly so.

    Nearly means up to zero padding and an ending such as `_depth`.
    """
    names = list(names)
    paired = {name: partners[name] for name in names if name in partners}
    taken = set(paired)
    for key in (folded, _loosely):
        seeking, offered = defaultdict(list), defaultdict(list)
        for name in names:
            if name not in paired:
                seeking[key(name)].append(name)
        for name in partners.keys() - taken:
            offered[key(name)].append(name)
        for common in seeking.keys() & offered.keys():
            if len(seeking[common]) == len(offered[common]) == 1:
                paired[seeking[common][0]] = partners[offered[common][0]]
                taken.add(offered[common][0])
    return paired


def _loosely(name: str) -> str:
    return re.sub(r"(?<!\d)0+(?=\d)", "", _ROLE_SUFFIX.sub("", folded(name)))
