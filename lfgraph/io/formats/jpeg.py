"""JPEG, with the images that cameras put inside one.

They are listed by the Multi-Picture Format (CIPA DC-007: stereo cameras and iPhones), held as
base64 in XMP (GDepth), or appended to the file (Dynamic Depth).
"""

import base64
import io
import re
import struct
from functools import cached_property
from itertools import dropwhile
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from lfgraph.io.formats import xmp
from lfgraph.io.formats.common import JPEG, CommonFile
from lfgraph.io.formats.contents import Arrangement, Contents, Depth
from lfgraph.io.formats.header import ORIENTATION, Header

_XMP, _EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
_ISO_GAIN_MAP = b"urn:iso:std:iso:ts:21496:-1"
_NEXT_JPEG = re.compile(rb"\xff\xd9\0*(?=\xff\xd8\xff)")  # an end marker followed by another JPEG
_PICTURE = re.compile(rb"\xff\xd8\xff|\x89PNG")
_PICTURE_ENDS = (b"\xff\xd9", b"IEND\xaeB`\x82")
SHORTEST_TRAILER = 256  # bytes; fewer are a signature or padding
_MP_ENTRIES, _MP_VIEWPOINT = 0xB002, 0xB101
_MP_THUMBNAILS, _MP_VIEWS = range(0x010000, 0x020000), (0x020002, 0x020003)


class _Entry(NamedTuple):
    """An image of the Multi-Picture Format: its type code and its bytes."""

    kind: int
    start: int
    stop: int


class JpegFile:
    """A JPEG file. Its images are those of the Multi-Picture Format, then the XMP's depth map."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._primary = stream, CommonFile(stream)

    def header(self, number: int) -> Header:
        header = self._opened(number).header(0)
        return header._replace(profile=header.profile or self._primary.header(0).profile)

    def pixels(self, number: int) -> np.ndarray:
        return self._opened(number).pixels(0)

    def contents(self) -> Contents:
        contents = self._listed_contents() if self._entries[1:] else Contents()
        unused, warnings = [*contents.unused, *self._unused_in_xmp()], list(contents.warnings)
        depth = contents.depth
        if depth is None and self._announces_depth():
            depth = self._google_depth()
            if depth is None:
                warnings.append("it announces a depth map, which is missing or damaged")
        unused += self._unused_trailer()
        warnings += depth.warnings if depth else ()
        return contents._replace(depth=depth, unused=list(dict.fromkeys(unused)), warnings=warnings)

    def _unused_trailer(self) -> list[str]:
        """Name the bytes that no index lists, in which phones keep depth, originals and video."""
        try:
            trailer = self._opened(len(self._entries) - 1).trailer()
        except OSError:  # `_listed_contents` reports it
            return []
        listed = xmp.container_items(self._xmp) if len(self._entries) == 1 else []
        if trailer.endswith(b"SEFT"):
            return ["Samsung's trailer"]
        length = len(trailer) - sum(
            int(n) for i in listed if (n := i.get("Length", "")).isdecimal()
        )
        if length < SHORTEST_TRAILER or (self._entries[1:] and xmp.container_items(self._xmp)[1:]):
            return []
        return [f"a trailer of {length:,} bytes, such as a phone's own depth map or video"]

    def _opened(self, number: int) -> CommonFile:
        """Open an image. Embedded images take the primary picture's EXIF orientation."""
        if number == 0:
            return self._primary
        is_listed = number < len(self._entries)
        data = self._bytes(*self._entries[number][1:]) if is_listed else self._google_bytes()
        return CommonFile(io.BytesIO(data), self._primary.exif.get(ORIENTATION, 1))

    def _bytes(self, start: int, stop: int) -> bytes:
        self._stream.seek(start)
        return self._stream.read(max(stop - start, 0))

    @cached_property
    def _entries(self) -> list[_Entry]:
        """The Multi-Picture index. Stated sizes are unreliable, so each image ends at the next."""
        info, end = self._primary.image.info, self._stream.seek(0, io.SEEK_END)
        table = _mp_tags(self._primary).get(_MP_ENTRIES, b"")
        if not isinstance(table, bytes) or not table or len(table) % 16:
            return [_Entry(0, 0, end)]
        rows = list(struct.iter_unpack(">LLL4x" if info["mp"][:2] == b"MM" else "<LLL4x", table))
        starts = [offset and info["mpoffset"] + offset for _, _, offset in rows]
        if any(self._bytes(start, start + len(JPEG)) != JPEG for start in starts):
            # Editors leave stale offsets, and Pillow writes wrong ones from the fourth image on.
            found = [0, *(match.end() for match in _NEXT_JPEG.finditer(self._bytes(0, end)))]
            starts = found if len(found) == len(starts) else starts
        return [
            _Entry(row[0] & 0xFFFFFF, start, min([s for s in starts if s > start], default=end))
            for row, start in zip(rows, starts, strict=True)
        ]

    def _listed_contents(self) -> Contents:
        pictures, depth, unused, lost = {0: self._primary}, None, [], 0
        for number, entry in list(enumerate(self._entries))[1:]:
            if entry.kind in _MP_THUMBNAILS:
                unused.append("a preview")
                continue
            try:
                inner = self._opened(number)
            except OSError:
                if entry.kind in _MP_VIEWS:
                    raise OSError(f"its view {number + 1} is missing or damaged") from None
                lost += 1
                continue
            said = _xmp_of(inner)
            tags = xmp.fields(said)
            if depth is None and (depth := xmp.apple_depth(number, tags)):
                continue
            if kind := tags.get("AuxiliaryImageType"):
                unused.append(kind.rpartition(":")[2])
            elif xmp.fields(said, "hdr-gain-map") or _segments(inner, _ISO_GAIN_MAP):
                unused.append("GainMap")
            elif entry.kind in _MP_VIEWS or inner.image.mode == self._primary.image.mode:
                pictures[number] = inner
            else:
                unused.append("a grey image of {}x{}".format(*inner.image.size))
        warnings = [f"{lost} of the images that it lists are missing or damaged"] if lost else []
        contents = Contents(list(pictures), "album", depth, (), unused, warnings)

        groups = ([n for n in pictures if self._entries[n].kind == kind] for kind in _MP_VIEWS)
        views = max(groups, key=len)
        if views and self._entries[0].kind not in _MP_VIEWS and len(views) == 1:
            views = [0, *views]  # the first view is marked as the primary picture
        if len(views) < 2:
            return contents
        arrangement: Arrangement = "eyes" if len(views) == 2 else "row"
        views.sort(key=lambda number: _mp_tags(pictures[number]).get(_MP_VIEWPOINT, 0))
        others = [number for number in pictures if number not in views]
        return contents._replace(pictures=views, arrangement=arrangement, others=others)

    @cached_property
    def _xmp(self) -> Element:
        return _xmp_of(self._primary)

    def _announces_depth(self) -> bool:
        if not len(self._xmp):  # it has no XMP, or damaged XMP
            return any(b"/depthmap" in packet for packet in _segments(self._primary, _XMP))
        said = xmp.fields(self._xmp, "depthmap")
        is_listed = any(item.get("Semantic") == "Depth" for item in xmp.container_items(self._xmp))
        return is_listed or (bool(said) and said.get("ItemSemantic", "Depth").lower() == "depth")

    def _is_other(self, item: dict[str, str]) -> bool:
        """Whether an appended file is anything but the depth map."""
        name = xmp.fields(self._xmp, "depthmap").get("DepthURI", "")
        return item.get("Semantic") != "Depth" and item.get("DataURI") != name

    def _google_depth(self) -> Depth | None:
        number = len(self._entries)
        try:
            is_deep = self.header(number).dtype == "u2"
        except (OSError, ValueError):
            return None
        return xmp.google_depth(number, self._xmp, 65535 if is_deep else 255)

    def _google_bytes(self) -> bytes:
        if data := xmp.fields(self._xmp, "depthmap").get("Data"):
            return base64.b64decode(data + "==")  # some writers leave out the padding
        items, end = xmp.container_items(self._xmp), self._stream.seek(0, io.SEEK_END)
        lengths = [int(item.get("Length", 0)) for item in dropwhile(self._is_other, items)]
        if not lengths:
            return b""
        # The primary picture's length is not stored, so locate appended files from the end.
        start = max(end - sum(lengths), 0)
        if _PICTURE.match(found := self._bytes(start, start + lengths[0])):
            return found
        # A vendor's trailer may follow them, so search for a picture of the depth map's length.
        whole = self._bytes(0, end)
        for start in (match.start() for match in _PICTURE.finditer(whole, 1)):
            if whole.endswith(_PICTURE_ENDS, start, start + lengths[0]):
                return whole[start : start + lengths[0]]
        return b""

    def _unused_in_xmp(self) -> list[str]:
        unused = [
            item.get("Semantic") or item.get("DataURI") or item.get("Mime", "an appended file")
            for item in xmp.container_items(self._xmp)
            if self._is_other(item) or not self._announces_depth()
        ]
        if "Data" in xmp.fields(self._xmp, "1.0/image"):
            unused.append("a second picture (GImage)")
        if "Confidence" in xmp.fields(self._xmp, "depthmap"):
            unused.append("the depth's confidence")
        return unused


def _segments(file: CommonFile, start: bytes) -> list[bytes]:
    """The JPEG application segments that begin with `start`, without that prefix."""
    listed = file.image.applist  # type: ignore[attr-defined]
    return [data[len(start) :] for _, data in listed if data.startswith(start)]


def _xmp_of(file: CommonFile) -> Element:
    """Parse the XMP. Each piece of extended XMP is a 32-byte digest, length, offset and data."""
    extended: dict[bytes, list[bytes]] = {}
    for piece in sorted(_segments(file, _EXTENDED_XMP), key=lambda piece: piece[:40]):
        extended.setdefault(piece[:32], []).append(piece[40:])
    return xmp.parsed(*_segments(file, _XMP), *map(b"".join, extended.values()))


def _mp_tags(file: CommonFile) -> dict[int, Any]:
    """The tags of the Multi-Picture index and attributes (two TIFF directories); {} if damaged."""
    data = file.image.info.get("mp", b"")
    tags: dict[int, Any] = {}
    if not data.startswith((b"II*\0", b"MM\0*")):
        return {}
    directory, stream = ImageFileDirectory_v2(data[:8]), io.BytesIO(data)
    for _ in range(2):
        if directory.next and directory.next < len(data):
            stream.seek(directory.next)
            directory.load(stream)
            tags |= dict(directory)
    return tags
