"""PNG, JPEG, BMP, GIF, WebP, AVIF and the PPM family, through Pillow.

Pillow keeps only 8 bits of a colour, so OpenCV decodes what is deeper.
"""

import re
import threading
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from lfgraph.image.color import ADOBE_RGB, cmyk_to_srgb, profile_of, rgb_profile
from lfgraph.io.formats.code_points import coded_profile
from lfgraph.io.formats.header import ORIENTATION, Header, dpi_of, exif_dpi, upright

# Named, so that no file reaches a Pillow plug-in that starts another program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM", "AVIF", "TIFF")
# Pillow does not pass on the code points of AVIF and PNG. They precede the pixels.
_CODE_POINTS = {
    "AVIF": re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL),
    "PNG": re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL),
}
_opening = threading.Lock()


class CommonFile:
    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        self._stream, self._start = stream, stream.read(4096)
        with _opening:  # Pillow's limit on size is below ours, which the caller checks
            limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
            try:
                self._image = Image.open(stream, formats=FORMATS)
            finally:
                Image.MAX_IMAGE_PIXELS = limit

    def __len__(self) -> int:
        return getattr(self._image, "n_frames", 1)

    def header(self, number: int) -> Header:
        image = self._at(number)
        dtype = {"F": "f4", "I": "u2" if image.format == "PPM" else "i4"}.get(image.mode, "u1")
        is_deep = self._is_deep_color() or image.mode.startswith("I;16")
        return Header(
            image.height,
            image.width,
            "u2" if is_deep else dtype,
            image.has_transparency_data,
            self._profile(),
            self._dpi(),
        ).upright(self._orientation())

    def pixels(self, number: int) -> np.ndarray:
        image = self._at(number)
        orientation = self._orientation()
        if self._is_deep_color():
            return upright(by_opencv(self._stream), orientation)
        if image.mode == "CMYK":
            inks = np.asarray(image)
            return upright(cmyk_to_srgb(inks, image.info.get("icc_profile")), orientation)
        is_plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        if not (is_plain or image.mode == "F" or image.mode.startswith("I")):
            image = image.convert("RGBA")
        return upright(np.asarray(image), orientation)

    def _at(self, number: int) -> Image.Image:
        if number != self._image.tell():
            self._image.seek(number)
        return self._image

    def _is_deep_color(self) -> bool:
        image = self._image
        if image.mode not in ("RGB", "RGBA", "LA") or image.format not in ("PNG", "PPM"):
            return False
        arguments: list[Any] = [tile.args for tile in image.tile]
        return any(";16" in a if isinstance(a, str) else a[-1] > 255 for a in arguments)

    def _exif(self) -> Image.Exif:
        """From the header alone; Pillow would decode a PNG to look for more."""
        return self._image.getexif() if "exif" in self._image.info else Image.Exif()

    def _orientation(self) -> int:
        """Pillow turns a TIFF by itself."""
        return 1 if self._image.format == "TIFF" else self._exif().get(ORIENTATION, 1)

    def _profile(self) -> bytes | None:
        if embedded := self._image.info.get("icc_profile"):
            return rgb_profile(embedded)
        pattern = _CODE_POINTS.get(self._image.format or "")
        if pattern and (codes := pattern.search(self._start)):
            return coded_profile(*map(ord, codes.groups()))
        # Cameras mark Adobe RGB by an EXIF tag alone (DCF 2.0).
        exif = self._exif()
        has_tag = ExifTags.IFD.Interop in exif.get_ifd(ExifTags.IFD.Exif)
        if has_tag and exif.get_ifd(ExifTags.IFD.Interop).get(1) == "R03":
            return profile_of(ADOBE_RGB, 563 / 256)
        return None

    def _dpi(self) -> tuple[float, float] | None:
        """Pillow makes up 72 dpi for a JPEG that has none."""
        info = self._image.info
        is_said = self._image.format not in ("JPEG", "MPO") or info.get("jfif_unit")
        return dpi_of(*info["dpi"]) if is_said and "dpi" in info else exif_dpi(self._exif())


class ColorPfmFile:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._width, self._height = map(int, stream.read(64).split()[1:3])

    def __len__(self) -> int:
        return 1

    def header(self, number: int) -> Header:
        return Header(self._height, self._width, "f4")

    def pixels(self, number: int) -> np.ndarray:
        return by_opencv(self._stream)


def by_opencv(stream: IO[bytes]) -> np.ndarray:
    import cv2

    stream.seek(0)
    pixels = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise OSError("it is truncated or damaged")
    return pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
