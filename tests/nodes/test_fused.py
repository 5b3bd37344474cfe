"""The shipped fusion on rendered focal stacks. A plain node stands in for the colour network."""

import cv2
import numpy as np
from scipy.special import expit

import lfgraph
from lfgraph.graphs import semantic

SIDE = 128
SOLID, PRINTED = np.s_[44:84, 14:54], np.s_[44:84, 74:114]


def red_things(all_focus):
    return expit(cv2.GaussianBlur(np.where(all_focus[..., 0] > 128, 9.0, -12.0), (0, 0), 1))


def stack_with_a_poster(**settings):
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 90, (SIDE, SIDE)), (0, 0), 0.7)
    picture, depth = np.full((SIDE, SIDE, 3), 40, np.uint8), np.zeros((SIDE, SIDE))
    picture[..., 1] = np.clip(110 + grain, 0, 255)
    picture[(*SOLID, 0)] = picture[(*PRINTED, 0)] = 220
    depth[SOLID] = 1
    return lfgraph.render_light_field(picture, depth, None, 6, **settings)


def fused(scene):
    return np.asarray(semantic().replace("semantic_map", red_things).compute(scene, "fused_map"))


def test_a_stack_tells_a_solid_object_from_a_printed_one():
    found = fused(stack_with_a_poster(blur=0.03))
    assert found[SOLID].mean() > 0.9 and found[PRINTED].mean() < 0.2


def test_a_stack_without_blur_leaves_both():
    found = fused(stack_with_a_poster(blur=0, noise=3))
    assert min(found[SOLID].mean(), found[PRINTED].mean()) > 0.85
