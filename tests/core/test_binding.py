import dask
import numpy as np
import zarr
from dask.callbacks import Callback
from scenes import compute, disc

import lfgraph
from lfgraph.graphs import multicue, zhang2017


def test_binding_a_stored_scene_reads_no_pixels_and_runs_no_node(
    small, tmp_path, calls, monkeypatch
):
    lfgraph.save_scene(lfgraph.scene_from_arrays(views=small.views), tmp_path / "a.zarr")
    read, get = [], zarr.storage.LocalStore.get

    async def spied(self, key, *rest, **options):
        read.append(key)
        return await get(self, key, *rest, **options)

    monkeypatch.setattr(zarr.storage.LocalStore, "get", spied)
    scene = lfgraph.open_scene(tmp_path / "a.zarr")
    result = multicue().bind(scene)
    repr(result), repr(scene.light_field)
    assert all(dask.is_dask_collection(array) for array in result.data_vars.values())
    assert not calls
    assert not [key for key in read if "/c/" in key]

    result["all_focus"].compute()
    assert calls and [key for key in read if "/c/" in key]  # the spies do see


def test_one_output_runs_only_what_it_needs(small, calls):
    multicue().bind(lfgraph.scene_from_arrays(views=small.views))["viewing_flow"].compute()
    assert "viewing_flow" in calls
    assert not {"focusing_flow", "regions", "disparity", "saliency"} & set(calls)


def test_every_output_has_its_declared_shape_and_is_computed_once(small, calls):
    lazy = multicue().bind(lfgraph.scene_from_arrays(views=small.views), size=64)
    result = lazy.compute()
    assert {k: (v.shape, v.dtype) for k, v in result.items()} == {
        k: (v.shape, v.dtype) for k, v in lazy.items()
    }
    assert calls.count("regions") == calls.count("views") == 1
    assert result["saliency"].shape == (96, 96) and result["depth"].shape == (64, 64)
    assert result["cue"].values.tolist() == ["color", "depth", "focusing_flow", "viewing_flow"]


def test_values_per_region_are_painted_and_matrices_padded():
    scene = lfgraph.scene_from_arrays(all_focus=disc(0)[0])
    result = multicue().bind(scene)
    regions, fusion, proximity = compute(multicue(), scene, "regions", "fusion", "proximity")
    assert np.array_equal(result["fusion"], fusion[regions])
    padded = result["proximity"].values
    assert np.array_equal(padded[: len(fusion), : len(fusion)], proximity)
    assert np.isnan(padded[len(fusion) :]).all()


def test_what_is_derived_and_what_is_absent_is_recorded(small):
    scene = lfgraph.scene_from_arrays(views=small.views)
    assert "depth: depth_from_disparity" in multicue().bind(scene).attrs["derived"]
    strict = zhang2017().bind(scene)
    assert strict["cue"].values.tolist() == ["color", "viewing_flow"]
    assert "depth: needs depth, which the scene lacks" in strict.attrs["absent"]


def test_threads_and_a_client_give_the_same_map(small, client):
    saliency = multicue().bind(lfgraph.scene_from_arrays(views=small.views))["saliency"]
    assert np.array_equal(saliency.compute(scheduler="threads"), saliency.compute(scheduler=client))


def test_the_flows_and_the_regions_do_not_wait_for_each_other(small):
    stack = small.views[0]
    scene = lfgraph.scene_from_arrays(views=small.views, focal_stack=stack, all_focus=stack[2])
    result = multicue().bind(scene)
    branches = ("viewing_flow", "focusing_flow", "regions")
    for name in branches:
        ran = []
        with Callback(pretask=lambda key, *_, ran=ran: ran.append(str(key))):
            result[name].compute(scheduler="sync", optimize_graph=False)
        assert [other for other in branches if any(other in key for key in ran)] == [name]


def test_changed_pixels_change_the_keys():
    picture = disc(0)[0]
    before = multicue().bind(lfgraph.scene_from_arrays(all_focus=picture))["lab"].data.name
    picture[0, 0] += 1
    assert multicue().bind(lfgraph.scene_from_arrays(all_focus=picture))["lab"].data.name != before


def test_the_full_product_averages_to_the_focal_stack(small):
    scene = lfgraph.scene_from_arrays(views=small.views)
    full = lfgraph.refocus(scene, slices=4)
    assert dict(full.sizes) == {"s": 5, "t": 5, "focus": 4, "y": 96, "x": 96, "channel": 3}
    stack = compute(multicue().set("focal_planes", slices=4), scene, "focal_stack")
    assert np.abs(full.mean(("s", "t")).values - stack).mean() < 0.5


def test_a_warning_is_given_once_however_many_outputs_follow(small, caplog):
    def lab(all_focus):
        lfgraph.note("look out", warning=True)
        return all_focus

    graph = multicue().replace("lab", lfgraph.node(dims=("y", "x", "channel"))(lab))
    graph.bind(small.views[0, 0])[["regions", "fusion"]].compute()
    graph.compute(small.views[0, 0], "regions", "fusion")
    lfgraph.detect(small.views[:3, :3], graph=graph).compute()
    assert caplog.text.count("look out") == 2


def test_the_map_and_the_users_outputs_come_first(small, rgbd):
    def redness(lab):
        return lab[..., 1]

    mine = lfgraph.graphs.multicue().add_cue(redness, weight=0.2)
    for scenes in (lfgraph.scene_from_arrays(views=small.views), lfgraph.open_dataset(rgbd)):
        assert list(mine.bind(scenes))[:3] == ["saliency", "redness", "mask"]
