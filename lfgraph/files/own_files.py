"""Single files that a command writes, such as a sheet or a report.

A hidden folder beside them holds their checksums. So we replace only what is still as we wrote it,
and never take it for a scene.
"""

import hashlib
from collections.abc import Iterable

from lfgraph.errors import InputError
from lfgraph.files.place import Place

LEDGER = ".lfgraph"


def checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def is_own(file: Place) -> bool:
    try:
        written = _entry(file).read().decode().split()
        return file.checksum() in written
    except (FileNotFoundError, IsADirectoryError):
        return False


def check_writable(file: Place, reads: Iterable[Place] = ()) -> None:
    """Raise unless the file is absent, or is ours and not among what the command reads."""
    if not file.exists():
        return
    if any(read.real == file.real for read in reads):
        raise InputError(f"{file} is read by this command; choose another --out.")
    if not is_own(file):
        raise InputError(
            f"{file} was not written by lfgraph, or has been changed since; "
            "move it away, or choose another --out."
        )


def write_own(file: Place, data: bytes, reads: Iterable[Place] = ()) -> None:
    check_writable(file, reads)
    # The entry comes first and names both versions, so a kill in between costs nothing.
    versions = [checksum(data), *([file.checksum()] if file.exists() else [])]
    _entry(file).write("\n".join(versions).encode())
    file.write(data)


def remove_own(file: Place) -> None:
    """Delete a file if it is still as we wrote it."""
    if is_own(file):
        file.remove()
        _entry(file).remove()


def _entry(file: Place) -> Place:
    return file.parent / LEDGER / file.name
