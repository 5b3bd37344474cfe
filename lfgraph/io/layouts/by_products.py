"""Sub-folders to skip: stores of removed scenes, and maps derived from other folders' pictures."""

from collections import Counter
from contextlib import suppress

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.files.run_marker import removed_scenes
from lfgraph.io.glance import glance_at
from lfgraph.io.listing import Folder
from lfgraph.scenes.pairing import parsed
from lfgraph.scenes.roles import ASIDE, EYES

DEEPEST = 6  # folder levels, as in Scene Flow's frames_cleanpass/TRAIN/A/0000/left


def unwanted(folder: Folder) -> dict[Place, str]:
    """The sub-folders that are not to be walked, each with the reason."""
    found = dict.fromkeys(_maps(folder.folders), "holds maps of another folder's pictures")
    if any(below.suffix == ".zarr" for below in folder.folders):  # `ingest` deletes nothing
        stores = {f"{name}.zarr" for name in removed_scenes(folder.place)}
        why = "is of a scene that was removed from its data set"
        found |= {below: why for below in folder.folders if below.name in stores}
    return found


def _maps(folders: list[Place]) -> list[Place]:
    """Find folders such as `disparity/`, which repeat another's file names but hold no photographs.

    Stereo data sets keep a tree of `left` and `right` for each kind of map, under many names. Among
    such trees, any whose first file is not in colour is taken to hold maps.
    """
    roles = {place: parsed(place.name).role for place in folders}
    if len(folders) < 2 or not any(roles.values()):
        return []
    firsts = {place: file for place in folders if (file := _first_file(place))}
    paths = {
        place: (*file.parent.path.removeprefix(place.path).split("/"), file.stem)
        for place, file in firsts.items()
    }
    counts = Counter(paths.values())
    repeated = [place for place, path in paths.items() if roles[place] and counts[path] > 1]
    named = [place for place in repeated if roles[place] == ASIDE and _is_map(firsts[place])]
    if not any(parsed(name).role in EYES for place in repeated for name in paths[place][:-1]):
        return named
    maps = [p for p, file in firsts.items() if roles[p] != "all_focus" and _is_map(file)]
    # If all are grey, the cameras may be monochrome.
    return maps if len(maps) < len(firsts) else named


def _first_file(place: Place) -> Place | None:
    for _ in range(DEEPEST):
        folder = Folder(place)
        if folder.files or not folder.folders:
            return next(iter(folder.files), None)
        place = folder.folders[0]
    return None


def _is_map(file: Place) -> bool:
    with suppress(InputError):  # a damaged file fails its own scene later
        return file.suffix == ".pfm" or glance_at(file).kind != "color"
    return False
