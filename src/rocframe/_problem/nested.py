"""Paths into nested values, such as `data.expected`, `answers.0` and `probs.{class}`, as columns of their own.

A struct, a map, and a list of labels with their scores are all mappings. A vector of Spark's is a list of numbers.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from rocframe._problem.labels import MAX_CLASSES, naturally_sorted

Wanted = Collection[str] | None
"""The names and patterns that are asked for. None asks for every value that is plain, and for the first of a list."""
_VECTOR = {"type", "size", "indices", "values"}


def steps_from(path: str, wanted: Wanted) -> list[str]:
    """Return the rest of each wanted name that leads through this path. A pattern holds a brace."""
    if wanted is None:
        return ["{any}", "0"]
    start = f"{path}.".lower()
    return [name[len(start) :] for name in wanted if name.lower().startswith(start)]


def path_advice(name: str) -> str:
    return f"name a value within it, as in {name}.KEY, or one for each class by {name}.{{class}}"


@lru_cache(maxsize=1024)
def _in_order(keys: frozenset[str]) -> list[str]:
    """Sort a mapping's keys.

    A writer may order each row's classes by their scores, and the first row must not decide how ties fall.
    """
    return naturally_sorted(keys)


def _first_steps(steps: list[str]) -> list[str]:
    return list(dict.fromkeys(step.partition(".")[0] for step in steps))


def _indices(steps: list[str]) -> list[int]:
    return [int(step) for step in _first_steps(steps) if re.fullmatch(r"-?\d{1,9}", step)]


def path_columns(rows: pl.LazyFrame, wanted: Wanted) -> dict[str, pl.Expr]:
    """Return expressions for the wanted paths, and for the vectors that are to be replaced by lists.

    If a column already has a path's name, that column wins.
    """
    schema, found = rows.collect_schema(), {}
    for i, (name, dtype) in enumerate(schema.items()):
        if _is_vector(dtype) and (wanted is None or name in wanted):
            found[name] = _as_list(pl.nth(i))
        if dtype.is_nested():
            found |= {
                path: value for path, value in _within(rows, name, pl.nth(i), dtype, wanted) if path not in schema
            }
    return found


def _within(rows: pl.LazyFrame, path: str, value: pl.Expr, dtype: Any, wanted: Wanted) -> Iterator[tuple[str, pl.Expr]]:
    if steps := steps_from(path, wanted):
        if _is_vector(dtype):
            value, dtype = _as_list(value), pl.List(pl.Float64)
        for step, inner, inner_type in _children(rows, value, dtype, steps, every=wanted is None):
            yield f"{path}.{step}", _as_list(inner) if _is_vector(inner_type) else inner
            yield from _within(rows, f"{path}.{step}", inner, inner_type, wanted)


def _children(
    rows: pl.LazyFrame, value: pl.Expr, dtype: Any, steps: list[str], every: bool
) -> Iterator[tuple[str, pl.Expr, Any]]:
    if isinstance(dtype, pl.Struct):
        fields = {field.name: (value.struct[i], field.dtype) for i, field in enumerate(dtype.fields)}
        yield from ((key, *fields[key]) for key in _in_order(frozenset(fields)))
    elif isinstance(dtype, pl.Map):
        yield from _entries(rows, value.map.entries(), ("key", "value"), steps)
    elif _has_labels(dtype) and (every or not _indices(steps)):
        yield from _entries(rows, value, ("label", "score"), steps)
    elif isinstance(dtype, pl.List | pl.Array) and not (every and dtype.inner.is_numeric()):
        items = value.arr.to_list() if isinstance(dtype, pl.Array) else value
        yield from ((str(i), items.list.get(i, null_on_oob=True), dtype.inner) for i in _indices(steps))


def _entries(
    rows: pl.LazyFrame, pairs: pl.Expr, fields: tuple[str, str], steps: list[str]
) -> Iterator[tuple[str, pl.Expr, Any]]:
    """Yield the wanted values from lists of key and value pairs.

    Only the rows tell which keys a pattern stands for, so a pattern takes a pass over them.
    """
    key, item = (pl.element().struct[field] for field in fields)
    key = key.cast(pl.String)
    dtype = rows.select(pairs.list.eval(item).list.first()).collect_schema().dtypes()[0]
    # No path goes on from a plain value, so a dot in the rest of a name is part of the key.
    steps = _first_steps(steps) if dtype.is_nested() else steps
    if any("{" in step for step in steps):
        distinct = rows.select(pairs.list.eval(key).explode().drop_nulls().unique().head(MAX_CLASSES + 1))
        steps = naturally_sorted(distinct.collect().to_series())
    for label in dict.fromkeys(steps):
        yield label, pairs.list.eval(item.filter(key == label)).list.first(), dtype


def _has_labels(dtype: Any) -> bool:
    """Whether a type is a list whose items are each a label and its score."""
    fields = dtype.inner.fields if isinstance(dtype, pl.List) and isinstance(dtype.inner, pl.Struct) else []
    return {field.name for field in fields} == {"label", "score"}


def _is_vector(dtype: Any) -> bool:
    return isinstance(dtype, pl.Struct) and {field.name for field in dtype.fields} == _VECTOR


def _as_list(vector: pl.Expr) -> pl.Expr:
    return vector.map_batches(_dense, pl.List(pl.Float64), is_elementwise=True)


def _dense(vectors: pl.Series) -> pl.Series:
    """Convert Spark's vectors to lists.

    A vector of type 1 holds all its values, and one of type 0 only those that are not 0. A sparse vector that is too
    long to hold a score for each class becomes null.
    """
    types = {"size": pl.Int64(), "indices": pl.List(pl.Int64), "values": pl.List(pl.Float64)}
    rows = vectors.struct.unnest().with_row_index("row").cast(pl.Schema(types))
    sparse = rows.filter(pl.col("type") == 0, pl.col("size") <= MAX_CLASSES)
    given = sparse.select("row", "indices", "values").explode("indices", "values")
    places = sparse.select("row", indices=pl.int_ranges("size")).explode("indices")
    filled = places.join(given, on=["row", "indices"], how="left", maintain_order="left")
    lists = filled.group_by("row", maintain_order=True).agg(dense=pl.col("values").fill_null(0.0))
    both = rows.join(lists, on="row", how="left", maintain_order="left")
    return both.select(pl.when(pl.col("type") == 1).then("values").otherwise("dense")).to_series()


def with_paths(record: Mapping[str, Any], wanted: Wanted) -> Mapping[str, Any]:
    """Add the wanted paths to a JSON record, as `path_columns` does for a frame. The record's numbers are text."""
    found: dict[str, Any] = {}

    def visit(path: str, value: Any) -> None:
        if isinstance(value, dict) and {"type", "values"} <= value.keys() <= _VECTOR:
            value = found[path] = _dense_values(value)
        if not isinstance(value, dict | list) or not (steps := steps_from(path, wanted)):
            return
        for step, inner in _items(value, steps, every=wanted is None):
            if f"{path}.{step}" not in record:
                found[f"{path}.{step}"] = inner
                visit(f"{path}.{step}", inner)

    for key, value in record.items():
        if isinstance(value, dict | list):
            visit(key, value)
    return {**record, **found} if found else record


def _items(value: dict[str, Any] | list[Any], steps: list[str], every: bool) -> Iterator[tuple[str, Any]]:
    has_labels = all(isinstance(item, dict) and item.keys() == {"label", "score"} for item in value)
    if isinstance(value, list) and has_labels and (every or not _indices(steps)):
        value = {str(item["label"]): item["score"] for item in value}
    if isinstance(value, dict):
        yield from ((key, value[key]) for key in _in_order(frozenset(value)))
    elif not every or len(value) == 1 or isinstance(value[0], dict):
        yield from ((str(i), value[i]) for i in _indices(steps) if -len(value) <= i < len(value))


def _dense_values(vector: dict[str, Any]) -> Any:
    if vector["type"] != "0":
        return vector["values"]
    try:
        given, size = dict(zip(vector["indices"], vector["values"], strict=True)), int(vector["size"])
    except (KeyError, TypeError, ValueError):
        return vector
    # A sparse vector's `type` is 0 in the form in which the reader holds numbers, so it serves to fill the gaps.
    return [given.get(str(i), vector["type"]) for i in range(size)] if size <= MAX_CLASSES else None
