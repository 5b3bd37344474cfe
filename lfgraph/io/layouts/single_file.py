"""One file: as a whole scene, or in one role of a scene."""

from contextlib import suppress

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import arrays, container, lytro, mosaic, stereo
from lfgraph.io.listing import MOSAICS, Options, Search, refusal, remarked, source
from lfgraph.io.names import ARRAYS, HEIF, PICTURES, READABLE
from lfgraph.io.pictures import pages_of, picture_part
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.scene import Part, merged


def add(file: Place, search: Search, *more: Source, remark: Part | None = None) -> None:
    if not add_frames(file, file.stem, search):
        with_depth = all(other.role != "depth" for other in more)
        layout, whole = _whole(file, search.options, with_depth)
        whole = whole if remark is None else remarked(whole, remark)
        search.add(file.stem, layout, file.parent, whole, *more)


def add_frames(file: Place, name: str, search: Search) -> bool:
    """Add a scene for each frame of a file, if its arrays or the user say so; True if added."""
    count, read = 1, arrays.read_scene
    may_hold_many = file.suffix in ARRAYS - {".npy"} and not search.options.series_role
    if may_hold_many and search.settled(file.suffix, lambda: arrays.count_scenes(file) > 1):
        count = arrays.count_scenes(file)
    if count == 1 and search.options.layout == "pictures":
        count, read = _count_frames(file), _frame
    for index in range(count if count > 1 else 0):
        frame = source("all_focus" if read is _frame else None, read, file, index)
        search.add(f"{name}_{index:0{len(str(count - 1))}}", "frame of a file", file.parent, frame)
    return count > 1


def in_role(
    file: Place,
    role: str,
    options: Options,
    picture: Place | None = None,
    is_alone: bool = False,
    has_depth: bool = False,
) -> Source:
    """The source that reads a file in one role of a scene.

    `picture` is the scene's all-in-focus picture, whose size gives the number of tiles in a mosaic.
    `is_alone` means that the scene has no views or stack in other files. `has_depth` means that it
    has a separate depth file, which replaces any depth map embedded in this one.
    """
    if file.suffix in ARRAYS:
        return source(role, arrays.read, file, role, options)
    is_named = mosaic.QUILT.search(file.stem) or mosaic.LENSLETS.search(file.stem)
    if role == "views" and options.layout not in MOSAICS and not is_named:
        return source(role, mosaic.read_either, file, options.grid, picture)
    if role == "focal_stack":
        return _whole(file, Options("stack"))[1]
    is_pair = role == "all_focus" and options.layout == "side-by-side"
    is_mosaic = role == "all_focus" and is_alone and is_named
    if role == "views" or file.suffix not in PICTURES or is_pair or is_mosaic:
        return _whole(file, options, not has_depth)[1]
    if role == "all_focus" and (is_alone or file.suffix in HEIF):
        return source(role, _lone_picture, file, options, not has_depth)
    return source(role, container.read_one, file, role, not has_depth)


def _whole(file: Place, options: Options, with_depth: bool = True) -> tuple[str, Source]:
    if file.suffix in ARRAYS:
        return "array file", source(None, arrays.read, file, options.series_role, options)
    if file.suffix in (".lfp", ".lfr"):
        return "Lytro file", source(None, lytro.read, file)
    if file.suffix == ".mpo":
        return "stereo MPO", source(None, container.read, file, options, with_depth)
    if stereo.is_side_by_side(file) or options.layout == "side-by-side":
        return "stereo side by side", source(None, stereo.read_side_by_side, file)
    if file.suffix not in PICTURES:
        kinds = " ".join(sorted(READABLE))
        return "unknown", refusal(f"{file}: not a kind of file that lfgraph reads ({kinds}).", file)
    if mosaic.QUILT.search(file.stem):
        return "quilt", source(None, mosaic.read_quilt, file)
    if options.layout in MOSAICS:
        return "mosaic of views", source("views", mosaic.read, file, options.layout, options.grid)
    if mosaic.LENSLETS.search(file.stem) and not options.layout:
        return "lenslet picture", source(None, _lenslets, file, options)
    layout = "phone photo" if file.suffix in HEIF else "picture file"
    return layout, source(None, container.read, file, options, with_depth)


def _lenslets(file: Place, options: Options) -> Part:
    """Read a picture that is named as a lenslet image: as views, if it shows its macro-pixels."""
    if grid := options.grid or mosaic.lenslet_grid(file):
        return mosaic.read(file, "macropixels", grid)
    doubt = "it shows no lenslets; if it holds views, give --layout macropixels --grid ROWSxCOLUMNS"
    return merged([container.read(file, options), Part({}, warnings=(doubt,))])


def _lone_picture(file: Place, options: Options, with_depth: bool) -> Part:
    """Read a multi-frame file as it would be without a mask or depth; failing that, one picture."""
    with suppress(InputError):
        return container.read(file, options, with_depth)
    return container.read_one(file, "all_focus", with_depth)


def _is_array(file: Place) -> bool:
    return file.is_folder or file.suffix in ARRAYS  # such a folder is a Zarr store


def _count_frames(file: Place) -> int:
    try:
        return len(arrays.frames_in(file) if _is_array(file) else pages_of(file))
    except InputError:  # a damaged file is reported when it is read
        return 1


def _frame(file: Place, index: int) -> Part:
    if _is_array(file):
        return Part({"all_focus": arrays.frames_in(file)[[index]]})
    return picture_part(pages_of(file)[index], "all_focus")
