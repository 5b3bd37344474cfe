"""Drawn graphics and even textures. Pictures are floats from 0 to 255."""

import math
import string
from functools import cache
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lfgraph.image.scaling import resize
from made_up.fields import LARGE, SIDE, Array, Random, blob, blurred, log_uniform, noise, over


def plain_ground(random: Random) -> Array:
    """Mostly white. It may be lit unevenly, and be a little noisy."""
    choice = random.random()
    color = np.full(3, 255) if choice < 0.45 else np.zeros(3) if choice < 0.55 else _color(random)
    ground = np.full((SIDE, SIDE, 3), color, np.float32)
    if random.random() < 0.35:
        ground += (random.uniform(0, 9) * noise(random, 2) - 9)[..., None]
        ground += random.uniform(0, 2) * noise(random, SIDE)[..., None]
    return ground


def texture(random: Random) -> Array:
    """Grain of any size and direction, or a wall of bricks, at the side `LARGE`."""
    cells = round(log_uniform(random, 24, 2 * SIDE))
    grain = noise(random, cells, round(cells * log_uniform(random, 0.4, 1.5)), LARGE)
    grain += random.random() * noise(random, int(random.integers(SIDE, LARGE)), side=LARGE)
    grain += random.uniform(0, 0.4) * noise(random, 12, side=LARGE)
    if random.random() < 0.35:
        along, across = _turned(random)
        courses = along * random.uniform(6, 24) * (1 + random.uniform(-0.3, 0.3) * across)
        bricks = across * random.uniform(2, 8) + np.floor(courses) / 2
        joints = np.asarray((courses % 1 < 0.2) | (bricks % 1 < 0.06), np.float32)
        grain = grain / 3 + random.choice([-3, 3]).item() * cv2.blur(joints, (3, 3))
    light = 1 + random.uniform(0, 0.2) * noise(random, 2, side=LARGE)
    grey = light * random.uniform(60, 190) + log_uniform(random, 3, 35) * grain
    channels = [grey * tint for tint in random.uniform(0.55, 1.15, 3).tolist()]
    if random.random() < 0.2:
        amount = random.uniform(0, 25)
        channels = [channel + amount * noise(random, cells, side=LARGE) for channel in channels]
    return cv2.merge(channels)


def pattern(random: Random) -> Array:
    """Clouds, stripes, checks or scattered discs in any colours, at the side `LARGE`."""
    kind, (along, across) = random.random(), _turned(random)
    if kind < 0.55:
        falloff, amount = random.uniform(0.5, 1.1), log_uniform(random, 8, 45)
        octaves = range(random.integers(4), 6)
        clouds = [
            sum(falloff**n * noise(random, 4 * 2**n, side=LARGE) for n in octaves) for _ in range(2)
        ]
        first, second = (amount * cloud / cloud.std() for cloud in clouds)
        tints = zip(random.uniform(40, 215, 3), *random.normal(0, 0.5, (2, 3)), strict=True)
        planes = [base + (0.7 + one) * first + other * second for base, one, other in tints]
        return cv2.merge(planes).astype(np.float32)
    picture = np.full((LARGE, LARGE, 3), _color(random))
    if kind < 0.8:
        wave = np.sin(along * log_uniform(random, 30, 250))
        if random.random() < 0.5:
            wave *= np.sin(across * log_uniform(random, 30, 250))
        picture = over(picture, _color(random), np.clip(0.5 + random.uniform(0.5, 4) * wave, 0, 1))
    else:
        size, variety = log_uniform(random, 3, 25), random.uniform(0.2, 1)
        base = picture[0, 0].copy()
        for x, y in random.integers(LARGE, size=(int(6000 / size), 2)).tolist():
            color = base + variety * (_color(random) - base)
            cv2.circle(picture, (x, y), round(size * random.uniform(0.3, 1.3)), color.tolist(), -1)
    grain = random.uniform(2, 14) * noise(random, int(random.integers(80, LARGE)), side=LARGE)
    return blurred(picture, 0.6) + cv2.merge([grain] * 3)


def solid(random: Random, row: float, column: float, radius: float) -> Array:
    """The opacity of a blob, an ellipse, a polygon, a star or a ring."""
    if random.random() < 0.4:
        return blob(random, row, column, radius)
    center, reach = np.array([column, row]), radius * random.uniform(0.7, 1.25, 2)
    alpha = _drawn(_outline(random, center, reach), None)
    if random.random() < 0.1:
        alpha = alpha * (1 - _drawn(_outline(random, center, 0.4 * reach), None))
    elif random.random() < 0.2:
        other = _outline(random, center + random.normal(0, radius / 2, 2), 0.6 * reach[::-1])
        alpha = np.maximum(alpha, _drawn(other, None))
    return alpha


def _turned(random: Random) -> tuple[Array, Array]:
    """Each pixel's two coordinates at the side `LARGE`, along axes that may be turned."""
    angle = random.choice([0, math.pi / 2, random.uniform(0, math.pi)]).item()
    row, column = np.indices((LARGE, LARGE), np.float32) / LARGE
    cosine, sine = math.cos(angle), math.sin(angle)
    return row * cosine + column * sine, column * cosine - row * sine


def graphic(random: Random, ground: Array) -> tuple[Array, list[Array]]:
    """A picture with lettering, frames, shapes or an outlined figure, and each part's opacity."""
    picture, parts = ground, []
    paper = ground.mean(axis=(0, 1))
    if random.random() < 0.42:
        return _figure(random, ground, paper)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        kind = random.random()
        if kind < 0.4:
            alpha = lettering(random, log_uniform(random, 0.09, 0.5), random.uniform(0.25, 0.75))
        else:
            outline = _outline(random, random.uniform(0.38, 0.62, 2), random.uniform(0.1, 0.42, 2))
            alpha = _drawn(outline, round(log_uniform(random, 4, 40)) if kind < 0.85 else None)
        shade = 1 + random.choice([0, 0.15]).item() * noise(random, int(random.integers(3, 40)))
        picture = over(picture, _ink(random, paper) * shade[..., None], alpha)
        parts.append(alpha)
    return picture, parts


def lettering(random: Random, size: float, row: float) -> Array:
    """The opacity of a line of random letters, whose height is `size` of the picture's."""
    count = int(random.integers(1, 2 + int(1.6 / size)))
    text = "".join(random.choice(list(string.ascii_letters + string.digits + "   "), count)).strip()
    height = 8 * round(size * LARGE / 8)
    style: dict[str, Any] = {"font": _font(height), "stroke_width": random.uniform(0, height / 20)}
    width = max(LARGE, round(style["font"].getlength(text) * random.uniform(1.15, 1.5)))
    sheet = Image.new("L", (width, LARGE))
    ImageDraw.Draw(sheet).text((width / 2, row * LARGE), text or "A", 255, anchor="mm", **style)
    slanted = np.asarray(
        [[1, random.choice([0, 0, -0.2]), 0], [random.normal(0, 0.04), 1, 0]], np.float32
    )
    slanted[0, 2] = -slanted[0, 1] * row * SIDE
    return cv2.warpAffine(resize(np.array(sheet), (SIDE, SIDE)), slanted, None) / np.float32(255)


def _figure(random: Random, picture: Array, paper: Array) -> tuple[Array, list[Array]]:
    """Touching shapes with a thin line around each. Some have the colour of the paper."""
    pen = random.uniform(0, 60) if paper.mean() > 90 else random.uniform(190, 255)
    width, parts = int(random.integers(1, 6)), []
    center, reach = random.uniform(0.4, 0.6, 2), random.uniform(0.08, 0.25, 2)
    outlines = [_outline(random, center, reach)]
    for _ in range(random.integers(2, 7)):
        angle, own = random.uniform(0, 2 * np.pi), np.exp(random.uniform(-3.4, -1.6, 2))
        place = center + random.uniform(0.8, 1.1) * (reach + own) * [np.cos(angle), np.sin(angle)]
        outlines.append(_outline(random, place, own))
    fills = [paper if random.random() < 0.6 else _color(random) for _ in outlines]
    fills[random.integers(2)] = _ink(random, paper)
    shapes = [(outlines[index], fills[index]) for index in random.permutation(len(fills))]
    for outline, fill in shapes:
        inside, line = _drawn(outline, None), _drawn(outline, width)
        picture = over(over(picture, fill, inside), pen, line)
        parts.append(np.maximum(inside, line))
    return picture, parts


def _outline(random: Random, center: Array, reach: Array) -> Array:
    """The corners of an ellipse, a box, a polygon or a star, on the canvas."""
    corners = random.choice([40, 40, 40, 4, 4, 4, 3, 6, 10])
    turn = np.pi / 4 if random.random() < 0.6 else random.uniform(0, np.pi)
    angles = turn + np.arange(corners) * 2 * np.pi / corners
    radii = np.resize({4: [1.3], 10: [1, 0.5]}.get(corners, [1]), corners)
    points = radii[:, None] * reach * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.asarray(LARGE * (points + center), np.int32)


def _drawn(outline: Array, width: int | None) -> Array:
    """The opacity of a line of that width along an outline, or with None of its inside."""
    sheet = np.zeros((LARGE, LARGE), np.uint8)
    cv2.drawContours(sheet, [outline], 0, 255, width or cv2.FILLED)
    return resize(sheet, (SIDE, SIDE)) / np.float32(255)


def _color(random: Random) -> Array:
    return random.uniform(0, 255, 3).astype(np.float32)


def _ink(random: Random, paper: Array) -> Array:
    """A colour that contrasts with the paper. One in four is a grey."""
    while True:
        color = _color(random) if random.random() < 0.75 else _color(random)[[0, 0, 0]]
        if np.linalg.norm(color - paper) > 70:
            return color


@cache
def _font(height: int) -> Any:
    return ImageFont.load_default(height)
