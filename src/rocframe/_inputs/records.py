"""JSON and JSON Lines. Numbers are kept as written, so a file's first values do not decide their type."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from rocframe._inputs.header import NeededColumns, locate
from rocframe._inputs.part import PREVIEW_ROWS, TYPED, Layout, Opened, in_batches, preview_of, text_frame
from rocframe._inputs.stored import Stored
from rocframe._problem.nested import path_advice, with_paths

Records = Iterator[tuple[int, Any]]


class _Twice:
    """Stands for the values of a key that an object has twice, which is a fault only if that key is needed."""


class _Number(str):
    """A number, kept as the text that the file has for it."""

    __slots__ = ()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        names = [name for name, _ in pairs]
        record |= {name: _Twice for name in record if names.count(name) > 1}
    return record


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number, object_pairs_hook=_object)


def _parse(stored: Stored, text: str, line: int | None) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError as error:
        raise stored.error("the JSON is nested too deeply", line) from error
    except json.JSONDecodeError as error:
        # The file is taken to be truncated if no closing bracket follows the fault.
        if text.lstrip()[:1] in "[{" and not {*"}]"} & {*text[error.pos :]} and not (line and text.endswith("\n")):
            raise stored.error("the file is truncated", line or error.lineno) from error
        advice = "; for an object on each line, set `format: jsonl`" if error.msg == "Extra data" and not line else ""
        raise stored.error(f"not valid JSON: {error.msg}{advice}", line or error.lineno) from error


def _lines(stored: Stored) -> Records:
    with stored.text() as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield number, _parse(stored, line, number)


def _document(stored: Stored) -> list[Any]:
    """Read a JSON file as a list of records. The file may also hold them by column, or as pandas splits them."""
    with stored.text() as file:
        if not (text := file.read()).strip():
            raise stored.error("the file is empty")
    data = _parse(stored, text, None)
    try:
        if isinstance(data, dict) and _holds_rows(data):
            names = data.get("columns")
            data = [dict(zip(names, row, strict=True)) for row in data["data"]] if names else data["data"]
        elif isinstance(data, dict) and all(isinstance(column, list) for column in data.values()):
            data = [dict(zip(data, row, strict=True)) for row in zip(*data.values(), strict=True)]
        elif isinstance(data, dict):
            rows = dict.fromkeys(row for column in data.values() for row in column)
            data = [{name: column.get(row) for name, column in data.items()} for row in rows]
    except (ValueError, TypeError, AttributeError):
        data = None
    if not isinstance(data, list):
        raise stored.error("expected a list of objects, or an object of columns of one length")
    return data


def _holds_rows(document: dict[str, Any]) -> bool:
    """Whether the document's key `data` holds the rows, and is not one column among others."""
    rows = document.get("data")
    if not isinstance(rows, list) or not all(isinstance(row, list if "columns" in document else dict) for row in rows):
        return False
    others = [value for key, value in document.items() if key not in ("data", "columns", "index")]
    return not others or not all(isinstance(value, list) and len(value) == len(rows) for value in others)


def _holds_numbers(values: Any) -> bool:
    return values is None or (isinstance(values, list) and all(isinstance(x, _Number | bool | None) for x in values))


def _frame(
    stored: Stored,
    keys: dict[str, str],
    unit: str,
    batch: Sequence[tuple[int, Any]],
    *,
    needed: bool,
    lists: Collection[str],
) -> pl.DataFrame:
    """Convert a batch of records to a frame.

    A nested value where a plain one belongs is an error if the keys are `needed` by name, and is otherwise left out.
    """

    def text(number: int, record: object, key: str) -> str | None:
        value = record.get(key) if isinstance(record, dict) else [record]
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, bool):
            return str(value).lower()
        if not needed and isinstance(record, dict):
            return None
        if value is _Twice:
            raise stored.error(f"the object has the key {key!r} twice", number, unit=unit)
        advice = f"; {path_advice(key)}" if isinstance(value, dict) else ""
        raise stored.error(f"this is not an object with a plain value for {key!r}{advice}", number, unit=unit)

    def numbers(number: int, record: object, key: str) -> list[float | None] | None:
        values = record.get(key) if isinstance(record, dict) else ""
        if values is None:
            return None
        if not _holds_numbers(values):
            if not needed:
                return None
            raise stored.error(f"this is not an object with a list of numbers for {key!r}", number, unit=unit)
        return [None if value is None else float(value) for value in values]

    plain = {name: key for name, key in keys.items() if name not in lists}
    rows = [(number, [text(number, record, key) for key in plain.values()]) for number, record in batch]
    positions = {name: i for i, name in enumerate(plain)}
    packed = [pl.Series(name, [numbers(*entry, keys[name]) for entry in batch], pl.List(pl.Float64)) for name in lists]
    typed = [
        pl.Series(TYPED + name, [isinstance(fields[i], _Number) for _, fields in rows], pl.Boolean)
        for name, i in positions.items()
    ]
    return text_frame(rows, positions).hstack([*packed, *typed])


def _keys(records: Records, needs: NeededColumns) -> list[str]:
    """Collect the records' keys.

    A writer may leave out a key whose value is null, so any record may bring a new one.
    """
    keys: dict[str, None] = {}
    spelt = {new: old for old, new in needs.rename}
    named = {spelt.get(name, name) for name in needs.required} | set(spelt.values() if needs.required else ())
    for _, record in records:
        if isinstance(record, dict) and not record.keys() <= keys.keys():
            keys |= dict.fromkeys(record)
            if named and not needs.patterns and named <= keys.keys():
                break
    return list(keys)


def _has_objects(records: Records, names: Collection[str]) -> bool:
    """Whether one of the first records holds an object, such as one of Spark's vectors, under any of these names."""
    first = (record for _, record in islice(records, PREVIEW_ROWS) if isinstance(record, dict))
    return any(isinstance(record.get(name), dict) for record in first for name in names)


def _with_paths(records: Callable[[], Records], needs: NeededColumns) -> Records:
    wanted = needs.paths
    return (
        (number, with_paths(record, wanted) if isinstance(record, dict) else record) for number, record in records()
    )


def _open(stored: Stored, needs: NeededColumns, records: Callable[[], Records], unit: str) -> Opened:
    if needs.paths is None or any("." in name for name in needs.paths) or _has_objects(records(), needs.paths):
        records = partial(_with_paths, records, needs)
    if not (first := list(islice(records(), PREVIEW_ROWS))):
        raise stored.error("there are no rows")
    header = _keys(records(), needs)
    keys = {name: header[i] for name, i in locate(stored, header, needs).items()}
    held = {name: [record.get(key) for _, record in first if isinstance(record, dict)] for name, key in keys.items()}
    lists = [name for name, values in held.items() if any(isinstance(value, list) for value in values)]
    lists = lists if needs.required else [name for name in lists if all(map(_holds_numbers, held[name]))]
    frame = partial(_frame, stored, keys, unit, needed=bool(needs.required), lists=lists)
    return Opened(
        preview=preview_of(frame(first)), batches=lambda _: in_batches(records(), frame), unit=unit, typed=True
    )


def open_json(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    return _open(stored, needs, partial(enumerate, _document(stored), 1), "record")


def open_json_lines(stored: Stored, needs: NeededColumns, layout: Layout) -> Opened:
    return _open(stored, needs, partial(_lines, stored), "line")
