import csv
import io
import json
import shutil
from itertools import product

import numpy as np
import pytest
from PIL import Image
from scenes import cli, disc, load, save, texture, write_rgbd_set
from scipy import ndimage

import lfgraph
from lfgraph.evaluate.annotations import object_locations
from lfgraph.evaluate.compare import as_dataset
from lfgraph.evaluate.scores import raw_scores, score

MASK = disc(0)[2]
MAP = (texture(0, MASK.shape)[..., 0] // 2 + 100 * MASK).astype(np.uint8)


def test_a_perfect_map():
    scores = score(MASK * np.uint8(255), MASK)
    for name in (
        "s_measure",
        "weighted_f",
        "adaptive_f",
        "max_f",
        "adaptive_e",
        "max_e",
        "precision",
    ):
        assert scores[name] == pytest.approx(1)
    assert scores["mae"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_protocol_by_its_definition(seed):
    masks = [disc(seed + n)[2] for n in range(3)]
    maps = [
        (texture(n, m.shape)[..., 0] // 2 + 60 * m).astype(np.uint8) for n, m in enumerate(masks)
    ]
    scores = as_dataset(["m"], {str(n): [score(maps[n], masks[n])] for n in range(3)})
    summary = lfgraph.summarize(scores).isel(method=0, statistic=0)
    spread = [(m / 255 - m.min() / 255) / (m.max() / 255 - m.min() / 255) for m in maps]

    def averaged(chosen):
        pairs = zip(chosen, masks, strict=True)
        return np.mean(
            [((c & m).sum() / max(c.sum(), 1), (c & m).sum() / m.sum()) for c, m in pairs], 0
        )

    p, r = averaged([s >= min(2 * s.mean(), 1) for s in spread])
    assert summary["f"] == pytest.approx(1.3 * p * r / (0.3 * p + r))
    curve = np.array([averaged([(s * 255).astype(int) >= t for s in spread]) for t in range(256)])
    recalls = np.unique([0, *curve[:, 1]])
    best = [curve[curve[:, 1] >= level, 0].max() for level in recalls[1:]]
    assert summary["ap"] == pytest.approx(np.diff(recalls) @ best)
    assert summary["precision_at_recall_90"] == pytest.approx(curve[curve[:, 1] >= 0.9, 0].max())
    assert summary["mae"] == pytest.approx(
        np.mean([np.abs(s - m).mean() for s, m in zip(spread, masks, strict=True)])
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "pixels", [np.s_[:0], np.s_[:], np.s_[0, 0], np.s_[-1, -1], np.s_[9, 9], np.s_[1:]]
)
@pytest.mark.parametrize("saliency", [MAP, 0 * MAP, 0 * MAP + 255, 0 * MAP + 7, MAP[::3, ::2]])
def test_odd_masks_and_maps_give_scores_in_range(pixels, saliency):
    mask = np.zeros_like(MASK)
    mask[pixels] = True
    for name, value in score(saliency, mask).items():
        assert np.all((value >= 0) & (value <= 1 + 1e-9)), name


def test_the_documented_scores_of_an_empty_and_a_full_mask():
    black, empty = 0 * MAP, np.zeros_like(MASK)
    assert [score(black, empty)[k] for k in ("s_measure", "mae", "max_f", "weighted_f")] == [
        1,
        0,
        0,
        0,
    ]
    assert [score(black + 255, ~empty)[k] for k in ("s_measure", "mae", "max_f")] == [1, 0, 1]


def test_a_mask_scores_the_same_however_it_is_stored(tmp_path):
    forms = {
        "a.png": MASK,
        "b.png": MASK.astype(np.uint8),
        "c.bmp": MASK * np.uint8(255),
        "d.png": MASK * np.uint16(65535),
        "e.png": MASK[..., None] * np.array([128, 0, 0], np.uint8),
        "f.jpg": MASK * np.uint8(255),
        "g.png": np.dstack([0 * MAP + 255] * 3 + [MASK * np.uint8(255)]),
    }
    for name, pixels in forms.items():
        save(tmp_path / "GT" / name, pixels), save(tmp_path / "maps" / f"{name[0]}.png", MAP)
    scores = lfgraph.score_maps(tmp_path / "maps", tmp_path / "GT")
    assert scores["s_measure"].dims == ("method", "scene")
    assert scores["s_measure"].values.tolist() == [[score(MAP, MASK)["s_measure"]] * 7]


@pytest.fixture
def methods(tmp_path):
    names = ["=1+1", "a_b & {c}", "s2", "s3", "s4"]
    write_rgbd_set(tmp_path / "set", 5, names)
    for seed, name in enumerate(names):
        mask = disc(seed)[2]
        for method, gain in (("good", 120), ("poor", 30)):
            save(
                tmp_path / method / f"{name}.png",
                (texture(seed, mask.shape)[..., 0] // 2 + gain * mask).astype(np.uint8),
            )
    return tmp_path / "good", tmp_path / "poor", "--masks", tmp_path / "set/GT"


def test_methods_are_compared_on_common_scenes_and_the_rest_is_named(methods):
    (methods[1] / "s2.png").rename(methods[1] / "other.png")
    (methods[1] / "s3.png").write_bytes(b"broken")
    result = cli("eval", *methods, "--json")
    printed = json.loads(result.stdout)
    assert result.exit_code == 1 and printed["scored"] == 3 and "scenes scored: 3" in result.stderr
    assert printed["unmatched"][1:3] == ["poor: no mask for other", "poor: no map for s2"]
    assert "s3.png" in printed["unmatched"][0]
    low, high = printed["methods"]["poor"]["difference_intervals"]["s_measure"]
    assert (
        low
        <= printed["methods"]["poor"]["s_measure"] - printed["methods"]["good"]["s_measure"]
        <= high
        < 0
    )


def test_the_bootstrap_is_paired(methods):
    same = lfgraph.score_maps({"one": methods[0], "other": methods[0]}, methods[3])
    _, low, high, *difference = lfgraph.summarize(same)["s_measure"].values[1]
    assert low < high and difference == [0, 0, 0]


def test_names_stay_text_in_csv_and_latex(methods):
    rows = list(csv.DictReader(io.StringIO(cli("eval", *methods, "--csv", "--per-scene").stdout)))
    assert {"'=1+1", "a_b & {c}"} <= {row["scene"] for row in rows} and len(rows) == 10
    assert r"good & a\_b \& \{c\} & " in cli("eval", *methods, "--latex", "--per-scene").stdout


def test_published_figures_stand_beside_ours(methods):
    assert "|0.854|0.740|0.825|" in cli("eval", *methods, "--published", "lfsd").stdout.replace(
        " ", ""
    )


def test_masks_of_colliding_scenes_find_their_maps(tmp_path):
    for seed, split in enumerate(("Train", "Test")):
        (
            save(tmp_path / split / "GT/1.png", disc(seed)[2]),
            save(tmp_path / split / "RGB/1.png", disc(seed)[0]),
        )
        save(tmp_path / f".maps/{split}_1.png", disc(seed)[2])
    for masks in ([tmp_path / "Train/GT", tmp_path / "Test/GT"], tmp_path):
        assert lfgraph.score_maps(tmp_path / ".maps", masks)["mae"].values.tolist() == [[0, 0]]


def test_majority_vote(tmp_path):
    for person in range(5):
        save(tmp_path / str(person) / "a.png", np.tile(np.arange(20) < 4 * person + 2, (20, 1)))
    folders = sorted(tmp_path.iterdir())
    assert cli("vote", *folders, "--out", tmp_path / "GT").exit_code == 0
    assert (load(tmp_path / "GT/a.png") == 255 * (np.arange(20) < 10)).all()
    assert "already holds" in cli("vote", *folders, "--out", folders[0]).stderr


def test_where_objects_lie(tmp_path):
    mask = np.zeros((40, 80), bool)
    mask[:20, 60:] = True
    save(tmp_path / "GT/a.png", mask), save(tmp_path / "GT/empty.png", mask & False)
    share, centres = object_locations(tmp_path / "GT")
    assert centres.tolist() == [pytest.approx([0.25, 0.875], abs=0.01)] and share.max() == 0.5
    cli("locations", tmp_path / "GT", "--out", tmp_path / "where.png")
    assert Image.open(tmp_path / "where.png").size[0] > 300


@pytest.fixture
def benchmarks(tmp_path):
    """Two data sets whose scenes share names, and a method that is right on each."""
    for name in ("A&B", "C"):
        write_rgbd_set(tmp_path / "data" / name, 2)
        for seed in range(2):
            for method in ("first", "second"):
                shift = 9 * ((method == "first") != (name == "C"))
                save(tmp_path / method / name / f"s{seed}.png", np.roll(disc(seed)[2], shift))
    return tmp_path


@pytest.mark.parametrize("masks", [["data"], ["data/A&B/GT", "data/C/GT"]])
def test_a_table_across_data_sets(benchmarks, monkeypatch, masks):
    monkeypatch.chdir(benchmarks)
    arguments = ["eval", "first", "second", "--by-set", *(f"--masks={path}" for path in masks)]
    _, _, groups, head, _, first, second, *_ = cli(*arguments, "--latex").stdout.splitlines()
    assert r"\multicolumn{4}{c}{A\&B (2)} & \multicolumn{4}{c}{C (2)}" in groups
    assert head.count(r"S $\uparrow$") == head.count(r"MAE $\downarrow$") == 2
    assert ["textbf" in cell for cell in first.split(" & ")] == [False] * 5 + [True] * 4
    assert ["textbf" in cell for cell in second.split(" & ")] == [False] + [True] * 4 + [False] * 4
    narrow = cli(*arguments, "--latex", "--scores", "s_measure,mae").stdout
    assert r"\multicolumn{2}{c}{C (2)}" in narrow and "max" not in narrow
    assert "did you mean 's_measure'" in cli(*arguments, "--scores", "smeasure").stderr
    sets = json.loads(cli(*arguments, "--json").stdout)["methods"]["first"]["sets"]
    assert sets["C"]["mae"] == 0 < sets["A&B"]["mae"]
    assert (
        "| C (2) MAE " in cli(*arguments).stdout
        and '"C (2)_mae"' in cli(*arguments, "--csv").stdout
    )


def test_a_precision_that_is_never_reached_is_not_a_score_of_zero(benchmarks):
    printed = cli("eval", benchmarks / "first/A&B", "--masks", benchmarks / "data/A&B").stdout
    assert "not reached" in printed


def test_a_run_on_fewer_scenes_is_the_one_that_is_named(rgbd, tmp_path, where):
    lfgraph.run_dataset("ft", lfgraph.open_dataset(rgbd, scenes=["s0"]), tmp_path / "few", **where)
    lfgraph.run_dataset("ft", rgbd, tmp_path / "all", **where)
    unmatched = lfgraph.score_maps([tmp_path / "few", tmp_path / "all"]).attrs["unmatched"]
    assert unmatched == [f"few: no map for s{index}" for index in (1, 2, 3)]


def by_the_papers(x, mask):
    """The S-measure and the weighted F, pixel by pixel."""

    def of_object(values):
        return 2 * values.mean() / (values.mean() ** 2 + 1 + values.std(ddof=1))

    def ssim(x, y):
        (xx, xy), (_, yy) = np.cov(x.ravel(), y.ravel())
        return 4 * x.mean() * y.mean() * xy / ((x.mean() ** 2 + y.mean() ** 2) * (xx + yy))

    cuts = [
        [slice(cut), slice(cut, None)] for cut in np.argwhere(mask).mean(0).round().astype(int) + 1
    ]
    of_regions = sum(x[box].size / x.size * ssim(x[box], mask[box]) for box in product(*cuts))
    of_objects = mask.mean() * of_object(x[mask]) + (~mask).mean() * of_object(1 - x[~mask])

    error = np.abs(x - mask)
    distance, nearest = ndimage.distance_transform_edt(~mask, return_indices=True)
    around = ndimage.gaussian_filter(error[tuple(nearest)], 5, radius=3, mode="constant")
    hits = np.sum(1 - np.minimum(error, around)[mask])
    false = np.sum((error * (2 - 0.5 ** (distance / 5)))[~mask])
    return max(0, (of_objects + of_regions) / 2), 2 * hits / (hits + false + mask.sum())


@pytest.mark.parametrize("density", [0.02, 0.3, 0.95])
@pytest.mark.parametrize("margin", [0, 2, 150])
def test_the_spatial_scores_are_those_of_their_definitions(density, margin):
    rng = np.random.default_rng(0)
    mask = np.pad(rng.random((40, 50)) < density, margin)
    levels = (rng.integers(0, 200, mask.shape) + 56 * mask).astype(np.uint8)
    levels[0, :2] = 0, 255
    found = score(levels, mask)
    expected = by_the_papers(levels / 255, mask)
    assert (found["s_measure"], found["weighted_f"]) == pytest.approx(expected, abs=1e-6)


def test_each_table_has_a_title_and_a_rule_sets_published_rows_apart(methods):
    parts = cli("eval", *methods).stdout.split("\n\n")
    assert [part[0] == "|" for part in parts] == [False, True] * 3
    assert "\\hline\nZhang 2017 as" in cli("eval", *methods, "--latex", "--published=lfsd").stdout


@pytest.mark.parametrize(("shift", "shared"), [(0, 1900), (2, 2 * 5 * 98 + 2 * 3 * 90), (120, 0)])
def test_boundary_iou_of_a_shifted_square(shift, shared):
    mask = np.zeros((600, 800), bool)  # so the band is 5 pixels wide, and holds 1,900
    mask[:100, 100:200] = True
    moved = np.roll(mask, shift, axis=1)
    for saliency in (1.0 * moved, 0.1 + 0.2 * moved):
        assert score(saliency, mask)["boundary_iou"] == pytest.approx(shared / (3800 - shared))


def test_a_rival_that_lacks_a_set_gets_dashes_and_the_others_keep_their_scores(benchmarks):
    shutil.rmtree(benchmarks / "second/C")
    methods = [f"Ours={benchmarks / 'first'}", f"Theirs={benchmarks / 'second'}"]
    arguments = ["eval", *methods, "--by-set", "--masks", benchmarks / "data", "--scores", "mae"]
    *_, ours, theirs, _, _ = cli(*arguments, "--latex").stdout.splitlines()
    assert ours.startswith("Ours & 0.") and ours.endswith(r" & \textbf{0.000} \\")
    assert theirs == r"Theirs & \textbf{0.000} & -- \\"
    assert "| \N{EN DASH} " in (done := cli(*arguments)).stdout and "no map of C" in done.stderr
    found = json.loads(cli(*arguments[:-2], "--json").stdout)["methods"]
    assert [list(found[name]["sets"]) for name in found] == [["A&B", "C"], ["A&B"]]


def test_a_folder_with_an_equals_sign_is_a_path_and_names_must_differ(benchmarks, monkeypatch):
    monkeypatch.chdir(benchmarks)
    shutil.copytree("first", "size=100")
    scores = lfgraph.score_maps(["size=100", "Ours=size=100"], "data")
    assert scores["method"].values.tolist() == ["size=100", "Ours"]
    with pytest.raises(lfgraph.InputError, match="two methods are called second"):
        lfgraph.score_maps(["second=first", "second"], "data")


def test_raw_scores_are_the_usual_ones_but_see_an_undecided_map():
    mask = disc(0)[2]
    decided = np.float32(np.roll(mask, 3))
    usual = score(decided, mask)
    assert raw_scores(decided, mask) == pytest.approx({k: usual[k] for k in ("s_measure", "mae")})
    undecided = np.float32(0.45 + 0.1 * mask)
    assert (
        raw_scores(undecided, mask)["s_measure"] < 0.7 < 0.99 < score(undecided, mask)["s_measure"]
    )


def test_a_run_on_one_of_two_sets_with_like_names_pairs_with_a_run_on_both(benchmarks, where):
    for name, inputs in (("both", "data"), ("one", "data/C")):
        lfgraph.run_dataset("ft", benchmarks / inputs, benchmarks / name, **where)
    scores = lfgraph.score_maps([benchmarks / "both", benchmarks / "one"], by_set=True)
    assert scores["set"].values.tolist() == ["A&B", "A&B", "C", "C"]
    both, one = scores["mae"].values
    assert np.isnan(one[:2]).all() and np.array_equal(one[2:], both[2:])
