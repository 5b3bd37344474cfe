"""How our loops are compiled."""

from collections.abc import Callable
from typing import Any

import numba

_OPTIONS = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with Numba, and cache beside the source, or in the user's cache if read-only."""
    try:
        return numba.njit(function, cache=True, **_OPTIONS)
    except RuntimeError:  # neither can be written, and NUMBA_CACHE_DIR is not set
        return numba.njit(function, **_OPTIONS)
