"""Focal slices in numbered files."""

from collections.abc import Sequence
from itertools import pairwise

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.io.layouts.frame_files import CHOICES
from lfgraph.io.names import numbers
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes import limits, stacks
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import Part


def read(files: Sequence[Place], is_said: bool) -> Part:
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
    has_gaps = gaps and steps.count(1) > len(gaps)
    warnings = (f"the slices skip number {some(gaps)}",) if has_gaps else ()
    frames = picture_frames(pages, "focal_stack")
    if not (is_said or stacks.may_be_a_stack(frames)):
        raise InputError(
            f"{where}: these pictures move or show different scenes, which no focal stack does; "
            f"{CHOICES}."
        )
    return Part({"focal_stack": frames}, notes=notes, warnings=warnings)
