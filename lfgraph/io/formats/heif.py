"""HEIC, through libheif, which applies the file's rotation. It needs the extra `heic`."""

import struct
from contextlib import suppress
from typing import IO, Any

import numpy as np
from PIL import Image

from lfgraph.errors import how_to_install
from lfgraph.image.color import rgb_profile
from lfgraph.io.formats import xmp
from lfgraph.io.formats.code_points import coded_profile
from lfgraph.io.formats.contents import Contents, Depth
from lfgraph.io.formats.header import ORIENTATION, Header, exif_dpi, straight

_UNIFORM_DISTANCE = 2  # an HEVC depth representation type; in the others, larger is nearer


class HeifFile:
    """A HEIC file. Its images are the primary picture, other pictures, then the depth maps."""

    def __init__(self, stream: IO[bytes]) -> None:
        try:
            import pillow_heif
        except ImportError:
            raise OSError(f"HEIC needs an extra; {how_to_install('heic')}") from None
        self._data = stream.read()
        self._stored = list(pillow_heif.open_heif(self._data, convert_hdr_to_8bit=False))
        self._pictures = sorted(self._stored, key=lambda image: not image.info["primary"])
        self._about = self._pictures[0].info
        self._images: list[Any] = [*self._pictures, *self._about["depth_images"]]

    def contents(self) -> Contents:
        unused = [kind.rpartition(":")[2] for kind in self._about["aux"]]
        unused += ["a further depth map" for _ in self._about["depth_images"][1:]]
        numbers = range(len(self._pictures))
        if eyes := self._eyes():
            # Phones add a picture of another size, for viewers without stereo support.
            unused += ["a picture for plain viewers" for n in numbers if n not in eyes]
            return Contents(eyes, "eyes", self._depth() if eyes[0] == 0 else None, unused=unused)
        depth = self._depth()
        return Contents(numbers, "album", depth, (), unused, depth.warnings if depth else ())

    def header(self, number: int) -> Header:
        image = self._images[number]
        width, height = image.size
        dtype, profile = "u2" if ";16" in image.mode else "u1", image.info.get("icc_profile")
        if not profile and (codes := image.info.get("nclx_profile")):
            profile = coded_profile(codes["color_primaries"], codes["transfer_characteristics"])
        exif = Image.Exif()
        with suppress(SyntaxError, struct.error):  # damaged EXIF does not affect the picture
            exif.load(image.info.get("exif") or self._about["exif"] or b"")
        has_alpha, orientation = "A" in image.mode.upper(), exif.get(ORIENTATION, 1)
        return Header(
            height, width, dtype, has_alpha, rgb_profile(profile), exif_dpi(exif), orientation
        )

    def pixels(self, number: int) -> np.ndarray:
        image = self._images[number]
        return straight(np.array(image)) if "a" in image.mode else np.array(image)

    def _depth(self) -> Depth | None:
        number = len(self._pictures)
        if number == len(self._images):
            return None
        # libheif does not pass on the XMP of a depth map.
        for packet in xmp.packets_in(self._data):
            if depth := xmp.apple_depth(number, xmp.fields(packet)):
                return depth
        kind = self._images[number].info["metadata"].get("representation_type")
        if kind is None:
            return Depth(number)
        return Depth(number, "dark" if kind == _UNIFORM_DISTANCE else "bright")

    def _eyes(self) -> list[int] | None:
        """The numbers of a spatial photo's left and right pictures, or None for other photos."""
        for group in self._about.get("entity_groups", ()):
            if (
                group["type"] == "ster"
                and len(group["images"]) == 2
                and None not in group["images"]
            ):
                return [self._pictures.index(self._stored[index]) for index in group["images"]]
        return None
