"""A function with a digest of its code, which runs on workers that lack the user's modules."""

import io
import marshal
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from lfgraph.errors import GraphError
from lfgraph.files.place import Place
from lfgraph.keys.digests import CACHED, REDUCERS, CodeDigest, digest
from lfgraph.keys.sources import is_users

_registry_lock = threading.Lock()


class Portable:
    """A callable that pickles as opaque bytes, with the user's modules by value.

    So the scheduler imports nothing to hold it, and a long-lived worker never runs an older copy.

    Attributes
    ----------
    code : str
        A digest of the code and the parameters. Of a path that they name, it holds only the name.
    files : list of Place
        The files and folders that the parameters name, and that count with all that they hold.
    searched : list of Place
        The folders that count only by the file which the function finds in them for each scene.
    libraries : set of str
        The installed top-level modules that a user's code imports.
    problem : str or None
        Why the digest will never repeat.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        name: str,
        is_pure: bool,
        named: Mapping[str, Place] | None = None,
        is_finder: bool = False,
    ) -> None:
        named = named or {}
        self._named = list(named.values())
        self.searched = [place for place in self._named if place.is_folder and is_finder]
        # The folder of a node that promises nothing may be a whole data set, or its scratch space.
        with_folders = is_pure and not is_finder
        self.files = [place for place in self._named if with_folders or not place.is_folder]
        counted = {*self.files, *self.searched}
        code = CodeDigest(function, _aliases({k: v for k, v in named.items() if v in counted}))
        self.name, self.is_pure, self.problem = name, is_pure, code.problem
        self.has_user_code = code.has_user_code
        self.code, self.libraries = code.of_values, set[str]()
        if code.has_user_code:
            self.code, self.libraries = code.with_sources()
        self._function: Callable[..., Any] | None = function
        self._modules, self._payload = (code.user_modules, code.late_imports), b""
        # Impure code may cache what it has read, so each run unpickles a new copy.
        self._copy = "" if is_pure else uuid.uuid4().hex

    @cached_property
    def digest(self) -> str:
        """The digest of the code, and of the paths and stamps of the files that it is given."""
        return digest(self.code, list(map(str, self._named)), [file.stamp for file in self.files])

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        if self._function is not None:
            return self._function(*arguments, **keywords)
        function, late, sender, functions = self._loaded
        if sender != _process():  # for imports inside a function, and for process pools
            sys.modules.update(late)
            for named in functions:
                module = sys.modules.setdefault(named.__module__, ModuleType(named.__module__))
                setattr(module, named.__name__, named)
        return function(*arguments, **keywords)

    def freeze(self) -> None:
        """From now on, call a copy of a user's pure code, whose `functools` caches start empty.

        The original may be edited before a lazy result is computed, or may remember older values.
        Its result would then enter a cache under a key that does not describe it.
        """
        if self.has_user_code and not (self.problem or self._copy):
            vars(self).update(self.__getstate__())

    def __getstate__(self) -> dict[str, Any]:
        self._payload = self._payload or self._dump()
        own = {name: value for name, value in vars(self).items() if name != "_loaded"}
        return own | {"digest": self.digest, "_function": None}

    @cached_property
    def _loaded(self) -> tuple[Any, ...]:
        load = _shared_copy if self.has_user_code else _shared_copy.__wrapped__
        return load(self._payload, self.digest + self._copy)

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
            except Exception as error:  # an object's `__reduce__` may raise anything
                raise GraphError(
                    f"{self.name} cannot be sent to the workers ({error}); "
                    "make that object inside the node."
                ) from error
            finally:
                for module in modules:
                    cloudpickle.unregister_pickle_by_value(module)
            return payload.getvalue()


def _aliases(named: Mapping[str, Place]) -> dict[str, str]:
    """For each way of writing a path, a word that stays the same when its file is moved."""
    aliases: dict[str, str] = {}
    for index, (text, place) in enumerate(named.items()):
        spellings = (text, os.path.abspath(text), str(Path(text).absolute()))
        aliases |= dict.fromkeys(spellings, f"file {index}, {place.name}")
    return aliases


class _Pickler(cloudpickle.Pickler):
    dispatch_table = REDUCERS

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.functions: list[FunctionType] = []  # the user's module-level functions

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):  # cloudpickle drops the file's name, which tracebacks need
            return marshal.loads, (marshal.dumps(value),)
        # Pickle would store only its name.
        if isinstance(value, CACHED) and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        is_named = isinstance(value, FunctionType) and value.__qualname__.isidentifier()
        if is_named and value.__module__ and is_users(value.__module__):
            self.functions.append(value)
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _process() -> tuple[int, int]:
    return os.getpid(), id(_registry_lock)


@lru_cache(maxsize=16)
def _shared_copy(payload: bytes, identity: str) -> tuple[Any, ...]:
    """The tasks of a worker share one copy, so that a model that it loads is loaded once."""
    unpickler = pickle.Unpickler(io.BytesIO(payload))
    return *unpickler.load(), *unpickler.load()
