"""Run a data set on a Dask Client, and open the results lazily.

python on_a_cluster.py [DATA_SET]
"""

import sys

from dask.distributed import Client

import lfgraph
from lfgraph.graphs import multicue

if __name__ == "__main__":
    scenes = sys.argv[1:] or [lfgraph.demo_scene(side=128, seed=seed) for seed in (1, 2, 3)]
    # Any Client will do: Client("tcp://..."), or one of dask-jobqueue or Kubernetes.
    with Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as client:
        print(lfgraph.run_dataset(multicue(), scenes, "out", keep=["depth"], client=client))

    for name, result in lfgraph.open_run("out").items():
        print(name, "mean depth:", round(result["depth"].mean().compute().item(), 3))
