"""Finding a header among rows of labels, where no column of numbers would give it away."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from rocframe._inputs.stored import Stored
from rocframe._problem.spelling import MISSING, is_number

_AROUND = ' \t\ufeff"#'
"""What a header's name may have around it."""


def _folded(texts: pl.Series) -> pl.Series:
    return texts.str.strip_chars(_AROUND).str.to_lowercase()


def _forms(names: Collection[str]) -> set[str]:
    return set(_folded(pl.Series(list(names), dtype=pl.String))) - {""}


def _among(column: pl.Series, forms: Collection[str]) -> pl.Series:
    distinct = column.unique()
    return column.is_in(distinct.filter(_folded(distinct).is_in(list(forms))).implode()).fill_null(False)


@dataclass(frozen=True)
class HeaderRows:
    """Finds headers among the rows.

    A header's name is told from a label by being in no other row, and not among the listed classes.
    """

    stored: Stored
    unit: str
    names: Sequence[str]
    """The names of all columns."""
    needed: Sequence[str]
    """The names of the columns that are read."""
    classes: Collection[str]
    batches: Callable[[], Iterator[tuple[list[pl.Series], pl.Series]]]
    """Yields the needed columns and their line numbers, from the top. This second pass is made only in doubt."""

    def refuse_repeated(self, columns: list[pl.Series], lines: pl.Series) -> None:
        """Raise if the header is repeated, as in files joined end to end. Its names may be in another order."""
        if not (alike := self._like_a_header(columns)).any():
            return
        strangers = _forms(self.needed) - _forms(self.classes) - self._names_in_other_rows
        for column in columns:
            if (found := lines.filter(alike & _among(column, strangers))).len():
                advice = "remove it, or keep the files apart; if these names are labels too, list them in `classes`"
                raise self.stored.error(f"the header is repeated; {advice}", found[0], unit=self.unit)

    def refuse_at_the_top(self) -> None:
        """Raise if the first row looks like a header, in a file that `columns` says has none."""
        first: set[str] = set()
        line = 0
        for columns, lines in self.batches():
            if not first and len(lines):
                first, line = _forms([column[0] or "" for column in columns]), lines[0]
                words = {text for text in first - _forms(self.classes) if not is_number(text) and text not in MISSING}
                if len(words) < len(columns):
                    return
            if any((_among(column, first) & (lines > line)).any() for column in columns):
                return
        if first:
            advice = f"set `skip_rows: {line}` if it is a header, or else `skip_rows: 0`"
            raise self.stored.error(f"no value of this row is in any other; {advice}", line, "skip_rows", self.unit)

    @cached_property
    def _header(self) -> set[str]:
        return _forms(self.names)

    def _like_a_header(self, columns: list[pl.Series]) -> pl.Series:
        """Mark the rows in which every field is a different name of the header."""
        alike = _among(columns[0], self._header)
        if not alike.any():
            return alike
        fields = [_folded(column) for column in columns]
        named = pl.all_horizontal(field.is_in(list(self._header)) for field in fields)
        return pl.select(named & (pl.concat_list(fields).list.n_unique() == len(fields))).to_series().fill_null(False)

    @cached_property
    def _names_in_other_rows(self) -> set[str]:
        found: set[str] = set()
        for columns, _ in self.batches():
            others = ~self._like_a_header(columns)
            for column in columns:
                found.update(_folded(column.filter(others & _among(column, self._header)).unique()))
        return found
