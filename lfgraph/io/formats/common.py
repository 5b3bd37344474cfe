"""PNG, BMP, GIF, WebP, AVIF, the PPM family and the pixels of JPEG, through Pillow.

Pillow keeps only 8 bits per colour channel, so OpenCV and libavif decode higher bit depths. A
colour JPEG is decoded by imagecodecs, which gives the same pixels in a third of the time.
"""

import re
import threading
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from lfgraph.image.color import ADOBE_RGB, cmyk_to_srgb, profile_of, rgb_profile
from lfgraph.image.orientation import upright
from lfgraph.io.formats.code_points import coded_profile, gamma_profile
from lfgraph.io.formats.contents import Contents
from lfgraph.io.formats.header import ORIENTATION, Header, dpi_of, exif_dpi

JPEG, _JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
# An explicit list, so that no file reaches a Pillow plug-in that starts another program.
FORMATS = ("PNG", "BMP", "GIF", "WEBP", "PPM", "AVIF", "TIFF")
# Pillow exposes neither code points nor AVIF's bit depth, so they are read from the header.
_CODE_POINTS = {
    "AVIF": re.compile(rb"colrnclx\0(.)\0(.)", re.DOTALL),
    "PNG": re.compile(rb"\0\0\0\x04cICP(.)(.)", re.DOTALL),
}
_UNSPECIFIED = (2, 2)
_AVIF_BITS = re.compile(rb"pixi\0{4}.(.)", re.DOTALL)
_opening = threading.Lock()


class CommonFile:
    """A file that Pillow decodes. `orientation` overrides the file's EXIF orientation."""

    def __init__(self, stream: IO[bytes], orientation: int | None = None) -> None:
        stream.seek(0)
        self._stream, self._start = stream, stream.read(4096)
        stream.seek(0)
        self.image = _jpeg(stream) if self._start.startswith(JPEG) else _other(stream)
        self._header_end = stream.tell()
        # Use only EXIF from the header; Pillow would decode a whole PNG to look for more.
        self.exif = self.image.getexif() if "exif" in self.image.info else Image.Exif()
        is_upright = self.image.format == "TIFF"  # Pillow applies a TIFF's orientation itself
        self._orientation = orientation or (1 if is_upright else self.exif.get(ORIENTATION, 1))
        self._is_deep_color = self._color_bits() > 8

    def contents(self) -> Contents:
        numbers = range(getattr(self.image, "n_frames", 1))
        if self.image.info.get("default_image") and numbers[1:]:
            return Contents(numbers[1:], unused=["the still that is shown in place of its frames"])
        return Contents(numbers)

    def header(self, number: int) -> Header:
        image = self._at(number)
        dtype = {"F": "f4", "I": "u2" if image.format == "PPM" else "i4"}.get(image.mode, "u1")
        return Header(
            image.height,
            image.width,
            "u2" if self._is_deep_color or image.mode.startswith("I;16") else dtype,
            image.has_transparency_data,
            self._profile(),
            self._dpi(),
            has_color=image.mode == "CMYK" or image.mode.startswith("RGB"),
        ).upright(self._orientation)

    def pixels(self, number: int) -> np.ndarray:
        return upright(self._decoded(self._at(number)), self._orientation)

    def trailer(self) -> bytes:
        """What follows a JPEG's end marker, without padding."""
        self._stream.seek(self._header_end)
        return self._stream.read().partition(_JPEG_END)[2].strip(b"\0\xff\r\n ")

    def _decoded(self, image: Image.Image) -> np.ndarray:
        if self._is_deep_color:
            return self._deep_avif() if image.format == "AVIF" else by_opencv(self._stream)
        if image.format == "JPEG" and image.mode == "RGB" and (data := self._whole_jpeg()):
            import imagecodecs

            return imagecodecs.jpeg8_decode(data, outcolorspace="RGB")
        if image.mode == "CMYK":
            return cmyk_to_srgb(np.asarray(image), image.info.get("icc_profile"))
        is_plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        if not (is_plain or image.mode == "F" or image.mode.startswith("I")):
            image = image.convert("RGBA")
        return np.asarray(image)

    def _at(self, number: int) -> Image.Image:
        if number != self.image.tell():
            self.image.seek(number)
        return self.image

    def _color_bits(self) -> int:
        """The bits per sample of a still picture that Pillow would truncate; otherwise 8."""
        image = self.image
        if image.format not in ("PNG", "PPM", "AVIF") or getattr(image, "is_animated", False):
            return 8
        if image.format == "AVIF":
            return ord(found[1]) if (found := _AVIF_BITS.search(self._start)) else 8
        if image.mode not in ("RGB", "RGBA", "LA"):
            return 8
        arguments: list[Any] = [tile.args for tile in image.tile]  # type: ignore[attr-defined]
        is_deep = any(";16" in a if isinstance(a, str) else a[-1] > 255 for a in arguments)
        return 16 if is_deep else 8

    def _whole_jpeg(self) -> bytes:
        """The file's bytes if it has an end marker. Only Pillow reports a truncated picture."""
        self._stream.seek(0)
        data = self._stream.read()
        return data if data.rfind(_JPEG_END, self._header_end) > 0 else b""

    def _deep_avif(self) -> np.ndarray:
        """Decode an AVIF of over 8 bits, and widen it to 16 bits by bit replication."""
        import imagecodecs

        self._stream.seek(0)
        pixels, bits = imagecodecs.avif_decode(self._stream.read()), self._color_bits()
        return (
            pixels
            if pixels.itemsize == 1
            else (pixels << (16 - bits)) | (pixels >> (2 * bits - 16))
        )

    def _profile(self) -> bytes | None:
        """The colour space. A PNG's chunks count in the order cICP, iCCP, sRGB, cHRM and gAMA."""
        info, is_png = self.image.info, self.image.format == "PNG"
        codes = self._code_points()
        if codes and (is_png or not info.get("icc_profile")):
            return coded_profile(*codes)
        if embedded := info.get("icc_profile"):
            return rgb_profile(embedded)
        if is_png and "srgb" not in info and info.keys() & {"gamma", "chromaticity"}:
            return gamma_profile(info.get("gamma"), info.get("chromaticity"))
        # Cameras mark Adobe RGB by an EXIF tag alone (DCF 2.0).
        has_tag = ExifTags.IFD.Interop in self.exif.get_ifd(ExifTags.IFD.Exif)
        if has_tag and self.exif.get_ifd(ExifTags.IFD.Interop).get(1) == "R03":
            return profile_of(ADOBE_RGB, 563 / 256)
        return None

    def _code_points(self) -> tuple[int, ...] | None:
        if not (pattern := _CODE_POINTS.get(self.image.format or "")):
            return None
        header = self._start
        if self.image.format == "PNG":  # the chunk may follow a profile of any length
            self._stream.seek(0)
            header = self._stream.read(self._header_end)
        codes = tuple(map(ord, found.groups())) if (found := pattern.search(header)) else None
        return None if codes == _UNSPECIFIED else codes

    def _dpi(self) -> tuple[float, float] | None:
        """The resolution that the file states. Pillow's default of 72 dpi for JPEG is ignored."""
        info = self.image.info
        is_said = self.image.format != "JPEG" or info.get("jfif_unit")
        return dpi_of(*info["dpi"]) if is_said and "dpi" in info else exif_dpi(self.exif)


class ColorPfmFile:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._width, self._height = map(int, stream.read(64).split()[1:3])

    def contents(self) -> Contents:
        return Contents()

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


def _jpeg(stream: IO[bytes]) -> Image.Image:
    """Open only the first picture of a JPEG. `jpeg.py` finds the others."""
    try:
        return JpegImageFile(stream)
    except SyntaxError as error:
        raise UnidentifiedImageError(str(error)) from error


def _other(stream: IO[bytes]) -> Image.Image:
    with _opening:  # Pillow's pixel limit is below ours, which the caller checks
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            return Image.open(stream, formats=FORMATS)
        finally:
            Image.MAX_IMAGE_PIXELS = limit
