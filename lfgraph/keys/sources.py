"""Digests of modules, by their source, and of the installed libraries, by their versions."""

import ast
import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import find_spec, resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "built-in", "frozen")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
#: They read the pixels and call the nodes, so every result depends on them.
_BENEATH_EVERY_NODE = ("image", "scenes", "core", "io")


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "lfgraph"


def is_users(module: str) -> bool:
    """Whether a module is neither ours nor an installed library's."""
    if module == "__main__" or is_ours(module):
        return module == "__main__"
    return not any(map(is_library_path, _places(module.partition(".")[0])))


def is_library_path(path: str) -> bool:
    return bool(_LIBRARY_FOLDERS & set(Path(path).parts)) or path.startswith(_STANDARD_LIBRARY)


@contextmanager
def from_source() -> Iterator[None]:
    """Leave no compiled copies. They go by whole seconds, and would hide a quick edit."""
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = was_off


def can_import(module: str) -> bool:
    return bool(_places(module))


def module_digest(module: str) -> str:
    """A library's module counts by its file. Any other counts with all that it imports."""
    if is_ours(module):
        return _our_digest(module)
    if not is_users(module):
        return _hash(*(_library_file(place) for place in _places(module)))
    found: dict[str, str] = {}
    waiting = [module]
    while waiting:
        if (name := waiting.pop()) not in found and is_users(name):
            path = next((place for place in _places(name) if os.path.isfile(place)), None)
            package = name if path and Path(path).stem == "__init__" else name.rpartition(".")[0]
            found[name], imports = user_source(path, package) if path else ("", ())
            waiting += imports
    return _hash(*sorted(filter(None, found.values())))


def user_source(path: str, package: str) -> tuple[str, tuple[str, ...]]:
    """The digest of a file without its comments and docstrings, and the modules that it names."""
    return _parsed(Path(path).read_bytes(), package)


@cache
def package_digest(*folders: str) -> str:
    """All of our source, or that of some sub-packages."""
    walks = (os.walk(PACKAGE / folder, followlinks=True) for folder in folders or [""])
    files = (Path(root, name) for walk in walks for root, _, names in walk for name in names)
    return _hash(*(file.read_bytes() for file in sorted(files) if file.suffix == ".py"))


def environment_digest() -> str:
    """Python, every installed library, and the part of lfgraph that is beneath every node.

    After an upgrade, a running process holds libraries of both versions, so it counts both.
    """
    libraries = sorted({_first_libraries(), _libraries()})
    return _hash(sys.version_info[:2], libraries, package_digest(*_BENEATH_EVERY_NODE))


def _libraries() -> str:
    """The names of the metadata folders hold the versions, and are far quicker to list."""
    found: set[tuple[str, bytes]] = set()
    for folder in sys.path:
        if os.path.basename(folder) in _LIBRARY_FOLDERS and os.path.isdir(folder):
            for name in os.listdir(folder):
                if name.endswith((".dist-info", ".egg-info")):
                    # What was installed from a folder or from git can change under one version.
                    is_direct = os.path.exists(f"{folder}/{name}/direct_url.json")
                    found.add((name, _library_file(f"{folder}/{name}/RECORD") * is_direct))
    return _hash(sorted(found))


_first_libraries = cache(_libraries)


def _library_file(path: str) -> bytes:
    try:
        status = os.stat(path)
        return _contents(path, status.st_size, status.st_mtime_ns)
    except OSError:  # a built-in module, or a package without an __init__
        return b""


@lru_cache(maxsize=1024)
def _contents(path: str, *stamp: int) -> bytes:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@cache
def _our_digest(module: str) -> str:
    found: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if (
            name not in found
            and name.partition(".")[2].partition(".")[0] not in _BENEATH_EVERY_NODE
        ):
            found[name], imports = _our_module(name)
            waiting += imports
    return _hash(sorted(found.items()))


@cache
def _our_module(name: str) -> tuple[bytes, list[str]]:
    path = PACKAGE.joinpath(*name.split(".")[1:])
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    source = file.read_bytes() if file.exists() else b""
    return source, list(filter(is_ours, _imports(ast.parse(source), "")))


@lru_cache(maxsize=256)
def _parsed(source: bytes, package: str) -> tuple[str, tuple[str, ...]]:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # a compiled extension, or a file that is being edited
        return _hash(source), ()
    for part in ast.walk(tree):
        is_scope = isinstance(part, ast.Module | ast.ClassDef | ast.FunctionDef)
        if is_scope and ast.get_docstring(part) is not None:  # type: ignore[arg-type]
            del part.body[0]  # type: ignore[attr-defined]
    return _hash(ast.dump(tree)), tuple(_imports(tree, package))


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """The modules that import statements name, and the submodules that they might."""
    for part in ast.iter_child_nodes(tree):
        if isinstance(part, ast.Import):
            yield from (alias.name for alias in part.names)
        elif isinstance(part, ast.ImportFrom):
            with suppress(ImportError):
                name = resolve_name("." * part.level + (part.module or ""), package)
                yield from (name, *(f"{name}.{alias.name}" for alias in part.names))
        elif not isinstance(part, ast.expr):
            yield from _imports(part, package)


def _places(module: str) -> list[str]:
    """A module's file, or the folders of a package that has none."""
    if loaded := sys.modules.get(module):
        if isinstance(file := vars(loaded).get("__file__"), str):
            return [file]
        spec = vars(loaded).get("__spec__")
    else:
        try:
            spec = find_spec(module)
        except Exception:  # `module` may be no module, and finding it imports its parents
            return []
    return (
        [spec.origin]
        if spec and spec.origin
        else [*((spec and spec.submodule_search_locations) or ())]
    )


def _hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


#: The digest of a name that is no module.
NOTHING = _hash()
