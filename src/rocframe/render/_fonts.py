"""Installed fonts for text in scripts that the usual font lacks, such as Chinese."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from rocframe._problem.findings import Finding, tell
from rocframe._problem.options import listing

USUAL = "DejaVu Sans"
"""matplotlib's own font."""


def fallbacks(texts: Iterable[str]) -> list[str]:
    """Name the fonts that are needed beside the usual one, and warn of characters that no installed font has."""
    fonts = {letter: font_with(letter) for letter in sorted(set("".join(texts))) if not letter.isascii()}
    if lacking := [letter for letter, font in fonts.items() if font is None and letter.isprintable()]:
        advice = "install a font that has them, such as Noto Sans, or give the labels other `names`"
        tell([Finding("no_font", f"No installed font has {listing(lacking)}, so figures show boxes; {advice}.")])
    return list(dict.fromkeys(font for font in fonts.values() if font not in (None, USUAL)))


@cache
def font_with(letter: str) -> Any:
    """Name the family of the usual font if that has the character, or else of the first installed one that has."""
    from matplotlib import font_manager

    if font_manager.get_font(font_manager.findfont(USUAL)).get_char_index(ord(letter)):
        return USUAL
    for path, font in _installed():
        if font.get_char_index(ord(letter)):
            # matplotlib's list of fonts may be older than this one.
            font_manager.fontManager.addfont(path)
            return font.family_name
    return None


@cache
def _installed() -> list[tuple[str, Any]]:
    """List the installed fonts that have outlines, with the plain sans-serif ones first."""
    from matplotlib import font_manager, ft2font

    fonts = []
    for path in font_manager.findSystemFonts():
        try:
            fonts.append((path, ft2font.FT2Font(path)))
        except (OSError, RuntimeError):
            continue
    usable = [(path, font) for path, font in fonts if font.scalable and "Last Resort" not in font.family_name]
    return sorted(
        usable, key=lambda pair: (pair[1].style_name != "Regular", "Sans" not in pair[1].family_name, pair[0])
    )
