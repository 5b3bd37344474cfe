"""OpenEXR, in which renderers write depth, and pictures in linear light."""

from typing import IO, Any

import numpy as np
import OpenEXR

from lfgraph.io.formats.header import Header

PICTURE, DEPTH = 0, 1  # the two ways to read one file, as its pages


class ExrFile:
    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        header = self._open(header_only=True).header()
        (left, top), (right, bottom) = header["dataWindow"]
        self._shape = (int(bottom - top) + 1, int(right - left) + 1)
        names = [channel.name for channel in header["channels"]]
        self._depth = [n for n in names if n.rpartition(".")[2] == "Z" or "depth" in n.lower()]
        self._depth.sort(key=lambda name: "depth" not in name.lower() and name != "Z")
        colors = [next((n for n in names if n.rpartition(".")[2] == c), None) for c in "RGB"]
        self._colors = [n for n in colors if n] if all(colors) else names[:1]

    def __len__(self) -> int:
        return 1

    @property
    def has_both(self) -> bool:
        return bool(self._depth) and len(self._colors) == 3 and self._depth[0] not in self._colors

    def header(self, number: int) -> Header:
        return Header(*self._shape, "f4")

    def pixels(self, number: int) -> np.ndarray:
        channels = self._open(separate_channels=True).channels()
        if number == DEPTH:
            return channels[(self._depth or self._colors)[0]].pixels.astype(np.float32)
        linear = np.dstack([channels[name].pixels for name in self._colors]).astype(np.float32)
        linear = np.clip(np.nan_to_num(linear), 0, 1)
        return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)

    def _open(self, **options: bool) -> Any:
        self._stream.seek(0)
        return OpenEXR.File(self._stream, **options)
