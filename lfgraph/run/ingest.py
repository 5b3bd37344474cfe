"""Storing every scene of a data set as Zarr."""

from functools import partial
from typing import Any, ClassVar

from lfgraph.core.code import digest
from lfgraph.core.scene import Scene
from lfgraph.core.steps import Step
from lfgraph.io.dataset import Inputs, open_dataset
from lfgraph.io.place import PathLike
from lfgraph.io.store import FORMAT, save_scene
from lfgraph.run.cluster import Cluster
from lfgraph.run.job import Delivery, Work
from lfgraph.run.runner import Tally, run_job


def ingest(
    inputs: Inputs, out: PathLike, *, force: bool = False, progress: bool = True, **cluster: Any
) -> Tally:
    """Write `out/<scene>.zarr` for each scene that is new or has changed. See `Cluster`."""
    return run_job(
        _Ingest(), open_dataset(inputs), out, Cluster(**cluster), force=force, progress=progress
    )


class _Ingest:
    setup: ClassVar = {"job": "ingest"}

    def work(self, scene: Scene, record: Any) -> Work:
        marks = {role: frames.fingerprint for role, frames in scene.frames.items()}
        key = f"ingest-{digest(FORMAT, marks, scene.grid)}"
        store = {f"{scene.name}.zarr": partial(save_scene, scene, overwrite=True)}
        return Work({}, Step(key, partial(Delivery, store)), {"store": key})
