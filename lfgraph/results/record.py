"""A scene's record: what a run made of the scene, and from what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

FORMAT = 3
#: Fields of earlier formats that nothing reads.
_RETIRED = ("checks", "calibration")


@dataclass(frozen=True)
class Record:
    """The contents of `records/<scene>.json`.

    Attributes
    ----------
    status
        What the last attempt left. `StatusReader` says what counts now.
    setup, edition, origin, outputs
        Those of the run that last confirmed the results.
    run, undeclared
        The run that computed them, and their nodes that are not declared pure.
    folder, written_in
        Where the scene and the run lay, so that paths can follow a move. A scene that was made
        from arrays has the folder "".
    layout, holds
        How the scene's files were read, and what they hold, in words.
    sources, inputs, reading
        Each input's stamp and checksum, and digests of those and of the options.
    keys
        For each product, a digest of the code and content behind it.
    files, stamps
        Each result's checksum and stamp. A remote store's checksum covers only its metadata and
        sizes.
    writing
        Files that are being put in place, so that a killed run leaves none unaccounted for.
    found
        The job's own fields, such as `cues`, `confidence` or `fold`. In the file they lie beside
        the others.
    error, traceback, cause, failed_in
        The last attempt's failure, and its edition.
    """

    scene: str
    status: Literal["done", "failed", "unfinished"] = "unfinished"
    format: int = FORMAT

    setup: str | None = None
    edition: str | None = None
    origin: str | None = None
    outputs: Sequence[str] = ()
    written_in: str | None = None
    run: str | None = None

    folder: str | None = None
    layout: str | None = None
    holds: str | None = None
    inputs: str | None = None
    reading: str | None = None
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)

    keys: Mapping[str, str] = field(default_factory=dict)
    undeclared: Sequence[str] = ()
    files: Mapping[str, str] = field(default_factory=dict)
    stamps: Mapping[str, str] = field(default_factory=dict)
    writing: Mapping[str, list[str]] | None = None
    notes: Sequence[str] = field(default_factory=list)
    warnings: Sequence[str] = field(default_factory=list)
    seconds: float | None = None
    node_seconds: Mapping[str, float] = field(default_factory=dict)
    found: Mapping[str, Any] = field(default_factory=dict)

    cause: str | None = None
    error: str | None = None
    traceback: str | None = None
    failed_in: str | None = None

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Record":
        """Read a record of any format."""
        own = {name: value for name, value in stored.items() if name in _FIELDS}
        found = {k: v for k, v in stored.items() if k not in own and k not in _RETIRED}
        return cls(**own, found=found)

    def as_dict(self) -> dict[str, Any]:
        """The record as it is stored: one flat dict, without the fields that are None."""
        own = {k: v for k, v in vars(self).items() if v is not None and k != "found"}
        return {**own, **self.found}


_FIELDS = {own.name for own in fields(Record)} - {"found"}
