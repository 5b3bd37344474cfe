"""Opening a secret address in the user's browser."""

import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open an address through a private file that redirects to it, as Jupyter does.

    Every user of a machine can read the browser's command line, so the address must not be there.
    """
    with tempfile.TemporaryDirectory(prefix="lfgraph-") as folder:
        page = Path(folder, "explorer.html")
        page.write_text(f'<meta http-equiv="refresh" content="0; url={escape(address)}">')
        # With a plain command in $BROWSER, `open` returns only when that browser exits.
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
        yield
