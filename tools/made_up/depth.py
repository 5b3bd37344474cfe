"""Synthetic depth maps. Values are nearness, as the node `depth` gives it."""

import cv2
import numpy as np

from lfgraph.image.scaling import norm, resize
from made_up.fields import (
    COLUMN,
    ROW,
    SIDE,
    Array,
    Random,
    blurred,
    grown,
    log_uniform,
    noise,
    over,
)


def room(random: Random) -> Array:
    """A far wall, and often a floor, a side wall or a ceiling."""
    depth = wall(random)
    if random.random() < 0.7:
        horizon = random.uniform(-0.4, 0.8)
        floor = (ROW - horizon + random.normal(0, 0.1) * (COLUMN - 0.5)) / (1 - horizon)
        depth = np.maximum(depth, random.uniform(0.3, 1.2) * floor)
    for side, chance in ((COLUMN, 0.15), (1 - COLUMN, 0.15), (1 - ROW, 0.07)):
        if random.random() < chance:
            corner = random.uniform(0.2, 0.9)
            depth = np.maximum(depth, random.uniform(0.3, 1.2) * (side - corner) / (1 - corner))
    return depth + random.uniform(0, 0.06) * noise(random, int(random.integers(3, 7)))


def wall(random: Random) -> Array:
    down, across = random.normal(0, log_uniform(random, 0.01, 0.25), 2).tolist()
    return down * (ROW - 0.5) + across * (COLUMN - 0.5)


def cluttered(random: Random, depth: Array, segments: Array, height: float) -> Array:
    """Add clutter: random segments become fronto-parallel surfaces in front of the background."""
    count = int(segments.max()) + 1
    sizes = np.bincount(segments.ravel(), minlength=count)
    level = np.bincount(segments.ravel(), depth.ravel(), count) / np.maximum(sizes, 1)
    level += height * random.exponential(random.uniform(0.1, 0.6), count)
    level[random.random(count) > random.uniform(0, 0.8)] = -np.inf
    return np.maximum(depth, level.astype(np.float32)[segments])


def ledge(random: Random) -> Array:
    """The opacity of a shelf, a rail or a post: a near bar that runs across the picture's rim."""
    along, across = (COLUMN, ROW) if random.random() < 0.75 else (ROW, COLUMN)
    middle = 0.5 + random.choice([-1, 1]).item() * random.uniform(0.28, 0.5)
    distance = np.abs(across - middle - random.normal(0, 0.15) * (along - 0.5))
    is_reached = along > random.uniform(-0.6, 0.3)
    return np.clip((random.uniform(0.02, 0.09) - distance) * SIDE, 0, 1) * is_reached


def level_on(random: Random, ground: Array, inside: Array, height: float) -> float:
    """The nearness of an object that stands on the ground, or floats `height` before it."""
    behind = ground[inside]
    if random.random() < 0.5:
        return float(max(np.quantile(behind, 0.97), behind.mean() + height / 2))
    return float(np.quantile(behind, 0.7) + height)


def body(random: Random, alpha: Array, level: float, height: float) -> Array:
    """The surface of an object around `level`: rounded, slanted and uneven."""
    total = alpha.sum() + 1e-6
    slant = sum(
        random.normal(0, 0.4) * (axis - (axis * alpha).sum() / total) for axis in (ROW, COLUMN)
    )
    rounding = random.uniform(0, 0.6) * (cv2.blur(alpha, (15, 15)) - 0.8)
    relief = random.uniform(0, 0.12) * noise(random, int(random.integers(4, 16)))
    return level + height * random.uniform(0.2, 1.2) * (slant + rounding + relief)


def receding(random: Random, inside: Array, segments: Array) -> Array:
    """Nearness from 1 down to a small value across a group, evenly or in steps between segments."""
    angle = random.choice([0, np.pi, random.uniform(0, np.pi)], p=[0.35, 0.35, 0.3])
    along = np.float32(np.cos(angle)) * COLUMN - np.float32(np.sin(angle)) * ROW
    if random.random() < 0.6:
        sizes = np.maximum(np.bincount(segments[inside], minlength=256), 1)
        means = (np.bincount(segments[inside], along[inside], 256) / sizes).astype(np.float32)
        along = np.where(inside, means[segments], along)
    share = np.clip((along - along[inside].min()) / (np.ptp(along[inside]) + 1e-3), 0, 1)
    return 1 - random.uniform(0.5, 1) * share ** log_uniform(random, 0.5, 1.5)


def measured(random: Random, depth: Array, picture: Array, fault: float) -> Array:
    """Simulate sensor or matching errors (shifts, fattening, noise) of strength `fault` (0-1)."""
    depth = norm(depth).astype(np.float32)
    shifts = (
        SIDE * axis - 0.5 + fault * (random.normal(0, 1) + 1.2 * noise(random, cells))
        for axis, cells in ((COLUMN, 12), (ROW, 16))
    )
    depth = cv2.remap(depth, *shifts, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    if reach := round(fault * random.uniform(-1, 3.5)):
        depth = over(depth, grown(depth, reach), np.clip(0.7 + noise(random, 8), 0, 1))
    if random.random() < fault / 2:  # stretches of the outline on which matching fails
        depth = over(depth, cv2.blur(depth, (21, 21)), np.clip(noise(random, 6), 0, 1))
    if random.random() < fault / 2:  # blotches of wrong values
        spots = noise(random, int(random.integers(6, 24))) - random.uniform(1, 2)
        depth = over(depth, random.random(), np.clip(3 * spots, 0, 1))
    if random.random() < 0.3:  # the picture's texture shows in the depth
        depth = depth + fault * random.normal(0, 0.15) * picture[..., 1] / 255
    depth = blurred(depth, 0.3 + fault * random.uniform(0, 2))
    if random.random() < fault / 5:
        depth = resize(resize(depth, (int(random.integers(16, 48)),) * 2), depth.shape)
    depth += fault * log_uniform(random, 0.003, 0.06) * noise(random, int(random.integers(8, 90)))
    depth = norm(depth) ** log_uniform(random, 0.6, 1.7)
    if random.random() < 0.2:  # something very near or very far takes up the range
        alpha = noise(random, 5) - 1.2 + 4 * np.hypot(ROW - 0.5, COLUMN - 0.5) - 2
        depth = over(depth, random.uniform(-2, 3), np.clip(4 * alpha, 0, 1))
    return norm(depth).astype(np.float32)
