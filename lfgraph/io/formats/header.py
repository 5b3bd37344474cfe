"""What is known of a picture before it is decoded."""

from typing import Any, NamedTuple

import numpy as np

ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 0x0112, 0x011A, 0x011B, 0x0128
_UNITS_PER_INCH = {2: 1, 3: 2.54}  # inches and centimetres


class Header(NamedTuple):
    """A picture's header. `profile` is the decoded pixels' ICC profile, or None for sRGB."""

    height: int
    width: int
    dtype: Any
    has_alpha: bool = False
    profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    orientation: int = 1  # the EXIF orientation, already applied
    has_color: bool = True  # False for one channel, which may be an index into a palette

    def upright(self, orientation: int) -> "Header":
        """The header after applying an EXIF orientation."""
        header = self._replace(orientation=orientation if orientation in range(1, 9) else 1)
        if orientation not in (5, 6, 7, 8):
            return header
        return header._replace(
            height=self.width, width=self.height, dpi=self.dpi and self.dpi[::-1]
        )


def dpi_of(x: Any, y: Any, unit: int | None = None) -> tuple[float, float] | None:
    """Dots per inch from the resolution tags of TIFF and EXIF, whose default unit is the inch."""
    factor = _UNITS_PER_INCH.get(unit or 2, 0)
    try:
        across, down = factor * float(x), factor * float(y or x)
    except (TypeError, ValueError):  # the tags are absent or damaged
        return None
    return (across, down) if 1 < across < np.inf and 1 < down < np.inf else None


def exif_dpi(exif: Any) -> tuple[float, float] | None:
    return dpi_of(*map(exif.get, (X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT)))


def straight(pixels: np.ndarray) -> np.ndarray:
    """Divide premultiplied colours by their alpha, which is the last channel."""
    top = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    pixels, is_soft = pixels.copy(), (pixels[..., -1] > 0) & (pixels[..., -1] < top)
    soft = pixels[is_soft].astype(np.float32)
    colors = soft[:, :-1] * top / soft[:, -1:]
    pixels[is_soft, :-1] = colors if top == 1 else np.minimum(np.rint(colors), top)
    return pixels
