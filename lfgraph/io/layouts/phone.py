"""HEIC files: a picture, a portrait with its depth map, or a spatial photo with two eyes."""

from lfgraph.files.place import Place
from lfgraph.image.depth_values import KINDS
from lfgraph.io import resemblance
from lfgraph.io.layouts.stereo import GRID
from lfgraph.io.pictures import Page, opened, picture_frames, picture_part
from lfgraph.scenes.scene import Part, merged


def read(file: Place) -> Part:
    with opened(file) as heif:
        eyes, depth = getattr(heif, "eyes", None), getattr(heif, "depth", None)
        count, are_twins = len(heif), len(heif) == 2 and heif.header(0) == heif.header(1)
    if eyes or are_twins:
        pair = picture_frames([Page(file, number) for number in eyes or (0, 1)], "views")
        if eyes or resemblance.are_related(*resemblance.greys(pair, (0, 1))):
            which = "as the file says" if eyes else "taken to be the first"
            return Part({"views": pair}, GRID, notes=(f"a spatial photo; the left eye is {which}",))
    parts = [picture_part(Page(file), "all_focus")]
    if count > 1:
        others = f"only the first of {count} pictures is used; --layout pictures takes them all"
        parts.append(Part({}, warnings=(others,)))
    if depth:
        number, near = depth
        parts.append(picture_part(Page(file, number), "depth"))
        if near:
            notes = (f"depth: {KINDS[near]}, as the file says",)
            parts.append(Part({}, conventions={"depth": near}, notes=notes))
    return merged(parts)
