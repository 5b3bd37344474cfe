"""A data set and a sweep are dims of one lazy Dataset."""

import numpy as np
import pytest
import xarray as xr
from scenes import disc, focal_slices, save, write_rgbd_set

import lfgraph
from lfgraph import GraphError, open_dataset
from lfgraph.graphs import multicue


@pytest.fixture
def scenes(tmp_path):
    """Two sets of different sizes; one scene lacks depth, and one has a stack."""
    write_rgbd_set(tmp_path / "all/small", 2, ["a", "b"], (40, 50))
    write_rgbd_set(tmp_path / "all/large", 2, ["c", "d"])
    (tmp_path / "all/small/depth/b.png").unlink()
    for index, frame in enumerate(focal_slices(disc(1)[0], 3)):
        save(tmp_path / f"all/large/focal_stack/d/{index}.png", frame)
    return open_dataset(tmp_path / "all")


def test_selecting_a_scene_runs_that_scene_only_and_once(scenes, calls):
    data = multicue().bind(scenes)
    repr(data)
    assert not calls and data["set"].sel(scene="a") == "small"
    found = data[["depth", "saliency", "fusion"]].sel(scene="c").compute()
    assert calls.count("regions") == calls.count("depth") == 1
    assert np.array_equal(found["saliency"], multicue().compute(scenes["c"]))


def test_what_is_smaller_or_absent_is_nan(scenes):
    data = multicue().bind(scenes)[["all_focus", "depth", "contrast", "truth"]].compute()
    assert np.array_equal(data["all_focus"].sel(scene="a")[:40, :50], disc(0, (40, 50))[0])
    assert data["all_focus"].sel(scene="a")[40:].isnull().all()
    assert (
        data["depth"].sel(scene="b").isnull().all()
        and data["truth"].sel(scene="c").sum() == disc(0)[2].sum()
    )
    has = data["contrast"].notnull().any(("y", "x")).to_pandas()
    assert has.loc["b"].to_dict() == {"color": True, "depth": False, "focusing_flow": False}
    assert has.loc["d"].all()


def test_xarray_groups_reduces_and_writes_it(scenes, tmp_path, client):
    data = multicue().bind(scenes, shape=(32, 32))[["saliency", "depth", "all_focus", "regions"]]
    assert dict(data.sizes) == {"scene": 4, "y": 32, "x": 32, "channel": 3}
    assert data["all_focus"].dtype == np.uint8
    mean = data["saliency"].groupby("set").mean()
    assert mean.chunks and np.allclose(
        mean.sel(set="small").compute(scheduler=client),
        data["saliency"].sel(scene=["a", "b"]).mean("scene"),
    )
    data.to_zarr(tmp_path / "all.zarr")
    xr.testing.assert_equal(xr.open_zarr(tmp_path / "all.zarr").compute(), data.compute())


def test_scores_group_by_set(scenes):
    scores = lfgraph.score(lfgraph.graphs.color_model("ft").bind(scenes))["s_measure"]
    by_set = scores.groupby("set").mean().compute()
    for name in by_set["set"].values:
        assert by_set.sel(set=name) == pytest.approx(scores[scores["set"] == name].mean().values)


def test_an_unreadable_scene_is_named_and_raises_alone(rgbd):
    (rgbd / "RGB/s1.png").write_bytes(b"")
    data = multicue().bind(open_dataset(rgbd))
    assert "s1.png" in data.attrs["unreadable"] and data["saliency"].sel(scene="s0").max() == 1
    with pytest.raises(lfgraph.InputError, match=r"s1\.png"):
        data["saliency"].sel(scene="s1").compute()


def test_a_run_offers_the_same_view_and_the_same_scores(run, scenes, out):
    run(inputs=scenes, keep=["depth", "contrast"])
    live, stored = multicue().bind(scenes).sortby("scene"), lfgraph.open_run(out).to_dataset()
    for name in ("depth", "contrast", "truth"):
        xr.testing.assert_equal(stored[name].compute(), live[name].compute())
    expected = lfgraph.score_maps(out).isel(method=0)
    for data in (live, stored):
        scores = lfgraph.score(data)
        assert scores["mae"].chunks and np.allclose(scores["s_measure"], expected["s_measure"])
    assert np.allclose(lfgraph.summarize(scores)["f"], lfgraph.summarize(expected)["f"])


def test_a_sweep_shares_all_before_its_node(small, calls):
    scene = lfgraph.scene_from_arrays(views=small.views[:3, :3])
    swept = multicue().sweep("regions", region_size=[60, 120]).sweep("weights", depth=[0, 0.3, 1])
    result = swept.bind(scene)
    assert result["saliency"].dims[:2] == ("region_size", "weights_depth")
    assert result["contrast"].dims[0] == "region_size" and result["depth"].dims == ("y", "x")
    result["saliency"].compute()
    assert [*map(calls.count, ("coarse_disparity", "regions", "fusion"))] == [1, 2, 6]


def test_a_sweep_may_change_a_length(small):
    stacks = (
        multicue().sweep("focal_planes", slices=[3, 5]).bind(small.views[:3, :3])["focal_stack"]
    )
    assert stacks.notnull().any(("y", "x", "channel")).sum("focus").values.tolist() == [3, 5]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: g.sweep("regions", region_size=100), "takes a list"),
        (lambda g: g.sweep("regions", region_size=[100, "big"]), "takes int"),
        (lambda g: g.sweep("regions", region_size=[100]).compute(disc(0)[0]), "use bind"),
    ],
)
def test_a_wrong_sweep_is_named(call, message):
    with pytest.raises(GraphError, match=message):
        call(multicue())


@pytest.mark.parametrize(
    "changed",
    [lambda a: a > 0.5, lambda a: a.fillna(0), lambda a: a.where(a > 0.1, 0), lambda a: a[::-2]],
)
def test_padding_is_never_scored(scenes, changed):
    data = multicue().bind(scenes)[["saliency", "truth"]].compute()
    found = lfgraph.score(changed(data["saliency"]), data["truth"])["s_measure"]
    assert found.min() > 0.85 and found.sizes["scene"] >= 2


def test_regrid_and_pin_keep_each_scene_in_its_own_frame(scenes):
    data = multicue().bind(scenes, size=32)
    together = lfgraph.regrid(data[["saliency", "depth", "regions", "truth"]])
    assert together["truth"].dims == together["depth"].dims == ("scene", "y", "x")
    alone = lfgraph.regrid(multicue().bind(scenes["a"], size=32))
    for own in (together.sel(scene="a"), lfgraph.regrid(data.sel(scene="a"))):
        for name in ("saliency", "depth", "regions"):
            assert np.allclose(own[name][:40, :50], alone[name]) and own[name].count() == 40 * 50
    assert lfgraph.score(together["saliency"] > 0.5, together["truth"])["s_measure"].min() > 0.8
    assert lfgraph.regrid(data["saliency"], (20, 20)).notnull().all()

    pinned = multicue().pin("depth", multicue().bind(scenes)["depth"].sel(scene="a"))
    assert np.array_equal(pinned.compute(scenes["a"]), multicue().compute(scenes["a"]))


def test_nan_within_a_map_is_not_padding(scenes):
    truth = multicue().bind(scenes)["truth"].compute()
    maps = truth.astype(float).where(truth)
    assert np.allclose(lfgraph.score(maps, truth)["s_measure"], 1)
    assert lfgraph.score(maps.isel(scene=0), truth.isel(scene=0))["mae"] == 0


@pytest.mark.parametrize("shape", [None, (20, 30)])
def test_a_scene_without_a_mask_has_no_score(rgbd, shape):
    (rgbd / "GT/s1.png").unlink()
    data = lfgraph.graphs.color_model("ft").bind(open_dataset(rgbd), shape=shape)
    assert lfgraph.score(data)["mae"].isnull().values.tolist() == [False, True, False, False]


def test_a_scenes_values_do_not_depend_on_its_neighbours(scenes):
    names = ["all_focus", "mask", "objects", "cutout", "regions"]
    data, alone = (multicue().bind(own, size=32)[names] for own in (scenes, scenes["a"]))
    assert data["mask"].dtype == bool and data["mask"].sel(scene="a").sum() == alone["mask"].sum()
    for like in (None, (25, 70)):
        own, expected = lfgraph.regrid(data.sel(scene="a"), like), lfgraph.regrid(alone, like)
        for name, values in expected.compute().items():
            assert np.array_equal(own[name][: len(values), : values.shape[1]], values), name


def test_declared_labels_are_never_interpolated():
    @lfgraph.node(dtype=np.uint8, labels=True)
    def halves(lab):
        return 100 * (np.indices(lab.shape[:2])[1] > 40)

    graph, picture = lfgraph.graphs.scene_graph().add(halves), disc(0)[0]
    for shown in (lfgraph.regrid(graph.bind(picture), (99, 99)), graph.bind(picture, shape=(9, 9))):
        assert np.unique(shown["halves"]).tolist() == [0, 100]


def test_a_node_with_the_name_of_a_dim(scenes):
    def cue(lab):
        return lab[..., 0]

    for data in (multicue().add_cue(cue, 0.1).bind(own) for own in (scenes, scenes["a"])):
        assert data["cue"].max() > 40 and "cue" in data["contrast"]["cue_dim"]
    with pytest.raises(GraphError, match="'scene' names a dim"):
        multicue().add(lfgraph.wire(cue, "scene"))
