"""One file: as a whole scene, or in one role of a scene."""

from contextlib import suppress
from dataclasses import replace

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.layouts import arrays, frame_files, lytro, mosaic, phone, stereo
from lfgraph.io.listing import MOSAICS, Options, Search, refusal, source
from lfgraph.io.names import ARRAYS, HEIF, PICTURES, READABLE
from lfgraph.io.pictures import Page, opened, pages_of, picture_part
from lfgraph.scenes.dataset import Source
from lfgraph.scenes.scene import Part, merged


def add(file: Place, search: Search, *more: Source) -> None:
    """With `--layout pictures`, each of a file's frames is a scene."""
    count = _count_frames(file) if search.options.layout == "pictures" else 1
    if count > 1:
        for index in range(count):
            name = f"{file.stem}_{index:0{len(str(count - 1))}}"
            search.add(
                name, "frame of a file", file.parent, source("all_focus", _frame, file, index)
            )
    else:
        layout, whole = _whole(file, search.options)
        search.add(file.stem, layout, file.parent, whole, *more)


def in_role(
    file: Place, role: str, options: Options, picture: Place | None = None, is_alone: bool = False
) -> Source:
    """`picture` is the scene's all-in-focus picture, whose size tells how many tiles there are.

    `is_alone` says that the scene has no views or stack in other files.
    """
    role = "all_focus" if role == "picture" else role
    if file.suffix in ARRAYS:
        return source(role, arrays.read, file, role, options)
    if role == "views" and options.layout not in MOSAICS and not mosaic.QUILT.search(file.stem):
        return source(role, mosaic.read_either, file, options.grid, picture)
    if role == "focal_stack":
        return _whole(file, Options("stack"))[1]
    is_more = role == "all_focus" and (options.layout == "side-by-side" or file.suffix in HEIF)
    if role == "views" or file.suffix not in PICTURES or is_more:
        return _whole(file, options)[1]
    if role == "all_focus" and is_alone:
        return source(role, _lone_picture, file, options)
    return source(role, _picture, file, role)


def _whole(file: Place, options: Options) -> tuple[str, Source]:
    if file.suffix in ARRAYS:
        return "array file", source(None, arrays.read, file, options.series_role, options)
    if file.suffix in (".lfp", ".lfr"):
        return "Lytro file", source(None, lytro.read, file)
    if file.suffix == ".mpo":
        return "stereo MPO", source(None, stereo.read_mpo, file)
    if file.suffix == ".jps" or options.layout == "side-by-side":
        return "stereo side by side", source(None, stereo.read_side_by_side, file)
    if file.suffix not in PICTURES:
        kinds = " ".join(sorted(READABLE))
        return "unknown", refusal(f"{file}: not a kind of file that lfgraph reads ({kinds}).", file)
    if quilt := mosaic.QUILT.search(file.stem):
        return "quilt", source(None, mosaic.read, file, "quilt", (int(quilt[2]), int(quilt[1])))
    if options.layout in MOSAICS:
        return "mosaic of views", source("views", mosaic.read, file, options.layout, options.grid)
    if file.suffix in HEIF:
        return "phone photo", source(None, phone.read, file)
    if file.suffix == ".exr":
        return "picture file", source(None, _rendered, file)
    return "picture file", source(None, frame_files.read_pages, file, options)


def _lone_picture(file: Place, options: Options) -> Part:
    """Beside its mask or its depth, a file of many frames is the stack that it is without them."""
    with suppress(InputError):
        if len(pages_of(file)) > 1:
            return frame_files.read_pages(file, options)
    return _picture(file, "all_focus")


def _picture(file: Place, role: str) -> Part:
    part = picture_part(Page(file), role)
    if (count := len(pages_of(file))) > 1:
        return replace(part, warnings=(f"only the first of {count} pages of {file.name} is used",))
    return part


def _rendered(file: Place) -> Part:
    with opened(file) as exr:
        roles = ("all_focus", "depth") if getattr(exr, "has_both", False) else ("all_focus",)
    return merged([picture_part(Page(file), role) for role in roles])


def _count_frames(file: Place) -> int:
    try:
        return len(arrays.frames_in(file) if file.suffix in ARRAYS else pages_of(file))
    except InputError:  # it fails by itself, when its turn comes
        return 1


def _frame(file: Place, index: int) -> Part:
    if file.suffix in ARRAYS:
        return Part({"all_focus": arrays.frames_in(file)[[index]]})
    return picture_part(Page(file, index), "all_focus")
