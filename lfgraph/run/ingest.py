"""Storing every scene of a data set as Zarr."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from lfgraph.core.digests import digest
from lfgraph.core.place import PathLike
from lfgraph.core.scene import Scene
from lfgraph.core.sources import environment_digest
from lfgraph.core.steps import Step
from lfgraph.io.dataset import Inputs, open_dataset
from lfgraph.io.store import save_scene
from lfgraph.run.cluster import Cluster
from lfgraph.run.job import Delivery, Work
from lfgraph.run.runner import RunSummary, caller_restored, run_job


@caller_restored()
def ingest(
    inputs: Inputs, out: PathLike, *, force: bool = False, progress: bool = True, **cluster: Any
) -> RunSummary:
    """Write `out/<scene>.zarr` for each scene that is new or has changed. See `Cluster`."""
    job = _Ingest(environment_digest())
    return run_job(
        job, open_dataset(inputs), out, Cluster(**cluster), force=force, progress=progress
    )


@dataclass(frozen=True)
class _Ingest:
    details: str  # the digest of the libraries and the readers
    setup: ClassVar = {"job": "ingest"}
    programs: ClassVar = ()

    def entries(self, scenes: Iterable[str]) -> list[str]:
        return [f"{name}.zarr" for name in scenes]

    def work(self, scene: Scene, record: Any) -> Work:
        marks = {role: frames.fingerprint for role, frames in scene.frames.items()}
        key = f"ingest-{digest(self.details, marks, scene.grid, scene.far_first)}"
        store = {f"{scene.name}.zarr": partial(save_scene, scene)}
        return Work({key: Step(key, partial(Delivery, store))}, {"store": key})
