"""Where a run's scenes came from, also after the run or its data have been moved."""

import os
import re
from collections.abc import Mapping
from typing import Any

from lfgraph.errors import HIDDEN, InputError
from lfgraph.files.own_files import checksum
from lfgraph.files.place import Place
from lfgraph.files.run_marker import INPUTS, moved_along
from lfgraph.io.search import reopened
from lfgraph.results.folder import RunFolder, encoded, read_json
from lfgraph.scenes.dataset import DataSet

#: A path, which may be the end of a chained URL, or the start of "file.py:function".
_PATH = re.compile(r"(.*://.*::)?(.*?)((?<=\.py):\w+)?", re.DOTALL)


def relocated(value: Any, written_in: str | None, folder: Place) -> Any:
    """A JSON value that a run stored, with the paths that have moved along with the run.

    A path is taken relative to the run's folder if something lies there, and otherwise as it is.
    """
    if written_in in (None, folder.path):
        return value
    if isinstance(value, dict):
        return {key: relocated(item, written_in, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [relocated(item, written_in, folder) for item in value]
    if isinstance(value, str) and (match := _PATH.fullmatch(value)) and os.path.isabs(match[2]):
        moved = moved_along(match[2], written_in, folder)
        if os.path.exists(moved):
            return f"{match[1] or ''}{moved}{match[3] or ''}"
    return value


def origin_key(origin: Mapping[str, Any] | None) -> str:
    """The name of the file that lists the scenes of some input paths."""
    return checksum(encoded(origin and origin.get("parts", origin["inputs"])))


def read_origins(folder: RunFolder) -> dict[str, dict[str, Any]]:
    """For each set of inputs: its `origin`, the `scenes` that are wanted, and those `removed`."""
    if files := (folder.place / INPUTS).children():
        return {file.stem: stated for file in files if (stated := read_json(file))}
    summary = read_json(folder.place / "run.json")  # format 1 states them only here
    return {
        str(index): {"origin": origin, "scenes": list(summary["scenes"]), "removed": []}
        for index, origin in enumerate(summary.get("inputs", ()))
    }


def data_set_of(stated: Mapping[str, Any], folder: RunFolder) -> DataSet | None:
    """List a set of inputs again: beside the run if it has moved too, or else where it was."""
    origin = stated.get("origin")
    moved = relocated(origin, stated.get("written_in"), folder.place)
    if moved != origin:
        scenes = _reopened(moved)
        if scenes and any(name in scenes for name in stated["scenes"]):
            return scenes
    return _reopened(origin)


def state_scenes(folder: RunFolder, scenes: DataSet, renamed: Mapping[str, str]) -> None:
    """Record the scenes that any shard asks for, and those that have left the data set.

    Each scene belongs to one set of inputs, so these are taken from the lists of the others.
    """
    own, earlier = origin_key(scenes.origin), set()
    others = {}
    for file in (folder.place / INPUTS).children():
        if stated := read_json(file):
            if file.stem == own or _has_moved_to(stated, scenes, folder):
                earlier |= {*stated["scenes"], *stated["removed"]}
                stated |= {"scenes": [], "removed": []}
            others[file] = stated
    earlier = {renamed.get(name, name) for name in earlier}
    has_files = bool(scenes.origin and scenes.origin["inputs"])
    removed = earlier - {*scenes, *scenes.left_out} if has_files else set()
    wanted = {*earlier, *scenes, *renamed.values()} - removed
    lists = {"scenes": sorted(wanted), "removed": sorted(removed)}
    own_file = folder.place / f"{INPUTS}/{own}.json"
    own_file.write(encoded({"origin": scenes.origin, "written_in": folder.path, **lists}, None))

    others.pop(own_file, None)
    for file, stated in others.items():
        left = [name for name in stated["scenes"] if name not in wanted and name not in renamed]
        if not left and not stated["removed"]:
            file.remove()
        elif left != stated["scenes"]:
            file.write(encoded(stated | {"scenes": left}, None))


def _has_moved_to(stated: Mapping[str, Any], scenes: DataSet, folder: RunFolder) -> bool:
    """Whether a set of inputs now lies where `scenes` do: with the run, or by itself."""
    origin = relocated(stated["origin"], stated.get("written_in"), folder.place)
    if origin_key(origin) == origin_key(scenes.origin):
        return True
    paths = origin["inputs"] if origin else []
    return bool(paths) and all(map(is_gone, paths)) and any(n in scenes for n in stated["scenes"])


def is_gone(path: str) -> bool:
    """Whether a stored path is a local one, and leads nowhere."""
    return os.path.isabs(path) and not os.path.exists(path)


def _reopened(origin: dict[str, Any] | None) -> DataSet | None:
    try:
        if origin and HIDDEN not in str(origin):
            return reopened(origin)
    except (InputError, OSError):
        pass
    return None
