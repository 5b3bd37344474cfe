"""Find the salient object in a light field, a focal stack, a stereo pair or an RGB-D picture.

`open_scene` and `open_dataset` read your files. `lfgraph.graphs` has the built-in graphs, such as
`multicue()`. `Graph.bind` gives every output of a graph as a lazy xarray Dataset, and `run_dataset`
writes the maps of a whole data set. To add a step of your own, see `help(lfgraph.node)`.

Examples
--------
>>> import lfgraph
>>> scene = lfgraph.demo_scene(side=64, grid=3)
>>> lfgraph.graphs.multicue().bind(scene)["saliency"].shape
(64, 64)
"""

import os

import lazy_loader

from lfgraph._version import __version__ as __version__

# ONNX Runtime reads this as it is imported. Otherwise it stores a device id and sends events.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# In a checkout, `nodes` and `graphs` lie beside this folder. Python imports the checkout whenever
# it starts there, also if lfgraph has been installed.
if not os.path.isdir(os.path.join(__path__[0], "nodes")):
    __path__.append(os.path.dirname(__path__[0]))

# Names load on first use, so that the command starts without importing Dask.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
