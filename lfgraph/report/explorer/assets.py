"""The page's script and styles, which the server and the notebook's widget share."""

import json
from pathlib import Path

HERE = Path(__file__).parent
_SCRIPTS = ("elements.js", "pictures.js", "sides.js", "settings.js", "table.js", "page.js")


def script(entry: str) -> str:
    """One module, which ends with `entry`: the file that connects the page to Python."""
    styles = json.dumps((HERE / "page.css").read_text("utf-8"))
    scripts = [(HERE / name).read_text("utf-8") for name in (*_SCRIPTS, entry)]
    return "\n".join([f"const STYLES = {styles};", *scripts])
