"""Storing every scene of a data set as Zarr."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from lfgraph.core.steps import Step
from lfgraph.engine.cluster import Cluster, chosen_cluster
from lfgraph.engine.job import SceneFiles, Work
from lfgraph.engine.runner import RunSummary, caller_restored, run_job
from lfgraph.files.place import PathLike
from lfgraph.io.search import Inputs, open_dataset
from lfgraph.io.store import save_scene
from lfgraph.keys.digests import digest
from lfgraph.keys.sources import environment_digest
from lfgraph.scenes.scene import Scene

if TYPE_CHECKING:
    from distributed import Client


@caller_restored()
def ingest(
    inputs: Inputs,
    out: PathLike,
    *,
    force: bool = False,
    progress: bool = True,
    cluster: Cluster | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    scheduler_file: PathLike | None = None,
    client: "Client | None" = None,
    shard: tuple[int, int] | None = None,
    timeout: float | None = None,
) -> RunSummary:
    """Store every scene that is new or has changed as Zarr, which opens and reads faster.

    Parameters
    ----------
    inputs : path, Scene, DataSet, or a list of paths and scenes
        Anything that `open_dataset` takes or gives.
    out : path or URL
        The output folder. Each scene becomes `<scene>.zarr`, with the sizes and values of its
        files.
    force : bool
        Compute everything again, and replace the results of other settings.
    progress : bool
        Print the progress to standard error.
    cluster : Cluster, optional
        Where the scenes run. By default, on a local cluster that fits this machine.
    workers, scheduler, scheduler_file, client, shard, timeout : optional
        Shorthand for the fields of `Cluster`.

    Returns
    -------
    RunSummary

    Examples
    --------
    >>> lfgraph.ingest(lfgraph.demo_scene(side=64, grid=3), "stores", client=client).computed
    ['demo']
    """
    job = _Ingest(environment_digest())
    return run_job(
        job,
        open_dataset(inputs),
        out,
        chosen_cluster(cluster, workers, scheduler, scheduler_file, client, shard, timeout),
        force=force,
        progress=progress,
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
        known = (scene.grid, scene.far_first, dict(scene.conventions), dict(scene.calibration))
        key = f"ingest-{digest(self.details, marks, known, scene.intrinsics)}"
        definition = (self.details, known, scene.intrinsics)
        store = {f"{scene.name}.zarr": partial(save_scene, scene)}
        step = Step(key, partial(SceneFiles, store), definition=definition)
        return Work({key: step}, {"store": key})
