"""The files that a node names in its parameters or constants, and so may open."""

import glob
import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from lfgraph.errors import InputError
from lfgraph.files.place import Place

MOST_FILES = 100_000
MOST_PIECES = 4
_OUR_OUTPUTS = ("records/setup", "CACHEDIR.TAG")
_NO_FILES = ("/dev/null", "/proc/", "/sys/")
_BLANK = re.compile(r"\{.*?\}|%\d*[sd]")


def named_files(words: Collection[str], code_folders: Collection[str]) -> list[Place]:
    """Each file that is among the words, and all that a folder among them holds.

    A folder in which the user works, or into which we write, would never be the same twice.
    Of such a folder, only the entries count whose names end in one of the words, as those of
    `HERE / "weights.npy"` and `f"{HERE}/{name}.npy"` do.
    """
    found: dict[str, Place] = {}
    seen: set[str] = set()
    busy = [Place.at(folder) for folder in (".", *code_folders)] if words else []

    def add(place: Place, is_named: bool = True) -> None:
        if place.suffix == ".py" or place.name == "__pycache__":  # code counts by its source
            return
        if not place.is_folder:
            found[place.url] = place
        elif place.real not in seen:
            seen.add(place.real)
            is_output = any((place / mark).exists() for mark in _OUR_OUTPUTS)
            is_whole = not (is_output or any(map(place.holds, busy)))
            for child in place.children() if is_named or not is_output else ():
                if is_whole or _is_named(child, words):
                    add(child, not is_whole)
        if len(found) > MOST_FILES:
            raise OverflowError(f"it names a folder of over {MOST_FILES:,} files")

    if any(re.search(r"\.[a-z]\w{1,11}$", word) for word in words):  # the end of a file's name
        for place in busy:
            add(place.stat())
        for root in _roots(words, busy):
            found |= {file.url: file for file in _spelled_out(root, words)}
    for word in words:
        for place in _places(word):
            add(place)
    return [found[url] for url in sorted(found)]


def _roots(words: Collection[str], busy: list[Place]) -> set[Path]:
    """Where a path that is built from pieces may start."""
    above = (folder for place in busy for folder in Path(place.real).parents)
    named = (Path(value) for name, value in os.environ.items() if name in words)
    return {*above, Path(os.path.expanduser("~")), *filter(os.path.isdir, named)}


def _spelled_out(folder: Path, words: Collection[str], steps: int = 0) -> Iterator[Place]:
    """The files whose way from the folder is all among the words: `ROOT / "data" / "k.txt"`."""
    with suppress(OSError, InputError):  # what we may not list, the node may not either
        if steps:
            files = (child for child in Place.at(folder).children() if not child.is_folder)
            yield from (file for file in files if file.suffix != ".py" and _is_named(file, words))
    for word in words if steps < MOST_PIECES else ():
        path = folder / word.strip("/")
        if str(path).startswith(_NO_FILES):
            continue
        if word.strip("/. ") and os.path.isdir(path):
            if not any(os.path.exists(path / mark) for mark in _OUR_OUTPUTS):
                yield from _spelled_out(path, words, steps + 1)
        elif os.path.isfile(path) and path.suffix != ".py":
            yield Place.at(path).stat()


def _is_named(place: Place, words: Collection[str]) -> bool:
    if place.is_folder:
        return any(place.name in word.split("/") for word in words)
    endings = (re.split(r"[*/}]", word)[-1] for word in words)
    return any(
        place.name == end or ("." in end[:-1] and place.name.endswith(end)) for end in endings
    )


def _places(word: str) -> Iterator[Place]:
    """What a word names, as a whole path, as the start of one, or as a pattern."""
    if not word.strip("/.\\ ") or len(word) > 4096 or not word.isprintable():
        return
    paths = [os.path.expanduser(word)]
    if "://" in word:
        paths = [word] if " " not in word and os.path.splitext(word.partition("?")[0])[1] else []
    elif not os.path.exists(paths[0]):
        is_path = os.path.dirname(word).strip("/") != ""
        paths = glob.glob(f"{_BLANK.sub('*', paths[0])}*") if is_path else []
    for path in paths:
        if not path.startswith(_NO_FILES):
            try:
                yield Place.at(path).stat()
            except (InputError, OSError):
                continue
