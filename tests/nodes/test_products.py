"""What is made from a map. The map is the true mask here, so that each product is judged alone."""

import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenes import disc, focal_slices, load, save, texture, write_views

import lfgraph
from lfgraph.graphs import multicue, scene_graph, with_products
from lfgraph.nodes.products.confidence import confidence
from lfgraph.nodes.products.objects import described, objects
from lfgraph.scenes.layers import family_layers
from lfgraph.scenes.rendering import mask_of_view, rendered


def knowing(mask):
    return multicue().pin("saliency", mask.astype(np.float32))


def iou(one, other):
    return np.sum(one & other) / np.sum(one | other)


@pytest.fixture(scope="module", params=[0, 1])
def occluded(request):
    layers = family_layers("occluded", 328, request.param)
    return layers, rendered(layers, 7)


@pytest.mark.parametrize("is_turned", [False, True])
def test_corner_views_and_focus_with_a_slant_and_an_occluder(occluded, is_turned):
    layers, (views, mask, disparity) = occluded
    views = views.swapaxes(0, 1)[::-1] if is_turned else views
    graph = knowing(mask).set("view_axes", order="-x+y" if is_turned else "+y+x")
    found = lfgraph.detect(views, graph=graph)
    maps = found["view_saliency"].values > 0.5
    maps = maps[::-1].swapaxes(0, 1) if is_turned else maps
    assert np.array_equal(maps[3, 3], mask) and len(found.attrs["objects"]) == 1
    for s, t in ((0, 0), (0, 6), (6, 0), (6, 6)):
        truth = mask_of_view(layers, s - 3, t - 3)
        assert iou(maps[s, t], truth) > 0.98 and iou(mask, truth) < 0.9
    assert float(found["focus_disparity"]) == pytest.approx(np.median(disparity[mask]), abs=0.1)


def test_the_right_eye_of_an_unrectified_pair(occluded):
    layers, (views, mask, _) = occluded
    right, truth = (np.roll(a, 6, axis=0) for a in (views[3, 6], mask_of_view(layers, 0, 3)))
    found = lfgraph.detect(left=views[3, 3], right=right, graph=knowing(mask))
    assert iou(found["view_saliency"].values[0, 1] > 0.5, truth) > 0.96


def test_views_that_are_smaller_and_shifted_against_the_picture(run, out):
    layers = family_layers("plain", 240, 0)
    views, mask, disparity = rendered(layers, 5)

    def moved(pixels):
        return cv2.resize(np.roll(pixels, 8, axis=1), (180, 180), interpolation=cv2.INTER_AREA)

    small = np.array([[moved(view) for view in row] for row in views])
    scene = lfgraph.scene_from_arrays(views=small, all_focus=views[2, 2], name="a")
    run(knowing(mask), scene, size=160, write=["views", "refocused"], keep=["view_saliency"])
    truth = moved(mask_of_view(layers, -2, 2) * np.uint8(255)) > 127
    assert iou(load(out / "views/a/00_04.png") > 127, truth) > 0.95
    error = np.abs(load(out / "refocused/a.png") - views[2, 2].astype(float))
    assert error[mask].mean() < 5 < error[~mask].mean()
    stored = lfgraph.open_run(out)
    assert stored["a"]["view_saliency"].dims == ("s", "t", "y", "x")
    assert stored.records["a"]["focus_disparity"] == pytest.approx(disparity.max(), abs=0.1)


def test_outer_views_and_a_cross(tmp_path):
    layers = family_layers("plain", 128, 1)
    views, mask, _ = rendered(layers, 9)
    for file in write_views(tmp_path, views).iterdir():
        if "4" not in file.stem:
            file.unlink()
    maps = lfgraph.detect(tmp_path, graph=knowing(mask))["view_saliency"].values
    assert np.isnan(maps[0, 0]).all() and iou(maps[4, 8] > 0.5, mask_of_view(layers, 0, 4)) > 0.95


def test_refocus_on_a_chosen_plane():
    views, mask, disparity = rendered(family_layers("plain", 420, 0), 3)
    shifted = lfgraph.refocus(views, disparity=[disparity.min(), disparity.max()])
    far, near = np.abs(shifted.mean(("s", "t")).values - views[1, 1])
    assert near[mask].mean() < far[mask].mean() / 2 and far[~mask].mean() < near[~mask].mean() / 2
    with pytest.raises(lfgraph.InputError, match="finite"):
        lfgraph.refocus(views, disparity=np.nan)


@pytest.mark.parametrize(("columns", "index"), [(slice(5, 25), 0), (slice(40, 60), 3)])
def test_a_stack_gives_the_slice_in_which_the_object_is_sharp(columns, index):
    stack, mask = focal_slices(texture(0, blur=0.7)), np.zeros((48, 64), bool)
    mask[10:40, columns] = True
    assert np.array_equal(lfgraph.detect(stack, graph=knowing(mask))["refocused"], stack[index])


@pytest.mark.parametrize(("other", "count"), [(0.6, 2), (0.88, 1)])
def test_touching_objects_part_where_depth_steps(other, count):
    depth = np.zeros((100, 120), np.float32)
    depth[20:80, 20:50], depth[10:90, 50:100] = other, 0.9
    mask = depth > 0
    mask[95, 5] = True
    labels = objects(mask, mask.astype(np.float32), depth.shape, depth)
    assert np.array_equal(labels > 0, mask) and (labels[50, 30], labels[50, 80]) == (count, 1)
    if count == 2:
        first = described(labels, depth)[0]
        assert first["depth"] == 0.9 and first["area"] == pytest.approx(4000, rel=0.04)
        assert first["box"] == pytest.approx([50, 10, 100, 90], abs=2)


def test_what_was_transparent_stays_so(tmp_path):
    picture, _, mask = disc(0)
    opacity = np.where(np.arange(80) < 40, 255, 0) * np.ones((64, 1))
    file = save(tmp_path / "a.png", np.uint8(np.dstack([picture, opacity])))
    for source in (file, Image.open(file)):
        result = lfgraph.detect(source, graph=knowing(mask))["cutout"].values
        assert result[:, :40].any() and not result[:, 40:].any()


def test_confidence_falls_as_a_map_softens():
    mask = disc(0)[2].astype(np.float32)
    values = [confidence(cv2.blur(mask, (width, width))) for width in (1, 9, 25)]
    assert 1 == values[0] > values[1] > values[2] > confidence(0 * mask) == 0


def test_a_run_writes_all_that_a_scene_allows_and_names_the_rest(run, out):
    @lfgraph.node(pure=True)
    def saliency(depth):
        return depth

    picture, depth, mask = disc(0, (450, 600))
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=depth, name="a")
    kinds = ["objects", "depth", "views", "refocused"]
    assert run(scene_graph().add(saliency), scene, write=kinds).warned == ["a"]
    written = load(out / "depth/a.png")
    assert written.dtype == np.uint16 and np.abs(written / 65535 - mask).mean() < 0.002
    assert iou(load(out / "objects/a.png") == 1, mask) > 0.98
    record = json.loads((out / "run.json").read_text())["scenes"]["a"]
    assert record["objects"][0]["area"] == pytest.approx(mask.sum(), rel=0.02)
    assert record["confidence"] > 0.9 and len(record["warnings"]) == 1
    assert "needs" in record["warnings"][0] and not (out / "views").exists()
    assert not run(scene_graph().add(saliency), scene, write=kinds).computed


def test_a_node_of_ones_own_cannot_pass_for_a_product():
    def saliency(depth):
        return depth

    with pytest.raises(lfgraph.GraphError, match="'confidence' names a product"):
        with_products(scene_graph().add(saliency, lfgraph.wire(saliency, "confidence")))


def test_detect_prints_nothing_and_leaves_the_rest_lazy(small, calls, caplog):
    flat = np.zeros((96, 96), np.uint8)
    found = lfgraph.detect(small.views, depth=flat, graph="stereo")
    assert any("flat" in line for line in found.attrs["warnings"]) and not caplog.records
    before = list(calls)
    assert not {"refocused", "layered_disparity"} & {*before}
    assert found.compute(scheduler="synchronous")["refocused"].dims == ("y", "x", "channel")
    assert not {*calls[len(before) :]} & {"saliency", "objects", "working_views"}


@given(
    st.tuples(st.integers(16, 70), st.integers(16, 70)),
    st.sampled_from(["views", "pair", "focal_stack", "depth"]),
    st.integers(0, 99),
)
def test_the_products_agree_with_each_other(shape, kind, seed):
    picture, depth, _ = disc(seed, shape)
    parts = {
        "views": {
            "views": np.array([[np.roll(picture, (s, t), (0, 1)) for t in (0, 1)] for s in (0, 1)])
        },
        "pair": {"left": picture, "right": np.roll(picture, 2, axis=1)},
        "focal_stack": {"focal_stack": focal_slices(picture, 2)},
        "depth": {"all_focus": picture, "depth": depth},
    }
    found = lfgraph.detect(**parts[kind], graph="multicue").compute(scheduler="synchronous")
    assert all(np.isfinite(array).all() for array in found.values())
    assert (found.sizes["y"], found.sizes["x"]) == shape and 0 <= found["confidence"] <= 1
    assert np.array_equal(found["objects"] > 0, found["mask"])
    assert sum(one["area"] for one in found.attrs["objects"]) == found["mask"].sum()
    if "view_saliency" in found:
        assert np.allclose(found["view_saliency"][0, 0], found["saliency"])


def test_detect_takes_what_people_hand_it(tmp_path):
    picture, depth, mask = disc(0)
    files = [save(tmp_path / "a.png", picture), save(tmp_path / "a_depth.png", depth)]
    for near, is_in_front in (("bright", True), ("dark", False)):
        found = lfgraph.detect(files, graph="multicue", near=near)["depth"].values
        assert (found[mask].mean() > found[~mask].mean()) == is_in_front
    with pytest.raises(lfgraph.InputError, match="pair up by their names"):
        lfgraph.detect(picture, depth=files[1], graph="ft")
    for tensor in (picture.transpose(2, 0, 1), picture.transpose(2, 0, 1)[None]):
        with pytest.raises(lfgraph.InputError, match="channels first"):
            lfgraph.detect(tensor, graph="ft")
    with pytest.raises(lfgraph.GraphError, match="scale it"):
        multicue().pin("depth", np.uint8(depth))


def test_detect_takes_a_tensor():
    picture = disc(0)[0]
    tensor = pytest.importorskip("torch").tensor(picture)
    assert lfgraph.detect(tensor, graph="ft").equals(lfgraph.detect(picture, graph="ft"))


def test_detect_names_what_it_does_not_use(tmp_path):
    picture, depth, _ = disc(0)
    save(tmp_path / "a.png", picture), save(tmp_path / "a_disparity.png", depth)
    assert "a_disparity.png" in lfgraph.detect(tmp_path, graph="ft").attrs["warnings"][0]
    found = lfgraph.detect(np.dstack([picture / 255, depth]), graph="ft")
    assert "fourth channel is not used" in found.attrs["notes"][0]
