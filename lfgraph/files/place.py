"""A path on any fsspec file system."""

import hashlib
import io
import os
import posixpath
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from lfgraph.errors import InputError, without_secrets

PathLike = str | os.PathLike[str]

_CHECKSUMS = ("ETag", "etag", "CRC", "crc32c", "md5Hash", "Content-MD5", "sha")


@dataclass(frozen=True, repr=False)
class Place:
    """A file or folder. No method reads its name as a pattern, and none prints a secret.

    `outer` is the rest of a chained URL, such as `::/data/a.zip`. The other fields are known
    once the place has been listed, or after `stat`.
    """

    fs: Any = field(compare=False)
    path: str
    outer: str = ""
    is_folder: bool = field(default=False, compare=False)
    is_link: bool = field(default=False, compare=False)
    size: int | None = field(default=None, compare=False)
    stamp: str = field(default="", compare=False)

    @classmethod
    def at(cls, where: "PathLike | Place") -> "Place":
        if isinstance(where, Place):
            return where
        url, outer = os.fspath(where), ""
        if "://" in url and "::" in url.partition("://")[2].rpartition("]")[2]:
            url, _, rest = url.partition("::")
            outer = f"::{cls.at(rest).url}"
        try:
            # Another process may write at any time, so listings are never remembered.
            fs, path = fsspec.url_to_fs(url + outer, use_listings_cache=False)
        except Exception as error:  # each driver has errors of its own
            raise InputError(f"{where}: {error}") from None
        if isinstance(fs, LocalFileSystem):
            path = posixpath.normpath(path)
        return cls(fs, path.rstrip("/") or path, outer)

    def __truediv__(self, name: str) -> "Place":
        return Place(self.fs, posixpath.join(self.path, name), self.outer)

    def __str__(self) -> str:
        return self.path if self.is_local else without_secrets(self.url)

    __repr__ = __str__

    @property
    def url(self) -> str:
        """What `at` takes to give this place again, secrets included."""
        return self.path if self.is_local else self.fs.unstrip_protocol(self.path) + self.outer

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def parent(self) -> "Place":
        return Place(self.fs, posixpath.dirname(self._without_query), self.outer, is_folder=True)

    @property
    def name(self) -> str:
        return posixpath.basename(self._without_query)

    @property
    def stem(self) -> str:
        return self.name if self.is_folder else posixpath.splitext(self.name)[0]

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @cached_property
    def fingerprint(self) -> str:
        """It changes whenever the file does, or any file of the folder."""
        if self.is_folder:
            stamps = "".join(file.fingerprint for file in self.files_below())
            return f"{self}@{hashlib.sha256(stamps.encode(errors='replace')).hexdigest()}"
        # A remote file's time has whole seconds at best, so without a checksum we take our own.
        return f"{self}@{self.stamp or self.stat().stamp or self.checksum()}"

    def renewed(self) -> "Place":
        """Itself, unless it is local and has changed since it was listed."""
        with suppress(InputError):  # whoever reads it finds that it has gone
            now = self.stat() if self.is_local else self
            if self.stamp not in ("", now.stamp):
                return now
            if "fingerprint" in vars(self) and now.fingerprint != self.fingerprint:
                return now
        return self

    @property
    def real(self) -> str:
        """One name for all the ways to reach this place."""
        return os.path.realpath(self.path) if self.is_local else str(self)

    def holds(self, other: "Place") -> bool:
        """Whether `other` is this place, or lies anywhere below it."""
        return f"{other.real}/".startswith(f"{self.real.rstrip('/')}/")

    def exists(self) -> bool:
        with self._reaching():
            return bool(self.fs.exists(self.path))

    def stat(self) -> "Place":
        """The same place, with its kind and stamp."""
        try:
            with self._reaching():
                info = (
                    _local_info(self.path, os.path.islink(self.path))
                    if self.is_local
                    else self.fs.info(self.path)
                )
                return self._described(self.path, info)
        except FileNotFoundError as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""  # such as HTTP's 401
            raise InputError(f"{self}: no such file or folder{cause}.") from None

    def children(self, *, hidden: bool = False) -> list["Place"]:
        """What a folder holds. A missing folder holds nothing."""
        try:
            with self._reaching():
                listed = (
                    _scanned(self.path) if self.is_local else self.fs.ls(self.path, detail=True)
                )
        except (FileNotFoundError, NotADirectoryError):
            return []
        found = (self._described(info["name"].rstrip("/"), info) for info in listed)
        return [p for p in found if p.path != self.path and (hidden or not p.is_hidden)]

    @property
    def is_hidden(self) -> bool:
        return self.name.startswith((".", "__MACOSX"))

    def files_below(self) -> list["Place"]:
        with self._reaching():
            if self.is_local and os.path.isdir(self.path):
                found = {info["name"]: info for info in _scanned(self.path, is_deep=True)}
            else:
                found = self.fs.find(self.path, detail=True)
        return [self._described(path, info) for path, info in sorted(found.items())]

    def open(self) -> IO[bytes]:
        if self.is_local:
            return open(self.path, "rb")
        with self._reaching():
            if self._is_web:  # many servers cannot send a part of a file
                return io.BytesIO(self.read())
            return self.fs.open(self.path, "rb", block_size=2**18)

    def read(self) -> bytes:
        with self._reaching():
            return bytes(self.fs.cat_file(self.path))

    def checksum(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]  # type: ignore[call-overload]

    def write(self, data: bytes) -> None:
        """Write all of a file, or none of it."""
        if not self.is_local:
            with self._reaching():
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

    def move_to(self, target: "Place") -> None:
        """Rename a file or a folder. On an object store, a folder's own files arrive last."""
        if self.is_local:
            os.makedirs(target.parent.path, exist_ok=True)
            os.replace(self.path, target.path)
            return
        with self._reaching():
            for file in sorted(self.files_below(), key=lambda file: -file.path.count("/")):
                self.fs.cp_file(file.path, target.path + file.path.removeprefix(self.path))
        self.remove()

    def take_over(self, staged: "Place") -> None:
        """Put a staged file or folder here. What was here is put back if that fails."""
        if not (staged.stat().is_folder and self.exists()):
            staged.move_to(self)
            return
        old = self.parent / f".lfgraph-{uuid.uuid4().hex}.old"
        with suppress(FileNotFoundError):
            self.move_to(old)
        try:
            staged.move_to(self)
        except BaseException as error:
            # A local folder appears whole, so one that is there is another run's, and as good.
            if not (isinstance(error, OSError) and self.is_local and self.exists()):
                self.remove()
                old.move_to(self)
                raise
        old.remove()

    def remove(self) -> None:
        """Delete a file, or a folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError), self._reaching():
            if self.is_local:
                self.fs.rm(self.path, recursive=True)
            else:
                for file in sorted(self.files_below(), key=lambda file: file.path.count("/")):
                    self.fs.rm_file(file.path)

    @property
    def _is_web(self) -> bool:
        return self.path.startswith(("http://", "https://"))

    @property
    def _without_query(self) -> str:
        return self.path.partition("?")[0] if self._is_web else self.path

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Drivers raise errors of their own, such as for missing credentials."""
        try:
            yield
        except Exception as error:
            if self.is_local or isinstance(error, FileNotFoundError | InputError):
                raise
            raise InputError(f"{self}: {str(error) or type(error).__name__}") from None

    def _described(self, path: str, info: dict[str, Any]) -> "Place":
        is_link = bool(info.get("islink"))
        marks = [info["stamp"]] if self.is_local else [info[k] for k in _CHECKSUMS if k in info]
        stamp = f"{info.get('size')}{marks}" if marks else ""
        is_folder = info["type"] == "directory" or info.get("mimetype") == "text/html"
        return Place(self.fs, path, self.outer, is_folder, is_link, info.get("size"), stamp)


def _scanned(folder: str, is_deep: bool = False) -> list[dict[str, Any]]:
    """A local listing, in a third of fsspec's time. It counts where a data set has many files."""
    found = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # it has just gone
            if is_deep and entry.is_dir(follow_symlinks=False):
                found += _scanned(entry.path, is_deep)
            else:
                found.append(_local_info(entry.path, entry.is_symlink()))
    return found


def _local_info(path: str, is_link: bool) -> dict[str, Any]:
    """A link counts by its target. A rename or a restored date still moves `st_ctime`."""
    status = os.stat(path, follow_symlinks=not is_link or os.path.exists(path))
    return {
        "name": path.replace(os.sep, "/"),
        "type": "directory" if stat.S_ISDIR(status.st_mode) else "file",
        "size": status.st_size,
        "islink": is_link,
        "stamp": (status.st_mtime_ns, status.st_ctime_ns, status.st_ino),
    }
