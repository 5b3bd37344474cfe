"""Picture files as lazy frames, at their own bit depth and upright."""

import io
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import IO, Any

import numpy as np
from PIL import UnidentifiedImageError

from lfgraph.errors import InputError, LfgraphError
from lfgraph.files.place import Place
from lfgraph.image.color import to_srgb
from lfgraph.io.formats.common import JPEG, ColorPfmFile, CommonFile
from lfgraph.io.formats.contents import Contents
from lfgraph.io.formats.jpeg import JpegFile
from lfgraph.keys.digests import digest
from lfgraph.scenes import limits
from lfgraph.scenes.channels import with_channels
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import channels_of
from lfgraph.scenes.scene import Part

_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1")


@dataclass(frozen=True)
class Page:
    """One picture: a file, a page of one, or a range of its bytes."""

    file: Place
    number: int = 0
    span: tuple[int, int] | None = None


@contextmanager
def decoding(file: Place) -> Iterator[None]:
    """Turn any decoder's exception into an `InputError` that names the file."""
    try:
        yield
    except LfgraphError:
        raise
    except UnidentifiedImageError as error:
        raise InputError(f"{file}: it is empty, damaged or not a picture.") from error
    except Exception as error:
        why = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"{file}: cannot be read ({why}).") from error


@contextmanager
def opened(file: Place, span: tuple[int, int] | None = None) -> Iterator[Any]:
    """Open a file, or a range of its bytes, with the matching class from `formats`."""
    with decoding(file), file.open() as stream:
        if span:
            stream.seek(span[0])
            stream = io.BytesIO(stream.read(span[1] - span[0]))
        yield _format_of(stream)(stream)


def contents_of(file: Place) -> Contents:
    with opened(file) as images:
        contents = images.contents()
        if len(contents.pictures) != 1:
            return contents
        return contents._replace(header=images.header(contents.pictures[0]))


def pages_of(file: Place) -> list[Page]:
    """Each picture in a file. A damaged file counts as one, and fails when that is read."""
    try:
        contents = contents_of(file)
    except InputError:
        return [Page(file)]
    return [Page(file, number) for number in sorted([*contents.pictures, *contents.others])]


def picture_part(page: Page, role: str, header: Any = None) -> Part:
    """Read one picture in a role. An all-in-focus picture's alpha becomes the role "alpha"."""
    (header,) = headers = [header] if header else _headers([page])
    limits.check_picture(page.file, header.height, header.width)
    roles = [role, "alpha"] if role == "all_focus" and header.has_alpha else [role]
    return Part({role: _frames([page], headers, role) for role in roles})


def picture_frames(pages: Sequence[Page], role: str) -> Frames:
    """Lazy frames for pictures of one size. Only their headers are read here."""
    return _frames(pages, _headers(pages), role)


def sampled_frames(pages: Sequence[Page], role: str) -> Frames:
    """`picture_frames` for a look at a long series. Only the pages that are read are opened."""

    def read(indices: Sequence[int]) -> Iterator[np.ndarray]:
        return iter(picture_frames([pages[index] for index in indices], role).original)

    first = picture_frames(pages[:1], role)
    # A remote file's stamp may cost a download, and a long recording has many.
    is_cheap = pages[0].file.is_local and len(pages) <= limits.MAX_SLICES
    mark = _fingerprint(pages, role) if is_cheap else uuid.uuid4().hex
    return replace(first, reader=read, indices=range(len(pages)), fingerprint=mark)


def _fingerprint(pages: Sequence[Page], role: str) -> str:
    return digest(repr([role, *((page.file.stamp, page.number, page.span) for page in pages)]))


def _format_of(stream: IO[bytes]) -> Any:
    """Choose the decoder by magic number, as files are often renamed. Import heavy ones late."""
    start = stream.read(32)
    stream.seek(0)
    if start.startswith(JPEG):
        return JpegFile
    if start.startswith((b"II*", b"II+", b"MM\0")):
        from lfgraph.io.formats.tiff import TiffFile

        return TiffFile
    if start.startswith(b"\x76\x2f\x31\x01"):
        from lfgraph.io.formats.exr import ExrFile

        return ExrFile
    if start[4:8] == b"ftyp" and start[8:12] in _HEIF_BRANDS and b"avi" not in start:
        from lfgraph.io.formats.heif import HeifFile

        return HeifFile
    return ColorPfmFile if start.startswith(b"PF") else CommonFile


def _each(pages: Sequence[Page], method: str) -> Iterator[Any]:
    """Call `method` on each page. Consecutive pages share an open file, as GIFs seek slowly."""
    for (file, span), same in groupby(pages, lambda page: (page.file, page.span)):
        with opened(file, span) as pictures:
            yield from (getattr(pictures, method)(page.number) for page in same)


def _headers(pages: Sequence[Page]) -> list[Any]:
    headers = list(_each(pages, "header"))
    sizes = [header[:2] for header in headers]
    common = max(dict.fromkeys(sizes), key=sizes.count)
    for page, (height, width) in zip(pages, sizes, strict=True):
        limits.check_picture(page.file, height, width)
        if (height, width) != common:
            other = pages[sizes.index(common)].file.name
            raise InputError(
                f"{page.file}: sizes differ; it is {width}x{height}, "
                f"but {other} is {common[1]}x{common[0]}."
            )
    return headers


def _frames(pages: Sequence[Page], headers: list[Any], role: str) -> Frames:
    dtype = np.result_type(*{header.dtype for header in headers})
    profiles = tuple(header.profile if channels_of(role) == 3 else None for header in headers)
    # `Frames` holds one profile, so frames with different profiles are converted to sRGB.
    shared = profiles[0] if len(set(profiles)) == 1 else None
    return Frames(
        partial(_read, tuple(pages), role, dtype, () if shared else profiles),
        range(len(pages)),
        (headers[0].height, headers[0].width, channels_of(role)),
        dtype,
        _fingerprint(pages, role),
        shared,
        headers[0].dpi,
        orientation=headers[0].orientation,
    )


def _read(
    pages: tuple[Page, ...],
    role: str,
    dtype: np.dtype,
    profiles: tuple[bytes | None, ...],
    indices: Sequence[int],
) -> Iterator[np.ndarray]:
    for index, pixels in zip(indices, _each([pages[i] for i in indices], "pixels"), strict=True):
        if pixels.dtype == np.uint8 and dtype == np.uint16:
            pixels = pixels * np.uint16(257)
        frame = with_channels(pixels.astype(dtype, copy=False), role, pages[index].file, True)
        yield to_srgb(frame, profiles[index] if profiles else None)
