"""TIFF, through tifffile. Pillow converts the colours of palettes, CMYK and the like."""

from typing import IO, Any

import numpy as np
import tifffile

from lfgraph.image.color import rgb_profile
from lfgraph.io.formats.common import CommonFile
from lfgraph.io.formats.header import ORIENTATION, Header, dpi_of, upright

_PLAIN = (tifffile.PHOTOMETRIC.MINISBLACK, tifffile.PHOTOMETRIC.RGB)


class TiffFile:
    """Thumbnails and masks are no pictures of their own."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._file = stream, tifffile.TiffFile(stream)
        pages: list[Any] = [page for page in self._file.pages if not page.is_mask]  # type: ignore[union-attr]
        widest = max(page.imagewidth for page in pages)
        self._pages = [page for page in pages if not (page.is_reduced and page.imagewidth < widest)]

    def __len__(self) -> int:
        return len(self._pages)

    def header(self, number: int) -> Header:
        page = self._pages[number]
        dtype = page.dtype.newbyteorder("=") if _is_plain(page) else "u1"
        profile, dpi = rgb_profile(page.iccprofile), dpi_of(*page.resolution, page.resolutionunit)
        header = Header(page.imagelength, page.imagewidth, dtype, any(page.extrasamples))
        return header._replace(profile=profile, dpi=dpi).upright(page.tags.valueof(ORIENTATION, 1))

    def pixels(self, number: int) -> np.ndarray:
        page = self._pages[number]
        if not _is_plain(page):
            return CommonFile(self._stream).pixels(page.index)
        pixels = page.asarray(maxworkers=1)
        pixels = np.moveaxis(pixels, page.axes.index("S"), -1) if "S" in page.axes else pixels
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and pixels.dtype.kind == "u":
            pixels = ~pixels
        if pixels.ndim == 3 and not any(page.extrasamples):
            pixels = pixels[..., : 3 if pixels.shape[2] > 2 else 1]
        return upright(pixels, page.tags.valueof(ORIENTATION, 1))


def _is_plain(page: Any) -> bool:
    if page.bitspersample > 8:
        return page.photometric in (*_PLAIN, tifffile.PHOTOMETRIC.MINISWHITE)
    return page.bitspersample == 8 and page.photometric in _PLAIN
