"""From parts to rows that stack."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from rocframe._core.options import listing
from rocframe._readers.numbers import may_have_lost_digits
from rocframe._readers.part import Part

_THIRD = "\0third"


def check_alike(parts: Sequence[Part]) -> None:
    """Files that are stacked must have the same classes, and none may be counted twice."""
    first = parts[0]
    declared = next((part for part in parts if part.opened.classes), first)
    seen = set()
    for part in parts:
        if part.opened.classes and set(part.opened.classes) != set(declared.opened.classes):
            theirs = f"{declared.stored.name} has {listing(declared.opened.classes)}"
            raise part.stored.error(f"its classes are {listing(part.opened.classes)}, but {theirs}")
        if odd := part.schema.keys() ^ first.schema.keys():
            raise part.stored.error(f"its columns differ from those of {first.stored.name} in {listing(sorted(odd))}")
        content = part.stored.content
        identity = (
            content.resolve() if isinstance(content, Path) else content,
            part.layout.sheet,
            *part.constants.items(),
        )
        if identity in seen:
            raise part.stored.error("the inputs name this file twice, so its rows would count twice", key="path")
        seen.add(identity)


def common_schema(parts: Sequence[Part]) -> pl.Schema:
    """Where files disagree on a column's type, numbers become floats and the rest text."""
    schemas, common = [part.schema for part in parts], pl.Schema()
    for name in schemas[0]:
        dtypes = {schema[name] for schema in schemas}
        if len(dtypes) > 1 and all(dtype.is_integer() for dtype in dtypes):
            dtypes = {pl.Int64()}
        common[name] = dtypes.pop() if len(dtypes) == 1 else pl.Float64() if name in parts[0].numbers else pl.String()
    return common


def conformed(part: Part, schema: pl.Schema) -> tuple[pl.LazyFrame, bool]:
    """A part's scan, in the common schema."""
    frame, lazy = part.scan()
    columns = {name: pl.nth(i) for i, name in enumerate(part.schema)}
    for name, dtype in part.schema.items():
        # By its shortest digits, so that a Float32 0.7 is still the other files' 0.7.
        if dtype == pl.Float32 and schema[name] == pl.Float64:
            columns[name] = columns[name].cast(pl.String)
    return frame.select(columns[name].cast(dtype) for name, dtype in schema.items()), lazy


def scan(parts: Sequence[Part]) -> pl.LazyFrame:
    schema = common_schema(parts)
    return pl.concat(conformed(part, schema)[0] for part in parts)


def read(parts: Sequence[Part], labels: Collection[str] = ()) -> list[pl.DataFrame]:
    """Each part's rows, in the common schema; but those of `labels` that are text may come as an Enum."""
    schema = common_schema(parts)
    frames = [_read(part, schema, [name for name in labels if schema[name] == pl.String]) for part in parts]
    if any(frame.schema != frames[0].schema for frame in frames):
        return [frame.cast(schema) for frame in frames]
    return frames


def _read(part: Part, schema: pl.Schema, labels: Collection[str]) -> pl.DataFrame:
    """First on the hope that the file goes on as it starts: with plain numbers, and perhaps only two labels."""
    with part.stored.explained():
        if hopeful := part.hopeful():
            with suppress(pl.exceptions.ComputeError):
                frame, in_file = conformed(hopeful, schema)
                # A third label means reading again, which is too slow unless Polars scans the file itself.
                pairs = _pairs(part.opened.preview, schema, labels) if in_file else {}
                rows = frame.with_columns(**pairs).collect()
                third = any((rows[name] == _THIRD).any() for name in pairs)
                if not third and not any(may_have_lost_digits(rows[name]) for name in part.numbers):
                    return rows
        return conformed(part, schema)[0].collect()


def _pairs(preview: pl.DataFrame, schema: pl.Schema, labels: Collection[str]) -> dict[str, pl.Expr]:
    """The compact form of each column that starts with two labels."""
    starts = [column.drop_nulls().unique().sort() for column in preview if column.name in labels]
    return {pair.name: _one_of(pl.nth(schema.names().index(pair.name)), pair) for pair in starts if len(pair) == 2}


def _one_of(text: pl.Expr, pair: pl.Series) -> pl.Expr:
    """A byte for each row instead of sixteen. Comparing is four times as fast as a cast to the Enum."""
    first, second, third = (pl.lit(label, pl.Enum([*pair, _THIRD])) for label in (*pair, _THIRD))
    return pl.when(text == pair[0]).then(first).when(text == pair[1]).then(second).when(text.is_not_null()).then(third)
