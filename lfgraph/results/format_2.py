"""Checking the inputs of a record of format 2, which knew its files by their paths and CRCs."""

from collections.abc import Iterable

from lfgraph.files.place import Place
from lfgraph.results.record import Record


def has_changed(record: Record, places: Iterable[Place]) -> bool:
    """Whether a scene's local files are other than `record.sources` says."""
    if not all(Place.at(path).exists() for path in record.sources):
        return True
    for place in places:
        if place.is_local and place.path not in record.sources:
            return True
        for file in place.files_below() if place.is_local else ():
            if (entry := record.sources.get(file.path)) and entry[-1] != _size_and_crc(file):
                return True
    return False


def _size_and_crc(file: Place) -> str:
    import google_crc32c

    crc = google_crc32c.Checksum()
    with file.open() as stream:
        while block := stream.read(2**18):
            crc.update(block)
        return f"{stream.tell()}-{crc.digest().hex()}"
