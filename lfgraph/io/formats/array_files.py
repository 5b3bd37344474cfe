"""The numeric variables of `.npy`, HDF5, MATLAB and Zarr. Nothing is ever unpickled."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from lfgraph.files.place import Place
from lfgraph.io.formats import zarr_arrays

_MATLAB_TYPES = {"double": "float64", "single": "float32", "logical": "uint8"} | {
    f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)
}


class Variable(NamedTuple):
    """An array in a file. `shape` is as its author saw it; MATLAB v7.3 stores the axes reversed."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    is_reversed: bool = False


def variables(file: Place) -> list[Variable]:
    """List the numeric arrays in a file from its headers. Only MATLAB structs are loaded."""
    if file.is_folder:
        arrays = zarr_arrays.arrays_in(file).items()
        return [Variable(k, a.shape, _native(a.dtype)) for k, a in arrays if a.dtype.kind in "buif"]
    with file.open() as stream:
        if file.suffix == ".npy":
            major, _ = np.lib.format.read_magic(stream)
            headers = (np.lib.format.read_array_header_1_0, np.lib.format.read_array_header_2_0)
            shape, _, dtype = headers[major > 1](stream)
            return [Variable("the array", shape, _native(dtype))] if dtype.kind in "buif" else []
        if _is_old_matlab(file, stream):
            from scipy.io import whosmat

            listed = whosmat(stream)
            plain = [
                Variable(n, s, np.dtype(_MATLAB_TYPES[k]))
                for n, s, k in listed
                if k in _MATLAB_TYPES
            ]
            # A struct's header does not list its fields, so the struct is loaded.
            fields = (
                item for n, _, k in listed if k == "struct" for item in _fields(stream, n).items()
            )
            return plain + [Variable(name, a.shape, _native(a.dtype)) for name, a in fields]
        import h5py

        found = []

        def visit(name: str, item: Any) -> None:
            if isinstance(item, h5py.Dataset) and item.dtype.kind in "buif" and name[0] != "#":
                if item.size and not (
                    item.is_virtual or item.external or item.id.get_storage_size()
                ):
                    raise OSError(f"{name} has a shape, but no values were ever written to it")
                turned = file.suffix == ".mat"
                shape = item.shape[::-1] if turned else item.shape
                found.append(Variable(name, shape, _native(item.dtype), turned))

        with h5py.File(stream, "r") as root:
            root.visititems(visit)
        return found


@contextmanager
def opened(file: Place, variable: Variable) -> Iterator[Callable[[tuple[slice, ...]], np.ndarray]]:
    """Yield a function that reads the part of the variable given by a tuple of slices."""
    if file.is_folder:
        yield zarr_arrays.array_at(file, variable.name).__getitem__
        return
    with file.open() as stream:
        if file.suffix == ".npy" and file.is_local:
            # Memory-map the file again for each read, so that earlier pages are released.
            yield lambda box: np.array(np.load(file.path, mmap_mode="r")[box])
        elif file.suffix == ".npy":
            yield np.load(stream).__getitem__
        elif _is_old_matlab(file, stream):
            yield _fields(stream, variable.name.partition("/")[0])[variable.name].__getitem__
        else:
            import h5py

            with h5py.File(stream, "r") as root:
                data = root[variable.name]
                yield (lambda box: data[box[::-1]].T) if variable.is_reversed else data.__getitem__


def _fields(stream: Any, name: str) -> dict[str, np.ndarray]:
    """The numeric arrays in one variable of an old MATLAB file, by paths such as "LF/LF"."""
    from scipy.io import loadmat

    stream.seek(0)
    waiting, found = [(name, loadmat(stream, variable_names=[name])[name])], {}
    while waiting:
        path, value = waiting.pop(0)
        if not isinstance(value, np.ndarray):
            continue
        if value.dtype.names and value.size == 1:
            waiting += [(f"{path}/{key}", value[key].item()) for key in value.dtype.names]
        elif value.dtype.kind in "buif":
            found[path] = value
    return found


def _is_old_matlab(file: Place, stream: Any) -> bool:
    from scipy.io.matlab import matfile_version

    return file.suffix == ".mat" and bool(matfile_version(stream)[0] < 2)


def _native(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.uint8) if dtype.kind == "b" else dtype.newbyteorder("=")
