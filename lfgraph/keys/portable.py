"""A function with a digest of its code, which runs on workers that lack the user's modules."""

import io
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from types import FunctionType, ModuleType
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
    `files` are those that its parameters name. `problem` says why its digest will never repeat.
    """

    def __init__(
        self, function: Callable[..., Any], name: str, is_pure: bool, files: Sequence[Place] = ()
    ) -> None:
        code = CodeDigest(function)
        self.name, self.files, self.problem = name, files, code.problem
        self.has_user_code = code.has_user_code
        self.code = code.with_sources(is_pure) if code.has_user_code else code.of_values
        self._function: Callable[..., Any] | None = function
        self._modules, self._payload = (code.user_modules, code.late_imports), b""
        # Impure code may cache what it has read, so each run unpickles a new copy.
        self._copy = "" if is_pure else uuid.uuid4().hex

    @cached_property
    def digest(self) -> str:
        """The digest of the code and of the files that its parameters name."""
        return digest(self.code, [file.stamp for file in self.files])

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
        return own | {"digest": self.digest, "files": (), "_function": None}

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


class _Pickler(cloudpickle.Pickler):
    dispatch_table = REDUCERS

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.functions: list[FunctionType] = []  # the user's module-level functions

    def reducer_override(self, value: Any) -> Any:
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
