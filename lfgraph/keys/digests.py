"""Digests of values and of code, from which the keys of steps are made.

A key that changes too often costs time, and one that changes too seldom gives a wrong map. So the
digest of a user's code covers all that pickling would send to a worker, and the source of its
modules.
"""

import dis
import hashlib
import os
import sys
import uuid
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from importlib import import_module
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from lfgraph.keys import sources

#: How to pickle what `cloudpickle` cannot: a `cached_property` holds a lock in Python 3.11.
REDUCERS: Any = ChainMap(
    {cached_property: lambda value: (_cached_property, (value.func, value.attrname))},
    cloudpickle.Pickler.dispatch_table,
)
CACHED = type(lru_cache(print))
_ATOMS = (type(None), type(...), bool, int, float, complex, str, bytes, range)
_BOOKKEEPING = set(
    """__doc__ __dict__ __weakref__ __firstlineno__ __slotnames__ _abc_impl __builtins__ __cached__
    __loader__ __spec__ __warningregistry__ __file__ __path__ __annotate__ __annotate_func__
    __annotations_cache__ __classdictcell__""".split()
)


def digest(*values: Any) -> str:
    """A hash that changes when any of the values does."""
    return CodeDigest(values).of_values


class CodeDigest:
    """Hashes a value recursively, with all of the user's code that it refers to.

    A string or path that is among `aliases` counts as the word given there.

    Attributes
    ----------
    of_values : str
        The digest of the value and of the code that it holds.
    problem : str or None
        Why a part could not be digested. The digest then never repeats.
    user_modules, late_imports : set of str
        The user's own modules, which workers may lack, and those imported inside functions.
    """

    def __init__(self, value: Any, aliases: Mapping[str, str] | None = None) -> None:
        self._aliases = aliases or {}
        self.user_modules: set[str] = set()
        self.late_imports: set[str] = set()
        self.problem: str | None = None
        self.has_user_code = False
        self._hash = hashlib.sha256()
        self._seen: dict[int, tuple[int, Any]] = {}  # it keeps each object, and so its id, alive
        self._modules: set[str] = set()
        self._source_digests: set[str] = set()
        try:
            self._visit(value)
        except Exception as error:  # an object's `__reduce__` may raise anything
            self.problem = str(error)
            self._feed(uuid.uuid4())
        self.of_values = self._hash.hexdigest()[:32]

    def with_sources(self) -> tuple[str, set[str]]:
        """The digest with the source of the user's modules, and the libraries that these import.

        The digest covers the versions of those libraries.
        """
        digests, libraries = sources.follow_imports(self._modules - {"__main__"})
        versions = sources.library_versions(libraries)
        return digest(self.of_values, sorted(digests | self._source_digests), versions), libraries

    def _feed(self, *words: Any) -> None:
        self._hash.update(repr(words).encode())

    def _visit(self, value: Any) -> None:
        if type(value) is str and value in self._aliases:
            self._feed("alias", self._aliases[value])
        elif type(value) in _ATOMS or isinstance(value, np.dtype | np.number):
            self._feed(value)
        elif type(value) is tuple:
            self._visit_all("tuple", value)
        elif type(value) in (set, frozenset):
            self._visit_all("set", sorted(value, key=digest))
        elif id(value) in self._seen:
            self._feed("as before", self._seen[id(value)][0])
        else:
            self._seen[id(value)] = (len(self._seen), value)
            self._visit_object(value)

    def _visit_all(self, kind: str, values: Any) -> None:
        self._feed(kind, len(values))
        for value in values:
            self._visit(value)

    def _visit_object(self, value: Any) -> None:
        kind = type(value)
        if kind in (list, dict):
            self._visit_all(kind.__name__, value if kind is list else list(value.items()))
        elif kind is np.ndarray and not value.dtype.hasobject:
            self._feed(value.dtype, value.shape)
            self._hash.update(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        elif kind is partial:
            self._visit((value.func, value.args, *value.keywords.items()))
        elif isinstance(value, os.PathLike):
            self._visit((kind, os.fspath(value)))
        elif isinstance(value, ModuleType):
            self._visit_module(value)
        elif isinstance(value, FunctionType | type) and _goes_by_name(value):
            self._feed(value.__module__, value.__qualname__)
            self._note_module(value.__module__)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif isinstance(value, type):
            self._note_module(value.__module__)
            self._visit((value.__qualname__, kind, value.__bases__, *_members(value)))
        elif kind is CACHED or (kind.__module__.startswith("numba") and hasattr(value, "py_func")):
            self._visit((kind, value.__wrapped__, getattr(value, "targetoptions", None)))
        elif kind.__module__.startswith("torch") and hasattr(value, "untyped_storage"):
            # A tensor's pickle holds its address in memory.
            self._visit((str(value.dtype), value.detach().cpu().double().numpy()))
        else:
            self._visit_pickled(value)

    def _visit_pickled(self, value: Any) -> None:
        reducer = REDUCERS.get(type(value))
        parts = reducer(value) if reducer else value.__reduce_ex__(4)
        if isinstance(parts, str):  # it is pickled by name, as a ufunc is
            self._feed(getattr(value, "__module__", None), parts)
        else:
            self._visit(tuple(tuple(p) if isinstance(p, Iterator) else p for p in parts))

    def _visit_module(self, module: ModuleType) -> None:
        self._feed(module.__name__)
        self._note_module(module.__name__)
        if sources.is_users(module.__name__):
            self._visit(_members(module))

    def _note_module(self, name: str) -> None:
        self._modules.add(name)
        if sources.is_users(name):
            self.has_user_code = True
            self.user_modules |= {name} - {"__main__"}

    def _visit_function(self, function: FunctionType) -> None:
        names, path = function.__globals__, function.__code__.co_filename
        module, package = names.get("__name__") or "", names.get("__package__") or ""
        self._note_module(module)
        # A notebook has no file, and a graph file is run without becoming a module.
        if sources.is_users(module) and names.get("__file__") == path and os.path.isfile(path):
            own, imported = sources.parsed(Path(path).read_bytes(), package)
            self._source_digests.add(own)
            self._modules.update(imported)

        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # not yet assigned
                cells.append(cell.cell_contents)
        attributes = tuple(item for item in vars(function).items() if item[0] != "node")
        defaults = (function.__defaults__, *(function.__kwdefaults__ or {}).items())
        program, used, imports = _read(function.__code__, package)
        values = tuple((name, names[name]) for name in sorted(used) if name in names)
        self._visit((defaults, tuple(cells), attributes, program, values))
        for name in imports:
            self._visit_import(name)

    def _visit_import(self, name: str) -> None:
        """Digest a module that a function imports. A library counts only by its name."""
        if not sources.is_users(name):
            self._modules.add(name)
        elif sources.paths_of(name):
            for part in accumulate(name.split("."), "{}.{}".format):
                self.late_imports.add(part)
                with sources.from_source():
                    self._visit(import_module(part))


def _goes_by_name(value: Any) -> bool:
    """Whether a function or class belongs to lfgraph or a library, and can be imported by name."""
    if not value.__module__ or sources.is_users(value.__module__):
        return False
    found: Any = sys.modules.get(value.__module__)
    for name in value.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is value or (isinstance(value, type) and "<locals>" not in value.__qualname__)


def _members(owner: Any) -> tuple[Any, ...]:
    return tuple((name, vars(owner)[name]) for name in sorted(vars(owner).keys() - _BOOKKEEPING))


@lru_cache(maxsize=4096)
def _read(code: CodeType, package: str) -> tuple[tuple[Any, ...], set[str], list[str]]:
    """A function's bytecode without lines and docstring, its global names and its imports."""
    steps = [s for s in dis.get_instructions(code) if s.opname not in ("EXTENDED_ARG", "NOP")]
    shape = (code.co_argcount, code.co_kwonlyargcount, code.co_flags, code.co_exceptiontable)
    actions, constants, used, imports = [], [], set(), []
    for index, step in enumerate(steps):
        if isinstance(step.argval, CodeType):
            inner, inner_used, inner_imports = _read(step.argval, package)
            constants.append(inner)
            used |= inner_used
            imports += inner_imports
        elif step.opcode in dis.hasconst:
            constants.append(code.co_consts[step.arg or 0])
        else:
            actions.append(repr(step.argval))
        actions.append(step.opname)
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            used.add(step.argval)
        elif step.opname == "IMPORT_NAME":
            level, members = steps[index - 2].argval, steps[index - 1].argval
            name = resolve_name("." * level + step.argval, package)
            imports += [name, *(f"{name}.{member}" for member in members or ())]
    return (repr((shape, code.co_varnames, actions)), *constants), used, imports


def _cached_property(function: Any, name: str) -> Any:
    made = cached_property(function)
    made.attrname = name
    return made
