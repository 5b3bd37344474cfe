"""The built-in nodes, a module for each stage. Each is a plain function that you can call."""

import pkgutil

import lazy_loader

_PUBLIC = [found.name for found in pkgutil.iter_modules(__path__) if not found.name.startswith("_")]
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, _PUBLIC)
