"""Thumbnails and a summary, as HTML for a notebook. Only a few frames are read, and no node runs.

Arguments are typed `Any`, because importing the classes that call these functions would be
circular.
"""

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from html import escape
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from lfgraph.errors import LfgraphError, some
from lfgraph.image.color_scales import colored, scale_of
from lfgraph.image.scaling import binary_mask, eight_bit, resize
from lfgraph.image.view_order import central
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import ROLES

SIDE, MOST_SCENES = 144, 6

#: A caption, and a function that gives 8-bit pixels.
Thumbnail = tuple[str, Callable[[], np.ndarray]]


def scene_html(scene: Any) -> str:
    facts = {
        "holds": scene.describe(),
        "layout": scene.layout,
        "conventions": "; ".join(f"{role}: {said}" for role, said in scene.conventions.items()),
        "notes": "; ".join(scene.notes),
        "warnings": "; ".join(scene.warnings),
    }
    return card(f"Scene {scene.name}", facts, _parts(scene))


def data_set_html(scenes: Any) -> str:
    def picture(name: str) -> np.ndarray:
        return main_picture(scenes[name])

    facts = {
        "scenes": some(scenes, 8),
        "folders": counted(scenes.sets.values()),
        "layouts": counted(capture.layout for capture in scenes.captures),
        "not used": some(scenes.unused, 3),
    }
    first = [(name, partial(picture, name)) for name in islice(scenes, MOST_SCENES)]
    return card(f"Data set of {len(scenes):,} scene{'' if len(scenes) == 1 else 's'}", facts, first)


def counted(names: Iterable[str]) -> str:
    return some(f"{name} ({count:,})" for name, count in Counter(names).items() if name)


def card(title: str, facts: Mapping[str, str], thumbnails: Iterable[Thumbnail]) -> str:
    """An HTML card of the non-empty facts and thumbnails. Its CSS classes turn off MathJax."""
    rows = "".join(
        f'<div><span style="opacity:.65">{name}:</span> {escape(text)}</div>'
        for name, text in facts.items()
        if text
    )
    return (
        '<div class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:anywhere">'
        f'<strong>{escape(title)}</strong>{rows}<div style="display:flex;flex-wrap:wrap;gap:8px;'
        f'margin-top:6px">{"".join(_figure(*one) for one in thumbnails)}</div></div>'
    )


def main_picture(scene: Any) -> np.ndarray:
    """The all-in-focus picture, else the central view, else the middle slice."""
    role = next(role for role in ("all_focus", "views", "focal_stack") if role in scene)
    frames = scene.frames[role]
    return _picture(frames, central(np.array(scene.grid)) if role == "views" else len(frames) // 2)


def fitted(pixels: np.ndarray) -> np.ndarray:
    return resize(pixels, _shape(pixels.shape))


def _parts(scene: Any) -> Iterator[Thumbnail]:
    for role, frames in ((role, scene.frames[role]) for role in ROLES if role in scene):
        if role == "views":
            for at in dict.fromkeys([0, central(np.array(scene.grid)), len(frames) - 1]):
                yield "view s={}, t={}".format(*scene.grid[at]), partial(_picture, frames, at)
        elif role == "focal_stack":
            for at in (0, len(frames) - 1):
                yield f"slice {at}", partial(_picture, frames, at)
        elif frames.frame_shape[2] == 3:
            yield role, partial(_picture, frames, 0)
        else:
            yield role, partial(_plane, frames, role)


def _shape(shape: tuple[int, ...]) -> tuple[int, int]:
    height, width = (max(1, round(side * SIDE / max(shape[:2]))) for side in shape[:2])
    return height, width


def _picture(frames: Frames, index: int) -> np.ndarray:
    return eight_bit(frames[[index]], _shape(frames.frame_shape))[0]


def _plane(frames: Frames, role: str) -> np.ndarray:
    (frame,) = frames
    values = fitted((binary_mask(frame) if role == "mask" else frame[..., 0]).astype(np.float32))
    return colored(values, scale_of(values, role))[..., :3]


def _figure(caption: str, pixels: Callable[[], np.ndarray]) -> str:
    try:
        data = io.BytesIO()
        Image.fromarray(pixels()).save(data, "JPEG", quality=85)
        source = f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"
        shown = f'<img src="{source}" alt="{escape(caption)}" style="display:block;margin:0">'
    except (LfgraphError, OSError) as error:
        shown = f'<div style="color:#dc2626">{escape(str(error))}</div>'
    return f'<div style="max-width:{SIDE}px;font-size:.85em">{shown}{escape(caption)}</div>'
