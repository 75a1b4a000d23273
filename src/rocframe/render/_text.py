"""Users' text and numbers, as each format must have them to read as typed."""

import re
import unicodedata
from html import escape

from rocframe._problem.spelling import bytes_text
from rocframe.render._fonts import font_with

_HIDDEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Put text on one line, and escape its control characters so that they show instead of acting."""
    return _HIDDEN.sub(lambda found: " " if found[0] in "\t\r\n" else ascii(found[0])[1:-1], text)


def shown(value: object) -> str:
    """Write a group's key or a label as text."""
    if isinstance(value, bool) or value is None:
        return {True: "true", False: "false", None: "(none)"}[value]
    if isinstance(value, bytes):
        return bytes_text(value)
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return printable(str(value).removesuffix(" 00:00:00") if hasattr(value, "hour") else str(value))


def decimal(value: float, digits: int, beside: float = 0.0) -> str:
    """Write a number with fixed decimals.

    A small number that would show as zero gets an exponent instead, unless it stands `beside` a larger one.
    """
    if digits and 1e-13 < max(abs(value), beside) < 0.5 * 10**-digits:
        return f"{value:.1e}"
    return f"{value:z.{digits}f}"


def amount(value: float) -> str:
    """Write a count, or a sum of weights."""
    return f"{value:,.0f}" if value.is_integer() or value >= 1000 else f"{value:.4g}"


def html(text: str) -> str:
    return escape(printable(text))


def markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&#~$!@]|:(?=//)|(?<=www)\.)", r"\\\1", printable(text))


_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi "
    "rho varsigma sigma tau upsilon varphi chi psi omega"
)
_CAPITALS = "A B Gamma Delta E Z H Theta I K Lambda M N Xi O Pi P - Sigma T Upsilon Phi X Psi Omega"
_SIGNS = "≥geq ≤leq ≠neq ≈approx ∞infty ±pm ×times →rightarrow ←leftarrow ↑uparrow ↓downarrow µmu ∈in √surd ·cdot"
_LATEX = (
    {chr(ord("α") + i): rf"\ensuremath{{\{name}}}" for i, name in enumerate(_GREEK.split())}
    | {chr(ord("Α") + i): rf"\ensuremath{{\{n}}}" if n[1:] else n for i, n in enumerate(_CAPITALS.split())}
    | {sign[0]: rf"\ensuremath{{\{sign[1:]}}}" for sign in _SIGNS.split()}
    | {chr(ord("₀") + i): rf"\textsubscript{{{i}}}" for i in range(10)}
    | {sign: "\\" + sign for sign in "_%&#${}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "ο": "o",
        "−": r"\ensuremath{-}",
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "'": r"\textquotesingle{}",
    }
)
_ONLY_IN_T1 = "«»ÐÞðþĄąĐđĘęĮįŊŋŲų„‚"
_IN_NO_FONT = "ĦħĸĿŀŉŦŧſ"


def _latex_character(character: str) -> str:
    if character in _LATEX:
        return _LATEX[character]
    if character in _ONLY_IN_T1:
        return rf"{{\ifdefined\Umathchar\else\fontencoding{{T1}}\selectfont\fi {character}}}"
    if (character <= "\u017f" and character not in _IN_NO_FONT) or character in "–—‘’“”…€†‡•‰ȘșȚț":
        return character
    # pdfLaTeX has no glyph for it; XeLaTeX and LuaLaTeX would silently drop one that their font lacks.
    code, name = ord(character), f"[U+{ord(character):04X}]"
    glyph, otherwise = rf"\symbol{{{code}}}", name
    if re.fullmatch(r"[A-Za-z0-9 ]+", font := font_with(character) or ""):
        in_that_font = rf"\IfFontExistsTF{{{font}}}{{\fontspec{{{font}}}{glyph}}}{{{name}}}"
        otherwise = rf"\ifdefined\fontspec{in_that_font}\else{name}\fi"
    return rf"{{\ifdefined\Umathchar\iffontchar\font{code} {glyph}\else{otherwise}\fi\else{name}\fi}}"


def latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", printable(text))))
    # Doubled dashes and commas would become ligatures, and pgfplots expands "..." in a list.
    return re.sub(r"([-,.])(?=\1)", r"\1{}", escaped)
