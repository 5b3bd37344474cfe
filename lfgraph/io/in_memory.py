"""Wrap bytes, file objects and PIL images as files, so that the usual readers apply."""

import hashlib
import io
import os
import re
from typing import Any

from fsspec import AbstractFileSystem

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.names import READABLE

#: Magic numbers and their extensions. Pictures are decoded by content, whatever their extension.
_ENDINGS = {
    rb"\xff\xd8": ".jpg",
    rb"\x89PNG": ".png",
    rb"II[*+]|MM\0": ".tif",
    rb"GIF8": ".gif",
    rb"RIFF": ".webp",
    rb"BM": ".bmp",
    rb"P[1-6]": ".ppm",
    rb"P[Ff]": ".pfm",
    rb"v/1\x01": ".exr",
    rb"....ftypavi": ".avif",
    rb"....ftyp": ".heic",
    rb"\x93NUMPY": ".npy",
    rb"MATLAB": ".mat",
    rb"\x89HDF": ".h5",
    rb"\x89LFP": ".lfp",
}


def is_in_memory(source: Any) -> bool:
    """Whether the source is bytes, a file object or a PIL image, and so needs `as_place`."""
    if isinstance(source, Place | os.PathLike):
        return False
    is_bytes = isinstance(source, bytes | bytearray | memoryview)
    return is_bytes or hasattr(source, "read") or hasattr(source, "getbands")


def as_place(source: Any) -> Place:
    """An in-memory file with the source's content and name, or the name "picture" if it has none.

    A file object is read from its start if it is seekable, and is left open. The content is pickled
    with the place, and is freed with it.
    """
    content = _content(source)
    ending = next((e for start, e in _ENDINGS.items() if re.match(start, content, re.DOTALL)), None)
    if ending is None:
        raise InputError(
            f"the {len(content)} bytes that were given hold no picture or array file; give the "
            "content of a file, or give raw pixels as an array."
        )
    name = getattr(source, "name", None)
    stem, own_ending = os.path.splitext(os.path.basename(name) if isinstance(name, str) else "")
    # Keep a known extension, which may say more than the content does (".jps" means stereo).
    name = stem + own_ending if own_ending.lower() in READABLE else f"picture{ending}"
    checksum = hashlib.sha256(content).hexdigest()[:32]
    path = f"{checksum[:8]}/{name}"
    return Place(_OneFile(path, content, checksum), path).stat()


def _content(source: Any) -> bytes:
    if hasattr(source, "getbands"):
        return _encoded(source)
    if not hasattr(source, "read"):
        return bytes(source)
    if isinstance(source, io.TextIOBase) or getattr(source, "closed", False):
        raise InputError('a file object must be open, and in binary mode: open(path, "rb").')
    if hasattr(source, "seekable") and source.seekable():
        source.seek(0)
    return bytes(source.read())


def _encoded(picture: Any) -> bytes:
    """Encode a PIL image as uncompressed TIFF, which keeps its mode, ICC profile and dpi."""
    from PIL import ImageOps

    about = {key: picture.info[key] for key in ("icc_profile", "dpi") if picture.info.get(key)}
    picture = ImageOps.exif_transpose(picture)
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif picture.mode in ("P", "HSV", "YCbCr"):
        picture = picture.convert("RGB")
    picture.save(stream := io.BytesIO(), "TIFF", compression="raw", **about)
    return stream.getvalue()


class _OneFile(AbstractFileSystem):
    """A file system of one file. Unlike fsspec's in-memory one, it is private and picklable."""

    protocol = "bytes"
    cachable = False

    def __init__(self, path: str, content: bytes, checksum: str) -> None:
        super().__init__()
        self._path, self._content, self._checksum = path, content, checksum

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        if path != self._path:
            raise FileNotFoundError(path)
        return {"name": path, "type": "file", "size": len(self._content), "sha": self._checksum}

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        return []

    def _open(self, path: str, mode: str = "rb", **options: Any) -> io.BytesIO:
        return io.BytesIO(self._content)
