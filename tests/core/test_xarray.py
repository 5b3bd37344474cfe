"""What `bind` gives out goes back in."""

import numpy as np
import pytest
import xarray as xr
from scenes import disc

import lfgraph
from lfgraph import GraphError, scene_from_arrays
from lfgraph.graphs import multicue, semantic, stereo, zhang2017
from lfgraph.nodes.pictures import lab
from lfgraph.nodes.view_geometry import epipolar_images

SIZE = 48


@pytest.fixture(scope="module")
def scene(small):
    """Column first, so that the walk is not the order of the files."""
    return scene_from_arrays(views=small.views[1:4, 1:4].swapaxes(0, 1), mask=small.mask)


@pytest.fixture(scope="module")
def result(scene):
    return multicue().bind(scene, size=SIZE).compute()


def test_one_step_puts_everything_on_one_grid(scene, small):
    lazy = multicue().bind(scene, size=SIZE)
    same = lfgraph.regrid(lazy)
    product = same["saliency"] * same["depth"] - scene["mask"]
    assert product.chunks and dict(product.sizes) == {"y": 96, "x": 96}
    assert np.mean((same["depth"] > 0.7) == small.mask) > 0.95
    assert set(np.unique(same["regions"])) == set(np.unique(lazy["regions"]))
    assert same["contrast"].dims == ("cue", "y", "x") and same["views"].dtype == np.uint8
    assert lfgraph.regrid(lazy["saliency"], like=lazy["depth"]).shape == (SIZE, SIZE)


@pytest.mark.parametrize("graph", [multicue(), stereo()], ids=["multicue", "stereo"])
def test_whatever_is_shown_can_be_pinned(scene, graph):
    shown = graph.bind(scene, size=SIZE).compute()
    for name in shown.data_vars:
        own = graph.compute(scene, name, size=SIZE)
        again = graph.pin(name, shown[name].T).compute(scene, name, size=SIZE)
        assert own.dtype == again.dtype and np.allclose(own, again, equal_nan=True), name
    pinned = graph.pin("regions", shown["regions"]).bind(scene, size=SIZE)
    assert np.array_equal(pinned["saliency"], shown["saliency"])


@pytest.mark.parametrize("name", ["saliency", "fusion", "contrast", "proximity", "lab", "views"])
def test_or_added_as_a_cue(scene, result, name):
    graph = multicue().add_cue(result[name], 0.5)
    assert graph.cues[-1] == f"{name}_cue"
    assert graph.compute(scene, "contrast", size=SIZE)[-1].any()


@pytest.mark.parametrize("graph", [multicue(), zhang2017(), stereo()], ids=range(3))
def test_every_node_takes_and_gives_data_arrays(scene, graph):
    shown = graph.bind(scene, size=SIZE).compute()
    sources = scene.sources(SIZE) | {"input_views": scene["views"]}
    for name, choices in graph.nodes.items():
        made = dict(how.split(": ") for how in shown.attrs["derived"].split("; "))
        node = next(c for c in choices if made.get(name, c.label) == c.label)
        known = {**sources, **{k: shown[k] for k in shown.variables}}
        arguments = {k: known[v] for k, v in node.inputs.items() if v in known}
        for argument, group in node.gather.items():
            arguments[argument] = {
                k: shown[v] for k, v in graph.groups[group].items() if v in shown
            }
        if name in shown and any(isinstance(a, xr.DataArray | dict) for a in arguments.values()):
            found = node.function(**arguments, **node.parameters)
            assert isinstance(found, xr.DataArray) and found.dims == shown[name].dims, name
            expected = shown[name].values[tuple(map(slice, found.shape))]
            assert np.allclose(found, expected, atol=1e-3, equal_nan=True), name


def test_a_picture_in_any_form_gives_the_same_lab(result):
    picture = result["all_focus"]
    expected = lab(picture.values)
    assert type(expected) is np.ndarray and expected.std() > 5
    for other in (
        picture.values / 255,
        picture.T,
        picture.astype("f4"),
        picture.values * np.uint16(257),
    ):
        assert np.array_equal(lab(other), expected)
    assert lab(result["picture"]).dims == ("input_y", "input_x", "channel")
    with pytest.raises(GraphError, match="dims"):
        lab(result["views"])


def test_a_view_is_one_camera_in_every_output(scene, result):
    for index in range(9):
        one = result.isel(view=index)
        camera = result["view_grid"].sel(s=one["view_s"], t=one["view_t"])
        assert np.array_equal(one["views"], camera) and np.array_equal(one["working_views"], camera)
    assert result["view_s"].values.tolist()[:3] == [0, 1, 2]
    assert scene.light_field["t"].values.tolist() == [0, 1, 2]


def test_focus_is_in_disparity_where_that_is_known(scene, result, small):
    lazy = multicue().bind(scene, size=SIZE)
    assert lazy["focus"].chunks and np.array_equal(
        lazy["focal_stack"]["focus"], result["focal_planes"]
    )
    assert np.array_equal(lfgraph.refocus(scene, size=SIZE)["focus"], result["focal_planes"])
    supplied = multicue().bind(scene_from_arrays(views=small.views, focal_stack=small.views[0]))
    assert supplied["focus"].values.tolist() == [0, 1, 2, 3, 4]


def test_epipolar_images_do_not_depend_on_the_order_of_the_files(small):
    for views in (small.views, small.views.swapaxes(0, 1)[::-1]):
        across, down = epipolar_images(*multicue().compute(views, "view_grid", "view_axes"))
        assert np.array_equal(across[40], small.views[2, :, 40])
        assert np.array_equal(down[40], small.views[:, 2, :, 40])


@pytest.mark.parametrize(
    ("cut", "holds"),
    [
        ({"s": 1}, "1x5 views of 96x96"),
        ({"t": 0, "focus": 0, "channel": 1}, "5x1 views of 96x96"),
        ({"s": 1, "t": 2}, "all_focus of 96x96"),
        ({"s": 0, "t": [0, 4], "x": slice(40)}, "stereo pair of 40x96"),
        ({"s": slice(None, None, -2)}, "3x5 views of 96x96"),
    ],
)
def test_any_slice_of_a_light_field_is_a_scene(small, cut, holds):
    part = scene_from_arrays(views=small.views).light_field.isel(cut)
    again = scene_from_arrays(views=part)
    assert again.describe().startswith(holds)
    assert np.array_equal(
        again.light_field[..., 1].squeeze(), (part if "channel" in cut else part[..., 1]).squeeze()
    )


def test_refocus_takes_an_array_and_its_own_number_of_slices(small):
    both = scene_from_arrays(views=small.views, focal_stack=small.views[0])
    shifted = lfgraph.refocus(both, slices=8, span=3)
    assert shifted.sizes["focus"] == 8 and shifted["s"].values.tolist() == [1, 2, 3]
    assert np.array_equal(lfgraph.refocus(both.light_field, slices=8, span=3), shifted)
    assert scene_from_arrays(views=shifted.isel(s=0, t=0)).describe().startswith("8 slices")


def test_a_graph_without_cues_says_how_to_get_one():
    with pytest.raises(GraphError, match=r"multicue\(\)\.add_cue"):
        semantic().add_cue(lab, 0.1)


def test_a_cluster_is_an_argument(client, out):
    scene, cluster = scene_from_arrays(all_focus=disc(0)[0]), lfgraph.Cluster(client=client)
    assert lfgraph.run_dataset("ft", scene, out, cluster=cluster).computed == ["scene"]


def test_kept_outputs_have_their_coordinates(where, scene, result, out):
    lfgraph.run_dataset("multicue", scene, out, size=SIZE, keep=["views", "focal_stack"], **where)
    kept = lfgraph.open_run(out)["scene"]
    assert all(np.array_equal(kept[name], result[name]) for name in ("view_s", "view_t", "focus"))
