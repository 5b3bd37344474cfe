"""Another method's maps, read from a folder, for use as the colour model or as a cue."""

from dataclasses import dataclass

import numpy as np

from lfgraph.core.annotations import FileName
from lfgraph.core.node import node
from lfgraph.errors import GraphError, InputError
from lfgraph.files.place import Place
from lfgraph.image.scaling import norm, resize
from lfgraph.io.maps import find_map, map_frames
from lfgraph.nodes.dims import Array, Shape
from lfgraph.results.status import check_current
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene


@dataclass(frozen=True)
class _MapFile(Frames):
    """A map with its file, which a run then knows by its content."""

    place: Place | None = None


def _find(scene: Scene, *, folder: FileName) -> Frames:
    place = Place.at(folder)
    if file := find_map(place, scene.name):
        check_current(file)
        return _MapFile(**vars(map_frames(file, "map")), place=file)
    if not place.exists():
        raise GraphError(f"{place}: no such folder of maps.")
    raise InputError(f"{place}/ holds no map for {scene.name}.")


@node(files={"saved": _find})
def saved_map(saved: Frames, shape: Shape) -> Array:
    """The map named after the scene in `folder`, at working size and in [0, 1].

    Parameters
    ----------
    saved : Frames (1, y, x, 1)
        The scene's file in `folder`.
    shape : (int, int)
        The working height and width, in pixels.
    folder : str
        A folder of maps, or a run. Of a run, only the maps that are current are read.

    Returns
    -------
    saved_map : ndarray (y, x), float32
        The map, normalised to [0, 1].
    """
    (frame,) = saved
    return norm(resize(np.nan_to_num(np.atleast_3d(frame)[..., 0].astype(np.float32)), shape))
