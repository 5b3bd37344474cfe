"""Folders of saliency maps or of masks, with one file per scene."""

from collections import Counter, defaultdict

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts.single_file import in_role
from lfgraph.io.listing import Folder, Options
from lfgraph.io.names import ARRAYS, PICTURES
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import pair_up


def maps_in(folder: Place) -> dict[str, Place]:
    """The files of a folder, or of a run's `maps`, by stem.

    The folder may instead have one sub-folder per data set. As in a run, a stem that occurs in
    several of them is prefixed with the sub-folder's name.
    """
    if (folder / "maps").exists():
        folder = folder / "maps"
    found, listed = defaultdict(list), Folder(folder)
    files = _maps_among(listed) or [
        f for inner in listed.folders for f in _maps_among(Folder(inner))
    ]
    homes = Counter(stem for stem, _ in {(file.stem, file.parent.name) for file in files})
    for file in files:
        name = f"{file.parent.name}_{file.stem}" if homes[file.stem] > 1 else file.stem
        found[name].append(file)
    for first, *others in found.values():
        if others:
            raise InputError(f"{first} and {others[0].name} have one stem; keep one of them.")
    return {stem: files[0] for stem, files in found.items()}


def _maps_among(folder: Folder) -> list[Place]:
    return [file for file in folder.files if file.suffix in PICTURES | ARRAYS]


def find_map(folder: Place, name: str) -> Place | None:
    """Find one scene's map. The usual names are tried first, to avoid listing the folder."""
    for file in (
        inner / f"{name}{suffix}"
        for inner in (folder / "maps", folder)
        for suffix in (".png", ".jpg")
    ):
        if file.exists():
            return file.stat()
    return pair_up([name], maps_in(folder)).get(name)


def map_frames(file: Place | Frames, role: str) -> Frames:
    """A file as one frame of one channel. `role` is "map" or "mask". Frames stay as they are."""
    if isinstance(file, Frames):
        return file
    return in_role(file, role, Options()).read().frames[role]
