"""Adaptive clusters, resources, and the workers of a DataLoader."""

import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from dask.utils import key_split
from distributed import Client, LocalCluster
from scenes import disc, save, wait_until, write_rgbd_set

import lfgraph
from lfgraph.core.plan import Plan
from lfgraph.graphs import scene_graph, semantic
from lfgraph.network.files import find_fusion
from lfgraph.nodes.saved_maps import saved_map

IN_PROCESS = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "threads_per_worker": 1}
IN_PROCESS |= {"dashboard_address": "127.0.0.1:0"}


@pytest.mark.cluster
def test_an_adaptive_cluster_grows_and_shrinks_with_the_work(tmp_path, out):
    def saliency(depth):
        time.sleep(0.6)
        return depth

    scenes = write_rgbd_set(tmp_path / "set", 40, shape=(20, 20))
    with (
        LocalCluster(n_workers=0, **IN_PROCESS) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        adaptive = cluster.adapt(minimum=0, maximum=4, interval="100ms", wait_count=2)
        done = lfgraph.run_dataset(scene_graph().add(saliency), scenes, out, client=client)
        assert len(done.computed) == 40
        assert max(entry.get("n", 0) for _, entry in adaptive.log) == 4
        wait_until(lambda: not cluster.scheduler.workers, 30)


@pytest.mark.cluster
@pytest.mark.parametrize("count", [1, 4])
def test_a_node_runs_only_where_its_resources_are(tmp_path, out, count):
    @lfgraph.node(resources={"GPU": 1})
    def saliency(depth):
        return depth

    scenes, where = write_rgbd_set(tmp_path / "set", count), set()
    with (
        LocalCluster(n_workers=1, **IN_PROCESS) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        (plain,) = cluster.worker_spec.values()
        cluster.worker_spec["gpu"] = {
            **plain,
            "options": plain["options"] | {"resources": {"GPU": 1}},
        }
        cluster.scale(2), client.wait_for_workers(2)
        for name, worker in cluster.workers.items():
            start = worker.stream_handlers["compute-task"]
            worker.stream_handlers["compute-task"] = lambda name=name, start=start, **message: (
                key_split(message["key"]) in ("saliency", "scenes") and where.add(name),
                start(**message),
            )[1]
        assert not lfgraph.run_dataset(
            scene_graph().add(saliency), scenes, out, client=client
        ).failed
    assert where == {"gpu"}


@pytest.mark.cluster
@pytest.mark.torch
def test_a_data_loader_with_workers_after_a_look_in_the_parent(tmp_path):
    script = """
import lfgraph, torch
for seed, slices in ((1, 3), (2, 5)):
    scene = lfgraph.demo_scene(side=300 + 40 * seed, grid=5, seed=seed)
    stack = scene.light_field.values[2, :slices, 0]
    scene = lfgraph.scene_from_arrays(focal_stack=stack, mask=scene["mask"])
    lfgraph.save_scene(scene, f"set/{seed}.zarr")
names = ["all_focus", "depth", "focal_stack", "regions", "mask", "cutout"]
data = lfgraph.torch_dataset("set", names, shape=(32, 48))
first = data[0]
(batch,) = torch.utils.data.DataLoader(data, batch_size=2, num_workers=2, timeout=60)
assert batch["focal_stack"].shape == (2, 5, 3, 32, 48) and not batch["focal_stack"][0, 3:].any()
assert torch.equal(batch["depth"][0], first["depth"]) and batch["regions"].dtype == torch.int64
assert batch["cutout"].shape == (2, 4, 32, 48)
assert batch["mask"].unique().tolist() == [0, 1] and 0.2 < batch["all_focus"].mean() < 0.8
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env={}, check=True, timeout=120)


@pytest.mark.torch
def test_a_network_in_a_torch_dataset_stays_on_the_cpu():
    def found_by(all_focus, *, device: str = "auto"):
        return np.full(all_focus.shape[:2], device == "cpu")

    scene, graph = lfgraph.demo_scene(side=32, grid=3), scene_graph().add(found_by)
    for own, is_on_cpu in ((graph, True), (graph.set("found_by", device="cuda"), False)):
        item = lfgraph.torch_dataset(scene, ["found_by"], graph=own, shape=(32, 32))[0]
        assert item["found_by"].mean() == is_on_cpu


def test_relative_paths_reach_a_worker_in_another_folder(tmp_path, monkeypatch):
    def own(depth, *, named: Path = "gain.txt", given=Path("gain.txt"), mode="maps"):
        assert mode == "maps"  # a word, though a folder has that name
        return depth * np.loadtxt(named) * np.loadtxt(given)

    picture, depth, mask = disc(0)
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=depth, name="a")
    monkeypatch.chdir(tmp_path)
    save("maps/a.png", mask)
    Path("gain.txt").write_text("0.5")
    Path("weights").write_bytes(find_fusion().read())
    graph = (
        semantic()
        .add(own, lfgraph.wire(saved_map, folder="maps"))
        .replace("semantic_map", lfgraph.wire(lambda saved_map: saved_map))
        .set("fused_map", weights=Path("weights"))
    )
    sent = pickle.dumps(graph.compile())
    monkeypatch.chdir("maps")
    gained, fused = Plan(pickle.loads(sent), scene).compute("own", "fused_map")
    assert gained.max() == 0.25 and np.mean((fused > 0.5) == mask) > 0.98
