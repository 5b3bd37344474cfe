"""Which arrays can be looked at, and as what pictures."""

from collections.abc import Iterator

import xarray as xr

PLANES = (("y", "x"), ("input_y", "input_x"))


def panels(name: str, array: xr.DataArray) -> Iterator[tuple[str, xr.DataArray]]:
    """An array's pictures with their titles: one for each cue, or the two ends of a series."""
    dims = array.dims[:-1] if array.dims[-1:] == ("channel",) else array.dims
    if dims[:2] == ("s", "t"):
        array, dims = (
            array.drop_vars(["s", "t"]).stack(view=dims[:2], create_index=False),
            ("view", *dims[2:]),
        )
        array = array.transpose("view", ...)
    if dims[-2:] not in PLANES or len(dims) > 3:
        return
    if len(dims) == 2:
        yield name, array
    elif array[dims[0]].dtype.kind in "OUT":
        for label in array[dims[0]].values:
            yield f"{name}: {label}", array.sel({dims[0]: label})
    else:
        yield f"{name}: first", array[0]
        yield f"{name}: last", array[-1]
