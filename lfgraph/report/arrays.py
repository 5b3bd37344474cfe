"""Split a labelled array's dims into those that form a picture and those to step through."""

import numpy as np
import xarray as xr

from lfgraph.image.scaling import eight_bit

COLOR_DIMS = ("channel", "rgba")
PICTURE_NAMES = ("light_field", "views", "view_grid", "focal_stack", "all_focus", "picture")


def plane_of(array: xr.DataArray) -> tuple[str, ...]:
    """The array's pair of pixel dims, such as (y, x) or (input_y, input_x); () if it has none."""
    dims = [str(dim) for dim in array.dims]
    pairs = ((dim, f"{dim[:-1]}x") for dim in dims if dim == "y" or dim.endswith("_y"))
    return next((pair for pair in pairs if pair[1] in dims), ())


def color_dim(array: xr.DataArray) -> str | None:
    """The array's RGB or RGBA dim, or None. Lab and other signed floats do not count as colour."""
    dim = next((d for d in COLOR_DIMS if array.sizes.get(d) in (3, 4)), None)
    if dim is None or array.dtype.kind == "u" or array.name in PICTURE_NAMES:
        return dim
    if array.name in ("lab", "region_color") or (array.chunks is None and (array < 0).any().item()):
        return None
    return dim


def drawn_dims(array: xr.DataArray) -> tuple[str, ...]:
    """The dims shown in one panel: pixels and colour, or else the last two dims as a matrix."""
    plane, color = plane_of(array), color_dim(array)
    if plane:
        return (*plane, color) if color else plane
    if color and array.ndim >= 3:  # a slice such as an epipolar image
        return (*[str(dim) for dim in array.dims if dim != color][-2:], color)
    return tuple(map(str, array.dims[-2:]))


def further_dims(array: xr.DataArray) -> list[str]:
    drawn = drawn_dims(array)
    return [str(dim) for dim in array.dims if dim not in drawn]


def unpadded(array: xr.DataArray) -> xr.DataArray:
    """Crop the padding that makes one scene as large as the others of its data set."""
    lengths = {dim: array.coords.get(f"{dim}_length") for dim in array.dims}
    return array.isel({d: slice(int(n.max())) for d, n in lengths.items() if n is not None})


def trimmed(array: xr.DataArray) -> xr.DataArray:
    """Crop the NaN that pad a computed array's dim, such as `region`, to its upper bound."""
    if plane_of(array) or array.dtype.kind != "f":
        return array
    is_there = array.notnull()
    for dim in array.dims:
        used = np.flatnonzero(is_there.any([other for other in array.dims if other != dim]))
        if dim not in array.coords and used.size:
            array = array.isel({dim: slice(used[-1] + 1)})
    return array


def as_picture(array: xr.DataArray) -> np.ndarray:
    """Convert a computed (row, column, colour) array to 8 bits; padding may have made it float."""
    if array.dtype == np.uint8:
        return array.values
    return eight_bit([array.values], (array.shape[0], array.shape[1]))[0]


def outline(labels: np.ndarray) -> np.ndarray:
    """True where a pixel's label differs from that above it, or to its left."""
    above = np.vstack([labels[:1], labels[:-1]])
    left = np.hstack([labels[:, :1], labels[:, :-1]])
    return (labels != above) | (labels != left)


def labels_of(array: xr.DataArray, dim: str) -> list[str]:
    """A short text for each position along a dim: its coordinate, or else its index."""
    values = array[dim].values.tolist()
    return [f"{value:.4g}" if isinstance(value, float) else str(value) for value in values]
