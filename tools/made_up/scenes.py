"""The kinds of scene that the shipped fusion learns from.

A scene's depth is exact. `made_up.captures` then measures it, as a sensor or our own nodes would.
Where depth is useless, the target is the colour network's own probability. The fusion thereby
learns to leave such a scene as it is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from lfgraph.image.scaling import resize, stretching
from made_up import depth as relief
from made_up import drawings
from made_up.fields import (
    COLUMN,
    LARGE,
    ROW,
    SIDE,
    Array,
    Random,
    blob,
    blurred,
    grown,
    log_uniform,
    logits_around,
    noise,
    over,
    pieces,
)
from made_up.photos import KEPT_SIDE, Photo


class Sample(NamedTuple):
    """A scene at the fusion's size, but for its picture, which may be larger.

    Without `logits`, the shipped head is run on the picture. `fault`, from 0 to 1, is how badly a
    sensor would measure the depth. `doubt` is the output `depth_doubt`.
    """

    logits: Array | None
    picture: Array
    depth: Array | None
    target: Array
    fault: float = 0.0
    doubt: Array | None = None


class SceneMaker:
    """Draws scenes from labelled photographs. Each public method is a kind of scene."""

    def __init__(self, photos: Sequence[Photo]) -> None:
        self._photos = [photo for photo in photos if 0.01 < photo.mask.mean() < 0.7]
        # Photographs on which the colour network errs are drawn more often.
        errors = np.array([_error(photo) for photo in self._photos])
        weights = 0.1 + np.minimum(errors, 0.4)
        self._shares = np.cumsum(weights) / weights.sum()
        self._things = [p for p, error in zip(self._photos, errors, strict=True) if error < 0.2]
        self._things = self._things or self._photos
        self._solid_things = [p for p in self._things if _is_solid(p.mask)] or self._things

    def with_depth(self, random: Random) -> Sample:
        """A photograph whose object stands in a room, among other things."""
        picture, mask, logits, segments = self._photo(random)
        if random.random() < 0.25:  # a smaller object, in another photograph's surroundings
            thing = self._thing(random, random.uniform(0.2, 0.6))
            logits = np.minimum(logits, random.uniform(-14, -7) + noise(random, 8))
            logits, picture = _pasted(logits, picture, thing, thing.mask, 0)
            segments, mask = np.where(mask > 0.5, 255, segments).astype(np.uint8), thing.mask
        inside = mask > 0.5
        if not inside.any():
            return self.with_depth(random)
        height = log_uniform(random, 0.08, 1)
        ground = relief.room(random)
        level = relief.level_on(random, ground, inside, height)
        far = float(np.quantile(ground[inside], 0.2))
        depth = relief.cluttered(random, ground, segments, height)

        # Most of the colour network's false positives lie behind the true object.
        is_false = (logits > random.uniform(-5, 0)) & (grown(mask, 1) < 0.5)
        for piece in pieces(grown(grown(np.asarray(is_false, np.float32), -1), 2) > 0):
            rank = random.normal(1, 0.15) if random.random() < 0.35 else random.uniform(-0.2, 0.7)
            depth = np.where(piece, np.maximum(ground, far + rank * (level - far)), depth)
        if random.random() < 0.3:  # it stands on a pedestal or a table, which the network may see
            support = _support(random, inside)
            depth = over(depth, level + height * random.normal(0.03, 0.08), support)
            picture = over(picture, picture / 3 + random.uniform(0, 170), support * (1 - mask))
            logits = np.maximum(logits, logits_around(random, support, random.uniform(-11, 4)))

        if random.random() < 0.15:
            picture, depth = _with_ledge(random, picture, depth, level + random.random() * height)

        target = mask
        for _ in range(random.choice([0, 1, 2], p=[0.55, 0.33, 0.12])):
            thing = self._thing(random, random.uniform(0.2, 0.7))
            seen = thing.mask * (1 - mask)
            rank = random.normal(1, 0.15) if random.random() < 0.35 else random.uniform(0, 0.9)
            counts = random.random() < expit(8 * (rank - 0.55))
            doubt = random.exponential(1.2) if counts else random.uniform(1, 11)
            logits, picture = _pasted(logits, picture, thing, seen, doubt)
            surface = relief.body(random, thing.mask, far + rank * (level - far), height / 2)
            depth = over(depth, np.maximum(surface, ground), seen)
            target = over(target, float(counts), seen)

        if random.random() < 0.9:  # else it lies flat on its ground, like a sign or a window
            for piece in pieces(inside, 1):
                alpha = np.asarray(piece, np.float32)
                own = level + (level - far) * random.normal(0, 0.12)
                surface = relief.body(random, alpha, own, height)
                if random.random() < 0.2:  # seen from above, its foot is as far as the ground
                    top, foot = ROW[piece].min(), ROW[piece].max() + 1e-3
                    surface = over(surface, ground, np.clip((ROW - top) / (foot - top), 0, 1) ** 2)
                depth = np.where(piece, np.maximum(surface, ground), depth)
        else:
            depth = np.where(inside, ground, depth)
        logits = logits + random.uniform(0, 1.5) * noise(random, 4)
        fault = random.random() ** 1.3
        if random.random() < 0.07:
            logits = _hesitant(random, logits)
        # The colour network misses the object entirely.
        elif random.random() < 0.04 and height > 0.5:
            logits, fault = _blind(random), fault / 2
        return Sample(logits, picture, depth, target, fault)

    def without_depth(self, random: Random) -> Sample:
        """A photograph alone. The fusion can then only group the pixels by their colours."""
        picture, mask, logits, _ = self._photo(random)
        choice = random.random()
        if choice < 0.2:
            mask, picture, logits = 0 * mask, self._texture(random), _blind(random, -3)
        if choice < 0.3:
            thing = self._thing(random, log_uniform(random, 0.03, 0.7))
            thing = thing._replace(logits=blurred(thing.logits, random.uniform(0.3, 1)))
            logits, picture = _pasted(logits, picture, thing, thing.mask, random.uniform(0, 2))
            mask = np.maximum(mask, thing.mask)
        elif choice < 0.6:
            logits = _hesitant(random, logits)
        return Sample(logits, picture, None, mask if choice < 0.85 else expit(logits))

    def with_useless_depth(self, random: Random) -> Sample:
        """A photograph with misleading depth: an empty room's, another scene's, or inverted."""
        choice, other = random.random(), self.with_depth(random)
        if choice < 0.2:
            return other._replace(depth=1 - np.asarray(other.depth), target=expit(other.logits))
        picture, _, logits, _ = self._photo(random)
        depth = other.depth
        if choice < 0.45:
            depth = relief.room(random)
        return Sample(logits, picture, depth, expit(logits), other.fault)

    def receding_group(self, random: Random) -> Sample:
        """A photograph whose object, or group of objects, spans most of the scene's depth."""
        picture, mask, logits, segments = self._photo(random)
        if not (inside := mask > 0.5).any():
            return self.receding_group(random)
        ground, height = relief.room(random), log_uniform(random, 0.3, 1.5)
        far = float(np.quantile(ground[inside], 0.1))
        level = relief.level_on(random, ground, inside, height)
        nearness = relief.receding(random, inside, segments)
        depth = relief.cluttered(random, ground, segments, height / 2)
        depth = np.where(inside, np.maximum(far + nearness * (level - far), ground), depth)
        # The network is less sure of the far end.
        logits = logits - random.uniform(0, 8) * (1 - nearness) * expit(logits / 2)
        return Sample(logits, picture, depth, mask, random.random() ** 2)

    def receding_row(self, random: Random) -> Sample:
        """Like objects on a floor, in a row that runs into the distance. They count as one."""
        picture, _, logits, segments = self._photo(random)
        logits = np.minimum(logits, random.uniform(-13, -6) + noise(random, 8))
        horizon, vanishing = random.uniform(0.05, 0.45), random.uniform(0.75, 1.3)
        column, size = random.uniform(0.12, 0.4), random.uniform(0.45, 0.95)
        foot = random.uniform(max(horizon + 0.25, size * 0.9), 1)
        steps = log_uniform(random, 0.4, 1.1) * random.uniform(0.7, 1.3, random.integers(2, 9))
        distances = np.cumsum([1, *steps]).tolist()
        wall = random.uniform(0.5, 1) / distances[-1]
        ground = np.maximum((ROW - horizon) / (foot - horizon), wall + relief.wall(random) / 4)
        depth = relief.cluttered(random, ground, segments, 0.15)
        target, sure = np.zeros_like(depth), random.uniform(1, 8)
        photo = self._solid_things[random.integers(len(self._solid_things))]
        for distance in distances[::-1]:
            if random.random() < 0.2:
                photo = self._solid_things[random.integers(len(self._solid_things))]
            row = horizon + (foot - horizon - 0.45 * size) / distance
            place = vanishing + (column - vanishing) / distance, row
            thing = _placed(random, photo, size / distance, place)
            # The network is less sure of the far ones.
            most = sure + (12 - sure) / distance**2 + noise(random, 12) / 2
            thing = thing._replace(logits=np.minimum(thing.logits, most))
            logits, picture = _pasted(logits, picture, thing, thing.mask, 0)
            depth = over(depth, relief.body(random, thing.mask, 1 / distance, 0.1), thing.mask)
            target = np.maximum(target, thing.mask)
        if random.random() < 0.5:  # a camera's slices do not reach the nearest floor
            depth = np.minimum(depth, random.uniform(0.6, 1.2))
        logits = blurred(logits, random.uniform(0.3, 1.2))
        return Sample(logits, picture, depth, target, random.random() ** 2)

    def before_a_crowd(self, random: Random) -> Sample:
        """An object before others of its kind, which stand side by side. They do not count."""
        picture, _, logits, segments = self._photo(random)
        logits = np.minimum(logits, random.uniform(-13, -6) + noise(random, 8))
        ground = relief.room(random) * random.uniform(0.3, 1)
        depth = relief.cluttered(random, ground, segments, 0.2)
        photo = self._solid_things[random.integers(len(self._solid_things))]
        size, row = random.uniform(0.45, 0.85), random.uniform(0.5, 0.65)
        level = float(ground.max()) + random.uniform(0, 0.5)
        behind, sure = level * random.uniform(0.3, 0.75), random.uniform(0, 7)
        scale, rise = random.uniform(0.6, 0.95), random.uniform(0, 0.25)
        for column in np.linspace(0.15, 0.85, random.integers(2, 6)):
            thing = _placed(random, photo, scale * size, (column, row - rise))
            thing = thing._replace(logits=np.minimum(thing.logits, sure + noise(random, 12)))
            logits, picture = _pasted(logits, picture, thing, thing.mask, 0)
            surface = relief.body(random, thing.mask, behind + random.normal(0, 0.03), 0.1)
            depth = over(depth, np.maximum(surface, ground), thing.mask)
        thing = _placed(random, photo, size, (random.uniform(0.35, 0.65), row))
        logits, picture = _pasted(logits, picture, thing, thing.mask, random.uniform(0, 3))
        depth = over(depth, relief.body(random, thing.mask, level, 0.15), thing.mask)
        return Sample(logits, picture, depth, thing.mask, random.random() ** 2)

    def with_stray_depth(self, random: Random) -> Sample:
        """An object printed on a wall, and a step in depth that matches nothing in the picture."""
        thing = self._thing(random, random.uniform(0.3, 0.7), random.uniform(0.3, 0.7))
        logits, picture = _pasted(_blind(random, -6), self._texture(random), thing, thing.mask, 0)
        stray = blob(random, random.random(), random.random(), random.uniform(0.05, 0.2))
        depth = over(relief.wall(random), 1.0, stray)
        return Sample(logits, picture, depth, expit(logits), random.random() ** 3)

    def shapes(self, random: Random) -> Sample:
        """Flat shapes before a wall, as a simple renderer makes them, seen by the shipped head.

        A shape may have the wall's own texture, or another may be only printed on the wall. Never
        both: depth that matches nothing in the picture must not overrule what the head sees.
        """
        count = random.choice([1, 2, 3], p=[0.5, 0.43, 0.07])
        is_hidden = count == 1 and random.random() < 0.35
        plain = self._texture if random.random() < 0.35 else drawings.pattern
        picture = wall = plain(random) if is_hidden else self._surface(random)
        depth = ground = relief.wall(random) if random.random() < 0.8 else relief.room(random) / 2
        places = (random.permutation(count) + 0.5) / count
        target = np.zeros_like(depth)
        for index in reversed(range(count)):  # the first is solid, and is drawn last
            column, row = places[index] + random.normal(0, 0.09 / count), random.uniform(0.3, 0.7)
            radius = random.uniform(0.1, min(0.32, 0.45 / count))
            alpha = drawings.solid(random, row, column, radius)
            is_printed = index > 0 and random.random() < 0.7
            surface = self._surface(random)
            if is_hidden:
                surface = wall if random.random() < 0.3 else np.roll(wall[::-1], LARGE // 3, 1)
            elif random.random() < 0.2:
                thing = self._thing(random, 2.2 * radius, column)
                surface, alpha = thing.picture, thing.mask
            picture = over(picture, surface, alpha)
            if not is_printed:
                level = float(ground.max()) + random.uniform(0.4, 1)
                body = relief.body(random, alpha, level, random.choice([0, 0.3]).item())
                depth, target = over(depth, body, alpha), np.maximum(target, alpha)
        return Sample(None, picture, depth, target, random.random() ** 3 * 0.6)

    def before_a_wall(self, random: Random) -> Sample:
        """Objects before a wall. One printed on the wall is salient only if none is solid."""
        picture, logits = self._texture(random), _blind(random, -6)
        depth = ground = relief.wall(random) if random.random() < 0.8 else relief.room(random) / 2
        if random.random() < 0.3:  # a hedge or a low wall runs along its foot
            hedge = np.asarray(
                random.uniform(0.55, 0.85) + 0.03 * noise(random, 1, 8) < ROW, np.float32
            )
            picture = over(picture, self._texture(random), hedge)
            depth = ground = ground + random.uniform(0, 0.25) * hedge
        if random.random() < 0.2:
            picture, depth = _with_ledge(random, picture, depth, random.uniform(0.5, 1.6))
        printed, solid = np.zeros((2, SIDE, SIDE), np.float32)
        count = random.choice([1, 2, 3], p=[0.3, 0.6, 0.1])
        is_flat = random.random(count) < (0.4 if count > 1 else 0.3)
        columns = random.permutation(count) + 0.5 + random.normal(0, 0.08, count)
        for column, flat in sorted(zip(columns / count, is_flat, strict=True), key=lambda t: ~t[1]):
            size = random.uniform(0.5, 1) * min(0.7, 0.95 / count)
            thing = self._thing(random, size, float(column))
            if random.random() < 0.5:
                alpha = blob(random, random.uniform(0.3, 0.7), float(column), size / 2.3)
                seen = (
                    logits_around(random, alpha, 11) - np.maximum(4 * noise(random, 6), 0) * alpha
                )
                thing = thing._replace(picture=self._photo(random).picture, mask=alpha, logits=seen)
            is_missed = not flat and random.random() < 0.06
            doubt = random.uniform(5, 25) if is_missed else random.exponential(1)
            logits, picture = _pasted(logits, picture, thing, thing.mask, doubt)
            if flat:
                printed = np.maximum(printed, thing.mask)
            else:
                level = float(ground.max()) / 2 + random.uniform(0.35, 1)
                depth = over(depth, relief.body(random, thing.mask, level, 0.25), thing.mask)
                solid = np.maximum(solid, thing.mask)
        if solid.any():
            return Sample(logits, picture, depth, solid, random.random() ** 2 * 0.8)
        if random.random() < 0.5:  # a depth edge with no match in the picture must be ignored
            depth = over(
                depth,
                1.0,
                blob(random, random.random(), random.random(), random.uniform(0.05, 0.2)),
            )
        return Sample(logits, picture, depth, printed, 0.2)

    def camouflaged(self, random: Random) -> Sample:
        """An object with the texture of the wall behind it, which only depth shows."""
        picture = self._texture(random)
        if random.random() < 0.5:
            mask = self._thing(random, random.uniform(0.35, 0.8)).mask
        else:
            mask = blob(
                random, random.uniform(0.3, 0.7), random.uniform(0.3, 0.7), random.uniform(0.1, 0.3)
            )
        if random.random() < 0.5:
            picture = over(picture, picture[::-1, ::-1], mask)
        logits = _blind(random)
        if random.random() < 0.25:  # the network guesses at its place
            guess = grown(np.roll(mask, random.integers(-8, 9, 2), (0, 1)), int(random.integers(9)))
            logits = np.maximum(
                logits, logits_around(random, blurred(guess, 3), random.uniform(0, 9))
            )
        ground = relief.wall(random) if random.random() < 0.75 else relief.room(random) / 2
        depth = over(ground, relief.body(random, mask, random.uniform(0.6, 1), 0.3), mask)
        return Sample(logits, picture, depth, mask, random.random() ** 2)

    def bare_wall(self, random: Random) -> Sample:
        picture = (self._texture if random.random() < 0.8 else drawings.plain_ground)(random)
        depth = relief.room(random) if random.random() < 0.35 else None
        logits = _blind(random, random.uniform(3, 8))
        return Sample(logits, picture, depth, np.zeros_like(logits), random.uniform(0, 0.5))

    def graphic(self, random: Random) -> Sample:
        """A drawing on a plain ground. The network misses it or its parts, or fills its holes."""
        picture, parts = drawings.graphic(random, drawings.plain_ground(random))
        mask, logits = np.max(parts, axis=0), _blind(random, -8)
        choice = random.random()
        if choice < 0.3:
            outlines, _ = cv2.findContours(np.asarray(mask > 0.3, np.uint8), cv2.RETR_EXTERNAL, 1)
            whole = cv2.drawContours(np.zeros_like(mask), outlines, -1, 1, cv2.FILLED)
            logits = logits_around(
                random, grown(whole, int(random.integers(3))), random.uniform(2, 12)
            )
        elif choice < 0.45:  # it sees only the ink
            ink = np.asarray(np.abs(picture - picture[0, 0]).max(axis=2) > 40, np.float32)
            logits = np.maximum(logits, logits_around(random, ink, random.uniform(-6, 12)))
        elif choice < 0.75:
            for part in parts:
                logits = np.maximum(logits, logits_around(random, part, random.uniform(-14, 14)))
        return Sample(logits, picture, None, mask)

    def on_a_plain_ground(self, random: Random) -> Sample:
        """A photographed object. Its shadow and its caption are not part of it."""
        picture, thing = (
            drawings.plain_ground(random),
            self._thing(random, random.uniform(0.3, 0.9)),
        )
        if random.random() < 0.3:  # a pale object on a pale ground
            thing = thing._replace(picture=over(thing.picture, picture, 0.8 * thing.mask))
        if random.random() < 0.3:
            caption = drawings.lettering(
                random, random.uniform(0.04, 0.1), random.choice([0.07, 0.93])
            )
            picture = over(picture, 255 - picture, caption)
        if random.random() < 0.6:
            shadow = np.roll(thing.mask, random.integers(-4, 10, 2), (0, 1))
            picture = over(
                picture, 0, random.uniform(0.1, 0.6) * blurred(shadow, random.uniform(1, 5))
            )
        logits, picture = _pasted(_blind(random, -12), picture, thing, thing.mask, 0)
        return Sample(logits, picture, None, expit(logits))

    def _photo(self, random: Random) -> Photo:
        """A random crop of a photograph, which may be mirrored."""
        photo = self._photos[np.searchsorted(self._shares, random.random())]
        scales = SIDE / KEPT_SIDE * random.uniform(1, 1.3, 2)
        return _moved(photo, scales, random.random(2) * (SIDE - scales * KEPT_SIDE))

    def _texture(self, random: Random) -> Array:
        """A drawn texture, or a patch of a photograph that is repeated."""
        if random.random() < 0.75:
            return drawings.texture(random)
        height, width = random.integers(18, 72, 2)
        patch = self._photo(random).picture[-height:, :width]
        return cv2.copyMakeBorder(patch, 0, LARGE - height, 0, LARGE - width, cv2.BORDER_REFLECT)

    def _surface(self, random: Random) -> Array:
        """A texture, a pattern or a part of a photograph."""
        choice = random.random()
        if choice < 0.7:
            return self._texture(random) if choice < 0.25 else drawings.pattern(random)
        side = int(random.integers(LARGE // 3, LARGE))
        top, left = random.integers(LARGE - side, size=2)
        return resize(self._photo(random).picture[top:, left:][:side, :side], (LARGE, LARGE))

    def _thing(self, random: Random, size: float, column: float | None = None) -> Photo:
        """A photograph, moved so that its object lies at a random place and has that size."""
        place = column or random.uniform(0.1, 0.9), random.uniform(0.3, 0.7)
        return _placed(random, self._things[random.integers(len(self._things))], size, place)


def _placed(random: Random, photo: Photo, size: float, place: tuple[float, float]) -> Photo:
    """A photograph, moved so that its object has that size and its middle at (column, row)."""
    left, top, width, height = cv2.boundingRect(np.asarray(photo.mask > 0.5, np.uint8))
    scales = size * SIDE / max(width, height) * random.uniform(0.85, 1.15, 2)
    middle = np.array([left + width / 2, top + height / 2])
    return _moved(photo, scales, SIDE * np.array(place) - scales * middle)


def _moved(photo: Photo, scales: Array, shift: Array) -> Photo:
    matrix = np.column_stack([np.diag(scales), shift])
    to_large = stretching((SIDE, SIDE), (LARGE, LARGE)) @ np.vstack([matrix, [0, 0, 1]])
    to_large = (to_large @ stretching((LARGE, LARGE), (KEPT_SIDE, KEPT_SIDE)))[:2]
    picture = cv2.warpAffine(photo.picture, to_large, (LARGE,) * 2, borderMode=cv2.BORDER_REPLICATE)

    def warped(plane: Array, **options: float) -> Array:
        return cv2.warpAffine(plane, matrix, (SIDE, SIDE), **options)

    return Photo(
        picture.astype(np.float32),
        warped(photo.mask),
        warped(photo.logits, borderValue=-15),
        warped(photo.segments, flags=cv2.INTER_NEAREST),
    )


def _pasted(
    logits: Array, picture: Array, thing: Photo, alpha: Array, doubt: float
) -> tuple[Array, Array]:
    """Paste an object into the log-odds and the picture, with its log-odds lowered by `doubt`."""
    own = thing.logits - doubt * expit(thing.logits / 2 + 2)
    near = np.minimum(2 * cv2.blur(grown(alpha, 1), (5, 5)), 1)
    return over(logits, np.maximum(logits, own), near), over(picture, thing.picture, alpha)


def _with_ledge(random: Random, picture: Array, depth: Array, level: float) -> tuple[Array, Array]:
    alpha = relief.ledge(random)
    return over(picture, picture / 3 + random.uniform(0, 170), alpha), over(depth, level, alpha)


def _hesitant(random: Random, logits: Array) -> Array:
    """The log-odds of a network that is unsure of a part of the object, or of all of it."""
    loss = np.clip(random.uniform(3, 8) * (1 + noise(random, 3)), 0, 19)
    return logits - loss * expit(logits / 2 + 2)


def _blind(random: Random, most: float = 2.5) -> Array:
    """The log-odds of a network that sees no object: low, with vague patches up to `most`."""
    patches = noise(random, int(random.integers(3, 8))) + noise(random, 20) / 5
    patches += random.uniform(0, 0.3) * noise(random, *random.permutation([8, 40]).tolist())
    patches -= random.uniform(0, 6) * np.hypot(ROW - 0.5, COLUMN - 0.5)
    return random.uniform(1, 3) * (patches - patches.max()) + most - random.uniform(0, 4.4) ** 2


def _support(random: Random, inside: Array) -> Array:
    """The opacity of a block under an object."""
    left, top, width, height = np.divide(cv2.boundingRect(inside.view(np.uint8)), SIDE).tolist()
    reach, start = width * log_uniform(random, 0.3, 1.5), top + height * random.uniform(0.85, 1)
    is_under = (start < ROW) & (start + random.uniform(0.08, 0.6) > ROW)
    return np.asarray(is_under & (np.abs(COLUMN - left - width / 2) < reach), np.float32)


def _is_solid(mask: Array) -> bool:
    """Whether an object fills most of its box, and is about as tall as wide or taller."""
    _, _, width, height = cv2.boundingRect(np.asarray(mask > 0.5, np.uint8))
    return bool(mask.sum() > 0.55 * width * height and height > 0.9 * width)


def _error(photo: Photo) -> float:
    """1 minus the colour network's IoU."""
    found, truth = photo.logits > 0, photo.mask > 0.5
    return float(np.sum(found ^ truth) / np.sum(found | truth))
