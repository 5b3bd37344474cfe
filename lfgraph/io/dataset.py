"""Opening scenes and data sets: walking folders, and naming what is found."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from lfgraph.core.errors import InputError, some, unknown
from lfgraph.core.place import PathLike, Place
from lfgraph.core.scene import Scene
from lfgraph.io.capture import Capture, Folder, Found, Options, Part, capture, grid_of, refusal
from lfgraph.io.layouts import FOLDER_LAYOUTS, single_file, zarr_store
from lfgraph.io.names import READABLE, folded, pair_up

DEEPEST = 12  # folders; it also ends a loop of links


@dataclass(frozen=True, repr=False)
class DataSet(Mapping[str, Scene]):
    """Scenes by name, each opened when asked for. `unused` names what no scene took."""

    captures: Sequence[Capture]
    unused: Sequence[str] = ()
    origin: Mapping[str, Any] | None = None  # how to open it again, where it came from files
    left_out: Mapping[str, Capture] = field(default_factory=dict)  # by `select`

    @property
    def whole(self) -> "DataSet":
        """With the scenes that a selection left out."""
        return replace(self, captures=[*self.captures, *self.left_out.values()], left_out={})

    @property
    def sources(self) -> Iterator[Place]:
        """Every file and folder that a scene is read from."""
        return (place for capture in self.whole.captures for place in capture.sources())

    def capture(self, name: str) -> Capture:
        return self._by_name[name]

    @cached_property
    def _by_name(self) -> dict[str, Capture]:
        return {capture.name: capture for capture in self.captures}

    def __getitem__(self, name: str) -> Scene:
        return self._by_name[name].open()

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __len__(self) -> int:
        return len(self.captures)

    def __repr__(self) -> str:
        return f"<DataSet of {len(self)}: {some(self)}>"

    def select(self, names: Iterable[str]) -> "DataSet":
        """Only the named scenes. A name may be given as a file's name or path."""
        wanted = list(dict.fromkeys(map(str, names)))
        found = pair_up(wanted, self._by_name)
        for name in wanted:
            if name not in found and (match := self._named_by_file(name)):
                found[name] = match
        if missing := [name for name in wanted if name not in found]:
            if len(missing) == 1 and len(self) <= 10:
                raise InputError(unknown("scene", missing[0], self))
            raise InputError(f"no scene of the input is named {some(missing)}.")
        if not found:
            raise InputError("the list of scenes is empty.")
        chosen = {capture.name for capture in found.values()}
        left_out = {**self.left_out, **{k: c for k, c in self._by_name.items() if k not in chosen}}
        return replace(
            self, captures=[c for c in self.captures if c.name in chosen], left_out=left_out
        )

    @cached_property
    def _by_folded_name(self) -> dict[str, Capture]:
        return {folded(name): capture for name, capture in self._by_name.items()}

    def _named_by_file(self, path: str) -> Capture | None:
        *folders, name = folded(path).replace("\\", "/").strip("/").split("/")
        stem, dot, suffix = name.rpartition(".")
        name = stem if dot + suffix in READABLE | {".zarr"} else name
        names = [*(f"{folder}_{name}" for folder in folders), name]
        return next((self._by_folded_name[n] for n in names if n in self._by_folded_name), None)


Inputs = PathLike | Scene | DataSet | Iterable[PathLike | Scene]


def open_dataset(
    inputs: Inputs,
    *,
    scenes: PathLike | Iterable[str] | None = None,
    layout: str | None = None,
    grid: str | Sequence[int] | None = None,
    folders: Mapping[str, PathLike] | None = None,
) -> DataSet:
    """Find every scene in some paths or URLs, in any of the layouts of docs/inputs.md.

    `scenes` selects a split: a list of names, or a file with one on each line. `layout`,
    `grid` and `folders` (role -> path) settle what the files leave open.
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


def open_scene(path: PathLike, *, name: str | None = None, **options: Any) -> Scene:
    """Open one scene lazily, or the one called `name` of a data set. See `open_dataset`."""
    found = open_dataset(path, scenes=None if name is None else [name], **options)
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
    part = Part(scene.frames, scene.grid, scene.far_first, scene.notes, scene.warnings)
    return Capture(scene.name, scene.layout, (partial(_given, part, list(scene.files)),), "")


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
