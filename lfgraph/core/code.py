"""Digests of values and of code, with every helper that the code reaches.

Dask's own tokens miss an edited function, and would serve a stale result. Ours follow
bytecode, so comments and line numbers do not count. Installed libraries count by version.
"""

import dis
import hashlib
import inspect
import pickle
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec, resolve_name
from itertools import accumulate
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "<frozen", "built-in", "frozen")
_ATOMS = (type(None), bool, int, float, complex, str, bytes, range, np.generic, np.dtype)


def digest(*values: Any) -> str:
    """A hash that changes when any of the values, or any code that they reach, changes."""
    return Walk(values).hexdigest


class Walk:
    """One pass over a value. It also finds the user's own modules, which workers may lack."""

    def __init__(self, value: Any) -> None:
        self.user_modules: set[str] = set()
        self.late_imports: set[str] = set()
        self._hash = hashlib.sha256()
        self._seen: dict[Any, Any] = {}
        self._visit(value)
        self.hexdigest = self._hash.hexdigest()[:32]

    def _feed(self, *words: Any) -> None:
        self._hash.update(repr(words).encode())

    def _is_new(self, key: Any, value: Any = None) -> bool:
        new = key not in self._seen
        self._seen[key] = value  # keeps the object alive, so that its id is not used again
        return new

    def _visit(self, value: Any) -> None:
        if isinstance(value, _ATOMS):
            self._feed(value)
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._feed(value.dtype.str, value.shape)
            self._hash.update(np.ascontiguousarray(value).view(np.uint8).data)
        elif isinstance(value, set | frozenset):
            self._feed(sorted(digest(item) for item in value))
        elif type(value) is tuple:
            self._visit_all(value)
        elif self._is_new(id(value), value):
            self._visit_object(value)
        elif isinstance(value, FunctionType | type):
            self._feed(value.__qualname__)

    def _visit_all(self, values: Any) -> None:
        self._feed(len(values))
        for value in values:
            self._visit(value)

    def _visit_object(self, value: Any) -> None:
        if isinstance(value, list | tuple):
            self._visit_all(value)
        elif isinstance(value, Mapping):
            self._visit_all(tuple(value.items()))
        elif isinstance(value, partial):
            self._visit((value.func, value.args, value.keywords))
        elif isinstance(value, MethodType):
            self._visit((value.__func__, value.__self__))
        elif isinstance(value, property):
            self._visit(value.fget)
        elif isinstance(value, ModuleType):
            self._visit_module(value, tuple(vars(value)))
        elif isinstance(value, FunctionType) and self._is_followed(value.__module__, value):
            self._visit_function(value)
        elif isinstance(value, type):
            self._feed(value.__qualname__)
            if self._is_followed(value.__module__):
                members = [(k, v) for k, v in vars(value).items() if not _is_bookkeeping(k, v)]
                self._visit((value.__bases__, *members))
        elif hasattr(value, "__wrapped__"):  # Numba kernels, caches, static methods
            self._visit(value.__wrapped__)
        elif inspect.isroutine(value):
            self._feed(value.__name__, _version(getattr(value, "__module__", None) or ""))
        else:
            self._visit_instance(value)

    def _visit_instance(self, value: Any) -> None:
        self._visit(type(value))
        if hasattr(value, "__dict__") and self._is_followed(type(value).__module__):
            self._visit(vars(value))
        else:
            with suppress(Exception):  # a lock or an open file has no value to compare
                self._hash.update(pickle.dumps(value, protocol=5))

    def _visit_function(self, function: FunctionType) -> None:
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                cells.append(cell.cell_contents)
        self._visit((function.__defaults__, function.__kwdefaults__))
        names = self._visit_code(
            function.__code__, function.__doc__, function.__globals__.get("__package__")
        )
        used = [function.__globals__[name] for name in names if name in function.__globals__]
        for value in (*cells, *used):
            if isinstance(value, ModuleType):
                self._visit_module(value, names)
            else:
                self._visit(value)

    def _visit_code(self, code: CodeType, doc: str | None, package: str | None) -> tuple[str, ...]:
        """Feed the bytecode, follow its imports, and give the names that it uses."""
        names: list[str] = []
        for inner in _with_nested(code):
            constants = [c for c in inner.co_consts if not isinstance(c, CodeType)]
            self._feed(inner.co_code, inner.co_names, inner.co_argcount)
            self._visit(tuple(None if doc and c is doc else c for c in constants))
            names += inner.co_names
            for module in _imports(inner, package):
                self._visit_import(module)
        return tuple(name for name in dict.fromkeys(names) if not name.startswith("__"))

    def _visit_module(self, module: ModuleType, names: tuple[str, ...]) -> None:
        if not self._is_followed(module.__name__):
            self._feed(module.__name__, _version(module.__name__))
        elif self._is_new((module.__name__, names)):
            for name in names:
                value = None if name.startswith("__") else vars(module).get(name)
                if isinstance(value, ModuleType):
                    self._visit_module(value, names)
                else:
                    self._visit(value)

    def _visit_import(self, name: str) -> None:
        """Follow an import inside a function from its source, since it may be heavy to run."""
        if not self._is_new(name) or _is_installed(name.partition(".")[0]):
            return
        with suppress(ImportError, ValueError, AttributeError):  # `name` may be no module
            spec = find_spec(name)
            assert spec is None or spec.loader is not None
            code = spec.loader.get_code(name)  # type: ignore[union-attr]
            if not _is_ours(name):
                with_parents = set(accumulate(name.split("."), "{}.{}".format))
                self.user_modules |= with_parents
                self.late_imports |= with_parents
            self._visit_code(code, None, spec.parent)  # type: ignore[union-attr]

    def _is_followed(self, module: str | None, function: FunctionType | None = None) -> bool:
        if function and _is_library_path(function.__code__.co_filename) and not _is_ours(module):
            return False
        if module is None or _is_ours(module):
            return True
        if _is_installed(module.partition(".")[0]):
            return False
        if module != "__main__":
            self.user_modules.add(module)
        return True


def is_users(module: str) -> bool:
    """Whether a module is neither ours nor an installed library's."""
    return not _is_ours(module) and not _is_installed(module.partition(".")[0])


def _is_ours(module: str | None) -> bool:
    return (module or "").partition(".")[0] == "lfgraph"


def _is_library_path(path: str) -> bool:
    installed = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return bool(installed) or path.startswith(_STANDARD_LIBRARY)


def _is_installed(package: str) -> bool:
    """Whether a top-level module belongs to a library, as opposed to us or the user."""
    if package in ("lfgraph", "__main__"):
        return False
    if package in sys.modules:
        spec = getattr(sys.modules[package], "__spec__", None)
    else:
        spec = find_spec(package)
    places = [spec.origin] if spec and spec.origin else spec and spec.submodule_search_locations
    return any(_is_library_path(place) for place in places or ())


def _version(module: str) -> str:
    return str(vars(sys.modules.get(module.partition(".")[0], sys)).get("__version__"))


def _is_bookkeeping(name: str, value: Any) -> bool:
    return name == "_abc_impl" or (name.startswith("__") and not inspect.isfunction(value))


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_nested(constant)


@lru_cache(maxsize=4096)
def _imports(code: CodeType, package: str | None) -> tuple[str, ...]:
    """The modules that import statements name, and the submodules that they might."""
    found = []
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            name = resolve_name("." * level.argval + step.argval, package)
            found.append(name)
            if not _is_ours(name):
                found += [f"{name}.{member}" for member in members.argval or ()]
    return tuple(found)
