"""The LaTeX document around a fragment."""

import re

from rocframe.errors import SpecError

_PREAMBLE = r"""\documentclass[a4paper]{article}
\ifdefined\Umathchar\usepackage{fontspec}\else\usepackage[T1]{fontenc}\usepackage{lmodern}\fi
\usepackage[margin=2.2cm]{geometry}
\usepackage{booktabs,longtable,pgfplots}
\pgfplotsset{compat=1.16}
\setlength{\parindent}{0pt}
\setlength{\parskip}{0.6em}
\setlength{\emergencystretch}{3em}
\raggedbottom
"""


def document(body: str, numbered: bool = False) -> str:
    style = "plain" if numbered else "empty"
    return f"{_PREAMBLE}\\pagestyle{{{style}}}\n\\begin{{document}}\n{body}\\end{{document}}\n"


def label_command(caption: str | None, label: str | None) -> str:
    if label and not (caption and re.fullmatch(r"[A-Za-z0-9:._/-]+", label)):
        raise SpecError("`label` needs a `caption`, and may hold only letters, digits and : . _ / -", "label")
    return rf"\label{{{label}}}" if label else ""
