"""A path on any fsspec file system."""

import os
import posixpath
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from lfgraph.core.errors import InputError

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Place:
    """A file or folder. No method reads its name as a pattern.

    `stamp` is the size with the modification time or ETag, where the place was listed.
    """

    fs: Any
    path: str
    is_folder: bool = field(default=False, compare=False)
    stamp: str = field(default="", compare=False)

    @classmethod
    def at(cls, where: "PathLike | Place") -> "Place":
        if isinstance(where, Place):
            return where
        try:
            # Another process may write at any time, so listings are never remembered.
            fs, path = fsspec.url_to_fs(os.fspath(where), use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise InputError(f"{where}: {error}") from error
        if isinstance(fs, LocalFileSystem):
            path = posixpath.normpath(path)
        return cls(fs, path.rstrip("/") or "/")

    def __truediv__(self, name: str) -> "Place":
        return Place(self.fs, posixpath.join(self.path, name))

    def __str__(self) -> str:
        return self.path if self.is_local else str(self.fs.unstrip_protocol(self.path))

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def parent(self) -> "Place":
        return Place(self.fs, posixpath.dirname(self.path), is_folder=True)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def stem(self) -> str:
        return self.name if self.is_folder else posixpath.splitext(self.name)[0]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @property
    def fingerprint(self) -> str:
        return f"{self}@{self.stamp}"

    def exists(self) -> bool:
        return bool(self.fs.exists(self.path))

    def stat(self) -> "Place":
        """The same place, with its kind and stamp."""
        try:
            return self._described(self.path, self.fs.info(self.path))
        except FileNotFoundError:
            raise InputError(f"{self}: no such file or folder.") from None

    def children(self) -> list["Place"]:
        """What a folder holds, without hidden entries. A missing folder holds nothing."""
        try:
            listed = self.fs.ls(self.path, detail=True)
        except FileNotFoundError:
            return []
        found = [self._described(info["name"].rstrip("/"), info) for info in listed]
        return [
            p for p in found if p.path != self.path and not p.name.startswith((".", "__MACOSX"))
        ]

    def files_below(self) -> list["Place"]:
        found = self.fs.find(self.path, detail=True)
        return [self._described(path, info) for path, info in sorted(found.items())]

    def open(self) -> IO[bytes]:
        return self.fs.open(self.path, "rb", block_size=2**18)

    def read(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    def write(self, data: bytes) -> None:
        """Write all of a file, or none of it."""
        if not self.is_local:
            self.fs.pipe_file(self.path, data)  # an object appears whole
            return
        os.makedirs(self.parent.path, exist_ok=True)
        with self.staging() as staged:
            with open(staged.path, "wb") as file:
                file.write(data)
            os.replace(staged.path, self.path)

    @contextmanager
    def staging(self) -> Iterator["Place"]:
        """A hidden place beside this one, which is cleared afterwards."""
        staged = self.parent / f".lfgraph-{uuid.uuid4().hex}.part"
        try:
            yield staged
        finally:
            staged.remove()

    def remove(self) -> None:
        """Delete a file, or a folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError):
            if self.is_local:
                self.fs.rm(self.path, recursive=True)
            else:
                for file in self.files_below():
                    self.fs.rm_file(file.path)

    def _described(self, path: str, info: dict[str, Any]) -> "Place":
        if info.get("islink"):  # the target's time counts, not the link's
            with suppress(OSError):
                info = self.fs.info(os.path.realpath(path, strict=True))
        keys = ("ETag", "etag", "mtime", "LastModified", "updated", "created")
        changed = next((info[key] for key in keys if key in info), "")
        return Place(self.fs, path, info["type"] == "directory", f"{info.get('size')}:{changed}")
