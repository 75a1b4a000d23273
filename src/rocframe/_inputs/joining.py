"""`join`: columns from other files, matched to the inputs' rows by their keys, or in their order."""

from bisect import bisect_right
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING

import polars as pl

from rocframe._engine.source import Source
from rocframe._inputs.header import NeededColumns
from rocframe._inputs.inputs import Found
from rocframe._inputs.paths import Constants
from rocframe._inputs.reading import read_stack
from rocframe._inputs.stacking import Stack
from rocframe._problem.labels import are_alike
from rocframe._problem.options import hint, listing, series
from rocframe._problem.spelling import ABSENT, as_text, tidied, tidy_moments, without_zero_fraction
from rocframe.errors import DataError, SpecError

if TYPE_CHECKING:
    from rocframe._engine.partitions.partitioned import Workplace

_KEY, _LOOSE, _JOINED = "\0key", "\0loose", "\0joined"
key, loose, joined = map(pl.col, (_KEY, _LOOSE, _JOINED))
_BETWEEN = "\x1f"


class Join:
    def __init__(self, on: list[str], take: list[str] | None, found: list[Found], needs: NeededColumns) -> None:
        """Open the files to be joined, for those columns of `needs` that they have.

        Without `on`, rows match by position.
        """
        self.on, self.is_explicit = on, take is not None
        named = [name for name in (*needs.texts, *needs.numbers) if name not in self.on]
        for name in (name for name in take or () if name not in named):
            raise SpecError(f"`take` names {name!r}, which the spec does not use; {hint(name, named)}", "join")
        wanted = take or named
        texts = [name for name in needs.texts if name in wanted]
        numbers = [name for name in needs.numbers if name in wanted]
        file_needs = NeededColumns(
            tuple(numbers), (*self.on, *texts), labels=needs.labels, optional=() if take else tuple(named)
        )
        parts = [file.open(file_needs) for file in found]
        self.stack = Stack(
            [replace(part, numbers=tuple(n for n in part.numbers if n in part.schema)) for part in parts]
        )
        self.schema = pl.Schema({name: dtype for name, dtype in self.stack.schema.items() if name not in self.on})
        """The columns that the join adds."""
        # The name omits the folder, because it goes into reports, which must not depend on where they are made.
        self.name = parts[0].stored.path.name + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
        if not self.schema:
            raise DataError(
                f"{self.name}: has none of the columns that the spec names, such as {listing(named, 4)}", "join"
            )
        self._constants = [file.constants for file in found]
        self.row_counts: list[int] = []
        self.unmatched: str | None = None
        """Once the join is applied, a sentence on the rows of either side that had no match."""

    def remaining(self, needs: NeededColumns) -> NeededColumns:
        """Return the columns that the inputs must still supply.

        Without `take`, the inputs are also asked for the joined columns, so that a clash is seen.
        """
        kept = [name for name in (*needs.texts, *needs.numbers) if not (self.is_explicit and name in self.schema)]
        keys = [name for name in self.on if name not in kept]
        texts = tuple(name for name in needs.texts if name in kept)
        numbers = tuple(name for name in needs.numbers if name in kept)
        return replace(needs, texts=(*texts, *keys), numbers=numbers).given(self.schema)

    def added_to(self, schema: pl.Schema) -> pl.Schema:
        if both := [name for name in self.schema if name in schema]:
            advice = "list those to take from it in `take`, or add them to `on`"
            raise DataError(f"{self.name}: the inputs have the columns {listing(both)} too; {advice}", "join")
        return pl.Schema(dict(schema) | dict(self.schema))

    def without_rows(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Add the joined columns as nulls, as if no row had a match."""
        return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in self.schema.items())

    def applied(
        self, source: Source, place: "Workplace | None", width: int, row_counts: list[int], constants: list[Constants]
    ) -> Source:
        """Add the joined columns to the source.

        For each of the inputs' files, `row_counts` has its number of rows, and `constants` what its path and `set` say.
        """
        if place and not self.on:
            raise SpecError("`by_position` needs all rows at once, so it cannot run on partitions", "join")
        other, self.row_counts = read_stack(self.stack, place, width)
        if not self.on:
            rows = self._side_by_side(source.frame.collect(), other.frame.collect(), row_counts)
            self._refuse_other_files(row_counts, constants)
            return rows
        whole = len(self.on) == 1 and all(side.schema[self.on[0]].is_integer() for side in (source, other))
        schema = self.added_to(source.schema)
        sides = [
            side.then(partial(_keyed, on=self.on, schema=schema, whole=whole, is_joined=side is other))
            for side in (source, other)
        ]
        # Keys that might be meant for each other meet in one partition, so that a near miss is seen.
        both = sides[0].followed_by(sides[1]).then_keep(pl.LazyFrame.lazy).gathered([_LOOSE])
        self._check(both.map(_findings).collect())
        return both.then_keep(partial(_matched, input_columns=source.schema.names(), added=self.schema.names()))

    def _side_by_side(self, ours: pl.DataFrame, theirs: pl.DataFrame, row_counts: list[int]) -> Source:
        """Match rows by position.

        If both sides have the same number of files, each pair of files must agree in length. Otherwise a row too many
        in one file could hide a row too few in another.
        """
        pairs = [(ours.height, theirs.height)]
        pairs += zip(row_counts, self.row_counts, strict=True) if len(row_counts) == len(self.row_counts) else ()
        for our_count, their_count in (pair for pair in pairs if pair[0] != pair[1]):
            found = f"{their_count:,} rows stand against {our_count:,} of the inputs"
            raise DataError(
                f"{self.name}: {found}, so `by_position` cannot match them (a blank line is no row)", "join"
            )
        return Source.of(ours.hstack(theirs))

    def _refuse_other_files(self, row_counts: list[int], constants: list[Constants]) -> None:
        """Raise if rows would be matched by position across files whose paths or `set` disagree, as in their split."""
        our_ends, their_ends = list(accumulate(row_counts)), list(accumulate(self.row_counts))
        for row in sorted({0, *our_ends, *their_ends})[:-1] if constants else ():
            ours, theirs = constants[bisect_right(our_ends, row)], self._constants[bisect_right(their_ends, row)]
            for name in (name for name in ours if name in theirs and not are_alike(ours[name], theirs[name])):
                found = f"`by_position` would match the {name} {theirs[name]!r} with the inputs' {ours[name]!r}"
                raise DataError(f"{self.name}: {found}; list the files in the same order on both sides", "join")

    def _check(self, findings: pl.DataFrame) -> None:
        found = findings.select(pl.col(pl.Int64).sum(), pl.col(pl.String).min()).row(0, named=True)
        column = series(self.on)
        if found["repeated"] is not None:
            raise DataError(f"{self.name}: {column} {found['repeated']} is there twice; keep one row for each", "join")
        if found["near"] is not None:
            advice = "which differ only in leading zeros; save the column as text on both sides"
            raise DataError(f"{self.name}: {column} is {found['near']} in the inputs, {advice}", "join")
        if found["alone"] == found["rows"]:
            examples = f"it has {found['theirs']}, and the inputs {found['ours']}"
            raise DataError(f"{self.name}: no {column} matches one of the inputs; {examples}", "join")
        if found["alone"] or found["unused"]:
            self.unmatched = (
                f"Rows without a match: {found['alone']:,} of {found['rows']:,} in the inputs, "
                f"and {found['unused']:,} of {sum(self.row_counts):,} in {self.name}."
            )


def _spelled(values: pl.Series, name: str) -> pl.Series:
    """Give each key one spelling, whichever type held it."""
    if values.dtype.is_nested():
        raise DataError(f"column {name!r} is {values.dtype}, but `on` takes plain values", "join")
    if values.dtype.is_float():
        values = values.fill_nan(None)
        if (values.abs() >= 2 ** (24 if values.dtype == pl.Float32 else 53)).any():
            raise DataError(f"column {name!r} holds floats too large to be exact keys; save it as text", "join")
    if values.dtype.is_integer():
        return as_text(values)
    texts = tidy_moments(tidied(values).str.normalize("NFKC"))
    if values.dtype.is_decimal():
        texts = texts.str.replace(r"\.0+$", "").str.replace(r"(\.\d*[1-9])0+$", "${1}")
    texts = without_zero_fraction(texts)
    text = pl.first()
    # R writes 100000 as 1e+05.
    number = pl.when(text.str.contains(r"^\d(\.\d+)?[eE]\+(0?\d|1[0-4])$")).then(text).cast(pl.Float64)
    whole = pl.when(number == number.round()).then(number).cast(pl.Int64).cast(pl.String)
    return (
        texts.to_frame().select(pl.when(~text.str.to_lowercase().is_in(ABSENT)).then(whole.fill_null(text))).to_series()
    )


def _keyed(rows: pl.LazyFrame, on: list[str], schema: pl.Schema, whole: bool, is_joined: bool) -> pl.LazyFrame:
    """Add the join's keys to the rows of one side. Both sides get all columns, so that they can be stacked."""
    side_columns = {name: pl.nth(i) for i, name in enumerate(rows.collect_schema())}
    if whole:
        exact, near = side_columns[on[0]].cast(pl.Int128), key
    else:
        texts = [
            side_columns[name].alias("key").map_batches(partial(_spelled, name=name), pl.String(), is_elementwise=True)
            for name in on
        ]
        exact, near = (
            pl.concat_str(texts, separator=_BETWEEN),
            key.str.replace_all(f"(^|{_BETWEEN})0+(\\d)", "${1}${2}"),
        )
    held = {name: column for name, column in side_columns.items() if not (is_joined and name in on)}
    columns = [held.get(name, pl.lit(None, dtype)).alias(name) for name, dtype in schema.items()]
    keyed = rows.select(*columns, exact.alias(_KEY))
    return keyed.with_columns(near.alias(_LOOSE), pl.lit(is_joined).alias(_JOINED))


def _findings(both: pl.LazyFrame) -> pl.LazyFrame:
    ours, theirs = (both.filter(side).select(key, loose) for side in (~joined, joined))
    alone, unused = ours.join(theirs, on=_KEY, how="anti"), theirs.join(ours, on=_KEY, how="anti")

    def quoted(value: pl.Expr) -> pl.Expr:
        return "'" + value.cast(pl.String).str.replace_all(_BETWEEN, "', '") + "'"

    near = alone.join(unused, on=_LOOSE, suffix=" there")
    columns = [
        ours.select(rows=pl.len().cast(pl.Int64), ours=quoted(key.min())),
        theirs.select(theirs=quoted(key.min()), repeated=quoted(key.filter(key.is_duplicated()).min())),
        alone.select(alone=pl.len().cast(pl.Int64)),
        unused.select(unused=pl.len().cast(pl.Int64)),
        near.select(near=(quoted(pl.col(f"{_KEY} there")) + " here and " + quoted(key)).min()),
    ]
    return pl.concat(columns, how="horizontal")


def _matched(both: pl.LazyFrame, input_columns: list[str], added: list[str]) -> pl.LazyFrame:
    ours = both.filter(~joined).select(pl.nth(range(len(input_columns))), key)
    theirs = both.filter(joined).select(pl.nth(range(len(input_columns), len(input_columns) + len(added))), key)
    return ours.join(theirs, on=_KEY, how="left", maintain_order="left").drop(_KEY)
