"""Measuring a made-up scene's depth: by a sensor, or by our own nodes on a rendered light field.

The cameras vary widely, so that the fusion learns no habit of one renderer.
"""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import cv2
import numpy as np

from lfgraph.core.plan import Plan
from lfgraph.graphs import semantic
from lfgraph.image.defocus import Spread, defocused, disc, light_of, picture_of
from lfgraph.image.scaling import norm, resize
from lfgraph.image.view_order import LEFT_FIRST
from lfgraph.scenes.arrays import scene_from_arrays
from lfgraph.scenes.light_fields import views_of, with_noise
from made_up import depth as relief
from made_up.fields import LARGE, SIDE, Array, Random, blurred, log_uniform
from made_up.scenes import Sample

GRIDS = {(3, 3): 0.65, (5, 5): 0.05, (1, 5): 0.15, (2, 2): 0.15}  # and the share of each


def by_sensor(random: Random, sample: Sample) -> Sample:
    """Depth with the errors of a depth map."""
    if sample.depth is None:
        return sample
    picture = resize(sample.picture, (SIDE, SIDE))
    return sample._replace(depth=relief.measured(random, sample.depth, picture, sample.fault))


def by_stack(random: Random, sample: Sample) -> Sample:
    """Depth from a focal stack. In a third of them, few noisy slices have little blur."""
    picture, nearness = world_of(random, sample)
    is_hard = random.random() < 0.35
    count = random.integers(2, 6) if is_hard else random.integers(5, 14)
    radius = log_uniform(random, 0.8, 3.5) if is_hard else log_uniform(random, 2.5, 12)
    stack = _slices(random, picture, nearness, _focal_planes(random, count), radius)
    if random.random() < 0.15:  # focus breathing
        growths = random.normal(0, 0.015) * np.linspace(-1, 1, count)
        stack = np.array([_zoomed(one, 1 + by) for one, by in zip(stack, growths, strict=True)])
    stack = _recorded(random, stack, 5 if is_hard else 3)
    alone = random.random() < 0.25
    return _measured(sample, focal_stack=stack, all_focus=None if alone else picture)


def by_views(random: Random, sample: Sample) -> Sample:
    """Depth from a grid or a row of views."""
    picture, nearness = world_of(random, sample)
    grid = list(GRIDS)[random.choice(len(GRIDS), p=list(GRIDS.values()))]
    # The nodes look two steps from the centre, so a small grid stands for a denser, larger one.
    parallax = log_uniform(random, 0.5, 8) / max(1, max(grid) // 2)
    views = views_of(picture, (nearness - random.random()) * parallax, grid)
    return _measured(sample, views=_recorded(random, views, 3))


def by_pair(random: Random, sample: Sample) -> Sample:
    """Depth from a stereo pair."""
    picture, nearness = world_of(random, sample)
    disparity = (nearness + random.uniform(-0.6, 0.6)) * log_uniform(random, 4, 35)
    return _measured(sample, views=_recorded(random, views_of(picture, disparity, (1, 2)), 3))


def world_of(random: Random, sample: Sample) -> tuple[Array, Array]:
    """The 8-bit picture and the nearness that a light field is rendered from.

    Light fields are also rendered from real depth maps, so half have the errors of one.
    """
    depth = norm(sample.depth).astype(np.float32) ** log_uniform(random, 0.7, 1.4)
    if is_measured := random.random() < 0.5:
        depth = by_sensor(random, sample._replace(fault=0.8 * sample.fault)).depth
    shape = tuple(int(side) for side in random.integers(2 * LARGE // 3, LARGE + 1, 2))
    depth = resize(depth, shape)
    if not is_measured:  # enlarging turned steps into slopes
        window = np.ones((5, 5), np.uint8)
        low, high = cv2.erode(depth, window), cv2.dilate(depth, window)
        depth = np.where(high - low < 0.06, depth, np.where(2 * depth > low + high, high, low))
    return np.clip(resize(sample.picture, shape), 0, 255).astype(np.uint8), depth


def _focal_planes(random: Random, count: int) -> Array:
    """From far to near. They may be uneven, and may overshoot the scene or fall short of it."""
    planes = np.linspace(0, 1, count)
    if random.random() < 0.5:
        planes = np.sort(planes + random.normal(0, 0.25 / count, count))
        planes = norm(planes) ** log_uniform(random, 0.6, 1.6)
    far, near = random.uniform(-0.3, 0.15, 2) if random.random() < 0.6 else (0, 0)
    return far + planes * (1 - near - far)


def _slices(random: Random, picture: Array, nearness: Array, planes: Array, radius: float) -> Array:
    """Slices with any aperture, blurred in linear light or not, and with or without occlusion."""
    spread: Spread = [disc, disc, _gaussian, _square, _hexagon][random.integers(5)]
    is_linear = random.random() < 0.6
    light = light_of(picture) if is_linear else picture.astype(np.float32)
    encode = picture_of if is_linear else cv2.convertScaleAbs
    step = max(0.4, radius / random.uniform(5, 10))
    radii = [(nearness - np.float32(plane)) * np.float32(radius) for plane in planes]
    if random.random() < 0.6:
        return np.array([encode(defocused(light, each, step, spread)[0]) for each in radii])
    levels = np.rint(np.abs(radii) / step).astype(int)
    kernels = (spread(level * step) for level in range(1, levels.max() + 1))
    copies = [picture, *(encode(cv2.filter2D(light, -1, k / k.sum())) for k in kernels)]
    return np.array(copies)[(levels, *np.indices(nearness.shape, sparse=True))]


def _gaussian(radius: float) -> Array:
    line = cv2.getGaussianKernel(2 * int(1.3 * radius + 1) + 1, radius / 2)
    return line @ line.T


def _polygon(sides: int, radius: float) -> Array:
    offsets = np.arange(-np.ceil(1.2 * radius), np.ceil(1.2 * radius) + 1)
    angles = np.arange(sides) * 2 * np.pi / sides
    reach = np.max([offsets * np.cos(a) + offsets[:, None] * np.sin(a) for a in angles], axis=0)
    return np.clip(radius + 0.5 - reach, 0, 1)


_square, _hexagon = partial(_polygon, 4), partial(_polygon, 6)


def _zoomed(picture: Array, scale: float) -> Array:
    height, width = picture.shape[:2]
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 0, scale)
    return cv2.warpAffine(picture, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def _recorded(random: Random, pictures: Array, most_noise: float) -> Array:
    """8-bit pictures (..., y, x, channel) after a soft lens, flicker, noise and JPEG."""
    frames = pictures.reshape(-1, *pictures.shape[-3:])
    if random.random() < 0.3:
        softness = random.uniform(0.4, 1.2)
        frames = np.array([blurred(frame, softness) for frame in frames])
    if random.random() < 0.15:
        frames = np.array([cv2.convertScaleAbs(f, alpha=random.normal(1, 0.02)) for f in frames])
    frames = with_noise(frames, log_uniform(random, 0.3, most_noise), random)
    if random.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 96))]
        frames = np.array([cv2.imdecode(cv2.imencode(".jpg", f, quality)[1], 1) for f in frames])
    return frames.reshape(pictures.shape)


def _measured(sample: Sample, **arrays: Any) -> Sample:
    """The sample with the depth that `semantic` derives, when it is told which end is near."""
    scene = replace(scene_from_arrays(**arrays), far_first=True, conventions={"views": LEFT_FIRST})
    found = Plan(_program(), scene).compute("depth", "depth_doubt")
    depth, doubt = (resize(np.asarray(plane), (SIDE, SIDE)) for plane in found)
    return sample._replace(depth=depth, doubt=doubt)


@cache
def _program() -> Any:
    """The graph without its colour network, which would only be asked about the polarity."""
    return semantic().replace("semantic_map", _no_object).compile()


def _no_object(shape: tuple[int, int]) -> Array:
    return np.zeros(shape)
