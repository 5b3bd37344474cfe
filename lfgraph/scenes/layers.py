"""The flat layers of rendered scenes, cut from the photographs that scikit-image ships."""

from typing import Literal, NamedTuple

import cv2
import numpy as np

Family = Literal["plain", "camouflaged", "poster", "occluded"]
NOMINAL_SIDE = 328  # disparities are stated for views of this size, and grow with it


class Layer(NamedTuple):
    """`slant` is how much the disparity grows from top to bottom, and from left to right."""

    colors: np.ndarray
    alpha: np.ndarray
    disparity: float
    is_salient: bool = False
    slant: tuple[float, float] = (0, 0)


def demo_layers(side: int, objects: int, seed: int) -> list[Layer]:
    """A wall, a hedge, and one or two discs before them. A seed other than 0 moves the discs."""
    from skimage import data

    y, x = _places(side)
    hedge = np.clip((y - 0.62 - 0.04 * np.sin(9 * x) - 0.012 * np.sin(41 * x)) * side, 0, 1)
    layers = [
        Layer(_tinted(data.brick(), side, (0.95, 1.0, 1.1)), np.ones_like(y), -0.8),
        Layer(_tinted(data.grass(), side, (0.55, 0.85, 0.45)), hedge, -0.3),
    ]
    cat, cup, *_ = _photographs()
    things = [(cat, (0.52, 0.47), 0.25, 1.0)]
    if objects > 1:
        things = [(cup, (0.36, 0.73), 0.15, 0.3), (cat, (0.6, 0.3), 0.18, 1.2)]
    moves = np.random.default_rng(seed).uniform(-0.08, 0.08, (2, 2)) if seed else np.zeros((2, 2))
    for (photo, centre, radius, disparity), move in zip(things, moves, strict=False):
        row, column = np.add(centre, move).tolist()
        alpha = np.clip((radius - np.hypot(y - row, x - column)) * side + 0.5, 0, 1)
        layers.append(
            Layer(_placed(photo, side, row, column, 1.1 * radius), alpha, disparity, True)
        )
    return layers


def family_layers(family: Family, side: int, seed: int) -> list[Layer]:
    """An object of random shape before a textured wall, with about 1.7 px more disparity."""
    from skimage import data

    random, photos = np.random.default_rng([seed, 1]), _photographs()
    texture = (data.brick, data.gravel, data.grass)[seed % 3]()
    colors = _tinted(texture[:: random.choice([1, -1])], side, random.uniform(0.65, 1.1, 3))
    wall = Layer(colors, np.ones((side, side), np.float32), random.uniform(-0.9, -0.5))

    def thing(photo: np.ndarray, column: float, radius: float, disparity: float) -> Layer:
        row = random.uniform(0.42, 0.58)
        alpha = _blob(side, row, column, radius, random)
        return Layer(_placed(photo, side, row, column, 1.4 * radius), alpha, disparity, True)

    front = wall.disparity + random.uniform(1.5, 1.9)
    if family == "poster":
        here, there = random.permutation([0.27, 0.73])
        poster = thing(photos[(seed + 1) % len(photos)], there, 0.16, wall.disparity)
        real = thing(photos[seed % len(photos)], here, 0.16, front)
        return [wall, poster._replace(is_salient=False), real]
    middle = random.uniform(0.4, 0.6)
    real = thing(photos[seed % len(photos)], middle, random.uniform(0.19, 0.25), front)
    if family == "camouflaged":  # for odd seeds, the central view shows nothing at all
        return [wall, real._replace(colors=colors if seed % 2 else colors[::-1, ::-1].copy())]
    if family == "plain":
        return [wall, real]
    y, x = _places(side)
    across = x - middle - random.choice([-0.1, 0.1]) - random.uniform(-0.15, 0.15) * (y - 0.5)
    alpha = np.clip((0.025 - np.abs(across)) * side + 0.5, 0, 1).astype(np.float32)
    pole = Layer(_tinted(data.gravel(), side, (0.45, 0.4, 0.35)), alpha, front + 1.5)
    slant = random.uniform(-1, 1), float(random.choice([-1.5, 1.5]))
    return [wall, real._replace(slant=slant), pole]


def _photographs() -> list[np.ndarray]:
    from skimage import data

    return [
        data.chelsea()[20:290, 100:400],
        data.coffee()[10:240, 165:420],
        data.astronaut()[10:250, 105:345],
        data.stereo_motorcycle()[0][100:400, 250:550],
    ]


def _places(side: int) -> np.ndarray:
    return (np.indices((side, side), np.float32) + 0.5) / side


def _fitted(picture: np.ndarray, side: int) -> np.ndarray:
    return cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA).astype(np.float32)


def _tinted(grey: np.ndarray, side: int, tint: "tuple[float, ...] | np.ndarray") -> np.ndarray:
    return np.minimum(_fitted(grey, side)[..., None] * np.array(tint, np.float32), 255)


def _placed(photo: np.ndarray, side: int, row: float, column: float, reach: float) -> np.ndarray:
    width = max(2, round(2 * reach * side))
    place = np.array([[1, 0, column * side - width / 2], [0, 1, row * side - width / 2]])
    return cv2.warpAffine(_fitted(photo, width), place, (side, side), borderMode=cv2.BORDER_REFLECT)


def _blob(
    side: int, row: float, column: float, radius: float, random: np.random.Generator
) -> np.ndarray:
    y, x = _places(side)
    angle = np.arctan2(y - row, x - column)
    waves = (random.uniform(0, 0.12) * np.sin(n * angle + random.uniform(0, 7)) for n in (2, 3, 5))
    inside = radius * (1 + sum(waves)) - np.hypot(y - row, x - column)
    return np.clip(inside * side + 0.5, 0, 1).astype(np.float32)
