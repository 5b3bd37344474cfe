"""Saving a cut-out or a picture that `detect` gave."""

from base64 import b64decode

import numpy as np
import xarray as xr

from lfgraph.errors import InputError
from lfgraph.files.place import PathLike, Place
from lfgraph.io.encoding import png


def save_picture(picture: xr.DataArray, path: PathLike) -> None:
    """Write a cut-out or a picture as PNG, with its bit depth, colour profile and resolution.

    Parameters
    ----------
    picture : DataArray (y, x, rgba) or (y, x, channel)
        `cutout`, `picture` or `refocused` of `detect`, or a crop of one, in 8 or 16 bits.
    path : path or URL
        It ends in ".png". A file of that name is replaced.

    Returns
    -------
    None
        The file is written whole, or not at all.

    Examples
    --------
    >>> found = lfgraph.detect(lfgraph.demo_scene(side=64, grid=3), graph="multicue")
    >>> lfgraph.save_picture(found["cutout"], "cutout.png")
    """
    check_is_png(file := Place.at(path))
    file.write(encoded_picture(picture))


def check_is_png(file: Place) -> None:
    if file.suffix.lower() != ".png":
        raise InputError(f"{file}: a cut-out is written as PNG; give a name that ends in .png.")


def encoded_picture(picture: xr.DataArray) -> bytes:
    """The bytes of a PNG file. It reads the attributes, which outlast `encoding` in xarray."""
    is_color = isinstance(picture, xr.DataArray) and picture.shape[2:] in ((3,), (4,))
    if not (is_color and picture.size and picture.dtype in (np.uint8, np.uint16)):
        raise InputError('give an RGB or RGBA DataArray of 8 or 16 bits, such as found["cutout"].')
    profile = b64decode(picture.attrs.get("icc_profile", ""))
    return png(picture.values, icc_profile=profile, dpi=picture.attrs.get("dpi"))
