"""A graph's outputs as a data set for PyTorch."""

import os
import pickle
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import cloudpickle
import numpy as np

from lfgraph.core.cache import CacheLike, as_cache
from lfgraph.core.graph import Graph
from lfgraph.core.labelled.data_set import BoundScene, survey
from lfgraph.core.labelled.many_scenes import TRUTH
from lfgraph.core.labelled.schema import Schema
from lfgraph.errors import GraphError, InputError, some
from lfgraph.graphs import multicue
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.recipes.recipe import as_recipe
from lfgraph.scenes.scene import WORKING_SIZE


def torch_dataset(
    scenes: Inputs,
    names: Sequence[str],
    *,
    shape: tuple[int, int] = (256, 256),
    graph: Graph | str | None = None,
    size: int | None = None,
    cache: CacheLike = None,
) -> "TorchDataset":
    """Give any outputs of a graph, and the true mask, as a map-style data set of one shape.

    It needs torch, and works under a DataLoader with workers. So a network in the graph runs on
    the CPU, unless you have set its `device`.

    Parameters
    ----------
    scenes : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives.
    names : list of str
        Outputs of the graph. Here "mask" is the scene's true mask.
    shape : (int, int)
        The height and width of every picture-shaped tensor, in pixels.
    graph : Graph or str, optional
        By default, `multicue`.
    size : int, optional
        The working size. By default it is 400, or the long side of `shape` if that is more.
    cache : Cache or path, optional
        A folder, so that later epochs compute nothing again.

    Returns
    -------
    TorchDataset

    Examples
    --------
    >>> scene = lfgraph.demo_scene(side=64, grid=3)
    >>> data = lfgraph.torch_dataset(scene, ["focal_stack", "depth", "mask"], shape=(32, 48))
    >>> [tuple(data[0][name].shape) for name in ("focal_stack", "depth", "mask")]
    [(12, 3, 32, 48), (1, 32, 48), (1, 32, 48)]
    """
    if not find_spec("torch"):
        raise GraphError("torch_dataset needs PyTorch: pip install torch.")
    built, found = multicue() if graph is None else as_recipe(graph)[0], open_dataset(scenes)
    names = [names] if isinstance(names, str) else list(names)
    built.require(name for name in names if name != "mask")
    for name, choices in built.nodes.items():  # CUDA refuses the forked workers of a DataLoader
        if any(node.parameters.get("device") == "auto" for node in choices):
            built = built.set(name, device="cpu")
    programs = built.programs(size or max(WORKING_SIZE, *shape), cache)
    whole, _, unreadable = survey(programs, found, shape)
    if unreadable or programs.sweeps:
        raise InputError(some(unreadable, 3) or "a data set for PyTorch cannot be swept.")
    if absent := [name for name in names if _own_name(name) not in whole.specs]:
        raise InputError(f"no scene has {some(absent)}.")
    dtypes = {name: built.nodes[name][0].dtype for name in names if name != "mask"}
    return TorchDataset(
        dtypes | {name: np.dtype(bool) for name in {"mask"} & {*names}},
        whole,
        cloudpickle.dumps((programs, found.captures, as_cache(cache))),
        len(found),
    )


class TorchDataset:
    """Scenes as dicts of tensors. `torch_dataset` makes one.

    Each item has the scene's name under "scene", and a tensor for each name that was asked for.
    Pictures and maps are (..., channel, y, x), with one channel for a plane. 8-bit pictures and
    masks become float32 in [0, 1], and labels int64. Stacks and views that are shorter than the
    longest are padded with zeros, and so is an output that a scene lacks; "present" has a flag for
    each name, which says whether the scene has it.

    Examples
    --------
    >>> data = lfgraph.torch_dataset(lfgraph.demo_scene(side=64, grid=3), ["all_focus"])
    >>> len(data), data[0]["scene"], data[0]["present"]
    (1, 'demo', {'all_focus': True})
    """

    def __init__(
        self, dtypes: dict[str, np.dtype], whole: Schema, packed: bytes, length: int
    ) -> None:
        self._dtypes, self._within, self._packed, self._length = dtypes, whole, packed, length
        self._opened: tuple[int, Any] = (0, None)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, index: int) -> dict[str, Any]:
        import torch

        if self._opened[0] != os.getpid():  # connections to file systems do not survive a fork
            self._opened = (os.getpid(), pickle.loads(self._packed))
        programs, captures, cache = self._opened[1]
        scene = BoundScene(programs, captures[index], cache)
        item: dict[str, Any] = {"scene": captures[index].name, "present": {}}
        for name, dtype in self._dtypes.items():
            own = _own_name(name)
            values, dims = scene.read(own, {}, self._within), self._within.specs[own].dims
            item["present"][name] = values is not None
            values = np.zeros(self._within.shape(own)) if values is None else np.nan_to_num(values)
            if "y" in dims:
                colors = [at for at, dim in enumerate(dims) if dim in ("channel", "rgba")]
                last = np.moveaxis(values, colors[0], -1) if colors else values[..., None]
                values = np.moveaxis(last, -1, dims.index("y"))
            values = values / 255 if dtype == np.uint8 else values
            item[name] = torch.from_numpy(
                np.array(values, "i8" if dtype.kind == "i" else "f4", order="C")
            )
        return item

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_opened": (0, None)}


def _own_name(name: str) -> str:
    return TRUTH if name == "mask" else name
