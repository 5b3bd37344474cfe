"""Make one scene from a caller's paths, bytes, file objects, PIL images or arrays."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from lfgraph.errors import InputError
from lfgraph.io.in_memory import as_place, is_in_memory
from lfgraph.io.search import open_dataset, open_scene
from lfgraph.scenes.arrays import as_scene, scene_from_arrays
from lfgraph.scenes.scene import Scene


def given_scene(source: Any, arrays: Mapping[str, Any]) -> Scene:
    """The scene of `detect`'s arguments. `arrays` are further parts, by role."""
    if "mask" in arrays:
        raise InputError("`mask` is a scene's true mask, which is used only for scoring.")
    if arrays:
        return _with_arrays(source, arrays)
    if source is None:
        return scene_from_arrays()
    if not _is_files(source):
        return as_scene(source)
    if len(_each(source)) > 1 and any(map(is_in_memory, _each(source))):
        raise InputError(
            "bytes and file objects are taken one at a time. For a scene of several files, give "
            "their paths, or give arrays, as in detect(picture, depth=depth)."
        )
    found = open_dataset([as_place(one) if is_in_memory(one) else one for one in _each(source)])
    scene, unused = open_scene(found), (f"not used: {line}" for line in found.unused)
    return replace(scene, warnings=(*scene.warnings, *unused))


def _with_arrays(source: Any, arrays: Mapping[str, Any]) -> Scene:
    if _is_picture(source):
        source = np.asarray(source.convert("RGBA" if source.has_transparency_data else "RGB"))
    parts = (part for part in (source, *arrays.values()) if not _is_picture(part))
    if isinstance(source, Scene) or any(map(_is_files, parts)):
        raise InputError(
            f"{', '.join(arrays)}= works only with arrays. Files pair up by their names, "
            'as in detect(["a.jpg", "a_depth.png"]) or detect(["left.png", "right.png"]).'
        )
    if source is None:
        return scene_from_arrays(**arrays)
    (role, *_) = as_scene(source).frames
    return scene_from_arrays(**{role: source}, **arrays)


def _is_picture(source: Any) -> bool:
    return hasattr(source, "getbands")  # detects a PIL image without importing PIL


def _each(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def _is_files(source: Any) -> bool:
    return all(isinstance(one, str | os.PathLike) or is_in_memory(one) for one in _each(source))
