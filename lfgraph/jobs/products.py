"""The files and the values of a record that a run makes from a graph's outputs."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from lfgraph.engine.job import Delivery
from lfgraph.image.scaling import eight_bit_map
from lfgraph.io.maps import png
from lfgraph.nodes.dims import Array, Shape
from lfgraph.nodes.products.cutout import levels_of
from lfgraph.nodes.products.objects import described
from lfgraph.nodes.products.view_saliency import seen_from

_HUES = np.array([[(at * 69 % 180, 200, 255 * (at > 0)) for at in range(256)]], np.uint8)
_PALETTE = cv2.cvtColor(_HUES, cv2.COLOR_HSV2RGB).tobytes()


class Sizes(NamedTuple):
    """Those of the input's picture, and of its views."""

    picture: Shape
    views: Shape


class Product(NamedTuple):
    """`draw` takes the sizes and the outputs, and gives files by what follows the scene's name."""

    folder: str
    outputs: tuple[str, ...]
    draw: Callable[..., dict[str, bytes]]

    def deliver(self, scene: str, sizes: Sizes, *values: Array) -> Delivery:
        files = self.draw(sizes, *values).items()
        return Delivery({f"{self.folder}/{scene}{ending}": data for ending, data in files})


def map_file(saliency: Array, shape: Shape) -> bytes:
    return png(levels_of(saliency, shape))


def _map(sizes: Sizes, saliency: Array) -> dict[str, bytes]:
    return {".png": map_file(saliency, sizes.picture)}


def _picture(_: Sizes, pixels: Array) -> dict[str, bytes]:
    return {".png": png(pixels * np.uint8(255) if pixels.dtype == bool else pixels)}


def _overlay(_: Sizes, mask: Array, picture: Array) -> dict[str, bytes]:
    overlay = np.where(mask[..., None], picture, cv2.convertScaleAbs(picture, alpha=0.3))
    outlines, _hierarchy = cv2.findContours(np.uint8(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(overlay, outlines, -1, (255, 220, 0), 1 + max(mask.shape) // 800, cv2.LINE_AA)
    return {".png": png(overlay)}


def _objects(_: Sizes, objects: Array) -> dict[str, bytes]:
    return {".png": png(objects.astype(np.uint8), _PALETTE)}


def _depth(_: Sizes, depth: Array) -> dict[str, bytes]:
    return {".png": png(np.rint(65535 * np.clip(depth, 0, 1)).astype(np.uint16))}


def _views(sizes: Sizes, saliency: Array, disparity: Array, cameras: Array) -> dict[str, bytes]:
    files, is_pair = {}, cameras.shape[:2] == (1, 2)
    saliency = levels_of(saliency, min(sizes, key=np.prod)) / np.float32(255)
    for s, t in np.argwhere(~np.isnan(cameras[..., 0, 0])):
        name = ("left", "right")[t] if is_pair else f"{s:02}_{t:02}"
        seen = seen_from(saliency, disparity, cameras[s, t], sizes.views)
        files[f"/{name}.png"] = png(eight_bit_map(seen))
    return files


#: By the word that `--write` takes.
PRODUCTS = {
    "map": Product("maps", ("saliency",), _map),
    "mask": Product("binary", ("mask",), _picture),
    "cutout": Product("cutouts", ("cutout",), _picture),
    "overlay": Product("overlays", ("mask", "picture"), _overlay),
    "objects": Product("objects", ("objects",), _objects),
    "views": Product("views", ("saliency", "layered_disparity", "cameras"), _views),
    "refocused": Product("refocused", ("refocused",), _picture),
    "depth": Product("depth", ("full_depth",), _depth),
}


def stated(name: str, value: Array) -> Delivery:
    return Delivery(values={name: round(float(value), 4)})


def listed(objects: Array, depth: Array | None = None) -> Delivery:
    return Delivery(values={"objects": described(objects, depth)})
