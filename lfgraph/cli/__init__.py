"""The `lfgraph` command: parsing and printing. Commands import what they need when they run."""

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


def main() -> None:
    # A file's name need not be valid text.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app(prog_name="lfgraph")
