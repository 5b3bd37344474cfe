"""Opening scenes and data sets: walking folders, and naming what is found."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lfgraph.errors import InputError, some
from lfgraph.files.place import PathLike, Place
from lfgraph.io.conventions import with_conventions
from lfgraph.io.layouts import (
    benchmark_files,
    given_files,
    loose_files,
    own_folder,
    parallel_folders,
    single_file,
    zarr_store,
)
from lfgraph.io.listing import Options, Search, grid_of, refusal
from lfgraph.scenes.dataset import Capture, DataSet, Source
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Scene

#: They are asked in this order.
FOLDER_LAYOUTS = (zarr_store, own_folder, parallel_folders, loose_files)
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
        found = replace(inputs, captures=[capture.renewed() for capture in inputs.captures])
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
    path: PathLike | Iterable[PathLike] | DataSet,
    *,
    name: str | None = None,
    layout: str | None = None,
    grid: str | Sequence[int] | None = None,
    folders: Mapping[str, PathLike] | None = None,
) -> Scene:
    """Open one scene lazily.

    Parameters
    ----------
    path : path or URL, or a list of them
        A file or folder in one of the layouts of docs/inputs.md, or the files of one scene.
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
        raise InputError(f"the input holds {len(found)} scenes ({some(found)}); name one of them.")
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
    search = Search(options, [_holding(entry) for entry in entries if isinstance(entry, Scene)])
    places = dict.fromkeys(Place.at(e).stat() for e in entries if not isinstance(e, Scene))
    taken = given_files.add_partners([place for place in places if not place.is_folder], search)
    for place in (place for place in places if place not in taken):
        before = len(search.captures)
        _walk(place, search)
        if len(search.captures) == before:
            unread = f"; not read: {some(search.unused(), 3)}" if search.unused() else ""
            raise InputError(f"{place}: no views, focal stack or picture was found there{unread}.")
    origin = {
        "inputs": [str(place) for place in places],
        "layout": options.layout,
        "grid": options.grid,
        "folders": {role: _settled(path) for role, path in options.folders.items()},
    }
    search.captures = benchmark_files.with_benchmark_files(search.captures, search)
    captures = _with_unique_names(_without_our_copies(search.captures))
    return DataSet(with_conventions(captures), search.unused(), origin)


def _without_our_copies(captures: list[Capture]) -> list[Capture]:
    """Leave out the stores that `ingest` made of scenes which are among the others."""
    folders = {found.folder for found in captures if found.layout != zarr_store.LAYOUT}

    def is_copy(found: Capture) -> bool:
        record = found.places()[0].parent / f"records/{found.name}.json"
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
    return Capture(scene.name, scene.layout, (Source(None, scene.files, scene.renewed),), "")


def _walk(place: Place, search: Search, depth: int = 0) -> None:
    below: list[Place] = []
    try:
        if not place.is_folder:
            single_file.add(place, search)
        elif place.suffix == ".zarr":
            zarr_store.add(place, search)
        else:
            answers = (layout.find(search.folder(place), search) for layout in FOLDER_LAYOUTS)
            below = next(answer for answer in answers if answer is not None)
    except (InputError, OSError) as error:
        if depth == 0:
            raise
        search.add(place.name, "unreadable", place.parent, refusal(str(error), place))
    for folder in below:
        if depth < DEEPEST:
            _walk(folder, search, depth + 1)
        else:
            search.reasons[folder] = f"lies over {DEEPEST} folders deep"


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
            found = replace(found, sources=(refusal(message, *found.places()),))
        unique[folded(name)] = found
    return list(unique.values())
