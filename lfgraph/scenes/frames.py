"""Pixels that have not been read yet."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

Reader = Callable[[Sequence[int]], Iterator[np.ndarray]]


@dataclass(frozen=True)
class Frames:
    """A lazy array of (frame, y, x, channel) that yields one frame at a time.

    It iterates and takes a list of indices as a NumPy array does, so a node that
    receives one can be tested with a plain array.
    """

    reader: Reader
    indices: Sequence[int]
    frame_shape: tuple[int, int, int]
    dtype: np.dtype
    fingerprint: str

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.frame_shape)

    @property
    def nbytes(self) -> int:
        return int(np.prod(self.shape, dtype=np.int64)) * self.dtype.itemsize

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.reader(self.indices))

    def __getitem__(self, chosen: Sequence[int] | np.ndarray) -> "Frames":
        indices = tuple(self.indices[i] for i in chosen)
        return replace(self, indices=indices, fingerprint=f"{self.fingerprint}{list(indices)}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        array = np.empty(self.shape, dtype or self.dtype)
        for index, frame in enumerate(self):
            array[index] = frame
        return array
