"""Make a data set from open scenes. A scene that was read from files is identified by them."""

import json
from collections.abc import Sequence
from typing import Any

from lfgraph.errors import InputError
from lfgraph.io.namesakes import with_unique_names
from lfgraph.scenes.dataset import Capture, DataSet, Source
from lfgraph.scenes.scene import Scene


def data_set_of(scenes: Sequence[Scene], walked: DataSet | None) -> DataSet:
    """Combine open scenes with `walked`, the data set found under any paths given with them.

    If all come from one data set, the result is a selection from it. Otherwise its origin has a
    list of `parts`, each with a source data set's origin and a map from old to new scene names.
    """
    members = [(_capture_of(scene), _origin_of(scene)) for scene in scenes]
    if walked:
        members += [(capture, json.dumps(walked.origin)) for capture in walked.captures]
    distinct = {
        (origin, capture.name) if origin else index: (capture, origin)
        for index, (capture, origin) in enumerate(members)
    }.values()
    captures, origins = [capture for capture, _ in distinct], {origin for _, origin in distinct}
    if len(origins) == 1 and all(origins):
        source = scenes[0]._found_in.whole
        chosen = {capture.name for capture in captures}
        left_out = {other.name: other for other in source.captures if other.name not in chosen}
        return DataSet(captures, source.unused, source.origin, left_out)

    named = with_unique_names(captures)
    new_names = {tuple(capture.places()): capture.name for capture in named}
    parts: dict[str, dict[str, Any]] = {}
    for capture, origin in distinct:
        if origin and (name := new_names.get(tuple(capture.places()))):
            part = parts.setdefault(origin, {"origin": json.loads(origin), "names": {}})
            part["names"][capture.name] = name
    inputs = [path for part in parts.values() for path in part["origin"]["inputs"]]
    joined: dict[str, Any] = {"inputs": inputs, "layout": None, "grid": None, "folders": {}}
    if parts:
        joined["parts"] = list(parts.values())
    return DataSet(named, walked.unused if walked else (), joined)


def _origin_of(scene: Scene) -> str:
    """The origin of the scene's data set as JSON, or "" if it did not come from files."""
    return json.dumps(scene._found_in.origin) if scene._found_in and scene._capture.folder else ""


def _capture_of(scene: Scene) -> Capture:
    if _origin_of(scene):
        return scene._capture
    if not scene.name or scene.name.startswith(".") or {"/", "\\"} & set(scene.name):
        raise InputError(f"{scene.name!r} cannot name a scene, since it cannot name a file.")
    return Capture(scene.name, scene.layout, (Source(None, scene.files, scene.current),), "")
