"""The layout of metrics: models down, metrics across."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import polars as pl

from rocframe._problem.options import hint
from rocframe._problem.result import Better, Result, merit
from rocframe.errors import SpecError
from rocframe.render._notation import Notation
from rocframe.render._tables import cut_offs, sizes
from rocframe.render._tables.model import UNDEFINED, Table, TableCell, TableOptions
from rocframe.render._text import amount, shown
from rocframe.render._words import Row, beside_value


class _Line(NamedTuple):
    """What names a row of the printed table within its group."""

    baseline: str | None
    side: str
    """The line's value in the column `between`."""
    model: str
    class_name: str
    rule: str


_Lines = dict[_Line, dict[str, Row]]
"""For each line, the result's rows by metric."""


def class_name(row: Row) -> str:
    if row["positive"] is None:
        return "overall" if row.get("average") in (None, "macro") else f"{row['average']} average"
    return shown(row["positive"]) + (f" vs {shown(row['negative'])}" if row.get("negative") is not None else "")


def between_heading(result: Result, column: str) -> str:
    return shown(result.heading(column, "Model" if result.name_of(column) == "model" else None))


def metrics_layout(result: Result, options: TableOptions) -> Table:
    between, multilabel = _between(result, options.between), result.fact("multilabel")
    result = result.with_unlike_means(between)
    rows = result.rows
    groups = [name for name in result.groups if name != between]
    has_classes = rows["positive"].drop_nulls().n_unique() > 1 or rows["average"].is_not_null().any()
    if has_classes and not options.per_class:
        rows = result.overall().rows
    metrics, lists_cut_offs = rows["metric"].unique(maintain_order=True).to_list(), result.lists_cut_offs
    sections = _sections(replace(result, rows=rows), groups, between, has_classes)

    all_lines = [line for lines in sections.values() for line in lines]
    models = {line.model for line in all_lines if not line.baseline}
    with_model = (
        len(models) > 1 if between else {line.model for line in all_lines} != {"score"} or not (groups or has_classes)
    )
    with_class = len({line.class_name for line in all_lines}) > 1
    totalled = rows.select(pl.col("positive").is_null().any().over(*result.groups, "predictor").all()).item()
    names: dict[str, Callable[[_Line], str]] = {}
    if between:
        names[between_heading(result, between)] = lambda line: line.side if with_model else _only_name(line)
    if with_model:
        heading = result.heading("predictor", "Predictor" if "Model" in names else "Model")
        names[heading] = lambda line: line.model
    if with_class:
        names["Label" if multilabel else "Class"] = lambda line: line.class_name

    headings = [*(shown(result.heading(name)) for name in groups), *names]
    titles = [shown(result.title(metric)) for metric in metrics]
    if lists_cut_offs:
        table = Table(
            [*headings, *cut_offs.NAMES, *cut_offs.COUNTS, *titles, *cut_offs.sizes(result)], len(headings) + 2
        )
    else:
        alone = with_class and not totalled and not multilabel
        table = Table([*headings, *titles, "n of all classes" if alone else "n"], len(headings))
    notations = {metric: options.notation.for_metric(result, metric) for metric in metrics}
    extra_columns = sizes.further_columns(replace(result, rows=rows), options.notation) if rows.height else {}
    table.header += extra_columns
    for group, lines in sections.items():
        best, previous = _best(lines, result.better, notations), None
        long_models = with_class or len({(line.side, line.model, line.baseline) for line in lines}) < len(lines)
        for line, values in _in_order(lines).items():
            section = (line.baseline is None, (line.side, line.model) if long_models else None)
            if table.rows and section != previous and (previous or len(lines) > 1):
                table.rules.add(len(table.rows))
            previous = section
            bests = {} if line.baseline else best.get(line.class_name, {})
            line_note = cut_offs.shared_note(list(values.values())) if lists_cut_offs else None
            cells = [
                _count(values.get(metric))
                if metric in result.counts
                else _cell(values.get(metric), notations[metric], bests.get(metric), line_note)
                for metric in metrics
            ]
            stub = [*map(TableCell, group), *(TableCell(name(line)) for name in names.values())]
            if lists_cut_offs:
                before, after = cut_offs.cells(list(values.values()))
            else:
                row = next(iter(values.values()))
                # `n` counts the rows of all classes, so a class's line omits it, unless each label has its own rows.
                is_class_line = with_class and row["positive"] is not None and not multilabel
                before, after = (
                    [],
                    [TableCell("") if is_class_line and totalled else sizes.count_cell([*values.values()])],
                )
            after += [write([*values.values()]) for write in extra_columns.values()]
            table.rows.append([*stub, *before, *cells, *after])
            further = [beside_value(values.get(metric, {}), notations[metric]) for metric in metrics]
            for heading in dict.fromkeys(heading for texts in further for heading in texts):
                blanks = [[TableCell("")] * len(part) for part in (before, after)]
                extra_cells = [TableCell(texts.get(heading, "")) for texts in further]
                table.rows.append(
                    [*stub[:-1], TableCell(f"{stub[-1].text}: {heading}"), *blanks[0], *extra_cells, *blanks[1]]
                )
    if "All rows" in extra_columns:
        table.legend.append("Metrics that need no label or no answer are of all rows.")
    if "sd" in rows.columns:
        table.legend.append(
            "Mean ± standard deviation over folds" + ("; counts are their sums." if lists_cut_offs else ".")
        )
    return table


def _sections(
    result: Result, groups: list[str], between: str | None, has_classes: bool
) -> dict[tuple[str, ...], _Lines]:
    """Sort the rows into the lines of each group.

    A value that no cut-off changes stands on the line of its model's first cut-off.
    """
    rows = result.rows
    if "rule" in rows.columns:
        rows = rows.with_columns(line=pl.col("rule").cast(pl.String).backward_fill().over(*result.groups, "predictor"))
    sections: dict[tuple[str, ...], _Lines] = {}
    for row in rows.iter_rows(named=True):
        baseline = result.baselines.get(row["predictor"])
        line = _Line(
            baseline,
            shown(row[between]) if between else "",
            baseline or shown(row["predictor"]),
            class_name(row) if has_classes else "",
            row.get("line") or "",
        )
        lines = sections.setdefault(tuple(shown(row[name]) for name in groups), {})
        lines.setdefault(line, {})[row["metric"]] = row
    return sections


def _only_name(line: _Line) -> str:
    if not line.baseline:
        return line.side
    return f"{line.baseline} ({line.side})" if line.side else line.baseline


def _between(result: Result, name: str | None) -> str | None:
    if name is None:
        return result.between
    if (column := result.column_named(name)) not in result.groups:
        raise SpecError(f"`between` {name!r} is not a `by` column; {hint(name, result.groups.values())}", "between")
    return column


def _in_order(lines: _Lines) -> _Lines:
    """Put the baselines last. A baseline that is the same for every model is shown once."""
    ordered = {line: rows for line, rows in lines.items() if not line.baseline}
    for baseline in dict.fromkeys(line.baseline for line in lines if line.baseline):
        baseline_lines = {line: rows for line, rows in lines.items() if line.baseline == baseline}
        values = {
            (line.class_name, *((row["value"], row["n"]) for row in rows.values()))
            for line, rows in baseline_lines.items()
        }
        alike = len(values) == len({line.class_name for line in baseline_lines})
        ordered |= {line._replace(side=""): rows for line, rows in baseline_lines.items()} if alike else baseline_lines
    return ordered


def _best(lines: _Lines, better: Mapping[str, Better], notations: Mapping[str, Notation]) -> dict[str, dict[str, str]]:
    """Find the best value as printed, by class and metric, wherever models compete.

    Rates at different cut-offs do not compete. Nor do models in columns that were evaluated on different rows, or
    means over different classes or parts.
    """
    rivals: dict[tuple[str, str], list[float]] = {}
    sizes: dict[tuple[str, str, str], set[float]] = {}
    for line, rows in lines.items():
        for metric, row in rows.items():
            if not line.baseline and row["value"] is not None and row.get("rule") is None and not row["unlike"]:
                rivals.setdefault((line.class_name, metric), []).append(row["value"])
                sizes.setdefault((line.class_name, metric, line.side), set()).add(row["n"])
    unlike = {key[:2] for key, counts in sizes.items() if len(counts) > 1}
    best: dict[str, dict[str, str]] = {}
    for (name, metric), values in rivals.items():
        if len(values) > 1 and (name, metric) not in unlike and (wanted := better.get(metric)) is not None:
            best.setdefault(name, {})[metric] = notations[metric].number(max(values, key=partial(merit, better=wanted)))
    return best


def _count(row: Row | None) -> TableCell:
    return (
        TableCell("") if row is None or row["value"] is None else TableCell(amount(row["value"]), number=row["value"])
    )


def _cell(row: Row | None, notation: Notation, best: str | None, line_note: str | None) -> TableCell:
    if row is None:
        return TableCell("")
    note = None if row.get("rule") and row["note"] == line_note else row["note"]
    if row["value"] is None:
        return TableCell(UNDEFINED, note=note)
    return TableCell(notation.estimate(row), notation.number(row["value"]) == best, note, row["value"])
