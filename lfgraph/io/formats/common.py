"""PNG, JPEG, BMP, GIF, WebP, AVIF and the PPM family, through Pillow.

Pillow keeps only 8 bits of a colour, so OpenCV decodes what is deeper.
"""

import threading
from typing import IO, Any

import numpy as np
from PIL import Image

from lfgraph.io.formats.header import Header, upright

# Named, so that no file reaches a Pillow plug-in that starts another program.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP", "PPM", "AVIF", "TIFF")
ORIENTATION = 0x0112
_opening = threading.Lock()


class CommonFile:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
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
        width, height = image.size[::-1] if self._orientation() in (5, 6, 7, 8) else image.size
        dtype = {"F": "f4", "I": "u2" if image.format == "PPM" else "i4"}.get(image.mode, "u1")
        is_deep = self._is_deep_color() or image.mode.startswith("I;16")
        return Header(height, width, "u2" if is_deep else dtype, image.has_transparency_data)

    def pixels(self, number: int) -> np.ndarray:
        image = self._at(number)
        orientation = self._orientation()
        if self._is_deep_color():
            return upright(by_opencv(self._stream), orientation)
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

    def _orientation(self) -> int:
        """From the header alone. Pillow turns a TIFF by itself."""
        if self._image.format == "TIFF" or "exif" not in self._image.info:
            return 1
        return self._image.getexif().get(ORIENTATION, 1)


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
