"""The table model. All its text is plain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from rocframe._problem.result import Result
from rocframe.render._names import Wording
from rocframe.render._notation import Notation

UNDEFINED = "n/a"
MAX_ROWS = 20_000
_HEADING = 12


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    digits: int = 3
    caption: str | None = None
    label: str | None = None
    between: str | None = None
    per_class: bool = True
    bold: bool = True
    wording: Wording = field(default_factory=Wording)
    across: str | None = None
    reference: object = None
    tests: tuple[Result, ...] = ()
    failed: str = "raise"
    """With `across`, how the mean ranks treat an undefined value: as `failed` of `rank` does, or else not at all."""
    percent: bool = False
    normalize: bool = False

    @property
    def notation(self) -> Notation:
        return Notation(self.digits, self.wording.terms == "clinical", self.percent)


@dataclass(frozen=True)
class TableCell:
    text: str
    bold: bool = False
    note: str | None = None
    number: float | None = None
    """The number by which the cell is sorted when a reader sorts its column."""
    sign: str = ""
    """A mark after the text, which the legend explains."""


@dataclass
class Table:
    header: list[str]
    stub: int
    """How many columns on the left name the row. The rest hold numbers."""
    rows: list[list[TableCell]] = field(default_factory=list)
    rules: set[int] = field(default_factory=set)
    """The rows that begin a new section."""
    flagged: set[int] = field(default_factory=set)
    """The rows that a reader must not miss."""
    legend: list[str] = field(default_factory=list)
    caption: str | None = None
    label: str | None = None
    compact: bool = False
    """Whether the table is to stay in one piece, in smaller type if need be."""

    def footnotes(self) -> dict[str, str]:
        """Return the mark of each note: a to z, then aa and on."""
        notes = dict.fromkeys(cell.note for row in self.rows for cell in row if cell.note)
        return {note: _letters(i) for i, note in enumerate(notes)}

    def widths(self) -> list[int]:
        """Return the width of each column, in characters. A long heading may wrap between its words."""
        return [
            max(
                min(len(heading), _HEADING),
                *map(len, heading.split()),
                *(len(row[i].text) + bool(row[i].note) for row in self.rows),
                1,
            )
            for i, heading in enumerate(self.header)
        ]

    def slices(self, room: float, gap: float = 2, measured: Sequence[float] = ()) -> Iterator["Table"]:
        """Split the table into parts that each repeat the stub and fit the `room`.

        Widths are in characters, unless `measured` gives them in another unit.
        """
        widths, stub = [width + gap for width in measured or self.widths()], list(range(self.stub))
        parts: list[list[int]] = [[]]
        for i in range(self.stub, len(widths)):
            if parts[-1] and sum(widths[j] for j in [*stub, *parts[-1], i]) > room + gap:
                parts.append([])
            parts[-1].append(i)
        if len(parts) > 1 and len(parts[-1]) == 1 < len(parts[-2]):
            parts[-1].insert(0, parts[-2].pop())
        for part in parts:
            rows = [[row[i] for i in stub + part] for row in self.rows]
            yield replace(self, header=[self.header[i] for i in stub + part], rows=rows)

    def without_repeats(self) -> "Table":
        """Blank the leading names that a row shares with the row above it, as a printed table does."""
        rows = []
        for number, row in enumerate(self.rows):
            same = 0
            while (
                number
                and not {number, number - 1} & self.flagged
                and same < self.stub - 1
                and row[same].text == self.rows[number - 1][same].text
            ):
                same += 1
            rows.append([TableCell("")] * same + row[same:])
        return replace(self, rows=rows)


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)
