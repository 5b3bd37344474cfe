"""The pictures of one scene in a report, small for the gallery and large for the viewer."""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lfgraph.errors import InputError
from lfgraph.evaluate.masks import mask_frames
from lfgraph.image.scaling import binary_mask, eight_bit, norm, resize
from lfgraph.image.view_order import central
from lfgraph.io.encoding import png
from lfgraph.io.maps import map_frames
from lfgraph.report.comparison import Comparison
from lfgraph.report.panels import panels
from lfgraph.scenes.scene import Scene

SMALL, MEDIUM, LARGE = 208, 512, 1280  # the long sides of a thumbnail, a view and a picture
MOST_SLICES = 24


class Panel(NamedTuple):
    """One picture. `kind` is "picture", "mask", "map" or "kept"; a map's title is its method."""

    kind: str
    title: str
    pixels: np.ndarray


class Pictures(NamedTuple):
    """A scene's pictures. `errors` has all read errors, `unreadable` those of maps or masks."""

    thumbnails: list[Any]
    large: dict[str, Any]
    errors: list[str]
    unreadable: list[str]


def pictures_of(name: str, compared: Comparison) -> Pictures:
    found: list[Panel] = []
    series: dict[str, Any] = {}
    errors, unreadable = [], []
    scored = [_mask(name, compared), *(_map(name, compared, k) for k in compared.methods)]
    kept = [_kept(name, compared, method) for method in compared.runs]
    for source in (_picture(name, compared, series), *scored, *kept):
        try:
            found += source
        except InputError as error:
            errors.append(str(error))
            if source in scored:
                unreadable.append(str(error))
    small = [{"kind": p.kind, "title": p.title, "src": _jpeg(p.pixels, SMALL, 70)} for p in found]
    large = [
        _lossless(p.pixels) if p.kind in ("mask", "map") else _jpeg(p.pixels, LARGE, 85)
        for p in found
    ]
    return Pictures(small, {"panels": large, "series": series}, errors, unreadable)


def _picture(name: str, compared: Comparison, series: dict[str, Any]) -> Iterator[Panel]:
    """The scene's main picture, read without running a node. It also fills in `series`."""
    if (scene := compared.scene(name)) is None:
        if (picture := compared.own_output("all_focus", name)) is not None:
            yield Panel("picture", "picture", picture.astype(np.uint8))
        return
    role = next(role for role in ("all_focus", "views", "focal_stack") if role in scene)
    frames = scene.frames[role]
    index = central(np.array(scene.grid)) if role == "views" else len(frames) // 2
    yield Panel("picture", "picture", eight_bit(frames[[index]], scene.working_shape(LARGE))[0])
    for title, role, chosen in _series(scene):
        pixels = eight_bit(scene.frames[role][list(chosen)], scene.working_shape(MEDIUM))
        series[title] = [
            [label, _jpeg(one, MEDIUM, 75)]
            for label, one in zip(chosen.values(), pixels, strict=True)
        ]


def _series(scene: Scene) -> Iterator[tuple[str, str, dict[int, str]]]:
    """The frames to animate: the central row and column of views, and a sample of the slices."""
    if "views" in scene:
        centre = scene.grid[central(np.array(scene.grid))]
        cells = sorted((cell, at) for at, cell in enumerate(scene.grid))
        cross = [(cell, at) for axis in (0, 1) for cell, at in cells if cell[axis] == centre[axis]]
        yield "views", "views", {at: "view s={}, t={}".format(*cell) for cell, at in cross}
    if count := len(scene.frames.get("focal_stack", ())):
        chosen = np.linspace(0, count - 1, min(count, MOST_SLICES)).round().astype(int).tolist()
        yield "slices", "focal_stack", {at: f"slice {at + 1} of {count}" for at in chosen}


def _mask(name: str, compared: Comparison) -> Iterator[Panel]:
    if name in compared.truth:
        mask = binary_mask(*mask_frames(compared.truth[name]))
        yield Panel("mask", "mask", mask * np.uint8(255))


def _map(name: str, compared: Comparison, method: str) -> Iterator[Panel]:
    if name in compared.maps[method]:
        (frame,) = map_frames(compared.maps[method][name], "map")
        yield Panel("map", method, frame[..., 0])


def _kept(name: str, compared: Comparison, method: str) -> Iterator[Panel]:
    run, prefix = compared.runs[method], f"{method}: " if len(compared.methods) > 1 else ""
    if name in run and (kept := run.records[name].get("kept")):
        result = run[name]
        for output in kept:
            for title, array in panels(output, result[output]):
                yield Panel("kept", prefix + title, array.compute(scheduler="synchronous").values)


def _fitted(pixels: np.ndarray, side: int) -> np.ndarray:
    if pixels.dtype != np.uint8:
        pixels = (255 * norm(np.nan_to_num(pixels.astype(np.float32)))).astype(np.uint8)
    scale = min(1, side / max(pixels.shape[:2]))
    return resize(pixels, tuple(max(1, round(length * scale)) for length in pixels.shape[:2]))


def _jpeg(pixels: np.ndarray, side: int, quality: int) -> str:
    data = io.BytesIO()
    Image.fromarray(_fitted(pixels, side)).save(data, "JPEG", quality=quality, optimize=True)
    return as_data_url(data.getvalue(), "image/jpeg")


def _lossless(pixels: np.ndarray) -> str:
    return as_data_url(png(_fitted(pixels, LARGE)), "image/png")


def as_data_url(data: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"
