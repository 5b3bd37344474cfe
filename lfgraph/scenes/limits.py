"""The largest and smallest inputs that are accepted. All are checked from headers alone."""

from lfgraph.errors import InputError

MIN_SIDE = 16
MAX_PIXELS = 200_000_000
MAX_VIEW_SIDE = 32_766  # px; the most that OpenCV warps
MAX_VIEW_ASPECT = 100  # a narrower view is under 4 px across at the working size
MAX_GRID_SIDE = 33
MAX_SLICES = 256
MAX_BYTES = 16 * 2**30
MAX_NAME_BYTES = 250  # file systems allow 255, and a record adds ".json"


def check_picture(what: object, height: int, width: int) -> None:
    if min(height, width) < MIN_SIDE:
        raise InputError(f"{what}: {width}x{height} px is under the limit of {MIN_SIDE} px a side.")
    if height * width > MAX_PIXELS:
        raise InputError(
            f"{what}: {width}x{height} px is over the limit of {MAX_PIXELS // 10**6} megapixels."
        )


def check_view(what: str, height: int, width: int) -> None:
    if max(height, width) > min(MAX_VIEW_SIDE, MAX_VIEW_ASPECT * min(height, width)):
        raise InputError(
            f"{what}: views of {width}x{height} px are too long to be matched; the limit is "
            f"{MAX_VIEW_SIDE} px, and {MAX_VIEW_ASPECT} times their short side."
        )


def check_grid(what: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_GRID_SIDE**2:
        limit = f"{MAX_GRID_SIDE}x{MAX_GRID_SIDE}, or {MAX_GRID_SIDE**2} in all"
        raise InputError(f"{what}: {rows}x{columns} views are over the limit of {limit}.")


def check_slices(what: str, count: int) -> None:
    if count > MAX_SLICES:
        raise InputError(f"{what}: {count} slices are over the limit of {MAX_SLICES}.")


def check_bytes(what: str, decoded: int) -> None:
    if decoded > MAX_BYTES:
        raise InputError(
            f"{what}: {decoded / 2**30:.1f} GiB decoded is over the limit of "
            f"{MAX_BYTES // 2**30} GiB a scene."
        )


def check_name(name: str) -> None:
    if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise InputError(f"{name}: the name is over the limit of {MAX_NAME_BYTES} bytes.")
