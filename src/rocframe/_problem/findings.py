"""Findings: what is legal in the data, but more often a mistake than meant.

Where a result would be wrong, a call fails instead. A finding reaches every surface: Python as a `RocframeWarning`,
the command line on standard error, and the report.
"""

import sys
import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from rocframe.errors import RocframeWarning


@dataclass(frozen=True)
class Finding:
    kind: str
    """Such as "constant_score". Code tells findings apart by it, and never by their text."""
    text: str


listener: ContextVar[Callable[[Finding], None] | None] = ContextVar("listener", default=None)
"""A front end that shows findings itself, in place of Python's warnings."""


def tell(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if show := listener.get():
            show(finding)
        else:
            warnings.warn(finding.text, RocframeWarning, stacklevel=_callers_level())


def _callers_level() -> int:
    """Find the stack level of the first frame outside this package, so that a warning points at the user's line."""
    package, frame, level = str(Path(__file__).parent.parent), sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    return level
