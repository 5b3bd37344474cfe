"""Combine a microscope's channels into a colour picture."""

from collections.abc import Sequence

import numpy as np

_PRIMARIES: dict[tuple[int, ...], int] = {(255, 0, 0): 0, (0, 255, 0): 1, (0, 0, 255): 2}


def rgb_channels(count: int, colors: Sequence[Sequence[int]] = ()) -> list[int | None]:
    """The index of the channel to show as red, green and blue, or None for black.

    The default is the first three channels. The file's own display colours are used instead if they
    assign as many channels to pure red, green and blue.
    """
    if count == 1:
        return [0, 0, 0]
    primaries = [_PRIMARIES.get(tuple(map(int, color))) for color in colors[:count]]
    if len({*primaries} - {None}) == min(count, 3):
        return [primaries.index(n) if n in primaries else None for n in range(3)]
    return [n if n < count else None for n in range(3)]


def channel_warnings(count: int, shown: Sequence[int | None]) -> list[str]:
    left_out = [str(channel + 1) for channel in range(count) if channel not in shown]
    return [f"not used, of its {count} channels: {', '.join(left_out)}"] if left_out else []


def composite(planes: Sequence[np.ndarray | None]) -> np.ndarray:
    black = np.zeros_like(next(plane for plane in planes if plane is not None))
    return np.stack([black if plane is None else plane for plane in planes], axis=-1)
