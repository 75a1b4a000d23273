"""The layout of a benchmark: data sets down, models across, and their means, mean ranks and wins below."""

from dataclasses import replace
from math import inf

import polars as pl

from rocframe._problem.options import hint, listing
from rocframe._problem.result import Better, Result, merit
from rocframe.errors import SpecError
from rocframe.render._notation import Notation
from rocframe.render._tables.model import UNDEFINED, Table, TableCell, TableOptions
from rocframe.render._text import shown
from rocframe.render._words import Row, alpha_of

WIN, LOSS = "↑", "↓"
_Line = tuple[str, ...]
_Signs = dict[tuple[str, _Line, str], str]
"""The sign of each test, by metric, line and model."""


def across_layout(result: Result, options: TableOptions) -> Table:
    column = result.column_named(str(options.across))
    if column not in (*result.groups, "predictor"):
        known = ["predictor", *result.groups.values()]
        raise SpecError(f"`across` {options.across!r} is not a `by` column; {hint(options.across, known)}", "across")
    rows = result.overall().rows
    line_columns = [name for name in result.groups if name != column]
    model_rows = rows.filter(result.is_model)
    line_columns += [
        name
        for name in ("predictor", "rule")
        if name != column and name in rows.columns and model_rows[name].n_unique() > 1
    ]
    if model_rows.n_unique([*line_columns, column, "metric"]) < model_rows.height:
        raise SpecError(
            "`across` needs one value for each model and group; give one `average` or a `positive`", "across"
        )

    values: dict[str, dict[_Line, dict[str, Row]]] = {}
    for row in rows.iter_rows(named=True):
        name = result.baselines.get(row["predictor"]) or shown(row[column])
        lines = values.setdefault(row["metric"], {})
        line = tuple(shown(row[key]) for key in line_columns)
        lines.setdefault(line, {}).setdefault(name, row)
    models = [shown(name) for name in model_rows[column].unique(maintain_order=True)]
    names = [*models, *(title for name, title in result.baselines.items() if name in rows["predictor"])]
    sides = pl.lit(options.across).alias("between")
    tests = [options.wording.apply(replace(test, rows=test.rows.with_columns(sides))) for test in options.tests]
    reference = _reference(options, tests, names, result)
    signs = {key: sign for test in tests for key, sign in _signs(test, result, line_columns).items()}

    stub = [shown(result.heading(name, {"predictor": "Model", "rule": "Rule"}.get(name))) for name in line_columns] or [
        ""
    ]
    has_several_metrics = len(values) > 1
    table = Table(
        [*(["Metric"] if has_several_metrics else []), *stub, *names], has_several_metrics + len(stub), compact=True
    )
    for metric, lines in values.items():
        section = _Section(lines, models, names, result.better.get(metric), options.notation.for_metric(result, metric))
        metric_signs = {key[1:]: sign for key, sign in signs.items() if key[0] == metric}
        below = section.summary(reference, metric_signs, options.failed) if len(lines) > 1 else {}
        table.rules |= {len(table.rows), len(table.rows) + len(lines)} - {0}
        body = [(line or ("",), section.cells(line, metric_signs)) for line in lines]
        for line, cells in [*body, *(((label, *[""] * (len(stub) - 1)), cells) for label, cells in below.items())]:
            table.rows.append(
                [*map(TableCell, [*([shown(result.title(metric))] if has_several_metrics else []), *line]), *cells]
            )
    table.rules.discard(len(table.rows))
    if options.failed != "raise" and model_rows["value"].has_nulls():
        rule = "ranks last" if options.failed == "last" else "leaves its line out"
        table.legend.append(f"In the mean ranks, an undefined value {rule}.")
    table.legend += _legend(result, rows, list(values), reference, tests)
    return table


def _reference(options: TableOptions, tests: list[Result], names: list[str], result: Result) -> str | None:
    tested = {name for test in tests for name in test.rows["reference"]}
    if len(tested) > 1 or None in tested:
        raise SpecError("`tests` must each be against one `reference`", "tests")
    given = None if options.reference is None else options.wording.label([options.across], options.reference)
    if (name := next(iter(tested), given)) is None:
        return None
    if (name := result.baselines.get(name, name)) not in names:
        raise SpecError(f"`reference` {name!r} is not in the table; {hint(name, names)}", "reference")
    return name


def _signs(test: Result, result: Result, line_columns: list[str]) -> _Signs:
    if test.kind != "compare":
        raise SpecError("`tests` takes a table of `compare`", "tests")
    keys = [test.column_named("score" if name == "predictor" else result.name_of(name)) for name in line_columns]
    if None in keys or len(test.groups) > len(line_columns):
        raise SpecError(f"`tests` must have the table's groups ({listing(map(result.name_of, line_columns))})", "tests")
    signs = {}
    for row in test.overall().rows.drop_nulls("p_adjusted").iter_rows(named=True):
        if isinstance(better := result.better.get(row["metric"]), str):
            sign = WIN if merit(row["difference"], better) > 0 else LOSS
            line = tuple(shown(row[str(key)]) for key in keys)
            signs[row["metric"], line, shown(row["predictor"])] = sign if row["p_adjusted"] < alpha_of(test) else ""
    return signs


class _Section:
    """One metric's lines."""

    def __init__(
        self,
        lines: dict[_Line, dict[str, Row]],
        models: list[str],
        names: list[str],
        better: Better,
        notation: Notation,
    ) -> None:
        self._lines, self._models, self._names, self._better, self._notation = lines, models, names, better, notation

    def _value(self, line: _Line, name: str) -> float | None:
        return self._lines[line].get(name, {}).get("value")

    def _merit(self, value: float) -> float:
        """Return a value's merit, rounded so that values which differ only by rounding error tie."""
        assert self._better is not None
        return float(f"{merit(value, self._better):.12e}")

    def _with_bold(self, cells: list[TableCell], better: Better, notation: Notation) -> list[TableCell]:
        values = [cell.number for cell in cells[: len(self._models)] if cell.number is not None]
        if better is None or len(values) < 2:
            return cells
        best = notation.number(max(values, key=lambda value: merit(value, better)))
        return [
            replace(
                cell, bold=i < len(self._models) and cell.number is not None and notation.number(cell.number) == best
            )
            for i, cell in enumerate(cells)
        ]

    def cells(self, line: _Line, signs: dict[tuple[_Line, str], str]) -> list[TableCell]:
        cells = []
        for name in self._names:
            if (row := self._lines[line].get(name)) is None or row["value"] is None:
                cells.append(TableCell(UNDEFINED, note=row["note"] if row else "there are no rows"))
            else:
                text, sign = self._notation.estimate(row), signs.get((line, name), "")
                cells.append(TableCell(text, note=row["note"], number=row["value"], sign=sign))
        return self._with_bold(cells, self._better, self._notation)

    def summary(
        self, reference: str | None, signs: dict[tuple[_Line, str], str], failed: str
    ) -> dict[str, list[TableCell]]:
        """Build the lines below a metric's values: the means, the mean ranks, and the wins, ties and losses.

        A mean over fewer lines could not be compared with the others, so it is undefined.
        """
        columns = {name: [self._value(line, name) for line in self._lines] for name in self._names}
        complete = {
            name: defined
            for name, values in columns.items()
            if len(defined := [x for x in values if x is not None]) == len(values)
        }
        means = {name: sum(values) / len(values) for name, values in complete.items()}
        below = {
            "Mean": self._with_bold(self._numbers(means, self._notation, self._names), self._better, self._notation)
        }
        if self._better is None:
            return below
        ranks = self._mean_ranks(failed)
        rank_notation = self._notation.with_digits(2)
        below["Mean rank"] = self._with_bold(self._numbers(ranks, rank_notation, self._models), "lower", rank_notation)
        if reference is not None:
            below["W/T/L"] = [self._record(name, reference, signs) for name in self._names]
        return below

    def _mean_ranks(self, failed: str) -> dict[str, float]:
        values = [[self._value(line, model) for model in self._models] for line in self._lines]
        usable = [row for row in values if failed == "last" or None not in row]
        if not usable or (failed == "raise" and len(usable) < len(values)):
            return {}
        merits = pl.Series([[-inf if value is None else self._merit(value) for value in row] for row in usable])
        places = merits.list.eval(pl.element().rank(descending=True)).to_list()
        return {model: sum(row[i] for row in places) / len(places) for i, model in enumerate(self._models)}

    def _numbers(self, values: dict[str, float], notation: Notation, expected: list[str]) -> list[TableCell]:
        return [
            TableCell(notation.number(values[name]), number=values[name])
            if name in values
            else TableCell(UNDEFINED if name in expected else "")
            for name in self._names
        ]

    def _record(self, name: str, reference: str, signs: dict[tuple[_Line, str], str]) -> TableCell:
        """Count a model's wins, ties and losses against the reference, by the tests if any, or else by value."""
        if name == reference or name not in self._models:
            return TableCell("")
        outcomes = []
        for line in self._lines:
            value, reference_value = self._value(line, name), self._value(line, reference)
            if signs:
                outcomes.append(signs.get((line, name)))
            elif value is not None and reference_value is not None:
                gap = self._merit(value) - self._merit(reference_value)
                outcomes.append(WIN if gap > 0 else LOSS if gap < 0 else "")
        return TableCell("/".join(str(outcomes.count(outcome)) for outcome in (WIN, "", LOSS)))


def _legend(
    result: Result, rows: pl.DataFrame, metrics: list[str], reference: str | None, tests: list[Result]
) -> list[str]:
    legend = [f"{result.title(metrics[0])}."] if len(metrics) == 1 else []
    if "sd" in rows.columns:
        legend.append("Mean ± standard deviation over folds.")
    for average in rows["average"].drop_nulls().unique(maintain_order=True):
        legend.append(f"A metric of single classes is their {average} average.")
    for test in tests[:1]:
        methods = " or ".join(test.title(name) for name in test.rows["method"].unique(maintain_order=True))
        legend.append(
            f"{WIN} and {LOSS}: better and worse than {reference}, by {methods} (adjusted p < {alpha_of(test):.3g})."
        )
    if reference is not None:
        legend.append(f"W/T/L: wins, ties and losses against {reference}, {'by that test' if tests else 'by value'}.")
    return legend
