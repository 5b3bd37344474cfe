"""Digests of modules, by their source, and of installed libraries, by their versions."""

import ast
import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path

_STANDARD_LIBRARY = (sysconfig.get_path("stdlib"), "built-in", "frozen")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_OUR_DEPENDENCIES = {"cv2", "PIL", "skimage", "sklearn"}  # imported under other names
_OUR_PACKAGES = ("lfgraph", "lfgraph.graphs", "lfgraph.nodes")
_SHIPPED = (".py", ".onnx", ".safetensors", ".npz", ".json")


def is_ours(module: str) -> bool:
    return module.partition(".")[0] == "lfgraph"


def is_users(module: str) -> bool:
    """Whether a module is neither ours nor an installed library's."""
    if module == "__main__" or is_ours(module):
        return module == "__main__"
    return not any(map(is_library_path, paths_of(module.partition(".")[0])))


def is_library_path(path: str) -> bool:
    return bool(_LIBRARY_FOLDERS & set(Path(path).parts)) or path.startswith(_STANDARD_LIBRARY)


@contextmanager
def from_source() -> Iterator[None]:
    """Write no .pyc files. Their timestamps have whole seconds, and would hide a quick edit."""
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = was_off


def paths_of(module: str) -> list[str]:
    """A module's file, or the folders of a package that has none."""
    loaded = vars(sys.modules[module]) if sys.modules.get(module) else {}
    if isinstance(loaded.get("__file__"), str):
        return [loaded["__file__"]]
    with suppress(Exception):  # it may not be a module, or its parent may fail to import
        if spec := loaded.get("__spec__") if loaded else find_spec(module):
            return [spec.origin] if spec.origin else list(spec.submodule_search_locations or ())
    return []


def follow_imports(modules: Iterable[str]) -> tuple[set[str], set[str]]:
    """The digests of the user's modules that these lead to, and the libraries that they import."""
    digests, libraries, seen, waiting = set(), set(), set(), list(modules)
    while waiting:
        if (name := waiting.pop()) in seen or is_ours(name):
            continue
        seen.add(name)
        if not is_users(name):
            libraries.add(name.partition(".")[0])
        elif path := next(filter(os.path.isfile, paths_of(name)), None):
            package = name if Path(path).stem == "__init__" else name.rpartition(".")[0]
            own, imports = parsed(Path(path).read_bytes(), package)
            digests.add(own)
            waiting += imports
    return digests, libraries - sys.stdlib_module_names


@lru_cache(maxsize=256)
def parsed(source: bytes, package: str) -> tuple[str, tuple[str, ...]]:
    """The digest of a source without its comments and docstrings, and the modules it imports."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # a compiled extension, or a file that is being edited
        return _hash(source), ()
    imports: list[str] = []
    for part in ast.walk(tree):
        if isinstance(part, ast.Module | ast.ClassDef | ast.FunctionDef):
            if ast.get_docstring(part) is not None:
                del part.body[0]
        elif isinstance(part, ast.Import):
            imports += [alias.name for alias in part.names]
        elif isinstance(part, ast.ImportFrom):
            with suppress(ImportError):
                name = resolve_name("." * part.level + (part.module or ""), package)
                imports += [name, *(f"{name}.{alias.name}" for alias in part.names)]
    return _hash(ast.dump(tree)), tuple(imports)


@cache
def environment_digest() -> str:
    """Python's version, lfgraph's source and weights, and the versions of lfgraph's dependencies.

    It is taken once, since a process keeps the modules that it has imported.
    """
    # In a checkout, nodes/ and graphs/ lie beside the package.
    folders = [Path(paths_of(name)[0]).parent for name in _OUR_PACKAGES]
    files = [file for folder in folders for file in sorted(folder.rglob("*"))]
    shipped = (file.read_bytes() for file in files if file.suffix in _SHIPPED)
    source = hashlib.sha256(b"".join(shipped)).hexdigest()
    requirements = (r for own in metadata.distributions(name="lfgraph") for r in own.requires or ())
    names = (re.split(r"[^\w.-]", line)[0] for line in requirements if "extra ==" not in line)
    return _hash(sys.version_info[:2], source, sorted(set(filter(None, map(_installed, names)))))


def library_versions(modules: Iterable[str]) -> list[str]:
    """The installed versions of the distributions that provide some top-level modules."""
    versions = {module: _installed(module) for module in set(modules) - _OUR_DEPENDENCIES}
    # Where a module is not named like its distribution, every list of files must be read.
    if unknown := [module for module, version in versions.items() if not version]:
        providers = _providers(frozenset(unknown))
        versions |= {m: "".join(map(_installed, providers.get(m, ()))) for m in unknown}
    return sorted(versions.values())


@cache
def _providers(modules: frozenset[str]) -> dict[str, list[str]]:
    return {k: v for k, v in metadata.packages_distributions().items() if k in modules}


def _installed(distribution: str) -> str:
    """A digest of a distribution's version, and of its files if it came from a folder or git."""
    for found in metadata.distributions(name=distribution):
        files = found.read_text("direct_url.json") and found.read_text("RECORD")
        version = re.search(r"(?m)^Version:.*", found.read_text("METADATA") or "")
        return _hash(distribution, version[0] if version else found.version, files)
    return ""


def _hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]
