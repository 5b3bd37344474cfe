"""Picture files as lazy frames, at their own bit depth, with EXIF rotation applied."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import IO, NamedTuple

import numpy as np
from PIL import Image

from lfgraph.errors import InputError, LfgraphError
from lfgraph.files.place import Place
from lfgraph.keys.digests import digest
from lfgraph.scenes import limits
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import channels_of, with_channels

# Named, so that no file reaches a Pillow plug-in that starts another program.
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
ORIENTATION = 0x0112
if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below ours
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, limits.MAX_PIXELS)


@dataclass(frozen=True)
class Page:
    """One picture: a file, a page of one, or a range of its bytes."""

    file: Place
    number: int = 0
    span: tuple[int, int] | None = None

    def open(self) -> IO[bytes]:
        if self.span is None:
            return self.file.open()
        return io.BytesIO(self.file.fs.cat_file(self.file.path, *self.span))


class Header(NamedTuple):
    height: int
    width: int
    dtype: np.dtype


@contextmanager
def decoding(file: Place) -> Iterator[None]:
    """Decoders fail in many ways; all of them mean that this file cannot be used."""
    try:
        yield
    except (LfgraphError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        most = limits.MAX_PIXELS // 10**6
        raise InputError(f"{file}: the picture is over the limit of {most} megapixels.") from error
    except Image.UnidentifiedImageError as error:
        raise InputError(f"{file}: it is empty, damaged or not a picture.") from error
    except Exception as error:
        raise InputError(f"{file}: cannot be read ({error}).") from error


def pages_of(file: Place) -> list[Page]:
    """Each page of a multi-page TIFF or GIF; otherwise the one picture."""
    if file.suffix not in (".tif", ".tiff", ".gif", ".mpo"):
        return [Page(file)]
    with decoding(file), file.open() as stream, Image.open(stream, formats=FORMATS) as image:
        return [Page(file, number) for number in range(getattr(image, "n_frames", 1))]


def picture_frames(pages: Sequence[Page], role: str) -> Frames:
    """Pictures of one size. Only their headers are read."""
    headers = [_header(page, image) for page, image in _opened(pages)]
    sizes = [header[:2] for header in headers]
    common = max(dict.fromkeys(sizes), key=sizes.count)
    for page, (height, width) in zip(pages, sizes, strict=True):
        if (height, width) != common:
            other = pages[sizes.index(common)].file.name
            raise InputError(
                f"{page.file}: sizes differ; it is {width}x{height}, "
                f"but {other} is {common[1]}x{common[0]}."
            )
    dtype = np.result_type(*{header.dtype for header in headers})
    return Frames(
        partial(_read, tuple(pages), role, dtype),
        range(len(pages)),
        (*common, channels_of(role)),
        dtype,
        digest([(page.file.fingerprint, page.number, page.span) for page in pages]),
    )


def _opened(pages: Sequence[Page]) -> Iterator[tuple[Page, Image.Image]]:
    """Each page in turn. A file is opened once, since a GIF decodes from its start."""
    for (file, _), group in groupby(pages, lambda page: (page.file, page.span)):
        same = list(group)
        with decoding(file), same[0].open() as stream, Image.open(stream, formats=FORMATS) as image:
            for page in same:
                image.seek(page.number)
                yield page, image


def _header(page: Page, image: Image.Image) -> Header:
    with decoding(page.file):
        width, height = image.size[::-1] if _orientation(image) > 4 else image.size
        limits.check_picture(str(page.file), height, width)
        if _is_deep_color(image) or image.mode.startswith("I;16"):
            return Header(height, width, np.dtype(np.uint16))
        if image.mode == "I":  # how Pillow holds a 16-bit PGM
            return Header(height, width, np.dtype(np.uint16 if image.format == "PPM" else np.int32))
        return Header(height, width, np.dtype(np.float32 if image.mode == "F" else np.uint8))


def _read(
    pages: tuple[Page, ...], role: str, dtype: np.dtype, indices: Sequence[int]
) -> Iterator[np.ndarray]:
    for page, image in _opened([pages[index] for index in indices]):
        with decoding(page.file):
            orientation = _orientation(image)
            pixels = _upright(_pixels(page, image, role), orientation)
        if pixels.dtype == np.uint8 and dtype == np.uint16:
            pixels = pixels * np.uint16(257)
        yield with_channels(pixels.astype(dtype, copy=False), role, page.file)


def _pixels(page: Page, image: Image.Image, role: str) -> np.ndarray:
    if _is_deep_color(image):  # Pillow would keep only the high byte
        import cv2

        with page.open() as stream:
            data = np.frombuffer(stream.read(), np.uint8)
        wanted = (page.number, page.number + 1)
        done, found = cv2.imdecodemulti(data, cv2.IMREAD_UNCHANGED, range=wanted)
        if not done:
            raise OSError("it is truncated or damaged")
        return found[0][..., 2::-1]
    if role == "mask" and image.mode in ("RGBA", "LA"):  # what is transparent is background
        pixels = np.asarray(image.convert("RGBA"))
        return np.minimum(pixels[..., :3], pixels[..., 3:])
    if image.mode in ("RGB", "L", "F") or image.mode.startswith("I"):
        return np.asarray(image)
    return np.asarray(image.convert("RGBA"))


def _is_deep_color(image: Image.Image) -> bool:
    is_color = image.mode in ("RGB", "RGBA") and image.format in ("PNG", "TIFF")
    return is_color and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))


def _orientation(image: Image.Image) -> int:
    """From the header alone. Pillow turns a TIFF by itself."""
    if image.format == "TIFF" or "exif" not in image.info:
        return 1
    orientation = image.getexif().get(ORIENTATION, 1)
    return orientation if orientation in range(1, 9) else 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    if orientation > 4:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
