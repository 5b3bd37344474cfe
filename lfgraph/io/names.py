"""The kinds of file that are read, the numbers in their names, and which names go together."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from itertools import chain
from typing import Any, TypeVar
from unicodedata import normalize

import numpy as np

from lfgraph.files.place import Place
from lfgraph.scenes.pairing import folded, pair_up, parsed

T = TypeVar("T")
Rule = Callable[[list[str], list[str]], dict[str, str]]

HEIF = {".heic", ".heif", ".hif"}
PICTURES = set(".png .jpg .jpeg .bmp .tif .tiff .gif .webp .avif .exr".split()) | HEIF
PICTURES |= {".ppm", ".pgm", ".pbm", ".pnm", ".pfm"}
ARRAYS = {".npy", ".mat", ".h5", ".hdf5"}
#: Formats that can hold floats. A file with the same stem in another format is taken as a preview.
EXACT = {".pfm", ".exr", ".tif", ".tiff", *ARRAYS}
READABLE = PICTURES | ARRAYS | {".lfp", ".lfr", ".mpo", ".jps"}

SAMPLE = 200  # names on which the ways to match them are tried first
_DIGITS = re.compile(r"(\d+)")
_NUMBER = re.compile(r"(?:(?<![^_ ])-)?\d+(?:\.\d+)?")


def numbers(stem: str) -> list[float]:
    return [float(text) for text in _NUMBER.findall(stem)]


def template(stem: str) -> str:
    """A name with its numbers blanked, which the members of a series share."""
    return _NUMBER.sub("#", folded(stem)).strip("_ ")


def in_order(places: Iterable[Place]) -> list[Place]:
    """Sort by stem, with numbers as numbers. natsort took a sixth of a long recording's listing."""

    def key(place: Place) -> list[Any]:
        parts: list[Any] = _DIGITS.split(normalize("NFD", place.stem).casefold())
        parts[1::2] = map(int, parts[1::2])
        return parts

    return sorted(places, key=key)


def by_template(files: Iterable[Place]) -> list[list[Place]]:
    """Group the pictures whose names differ only in their numbers, the largest group first."""
    groups = defaultdict(list)
    for file in files:
        if file.suffix in PICTURES:
            groups[template(file.stem)].append(file)
    return sorted(groups.values(), key=len, reverse=True)


def matched(names: Iterable[str], partners: Mapping[str, T]) -> dict[str, T]:
    """Match pictures to their partners by name, by nearest time, or else by number."""
    if not partners:
        return {}
    names, others = list(names), list(partners)
    rules: list[Rule] = [_by_name, _by_time, _by_affix, _by_number]
    if len(names) > SAMPLE and (start := _first_to_fit(rules, names[:SAMPLE], others[:SAMPLE])):
        rules.insert(0, start[0])  # a long recording is then read only once
    _, found = _first_to_fit(rules, names, others) or (None, _by_name(names, others))
    return {name: partners[other] for name, other in found.items()}


def _first_to_fit(
    rules: list[Rule], names: list[str], others: list[str]
) -> tuple[Rule, dict[str, str]] | None:
    """The first rule that matches most of the shorter list, and its matches."""
    tries = ((rule, rule(names, others)) for rule in rules)
    return next((one for one in tries if 2 * len(one[1]) > min(len(names), len(others))), None)


def _by_name(names: list[str], others: list[str]) -> dict[str, str]:
    return pair_up(names, {other: other for other in others})


def _by_time(names: list[str], others: list[str]) -> dict[str, str]:
    """Match time stamps that are each other's nearest, and less than half a frame apart."""
    recordings: dict[object, tuple[dict[float, str], ...]] = defaultdict(lambda: ({}, {}))
    are_times = True
    for side, own in enumerate((names, others)):
        for name in own:
            if fields := _NUMBER.findall(name):
                # A time has a fraction, or more digits than a date or a frame's number.
                at = next((n for n, text in enumerate(fields) if "." in text or text[8:]), -1)
                recordings[tuple(fields[:at])][side][float(fields[at])] = name
                are_times &= at >= 0
    sides = [[np.array(sorted(side)) for side in both] for both in recordings.values()]
    steps = [np.diff(times) for both in sides for times in both if len(times) > 1]
    if not (are_times or (steps and all(map(_is_a_clock, steps)))):
        return {}
    found: dict[str, str] = {}
    tolerance = min(map(np.median, steps), default=np.inf) / 2
    for (seeking, offered), (times, other_times) in zip(recordings.values(), sides, strict=True):
        if seeking and offered:
            nearest = _nearest(times, other_times)
            is_pair = (_nearest(nearest, times) == times) & (abs(nearest - times) < tolerance)
            pairs = zip(times[is_pair], nearest[is_pair], strict=True)
            found |= {seeking[time]: offered[other] for time, other in pairs}
    return found


def _is_a_clock(steps: np.ndarray) -> bool:
    """Whether whole numbers rise as a camera's milliseconds do: by large and even steps."""
    usual = np.median(steps)
    return bool(len(steps) > 1 and usual > 10 and np.mean(abs(steps - usual) < usual / 4) > 0.75)


def _nearest(times: np.ndarray, among: np.ndarray) -> np.ndarray:
    return among[np.searchsorted(among[:-1] + np.diff(among) / 2, times)]


def _by_affix(names: list[str], others: list[str]) -> dict[str, str]:
    """Match `cat` to the one other name that adds words to it, such as `cat-dpt_large_512`."""
    owners, offered = {parsed(name).rest: name for name in names}, defaultdict(list)
    for other in others:
        words = parsed(other).rest
        starts = (words[:end] for end in range(len(words) - 1, 0, -1))
        ends = (words[at:] for at in range(1, len(words)) if "".join(words[:at]).isalpha())
        if own := next((own for own in chain(starts, ends) if own in owners), None):
            offered[owners[own]].append(other)
    return {name: own[0] for name, own in offered.items() if len(own) == 1}


def _by_number(names: list[str], others: list[str]) -> dict[str, str]:
    """Match two numbered series by the first number that tells their files apart."""

    def counted(series: list[str]) -> dict[float, str]:
        fields = (
            zip(*map(numbers, series), strict=False) if len({*map(template, series)}) == 1 else ()
        )
        counter = next((field for field in fields if len({*field}) == len(series) > 1), ())
        return dict(zip(counter, series, strict=False))

    offered = counted(others)
    return {name: offered[number] for number, name in counted(names).items() if number in offered}
