"""The built-in graphs, one per module. They only connect nodes."""

from lfgraph.graphs.choice import with_choice
from lfgraph.graphs.color_models import color_model
from lfgraph.graphs.cues import CueGraph
from lfgraph.graphs.dilf import dilf
from lfgraph.graphs.lfs import lfs
from lfgraph.graphs.multicue import multicue
from lfgraph.graphs.products import with_products
from lfgraph.graphs.scene import scene_graph
from lfgraph.graphs.semantic import semantic
from lfgraph.graphs.stereo import stereo
from lfgraph.graphs.tang2015 import tang2015
from lfgraph.graphs.wsc import wsc
from lfgraph.graphs.zhang2017 import zhang2017

__all__ = [
    "CueGraph",
    "color_model",
    "dilf",
    "lfs",
    "multicue",
    "scene_graph",
    "semantic",
    "stereo",
    "tang2015",
    "with_choice",
    "with_products",
    "wsc",
    "zhang2017",
]
