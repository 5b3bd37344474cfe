"""The page: it lays out the widgets, and draws the frames that Python sends it."""

from pathlib import Path
from typing import Any

import panel as pn
import param
from bokeh.models import UIElement
from panel.custom import Child, JSComponent
from panel.io.notebook import patch_inline_stylesheets

HERE = Path(__file__).parent


class ExplorerPage(JSComponent):
    """The page sends the message {"point": [x, y]} on a click, and {} once it has been drawn."""

    scene_menu, scene_slider, overlay_controls, aperture_controls = (Child() for _ in range(4))
    left_menu, right_menu, left_sliders, right_sliders = Child(), Child(), Child(), Child()
    settings = Child()

    left, right, focus, overlays = (param.Dict({}) for _ in range(4))
    scores, remarks, copied, ran, progress = (param.Dict({}) for _ in range(5))

    _esm = "\n".join((HERE / name).read_text("utf-8") for name in ("pictures.js", "page.js"))
    _stylesheets = [(HERE / "page.css").read_text("utf-8")]  # noqa: RUF012

    def _preprocess(self, root: Any, *args: Any, **options: Any) -> None:
        """In a notebook, Panel 1.9 gives widgets that are added later stylesheets from its CDN."""
        super()._preprocess(root, *args, **options)
        for model in root.select({"type": UIElement}) if pn.config.inline else ():
            patch_inline_stylesheets(model)
