"""Give unique names to scenes whose names collide."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from lfgraph.errors import some
from lfgraph.io.glance import Glance, glance_at
from lfgraph.io.listing import refusal
from lfgraph.scenes.dataset import Capture, Source
from lfgraph.scenes.pairing import folded
from lfgraph.scenes.scene import have_one_shape


def with_unique_names(captures: Sequence[Capture]) -> list[Capture]:
    """Rename colliding scenes by adding the folder names or extensions that distinguish them."""
    captures = list(captures)
    for indices in _namesakes(captures):
        folders = [captures[index].folder.split("/") for index in indices]
        shared = set.intersection(*map(set, folders))
        for index, folder in zip(indices, folders, strict=True):
            words = [word for word in folder if word and word not in shared]
            found = captures[index]
            captures[index] = replace(found, name="_".join([*words, found.name]))
    for indices in _namesakes(captures):
        for index, found in zip(indices, _by_ending([captures[i] for i in indices]), strict=True):
            captures[index] = found

    unique: dict[str, Capture] = {}
    for found in captures:
        name = unicodedata.normalize("NFC", found.name)
        if folded(name) in unique:
            message = (
                f"{found.folder or 'the input'}: two scenes are named {name}; if one is a mask "
                f"or depth, name it {name}_mask or {name}_depth, or move it to GT/ or depth/."
            )
            if (other := unique[folded(name)].name) != name:
                message = (
                    f"{found.folder or 'the input'}: the names {other} and {name} differ only in "
                    "case, so their results would be one file on many disks; rename one."
                )
            found = replace(found, sources=(refusal(message, *found.places()),))
        unique[folded(name)] = found if name == found.name else replace(found, name=name)
    return list(unique.values())


def _namesakes(captures: Sequence[Capture]) -> list[list[int]]:
    by_name = defaultdict(list)
    for index, found in enumerate(captures):
        by_name[folded(found.name)].append(index)
    return [indices for indices in by_name.values() if len(indices) > 1]


def _by_ending(captures: list[Capture]) -> list[Capture]:
    """`a.jpg` and `a.png` become `a_jpg` and `a_png`, unless one may be a mask or a depth map."""
    files = [_picture_of(found).places for found in captures]
    if any(len(own) != 1 for own in files) or len({own[0].suffix for own in files}) < len(files):
        return captures
    first, *others = glances = [glance_at(file) for (file,) in files]
    if any(one.role != first.role and have_one_shape(one.shape, first.shape) for one in others):
        return captures
    return [
        replace(_with_own_partners(found, own, glances), name=f"{found.name}_{file.suffix[1:]}")
        for found, (file,), own in zip(captures, files, glances, strict=True)
    ]


def _picture_of(found: Capture) -> Source:
    return next((one for one in found.sources if one.role == "all_focus"), found.sources[0])


def _with_own_partners(found: Capture, own: Glance, glances: list[Glance]) -> Capture:
    """Keep a shared mask or depth map only if this is the one picture that matches its shape."""
    kept, doubtful = [picture := _picture_of(found)], []
    for partner in (one for one in found.sources if one is not picture):
        shape = glance_at(partner.places[0]).shape
        fitting = [one for one in glances if have_one_shape(one.shape, shape)]
        if len(fitting) != 1:
            doubtful.append(str(partner.places[0]))
        elif fitting[0] is own:
            kept.append(partner)
    warnings = list(found.warnings)
    if doubtful:
        warnings.append(
            f"another picture has its name, so {some(doubtful)} is not used; rename one"
        )
    return replace(found, sources=tuple(kept), warnings=tuple(warnings))
