"""The focal stack inside a Lytro `.lfp` file."""

import json
import math
import struct
from collections.abc import Iterator
from typing import IO, Any

from lfgraph.errors import InputError
from lfgraph.files.place import Place
from lfgraph.io.pictures import Page, decoding, picture_frames
from lfgraph.scenes.scene import Part

SECTION = struct.Struct(">12sI80s")  # tag, length of the payload, "sha1-..."
ALIGNMENT = 16


def read(file: Place) -> Part:
    with decoding(file), file.open() as stream:
        if not stream.read(ALIGNMENT).startswith(b"\x89LFP"):
            raise InputError(f"{file}: not a Lytro file.")
        spans, contents = {}, {}
        for tag, name, start, stop in _sections(stream):
            spans[name] = (start, stop)
            if tag.startswith(b"\x89LFM"):
                stream.seek(start)
                contents = json.loads(stream.read(stop - start))
        entries = list(_entries(contents))
        focus: dict[str, Any] = {
            entry["imageRef"]: entry.get("lambda", entry.get("focus"))
            for entry in entries
            if entry.get("imageRef") in spans and {"lambda", "focus"} & entry.keys()
        }
    if not focus:
        raise InputError(
            f"{file}: it holds {_holds(entries, set(spans))}; export the focal stack or the views "
            "as pictures, with Lytro Desktop or the Light Field Toolbox."
        )
    if not all(isinstance(value, int | float) and math.isfinite(value) for value in focus.values()):
        raise InputError(f"{file}: a slice's focus (lambda) is not a number; the file is damaged.")
    # Lytro's focus parameter, lambda, increases with distance.
    pages = [Page(file, span=spans[name]) for name in sorted(focus, key=focus.__getitem__)][::-1]
    role = "focal_stack" if len(pages) > 1 else "all_focus"
    notes = ["slices are in the order of their recorded focus, far to near"]
    if others := len(spans) - len(focus) - 1:  # one section is the table of contents
        notes.append(f"not used in {file.name}: its other sections ({others}), such as depth")
    return Part({role: picture_frames(pages, role)}, far_first=True, notes=tuple(notes))


def _sections(stream: IO[bytes]) -> Iterator[tuple[bytes, str, int, int]]:
    size, position = stream.seek(0, 2), ALIGNMENT
    while position < size:
        stream.seek(position)
        head = stream.read(SECTION.size)
        if padding := len(head) - len(head.lstrip(b"\0")):
            position += padding
            continue
        tag, length, name = SECTION.unpack(head.ljust(SECTION.size, b"\0"))
        position += SECTION.size + length
        if position > size:
            raise OSError("it is truncated")
        yield tag, name.rstrip(b"\0").decode("ascii"), position - length, position


def _entries(value: Any) -> Iterator[dict[str, Any]]:
    """Every object in the table of contents; its two schemas nest the slices differently."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    for item in value if isinstance(value, list) else ():
        yield from _entries(item)


def _holds(entries: list[dict[str, Any]], sections: set[str]) -> str:
    if any(entry.get("representation") == "h264" for entry in entries):
        return "slices coded as H.264"
    if any(entry.get("imageRef") in sections and "metadataRef" in entry for entry in entries):
        return "raw sensor data"
    if any("depthMap" in entry for entry in entries):
        return "a depth map but no picture"
    return "no picture"
