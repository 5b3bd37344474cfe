"""The table of products: what a run writes and records, and what `detect` gives."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np

from lfgraph.core.graph import Graph
from lfgraph.core.notes import note
from lfgraph.core.plan import Plan
from lfgraph.core.program import ragged_dims
from lfgraph.errors import LfgraphError, unknown
from lfgraph.image.scaling import eight_bit_map, resample
from lfgraph.io.encoding import is_plain, like_input, pfm, ply, png
from lfgraph.nodes.dims import INPUT_PLANE, PLANE, Array, Shape
from lfgraph.nodes.products.cutout import levels_of
from lfgraph.nodes.products.objects import described
from lfgraph.nodes.products.view_saliency import seen_from
from lfgraph.scenes.scene import Scene

#: Each file's bytes, by the suffix that is appended to the scene's name, such as ".png".
Files = dict[str, bytes]
_HUES = np.array([[(at * 69 % 180, 200, 255 * (at > 0)) for at in range(256)]], np.uint8)
_PALETTE = cv2.cvtColor(_HUES, cv2.COLOR_HSV2RGB).tobytes()


class Product(NamedTuple):
    """A file, or a field of a scene's record, that is encoded from outputs of a graph.

    Attributes
    ----------
    outputs : tuple of str
    encode : function
        Takes the scene and the outputs. Returns the files or, without a `folder`, a value.
    folder : str
        Where a run writes the files. A product without one goes into the scene's record.
    recorded_with : str
        This value is recorded whenever the product of that name is written.
    variable : str
        The name under which `detect` gives the first output, if it does.
    is_lazy : bool
        Whether `detect` computes it only when it is read.
    original : str
        The output that has the same picture in the input's own colour space and in 16 bits.
    """

    outputs: tuple[str, ...]
    encode: Callable[..., Any]
    folder: str = ""
    recorded_with: str = ""
    variable: str = ""
    is_lazy: bool = False
    original: str = ""

    def within(self, plan: Plan) -> "Product":
        """Switch to `original`, unless the input is 8-bit sRGB or the user has replaced a node."""
        if not self.original or is_plain(plan.scene) or not plan.has(self.original):
            return self
        if all(plan.has(n) and plan.nodes[n].is_built_in for n in ("picture", *self.outputs)):
            return self._replace(outputs=(self.original,))
        return self


def map_file(saliency: Array, shape: Shape) -> bytes:
    return png(levels_of(saliency, shape))


def _map(scene: Scene, saliency: Array) -> Files:
    return {".png": map_file(saliency, scene.input_shape)}


def _picture(scene: Scene, pixels: Array) -> Files:
    """Any picture-shaped output, at the input's size. Floats get 16 bits, or 8 in colour."""
    pixels = resample(pixels, scene.input_shape)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.dtype == bool:
        return {".png": png(pixels * np.uint8(255))}
    levels: np.dtype[Any] = np.dtype(
        np.uint16 if pixels.ndim == 2 and pixels.dtype != np.uint8 else np.uint8
    )
    top = 1 if pixels.dtype.kind == "f" else np.iinfo(levels).max
    finite = pixels[np.isfinite(pixels)] if pixels.dtype.kind == "f" else pixels
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    if low < -1e-3 or high > top + 1e-3:
        note(f"black is {low:.6g} and white is {high:.6g}; --keep stores the values themselves")
        pixels, top = (pixels - low) / ((high - low) or 1), 1
    if top == 1:
        pixels = np.rint(np.iinfo(levels).max * np.clip(np.nan_to_num(pixels), 0, 1))
    return {".png": png(pixels.astype(levels, copy=False))}


def _colors(scene: Scene, pixels: Array) -> Files:
    if pixels.dtype not in (np.uint8, np.uint16):  # from a user's node
        return _picture(scene, pixels)
    pixels, about = like_input(scene, pixels)
    return {".png": png(pixels, **about)}


def _floats(scene: Scene, values: Array) -> Files:
    return {".pfm": pfm(values)}


def _painted(scene: Scene, values: Array, regions: Array) -> Files:
    return _picture(scene, values[resample(regions, scene.input_shape)])


def _overlay(scene: Scene, mask: Array, picture: Array) -> Files:
    overlay = np.where(mask[..., None], picture, cv2.convertScaleAbs(picture, alpha=0.3))
    outlines, _hierarchy = cv2.findContours(np.uint8(mask), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(overlay, outlines, -1, (255, 220, 0), 1 + max(mask.shape) // 800, cv2.LINE_AA)
    return {".png": png(overlay)}


def _objects(scene: Scene, objects: Array) -> Files:
    return {".png": png(objects.astype(np.uint8), _PALETTE)}


def _clouds(scene: Scene, surfaces: Array, xyz: Array, picture: Array) -> Files:
    masks = ((label, surfaces == label) for label in range(1, surfaces.max() + 1))
    files = {f"/{label}.ply": ply(xyz[own], picture[own]) for label, own in masks if own.any()}
    if not files:
        note("no cloud was written, since no object has pixels of known distance", warning=True)
    return files


def _views(scene: Scene, saliency: Array, disparity: Array, cameras: Array) -> Files:
    files, shape = {}, scene.frames["views"].frame_shape[:2]
    saliency = levels_of(saliency, min(scene.input_shape, shape, key=np.prod)) / np.float32(255)
    for s, t in np.argwhere(~np.isnan(cameras[..., 0, 0])):
        name = ("left", "right")[t] if scene.is_stereo else f"{s:02}_{t:02}"
        seen = seen_from(saliency, disparity, cameras[s, t], shape)
        files[f"/{name}.png"] = png(eight_bit_map(seen))
    return files


def _number(scene: Scene, value: Array) -> float:
    return round(float(value), 4)


#: The products, by their name in `--write` or in a scene's record.
PRODUCTS = {
    "map": Product(("saliency",), _map, "maps", variable="saliency"),
    "mask": Product(("mask",), _picture, "binary", variable="mask"),
    "cutout": Product(
        ("cutout",), _colors, "cutouts", variable="cutout", original="original_cutout"
    ),
    "picture": Product(
        ("picture",),
        _colors,
        "picture",
        variable="picture",
        is_lazy=True,
        original="original_picture",
    ),
    "overlay": Product(("mask", "picture"), _overlay, "overlays"),
    "objects": Product(("objects",), _objects, "objects", variable="objects"),
    "confidence": Product(("confidence",), _number, recorded_with="map", variable="confidence"),
    "depth": Product(("full_depth",), _picture, "depth", variable="depth"),
    "disparity": Product(
        ("full_disparity",), _floats, "disparity", variable="disparity", is_lazy=True
    ),
    "distance": Product(("distance",), _floats, "distance", variable="distance", is_lazy=True),
    "xyz": Product(("xyz",), _floats, "xyz", variable="xyz", is_lazy=True),
    "cloud": Product(("surfaces", "xyz", "picture"), _clouds, "clouds"),
    "views": Product(("saliency", "layered_disparity", "cameras"), _views, "views"),
    "refocused": Product(("refocused",), _picture, "refocused", variable="refocused", is_lazy=True),
    "focus_disparity": Product(
        ("focus_disparity",),
        _number,
        recorded_with="refocused",
        variable="focus_disparity",
        is_lazy=True,
    ),
}


def object_list(with_depth: bool, in_metres: bool = False) -> Product:
    """The record's list of the objects, with their boxes and areas, and their places and sizes."""
    outputs = ("objects", *(["depth"] * with_depth), *(["surfaces", "xyz"] * in_metres))
    return Product(outputs, partial(_described, outputs))


def _described(outputs: tuple[str, ...], scene: Scene, *values: Array) -> Any:
    return described(**dict(zip(outputs, values, strict=True)))


def writable(graph: Graph) -> dict[str, Product]:
    """What `--write` accepts: the products that have files, and any picture-shaped output."""
    found = {kind: product for kind, product in PRODUCTS.items() if product.folder}
    taken = {
        *found,
        *(product.folder for product in found.values()),
        "records",
        "arrays",
        "altered",
    }
    regions = ragged_dims(graph.nodes)
    for name, (node, *_) in graph.nodes.items():
        if name in taken:
            continue
        if node.dims[:2] in (PLANE, INPUT_PLANE) and node.dims[2:] in ((), ("channel",), ("rgba",)):
            found[name] = Product((name,), _picture, name)
        elif len(node.dims) == 1 and node.dims[0] in regions:
            found[name] = Product((name, regions[node.dims[0]]), _painted, name)
    return found


def check_writable_kinds(graph: Graph, kinds: tuple[str, ...]) -> None:
    known = writable(graph)
    for kind in kinds:
        if kind in graph and kind not in known:
            raise LfgraphError(f"{kind} cannot be written as a picture; store it with --keep.")
        if kind not in known:
            raise LfgraphError(unknown("thing to write", kind, known))
        graph.require(known[kind].outputs)
