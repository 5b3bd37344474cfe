"""A function that can travel to workers which lack the user's modules."""

import io
import pickle
import sys
import threading
from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import cloudpickle

from lfgraph.core.code import Walk, is_users
from lfgraph.core.errors import GraphError

_CACHED = type(lru_cache(print))
_registry_lock = threading.Lock()


class Portable:
    """A callable with a digest of its code.

    It pickles as opaque bytes, with the user's modules by value, so that the scheduler
    imports nothing to hold it and a long-lived worker never runs an older copy.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        walk = Walk(function)
        self.digest = walk.hexdigest
        self._function: Callable[..., Any] | None = function
        self._modules = (walk.user_modules, walk.late_imports)
        self._payload = b""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return (self._function or _load(self._payload))(*arguments, **keywords)

    def __getstate__(self) -> dict[str, Any]:
        self._payload = self._payload or _dump(self._function, *self._modules)
        return {"digest": self.digest, "_function": None, "_payload": self._payload}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """A function under `functools.cache` would go by name, even from the user's modules."""
        if isinstance(value, _CACHED) and is_users(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    return lru_cache(**options)(function)


def _dump(function: Any, user_modules: set[str], late_imports: set[str]) -> bytes:
    late = {name: import_module(name) for name in sorted(late_imports)}
    with _registry_lock, io.BytesIO() as payload:
        registered = cloudpickle.list_registry_pickle_by_value()
        modules = [sys.modules[name] for name in user_modules - registered if name in sys.modules]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            _Pickler(payload).dump((function, late))
        except (TypeError, pickle.PicklingError) as error:
            name = getattr(function, "func", function).__name__
            raise GraphError(
                f"{name} cannot be sent to the workers ({error}); make that object inside the node."
            ) from error
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)
        return payload.getvalue()


def _load(payload: bytes) -> Callable[..., Any]:
    function, late = _unpickled(payload)
    sys.modules.update(late)  # for imports inside the function's body
    return function


_unpickled = lru_cache(maxsize=256)(cloudpickle.loads)
