"""Fonts for users' names, which may be in a script that Matplotlib's own font lacks."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def add_fallback_fonts(figure: Figure) -> str:
    """Give each text the installed fonts that it needs. Returns the characters that none has."""
    missing = ""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            own = font_manager.findfont(text.get_fontproperties())
            lacking = _lacking(own, "".join(text.get_text().split()))
            families, lacking = _fallbacks(lacking)
            text.set_fontfamily([*text.get_fontfamily(), *families])
            missing += lacking
    return "".join(dict.fromkeys(missing))


def _lacking(file: str, characters: str) -> str:
    font = FT2Font(file)
    return "".join(one for one in characters if not font.get_char_index(ord(one)))


@cache
def _fallbacks(characters: str) -> tuple[list[str], str]:
    families: list[str] = []
    if not characters:
        return families, characters
    for file in _font_files():
        with suppress(OSError, RuntimeError):  # a damaged font, or one of bitmaps
            if characters != (left := _lacking(file, characters)):
                font_manager.fontManager.addfont(file)
                families.append(font_manager.FontProperties(fname=file).get_name())
                characters = left
        if not characters:
            break
    return families, characters


def _font_files() -> Iterator[str]:
    """All font files, even those newer than Matplotlib's list. Last Resort (boxes) is skipped."""
    known = [font.fname for font in font_manager.fontManager.ttflist]
    files = dict.fromkeys([*sorted(known), *sorted(font_manager.findSystemFonts())])
    return (file for file in files if "LastResort" not in file)
