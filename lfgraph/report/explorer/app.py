"""The application: widgets that build a `Choice`, and a worker thread that computes it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import panel as pn

from lfgraph.core.cache import Cache
from lfgraph.core.graph import Graph
from lfgraph.errors import some
from lfgraph.recipes.recipe import with_settings
from lfgraph.report.explorer.controls import WIDE, Sliders, Text, slider_row, unlabelled_menu
from lfgraph.report.explorer.copied import as_options, as_python
from lfgraph.report.explorer.frames import OVERLAYS, Frame
from lfgraph.report.explorer.page import ExplorerPage
from lfgraph.report.explorer.parts import SIDES, Choice
from lfgraph.report.explorer.posting import Post, poster
from lfgraph.report.explorer.server import serve
from lfgraph.report.explorer.session import Session, Superseded
from lfgraph.report.explorer.settings import Settings
from lfgraph.report.explorer.source import Source


class Explorer(pn.viewable.Viewer):
    """The result of `explore`. Widgets update on the event loop, and nodes run on a thread."""

    def __init__(self, source: Source, cache: Cache | None) -> None:
        super().__init__()
        self._source, self._cache = source, cache
        self._session = Session(source, cache, self._on_progress)
        self._choice = self._running = Choice(source.names[0])
        self._worker = ThreadPoolExecutor(1, "explorer")
        self._poster: Post | None = None
        self._shown: dict[str, str] = {}  # each side's output, whether chosen or by default

        self._settings = Settings(source.graph, self._on_settings)
        self._menus = {
            side: unlabelled_menu(f"Output on the {side}", groups={}, **WIDE) for side in SIDES
        }
        self._sliders = {side: Sliders(partial(self._on_slider, side)) for side in SIDES}
        for side, menu in self._menus.items():
            menu.param.watch(partial(self._on_output, side), "value")
        overlays = pn.widgets.CheckBoxGroup(options=list(OVERLAYS), inline=True, margin=0)
        overlays.param.watch(lambda event: self._choose(overlays=tuple(event.new)), "value")
        aperture = pn.widgets.FloatSlider(start=0, end=1, step=0.05, value=1)
        aperture.param.watch(lambda event: self._choose(aperture=event.new), "value")
        self._page = ExplorerPage(
            **self._scene_controls(),
            overlay_controls=overlays,
            aperture_controls=slider_row(Text("aperture"), aperture),
            settings=self._settings.column,
            copied=self._copied(),
            **{f"{side}_menu": self._menus[side] for side in SIDES},
            **{f"{side}_sliders": self._sliders[side].column for side in SIDES},
            **WIDE,
        )
        self._page.on_msg(self._on_message)

    @property
    def graph(self) -> Graph:
        """The graph, with the settings that have been changed."""
        return with_settings(self._source.graph, self._settings.values)

    def serve(self, port: int = 0, *, browser: bool = True) -> None:
        """Serve the explorer on 127.0.0.1 until Ctrl-C. Port 0 takes any that is free."""
        serve(partial(Explorer, self._source, self._cache), port, browser)

    def close(self) -> None:
        """Stop computing, once the node that is running ends."""
        self._poster, self._choice = None, replace(self._choice)
        self._worker.shutdown(wait=False, cancel_futures=True)

    def __panel__(self) -> ExplorerPage:
        return self._page

    def __repr__(self) -> str:
        return f"<Explorer of {some(self._source.names, 3)}; outside a notebook, call its serve()>"

    def _scene_controls(self) -> dict[str, Any]:
        """The scene menu and the scene slider, which are kept in sync."""
        names = list(self._source.names)
        menu = unlabelled_menu("Scene", options=names, **WIDE)
        label = Text(f"scene: 1 of {len(names):,}")
        slider = pn.widgets.IntSlider(start=0, end=max(len(names) - 1, 1))

        def on_menu(event: Any) -> None:
            slider.value = names.index(event.new)
            label.say(f"scene: {slider.value + 1:,} of {len(names):,}")
            self._choose(scene=event.new, point=None)

        menu.param.watch(on_menu, "value")
        slider.param.watch(lambda event: menu.param.update(value=names[event.new]), "value")
        row = slider_row(label, slider)
        row.visible = len(names) > 1
        return {"scene_menu": menu, "scene_slider": row}

    def _on_message(self, event: Any) -> None:
        """Handle a page message. Nothing is computed before the first, when the page is ready."""
        self._poster = poster()
        if event.data:
            self._choose(point=tuple(event.data["point"]))
        else:
            self._choose()

    def _on_output(self, side: str, event: Any) -> None:
        if event.new not in (None, self._shown.get(side)):
            self._shown[side] = event.new
            self._choose(outputs={**self._choice.outputs, side: event.new})

    def _on_slider(self, side: str, dim: str, position: int) -> None:
        """Move both sides together, unless they show the same output, to compare two positions."""
        moved = [side] if len({*self._shown.values()}) == 1 else SIDES
        old = self._choice.positions
        self._choose(positions={**old, **{k: {**old.get(k, {}), dim: position} for k in moved}})

    def _on_settings(self) -> None:
        self._page.copied = self._copied()
        self._choose(settings=self._settings.values)

    def _copied(self) -> dict[str, str]:
        given = self._source.recipe, self._settings.values
        return {"Python": as_python(*given), "options": as_options(*given)}

    def _choose(self, **changes: Any) -> None:
        self._choice = replace(self._choice, **changes)
        if self._poster is not None:
            self._worker.submit(self._work, self._choice)

    def _work(self, choice: Choice) -> None:
        """Compute a choice, unless a later one has superseded it."""
        if choice is not self._choice:
            return
        self._running = choice
        with suppress(Superseded):
            for part, frame in self._session.updates(choice):
                self._post(part, frame)
            self._post("progress", {})

    def _on_progress(self, progress: Frame) -> None:
        if self._running is not self._choice:
            raise Superseded
        self._post("progress", progress)

    def _post(self, part: str, frame: Frame) -> None:
        if (post := self._poster) is not None:
            post(partial(self._show, part, frame))

    def _show(self, part: str, frame: Frame) -> None:
        if part == "menu":
            self._settings.offer({n for own in frame["stages"].values() for n in own.values()})
            for side, menu in self._menus.items():
                # If the user has changed this side since, the next frame updates its menu.
                if self._choice.outputs.get(side, frame["names"][side]) == frame["names"][side]:
                    self._shown[side] = frame["names"][side]
                    menu.param.update(groups=frame["stages"], value=self._shown[side])
            return
        if part in SIDES:
            self._sliders[part].show(frame.get("sliders", ()), self._choice.positions.get(part, {}))
            frame = {key: value for key, value in frame.items() if key != "sliders"}
        setattr(self._page, part, frame)
