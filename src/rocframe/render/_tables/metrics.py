"""The layout of metrics: models down, metrics across."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from rocframe._core.options import hint
from rocframe._core.result import Result
from rocframe.errors import SpecError
from rocframe.render._tables.model import UNDEFINED, Table, TableCell, TableOptions
from rocframe.render._text import amount, decimal, shown
from rocframe.render._words import Row, estimate


class _Line(NamedTuple):
    """What names a row of the printed table within its group."""

    baseline: str | None
    model: str
    class_name: str


_Lines = dict[_Line, dict[str, Row]]
"""For each line, the result's rows by metric."""


def class_name(row: Row) -> str:
    if row["positive"] is None:
        return "overall" if row.get("average") in (None, "macro") else f"{row['average']} average"
    return shown(row["positive"]) + (f" vs {shown(row['negative'])}" if row.get("negative") is not None else "")


def metrics_layout(result: Result, options: TableOptions) -> Table:
    between, rows = _between(result, options.between), result.rows
    groups = [name for name in result.groups if name != between]
    classed = rows["positive"].drop_nulls().n_unique() > 1 or rows["average"].is_not_null().any()
    if classed and not options.per_class:
        rows = rows.filter(pl.col("positive").is_null())
    metrics = rows["metric"].unique(maintain_order=True).to_list()
    several_predictors = rows.filter(result.is_model)["predictor"].n_unique() > 1

    sections: dict[tuple[str, ...], _Lines] = {}
    for row in rows.iter_rows(named=True):
        baseline = result.baselines.get(row["predictor"])
        model = baseline or shown(row["predictor"])
        if between:
            model = f"{model} ({shown(row[between])})" if baseline or several_predictors else shown(row[between])
        lines = sections.setdefault(tuple(shown(row[name]) for name in groups), {})
        lines.setdefault(_Line(baseline, model, class_name(row) if classed else ""), {})[row["metric"]] = row

    every = [line for lines in sections.values() for line in lines]
    with_model = {line.model for line in every} != {"score"} or not (groups or classed)
    with_class = len({line.class_name for line in every}) > 1

    def stub(group: list[str], model: str, name: str) -> list[str]:
        return [*group, *([model] if with_model else []), *([name] if with_class else [])]

    headings = stub([shown(result.name_of(name)) for name in groups], "Model", "Class")
    table = Table([*headings, *(shown(result.title(metric)) for metric in metrics), "n"], len(headings))
    for group, lines in sections.items():
        best, previous = _best(lines, result.better, options.digits), None
        for line, values in _in_order(lines).items():
            section = (line.baseline is None, line.model if with_class else None)
            if table.rows and section != previous and (previous or len(lines) > 1):
                table.rules.add(len(table.rows))
            previous = section
            bests = {} if line.baseline else best.get(line.class_name, {})
            cells = [_cell(values.get(metric), options.digits, bests.get(metric)) for metric in metrics]
            n = next(iter(values.values()))["n"]
            names = stub(list(group), line.model, line.class_name)
            table.rows.append([*map(TableCell, names), *cells, TableCell(amount(n), number=n)])
    if "sd" in rows.columns:
        table.legend.append("Mean ± standard deviation over folds.")
    if (rows["average"] == "macro").any():
        table.legend.append("Overall, a metric of single classes is their macro average.")
    return table


def _between(result: Result, name: str | None) -> str | None:
    if name is None:
        return result.between
    if (column := result.column_named(name)) not in result.groups:
        raise SpecError(f"`between` {name!r} is not a `by` column; {hint(name, result.groups.values())}", "between")
    return column


def _in_order(lines: _Lines) -> _Lines:
    """Baselines last. One that is the same for every model is shown once."""
    ordered = {line: rows for line, rows in lines.items() if not line.baseline}
    for baseline in dict.fromkeys(line.baseline for line in lines if line.baseline):
        own = {line: rows for line, rows in lines.items() if line.baseline == baseline}
        values = {(line.class_name, *(row["value"] for row in rows.values())) for line, rows in own.items()}
        alike = len(values) == len({line.class_name for line in own})
        ordered |= {line._replace(model=baseline): rows for line, rows in own.items()} if alike else own
    return ordered


def _best(lines: _Lines, better: Mapping[str, str], digits: int) -> dict[str, dict[str, str]]:
    """By class and metric, the best value as printed, wherever models compete."""
    rivals: dict[tuple[str, str], list[float]] = {}
    for line, rows in lines.items():
        for metric, row in rows.items():
            if not line.baseline and row["value"] is not None:
                rivals.setdefault((line.class_name, metric), []).append(row["value"])
    best: dict[str, dict[str, str]] = {}
    for (name, metric), values in rivals.items():
        if len(values) > 1 and metric in better:
            best.setdefault(name, {})[metric] = decimal(
                max(values) if better[metric] == "higher" else min(values), digits
            )
    return best


def _cell(row: Row | None, digits: int, best: str | None) -> TableCell:
    if row is None:
        return TableCell("")
    if row["value"] is None:
        return TableCell(UNDEFINED, note=row["note"])
    return TableCell(estimate(row, digits), decimal(row["value"], digits) == best, row["note"], row["value"])
