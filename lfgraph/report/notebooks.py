"""Whether the caller is a notebook."""

import sys


def in_notebook() -> bool:
    """Whether this is a Jupyter kernel. IPython in a terminal cannot show pictures."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
