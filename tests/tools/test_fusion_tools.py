"""The tools that make the shipped fusion."""

import numpy as np
import pandas as pd
import pytest
from scenes import disc

from lfgraph.network.files import find_fusion
from lfgraph.network.fusing import PLANES, SHAPE, planes_of
from made_up import captures
from made_up.photos import photo_of
from made_up.scenes import SceneMaker

KINDS = [name for name in vars(SceneMaker) if not name.startswith("_")]


@pytest.fixture(scope="module")
def maker():
    picture, _, mask = disc(0, (160, 160))
    return SceneMaker([photo_of(picture, mask, 22.0 * mask - 12)])


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_of_scene_is_seeded_and_in_range(maker, kind):
    for seed in range(4):
        random = np.random.default_rng(seed)
        sample = captures.by_sensor(random, getattr(maker, kind)(random))
        logits = np.zeros(SHAPE) if sample.logits is None else sample.logits
        picture = np.uint8(np.clip(sample.picture, 0, 255))
        assert np.abs(planes_of(np.float32(logits), picture, sample.depth)).max() < 4
        assert -1e-6 <= sample.target.min() <= sample.target.max() <= 1 + 1e-6
    again = getattr(maker, kind)(np.random.default_rng(seed))
    assert np.array_equal(again.picture, sample.picture)


@pytest.mark.parametrize("capture", [captures.by_stack, captures.by_views, captures.by_pair])
def test_rendered_depth_is_measured_the_right_way_up(maker, capture):
    correlations = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        exact = maker.camouflaged(random)
        sample = capture(random, exact)
        correlations.append(np.corrcoef(sample.depth.ravel(), exact.depth.ravel())[0, 1])
        assert (sample.doubt.min() >= 1) == (capture is captures.by_stack)
    assert np.median(correlations) > 0.7


@pytest.mark.torch
def test_training_lowers_the_map_where_the_target_is_empty(tmp_path):
    pytest.importorskip("torch")
    from shipped_fusion import train

    from lfgraph.network.fusing import fused_logits, fusion_network

    picture, _, mask = disc(0, SHAPE)
    logits = np.float32(12 * mask - 8)
    stored = np.zeros((1, PLANES + 1, *SHAPE), np.float16)
    stored[0, :-1] = planes = planes_of(logits, picture)
    np.save(tmp_path / "planes.npy", stored)
    row = {"kind": "shapes", "source": "sensor", "correlation": 1}
    pd.DataFrame([row]).to_csv(tmp_path / "samples.csv")
    train(tmp_path, tmp_path / "new", steps=12, batch=2, learning_rate=0.01)
    before, after = (
        fused_logits(logits, planes, fusion_network(find_fusion(weights=file)))[mask > 0].mean()
        for file in (None, str(tmp_path / "new"))
    )
    assert after < before - 1
