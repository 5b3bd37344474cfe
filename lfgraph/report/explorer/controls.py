"""The widgets beside one picture: its output, and a slider for each further dim."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import panel as pn

from lfgraph.report.explorer.outputs import Slider

WIDE: dict[str, Any] = {"sizing_mode": "stretch_width", "margin": 0}
_TEXT = "pre { font: 12px system-ui; margin: 0; white-space: pre-wrap; overflow-wrap: anywhere; }"


def text(words: str = "", **options: Any) -> pn.pane.Str:
    """Unlike a widget's own title, it is never read as HTML or TeX."""
    return pn.pane.Str(words, stylesheets=[_TEXT], **{"margin": 0} | options)


def unlabelled_menu(label: str, **options: Any) -> pn.widgets.Select:
    """Only a screen reader gives its label."""
    hidden = "label { position: absolute; opacity: 0; pointer-events: none; }"
    return pn.widgets.Select(label=label, stylesheets=[hidden], **options)


def slider_row(label: pn.pane.Str, slider: pn.widgets.Widget) -> pn.Row:
    label.param.update(width=140, align="center")
    slider.param.update(
        show_value=False, tooltips=False, sizing_mode="stretch_width", margin=(2, 8)
    )
    return pn.Row(label, slider, **WIDE)


class Sliders:
    """Its rows are kept and reused, so that a slider stays under a pointer that drags it."""

    def __init__(self, on_move: Callable[[str, int], None]) -> None:
        self.column, self._on_move = pn.Column(**WIDE), on_move
        self._shown: Sequence[Slider] = ()
        self._is_setting = False

    def show(self, sliders: Sequence[Slider], positions: Mapping[str, int]) -> None:
        """`positions` are the latest that the user chose, and may be ahead of the picture."""
        while len(self.column) < len(sliders):
            widget = pn.widgets.IntSlider(start=0, end=1)
            widget.param.watch(partial(self._moved, len(self.column)), "value")
            self.column.append(slider_row(text(), widget))
        self._shown, self._is_setting = sliders, True
        for at, row in enumerate(self.column):
            row.visible = at < len(sliders)
        for (label, widget), one in zip(self.column, sliders, strict=False):
            position = min(positions.get(one.dim, one.position), one.length - 1)
            widget.param.update(end=one.length - 1, value=position)
            label.object = f"{one.dim}: {one.label}"
        self._is_setting = False

    def _moved(self, row: int, event: Any) -> None:
        if not self._is_setting and row < len(self._shown):
            self._on_move(self._shown[row].dim, event.new)
