"""`require`: rules on the metrics table, and their outcome as a table."""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import get_args

import polars as pl

from rocframe._core.options import hint
from rocframe._core.results import notes
from rocframe._metrics.baselines import Baseline
from rocframe._metrics.catalog import ask
from rocframe._spec.models import Requirement
from rocframe._spec.rows import matching
from rocframe.errors import SpecError

BASELINES = get_args(Baseline)

value, limit = pl.col("value"), pl.col("limit")


def _names(table: pl.DataFrame | pl.LazyFrame) -> list[str]:
    """The columns that name a value."""
    columns = table.collect_schema().names()
    return columns[: columns.index("value")]


def check_rule(rule: Requirement, table: pl.LazyFrame) -> None:
    for name in {"requirement", "limit", "passed"} & set(_names(table)):
        raise SpecError(f"the `by` column {name!r} is named like a result column; rename it", "by")
    for name in rule.where.keys() - set(_names(table)):
        raise SpecError(f"the metrics table has no column {name!r}; {hint(name, _names(table))}", "where")


def outcomes(
    rules: Sequence[Requirement], table: pl.DataFrame, baselines: Sequence[str], between: str | None
) -> pl.DataFrame:
    """A row per rule and value. What is undefined fails, and so does a rule that covers nothing."""
    parts = []
    for rule in rules:
        rows = _covered(rule, table, baselines, between)
        for text, limited, passes in _tests(rule, rows, table, between):
            lacking = pl.when(value.is_null()).then(pl.lit(f"the {rule.bound} is undefined"))
            unmatched = pl.when(limit.is_null()).then(pl.lit(f"{rule.beats} has no defined value here"))
            note = notes(lacking, unmatched, pl.col("note"))
            if limited.is_empty():
                limited = limited.clear(1).with_columns(metric=pl.lit(rule.metric))
                note = pl.lit(f"the rule matches no row{_unmatched(rule, table)}").alias("note")
            subject = rule.metric if rule.bound == "value" else f"{rule.bound} bound of {rule.metric}"
            requirement = pl.lit(f"{subject} {text}").alias("requirement")
            passed = passes.fill_null(False).alias("passed")
            names = [limited[name] for name in _names(table)]
            parts.append(limited.select(*names, requirement, value, limit, passed, note))
    return pl.concat(parts)


def _unmatched(rule: Requirement, table: pl.DataFrame) -> str:
    wanted = ((name, text) for name, texts in rule.where.items() for text in texts)
    return "".join(f"; no {name} is {text}" for name, text in wanted if not matching(table[name], text).any())


def _covered(rule: Requirement, table: pl.DataFrame, baselines: Sequence[str], between: str | None) -> pl.DataFrame:
    rows = table.filter(pl.col("metric") == rule.metric)
    if "predictor" not in rule.where:
        rows = rows.filter(~pl.col("predictor").is_in([*baselines, ""]))
    masks = [[matching(rows[name], text) for text in wanted] for name, wanted in rule.where.items()]
    # One misspelt value among several would otherwise leave its rows unchecked.
    if not all(mask.any() for choices in masks for mask in choices):
        return rows.clear()
    rows = rows.filter(True, *(reduce(or_, choices) for choices in masks))
    if rule.beats is not None:
        rows = rows.filter(~matching(rows[_rival_column(rule, table, between)], rule.beats))
    if rule.undefined == "skip":
        rows = rows.drop_nulls("value")
    return rows.with_columns(value=pl.col(rule.bound))


def _rival_column(rule: Requirement, table: pl.DataFrame, between: str | None) -> str:
    return between if between and rule.beats not in table["predictor"] else "predictor"


def _tests(
    rule: Requirement, rows: pl.DataFrame, table: pl.DataFrame, between: str | None
) -> Iterator[tuple[str, pl.DataFrame, pl.Expr]]:
    # Rounding must neither fail a value that equals its limit nor let it beat its equal.
    slack = 1e-12 * limit.abs()
    if rule.min is not None:
        yield f">= {rule.min:.12g}", rows.with_columns(limit=rule.min), value >= limit - slack
    if rule.max is not None:
        yield f"<= {rule.max:.12g}", rows.with_columns(limit=rule.max), value <= limit + slack
    if rule.beats is not None:
        column = _rival_column(rule, table, between)
        on = [name for name in _names(table) if name != column]
        rivals = table.filter(matching(table[column], rule.beats)).select(*on, limit="value")
        beside = rows.join(rivals, on=on, how="left", nulls_equal=True, maintain_order="left")
        higher = ask(rule.metric).metric.better == "higher"
        yield f"beats {rule.beats}", beside, value > limit + slack if higher else value < limit - slack
