"""`require`: rules on the metrics table, and their outcome as a table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import and_, or_

import polars as pl

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.drift import Drift
from rocframe._engine.naming import notes
from rocframe._metrics.catalog import known_metrics
from rocframe._outputs.results import described
from rocframe._problem.options import counted
from rocframe._problem.respelling import matching
from rocframe._problem.result import Result, merit
from rocframe._spec.gates import Gate, as_values, comparable, gaps, with_incomplete_means
from rocframe._spec.models import Requirement
from rocframe._spec.windows import within
from rocframe.errors import DataError

UNSCORED = "rows without a score <= 0"
_INCOMPLETE = "the mean leaves out undefined values, which only `undefined: skip` allows"
value, limit = pl.col("value"), pl.col("limit")


def outcomes(
    gates: Sequence[Gate], common: Result, results: Callable[[Analysis], Result], unscored: Sequence[Result]
) -> Result:
    """Check every gate, and return a row for each check, with the naming columns of `common`.

    `passed` is null for a check that was skipped. An undefined value fails, as does a rule that covers nothing, and a
    model that left some rows `unscored`.
    """
    _refuse_other_units(common)
    if any(isinstance(gate.analysis, Drift) for gate in gates):
        place = common.rows.columns.index("metric")
        common = replace(common, rows=common.rows.clone().insert_column(place, pl.lit(None, pl.String).alias("column")))
    parts = [
        part.with_columns(severity=pl.lit(gate.rule.severity))
        for gate in gates
        for part in _checks_for_rule(gate, results, common)
    ]
    why = "rows that it did not score were dropped; to allow that, write `missing: {score: drop}`"
    failed = {"requirement": pl.lit(UNSCORED), "limit": pl.lit(0.0), "passed": pl.lit(False), "note": pl.lit(why)}
    for counts in unscored:
        checks = _with_common_columns(replace(counts, rows=counts.rows.with_columns(**failed)), common)
        parts.append(checks.with_columns(severity=pl.lit("fail")))
    facts = {name: pl.lit(common.fact(name), pl.String) for name in ("weighted_by", "chosen_on") if name in common.rows}
    if bounded := [results(gate.analysis) for gate in gates if gate.rule.bound != "value"]:
        facts["level"] = pl.lit(bounded[0].fact("level"), pl.Float64)
    rows = pl.concat(parts).with_columns(**facts).select(pl.exclude("note"), "note")
    if not unscored and all(gate.rule.by is None and gate.rule.among is None for gate in gates):
        rows = rows.drop("pooled")
    if all(gate.rule.severity == "fail" for gate in gates):
        rows = rows.drop("severity")
    return described(Result(kind="require", rows=rows, groups=common.groups, between=common.between))


def _refuse_other_units(values: Result) -> None:
    """Refuse values that their metric cannot take, as values from elsewhere may be in percent, or negated."""
    for metric in known_metrics(values.rows["metric"].unique(maintain_order=True)):
        low, high = metric.entry.bounds
        is_outside = ~value.is_between(low - 1e-6, high + 1e-6)
        for found in values.rows.filter(is_outside, metric=metric.text)["value"].head(1):
            fault = f"a rule takes {metric.text} to lie from {low:g} to {high:g}, but one value is {found:g}"
            raise DataError(f"{fault}; give the values in those units", "value")


def _checks_for_rule(gate: Gate, results: Callable[[Analysis], Result], common: Result) -> Iterator[pl.DataFrame]:
    """Yield the table of checks, and then the table of skipped checks, for each limit that the rule has."""
    rule, result = gate.rule, results(gate.analysis)
    result = result if rule.versus is None else as_values(result, common)
    result = with_incomplete_means(result, results(gate.complete_means) if gate.complete_means else None)
    result = _with_absent_models(result if rule.among is None else comparable(result, rule.among), rule)
    result = within(result, rule.last, common) if rule.last else result
    # Polars takes NaN for greater than any limit.
    result = replace(result, rows=result.rows.with_columns(pl.col("^(value|lower|upper)$").fill_nan(None)))
    rests_on_labels = "worth" in result.rows.columns and rule.metric in result.rows.drop_nulls("worth")["metric"]
    is_small = (pl.col("labelled" if rests_on_labels else "n") < (rule.min_rows or 0)).fill_null(False)
    too_few = pl.when(is_small).then(pl.lit(f"fewer than {rule.min_rows} rows"))
    is_incomplete = pl.col("incomplete").fill_null(False)
    rows = _covered_rows(rule, result).with_columns(
        pl.when(~is_incomplete).then(pl.col("^(value|lower|upper)$")).name.keep(),
        notes(too_few, pl.when(is_incomplete).then(pl.lit(_INCOMPLETE)), pl.col("note")),
    )
    is_skipped = is_small | (value.is_null() & (rule.undefined == "skip"))
    covered = replace(result, rows=rows.remove(is_skipped).with_columns(value=rule.bound))
    skipped = rows.filter(is_skipped)
    covered = covered if rule.among is None else gaps(covered, rule.among, as_ratio=rule.gap is None)
    for text, (limited, passes) in zip(
        requirement_texts(rule), _limits_and_conditions(rule, covered.rows, result), strict=True
    ):
        lacking = pl.when(value.is_null()).then(pl.lit(f"the {rule.bound} is undefined"))
        unmatched = pl.when(limit.is_null()).then(pl.lit(f"{rule.beats} has no defined value here"))
        note = notes(lacking, unmatched, pl.col("note"))
        if limited.is_empty():
            limited = limited.clear(1).with_columns(metric=pl.lit(rule.metric))
            why = f"the rule matches no row{_describe_unmatched(rule, result)}"
            note = pl.lit("every row that the rule matches was skipped" if skipped.height else why).alias("note")
        requirement = pl.lit(text).alias("requirement")
        checked = limited.with_columns(requirement, passes.fill_null(False).alias("passed"), note)
        yield _with_common_columns(replace(covered, rows=checked), common)
        unchecked = skipped.with_columns(requirement, limit=pl.lit(None, pl.Float64), passed=pl.lit(None, pl.Boolean))
        yield _with_common_columns(replace(result, rows=unchecked), common)


def _with_absent_models(result: Result, rule: Requirement) -> Result:
    """Add undefined values for a model in long form that has no rows in a group, so that no rule overlooks it."""
    rows, model = result.rows, result.between
    if model is None or rule.versus is not None:
        return result
    others = [name for name in (*result.naming, "baseline") if name != model and name in rows.columns]
    groups = [name for name in result.groups if name != model]
    expected = (
        rows.select(others)
        .unique(maintain_order=True)
        .join(rows.select(model).unique(maintain_order=True), how="cross")
    )
    absent = expected.join(rows, on=[*groups, model], how="anti", nulls_equal=True, maintain_order="left")
    absent = absent.with_columns(note=pl.lit("the model has no rows here"))
    return replace(result, rows=pl.concat([rows, absent], how="diagonal"))


def requirement_texts(rule: Requirement) -> list[str]:
    """Give the `requirement` of each of `min`, `max` and `beats` that the rule has."""
    subject = rule.metric
    if rule.versus is not None:
        subject = f"{subject} minus that of {rule.versus}"
    elif rule.gap is not None:
        subject = f"gap in {subject} by {rule.gap}"
    elif rule.ratio is not None:
        subject = f"ratio of {subject} by {rule.ratio}"
    subject += f" in the last {counted(rule.last, 'period')}" if rule.last else ""
    subject = subject if rule.bound == "value" else f"{rule.bound} bound of {subject}"
    limits = [f"{sign} {limit:.12g}" for sign, limit in ((">=", rule.min), ("<=", rule.max)) if limit is not None]
    return [f"{subject} {test}" for test in [*limits, *([] if rule.beats is None else [f"beats {rule.beats}"])]]


def _with_common_columns(checked: Result, common: Result) -> pl.DataFrame:
    """Give checks the naming columns of `common`. A group that the rule pools is null, and is listed in `pooled`."""
    keys = {name: key for key, name in checked.groups.items()}
    names = [*common.naming, *(["cut_off"] if "cut_off" in common.rows.columns else [])]
    sources = {name: keys.get(common.groups[name]) if name in common.groups else name for name in names}
    columns = {
        name: pl.col(source) if source in checked.rows.columns else pl.lit(None, common.rows[name].dtype)
        for name, source in sources.items()
    }
    pooled = pl.lit(
        ", ".join(common.groups[name] for name, source in sources.items() if source is None) or None, pl.String
    )
    named = [column.alias(name) for name, column in columns.items()]
    return checked.rows.select(*named, "requirement", value, limit, "passed", "note", pooled=pooled)


def _describe_unmatched(rule: Requirement, result: Result) -> str:
    wanted, table = ((name, text) for name, texts in rule.where.items() for text in texts), result.table
    absent = "".join(f"; no {name} is {text}" for name, text in wanted if not matching(table[name], text).any())
    return absent or (" for some value of `where`" if any(len(texts) > 1 for texts in rule.where.values()) else "")


def _covered_rows(rule: Requirement, result: Result) -> pl.DataFrame:
    metric_result = result.filter(pl.col("metric") == rule.metric)
    if "predictor" not in rule.where:
        metric_result = metric_result.filter(result.is_model)
    rows, table = metric_result.rows, metric_result.table
    masks = [[matching(table[name], text) for text in wanted] for name, wanted in rule.where.items()]
    # A listed value that is misspelt, or has no rows beside the other conditions, would otherwise go unchecked.
    is_covered = reduce(
        and_, (reduce(or_, choices) for choices in masks), pl.Series([True] * rows.height, dtype=pl.Boolean)
    )
    if not all((mask & is_covered).any() for choices in masks for mask in choices):
        return rows.clear()
    rows = rows.filter(is_covered)
    if rule.beats is not None:
        rows = rows.filter(~matching(rows[_rival_column(rule, result)], rule.beats))
    return rows


def _rival_column(rule: Requirement, result: Result) -> str:
    """Return the column that holds the rival named by `beats`. A model takes precedence over a baseline of its name."""
    rows, between = result.rows, result.between
    if between and (matching(rows[between], rule.beats).any() or rule.beats not in rows["predictor"]):
        return between
    return "predictor"


def _limits_and_conditions(
    rule: Requirement, rows: pl.DataFrame, result: Result
) -> Iterator[tuple[pl.DataFrame, pl.Expr]]:
    """For each of the rule's `min`, `max` and `beats`, yield the rows with their `limit`, and the condition to pass."""
    # Rounding must neither fail a value that equals its limit nor let it beat its equal.
    slack = 1e-12 * limit.abs()
    if rule.min is not None:
        yield rows.with_columns(limit=rule.min), value >= limit - slack
    if rule.max is not None:
        yield rows.with_columns(limit=rule.max), value <= limit + slack
    if rule.beats is not None:
        table, column = result.rows, _rival_column(rule, result)
        rivals = table.filter(matching(table[column], rule.beats))
        on = [name for name in result.naming if name != column]
        # A rival that has one cut-off, or none as a baseline has, is compared with the model at every cut-off.
        if "rule" in on and rivals.filter(metric=rule.metric)["rule"].n_unique() <= 1:
            on.remove("rule")
        parts = pl.col("parts") if "parts" in table.columns else pl.lit(1.0)
        rivals = rivals.filter(metric=rule.metric).select(*on, limit="value", rival_parts=parts, rival_n="n")
        beside = rows.join(rivals, on=on, how="left", nulls_equal=True, maintain_order="left")
        # A model with no value in its hard parts would otherwise win by its easy ones.
        # So would a model in long form that has no rows for its hard cases. Excluded abstentions are asked for.
        is_in_long_form = column == result.between and result.fact("abstentions") != "exclude"
        has_other_rows = (pl.col("n") != pl.col("rival_n")) & is_in_long_form
        why = pl.coalesce(
            pl.when(parts < pl.col("rival_parts")).then(pl.lit("the rival has a value in more parts")),
            pl.when(has_other_rows).then(pl.lit("the rival has other rows; for separate samples, use `versus`")),
        )
        beside = beside.with_columns(notes(why, pl.col("note")))
        better = result.better[rule.metric]
        assert better is not None, "`build_gate` refuses that"
        yield beside, (merit(value, better) > merit(limit, better) + slack) & why.is_null()
