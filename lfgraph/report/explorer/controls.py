"""The widgets beside one picture: a menu of outputs, and a slider for each extra dim."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from html import escape
from typing import Any

import panel as pn
from panel.theme import Native

from lfgraph.report.explorer.outputs import Slider

# A widget that is added later must name its design. Otherwise Panel applies the page's to it, and
# in a notebook then fetches the stylesheets from the network, although they are inline.
PLAIN: dict[str, Any] = {"design": Native, "margin": 0}
WIDE = PLAIN | {"sizing_mode": "stretch_width"}


class Text(pn.widgets.StaticText):
    """Escaped plain text. A Panel pane would fetch its stylesheets at each change."""

    def __init__(self, words: str = "", color: str = "inherit", **options: Any) -> None:
        styles = {"font": "12px/1.3 system-ui", "color": color, "overflow-wrap": "anywhere"}
        super().__init__(value=escape(words), styles=styles, **PLAIN | options)

    def say(self, words: str) -> None:
        self.value = escape(words)


def unlabelled_menu(label: str, **options: Any) -> pn.widgets.Select:
    """A menu whose label is hidden, except from screen readers."""
    hidden = "label { position: absolute; opacity: 0; pointer-events: none; }"
    return pn.widgets.Select(label=label, stylesheets=[hidden], **options)


def slider_row(label: Text, slider: pn.widgets.Widget) -> pn.Row:
    label.param.update(width=140, align="center")
    slider.param.update(
        show_value=False, tooltips=False, sizing_mode="stretch_width", margin=(2, 8)
    )
    return pn.Row(label, slider, **WIDE)


class Sliders:
    """A column of sliders. They are rebuilt only if the dims change, so dragging is unbroken."""

    def __init__(self, on_move: Callable[[str, int], None]) -> None:
        self.column, self._on_move = pn.Column(**WIDE), on_move
        self._dims: list[tuple[str, int]] = []
        self._is_setting = False

    def show(self, sliders: Sequence[Slider], positions: Mapping[str, int]) -> None:
        """Update the sliders. `positions` are the user's latest, and may lead the picture."""
        dims = [(one.dim, one.length) for one in sliders]
        rows = self.column.objects if dims == self._dims else [self._row(*dim) for dim in dims]
        self._is_setting = True
        for (label, widget), one in zip(rows, sliders, strict=True):
            widget.value = min(positions.get(one.dim, one.position), one.length - 1)
            label.say(f"{one.dim}: {one.label}")
        self._is_setting = False
        if dims != self._dims:
            self._dims, self.column.objects = dims, rows

    def _row(self, dim: str, length: int) -> pn.Row:
        widget = pn.widgets.IntSlider(start=0, end=length - 1, **PLAIN)
        widget.param.watch(partial(self._moved, dim), "value")
        return slider_row(Text(), widget)

    def _moved(self, dim: str, event: Any) -> None:
        if not self._is_setting:
            self._on_move(dim, event.new)
