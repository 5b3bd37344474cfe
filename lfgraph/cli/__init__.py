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

ORDER = """demo detect info ingest run show explore graph eval tune ablate compare report figure
    train vote locations""".split()


def main() -> None:
    # A file's name need not be valid text.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    app.registered_commands.sort(key=lambda command: ORDER.index(str(command.name)))
    app(prog_name="lfgraph")
