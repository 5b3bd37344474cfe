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
#: These show results, or pass work around. No result depends on them.
_IDLE_PACKAGES = {"cli", "engine", "report", "results"}
_IDLE_LIBRARIES = set(
    """bokeh cachetools cloudpickle cryptography dask filelock fsspec google-crc32c huggingface-hub
    jinja2 lazy-loader matplotlib rich tabulate threadpoolctl typer""".split()
)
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
    """The digest of a source without its comments and docstrings, and the modules it imports.

    Declaring a node as pure does not change the digest.
    """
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
    return _hash(ast.dump(_WithoutPurity().visit(tree))), tuple(imports)


class _WithoutPurity(ast.NodeTransformer):
    """Removes `node(pure=...)`, and the imports of lfgraph that it may have needed."""

    def visit_Import(self, statement: ast.Import) -> ast.AST | None:
        return None if ast.unparse(statement) == "import lfgraph" else statement

    def visit_ImportFrom(self, statement: ast.ImportFrom) -> ast.AST | None:
        if statement.module == "lfgraph":
            statement.names = [alias for alias in statement.names if alias.name != "node"]
        return statement if statement.names else None

    def visit_Call(self, call: ast.Call) -> ast.AST:
        self.generic_visit(call)
        if ast.unparse(call.func) in ("node", "lfgraph.node"):
            call.keywords = [keyword for keyword in call.keywords if keyword.arg != "pure"]
        return call.args[0] if self._declares_nothing(call.func) and call.args else call

    def visit_FunctionDef(self, function: ast.FunctionDef) -> ast.AST:
        self.generic_visit(function)
        decorators = function.decorator_list
        function.decorator_list = [own for own in decorators if not self._declares_nothing(own)]
        return function

    @staticmethod
    def _declares_nothing(expression: ast.expr) -> bool:
        is_call = isinstance(expression, ast.Call)
        return is_call and ast.unparse(expression) in ("node()", "lfgraph.node()")


@cache
def environment_digest() -> str:
    """Python's version, and the source, weights and libraries with which lfgraph computes.

    It is taken once, since a process keeps the modules that it has imported.
    """
    source = hashlib.sha256()
    # In a checkout, nodes/ and graphs/ lie beside the package.
    for folder in (Path(paths_of(name)[0]).parent for name in _OUR_PACKAGES):
        for file in sorted(folder.rglob("*")):
            if file.suffix in _SHIPPED and file.relative_to(folder).parts[0] not in _IDLE_PACKAGES:
                source.update(file.read_bytes())
    libraries = sorted(filter(None, map(_installed, _computing_libraries())))
    return _hash(sys.version_info[:2], source.hexdigest(), libraries)


def library_versions(modules: Iterable[str]) -> list[str]:
    """Digests of the versions of the distributions that provide some top-level modules."""
    return sorted(map(_installed, _distributions(set(modules) - _OUR_DEPENDENCIES)))


def versions_in_words(modules: Iterable[str]) -> dict[str, str]:
    """The versions of the libraries that compute, with those behind some top-level modules."""
    names = {*_computing_libraries(), "dask", "distributed", "torch", "transformers"}
    names |= _distributions(set(modules) - _OUR_DEPENDENCIES)
    return {name: version for name in sorted(names) if (version := _version(name))}


def _computing_libraries() -> set[str]:
    requirements = (r for own in metadata.distributions(name="lfgraph") for r in own.requires or ())
    names = {re.split(r"[^\w.-]", line)[0] for line in requirements if "extra ==" not in line}
    return names - _IDLE_LIBRARIES


def _distributions(modules: set[str]) -> set[str]:
    found = {module for module in modules if _version(module)}
    # Where a module is not named like its distribution, every list of files must be read.
    if unknown := modules - found:
        found |= {name for names in _providers(frozenset(unknown)).values() for name in names}
    return found


@cache
def _providers(modules: frozenset[str]) -> dict[str, list[str]]:
    return {k: v for k, v in metadata.packages_distributions().items() if k in modules}


def _version(distribution: str) -> str:
    for found in metadata.distributions(name=distribution):
        # `found.version` would parse the whole of the package's description.
        stated = re.search(r"(?m)^Version: *(.*)", found.read_text("METADATA") or "")
        return stated[1].strip() if stated else found.version
    return ""


def _installed(distribution: str) -> str:
    """A digest of a distribution's version, and of its files if it came from a folder or git."""
    for found in metadata.distributions(name=distribution):
        files = found.read_text("direct_url.json") and found.read_text("RECORD")
        return _hash(distribution, _version(distribution), files)
    return ""


def _hash(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]
