"""TIFF, by the series and axes that tifffile finds in ImageJ, OME and other metadata.

Z is focus, C is channel and T is time. Pillow decodes the rare colour models, such as Lab.
"""

import logging
import math
import re
import struct
from contextvars import ContextVar
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np
import tifffile
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from lfgraph.image.color import cmyk_to_srgb, rgb_profile
from lfgraph.image.orientation import upright
from lfgraph.io.formats.common import CommonFile
from lfgraph.io.formats.contents import Arrangement, Contents
from lfgraph.io.formats.header import (
    ORIENTATION,
    RESOLUTION_UNIT,
    X_RESOLUTION,
    Y_RESOLUTION,
    Header,
    dpi_of,
    straight,
)
from lfgraph.io.formats.microscopy import channel_warnings, composite, rgb_channels

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_RAW = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
_DESCRIPTION = 270  # the tag
_OME_COLOR = re.compile(r"<(?:\w+:)?Channel\b[^>]*\bColor=\"(-?\d+)\"")
MOST_PICTURES = 2**20  # a header can claim any number

# Tifffile logs the damage that our check of a file reports as an error. Its other lines pass.
_is_checking = ContextVar("is_checking", default=False)
logging.getLogger("tifffile").addFilter(lambda _: not _is_checking.get())


class _Picture(NamedTuple):
    """One 2-D picture of a series. `at` is its index along each of `_outer_axes`."""

    series: Any
    at: tuple[int, ...]


class TiffFile:
    """A TIFF file. Its images are the pictures of every series, without thumbnails and masks."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self._file = stream, _opened_if_whole(stream)
        if _is_raw(self._file):
            raise OSError("it is a camera's raw file; develop it into a TIFF or JPEG first")
        found = [series for series in self._file.series if not series.keyframe.is_mask]
        widest = max(series.keyframe.imagewidth for series in found)
        self._series = [series for series in found if not _is_thumbnail(series.keyframe, widest)]
        if sum(math.prod(_outer_shape(series)) for series in self._series) > MOST_PICTURES:
            raise OSError(f"it claims over {MOST_PICTURES} pictures")
        self._pictures = [
            _Picture(series, at)
            for series in self._series
            for at in np.ndindex(_outer_shape(series))
        ]
        # Tifffile groups such pages by type, so restore the file's order.
        if len(self._series) > 1 and self._series[0].kind == "generic":
            self._pictures.sort(key=lambda picture: picture.series[(*picture.at, 0)[0]].offset)

    def contents(self) -> Contents:
        main = self._series[0]
        axes = [main.axes[axis] for axis in _outer_axes(main)]
        arrangement: Arrangement = "focus" if "Z" in axes else "time" if "T" in axes else "frames"
        along = {"focus": "Z", "time": "T"}.get(arrangement)

        def is_chosen(picture: _Picture) -> bool:
            if picture.series is not main:
                return main.kind in ("generic", "shaped") and not along
            if not along:
                return True
            return all(n == 0 for axis, n in zip(axes, picture.at, strict=True) if axis != along)

        chosen = [is_chosen(picture) for picture in self._pictures]
        names = tifffile.TIFF.AXES_NAMES
        warnings = [
            f"only the first of {length} along its {names.get(axis, axis)} axis is used"
            for axis, length in zip(axes, _outer_shape(main), strict=True)
            if along and axis != along
        ]
        if (axis := _channel_axis(main)) is not None:
            warnings += channel_warnings(main.shape[axis], self._shown(main))
        unused = []
        if len(self._series) < len(self._file.series) or main.is_pyramidal:
            unused.append("smaller copies or masks")
        if extra := main.keyframe.samplesperpixel - len(_samples(main.keyframe)):
            unused.append(f"{extra} further samples of each pixel")
        return Contents(
            [number for number, is_in in enumerate(chosen) if is_in],
            arrangement,
            others=[number for number, is_in in enumerate(chosen) if not is_in],
            unused=unused,
            warnings=warnings,
        )

    def header(self, number: int) -> Header:
        series = self._pictures[number].series
        page, sizes = series.keyframe, dict(zip(series.axes, series.shape, strict=True))
        dtype = page.dtype.newbyteorder("=") if _is_plain(page) else np.dtype("u1")
        # An ICC profile applies only if the samples use the dtype's full range.
        is_full = page.bitspersample in (8, 16) and dtype.kind == "u"
        return Header(
            sizes.get("Y", 1),
            sizes.get("X", 1),
            dtype,
            any(page.extrasamples),
            rgb_profile(page.iccprofile) if is_full or dtype.kind == "f" else None,
            _dpi(page),
            has_color=max(sizes.get("S", 1), sizes.get("C", 1)) > 1,
        ).upright(page.tags.valueof(ORIENTATION, 1))

    def pixels(self, number: int) -> np.ndarray:
        series, at = self._pictures[number]
        page, channel_axis = series.keyframe, _channel_axis(series)
        index: list[Any] = [slice(None)] * series.ndim
        for axis, position in zip(_outer_axes(series), at, strict=True):
            index[axis] = position
        if not _is_plain(page):
            position = int(np.ravel_multi_index(at, _outer_shape(series))) if at else 0
            return CommonFile(self._stream).pixels(series[position].index)
        if channel_axis is None:
            pixels = _colors(self._read(series, index), page)
        else:
            before, after = index[:channel_axis], index[channel_axis + 1 :]
            pixels = composite(
                [
                    None
                    if channel is None
                    else self._read(series, [*before, channel, *after])[..., 0]
                    for channel in self._shown(series)
                ]
            )
        return upright(pixels, page.tags.valueof(ORIENTATION, 1))

    def _read(self, series: Any, index: list[Any]) -> np.ndarray:
        """One picture of a series as (y, x, sample), from the one page that holds it."""
        page = series.keyframe
        outer = series.ndim - len(page.shape)
        if outer < 0 or series.shape[outer:] != page.shape or slice(None) in index[:outer]:
            values = series.asarray(maxworkers=1)[tuple(index)]  # the picture spans several pages
        else:
            position = (
                int(np.ravel_multi_index(index[:outer], series.shape[:outer])) if outer else 0
            )
            values = self._page(series, position).reshape(page.shape)[tuple(index[outer:])]
        left = [axis for axis, at in zip(series.axes, index, strict=True) if at == slice(None)]
        return np.atleast_3d(values.transpose([left.index(a) for a in "YXS" if a in left]))

    def _page(self, series: Any, position: int) -> np.ndarray:
        page = series.keyframe
        if series.is_truncated:  # ImageJ writes only the first header of a large stack
            dtype, start = self._file.byteorder + page.dtype.char, series.dataoffset
            return self._file.filehandle.read_array(
                dtype, page.size, start + position * page.nbytes
            )
        if series[position] is None:
            raise OSError(f"its plane {position + 1} is missing")
        return series[position].asarray(maxworkers=1)

    def _shown(self, series: Any) -> list[int | None]:
        return rgb_channels(series.shape[_channel_axis(series)], self._channel_colors)

    @cached_property
    def _channel_colors(self) -> list[Any]:
        if self._file.is_ome:  # OME packs each RGBA colour in a signed integer
            codes = _OME_COLOR.findall(self._file.ome_metadata or "")
            return [(int(code) % 2**32).to_bytes(4)[:3] for code in codes]
        tables = (self._file.imagej_metadata or {}).get("LUTs", ())
        return [table[:, -1] for table in np.reshape(tables, (-1, 3, 256))]


def _opened_if_whole(stream: IO[bytes]) -> Any:
    token = _is_checking.set(True)
    try:
        # Do not follow an OME file's links to other files, which are not watched for changes.
        file = tifffile.TiffFile(stream, _multifile=False)
        if _is_cut_off(file):
            raise OSError("it is cut off before its last picture; copy it again")
        return file
    finally:
        _is_checking.reset(token)


def _is_cut_off(file: Any) -> bool:
    """Whether the file points past its own end. Tifffile would only log that, and read the rest."""
    if not len(file.pages):
        return True
    handle, layout, first = file.filehandle, file.tiff, file.pages.first
    handle.seek(file.pages.next_page_offset)
    following = handle.read(layout.offsetsize)
    if len(following) < layout.offsetsize or any(following):
        return True
    # Tifffile drops a tag whose value lies past the end, as an OME file's description does.
    handle.seek(first.offset)
    (count,) = struct.unpack(layout.tagnoformat, handle.read(layout.tagnosize))
    entry = f"{layout.byteorder}HH{layout.offsetformat[1:]}{layout.offsetsize}s"
    for _ in range(count):
        code, _, length, value = struct.unpack(entry, handle.read(layout.tagsize))
        is_apart = code == _DESCRIPTION and length > layout.tagoffsetthreshold
        if is_apart and struct.unpack(layout.offsetformat, value)[0] + length > handle.size:
            return True
    last = file.pages[-1]
    ends = [sum(strip) for strip in zip(last.dataoffsets, last.databytecounts, strict=False)]
    if len(file.pages) == 1 and file.is_imagej and first.is_final:  # its other pages have no header
        ends.append(first.dataoffsets[0] + first.nbytes * file.imagej_metadata.get("images", 1))
    return max(ends, default=0) > handle.size


def _is_raw(file: Any) -> bool:
    """Whether it is a DNG, or holds a sensor's mosaic as other raw formats do, beside previews."""
    file.filehandle.seek(8)
    is_canons = file.filehandle.read(3) == b"CR\2"
    kinds = (series.keyframe.photometric for series in file.series)
    return is_canons or file.pages.first.is_dng or any(kind in _RAW for kind in kinds)


def _is_thumbnail(page: Any, widest: int) -> bool:
    return bool(page.is_reduced or page.is_subifd) and page.imagewidth < widest


def _channel_axis(series: Any) -> int | None:
    """The index of the C axis, or None. With RGB samples (S), C counts as an outer axis."""
    return series.axes.index("C") if "C" in series.axes and "S" not in series.axes else None


def _outer_axes(series: Any) -> list[int]:
    """The indices of the axes along which a series holds several pictures."""
    inner = ("Y", "X", "S") if _channel_axis(series) is None else ("Y", "X", "C")
    return [axis for axis, name in enumerate(series.axes) if name not in inner]


def _outer_shape(series: Any) -> tuple[int, ...]:
    return tuple(series.shape[axis] for axis in _outer_axes(series))


def _dpi(page: Any) -> tuple[float, float] | None:
    fractions = (page.tags.valueof(tag) for tag in (X_RESOLUTION, Y_RESOLUTION))
    x, y = (f[0] / f[1] if isinstance(f, tuple) and f[1] else f for f in fractions)
    return dpi_of(x, y, page.tags.valueof(RESOLUTION_UNIT))


def _is_plain(page: Any) -> bool:
    if page.photometric in (*_GREY, PHOTOMETRIC.RGB):
        return page.bitspersample >= 8
    if page.photometric == PHOTOMETRIC.SEPARATED:
        return page.bitspersample in (8, 16) and page.samplesperpixel >= 4
    return page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample == 8


def _samples(page: Any) -> list[int]:
    """The indices of a pixel's colour samples, followed by that of its alpha if it has one."""
    count, extras = page.samplesperpixel, page.extrasamples
    alpha = [count - len(extras) + n for n, kind in enumerate(extras) if kind][:1]
    first_other = alpha[0] if alpha else count
    colors = 4 if page.photometric == PHOTOMETRIC.SEPARATED else 3 if first_other > 2 else 1
    return [*range(min(colors, count)), *alpha]


def _colors(stored: np.ndarray, page: Any) -> np.ndarray:
    """Convert a page's samples to grey or RGB, followed by any alpha."""
    if stored.shape[2] > len(samples := _samples(page)):
        stored = stored[..., samples]
    count = stored.shape[2] - any(page.extrasamples)
    if page.photometric == PHOTOMETRIC.PALETTE:
        colors = (page.colormap.T >> 8).astype(np.uint8)[stored[..., 0]]
    elif page.photometric == PHOTOMETRIC.SEPARATED:
        colors = cmyk_to_srgb(stored[..., :count], page.iccprofile)
    elif page.photometric == PHOTOMETRIC.MINISWHITE and stored.dtype.kind == "u":
        colors = 2**page.bitspersample - 1 - stored[..., :count]
    else:
        return straight(stored) if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else stored
    return np.dstack([colors, stored[..., count:]])
