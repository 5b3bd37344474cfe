"""Salient objects in light fields, focal stacks, stereo pairs and RGB-D pictures.

Names load on first use, so that importing the package does not import Dask.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from lfgraph.core.errors import GraphError as GraphError
    from lfgraph.core.errors import InputError as InputError
    from lfgraph.core.errors import LfgraphError as LfgraphError
    from lfgraph.core.graph import Graph as Graph
    from lfgraph.core.node import node as node
    from lfgraph.core.node import wire as wire
    from lfgraph.core.notes import note as note
    from lfgraph.core.scene import Scene as Scene
    from lfgraph.evaluate.annotations import majority_vote as majority_vote
    from lfgraph.evaluate.compare import score_maps as score_maps
    from lfgraph.evaluate.summary import summarize as summarize
    from lfgraph.experiments.ablation import ablate as ablate
    from lfgraph.experiments.demo import demo_scene as demo_scene
    from lfgraph.experiments.training import train as train
    from lfgraph.experiments.tuning import tune as tune
    from lfgraph.io.dataset import open_dataset as open_dataset
    from lfgraph.io.dataset import open_scene as open_scene
    from lfgraph.io.memory import scene_from_arrays as scene_from_arrays
    from lfgraph.io.store import save_scene as save_scene
    from lfgraph.report.page import write_report as write_report
    from lfgraph.report.sheet import show as show
    from lfgraph.run.cluster import Cluster as Cluster
    from lfgraph.run.ingest import ingest as ingest
    from lfgraph.run.maps import run_dataset as run_dataset
    from lfgraph.run.refocusing import refocus as refocus
    from lfgraph.run.results import open_run as open_run

_MODULES = {
    "Cluster": "run.cluster",
    "Graph": "core.graph",
    "GraphError": "core.errors",
    "InputError": "core.errors",
    "LfgraphError": "core.errors",
    "Scene": "core.scene",
    "ablate": "experiments.ablation",
    "demo_scene": "experiments.demo",
    "ingest": "run.ingest",
    "majority_vote": "evaluate.annotations",
    "node": "core.node",
    "note": "core.notes",
    "open_dataset": "io.dataset",
    "open_run": "run.results",
    "open_scene": "io.dataset",
    "refocus": "run.refocusing",
    "run_dataset": "run.maps",
    "save_scene": "io.store",
    "scene_from_arrays": "io.memory",
    "score_maps": "evaluate.compare",
    "show": "report.sheet",
    "summarize": "evaluate.summary",
    "train": "experiments.training",
    "tune": "experiments.tuning",
    "wire": "core.node",
    "write_report": "report.page",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in ("graphs", "nodes"):
        return import_module(f"lfgraph.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'lfgraph' has no attribute {name!r}")
    return getattr(import_module(f"lfgraph.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
