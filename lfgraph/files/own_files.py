"""Safe writes, which replace only files that lfgraph wrote and that are unchanged since.

Such files are recognised by a list of their checksums. A scene's record holds that list for its
results, and a hidden folder holds it for single files such as a sheet or a report.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress

from lfgraph.errors import InputError
from lfgraph.files.place import Place

LEDGER = ".lfgraph"
ALTERED = "altered"  # the folder for results that someone changed after we wrote them
ANY_STORE = "store"  # run folders of format 1 have this in place of a store's checksum
#: A file's bytes, or a function that writes a store at a place.
Contents = bytes | Callable[[Place], None]
#: For each path, every checksum that we may have left there.
Owned = dict[str, list[str]]


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def checksum_at(place: Place, is_store: bool = False) -> str:
    """The checksum of a file or a store. It is empty if nothing is there.

    A store's has two parts: one of its metadata and file sizes and, after a colon, one of its
    content. A remote store has only the first, since the second would need a download.
    """
    if not is_store and place.suffix != ".zarr":
        with suppress(FileNotFoundError):
            return place.content
        return ""
    if not (files := [file for file in place.files_below() if not file.is_hidden]):
        return ""
    root = (place / "zarr.json").read() if place / "zarr.json" in files else b""
    sizes = [(file.path.removeprefix(place.path), file.size) for file in files]
    outline = checksum(root + repr(sizes).encode())
    if not place.is_local:
        return outline
    with suppress(FileNotFoundError):  # another run is replacing it
        return f"{outline}:{checksum(''.join(file.content for file in files).encode())}"
    return ""


def agrees(found: str, written: str) -> bool:
    """Whether two checksums agree, in the parts that both have."""
    parts = zip(found.split(":"), written.split(":"), strict=False)
    return written == ANY_STORE or all(one == other for one, other in parts)


def mark_of(place: Place) -> str:
    """A stamp without its path, which is the same after the file's folder has been moved."""
    return place.stamp.rpartition("@")[2]


def replace_files(
    root: Place,
    files: Mapping[str, Contents],
    owned: Callable[[], Owned],
    announce: Callable[[Owned], None],
    kept: Collection[str] = (),
) -> tuple[dict[str, str], list[str]]:
    """Put files in place of the owned ones, and give their checksums and a list of notes.

    `announce` stores the old and the new checksums before any file moves, so a kill loses nothing.
    A file that someone has altered is set aside. Other owned files are removed, unless `kept`.
    """
    with ExitStack() as stack:
        staged = {path: stack.enter_context((root / path).staging()) for path in files}
        sums = {path: _staged(contents, staged[path]) for path, contents in files.items()}
        # Read the files first: a concurrent run announces its checksums before it writes.
        present = {path: checksum_at(root / path) for path in files}
        ours = owned()
        dropped = ours.keys() - files.keys() - set(kept)
        present |= {path: checksum_at(root / path) for path in dropped}
        changed = {
            path: found
            for path, found in present.items()
            if found not in ("", sums.get(path))
            and not any(agrees(found, written) for written in ours.get(path, ()))
        }
        for path in changed.keys() - ours.keys():
            raise InputError(f"{root / path} was not written by lfgraph; move it away.")
        announce(ours | {path: [*ours.get(path, ()), sums[path]] for path in files})
        notes = [set_aside(root, path) for path in changed]
        for path in files:
            (root / path).take_over(staged[path])
    for path in dropped:
        (root / path).remove()
    return sums, notes


def _staged(contents: Contents, place: Place) -> str:
    if isinstance(contents, bytes):
        place.write_directly(contents)
        return checksum(contents)
    contents(place)
    return checksum_at(place, is_store=True)


def set_aside(root: Place, path: str) -> str:
    target = f"{ALTERED}/{checksum_at(root / path)[-8:]}/{path}"
    (root / target).take_over(root / path)
    return f"{path} had been altered; that version is kept as {target}"


def is_own(file: Place) -> bool:
    with suppress(FileNotFoundError, IsADirectoryError):
        written = _entry(file).read().decode().split()
        return checksum_at(file) in written
    return False


def check_not_read(file: Place, reads: Iterable[Place]) -> None:
    if file.exists() and any(read.real == file.real for read in reads):
        raise InputError(f"{file} is read by this command; choose another --out.")


def check_writable(file: Place, reads: Iterable[Place] = ()) -> None:
    """Raise unless a single file is absent, or is ours and not among what the command reads."""
    check_not_read(file, reads)
    if file.exists() and not is_own(file):
        raise InputError(
            f"{file} was not written by lfgraph, or has been changed since; "
            "move it away, or choose another --out."
        )


def write_own(file: Place, data: bytes, reads: Iterable[Place] = ()) -> None:
    check_writable(file, reads)
    try:
        replace_files(
            file.parent,
            {file.name: data},
            lambda: {file.name: [checksum_at(file)]},
            lambda owned: _entry(file).write("\n".join(owned[file.name]).encode()),
        )
    except OSError as error:  # its own message names no file, or a temporary one
        raise InputError(f"{file} cannot be written: {error.strerror or error}.") from error


def remove_own(file: Place) -> None:
    """Delete a single file if it is still as we wrote it."""
    if is_own(file):
        file.remove()
        _entry(file).remove()


def _entry(file: Place) -> Place:
    return file.parent / LEDGER / file.name
