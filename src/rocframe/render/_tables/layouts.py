"""The layout of each kind of result."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from rocframe._core.options import whole_number
from rocframe._core.ranks import Ranks
from rocframe.errors import RenderError, SpecError
from rocframe.render._results import estimate, group_columns, kind_of, metric_title
from rocframe.render._tables.metrics import Row, class_name, metrics_layout
from rocframe.render._tables.model import MAX_ROWS, UNDEFINED, Cell, Table
from rocframe.render._text import amount, decimal, p_value, shown

TABLES = ("metrics", "confusion", "thresholds", "compare", "rank", "require")
METHODS = {
    "delong": "DeLong's test",
    "delong_joint": "DeLong's joint test",
    "bootstrap": "a bootstrap test",
    "mcnemar": "McNemar's test",
    "corrected_t": "Nadeau and Bengio's corrected t test",
    "friedman": "Friedman",
    "friedman_tie_corrected": "Friedman with ties corrected",
    "iman_davenport": "Iman-Davenport",
}


@dataclass(frozen=True)
class TableOptions:
    digits: int = 3
    caption: str | None = None
    label: str | None = None
    between: str | None = None
    per_class: bool = True


def table_of(result: pl.DataFrame | Ranks, options: TableOptions) -> Table:
    kind = "rank" if isinstance(result, Ranks) else kind_of(result)
    digits = whole_number("digits", options.digits, 0, 15)
    if kind not in TABLES:
        raise RenderError(f"the points of a {kind} figure have no paper table; plot them, or write them as data")
    if kind != "metrics" and (options.between or not options.per_class):
        raise SpecError("`between` and `per_class` apply to a table of metrics", "per_class")
    if isinstance(result, Ranks):
        table = _ranks(result, digits)
    elif result.height > MAX_ROWS:
        raise RenderError(f"a table for reading holds {MAX_ROWS:,} values, not {result.height:,}; write it as data")
    elif kind == "metrics":
        table = metrics_layout(result, digits, options.between, options.per_class)
    else:
        layouts = {
            "confusion": _confusion,
            "thresholds": _thresholds,
            "compare": _compare,
            "require": _require,
        }
        table = layouts[kind](result, digits)
    return replace(table.with_shared_note(), caption=options.caption, label=options.label)


def _listed(
    result: pl.DataFrame,
    names: dict[str, Callable[[Row], str]],
    numbers: dict[str, tuple[str, Callable[[Any], str]]],
) -> Table:
    """A row per row: the groups and `names`, then `numbers`, whose first carries the row's note."""
    groups = group_columns(result)
    table, previous = Table([*map(shown, groups), *names, *numbers], len(groups) + len(names)), None
    sectioned = bool(groups) and result.n_unique(groups) < result.height
    for row in result.iter_rows(named=True):
        group = [shown(row[name]) for name in groups]
        if previous not in (None, group) and sectioned:
            table.rules.add(len(table.rows))
        previous = group
        cells = [
            Cell(UNDEFINED) if row[column] is None else Cell(form(row), number=float(row[column]))
            for column, form in numbers.values()
        ]
        cells[0] = replace(cells[0], note=row.get("note"))
        table.rows.append([*map(Cell, [*group, *(name(row) for name in names.values())]), *cells])
    return table


def _column(name: str, form: Callable[..., str], *arguments: int) -> tuple[str, Callable[[Row], str]]:
    return name, lambda row: form(row[name], *arguments)


def _named(result: pl.DataFrame, **more: Callable[[Row], str]) -> dict[str, Callable[[Row], str]]:
    names: dict[str, Callable[[Row], str]] = {"Model": lambda row: shown(row["predictor"]), **more}
    return names | ({"Class": class_name} if result["positive"].drop_nulls().n_unique() > 1 else {})


def _thresholds(result: pl.DataFrame, digits: int) -> Table:
    numbers = {
        # In full, since a rounded cut-off can be another operating point.
        "Threshold": _column("threshold", lambda value: repr(value).removesuffix(".0")),
        "Sens.": _column("tpr", decimal, digits),
        "Spec.": ("fpr", lambda row: decimal(1 - row["fpr"], digits)),
        "Prec.": _column("precision", decimal, digits),
        **{name.upper(): _column(name, amount) for name in ("tp", "fp", "fn", "tn")},
    }
    tied = pl.when(pl.col("tied") > 1).then(
        pl.format("the strictest of {} equally good", pl.col("tied").cast(pl.Int64))
    )
    result = result.with_columns(note=pl.concat_str("note", tied, separator="; ", ignore_nulls=True))
    return _listed(result, _named(result) | {"Rule": lambda row: row["rule"]}, numbers)


def _compare(result: pl.DataFrame, digits: int) -> Table:
    numbers = {
        "Statistic": _column("statistic", decimal, 2),
        "p": _column("p_value", p_value, digits),
        "Adjusted p": _column("p_adjusted", p_value, digits),
        "n": _column("n", amount),
    }
    names = _named(result)
    if result["reference"].is_not_null().any():
        names = _named(result, Reference=lambda row: shown(row["reference"]))
        numbers = {"Difference": ("difference", lambda row: estimate(row, digits, "difference"))} | numbers
    table = _listed(result, names, numbers)
    for metric, method in result.select("metric", "method").unique(maintain_order=True).iter_rows():
        table.legend.append(f"{metric_title(metric)}, by {METHODS.get(method, method)}.")
    return table


def _require(result: pl.DataFrame, digits: int) -> Table:
    outcome = {"Outcome": lambda row: "passed" if row["passed"] else "FAILED"}
    names = _named(result) | {"Requirement": lambda row: shown(row["requirement"])} | outcome
    # More digits than elsewhere, or a near miss would look like a pass.
    numbers = {name.capitalize(): _column(name, decimal, digits + 2) for name in ("value", "limit")}
    return _listed(result, names, numbers)


def _confusion(result: pl.DataFrame, digits: int) -> Table:
    keys = [*group_columns(result), "predictor"]
    named = [name for name in keys if name != "predictor" or result[name].n_unique() > 1]
    guesses = result["prediction"].unique(maintain_order=True).to_list()
    stub = ["Model" if name == "predictor" else shown(name) for name in named]
    table = Table([*stub, "True class", *map(shown, guesses), "Total"], len(stub) + 1)
    for part in result.partition_by(keys):
        counts: dict[str, dict[str, float]] = {}
        for truth, guess, count in part.select("truth", "prediction", "count").iter_rows():
            counts.setdefault(truth, {})[guess] = count
        totals = {guess: sum(row.get(guess, 0.0) for row in counts.values()) for guess in guesses}
        for truth, row in [*counts.items(), (None, totals)]:
            if table.rows and truth in (None, next(iter(counts))):
                table.rules.add(len(table.rows))
            names = [*(shown(part[name][0]) for name in named), "Total" if truth is None else shown(truth)]
            cells = [Cell(amount(row.get(g, 0.0)), bold=g == truth, number=row.get(g, 0.0)) for g in guesses]
            table.rows.append([*map(Cell, names), *cells, Cell(amount(sum(row.values())), number=sum(row.values()))])
    table.legend.append("Columns are the predicted classes.")
    return table


def _ranks(result: Ranks, digits: int) -> Table:
    models = [(str(name), mean) for name, mean in result.ranks.cast({result.ranks.columns[0]: pl.String}).iter_rows()]
    p = {frozenset(pair): value for *pair, value in result.pairs.select("predictor", "reference", "p_adjusted").rows()}
    table = Table(["Model", "Mean rank", *(f"p vs {shown(name)}" for name, _ in models[:-1])], 1)
    for i, (name, mean) in enumerate(models):
        tests = [p[frozenset((name, other))] for other, _ in models[:i]]
        cells = [Cell(p_value(value, digits), number=value) for value in tests] + [Cell("")] * (len(models) - 1 - i)
        table.rows.append([Cell(shown(name)), Cell(decimal(mean, 2), mean == models[0][1], number=mean), *cells])
    overall = result.overall.rows(named=True)
    tests_run = [
        f"{METHODS[row['method']]} {decimal(row['statistic'], 2)} (p {p_value(row['p_value'], digits)})"
        for row in overall
        if row["statistic"] is not None
    ]
    table.legend += [
        f"Over {overall[0]['n']:.0f} data sets: {'; '.join(tests_run)}.",
        f"Nemenyi's critical difference is {overall[0]['critical_difference']:.2f}.",
        "Pairs: Wilcoxon's signed-rank test, with Holm's adjustment.",
    ]
    return table
