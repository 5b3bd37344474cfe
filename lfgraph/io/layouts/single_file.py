"""One file: as a whole scene, or in one role of a scene."""

from contextlib import suppress

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import arrays, container, lytro, mosaic, stereo
from lfgraph.io.listing import MOSAICS, Options, Search, refusal, source
from lfgraph.io.names import ARRAYS, HEIF, PICTURES, READABLE
from lfgraph.io.pictures import pages_of, picture_part
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.scene import Part


def add(file: Place, search: Search, *more: Source) -> None:
    if not add_frames(file, file.stem, search):
        with_depth = all(other.role != "depth" for other in more)
        layout, whole = _whole(file, search.options, with_depth)
        search.add(file.stem, layout, file.parent, whole, *more)


def add_frames(file: Place, name: str, search: Search) -> bool:
    """With `--layout pictures`, add each frame of a multi-frame file as a scene; True if added."""
    count = _count_frames(file) if search.options.layout == "pictures" else 1
    if count == 1:
        return False
    for index in range(count):
        frame = source("all_focus", _frame, file, index)
        search.add(f"{name}_{index:0{len(str(count - 1))}}", "frame of a file", file.parent, frame)
    return True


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
    if role == "views" and options.layout not in MOSAICS and not mosaic.QUILT.search(file.stem):
        return source(role, mosaic.read_either, file, options.grid, picture)
    if role == "focal_stack":
        return _whole(file, Options("stack"))[1]
    is_pair = role == "all_focus" and options.layout == "side-by-side"
    if role == "views" or file.suffix not in PICTURES or is_pair:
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
    layout = "phone photo" if file.suffix in HEIF else "picture file"
    return layout, source(None, container.read, file, options, with_depth)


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
