"""Lazy sequences of frames, whose pixels are read on demand."""

import base64
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from lfgraph.image.color import to_srgb

Reader = Callable[[Sequence[int]], Iterator[np.ndarray]]


class DepthScale(NamedTuple):
    """A depth map's `offset + gain * value` is in metres, or in 1/metres if `is_inverse`.

    Distances run along the optical axis, or along each pixel's ray if `is_radial`.
    """

    offset: float
    gain: float
    is_inverse: bool = False
    is_radial: bool = False

    def metres(self, values: np.ndarray) -> np.ndarray:
        """Distances as float32. An inverse distance of 0 is infinitely far."""
        with np.errstate(divide="ignore", over="ignore"):
            scaled = np.float32(self.offset) + np.float32(self.gain) * values.astype(np.float32)
            return 1 / np.maximum(scaled, 0) if self.is_inverse else scaled


@dataclass(frozen=True)
class Frames:
    """A lazy array of (frame, y, x, channel) that yields one frame at a time.

    It iterates and takes a list of indices as a NumPy array does, so a node that
    receives one can be tested with a plain array.

    Pictures are yielded in sRGB. `reader` and `original` give the values of the files, which are in
    the ICC profile `profile`. `dpi` is (x, y). `scale` turns a depth map's values into metres. Each
    of the three is None where the files do not give it. `orientation` is the EXIF orientation
    that was applied in reading.
    """

    reader: Reader
    indices: Sequence[int]
    frame_shape: tuple[int, int, int]
    dtype: np.dtype
    fingerprint: str
    profile: bytes | None = field(default=None, repr=False)
    dpi: tuple[float, float] | None = None
    scale: DepthScale | None = None
    orientation: int = 1

    @property
    def original(self) -> "Frames":
        """The same frames without the conversion to sRGB."""
        if self.profile is None:
            return self
        return replace(self, profile=None, fingerprint=f"{self.fingerprint}:original")

    @property
    def attributes(self) -> dict[str, Any]:
        """The profile, dpi and scale as JSON values, for the attributes of a store or DataArray."""
        found = {
            "icc_profile": self.profile and base64.b64encode(self.profile).decode(),
            "dpi": self.dpi,
            "depth_scale": self.scale and self.scale._asdict(),
        }
        return {name: value for name, value in found.items() if value}

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.frame_shape)

    @property
    def nbytes(self) -> int:
        return math.prod(map(int, self.shape)) * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (to_srgb(frame, self.profile) for frame in self.reader(self.indices))

    def __getitem__(self, chosen: Sequence[int] | np.ndarray) -> "Frames":
        indices = tuple(self.indices[i] for i in chosen)
        return replace(self, indices=indices, fingerprint=f"{self.fingerprint}{list(indices)}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = np.empty(self.shape, dtype or self.dtype)
        for index, frame in enumerate(self):
            array[index] = frame
        return array


def from_attributes(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The inverse of `Frames.attributes`: the keyword arguments `profile`, `dpi` and `scale`."""
    profile, dpi, scale = map(attributes.get, ("icc_profile", "dpi", "depth_scale"))
    return {
        "profile": profile and base64.b64decode(profile),
        "dpi": dpi and tuple(dpi),
        "scale": scale and DepthScale(**scale),
    }
