"""The kinds of file that are read, and the numbers in their names."""

import re
from collections.abc import Iterable

from natsort import natsorted, ns

from lfgraph.files.place import Place
from lfgraph.scenes.pairing import folded

HEIF = {".heic", ".heif", ".hif"}
PICTURES = set(".png .jpg .jpeg .bmp .tif .tiff .gif .webp .avif .exr".split()) | HEIF
PICTURES |= {".ppm", ".pgm", ".pbm", ".pnm", ".pfm"}
ARRAYS = {".npy", ".mat", ".h5", ".hdf5"}
#: Formats that can hold floats. A file with the same stem in another format is taken as a preview.
EXACT = {".pfm", ".exr", ".tif", ".tiff", *ARRAYS}
READABLE = PICTURES | ARRAYS | {".lfp", ".lfr", ".mpo", ".jps"}

_NUMBER = re.compile(r"(?:(?<![^_ ])-)?\d+(?:\.\d+)?")


def numbers(stem: str) -> list[float]:
    return [float(text) for text in _NUMBER.findall(stem)]


def template(stem: str) -> str:
    """A name with its numbers blanked, which the members of a series share."""
    return _NUMBER.sub("#", folded(stem)).strip("_ ")


def in_order(places: Iterable[Place]) -> list[Place]:
    return natsorted(places, key=lambda place: place.stem, alg=ns.IGNORECASE)
