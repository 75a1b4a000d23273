"""JSON and JSON Lines. Numbers are kept as written, so a file's first values do not decide their type."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any

import polars as pl

from rocframe._readers.header import Needs, locate
from rocframe._readers.part import LINE, PREVIEW_ROWS, Layout, Opened, in_batches
from rocframe._readers.stored import Stored

Records = Iterator[tuple[int, dict[str, Any]]]


def _decoder(stored: Stored) -> json.JSONDecoder:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(record := dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            raise stored.error(f"an object has the key {max(record, key=names.count)!r} twice")
        return record

    return json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=unique)


def _parse(stored: Stored, decoder: json.JSONDecoder, text: str, line: int | None) -> Any:
    try:
        return decoder.decode(text)
    except RecursionError as error:
        raise stored.error("the JSON is nested too deeply", line) from error
    except json.JSONDecodeError as error:
        advice = "; for an object on each line, set `format: jsonl`" if error.msg == "Extra data" and not line else ""
        raise stored.error(f"not valid JSON, or truncated: {error.msg}{advice}", line or error.lineno) from error


def _lines(stored: Stored) -> Records:
    decoder = _decoder(stored)
    with stored.text() as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield number, _parse(stored, decoder, line, number)


def _document(stored: Stored) -> list[Any]:
    """A list of records, or the same by column or as pandas splits it."""
    with stored.text() as file:
        data = _parse(stored, _decoder(stored), file.read(), None)
    try:
        if isinstance(data, dict) and isinstance(data.get("data"), list):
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


def _frame(stored: Stored, keys: dict[str, str], batch: Sequence[tuple[int, dict[str, Any]]]) -> pl.DataFrame:
    def text(number: int, record: object, key: str) -> str | None:
        value = record.get(key) if isinstance(record, dict) else [record]
        if isinstance(value, list | dict):
            raise stored.error(f"record {number} is not an object with a plain value for {key!r}")
        return str(value).lower() if isinstance(value, bool) else value

    columns = [pl.Series(name, [text(*row, key) for row in batch], pl.String) for name, key in keys.items()]
    return pl.DataFrame([*columns, pl.Series(LINE, [number for number, _ in batch], pl.UInt32)])


def _scan(stored: Stored, keys: dict[str, str], document: list[Any] | None) -> tuple[pl.LazyFrame, bool]:
    records = _lines(stored) if document is None else enumerate(document, 1)
    return in_batches(records, partial(_frame, stored, keys)), False


def _open(stored: Stored, needs: Needs, document: list[Any] | None) -> Opened:
    first = list(islice(_lines(stored) if document is None else enumerate(document, 1), PREVIEW_ROWS))
    if not first:
        raise stored.error("there are no rows")
    header = list(dict.fromkeys(key for _, record in first if isinstance(record, dict) for key in record))
    keys = {name: header[i] for name, i in locate(stored, header, needs).items()}
    unit = "line" if document is None else "record"
    return Opened(_frame(stored, keys, first).drop(LINE), partial(_scan, stored, keys, document), unit)


def open_json(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    return _open(stored, needs, _document(stored))


def open_json_lines(stored: Stored, needs: Needs, layout: Layout) -> Opened:
    return _open(stored, needs, None)
