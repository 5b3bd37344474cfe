"""Focal slices in numbered files, or as the pages of one TIFF or GIF."""

from collections.abc import Sequence
from itertools import pairwise

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.names import numbers
from lfgraph.io.pictures import Page, pages_of, picture_frames
from lfgraph.scenes import limits
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Part


def read(files: Sequence[Place]) -> Part:
    where = f"{files[0].parent}/"
    limits.check_slices(where, len(files))
    stems = [folded(file.stem) for file in files]
    if len(set(stems)) < len(stems):
        twice = max(stems, key=stems.count)
        raise InputError(f"{where}: two files hold the slice {twice}; keep one of them.")
    pages = [Page(file) for file in sorted(files, key=lambda file: numbers(file.stem))]
    notes = ("slices are in the order of the numbers in their names",)
    last = [(numbers(page.file.stem) or [0])[-1] for page in pages]
    steps = [after - before for before, after in pairwise(last)]
    gaps = [f"{before + 1:g}" for before, step in zip(last, steps, strict=False) if step > 1]
    warnings = (
        (f"the slices skip number {some(gaps)}",) if gaps and steps.count(1) > len(gaps) else ()
    )
    return Part(
        {"focal_stack": picture_frames(pages, "focal_stack")}, notes=notes, warnings=warnings
    )


def read_pages(file: Place) -> Part:
    """A stack if the file has several pages, and otherwise a picture."""
    pages = pages_of(file)
    limits.check_slices(str(file), len(pages))
    role = "focal_stack" if len(pages) > 1 else "all_focus"
    return Part({role: picture_frames(pages, role)})
