"""Parse a selection of scenes: names, comma-separated names, or text files of names."""

from collections.abc import Container, Iterable

from lfgraph.errors import InputError
from lfgraph.files.place import PathLike, Place
from lfgraph.io.names import READABLE


def scene_names(items: PathLike | Iterable[PathLike], known: Container[str]) -> list[str]:
    """Expand the items into scene names. A name in `known` is not split at its commas."""
    names = []
    for item in [items] if isinstance(items, str) or not isinstance(items, Iterable) else items:
        if str(item) in known:
            names.append(str(item))
        elif _is_list(file := Place.at(item)):
            names += _listed(file.stat())
        elif str(item).rpartition(".")[0] in known:
            names.append(str(item))
        else:
            names += [name.strip() for name in str(item).split(",") if name.strip()]
    return names


def _is_list(file: Place) -> bool:
    if file.suffix == ".txt":  # so that a missing one is reported as a file
        return True
    return file.suffix not in READABLE and file.exists() and not file.stat().is_folder


def _listed(file: Place) -> list[str]:
    try:
        lines = file.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file}: save the list of scenes as UTF-8 text.") from None
    names = (line.strip().strip('"') for line in lines)
    return [name for name in names if name and not name.startswith("#")]
