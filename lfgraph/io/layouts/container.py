"""Read a picture file as its metadata describes it: a picture, depth, a pair, views or slices."""

from dataclasses import replace

from lfgraph.errors import InputError, some
from lfgraph.files.place import Place
from lfgraph.image.depth_values import KINDS
from lfgraph.io.formats.contents import Contents, Depth
from lfgraph.io.glance import glance_at
from lfgraph.io.layouts.frame_files import CHOICES, series_in
from lfgraph.io.layouts.stereo import NAMED_EYES
from lfgraph.io.listing import Options
from lfgraph.io.pictures import Page, contents_of, opened, picture_frames, picture_part
from lfgraph.scenes import resemblance
from lfgraph.scenes.fitting import PLANES
from lfgraph.scenes.frames import Frames
from lfgraph.scenes.roles import channels_of
from lfgraph.scenes.scene import Part, merged

MOST_NAMED = 40  # a render may have hundreds of passes


def read(file: Place, options: Options, with_depth: bool = True) -> Part:
    """Read everything in the file. Pass `with_depth=False` if another file gives the depth."""
    contents = contents_of(file)
    if len(contents.pictures) == 1:
        if options.grid or options.layout == "views":
            how = "--layout tiles or --layout macropixels, with --grid"
            raise InputError(f"{file}: for views in one picture, give {how}.")
        picture = _first(file, contents, "all_focus", with_depth)
        is_grey = contents.header and not contents.header.has_color
        if is_grey and not options.layout and (glance := glance_at(file)).is_map:
            doubt = (
                f"{file.name} looks like a {PLANES.get(glance.role, 'depth map or a mask')}, but "
                "no picture pairs with it, so it is read as a photograph; if it is none, name it "
                "after its picture, as in a_depth.png or a_mask.png, or give --folder ROLE=PATH"
            )
            return merged([picture, Part({}, warnings=(doubt,))])
        return picture
    is_told = options.grid or options.series_role
    if contents.arrangement == "album" and not (is_told or _are_views(file, contents)):
        return _first(file, contents, "all_focus", with_depth)
    frames = picture_frames([Page(file, number) for number in contents.pictures], "views")
    series = _series(file, frames, contents, options)
    return merged([series, _rest(file, contents, with_depth)])


def read_one(file: Place, role: str, with_depth: bool = True) -> Part:
    """Read the file as one picture, depth map or mask of a scene."""
    contents = contents_of(file)
    if role == "depth" and contents.depth:
        return _depth(file, contents.depth)
    if channels_of(role) == 1 and contents.values is not None:
        return picture_part(Page(file, contents.values), role)
    return _first(file, contents, role, with_depth and role == "all_focus")


def left_out(file: Place) -> Part:
    """Notes and warnings on what is left unused when only a file's first picture is read."""
    return _rest(file, _only_first(contents_of(file)), with_depth=False)


def _only_first(contents: Contents) -> Contents:
    first, *others = contents.pictures
    return contents._replace(pictures=[first], others=[*others, *contents.others])


def _first(file: Place, contents: Contents, role: str, with_depth: bool) -> Part:
    picture = picture_part(Page(file, contents.pictures[0]), role, contents.header)
    return merged([picture, _rest(file, _only_first(contents), with_depth)])


def _are_views(file: Place, contents: Contents) -> bool:
    """Whether unlabelled pictures are views: always in an MPO, or if two show one scene."""
    if file.suffix == ".mpo":
        return True
    if len(contents.pictures) != 2 or contents.depth:
        return False
    with opened(file) as images:
        if len({images.header(number)[:2] for number in contents.pictures}) > 1:
            return False
    pair = picture_frames([Page(file, number) for number in contents.pictures], "views")
    return resemblance.are_related(*resemblance.greys(pair, (0, 1)))


def _series(file: Place, frames: Frames, contents: Contents, options: Options) -> Part:
    kind = contents.arrangement
    if options.grid or options.layout == "stack" or kind == "frames":
        return series_in(file, frames, options)
    if kind in ("eyes", "row", "album"):
        cells = tuple((0, index) for index in range(len(frames)))
        if kind == "eyes" or (len(frames) == 2 and file.suffix == ".mpo"):
            notes = ("the left eye is as the file says",)
            return Part({"views": frames}, cells, notes=notes, conventions=NAMED_EYES)
        notes = (f"its {len(frames)} pictures are taken as a row of views, in their order",)
        return Part({"views": frames}, cells, notes=notes)
    if kind == "time":
        doubt = f"{file.name} calls its frames points in time, but they are read as one scene"
        return merged(
            [series_in(file, frames, options), Part({}, warnings=(f"{doubt}; {CHOICES}",))]
        )
    # ImageJ labels any series of pictures as z, so still test for a grid of views.
    try:
        return series_in(file, frames, options)
    except InputError:
        if options.layout == "views":
            raise
    doubt = f"{file.name} calls its frames focal slices, but they move or differ much; {CHOICES}"
    return merged([series_in(file, frames, Options("stack")), Part({}, warnings=(doubt,))])


def _rest(file: Place, contents: Contents, with_depth: bool) -> Part:
    """The embedded depth map, with notes and warnings on everything that is not used."""
    parts, unused = [], list(contents.unused)
    if contents.depth and with_depth:
        parts.append(_depth(file, contents.depth))
    elif contents.depth:
        unused.append("its depth map")
    notes = [f"not used in {file.name}: {some(unused, MOST_NAMED)}"] if unused else []
    warnings = [f"{file.name}: {warning}" for warning in contents.warnings]
    if contents.others:
        used, count = len(contents.pictures), len(contents.pictures) + len(contents.others)
        which = f"{used} of {count} pictures are" if used > 1 else f"first of {count} pictures is"
        warnings.append(f"{file.name}: only the {which} used; --layout pictures takes them all")
    return merged([*parts, Part({}, notes=tuple(notes), warnings=tuple(warnings))])


def _depth(file: Place, depth: Depth) -> Part:
    frames = replace(picture_frames([Page(file, depth.number)], "depth"), scale=depth.scale)
    if depth.near is None:
        return Part({"depth": frames}, notes=depth.notes)
    notes = (f"depth: {KINDS[depth.near]}, as the file says", *depth.notes)
    return Part({"depth": frames}, notes=notes, conventions={"depth": depth.near})
