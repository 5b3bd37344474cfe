"""Opening scenes and data sets: walking folders, and naming what is found."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import IO, Any

from numpy.typing import ArrayLike

from lfgraph.errors import InputError, some
from lfgraph.files.place import PathLike, Place
from lfgraph.files.run_marker import source_folders
from lfgraph.io.conventions import with_conventions
from lfgraph.io.held_scenes import data_set_of
from lfgraph.io.in_memory import as_place, is_in_memory
from lfgraph.io.layouts import (
    benchmark_files,
    camera_files,
    given_files,
    loose_files,
    own_folder,
    parallel_folders,
    single_file,
    zarr_store,
)
from lfgraph.io.listing import Options, Search, grid_of, refusal
from lfgraph.io.namesakes import with_unique_names
from lfgraph.io.scene_lists import scene_names
from lfgraph.scenes.camera import Camera, stated_camera
from lfgraph.scenes.dataset import Capture, DataSet
from lfgraph.scenes.scene import Scene

#: The layouts are tried in this order.
FOLDER_LAYOUTS = (zarr_store, own_folder, parallel_folders, loose_files)
DEEPEST = 12  # folder levels; the limit also ends a loop of symbolic links


Input = PathLike | Place | bytes | IO[bytes]
Inputs = Input | Scene | DataSet | Iterable[Input | Scene]


def open_dataset(
    inputs: Inputs,
    *,
    scenes: PathLike | Iterable[str] | None = None,
    layout: str | None = None,
    grid: str | Sequence[int] | None = None,
    folders: Mapping[str, PathLike] | None = None,
    intrinsics: ArrayLike | None = None,
    unit: float | None = None,
) -> DataSet:
    """Find every scene in some files, folders or URLs. They are opened only when you ask for them.

    Parameters
    ----------
    inputs : path, URL, bytes, file object or Scene, or a list of them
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
        "focal_stack", "views", "left", "right" and "true_disparity".
    intrinsics : (fx, fy, cx, cy) or array (3, 3), optional
        The camera's focal lengths and principal point in input pixels, in place of a camera file's.
    unit : float, optional
        The metres that a value of 1 in a depth map stands for, such as 0.001 for millimetres.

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
    camera = stated_camera(intrinsics, unit)
    if isinstance(inputs, DataSet):
        found = inputs
    else:
        is_one = isinstance(inputs, str) or is_in_memory(inputs) or not isinstance(inputs, Iterable)
        entries: Any = [inputs] if is_one else inputs
        options = Options(layout, None if grid is None else grid_of(grid), folders or {})
        found = _search(list(entries), options)
    found = _with_camera(found, camera) if camera else found
    found.refresh()  # a notebook may have held the scenes for days
    return found if scenes is None else found.select(scene_names(scenes, found))


def open_scene(
    path: Input | Iterable[Input] | DataSet,
    *,
    name: str | None = None,
    layout: str | None = None,
    grid: str | Sequence[int] | None = None,
    folders: Mapping[str, PathLike] | None = None,
    intrinsics: ArrayLike | None = None,
    unit: float | None = None,
) -> Scene:
    """Open one scene lazily.

    Parameters
    ----------
    path : path, URL, bytes or file object, or a list of them
        A file or folder in one of the layouts of docs/inputs.md, or the files of one scene.
    name : str, optional
        The scene to take, if `path` is a data set.
    layout : {"views", "stack", "pictures", "tiles", "macropixels", "side-by-side"}, optional
        What the pictures are, where the files leave it open.
    grid : str or (int, int), optional
        The rows and columns of views, as "9x9" or (9, 9).
    folders : dict, optional
        For a role, a folder whose name does not tell it. The roles are "picture", "depth", "mask",
        "focal_stack", "views", "left", "right" and "true_disparity".
    intrinsics : (fx, fy, cx, cy) or array (3, 3), optional
        The camera's focal lengths and principal point in input pixels, in place of a camera file's.
    unit : float, optional
        The metres that a value of 1 in a depth map stands for, such as 0.001 for millimetres.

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
    if camera := stated_camera(intrinsics, unit):
        found = _with_camera(found, camera)
    if len(found) > 1:
        raise InputError(f"the input holds {len(found)} scenes ({some(found)}); name one of them.")
    return found[found.captures[0].name]


def reopened(origin: Mapping[str, Any]) -> DataSet:
    """Open the data set that `origin` describes, skipping inputs that no longer exist."""
    if "parts" not in origin:
        there = [path for path in origin["inputs"] if Place.at(path).exists()]
        return open_dataset(**{**origin, "inputs": there})
    captures = []
    for part in origin["parts"]:
        if any(Place.at(path).exists() for path in part["origin"]["inputs"]):
            scenes, names = reopened(part["origin"]), part["names"]
            captures += [replace(c, name=names[c.name]) for c in scenes.captures if c.name in names]
    joined = DataSet(captures, origin=origin)
    return open_dataset(joined, intrinsics=origin.get("intrinsics"), unit=origin.get("unit"))


def _with_camera(found: DataSet, camera: Camera) -> DataSet:
    """Give every scene the user's camera, and keep it in the origin for runs to reopen."""
    stated = {"intrinsics": camera.lens and list(camera.lens), "unit": camera.unit}
    origin = found.origin and {**found.origin, **{k: v for k, v in stated.items() if v}}
    captures = [replace(one, stated=(camera, *one.stated)) for one in found.whole.captures]
    # Depth in a stated unit needs no vote on its polarity.
    by_name = {one.name: one for one in with_conventions(captures)}
    left_out = {name: by_name.pop(name) for name in found.left_out}
    return DataSet(list(by_name.values()), found.unused, origin, left_out)


def _search(entries: list[Any], options: Options) -> DataSet:
    if not entries:
        raise InputError("no input was given.")
    scenes = [entry for entry in entries if isinstance(entry, Scene)]
    paths = [entry for entry in entries if not isinstance(entry, Scene)]
    if not scenes:
        return _walked(paths, options)
    return data_set_of(scenes, _walked(paths, options) if paths else None)


def _walked(paths: list[Any], options: Options) -> DataSet:
    search = Search(options)
    places = dict.fromkeys(as_place(p) if is_in_memory(p) else Place.at(p).stat() for p in paths)
    files = [place for place in places if not place.is_folder]
    cameras = [file for file in files if len(places) > 1 and camera_files.is_given(file)]
    taken = {*cameras, *given_files.add_partners([f for f in files if f not in cameras], search)}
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
    search.captures = benchmark_files.with_true_disparities(search.captures, search)
    search.captures = with_unique_names(_without_our_copies(search.captures, search))
    search.captures = camera_files.with_camera_files(search.captures, search, cameras)
    return DataSet(with_conventions(search.captures), search.unused(), origin)


def _without_our_copies(captures: list[Capture], search: Search) -> list[Capture]:
    """Omit the stores that `ingest` made, if their source scenes were also found."""
    folders = {found.folder for found in captures if found.layout != zarr_store.LAYOUT}

    def is_copy(found: Capture) -> bool:
        return bool(source_folders(found.places()[0].parent, found.name) & folders)

    kept = []
    for found in captures:
        if folders and found.layout == zarr_store.LAYOUT and is_copy(found):
            search.reasons[found.places()[0]] = "is a copy of another scene"
        else:
            kept.append(found)
    return kept


def _settled(path: PathLike) -> str:
    place = Place.at(path)
    return str(place if place.exists() else path)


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
