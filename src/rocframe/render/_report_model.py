"""The report model."""

from dataclasses import dataclass

from rocframe.render._chart import Chart
from rocframe.render._tables.model import Table


@dataclass(frozen=True)
class Warnings:
    items: list[str]


Element = str | Warnings | Table | Chart


@dataclass(frozen=True)
class Report:
    title: str
    sections: dict[str, list[Element]]
