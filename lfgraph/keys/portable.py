"""A function with a digest of its code, which runs on workers that lack the user's modules."""

import io
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterable
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from lfgraph.errors import GraphError
from lfgraph.files.place import Place
from lfgraph.keys.digests import CACHED, REDUCERS, CodeDigest
from lfgraph.keys.sources import is_users

_registry_lock = threading.Lock()
_stamps_seen: WeakKeyDictionary[Any, dict[str, str]] = WeakKeyDictionary()


class Portable:
    """A callable that pickles as opaque bytes, with the user's modules by value.

    So the scheduler imports nothing to hold it, and a long-lived worker never runs an older copy.
    `doubt` says why its digest will never repeat, if that is so. `words` may name files.
    """

    def __init__(self, function: Callable[..., Any], name: str, *words: str) -> None:
        code = CodeDigest((function, words))
        self.name, self.files, self.doubt = name, code.files, code.doubt
        self.without_files = code.with_surroundings()
        self.digest = code.with_surroundings(self.files) if self.files else self.without_files
        self._function: Callable[..., Any] | None = function
        self._modules = (code.user_modules, code.late_imports)
        self._values, self._is_users = code.of_values, code.is_users
        self._payload, self._is_frozen = b"", False
        for loader in code.memoized if self.files else ():
            _forget_older_files(loader, self.files)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        has_changed = self._is_frozen and CodeDigest((self._function, ())).of_values != self._values
        function = (
            _load(self._payload, self.digest)
            if self._function is None or has_changed
            else self._function
        )
        return function(*arguments, **keywords)

    def freeze(self) -> None:
        """Keep a copy, to be called if the user's code changes before a lazy result is computed.

        Otherwise the new code's result would enter a cache under the old code's key.
        """
        if self._is_users and not (self.doubt or self._is_frozen):
            self._payload, self._is_frozen = self._dump(), True

    def __getstate__(self) -> dict[str, Any]:
        self._payload = self._payload or self._dump()
        return {**vars(self), "files": [], "_function": None, "_is_frozen": False}

    def _dump(self) -> bytes:
        user_modules, late_imports = self._modules
        with _registry_lock, io.BytesIO() as payload:
            registered = cloudpickle.list_registry_pickle_by_value()
            modules = [sys.modules[name] for name in (user_modules - registered) & {*sys.modules}]
            for module in modules:
                cloudpickle.register_pickle_by_value(module)
            try:
                pickler = _Pickler(payload)
                pickler.dump((self._function, {name: sys.modules[name] for name in late_imports}))
                pickler.dump((_process(), list(pickler.functions)))
            except Exception as error:  # whatever an object's own way of pickling raises
                raise GraphError(
                    f"{self.name} cannot be sent to the workers ({error}); "
                    "make that object inside the node."
                ) from error
            finally:
                for module in modules:
                    cloudpickle.unregister_pickle_by_value(module)
            return payload.getvalue()


def _forget_older_files(loader: Any, files: Iterable[Place]) -> None:
    """What a cached function has read of an older file must not get the new file's key."""
    known = _stamps_seen.setdefault(loader, {})
    stamps = {file.url: file.fingerprint for file in files}
    if is_users(loader.__module__) and not stamps.items() <= known.items():
        loader.cache_clear()
    known |= stamps


class _Pickler(cloudpickle.Pickler):
    dispatch_table = REDUCERS

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.functions: list[FunctionType] = []  # the user's, at the top of their modules

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CACHED) and is_users(value.__module__):  # it would go by name
            return _cached, (value.__wrapped__, value.cache_parameters())
        is_named = isinstance(value, FunctionType) and value.__qualname__.isidentifier()
        if is_named and value.__module__ and is_users(value.__module__):
            self.functions.append(value)
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _process() -> tuple[int, int]:
    return os.getpid(), id(_registry_lock)


def _load(payload: bytes, digest: str) -> Callable[..., Any]:
    """Give the user's code its modules, for imports inside a function and for process pools."""
    function, late, sender, functions = _unpickled(payload, digest)
    if sender != _process():
        sys.modules.update(late)
        for named in functions:
            module = sys.modules.setdefault(named.__module__, ModuleType(named.__module__))
            setattr(module, named.__name__, named)
    return function


@lru_cache(maxsize=256)
def _unpickled(payload: bytes, digest: str) -> tuple[Any, ...]:
    """The same code is loaded anew for other files, since it may remember what it has read."""
    unpickler = pickle.Unpickler(io.BytesIO(payload))
    return *unpickler.load(), *unpickler.load()
