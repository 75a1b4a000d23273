"""`require`: rules on the metrics table, and their outcome as a table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import polars as pl

from rocframe._analyses.metrics import Metrics
from rocframe._core.naming import notes
from rocframe._core.options import hint
from rocframe._core.result import Result, merit, naming_columns
from rocframe._metrics.catalog import choose_metric
from rocframe._readers.spelling import matching
from rocframe._spec.models import Requirement
from rocframe.errors import SpecError

value, limit = pl.col("value"), pl.col("limit")


def check_rule(rule: Requirement, gate: Metrics) -> None:
    names = naming_columns(gate.schema().names())
    for name in {"requirement", "limit", "passed"} & set(names):
        raise SpecError(f"the `by` column {name!r} is named like a result column; rename it", "by")
    for name in rule.where.keys() - set(names):
        raise SpecError(f"the metrics table has no column {name!r}; {hint(name, names)}", "where")
    better = choose_metric(rule.metric).entry.better
    if rule.beats is not None and not isinstance(better, str) and (better is None or rule.bound != "value"):
        raise SpecError(f"neither higher nor lower is better in {rule.metric}; use `min` and `max`", "beats")
    if rule.bound != "value" and gate.inference is None:
        raise SpecError(f"the spec's `ci` gives {rule.metric} no interval; use `ci: auto`", "bound")


def outcomes(rules: Sequence[Requirement], result: Result) -> Result:
    """A row per rule and value. What is undefined fails, and so does a rule that covers nothing."""
    parts, cut_off = [], ["cut_off"] if "cut_off" in result.rows.columns else []
    for rule in rules:
        for text, limited, passes in _tests(rule, _covered(rule, result), result):
            lacking = pl.when(value.is_null()).then(pl.lit(f"the {rule.bound} is undefined"))
            unmatched = pl.when(limit.is_null()).then(pl.lit(f"{rule.beats} has no defined value here"))
            note = notes(lacking, unmatched, pl.col("note"))
            if limited.is_empty():
                limited = limited.clear(1).with_columns(metric=pl.lit(rule.metric))
                note = pl.lit(f"the rule matches no row{_unmatched(rule, result)}").alias("note")
            subject = rule.metric if rule.bound == "value" else f"{rule.bound} bound of {rule.metric}"
            requirement = pl.lit(f"{subject} {text}").alias("requirement")
            passed = passes.fill_null(False).alias("passed")
            parts.append(limited.select(*result.naming, *cut_off, requirement, value, limit, passed, note))
    return replace(result, kind="require", rows=pl.concat(parts))


def _unmatched(rule: Requirement, result: Result) -> str:
    wanted, table = ((name, text) for name, texts in rule.where.items() for text in texts), result.table
    return "".join(f"; no {name} is {text}" for name, text in wanted if not matching(table[name], text).any())


def _covered(rule: Requirement, result: Result) -> pl.DataFrame:
    own = result.filter(pl.col("metric") == rule.metric)
    if "predictor" not in rule.where:
        own = own.filter(result.is_model)
    rows, table = own.rows, own.table
    masks = [[matching(table[name], text) for text in wanted] for name, wanted in rule.where.items()]
    # One misspelt value among several would otherwise leave its rows unchecked.
    if not all(mask.any() for choices in masks for mask in choices):
        return rows.clear()
    rows = rows.filter(True, *(reduce(or_, choices) for choices in masks))
    if rule.beats is not None:
        rows = rows.filter(~matching(rows[_rival_column(rule, result)], rule.beats))
    if rule.undefined == "skip":
        rows = rows.drop_nulls("value")
    return rows.with_columns(value=pl.col(rule.bound))


def _rival_column(rule: Requirement, result: Result) -> str:
    return result.between if result.between and rule.beats not in result.rows["predictor"] else "predictor"


def _tests(rule: Requirement, rows: pl.DataFrame, result: Result) -> Iterator[tuple[str, pl.DataFrame, pl.Expr]]:
    # Rounding must neither fail a value that equals its limit nor let it beat its equal.
    slack = 1e-12 * limit.abs()
    if rule.min is not None:
        yield f">= {rule.min:.12g}", rows.with_columns(limit=rule.min), value >= limit - slack
    if rule.max is not None:
        yield f"<= {rule.max:.12g}", rows.with_columns(limit=rule.max), value <= limit + slack
    if rule.beats is not None:
        table, column = result.rows, _rival_column(rule, result)
        rivals, on = (
            table.filter(matching(table[column], rule.beats)),
            [name for name in result.naming if name != column],
        )
        # A rival with one cut-off, or none as a baseline has, is the rival at each.
        if "rule" in on and rivals.filter(metric=rule.metric)["rule"].n_unique() <= 1:
            on.remove("rule")
        rivals = rivals.filter(metric=rule.metric).select(*on, limit="value")
        beside = rows.join(rivals, on=on, how="left", nulls_equal=True, maintain_order="left")
        better = result.better[rule.metric]
        assert better is not None, "`check_rule` refuses that"
        yield f"beats {rule.beats}", beside, merit(value, better) > merit(limit, better) + slack
