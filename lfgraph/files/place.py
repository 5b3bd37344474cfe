"""A path on any fsspec file system."""

import hashlib
import io
import os
import posixpath
import shutil
import stat
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import fsspec
from fsspec.implementations.local import LocalFileSystem, make_path_posix

from lfgraph.errors import InputError, without_secrets

PathLike = str | os.PathLike[str]

_CHECKSUMS = ("ETag", "etag", "CRC", "crc32c", "md5Hash", "Content-MD5", "sha")
_CONNECTION_LOCK = threading.RLock()  # drivers such as FTP's have one connection for all threads


@dataclass(frozen=True, repr=False)
class Place:
    """A file or folder. No method reads its name as a pattern, and none prints a secret.

    `start` and `end` make a URL of the path: `ftp://host`, say, or the `::/data/a.zip` of a chained
    URL. The other fields are known once the place has been listed, or after `stat`.

    To tell whether it has changed, its `stamp` is cheap, and its `content` is exact.
    """

    fs: Any = field(compare=False)
    path: str
    start: str = ""
    end: str = ""
    is_folder: bool = field(default=False, compare=False)
    is_link: bool = field(default=False, compare=False)
    size: int | None = field(default=None, compare=False)
    etag: str = field(default="", compare=False)  # the checksum that a server lists

    @classmethod
    def at(cls, where: "PathLike | Place") -> "Place":
        if isinstance(where, Place):
            return where
        url, end = os.fspath(where), ""
        if "://" not in url:  # fsspec would take a "::" in a local name for a chain of URLs
            return cls(LocalFileSystem(), posixpath.normpath(make_path_posix(url)))
        if "::" in url.partition("://")[2].rpartition("]")[2]:
            url, _, rest = url.partition("::")
            end = f"::{cls.at(rest).url}"
        try:
            # Another process may write at any time, so an object store's listings are not kept.
            is_async = fsspec.get_filesystem_class(fsspec.core.split_protocol(url)[0]).async_impl
            options = {"use_listings_cache": False} if is_async else {}
            fs, path = fsspec.url_to_fs(url + end, **options)
        except Exception as error:  # each driver has errors of its own
            raise InputError(f"{where}: {error}") from None
        if isinstance(fs, LocalFileSystem):
            return cls(fs, posixpath.normpath(path))
        start = "" if "://" in path else f"{url.partition('://')[0]}://"
        start += urlsplit(url).netloc if "host" in fs.storage_options else ""
        return cls(fs, path.rstrip("/") or path, start, end)

    def __hash__(self) -> int:
        return hash(self.path)

    def __truediv__(self, name: str) -> "Place":
        return Place(self.fs, posixpath.join(self.path, name), self.start, self.end)

    def __str__(self) -> str:
        return self.path if self.is_local else without_secrets(self.url)

    __repr__ = __str__

    @property
    def url(self) -> str:
        """What `at` takes to give this place again, secrets included."""
        return self.start + self.path + self.end

    @property
    def is_local(self) -> bool:
        return isinstance(self.fs, LocalFileSystem)

    @property
    def parent(self) -> "Place":
        return Place(self.fs, posixpath.dirname(self._without_query), self.start, self.end, True)

    @cached_property
    def name(self) -> str:
        name = posixpath.basename(self._without_query)
        return unquote(name).replace("/", "_") if self._is_web else name

    @cached_property
    def stem(self) -> str:
        return self.name if self.is_folder else posixpath.splitext(self.name)[0]

    @cached_property
    def suffix(self) -> str:
        return posixpath.splitext(self.name)[1].lower()

    @property
    def stamp(self) -> str:
        """The path, "@", and a mark that changes when the file, or any file in the folder, does.

        A local file's mark is its size, times and inode as they are now, so a `touch` changes it
        too. A remote file's is its checksum when it was listed.
        """
        return f"{self}@{self._mark()}"

    @property
    def content(self) -> str:
        """The checksum of a file, or of the names and bytes of all that a folder holds.

        A local file is read again only when its stamp has changed.
        """
        if self.is_local and not os.path.isdir(self.path):
            return _remembered_checksum(self, self._mark())
        if not (self.is_local or self.is_folder):
            return self._checksum()
        return self._of_files_below(lambda file: file.content)

    def _mark(self) -> str:
        if self.is_local:
            try:
                status = os.stat(self.path)
            except OSError:  # its reader reports why
                return "missing"
            if not stat.S_ISDIR(status.st_mode):
                # `st_ctime` reveals a rename, or a date that was restored.
                return f"{status.st_size},{status.st_mtime_ns},{status.st_ctime_ns},{status.st_ino}"
        elif not self.is_folder:
            return self._remote_mark
        return self._of_files_below(Place._mark)

    @cached_property
    def _remote_mark(self) -> str:
        # A remote file's time has whole seconds at best, so without a checksum we take our own.
        return self.etag or self.stat().etag or self._checksum()

    def _of_files_below(self, describe: Callable[["Place"], str]) -> str:
        # A link to a folder is not followed, since it may lead in a circle.
        files = (file for file in self.files_below() if not file.is_folder)
        described = [(file.path.removeprefix(self.path), describe(file)) for file in files]
        return hashlib.sha256(repr(described).encode()).hexdigest()[:32]

    @property
    def real(self) -> str:
        """The canonical path, with links resolved."""
        return os.path.realpath(self.path).replace("\\", "/") if self.is_local else str(self)

    def holds(self, other: "Place") -> bool:
        """Whether `other` is this place, or lies anywhere below it."""
        return f"{other.real}/".startswith(f"{self.real.rstrip('/')}/")

    def exists(self) -> bool:
        with self._reaching():
            return bool(self.fs.exists(self.path))

    def stat(self) -> "Place":
        """The same place, with its kind and size."""
        try:
            with self._reaching():
                if self.is_local:
                    return self._described(_local_info(self.path, os.path.islink(self.path)))
                return self._described({**self.fs.info(self.path), "name": self.path})
        except FileNotFoundError as error:
            cause = f" ({error.__cause__})" if error.__cause__ else ""  # such as HTTP's 401
            raise InputError(f"{self}: no such file or folder{cause}.") from None

    def children(self, *, hidden: bool = False) -> list["Place"]:
        """What a folder holds. A missing folder holds nothing."""
        try:
            with self._reaching():
                listed = _scanned(self.path) if self.is_local else self.fs.ls(self.path, True)
        except (FileNotFoundError, NotADirectoryError):
            return []
        found = map(self._described, listed)
        return [p for p in found if p.path != self.path and (hidden or not p.is_hidden)]

    @property
    def is_hidden(self) -> bool:
        return self.name.startswith((".", "__MACOSX"))

    def files_below(self) -> list["Place"]:
        """The files of a folder and its sub-folders, or the file itself, in order."""
        if self.fs.async_impl:
            with self._reaching():
                infos = sorted(self.fs.find(self.path, detail=True).items())
            # An object store's console marks an empty folder by a name that ends in a slash.
            return [self._described(info) for path, info in infos if path[-1] != "/"]
        if not (self.is_folder or self.exists()):
            return []
        files, waiting = [], [self if self.is_folder else replace(self.stat(), is_link=False)]
        while waiting:
            place = waiting.pop()
            if place.is_folder and (place is self or not place.is_link):
                waiting += place.children(hidden=True)
            else:
                files.append(place)
        return sorted(files, key=lambda file: file.path)

    def open(self) -> IO[bytes]:
        if self.is_local:
            return open(self.path, "rb")
        with self._reaching():
            # Many web servers cannot send a part of a file, and one connection cannot be shared.
            if self._is_web or not self.fs.async_impl:
                return io.BytesIO(self.read())
            return self.fs.open(self.path, "rb", block_size=2**18)

    def read(self) -> bytes:
        with self._reaching():
            return bytes(self.fs.cat_file(self.path))

    def _checksum(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()[:32]  # type: ignore[call-overload]

    def write(self, data: bytes) -> None:
        """Write all of a file, or none of it. On an object store, an object appears whole."""
        if self.fs.async_impl:
            self.write_directly(data)
            return
        with self.staging() as staged:
            staged.write_directly(data)
            staged.move_to(self)

    def write_directly(self, data: bytes) -> None:
        """Write a file that no one reads yet, such as one in a staged folder."""
        self._make_parent()
        if self.is_local:
            with open(self.path, "wb") as file:
                file.write(data)
        else:
            with self._reaching():
                self.fs.pipe_file(self.path, data)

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
            target._make_parent()
            os.replace(self.path, target.path)
            return
        for file in sorted(self.files_below(), key=lambda file: -file.path.count("/")):
            moved = replace(target, path=target.path + file.path.removeprefix(self.path))
            moved._make_parent()
            with self._reaching():
                (self.fs.cp_file if self.fs.async_impl else self.fs.mv)(file.path, moved.path)
        self.remove()

    def take_over(self, staged: "Place") -> None:
        """Replace this place by a staged file or folder, and restore it if that fails."""
        if not (staged.stat().is_folder and self.exists()):
            staged.move_to(self)
            return
        old = self.parent / f".lfgraph-{uuid.uuid4().hex}.old"
        with suppress(FileNotFoundError):
            self.move_to(old)
        try:
            staged.move_to(self)
        except BaseException as error:
            # A local rename is atomic, so a folder that is there now is another run's whole copy.
            if not (isinstance(error, OSError) and self.is_local and self.exists()):
                self.remove()
                old.move_to(self)
                raise
        old.remove()

    def remove(self) -> None:
        """Delete a file, or a folder with all that it holds, if it is there."""
        with suppress(FileNotFoundError), self._reaching():
            if self.is_local:
                is_folder = stat.S_ISDIR(os.lstat(self.path).st_mode)
                (shutil.rmtree if is_folder else os.remove)(self.path)
            elif self.fs.async_impl:
                for file in sorted(self.files_below(), key=lambda file: file.path.count("/")):
                    self.fs.rm_file(file.path)
            elif self.fs.isdir(self.path):
                for child in self.children(hidden=True):
                    child.remove()
                self.fs.rmdir(self.path)
            elif self.exists():
                self.fs.rm_file(self.path)

    def _make_parent(self) -> None:
        if self.is_local:
            if not os.path.isdir(folder := os.path.dirname(self.path)):
                os.makedirs(folder, exist_ok=True)
        elif not self.fs.async_impl and not self.parent.exists():  # object stores have no folders
            self.parent._make_parent()
            with suppress(InputError), self._reaching():  # another writer may have made it
                self.fs.mkdir(self.parent.path, create_parents=False)

    @property
    def _is_web(self) -> bool:
        return self.path.startswith(("http://", "https://"))

    @property
    def _without_query(self) -> str:
        return self.path.partition("?")[0] if self._is_web else self.path

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Guard a call to the driver, and turn its errors into `InputError`."""
        is_connection = not (self.is_local or self.fs.async_impl)
        try:
            with _CONNECTION_LOCK if is_connection else nullcontext():
                if is_connection:
                    self.fs.invalidate_cache()
                yield
        except Exception as error:
            if self.is_local or isinstance(error, FileNotFoundError | InputError):
                raise
            raise InputError(f"{self}: {str(error) or type(error).__name__}") from None

    def _described(self, info: dict[str, Any]) -> "Place":
        path, is_link = info["name"].rstrip("/") or info["name"], bool(info.get("islink"))
        etag = next((f"{info.get('size')}-{info[k]}" for k in _CHECKSUMS if k in info), "")
        is_folder = info["type"] == "directory" or info.get("mimetype") == "text/html"
        known = (is_folder, is_link, info.get("size"), etag)
        return Place(self.fs, path, self.start, self.end, *known)


@lru_cache(maxsize=2**14)
def _remembered_checksum(file: Place, mark: str) -> str:
    return file._checksum()


def _scanned(folder: str) -> list[dict[str, Any]]:
    """List a local folder in a third of fsspec's time, which matters for large data sets."""
    found = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # it was deleted during the listing
            found.append(_local_info(entry.path, entry.is_symlink()))
    return found


def _local_info(path: str, is_link: bool) -> dict[str, Any]:
    """Describe a file, or a link's target."""
    status = os.stat(path, follow_symlinks=not is_link or os.path.exists(path))
    return {
        "name": path.replace(os.sep, "/"),
        "type": "directory" if stat.S_ISDIR(status.st_mode) else "file",
        "size": status.st_size,
        "islink": is_link,
    }
