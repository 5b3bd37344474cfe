"""OpenEXR: find the linear-light picture and the depth among a file's layers, views and parts."""

import re
from typing import IO, Any, NamedTuple

import numpy as np
import OpenEXR

from lfgraph.image.color import (
    ADOBE_RGB,
    REC_709,
    linear_to_srgb,
    profile_of,
    srgb_to_linear,
    to_srgb,
)
from lfgraph.image.scaling import resize
from lfgraph.io.formats.code_points import CHROMATICITIES
from lfgraph.io.formats.contents import Contents, Depth
from lfgraph.io.formats.header import Header, straight
from lfgraph.scenes import limits

# Renderers' names for the beauty pass and for depth, matched to the last word of a layer's name.
_BEAUTY = ("", "rgba", "rgb", "combined", "beauty", "finalimage", "image", "color", "c", "ci")
_DEPTH = ("z", "depth")
_PASSES = re.compile(
    r"^(ao|n|p|uv)$|albedo|occlusion|normal|position|vector|motion|crypto|mask|shadow|depth"
    r"|diff|gloss|spec|emi"
)
_LONG_NAMES = {"RED": "R", "GREEN": "G", "BLUE": "B", "ALPHA": "A"}
_COLOR_CHANNELS = {"R", "G", "B", "A", "Y", "RY", "BY"}
_ACES_WHITE = (0.32168, 0.33767)
#: The primaries and the curves in a `colorInteropID` such as "lin_p3d65_scene", an attribute that
#: newer writers give in place of chromaticities.
_PRIMARIES = {
    "rec709": REC_709,
    "ap0": (0.7347, 0.2653, 0, 1, 0.0001, -0.077, *_ACES_WHITE),
    "ap1": (0.713, 0.293, 0.165, 0.830, 0.128, 0.044, *_ACES_WHITE),
    "p3d65": CHROMATICITIES[12],
    "rec2020": CHROMATICITIES[9],
    "adobergb": ADOBE_RGB,
}
_INTEROP_ID = re.compile(rf"(lin|srgb|g\d\d)_({'|'.join(_PRIMARIES)})_(?:scene|display)")


class _Layer(NamedTuple):
    """Channels of one part and view that belong together, such as {"R": "Layer.Combined.R"}."""

    part: int
    view: str
    name: str
    channels: dict[str, str]

    @property
    def word(self) -> str:
        return self.name.rpartition(".")[2].lower()

    @property
    def group(self) -> str:
        """The render layer that it is a pass of, such as "Background"."""
        return self.name.rpartition(".")[0]

    @property
    def colors(self) -> list[str]:
        """The layer's colour channels. A Y beside an X is a vector component, not luminance."""
        for wanted in (["R", "G", "B"], ["Y", "RY", "BY"], ["Y"]):
            if {*wanted} <= self.channels.keys() and "X" not in self.channels:
                return wanted
        return []

    @property
    def main_channel(self) -> str:
        return min(self.channels, key=lambda name: (name != "Z", name == "A", name != "R"))


class ExrFile:
    """An OpenEXR file. Its images are the picture of each eye, then one channel's raw values."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._headers = [part.header for part in self._open(header_only=True).parts]
        self._layers = _layers(self._headers)
        if not self._layers:
            raise OSError("it holds only deep samples; flatten it first")
        self._pictures = _pictures(self._layers)
        self._depths = _depths(self._layers, self._pictures[0])
        self._depth = self._depths[0] if len(self._depths) == 1 else None

    def contents(self) -> Contents:
        first, count = self._pictures[0], len(self._pictures)
        rest = [layer for layer in self._layers if layer not in (*self._pictures, self._depth)]
        unused = [".".join(filter(None, (layer.name, layer.view))) or "RGB" for layer in rest]
        unused += [f"deep {h.get('name', 'samples')}" for h in self._headers if _is_deep(h)]
        warnings = []
        if first.word not in _BEAUTY and any(layer.colors for layer in rest):
            warnings.append(f"no layer is named as the finished picture, so {first.name} is used")
        elif any(_rank(layer) == _rank(first) and layer.name != first.name for layer in rest):
            warnings.append(f"it has several finished pictures, of which {first.name} is used")
        if self._depths[1:]:
            warnings.append(f"none of its depth passes is that of {first.name or 'RGB'}")
        space = self._headers[first.part].get("colorInteropID", "unknown")
        if space not in ("unknown", "data") and not _INTEROP_ID.fullmatch(space):
            warnings.append(f"its colour space, {space}, is not known, so colours may be wrong")
        depth = None
        if self._depth and self._depth != first:
            # The format defines Z as distance, but Nuke writes its inverse.
            is_nuke = any(key.startswith("nuke/") for key in self._headers[0])
            depth = Depth(count, "distance" if self._depth.word in _DEPTH and not is_nuke else None)
        return Contents(range(count), "eyes", depth, (), unused, warnings, values=count)

    def header(self, number: int) -> Header:
        shown = self._headers[0]["displayWindow"]
        height, width = _shape(shown)
        if number == len(self._pictures):
            return Header(height, width, "f4")
        layer = self._pictures[number]
        stored = self._headers[layer.part]["dataWindow"]
        has_margin = np.any(stored[0] > shown[0]) or np.any(stored[1] < shown[1])
        has_alpha = bool(has_margin or _has_alpha(layer))
        return Header(height, width, "f4", has_alpha, has_color=len(layer.colors) > 1)

    def pixels(self, number: int) -> np.ndarray:
        parts = self._open(separate_channels=True).parts
        is_picture = number < len(self._pictures)
        layer = self._pictures[number] if is_picture else self._depth or self._pictures[0]
        header = self._headers[layer.part]

        def plane(name: str) -> np.ndarray:
            values = parts[layer.part].channels[layer.channels[name]].pixels.astype(np.float32)
            return resize(values, _shape(header["dataWindow"]))  # chroma is subsampled

        if not is_picture:
            return self._displayed(plane(layer.main_channel), header, np.nan)
        light = np.nan_to_num(np.dstack([plane(c) for c in layer.colors or [layer.main_channel]]))
        alpha = np.ones_like(light[..., 0])
        # Some renderers leave alpha at 0 throughout.
        if _has_alpha(layer) and (stored := np.nan_to_num(plane("A")).clip(0, 1)).any():
            light, alpha = straight(np.dstack([light, stored]))[..., :-1], stored
        picture = np.dstack([_as_srgb(light, layer, header), alpha])
        picture = self._displayed(picture, header, 0)
        return picture if self.header(number).has_alpha else picture[..., :-1]

    def _displayed(self, values: np.ndarray, header: Any, fill: float) -> np.ndarray:
        """The data window, cropped and padded to the display window."""
        shown, stored = self._headers[0]["displayWindow"], header["dataWindow"]
        if np.array_equal(shown, stored):
            return values
        canvas = np.full((*_shape(shown), *values.shape[2:]), fill, np.float32)
        first, last = np.maximum(shown[0], stored[0]), np.minimum(shown[1], stored[1])
        if np.all(first <= last):
            target, source = (
                tuple(map(slice, first - corner, last + 1 - corner))[::-1]
                for corner in (shown[0], stored[0])
            )
            canvas[target] = values[source]
        return canvas

    def _open(self, **options: bool) -> Any:
        self._stream.seek(0)
        return OpenEXR.File(self._stream, **options)


def _shape(window: Any) -> tuple[int, int]:
    (left, top), (right, bottom) = window
    return int(bottom) - int(top) + 1, int(right) - int(left) + 1


def _is_deep(header: Any) -> bool:
    return "deep" in str(header.get("type", ""))


def _has_alpha(layer: _Layer) -> bool:
    return "A" in layer.channels and bool(layer.colors)


def _layers(headers: list[Any]) -> list[_Layer]:
    """Group channels by their names, "layer.view.channel". The part's header supplies defaults."""
    found: dict[tuple[int, str, str], dict[str, str]] = {}
    for part, header in enumerate(headers):
        if np.prod(_shape(header["dataWindow"]), dtype=float) > limits.MAX_PIXELS:
            raise OSError(f"it is over the limit of {limits.MAX_PIXELS // 10**6} megapixels")
        views = header.get("multiView") or [header.get("view", "")]
        names = [] if _is_deep(header) else [channel.name for channel in header["channels"]]
        part_name = header.get("name", "") if len(headers) > 1 else ""
        part_name = re.sub(rf"[._]{re.escape(views[0])}$", "", part_name)
        for full in names:
            *path, last = full.split(".")
            view = path.pop() if path and path[-1] in views else views[0]
            channel = _LONG_NAMES.get(last.upper(), last.upper())
            is_shared = channel in _COLOR_CHANNELS or (channel in ("X", "Z") and "X" in names)
            name = ".".join(path) or (part_name if is_shared else last)
            found.setdefault((part, view, name), {})[channel] = full
    return [_Layer(*key, channels) for key, channels in found.items()]


def _rank(layer: _Layer) -> tuple[Any, ...]:
    """How unlikely a layer is to be the beauty pass. A composite is made from the render layers."""
    order = _BEAUTY.index(layer.word) if layer.word in _BEAUTY else len(_BEAUTY)
    is_pass, is_alpha = bool(_PASSES.search(layer.word)), {*layer.channels} == {"A"}
    is_composite = layer.group.lower().startswith("composit")
    return not layer.colors, is_pass, order, not is_composite, is_alpha, -len(layer.colors)


def _pictures(layers: list[_Layer]) -> list[_Layer]:
    """The layer most likely to be the beauty pass: one per eye if stereo, otherwise one."""
    best = min(layers, key=_rank)
    same = {layer.view: layer for layer in layers if layer.name == best.name and layer.colors}
    return [same["left"], same["right"]] if {"left", "right"} <= same.keys() else [best]


def _depths(layers: list[_Layer], picture: _Layer) -> list[_Layer]:
    """The depth pass of the picture's own render layer, or else one for each of the others."""
    found = [layer for layer in layers if layer.view in (picture.view, "")]
    found = [layer for layer in found if layer.word in _DEPTH] or [
        layer for layer in found if "depth" in layer.word
    ]
    by_group = {layer.group: layer for layer in reversed(found)}
    return [by_group[picture.group]] if picture.group in by_group else list(by_group.values())


def _as_srgb(light: np.ndarray, layer: _Layer, header: Any) -> np.ndarray:
    space = header.get("chromaticities") or REC_709
    if named := _INTEROP_ID.fullmatch(header.get("colorInteropID", "")):
        curve, space = named[1], _PRIMARIES[named[2]]
        if curve != "lin":
            light = light.clip(0)
            light = srgb_to_linear(light) if curve == "srgb" else light ** (int(curve[1:]) / 10)
    if "RY" in layer.colors:  # RY = (R - Y) / Y, and BY likewise
        x, y = np.reshape(space, (4, 2)).T
        xyz = np.array([x, y, 1 - x - y])
        weights = (y[:3] * np.linalg.solve(xyz[:, :3], xyz[:, 3] / y[3])).astype(np.float32)
        luminance = light[..., 0]
        red, blue = luminance * (light[..., 1] + 1), luminance * (light[..., 2] + 1)
        green = (luminance - weights[0] * red - weights[2] * blue) / weights[1]
        light = np.dstack([red, green, blue])
    if light.shape[2] == 1 or np.allclose(space, REC_709, atol=1e-3):
        return linear_to_srgb(light)
    return to_srgb(light.clip(0, 100), profile_of(space, 1.0)).clip(0, 1)
