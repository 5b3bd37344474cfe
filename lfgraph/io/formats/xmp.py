"""The XMP metadata of phones' depth maps: Apple's tags, GDepth and Dynamic Depth."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from xml.etree import ElementTree

from lfgraph.io.formats.contents import Depth
from lfgraph.scenes.frames import DepthScale

GDEPTH = "ns.google.com/photos/1.0/depthmap"
LENS_BLUR = "ns.google.com/photos/1.0/focus"
_PACKET = re.compile(rb"<x:xmpmeta.*?</x:xmpmeta>", re.DOTALL)
_METRES = {"m": 1, "meters": 1, "cm": 0.01, "mm": 0.001}


def parsed(*packets: bytes) -> ElementTree.Element:
    """Parse XMP packets under one root element, skipping damaged ones."""
    root = ElementTree.Element("packets")
    for packet in packets:
        with suppress(ElementTree.ParseError, LookupError, ValueError):
            root.append(ElementTree.fromstring(packet.strip(b"\0 \n")))
    return root


def packets_in(data: bytes) -> Iterator[ElementTree.Element]:
    return (parsed(packet) for packet in _PACKET.findall(data))


def fields(element: ElementTree.Element, namespace: str = "") -> dict[str, str]:
    """The properties, as attributes or elements, whose namespace contains `namespace`."""
    found: dict[str, str] = {}
    for inner in element.iter():
        for name, value in (*inner.items(), (inner.tag, inner.text or "")):
            space, _, local = name.rpartition("}")
            if namespace in space and value.strip():
                found.setdefault(local, value.strip())
    return found


def container_items(root: ElementTree.Element) -> list[dict[str, str]]:
    """The files that follow the primary picture, in their order, by Google's container tags."""
    directories = [
        [fields(entry, "item") for sequence in element for entry in sequence][1:]
        for element in root.iter()
        if element.tag.endswith("}Directory")
    ]
    # An HDR portrait has two directories. Prefer Dynamic Depth's, which names its files.
    return max(directories, key=lambda items: any("DataURI" in i for i in items), default=[])


def apple_depth(number: int, said: Mapping[str, str]) -> Depth | None:
    """Describe Apple's auxiliary image of disparity (1/m) or depth (m); None if it is neither."""
    kind = said.get("AuxiliaryImageType", "").lower()
    if kind not in ("disparity", "depth"):
        return None
    depth = Depth(number, "bright" if kind == "disparity" else "dark")
    try:
        first, last = float(said.get("IntMinValue", 0)), float(said.get("IntMaxValue", 255))
        low, high = float(said["FloatMinValue"]), float(said["FloatMaxValue"])
        gain = (high - low) / (last - first)
    except (KeyError, ValueError, ZeroDivisionError):
        return depth
    if said.get("Accuracy") == "relative":
        return depth._replace(notes=("the phone calls its depth relative, so it gives no metres",))
    if not (0 <= low < high < math.inf and 0 < gain < math.inf):
        return depth._replace(warnings=(_impossible(low, high),))
    return depth._replace(scale=DepthScale(low - gain * first, gain, kind == "disparity"))


def google_depth(number: int, root: ElementTree.Element, top: int) -> Depth:
    """Describe a Google depth map, whose values run from 0 at `Near` to `top` at `Far`.

    The values are linear either in distance or in inverse distance.
    """
    said, depth = fields(root, "depthmap"), Depth(number, "dark")
    # GDepth defaults to metres, but Lens Blur uses structure from motion, whose scale is unknown.
    is_metric = fields(root, GDEPTH) and not fields(root, LENS_BLUR)
    try:
        unit = _METRES[said.get("Units", "m" if is_metric else "").lower()]
        near, far = unit * float(said["Near"]), unit * float(said["Far"])
    except (KeyError, ValueError):
        return depth._replace(notes=("the depth map has no scale in metres",))
    is_linear = said.get("Format", "").lower() == "rangelinear"
    if not (0 <= near < far < math.inf and (near or is_linear)):
        return depth._replace(warnings=(_impossible(near, far),))
    first, last = (near, far) if is_linear else (1 / near, 1 / far)
    is_radial = said.get("MeasureType", "").lower() == "opticray"
    notes = ("its depth runs along each ray, so `distance` needs --intrinsics",) * is_radial
    scale = DepthScale(first, (last - first) / top, not is_linear, is_radial)
    return depth._replace(scale=scale, notes=notes)


def _impossible(first: float, last: float) -> str:
    return f"its depth map gives no metres, since its range is from {first:g} to {last:g}"
