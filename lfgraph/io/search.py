"""Opening scenes and data sets: walking folders, and naming what is found."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lfgraph.errors import InputError, some
from lfgraph.files.place import PathLike, Place
from lfgraph.io.capture import Folder, Found, Options, capture, grid_of, refusal
from lfgraph.io.layouts import FOLDER_LAYOUTS, single_file, zarr_store
from lfgraph.scenes.dataset import Capture, DataSet
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Part, Scene

DEEPEST = 12  # folders; it also ends a loop of links


Inputs = PathLike | Scene | DataSet | Iterable[PathLike | Scene]


def open_dataset(
    inputs: Inputs,
    *,
    scenes: PathLike | Iterable[str] | None = None,
    layout: str | None = None,
    grid: str | Sequence[int] | None = None,
    folders: Mapping[str, PathLike] | None = None,
) -> DataSet:
    """Find every scene in some files, folders or URLs. They are opened only when you ask for them.

    Parameters
    ----------
    inputs : path, URL or Scene, or a list of them
        Folders with a scene in each file or sub-folder, or parallel folders such as `RGB`, `depth`
        and `GT`. docs/inputs.md lists the layouts.
    scenes : list of str or path, optional
        Only these scenes: their names, or a text file with one on each line.
    layout : {"views", "stack", "pictures", "tiles", "macropixels", "side-by-side"}, optional
        What the pictures are, where the files leave it open.
    grid : str or (int, int), optional
        The rows and columns of views, as "9x9" or (9, 9).
    folders : dict, optional
        For a role, a folder whose name does not tell it. The roles are "picture", "depth", "mask",
        "focal_stack", "views", "left" and "right".

    Returns
    -------
    DataSet
        A mapping from names to scenes.

    Examples
    --------
    >>> lfgraph.save_scene(lfgraph.demo_scene(side=64, grid=3), "set/a.zarr")
    >>> lfgraph.open_dataset("set")
    <DataSet of 1: a>
    """
    if isinstance(inputs, DataSet):
        found = inputs
    else:
        entries: Any = (
            [inputs] if isinstance(inputs, str) or not isinstance(inputs, Iterable) else inputs
        )
        found = _search(
            list(entries), Options(layout, None if grid is None else grid_of(grid), folders or {})
        )
    if scenes is None:
        return found
    if isinstance(scenes, str) or not isinstance(scenes, Iterable):
        scenes = _listed(Place.at(scenes).stat())
    return found.select(scenes)


def open_scene(
    path: PathLike,
    *,
    name: str | None = None,
    layout: str | None = None,
    grid: str | Sequence[int] | None = None,
    folders: Mapping[str, PathLike] | None = None,
) -> Scene:
    """Open one scene lazily.

    Parameters
    ----------
    path : path or URL
        A file or folder in one of the layouts of docs/inputs.md.
    name : str, optional
        The scene to take, if `path` is a data set.
    layout : {"views", "stack", "pictures", "tiles", "macropixels", "side-by-side"}, optional
        What the pictures are, where the files leave it open.
    grid : str or (int, int), optional
        The rows and columns of views, as "9x9" or (9, 9).
    folders : dict, optional
        For a role, a folder whose name does not tell it. The roles are "picture", "depth", "mask",
        "focal_stack", "views", "left" and "right".

    Returns
    -------
    Scene

    Examples
    --------
    >>> lfgraph.save_scene(lfgraph.demo_scene(side=64, grid=3), "a.zarr")
    >>> lfgraph.open_scene("a.zarr")
    <Scene 'a': 3x3 views of 64x64 uint8, mask of 64x64 uint8>
    """
    found = open_dataset(
        path, scenes=None if name is None else [name], layout=layout, grid=grid, folders=folders
    )
    if len(found) > 1:
        raise InputError(f"{path} holds {len(found)} scenes ({some(found)}); name one of them.")
    return found.captures[0].open()


def _listed(file: Place) -> list[str]:
    try:
        lines = file.read().decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file}: save the list of scenes as UTF-8 text.") from None
    names = (line.strip().strip('"') for line in lines)
    return [name for name in names if name and not name.startswith("#")]


def _search(entries: list[Any], options: Options) -> DataSet:
    if not entries:
        raise InputError("no input was given.")
    everything = Found()
    for entry in entries:
        if isinstance(entry, Scene):
            everything.captures.append(_holding(entry))
    places = dict.fromkeys(Place.at(e).stat() for e in entries if not isinstance(e, Scene))
    for place in places:
        before = len(everything.captures)
        _walk(place, options, everything)
        if len(everything.captures) == before:
            raise InputError(f"{place}: no views, focal stack or picture was found there.")
    origin = {
        "inputs": [str(place) for place in places],
        "layout": options.layout,
        "grid": options.grid,
        "folders": {role: _settled(path) for role, path in options.folders.items()},
    }
    originals = _without_our_copies(everything.captures)
    return DataSet(_with_unique_names(originals), everything.unused, origin)


def _without_our_copies(captures: list[Capture]) -> list[Capture]:
    """Leave out the stores that `ingest` made of scenes which are among the others."""
    folders = {found.folder for found in captures if found.layout != zarr_store.LAYOUT}

    def is_copy(found: Capture) -> bool:
        record = next(found.sources()).parent / f"records/{found.name}.json"
        return record.exists() and json.loads(record.read()).get("folder") in folders

    return [
        c
        for c in captures
        if not (folders and c.layout == zarr_store.LAYOUT and c.folder and is_copy(c))
    ]


def _settled(path: PathLike) -> str:
    place = Place.at(path)
    return str(place if place.exists() else path)


def _holding(scene: Scene) -> Capture:
    if not scene.name or scene.name.startswith(".") or {"/", "\\"} & set(scene.name):
        raise InputError(f"{scene.name!r} cannot name a scene, since it cannot name a file.")
    return Capture(scene.name, scene.layout, (partial(_given, scene, list(scene.files)),), "")


def _given(part: Part, files: list[Place]) -> Part:
    return part


def _walk(place: Place, options: Options, everything: Found, depth: int = 0) -> None:
    if not place.is_folder:
        everything.captures.append(single_file.scene_of(place, options))
        return
    try:
        folder = Folder(place)
        found = next(found for find in FOLDER_LAYOUTS if (found := find(folder, options)))
    except (InputError, OSError) as error:
        if depth == 0:
            raise
        found = Found([capture(place.name, "unreadable", place.parent, refusal(str(error)))])
    everything.captures += found.captures
    everything.unused += found.unused
    for below in found.descend:
        if depth < DEEPEST:
            _walk(below, options, everything, depth + 1)
        else:
            everything.unused.append(f"{below}/ lies over {DEEPEST} folders deep")


def _with_unique_names(captures: list[Capture]) -> list[Capture]:
    """Where names collide, the folders that tell the scenes apart become part of them."""
    namesakes = defaultdict(list)
    for index, found in enumerate(captures):
        namesakes[folded(found.name)].append(index)
    names = [found.name for found in captures]
    for indices in namesakes.values():
        folders = [captures[index].folder.split("/") for index in indices]
        shared = set.intersection(*map(set, folders))
        for index, folder in zip(indices, folders, strict=True):
            names[index] = "_".join([*(f for f in folder if f and f not in shared), names[index]])

    unique: dict[str, Capture] = {}
    for name, found in zip(names, captures, strict=True):
        found = replace(found, name=unicodedata.normalize("NFC", name))
        if folded(name) in unique:
            message = (
                f"{found.folder or 'the input'}: two scenes are named {name}; if one is a mask "
                f"or depth, name it {name}_mask or {name}_depth, or move it to GT/ or depth/."
            )
            found = replace(found, readers=(refusal(message),))
        unique[folded(name)] = found
    return list(unique.values())
