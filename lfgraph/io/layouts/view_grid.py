"""Views in files that are numbered with two indices, or with one."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.listing import Options
from lfgraph.io.names import numbers
from lfgraph.io.pictures import Page, picture_frames, sampled_frames
from lfgraph.scenes import limits, resemblance
from lfgraph.scenes.scene import Part

Cell = tuple[int, int]
LONGEST_ROW = 11  # with one index, more views than this could also be a cross


def read(files: Sequence[Place], options: Options) -> Part:
    where = f"{files[0].parent}/"
    if (cells := two_indices(files)) is not None:
        how = "two indices"
    else:
        cells, how = _one_index(where, files, options.grid), "one index, row by row"
    grid = _normalized(where, cells)
    order = sorted(range(len(files)), key=grid.__getitem__)
    frames = picture_frames([Page(files[index]) for index in order], "views")
    side = math.isqrt(len(files))
    is_by_count = how != "two indices" and not options.grid and max(grid) == (side - 1, side - 1)
    if (
        is_by_count
        and side**2 == len(files)
        and resemblance.parallax_fits(frames, sorted(grid)) is False
    ):
        raise InputError(
            f"{where}: the parallax of these {len(files)} views does not fit a {side}x{side} "
            "grid, so the set is incomplete, or not in rows; add the missing views, "
            "or give --grid ROWSxCOLUMNS."
        )
    return Part({"views": frames}, tuple(sorted(grid)), notes=(f"views are named with {how}",))


def two_indices(files: Sequence[Place]) -> list[Cell] | None:
    """Each file's (row, column): the two numbers in the names that best fill a grid, or None."""
    fields = [field for field in _fields(files) if len(set(field)) < len(files)]
    varying = [field for field in fields if len(set(field)) > 1]
    best, cells = 0.5, None
    for rows, columns in combinations(varying, 2):
        pairs = list(zip(rows, columns, strict=True))
        distinct = len(set(pairs))
        on_cross = max(map(rows.count, set(rows))) + max(map(columns.count, set(columns))) - 1
        fill = distinct / (len(_steps(rows)) * len(_steps(columns)))
        if on_cross == distinct:  # a cross is accepted, though it fills little of its grid
            fill = max(fill, 0.6)
        if fill > best and distinct > 0.9 * len(files):
            best, cells = fill, pairs
    return cells


def moves_as_a_square(files: Sequence[Place]) -> bool:
    side = math.isqrt(len(files))
    return bool(moves_as_a_grid(files, [divmod(n, side) for n in range(len(files))]))


def moves_as_a_grid(files: Sequence[Place], cells: Sequence[Cell]) -> bool | None:
    return resemblance.parallax_fits(sampled_frames([*map(Page, files)], "views"), cells)


def is_middle_row(files: Sequence[Place]) -> bool:
    """Whether the names are those of one line through the centre of a grid."""
    fields = _fields(files)
    moving = [field for field in fields if len(set(field)) > 1]
    if len(moving) != 1 or len(files) < 3:
        return False
    middle = (min(moving[0]) + max(moving[0])) / 2
    return any(len(set(f)) == 1 and abs(f[0] - middle) <= 0.5 for f in fields[-2:])


def _fields(files: Sequence[Place]) -> list[list[int]]:
    columns = zip(*(numbers(file.stem) for file in files), strict=False)
    return [list(map(int, field)) for field in columns if all(n.is_integer() for n in field)]


def _steps(values: Sequence[int]) -> range:
    return range(min(values), max(values) + 1, math.gcd(*(v - min(values) for v in values)) or 1)


def _one_index(where: str, files: Sequence[Place], grid: Cell | None) -> list[Cell]:
    running = [field for field in _fields(files) if len(set(field)) == len(files)]
    if not running:
        raise InputError(f"{where}: the file names do not give each view its own number.")
    index, count = running[-1], len(files)
    first = 0 if min(index) == 0 else 1
    span = max(index) - min(index) + 1
    for base in (10, 100) if span > count else ():  # 11 to 55: two indices, written as one
        cells = [divmod(number, base) for number in index]
        rows, columns = {row for row, _ in cells}, {column for _, column in cells}
        if len(rows) ** 2 == len(columns) ** 2 == count:
            return cells
    if grid:
        size = grid[0] * grid[1]
        first = min(index) if span == size else first
        if max(index) - first >= size or (span == count and count not in (size, grid[1])):
            raise InputError(
                f"{where}: {count} views numbered {min(index)} to {max(index)} "
                f"do not fill a {grid[0]}x{grid[1]} grid."
            )
        return [divmod(number - first, grid[1]) for number in index]
    if is_middle_row(files):
        return [(0, number) for number in index]
    for side in range(3, limits.MAX_GRID_SIDE + 1, 2):  # the middle row or cross of a larger grid
        for start in (0, 1):
            cells = [divmod(number - start, side) for number in index]
            row = {(side // 2, column) for column in range(side)}
            if set(cells) in (row, row | {cell[::-1] for cell in row}):
                return cells
    side = math.isqrt(span)
    if side**2 == span and (side > 4 or "cam" in files[0].stem.lower()):
        return [divmod(number - min(index), side) for number in index]
    if span <= LONGEST_ROW and (side**2 != span) and (span % 2 or span == 2):
        return [(0, number) for number in index]
    raise InputError(
        f"{where}: {count} views with one index do not say what grid they form, or some are "
        "missing; give it with --grid ROWSxCOLUMNS."
    )


def _normalized(where: str, cells: list[Cell]) -> list[Cell]:
    """Renumber the cells from 0, and check that they form a complete grid or cross."""
    rows, columns = (_steps(axis) for axis in np.transpose(cells).tolist())
    limits.check_grid(where, len(rows), len(columns))
    if len(set(cells)) < len(cells):
        row, column = next(cell for cell in cells if cells.count(cell) > 1)
        raise InputError(f"{where}: two files hold the view at row {row}, column {column}.")
    whole = {(row, column) for row in rows for column in columns}
    middle = max(whole, key=lambda c: sum((c[0] == r) + (c[1] == k) for r, k in cells))
    cross = {cell for cell in whole if middle[0] == cell[0] or middle[1] == cell[1]}
    is_cross = set(cells) <= cross and min(len(rows), len(columns)) > 2
    if missing := sorted((cross if is_cross else whole) - set(cells)):
        named = some((f"row {row}, column {column}" for row, column in missing), 3)
        raise InputError(
            f"{where}: {len(cells)} views do not fill a {len(rows)}x{len(columns)} "
            f"{'cross' if is_cross else 'grid'}; {named} {'are' if missing[1:] else 'is'} missing."
        )
    return [(rows.index(row), columns.index(column)) for row, column in cells]
