"""The marker of a run's folder, by which a reader of inputs leaves a run's results alone.

A run's folder may lie among its inputs, or be the input folder itself.
"""

import json
import posixpath

from lfgraph.files.place import Place

#: A folder that has this is a run's. It holds an empty file for each name that the run has taken.
MARKER = "records/folders"
#: These two hold the run's settings, and for each set of inputs, its scenes.
SETUPS, INPUTS = "records/setup", "records/inputs"
#: Run folders of formats 1 and 2 took these names without listing them.
_UNLISTED = "records run.json maps arrays binary cutouts overlays altered fitted".split()


def names_of_run(folder: Place) -> set[str]:
    """The names that a run has taken at the top of a folder. Any other folder gives none."""
    listed = {entry.name for entry in (folder / MARKER).children()}
    if "records" not in listed and (folder / SETUPS).exists():
        return listed | set(_UNLISTED)
    return listed


def removed_scenes(folder: Place) -> set[str]:
    """The scenes that have results in a run's folder, but have since left their data set."""
    stated = [json.loads(file.read()) for file in (folder / INPUTS).children()]
    wanted = {name for one in stated for name in one["scenes"]}
    return {name for one in stated for name in one["removed"]} - wanted


def source_folders(folder: Place, scene: str) -> set[str]:
    """Where the input may lie from which a run's folder holds a scene's results."""
    file = folder / f"records/{scene}.json"
    record = json.loads(file.read()) if file.exists() else {}
    if not record.get("folder"):
        return set()
    return {record["folder"], moved_along(record["folder"], record.get("written_in"), folder)}


def moved_along(path: str, written_in: str | None, folder: Place) -> str:
    """Where a path now lies, if it has moved with a run's folder from `written_in` to `folder`."""
    is_comparable = folder.is_local and written_in and "://" not in written_in + path
    if not (written_in and is_comparable) or written_in == folder.path:
        return path
    return posixpath.normpath(posixpath.join(folder.path, posixpath.relpath(path, written_in)))
