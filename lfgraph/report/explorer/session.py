"""Turn the user's choices into updates of the page. This module does not depend on Panel."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from lfgraph.core.cache import Cache
from lfgraph.errors import LfgraphError, some, without_secrets
from lfgraph.recipes.recipe import with_settings
from lfgraph.report.explorer.frames import Frame
from lfgraph.report.explorer.outputs import Computer, Outputs
from lfgraph.report.explorer.parts import SIDES, Choice, Parts
from lfgraph.report.explorer.source import Source


class Superseded(BaseException):
    """Cancels work for an outdated choice. It is a `BaseException`, to bypass error handlers."""


class Session:
    """One user's view of a source.

    `on_progress` is called before each slow step, and may raise `Superseded`.
    """

    def __init__(
        self, source: Source, cache: Cache | None, on_progress: Callable[[Frame], None]
    ) -> None:
        self._source, self._on_progress = source, on_progress
        self._computer = Computer(cache, lambda node, share: self._say(f"Computing {node}", share))
        self._bound: dict[tuple[str, str], Outputs] = {}  # by scene and settings
        self._made: dict[str, Any] = {}  # for each part of the page, what it was made from
        self._stale: list[str] = []

    def updates(self, choice: Choice) -> Iterator[tuple[str, Frame]]:
        """The parts of the page that have changed, each as soon as it is computed."""
        self._computer.ran, self._stale, start = [], [*SIDES, "focus"], time.perf_counter()
        try:
            outputs = self._outputs(choice.scene, choice.settings)
        except Exception as error:
            self._made.clear()
            yield from ((side, _failure(error)) for side in SIDES)
            yield from ((part, {}) for part in ("overlays", "focus", "scores", "remarks"))
            return
        makers = Parts(choice, outputs, partial(self._outputs, choice.scene, {})).makers()
        inputs = {k: (choice.scene, repr(choice.settings), own) for k, (own, _) in makers.items()}
        self._stale = [part for part in makers if self._made.get(part) != inputs[part]]
        for part in self._stale.copy():
            try:
                frame = makers[part][1]()
            except Exception as error:
                frame = _failure(error)
            self._made[part] = inputs[part]
            self._stale.remove(part)
            yield part, frame
        yield "remarks", {"lines": [*((k, True) for k in self._source.warnings), *outputs.notes]}
        if ran := list(dict.fromkeys(self._computer.ran)):
            seconds = time.perf_counter() - start
            yield "ran", {"text": f"Ran {some(ran, 4)} in {seconds:.2f} s", "all": ", ".join(ran)}

    def _say(self, doing: str, share: float) -> None:
        self._on_progress({"text": f"{doing}…", "share": share, "stale": self._stale.copy()})

    def _outputs(self, scene: str, settings: Mapping[str, Any]) -> Outputs:
        """A scene's outputs. Those of the latest settings and of the unedited graph are kept."""
        key = (scene, repr(settings))
        if key not in self._bound:
            self._say(f"Opening {scene}", 0)
            kept = [k for k in self._bound if k[0] == scene and (not settings or k[1] == "{}")]
            self._bound = {k: self._bound[k] for k in kept}
            graph = with_settings(self._source.graph, settings)
            self._bound[key] = Outputs(self._source, scene, graph, self._computer)
        return self._bound[key]


def _failure(error: Exception) -> Frame:
    """The frame for an error. Unexpected errors, as in a node's code, include a traceback."""
    if isinstance(error, LfgraphError | OSError):
        return {"error": without_secrets(str(error))}
    lines = [without_secrets(line) for line in traceback.format_exception(error, limit=-3)]
    return {"error": lines[-1].strip(), "details": "".join(lines)}
