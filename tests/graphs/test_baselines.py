"""The papers' rivals: their steps against known answers, and each paper's comparison."""

import csv
import json

import cv2
import numpy as np
import pytest
from low_rank import learn_transform
from scenes import disc, off_centre, texture
from scipy.optimize import minimize

import lfgraph
from lfgraph.evaluate import tables
from lfgraph.evaluate.published import PUBLISHED
from lfgraph.evaluate.scores import f_measure, score
from lfgraph.experiments.papers import compare, depth_curves, stage_curves
from lfgraph.graphs import color_model, lfs, scene_graph, wsc
from lfgraph.nodes._filters.oriented import gabor_magnitudes, steerable_magnitudes
from lfgraph.nodes.color_models import context, hierarchical, low_rank, patch_distinctness
from lfgraph.nodes.light_field_models.sparse_coding import residuals
from lfgraph.nodes.regions import grid_regions
from lfgraph.report import figures

COLOR_MODELS = ("hs", "pca", "cb", "lr")


@pytest.fixture(scope="module")
def light_field():
    return lfgraph.demo_scene(side=96, grid=3, seed=1)


@pytest.mark.parametrize("name", COLOR_MODELS)
def test_a_colour_model_finds_a_disc(name):
    picture, _, mask = disc(0, (90, 120))
    picture, mask = (np.roll(array, 24, axis=1) for array in (picture, mask))  # off the centre
    found = color_model(name).compute(lfgraph.scene_from_arrays(all_focus=picture))
    blob = 1 - np.hypot(*(np.indices(mask.shape) - np.reshape((45, 60), (2, 1, 1)))) / 75
    assert score(found, mask)["f_curve"].max() > 0.8 > score(blob, mask)["f_curve"].max() + 0.2


@pytest.mark.parametrize("name", [*COLOR_MODELS, "wsc"])
def test_a_flat_picture_has_no_saliency_and_a_narrow_one_is_no_fault(name):
    graph = wsc() if name == "wsc" else color_model(name)
    flat = np.full((40, 50, 3), (90, 120, 30), np.uint8)
    assert not graph.compute(lfgraph.scene_from_arrays(all_focus=flat)).any()
    narrow = graph.compute(lfgraph.scene_from_arrays(all_focus=texture(0, (16, 150))))
    assert 0 <= narrow.min() <= narrow.max() <= 1


@pytest.mark.parametrize("graph", [lfs, wsc])
def test_focus_shows_a_camouflaged_object(graph):
    scene = off_centre(grid=5, family="camouflaged")
    assert score(graph().compute(scene, cache=True), scene["mask"].values)["s_measure"] > 0.7


def test_lfs_takes_a_far_slice_for_the_background(light_field):
    result = lfs().bind(light_field)
    assert result["background_likelihood"].argmax("focus") < result.sizes["focus"] / 2


def test_a_layer_of_hs_merges_what_is_narrow_however_large_into_the_nearest_colour():
    regions = np.repeat([[0] * 10 + [1] * 3 + [2] * 7], 200, axis=0)
    lab = np.array([[0, 0, 0], [70, 0, 0], [100, 0, 0]], np.float32)[regions]
    assert hierarchical._layer(regions, lab, 3).max() == 2
    assert np.array_equal(hierarchical._layer(regions, lab, 5), regions > 0)


def test_the_inference_of_hs_minimises_its_energy():
    fine = np.array([[0, 1, 1, 2, 3, 3, 3]])
    layers, random = [fine, fine // 2, fine // 4], np.random.default_rng(0)
    cues = [random.random(count) for count in (4, 2, 1)]

    def energy(values):
        s = [own[layer] for own, layer in zip(np.split(values, [4, 6]), layers, strict=True)]
        data = sum((s[at] - cues[at][layers[at]]) ** 2 for at in range(3))
        return np.sum(data + 4 * np.square(np.diff(s, axis=0)).sum(axis=0))

    expected = minimize(energy, np.zeros(7)).x[:4]
    assert np.allclose(hierarchical._inference(layers, cues, 4), expected, atol=1e-4)


def test_pattern_distinctness_is_the_l1_norm_in_the_principal_components():
    channel = texture(0, (40, 40))[..., 0].astype(np.float32)
    regions, padded = grid_regions((40, 40), region_size=25), np.pad(channel, 4, "edge")
    patches = np.array([padded[y : y + 9, x : x + 9].ravel() for y, x in np.ndindex(40, 40)], float)
    patches -= patches.mean(axis=1, keepdims=True)
    varied = np.argsort([channel[regions == label].var() for label in range(64)])[-16:]
    samples = patches[np.isin(regions, varied).ravel()]
    components = np.linalg.svd(samples - samples.mean(axis=0), full_matrices=False)[2]
    expected = np.abs(patches @ components.T).sum(axis=1).reshape(40, 40)[4:-4, 4:-4]
    found = patch_distinctness._pattern_distinctness(channel, regions)[4:-4, 4:-4]
    assert np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.999


def test_context_contrast_weighs_neighbours_by_area():
    regions = np.array([[0] * 2 + [1] * 4 + [2] * 6])
    bins = np.array([[0] * 2 + [0, 0, 1, 1] + [0, 0, 0, 1, 1, 1]])
    chi_squared = (0.5**2 / 1.5 + 0.5**2 / 0.5) / 2  # of regions 0 and 1; 1 and 2 are alike
    expected = -np.log(1 - chi_squared * np.array([1, 2 / 8, 0]))
    assert np.allclose(context._context_contrast(regions, bins), expected)


def test_robust_pca_recovers_sparse_errors():
    random = np.random.default_rng(0)
    errors = 5 * random.standard_normal((53, 120)) * (random.random((53, 120)) < 0.04)
    background = random.standard_normal((53, 3)) @ random.standard_normal((3, 120))
    assert np.allclose(low_rank.sparse_part(background + errors, 0.09), errors, atol=0.01)


def test_the_learned_transform_damps_what_varies_in_backgrounds():
    random = np.random.default_rng(0)
    backgrounds = [random.standard_normal((3, 30)) * [[1], [0.1], [0.1]] for _ in range(5)]
    gains = np.linalg.norm(learn_transform(backgrounds), axis=0)
    assert gains[0] < 0.7 * gains[1:].min() and np.sum(gains**2) == pytest.approx(3)


def test_the_face_prior_lies_on_the_face():
    from skimage.data import astronaut

    assert any(np.allclose(at, (0.23, 0.44), atol=0.04) for at in low_rank._faces(astronaut()))


@pytest.mark.parametrize(
    ("bank", "wavelength", "strongest"),
    [(gabor_magnitudes, 8, 6), (gabor_magnitudes, 16, 12 + 6), (steerable_magnitudes, 8, 4 + 2)],
)
def test_a_grating_excites_the_filter_of_its_scale_and_direction(bank, wavelength, strongest):
    rows = np.cos(2 * np.pi * np.indices((96, 96), np.float32)[0] / wavelength)
    assert bank(rows)[48, 48].argmax() == strongest


def test_weighted_sparse_codes_are_those_of_the_lasso():
    from sklearn.linear_model import Lasso

    features = np.random.default_rng(0).random((20, 8))
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    is_atom, expected = np.arange(20) < 10, []
    for index, own in enumerate(features):
        atoms = features[is_atom & (np.arange(20) != index)]
        weighted = atoms.T / np.exp(np.linalg.norm(atoms - own, axis=1))
        lasso = Lasso(0.1 / 2 / 8, fit_intercept=False, tol=1e-8, max_iter=10**5).fit(weighted, own)
        expected.append(np.sum((own - lasso.predict(weighted)) ** 2))
    assert np.allclose(residuals(features @ features.T, is_atom, 0.1), expected, atol=0.005)


@pytest.mark.parametrize("data_set", PUBLISHED)
def test_each_published_f_follows_from_its_precision_and_recall(data_set):
    assert list(PUBLISHED[data_set]) == ["Zhang 2017", "DILF", "WSC", "LFS"]
    for row in PUBLISHED[data_set].values():
        assert f_measure(row["precision"], row["recall"]) == pytest.approx(row["f"], abs=2e-4)


def compared(paper, scenes, out, client, published=None):
    options = {"size": 400, "cache": None, "force": False, "published": published}
    return compare(paper, scenes, out, cluster=lfgraph.Cluster(client=client), **options)


def test_zhangs_comparison_is_of_the_scenes_that_suit_every_method(light_field, tmp_path, client):
    picture, depth, mask = disc(0, (60, 80))
    plain = lfgraph.scene_from_arrays(all_focus=picture, depth=depth, mask=mask, name="plain")
    table, left_out = compared("zhang2017", [light_field, plain], tmp_path, client, "lfsd")
    assert list(left_out) == ["plain"] and "focal stack" in left_out["plain"]
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text().splitlines()))
    assert [row["method"] for row in rows[:4]] == ["zhang2017", "dilf", "wsc", "lfs"]
    assert (rows[7]["method"], rows[7]["f"]) == ("LFS as published, LFSD", "0.7534")
    own = score(lfs().compute(light_field), light_field["mask"].values)
    assert table["mae"][3] == pytest.approx(own["mae"], abs=1e-3)
    for name in ("grid.pdf", "report_pr_curve.pdf", "table.tex", "report.html"):
        assert (tmp_path / name).stat().st_size
    scores = lfgraph.score_maps(
        tmp_path / "methods/maps/lfs", {"demo1": light_field.frames["mask"]}
    )
    printed = json.loads(tables.score_table(scores, "json", published="hfut"))
    assert (
        printed["published"]["f"] == 0.6095 and printed["published_methods"]["WSC"]["f"] == 0.5525
    )


def test_a_comparison_that_no_scene_suits_is_refused_before_it_runs(tmp_path, client):
    picture, depth, mask = disc(0, (60, 80))
    plain = lfgraph.scene_from_arrays(all_focus=picture, depth=depth, mask=mask, name="plain")
    with pytest.raises(lfgraph.InputError, match=r"In plain, \w+ needs .*--paper tang2015"):
        compared("zhang2017", plain, tmp_path / "out", client)
    assert not (tmp_path / "out").exists()


def test_tangs_comparison_has_each_model_with_and_without_depth(tmp_path, client):
    picture, depth, mask = disc(0, (60, 80))
    scene = lfgraph.scene_from_arrays(all_focus=picture, depth=depth, mask=mask)
    table, left_out = compared("tang2015", scene, tmp_path, client)
    assert not left_out and len(table) == 2 * 13 + 1
    assert {"hs", "hs-with-depth", "stage-1", "tang2015"} <= {*table["method"]}
    assert (tmp_path / "with_depth_pr_curve.pdf").exists()
    scores = lfgraph.score_maps(
        list((tmp_path / "methods/maps").iterdir()), {"scene": scene.frames["mask"]}
    )
    assert len(stage_curves(scores).axes[0].lines) == 3
    lines = figures.curves(scores.isel(method=slice(14)))["pr_curve"].axes[0].lines
    assert len({line.get_color() for line in lines}) == 14
    (panel,) = (axes for axes in depth_curves(scores).axes if axes.get_title() == "hs")
    for line, method in zip(panel.lines, ("hs", "hs-with-depth"), strict=True):
        assert np.allclose(line.get_ydata(), scores["precision_curve"].loc[method, "scene"])


def test_ablate_takes_apart_a_graph_built_from_scene_graph(tmp_path, client):
    def darkness(lab):
        return 100 - lab[..., 0]

    def saliency(darkness, depth=None):
        return darkness / 100 if depth is None else depth

    _, depth, mask = disc(0, (60, 80))
    scene = lfgraph.scene_from_arrays(all_focus=texture(0, mask.shape), depth=depth, mask=mask)
    table = lfgraph.ablate(
        scene_graph().add(darkness, saliency), scene, tmp_path, client=client
    ).table
    assert table["variant"].tolist() == ["full", "without-depth", "only-darkness"]
    full, without, only = table["s_measure"]
    assert full > without + 0.2 and without == pytest.approx(only, abs=0.01)


def test_ablate_says_how_to_name_variants_where_it_finds_none(light_field, tmp_path):
    def saliency(depth, *, power: float = 2.0):
        return depth**power

    with pytest.raises(lfgraph.GraphError, match=r"--variant NAME=saliency\.power=VALUE"):
        lfgraph.ablate(scene_graph().add(saliency), light_field, tmp_path)


def test_hs_agrees_with_its_authors_maps(data):
    scenes, agreement = lfgraph.open_dataset(data / "ecssd"), []
    for name in sorted(scenes)[2::10]:
        (file,) = (data / "ecssd_published_maps/HS").glob(f"{name}.*")
        theirs = cv2.imread(str(file), cv2.IMREAD_GRAYSCALE)
        agreement.append(
            np.corrcoef(color_model("hs").compute(scenes[name]).flat, theirs.flat)[0, 1]
        )
    assert np.mean(agreement) >= 0.7


@pytest.mark.parametrize("graph", [lfs, wsc])
def test_zhangs_rivals_on_the_real_stacks(data, graph):
    illum = lfgraph.open_scene(data / "stacks/illum", folders={"mask": data / "stacks/illum_masks"})
    for scene in (illum, lfgraph.open_scene(data / "stacks/lfsd")):
        assert score(graph().compute(scene, cache=True), *scene.frames["mask"])["s_measure"] >= 0.6
