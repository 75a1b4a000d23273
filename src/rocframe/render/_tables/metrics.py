"""The layout of metrics: models down, metrics across."""

from contextlib import suppress
from typing import Any

import polars as pl

from rocframe._core.options import hint
from rocframe._metrics.catalog import ask
from rocframe.errors import SpecError
from rocframe.render._results import BASELINES, estimate, group_columns, metric_title
from rocframe.render._tables.model import UNDEFINED, Cell, Table
from rocframe.render._text import amount, decimal, shown

Row = dict[str, Any]


def class_name(row: Row) -> str:
    if row["positive"] is None:
        return "overall" if row.get("average") in (None, "macro") else f"{row['average']} average"
    return shown(row["positive"]) + (f" vs {shown(row['negative'])}" if row.get("negative") is not None else "")


def metrics_layout(result: pl.DataFrame, digits: int, between: str | None, per_class: bool) -> Table:
    groups = group_columns(result)
    if between is not None and between not in groups:
        raise SpecError(f"`between` {between!r} is not a `by` column; {hint(between, groups)}", "between")
    groups = [name for name in groups if name != between]
    classed = result["positive"].drop_nulls().n_unique() > 1 or result["average"].is_not_null().any()
    if classed and not per_class:
        result = result.filter(pl.col("positive").is_null())
    metrics = result["metric"].unique(maintain_order=True).to_list()
    real = result.filter(~pl.col("predictor").is_in(list(BASELINES)))["predictor"].n_unique()

    # group -> (is a baseline, model, class) -> metric -> row
    sections: dict[tuple[str, ...], dict[tuple[bool, str, str], dict[str, Row]]] = {}
    for row in result.iter_rows(named=True):
        baseline = row["predictor"] in BASELINES
        model = BASELINES.get(row["predictor"]) or shown(row["predictor"])
        if between:
            model = f"{model} ({shown(row[between])})" if baseline or real > 1 else shown(row[between])
        lines = sections.setdefault(tuple(shown(row[name]) for name in groups), {})
        lines.setdefault((baseline, model, class_name(row) if classed else ""), {})[row["metric"]] = row

    classes = {name for lines in sections.values() for _, _, name in lines}
    models = {model for lines in sections.values() for _, model, _ in lines}
    with_model, with_class = (
        len(models) > 1 or not (groups or classed) or models != {"score"},
        len(classes) > 1,
    )
    stub = [*map(shown, groups), *(["Model"] * with_model), *(["Class"] * with_class)]
    table = Table([*stub, *map(metric_title, metrics), "n"], len(stub))
    for group, lines in sections.items():
        best = _best(lines, digits)
        previous = None
        for (baseline, model, name), rows in _in_order(lines).items():
            section = (baseline, model if with_class else None)
            if table.rows and section != previous and (previous or len(lines) > 1):
                table.rules.add(len(table.rows))
            previous = section
            names = [*group, *([model] * with_model), *([name] * with_class)]
            cells = [
                _cell(rows.get(metric), digits, None if baseline else best.get((name, metric))) for metric in metrics
            ]
            n = next(iter(rows.values()))["n"]
            table.rows.append([*map(Cell, names), *cells, Cell(amount(n), number=n)])
    if "sd" in result.columns[len(groups) :]:
        table.legend.append("Mean ± standard deviation over folds.")
    if (result["average"] == "macro").any():
        table.legend.append("Overall, a metric of single classes is their macro average.")
    return table


def _in_order(
    lines: dict[tuple[bool, str, str], dict[str, Row]],
) -> dict[tuple[bool, str, str], dict[str, Row]]:
    """Baselines last. One that is the same for every model is shown once."""
    ordered = {key: rows for key, rows in lines.items() if not key[0]}
    for name in BASELINES.values():
        own = {key: rows for key, rows in lines.items() if key[0] and key[1].startswith(name)}
        values = {(key[2], *(row["value"] for row in rows.values())) for key, rows in own.items()}
        alike = len(values) == len({key[2] for key in own})
        ordered |= {(True, name, key[2]): rows for key, rows in own.items()} if alike else own
    return ordered


def _best(lines: dict[tuple[bool, str, str], dict[str, Row]], digits: int) -> dict[tuple[str, str], str]:
    """The best value, as printed, of each class and metric in which models compete."""
    rivals: dict[tuple[str, str], list[float]] = {}
    for (baseline, _, name), rows in lines.items():
        for metric, row in rows.items():
            if not baseline and row["value"] is not None:
                rivals.setdefault((name, metric), []).append(row["value"])
    best = {}
    for (name, metric), values in rivals.items():
        if len(values) > 1:
            with suppress(SpecError):
                best[name, metric] = decimal((max if ask(metric).metric.better == "higher" else min)(values), digits)
    return best


def _cell(row: Row | None, digits: int, best: str | None) -> Cell:
    if row is None:
        return Cell("")
    if row["value"] is None:
        return Cell(UNDEFINED, note=row["note"])
    return Cell(estimate(row, digits), decimal(row["value"], digits) == best, row["note"], row["value"])
