"""The `lfgraph` command: parsing and printing. Commands import what they need when they run."""

import atexit
import gc
import sys

from lfgraph.cli import (  # noqa: F401  (they add their commands)
    detecting,
    experiments,
    looking,
    reporting,
    running,
    training,
)
from lfgraph.cli.app import app

ORDER = """demo detect info ingest run show explore graph eval tune ablate compare report figure
    train vote locations""".split()


def main() -> None:
    # A file's name need not be valid text.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app.registered_commands.sort(key=lambda command: ORDER.index(str(command.name)))
    _collect_garbage_less()
    app(prog_name="lfgraph")


def _collect_garbage_less() -> None:
    """Save half a second, which Python would spend on the libraries' objects at import and exit."""
    # A user's graph file may leave objects, such as open files, for the last collection to close.
    if not any(".py:" in word for word in sys.argv):
        gc.set_threshold(10_000)
        atexit.register(gc.freeze)
