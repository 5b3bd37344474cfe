"""Whether the caller is a notebook."""

import sys


def in_notebook() -> bool:
    """A terminal's IPython has no kernel, and cannot show a picture."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
