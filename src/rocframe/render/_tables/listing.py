"""Tables with a row for each row of their result."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from rocframe._problem.result import Result
from rocframe.render._tables.metrics import between_heading, class_name
from rocframe.render._tables.model import UNDEFINED, Table, TableCell
from rocframe.render._text import shown
from rocframe.render._words import Row

NumberColumn = tuple[str, Callable[[Row], str]]
"""The result's column that holds the number, and the function that writes its cell."""


def listed(result: Result, names: Mapping[str, Callable[[Row], str]], numbers: dict[str, NumberColumn]) -> Table:
    """Build a table with a line for each row: the groups, `names`, and `numbers`, whose first has the row's note."""
    groups, previous = list(result.groups), None
    table = Table([*(shown(result.heading(name)) for name in groups), *names, *numbers], len(groups) + len(names))
    sectioned = bool(groups) and result.rows.n_unique(groups) < result.rows.height
    for row in result.rows.iter_rows(named=True):
        pooled = f", {row.get('pooled')}, "
        group = [
            "all" if row[key] is None and f", {name}, " in pooled else shown(row[key])
            for key, name in result.groups.items()
        ]
        if previous not in (None, group) and sectioned:
            table.rules.add(len(table.rows))
        previous = group
        cells = [
            TableCell(UNDEFINED) if row[column] is None else TableCell(write(row), number=float(row[column]))
            for column, write in numbers.values()
        ]
        cells[0] = replace(cells[0], note=row.get("note"))
        table.rows.append([*map(TableCell, [*group, *(name(row) for name in names.values())]), *cells])
    return table


def number_column(name: str, write: Callable[[float], str]) -> NumberColumn:
    return name, lambda row: write(row[name])


def model_names(result: Result, **more: Callable[[Row], str]) -> dict[str, Callable[[Row], str]]:
    model, names = result.heading("predictor", "Model"), dict[str, Callable[[Row], str]]()
    if "score" in result.rows.columns:
        names[model], model = lambda row: shown(row["score"]), "Group"
    names[between_heading(result, result.sides) if result.sides else model] = lambda row: shown(row["predictor"])
    return names | more | ({"Class": class_name} if result.rows["positive"].drop_nulls().n_unique() > 1 else {})


def with_flags(table: Table, flags: list[bool]) -> Table:
    """Flag some rows, and make them bold throughout, so that they stand out in every format."""
    rows = [[replace(cell, bold=flag) for cell in row] for row, flag in zip(table.rows, flags, strict=True)]
    return replace(table, rows=rows, flagged={i for i, flag in enumerate(flags) if flag})
