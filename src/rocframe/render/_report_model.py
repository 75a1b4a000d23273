"""The report model."""

from dataclasses import dataclass
from typing import Any

from rocframe.render._chart import Chart
from rocframe.render._tables.model import Table


@dataclass(frozen=True)
class Warnings:
    items: list[str]


@dataclass(frozen=True)
class Verdict:
    passed: bool
    text: str


@dataclass(frozen=True)
class Opening:
    paragraphs: list[str]
    headlines: list[tuple[str, str]]
    """Each is a label and its number."""


@dataclass(frozen=True)
class Interactive:
    """The explorer of cut-offs, which only a web page can hold."""

    data: dict[str, Any]


Element = str | Warnings | Table | Chart | Interactive


@dataclass(frozen=True)
class Report:
    title: str
    opening: Opening
    sections: dict[str, list[Element]]
    verdict: Verdict | None = None
    """The verdict on the requirements, which the report states first."""
    folded: tuple[str, ...] = ()
    """The sections that a web page shows only on request."""
