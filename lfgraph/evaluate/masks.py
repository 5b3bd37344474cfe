"""Find ground-truth masks, and name them to match the saliency maps."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from lfgraph.errors import InputError
from lfgraph.files.place import PathLike, Place
from lfgraph.io.listing import Folder
from lfgraph.io.maps import map_frames, maps_in
from lfgraph.io.search import open_dataset
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.pairing import parsed, shortest_endings

#: A file, or a mask inside a scene.
Mask = Place | Frames


class Masks(dict[str, Mask]):
    """Masks by scene name. `folders` gives the folder of each scene's data set."""

    def __init__(
        self, masks: Mapping[str, Mask] | None = None, folders: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(masks or {})
        self.folders = dict(folders or {})

    @property
    def sets(self) -> dict[str, str]:
        """For each scene, the name of its data set."""
        endings = shortest_endings({*self.folders.values()})
        return {name: endings.get(self.folders.get(name, ""), "") for name in self}


def as_list(paths: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [paths] if isinstance(paths, str) or not isinstance(paths, Iterable) else list(paths)


def find_masks(paths: PathLike | Iterable[PathLike], names: Collection[str] = ()) -> Masks:
    """Masks by scene name, from folders of masks or from data sets that have them.

    A run prefixes colliding scene names with their sub-folders. So `Test/GT/1.png` is called
    `Test_1` if that is in `names`, and otherwise `1`.
    """
    masks = Masks()
    for place in dict.fromkeys(Place.at(path).stat() for path in as_list(paths)):
        found = _masks_at(place)
        if not found:
            raise InputError(f"{place}: no masks were found there.")
        role, rest = parsed(place.name)
        split = "_".join(rest)
        parts = place.path.split("/")
        folders = parts
        if role:  # `test_masks` stands for `test`, and `masks` for its parent
            folders = [*parts[:-1], split] if split else parts[:-1]
        prefixes = [folders[-depth:] for depth in (3, 2, 1)] + [[f] for f in folders[::-1]]
        for stem, mask in found.items():
            longer = ("_".join([*prefix, stem]) for prefix in prefixes)
            name = next((name for name in longer if name in names), stem)
            if name in masks:
                raise InputError(f"{place}: an earlier folder of masks has {name} too.")
            masks[name], masks.folders[name] = mask, found.folders.get(stem, "/".join(folders))
    return masks


def mask_frames(mask: Mask) -> Frames:
    return mask if isinstance(mask, Frames) else map_frames(mask, "mask")


def _masks_at(place: Place) -> Masks:
    if not place.is_folder:
        return Masks({place.stem: place})
    folder = Folder(place)
    is_scene = any(parsed(file.stem) == ("mask", ()) for file in folder.files)
    roles = {parsed(file.stem).role == "mask" for file in folder.files}
    has_pictures = roles == {True, False} and parsed(place.name).role != "mask"
    if (
        folder.files
        and not is_scene
        and not has_pictures
        and not any(parsed(f.name).role for f in folder.folders)
    ):
        return Masks(maps_in(place))
    masks = Masks()
    for capture in open_dataset(str(place)).captures:
        try:
            frames = replace(capture, conventions=None).open().frames
        except InputError:  # any map of this scene is then reported as having no mask
            continue
        if "mask" in frames:
            masks[capture.name], masks.folders[capture.name] = frames["mask"], capture.folder
    return masks
