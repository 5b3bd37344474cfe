"""The application, and what all commands share: groups of options, and exit codes."""

import inspect
import os
import signal
import sys
from collections.abc import Callable
from typing import Annotated, Any, NoReturn, TypeVar

import typer
from typer.core import TyperGroup

from lfgraph._version import __version__
from lfgraph.errors import LfgraphError, RunStopped, without_secrets

SOME_FAILED, UNUSABLE = 1, 2
Function = TypeVar("Function", bound=Callable[..., None])

#: The commands by task, as the manual has them.
GROUPS = {
    "Start here": "demo detect",
    "Run a data set": "info run status ingest",
    "Look inside": "explore show graph",
    "Score and publish": "eval report figure",
    "Learn and test ideas": "train crossval tune ablate",
    "Reproduce the papers": "compare vote locations",
}


class GroupedCommands(TyperGroup):
    """Lists the commands under headings. Typer's own panels need Rich, which is slow to import."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in GROUPS.items():
            commands = {k: self.commands[k] for k in names.split() if k in self.commands}
            with formatter.section(title):
                formatter.write_dl([(f"{k:<9}", v.short_help) for k, v in commands.items()])


app = typer.Typer(
    cls=GroupedCommands,
    help="Find the salient object in light fields, focal stacks, stereo pairs and RGB-D pictures.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    # Dask already uses all cores, so threads in OpenCV and BLAS would oversubscribe them.
    if context.invoked_subcommand != "train":
        for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
            os.environ.setdefault(name, "1")


def say(message: object) -> None:
    """Print to standard error, which leaves standard output to the result."""
    print(message, file=sys.stderr)


def stop(message: str, code: int) -> NoReturn:
    say(message)
    raise typer.Exit(code)


def command(name: str, **groups: Callable[..., Any]) -> Callable[[Function], Function]:
    """Register a command, with groups of options that several commands share.

    A group is a function whose parameters are options. The command receives its result, in the
    argument that has the group's name.
    """

    def add(function: Function) -> Function:
        own = {k: p for k, p in inspect.signature(function).parameters.items() if k not in groups}
        taken = {key: inspect.signature(group).parameters for key, group in groups.items()}

        def call(**values: Any) -> None:
            try:
                made = {k: groups[k](**{n: values[n] for n in names}) for k, names in taken.items()}
                function(**{key: values[key] for key in own}, **made)
            except RunStopped as error:
                stop(f"stopped: {error}", SOME_FAILED)
            except BrokenPipeError:
                raise
            except (LfgraphError, OSError) as error:
                stop(f"error: {without_secrets(str(error))}", UNUSABLE)
            except KeyboardInterrupt as error:
                message = "interrupted: finished scenes are kept; run the same command to go on."
                stop(message, 128 + (error.args[0] if error.args else signal.SIGINT))

        parameters = [p for declared in (own, *taken.values()) for p in declared.values()]
        keywords = [p.replace(kind=p.KEYWORD_ONLY) for p in parameters]
        call.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
        call.__annotations__ = {p.name: p.annotation for p in keywords}
        about = inspect.getdoc(function) or ""
        app.command(name, help=about, short_help=about.partition("\n")[0])(call)
        return function

    return add
