"""Another method's maps, read from a folder, to fill the colour slot or to be a cue."""

import numpy as np

from lfgraph.core.errors import GraphError, InputError
from lfgraph.core.frames import Frames
from lfgraph.core.node import node
from lfgraph.core.place import Place
from lfgraph.core.scene import Scene
from lfgraph.io.maps import find_map, map_frames
from lfgraph.nodes.dims import Array, Shape
from lfgraph.nodes.scaling import norm, resize


def _find(scene: Scene, *, folder: str) -> Frames:
    place = Place.at(folder)
    if file := find_map(place, scene.name):
        return map_frames(file, "map")
    if not place.exists():
        raise GraphError(f"{place}: no such folder of maps.")
    raise InputError(f"{place}/ holds no map for {scene.name}.")


@node(files={"saved": _find})
def saved_map(saved: Frames, shape: Shape) -> Array:
    """The map named after the scene in `folder`, at working size and in [0, 1]."""
    (frame,) = saved
    return norm(resize(np.nan_to_num(np.atleast_3d(frame)[..., 0].astype(np.float32)), shape))
