"""Chromium, for the tests of the report and of the explorer."""

import base64
import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

HOSTILE = "<img src=x onerror=alert(1)> $\\frac$ {{ 1 }} <!--<script>"
QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@contextmanager
def watched(page, *allowed):
    """The page may raise no error, open no dialog, and ask for no address but those allowed."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on(
        "request", lambda r: r.url.startswith((*allowed, "data:", "blob:")) or trouble.append(r.url)
    )
    yield page
    page.close()
    assert not trouble, trouble


def pixels_of(canvas):
    url = canvas.evaluate("canvas => canvas.toDataURL()")
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))))[..., :3]
