"""HEIC, through libheif, which applies the file's rotation."""

import re
import struct
from typing import IO, Any

import numpy as np
import pi_heif
from PIL import Image

from lfgraph.image.color import rgb_profile
from lfgraph.io.formats.code_points import coded_profile
from lfgraph.io.formats.header import Header, exif_dpi

_UNIFORM_DISTANCE = 2  # of HEVC's depth representations; the others grow towards the camera
_STEREO_GROUP = re.compile(rb"\x00\x00\x00\x1cster.{8}\x00\x00\x00\x02(.{8})", re.DOTALL)


class HeifFile:
    """The primary picture comes first. Its depth maps follow the pictures, and are not counted."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._data = stream.read()
        self._stored = list(pi_heif.open_heif(self._data, convert_hdr_to_8bit=False))
        self._pictures = sorted(self._stored, key=lambda image: not image.info["primary"])
        self._images: list[Any] = [*self._pictures, *self._pictures[0].info["depth_images"]]

    def __len__(self) -> int:
        return len(self._pictures)

    def header(self, number: int) -> Header:
        image = self._images[number]
        width, height = image.size
        dtype, profile = "u2" if ";16" in image.mode else "u1", image.info.get("icc_profile")
        if not profile and (codes := image.info.get("nclx_profile")):
            profile = coded_profile(codes["color_primaries"], codes["transfer_characteristics"])
        exif = Image.Exif()
        exif.load(image.info.get("exif") or b"")
        return Header(height, width, dtype, "A" in image.mode, rgb_profile(profile), exif_dpi(exif))

    def pixels(self, number: int) -> np.ndarray:
        return np.array(self._images[number])

    @property
    def depth(self) -> tuple[int, str | None] | None:
        """The number of a portrait's depth map, and which end is near if the file says."""
        for image in self._images[len(self) :]:
            kind = image.info.get("metadata", {}).get("representation_type")
            return len(self), kind if kind is None else ("bright", "dark")[
                kind == _UNIFORM_DISTANCE
            ]
        return None

    @property
    def eyes(self) -> tuple[int, int] | None:
        """The numbers of a spatial photo's left and right pictures."""
        if len(self) < 2 or not (group := _STEREO_GROUP.search(self._data)):
            return None
        # A phone adds a plain picture, for viewers that know no stereo. Only eyes have a camera.
        eyes = [image for image in self._stored if image.info.get("heif")][-2:]
        left, right = struct.unpack(">II", group[1])  # libheif lists pictures by these numbers
        one, other = map(self._pictures.index, eyes if len(eyes) == 2 else self._stored[-2:])
        return (one, other) if left < right else (other, one)
