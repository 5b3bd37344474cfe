"""One file: as a whole scene, or in one role of a scene."""

from collections.abc import Callable
from functools import partial

from lfgraph.files.place import Place
from lfgraph.io.capture import Options, capture, refusal
from lfgraph.io.layouts import arrays, focal_stack, lytro, mosaic, stereo
from lfgraph.io.names import ARRAYS, PICTURES, READABLE
from lfgraph.io.pictures import Page, picture_frames
from lfgraph.scenes.dataset import Capture
from lfgraph.scenes.scene import Part

Reader = Callable[[], Part]


def scene_of(file: Place, options: Options, *more: Reader) -> Capture:
    layout, reader = _whole(file, options)
    return capture(file.stem, layout, file.parent, reader, *more)


def in_role(file: Place, role: str, options: Options, picture: Place | None = None) -> Reader:
    """`picture` is the scene's all-in-focus picture, whose size tells how many tiles there are."""
    role = "all_focus" if role == "picture" else role
    if file.suffix in ARRAYS:
        return partial(arrays.read, file, role, options.grid)
    if role == "views" and options.layout not in ("tiles", "macropixels"):
        if options.grid:
            return partial(mosaic.read, file, "tiles", options.grid)
        return partial(mosaic.read_tiles_of, file, picture)
    if role == "focal_stack":
        return _whole(file, Options())[1]
    if (
        role == "views"
        or file.suffix not in PICTURES
        or (role, options.layout) == ("all_focus", "side-by-side")
    ):
        return _whole(file, options)[1]
    return partial(_picture, file, role)


def _picture(file: Place, role: str) -> Part:
    return Part({role: picture_frames([Page(file)], role)})


def _whole(file: Place, options: Options) -> tuple[str, Reader]:
    if file.suffix in ARRAYS:
        return "array file", partial(arrays.read, file, options.series_role, options.grid)
    if file.suffix in (".lfp", ".lfr"):
        return "Lytro file", partial(lytro.read, file)
    if file.suffix == ".mpo":
        return "stereo MPO", partial(stereo.read_mpo, file)
    if file.suffix == ".jps" or options.layout == "side-by-side":
        return "stereo side by side", partial(stereo.read_side_by_side, file)
    if file.suffix not in PICTURES:
        kinds = " ".join(sorted(READABLE))
        return "unknown", refusal(f"{file}: not a kind of file that lfgraph reads ({kinds}).")
    if options.layout in ("tiles", "macropixels") and options.grid:
        return "mosaic of views", partial(mosaic.read, file, options.layout, options.grid)
    if options.grid or options.layout == "views":
        how = "--layout tiles or --layout macropixels, with --grid"
        return "picture file", refusal(f"{file}: for views in one picture, give {how}.")
    return "picture file", partial(focal_stack.read_pages, file)
