"""The chart model. Coordinates are in the axes' units, colours are `#rrggbb`, and all text is plain."""

from dataclasses import dataclass
from typing import Literal

Point = tuple[float, float]
Marker = Literal["circle", "square", "triangle", "diamond", "pentagon"]
Place = Literal["lower right", "lower left", "upper right", "upper left", "below"]


@dataclass(frozen=True, kw_only=True)
class Style:
    colour: str = "#000000"
    width: float = 1.0
    """Of a line, in points."""
    dashes: tuple[float, ...] = ()
    """Lengths on and off, in points. Empty for a solid line."""
    marker: Marker | None = None
    size: float = 3.0
    """Of a marker, across, in points."""


@dataclass(frozen=True, kw_only=True)
class Line:
    pieces: tuple[tuple[Point, ...], ...]
    """The stretches that lie within the axes. There may be none."""
    style: Style
    label: str | None = None
    """The entry in the legend."""
    marked: tuple[Point, ...] = ()
    """Where the style's marker is drawn."""


@dataclass(frozen=True, kw_only=True)
class Band:
    outline: tuple[Point, ...]
    colour: str
    opacity: float = 0.15


@dataclass(frozen=True, kw_only=True)
class Points:
    points: tuple[Point, ...]
    style: Style
    label: str | None = None


@dataclass(frozen=True, kw_only=True)
class Tile:
    """A filled unit square."""

    centre: Point
    colour: str


@dataclass(frozen=True, kw_only=True)
class Text:
    at: Point
    text: str
    align: Literal["left", "center", "right"] = "center"
    colour: str = "#000000"


Mark = Line | Band | Points | Tile | Text


@dataclass(frozen=True, kw_only=True)
class Axis:
    label: str
    limits: tuple[float, float]
    ticks: tuple[tuple[float, str], ...]
    """A long label is broken into lines by "\\n"."""
    log: bool = False
    slanted: bool = False
    """Whether the ticks' labels are too long to stand side by side."""


@dataclass(frozen=True, kw_only=True)
class Panel:
    x: Axis
    y: Axis
    marks: tuple[Mark, ...]
    """In the order of drawing."""
    title: str | None = None
    legend: Place = "below"
    legend_columns: int = 1
    aspect: float = 1.0
    """Height over width."""
    framed: bool = True
    grid: bool = True

    @property
    def entries(self) -> list[Line | Points]:
        return [mark for mark in self.marks if isinstance(mark, Line | Points) and mark.label is not None]


@dataclass(frozen=True, kw_only=True)
class Chart:
    panels: tuple[Panel, ...]
    columns: int = 1
    width: float = 7.0
    """Of each panel's axes, in centimetres."""
    title: str | None = None
    notes: tuple[str, ...] = ()
    """What a reader must know, such as which curves are undefined."""
    error: float = 0.0
    """How far a drawn curve may lie from the true one, as a share of the axes."""
    standalone: bool = False
    """Whether a whole document is wanted, where the format also has fragments."""
    exact: bool = False
    """Whether the user gave the figure's size, so that it is not to be trimmed or stretched."""
    dpi: int | None = None
    caption: str | None = None
    """For a format that has floats, with the `label` to refer to it by."""
    label: str | None = None

    @property
    def texts(self) -> list[str]:
        """All the text that it shows."""
        texts = [self.title, *self.notes]
        for panel in self.panels:
            texts += [
                panel.title,
                panel.x.label,
                panel.y.label,
                *(text for _, text in (*panel.x.ticks, *panel.y.ticks)),
            ]
            texts += [
                *(entry.label for entry in panel.entries),
                *(mark.text for mark in panel.marks if isinstance(mark, Text)),
            ]
        return [text for text in texts if text]
