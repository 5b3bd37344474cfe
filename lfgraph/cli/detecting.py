"""The command that cuts out salient objects."""

from typing import TYPE_CHECKING

from lfgraph.cli.app import command
from lfgraph.cli.options import (
    Device,
    Force,
    Keep,
    Out,
    Settings,
    Size,
    Write,
    cache_options,
    cluster_options,
    data_set,
    graph_recipe,
)
from lfgraph.cli.running import run

if TYPE_CHECKING:
    from lfgraph.core.cache import Cache
    from lfgraph.engine.cluster import Cluster
    from lfgraph.scenes.dataset import DataSet


@command("detect", scenes=data_set, cluster=cluster_options, cache=cache_options)
def detect(
    scenes: "DataSet",
    cluster: "Cluster",
    cache: "Cache | None",
    out: Out,
    write: Write = None,
    keep: Keep = None,
    settings: Settings = None,
    device: Device = None,
    size: Size = 400,
    force: Force = False,
) -> None:
    """Write each scene's map and cut-out, with the most accurate graph.

    It is `run --graph semantic --write cutout`, and needs the extra `semantic`.
    """
    recipe = graph_recipe("semantic", settings, device=device)
    run(scenes, recipe, cluster, cache, out, size, keep, ["cutout", *(write or ())], force)
