"""The page component, which lays out the widgets and draws the frames that Python sends."""

from pathlib import Path

import param
from panel.custom import Child, JSComponent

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
