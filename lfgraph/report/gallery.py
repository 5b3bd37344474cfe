"""The report's gallery: small pictures of every scene, as data for the page."""

import base64
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image

from lfgraph.errors import InputError
from lfgraph.evaluate.masks import Mask, mask_frames
from lfgraph.files.place import Place
from lfgraph.image.scaling import binary_mask, eight_bit, norm, resize
from lfgraph.image.view_order import central
from lfgraph.io.maps import map_frames
from lfgraph.report.panels import panels
from lfgraph.results.run import Run
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.scene import Scene

SIDE = 176
QUALITY = 70


def thumbnails(
    name: str,
    scene: Callable[[str], Scene] | None,
    mask: Mask | None,
    maps: Mapping[str, Place],
    runs: Mapping[str, Run],
) -> list[tuple[str, str]]:
    """Captions with data URLs. What cannot be read is left out; the scene's notes say why."""
    found = []
    sources: list[Iterator[tuple[str, np.ndarray]]] = [
        _picture(name, scene),
        (("mask", binary_mask(*mask_frames(one))) for one in [mask] if one is not None),
        *(_map(method, file) for method, file in maps.items()),
        *(_kept(name, run, f"{method}: " * (len(maps) > 1)) for method, run in runs.items()),
    ]
    for source in sources:
        with suppress(InputError):
            found += [(caption, _data_url(pixels)) for caption, pixels in source]
    return found


def _picture(name: str, open_scene: Callable[[str], Scene] | None) -> Iterator[tuple[str, Any]]:
    """One frame as it is stored, which costs no computing."""
    if open_scene:
        scene = open_scene(name)
        frames: Frames = next(
            scene.frames[r] for r in ("all_focus", "views", "focal_stack") if r in scene
        )
        index = (
            central(np.array(scene.grid))
            if frames is scene.frames.get("views")
            else len(frames) // 2
        )
        yield "picture", eight_bit(frames[[index]], scene.working_shape(SIDE))[0]


def _map(method: str, file: Place) -> Iterator[tuple[str, Any]]:
    (frame,) = map_frames(file, "map")
    yield method, frame[..., 0]


def _kept(name: str, run: Run, prefix: str) -> Iterator[tuple[str, Any]]:
    if name in run and (kept := run.records[name].get("kept")):
        result = run[name]
        for output in kept:
            for title, array in panels(output, result[output]):
                yield prefix + title, array.compute(scheduler="synchronous").values


def _data_url(pixels: np.ndarray) -> str:
    if pixels.dtype != np.uint8:
        pixels = (255 * norm(np.nan_to_num(pixels.astype(np.float32)))).astype(np.uint8)
    scale = min(1, SIDE / max(pixels.shape[:2]))
    small = resize(pixels, tuple(max(1, round(side * scale)) for side in pixels.shape[:2]))
    data = io.BytesIO()
    Image.fromarray(small).save(data, "JPEG", quality=QUALITY, optimize=True)
    return as_data_url(data.getvalue(), "image/jpeg")


def as_data_url(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
