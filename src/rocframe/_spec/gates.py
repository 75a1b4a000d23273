"""What each rule of `require` is about: values, their differences from a model's, or their gap between groups."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from rocframe._analyses.compare import Compare
from rocframe._analyses.drift import Drift
from rocframe._analyses.metrics import CompleteMeans, Metrics
from rocframe._metrics.averages import undefine_unlike_averages
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import choose_metric
from rocframe._problem.labels import label_text
from rocframe._problem.options import hint, one_of
from rocframe._problem.result import Result, naming_columns
from rocframe._problem.spelling import as_text
from rocframe._spec.compiler import Compiler
from rocframe._spec.models import Group, Requirement, Spec
from rocframe._spec.roles import groups_of
from rocframe._spec.windows import window_column
from rocframe.errors import SpecError
from rocframe.render._charts.options import Limit

value = pl.col("value")


@dataclass(frozen=True)
class Gate:
    rule: Requirement
    analysis: Metrics | Compare | Drift
    complete_means: CompleteMeans | None = None
    """Shows which of the checked means leave out a class, label or fold. Those count as undefined."""


def build_gate(rule: Requirement, common: Metrics, compiler: Compiler) -> Gate:
    """Pair a rule with the analysis that it checks. `common` has every rule's metric, for the spec's groups."""
    by, is_drift_rule = _groups_for_rule(rule, compiler), compiler.spec.is_about_drift(rule)
    table = compiler.drift({}) if is_drift_rule else common
    names = [name for name in naming_columns(table.schema().names()) if name not in _pooled_columns(by, compiler)]
    for name in {"requirement", "limit", "passed"} & set(names):
        raise SpecError(f"the `by` column {name!r} is named like a result column; rename it", "by")
    for name in rule.where.keys() - {*names, rule.among}:
        raise SpecError(f"the {table.call} table has no column {name!r}; {hint(name, names)}", "where")
    by = [*by, Group(column=window_column(rule.last), period=True)] if rule.last else by
    if is_drift_rule:
        return Gate(rule, _build_drift(rule, by, compiler))
    _check_cut_offs(rule, by, common, compiler)
    if rule.among is not None:
        overrides = _overrides_for_gap(rule, by, common, compiler)
        values = compiler.build(Metrics, overrides)
        # This refuses a `gap` column that is named like a result column, before any row is read.
        values.schema()
        return Gate(rule, values, _build_complete_means(rule, overrides, common, compiler))
    complete_means = _build_complete_means(rule, {"by": by}, common, compiler)
    if rule.versus is not None:
        return Gate(rule, _build_comparison(rule, by, common, compiler), complete_means)
    better = choose_metric(rule.metric).entry.better
    if rule.beats is not None and common.problem.drops_each:
        raise SpecError(
            "under 'drop_each' the two values are of different rows; use `versus`, which pairs them", "beats"
        )
    if rule.beats is not None and not isinstance(better, str) and (better is None or rule.bound != "value"):
        raise SpecError(f"neither higher nor lower is better in {rule.metric}; use `min` and `max`", "beats")
    if rule.bound != "value" and common.inference is None:
        raise SpecError(f"the spec's `ci` gives {rule.metric} no interval; use `ci: auto`", "bound")
    overrides = {"by": by, "metrics": [rule.metric], "baselines": list(common.request.baselines)}
    return Gate(rule, common if by == compiler.by else compiler.build(Metrics, overrides), complete_means)


def _build_complete_means(
    rule: Requirement, overrides: dict[str, Any], common: Metrics, compiler: Compiler
) -> CompleteMeans | None:
    """Build the analysis that shows which of a rule's means leave out an undefined class, label or fold.

    Return None if the rule checks no such mean, or allows one. A rule under `combine` always allows one, since small
    parts often lack a value.
    """
    is_averaged = bool(common.request.averages) and choose_metric(rule.metric).entry.per_class
    if rule.undefined == "skip" or common.combinings or not (is_averaged or common.problem.folds):
        return None
    return compiler.build(CompleteMeans, overrides | {"metrics": [rule.metric], "ci": None, "baselines": None})


def _build_drift(rule: Requirement, by: list[Group], compiler: Compiler) -> Drift:
    for key in ("beats", "versus", "gap", "ratio", "bound"):
        if dict(rule)[key] not in (None, "value"):
            raise SpecError(f"`{key}` does not apply to a measure of drift", key)
    listed = compiler.drift({})
    if by == compiler.by and any(measure.name == rule.metric for measure in listed.measures):
        return listed
    return compiler.drift({"by": by, "metrics": [rule.metric]})


def _groups_for_rule(rule: Requirement, compiler: Compiler) -> list[Group]:
    """Return the groups that a rule keeps apart. Models and tasks are never pooled."""
    for name in rule.by or ():
        one_of("by", name, [group.column for group in compiler.by], "column of the spec's `by`")
    kept = {compiler.between, rule.among, *compiler.roles.tasks, *(rule.by or ())}
    return [group for group in compiler.by if rule.by is None or group.column in kept]


def _pooled_columns(by: list[Group], compiler: Compiler) -> list[str]:
    return [group.column for group in compiler.by if group not in by]


def _check_cut_offs(rule: Requirement, by: list[Group], common: Metrics, compiler: Compiler) -> None:
    """Refuse a rule that would judge other cut-offs than those in the spec's table of metrics."""
    labelling = common.request.labelling
    if choose_metric(rule.metric).entry.input != "label" or not labelling.chooses:
        return
    if rule.among not in (None, "predictor", compiler.between) and labelling.chooses_on_scored_rows:
        fault = f"each {rule.among} would choose its own cut-off; give a number, or `choose_on`"
        raise SpecError(fault, "gap" if rule.gap else "ratio")
    if (
        rule.last
        and labelling.chooses_on_scored_rows
        and not any(group.is_period for group in by if group in compiler.by)
    ):
        raise SpecError("the latest periods would choose their own cut-off; give a number, or `choose_on`", "last")
    if choosing_columns := [name for name in _pooled_columns(by, compiler) if name not in common.problem.choose_across]:
        advice = "keep it in the rule's `by`, or let them share one by `choose_on` and `choose_by`"
        raise SpecError(f"each {choosing_columns[0]} has its own cut-off, so the rule cannot pool them; {advice}", "by")


def _build_comparison(rule: Requirement, by: list[Group], common: Metrics, compiler: Compiler) -> Compare:
    overrides: dict[str, Any] = {"metric": rule.metric, "reference": rule.versus, "adjust": "none"}
    test = compiler.spec.compare
    if choose_metric(rule.metric).entry.per_class and not rule.where.keys() & {"average", "positive"}:
        for average in (name for name in common.request.averages if name != "macro"):
            raise SpecError(f"`versus` has no {average} average; add `where: {{average: macro}}`", "versus")
    # A model in long form may be named like a baseline, which only its rows can tell.
    if rule.versus not in (*common.problem.predictors, *(() if compiler.between else BASELINES)):
        if compiler.between is None:
            advice = (
                f"{hint(rule.versus, common.problem.predictors)} (models in long form need `compare` with `between`)"
            )
            raise SpecError(f"`versus` {rule.versus!r} is no model; {advice}", "versus")
        overrides |= {"between": compiler.between, "pair_on": test and test.pair_on}
        by = [group for group in by if group.column != compiler.between]
    if test and test.test_fraction and compiler.spec.folds and not compiler.spec.cluster:
        overrides["test_fraction"] = test.test_fraction
    comparison = compiler.build(Compare, overrides | {"by": by})
    if rule.min_rows and not comparison.counts_each_side:
        advice = "give `min_rows` to a rule without `versus`"
        raise SpecError(f"this comparison does not count the rows of each model; {advice}", "min_rows")
    return comparison


def _overrides_for_gap(rule: Requirement, by: list[Group], common: Metrics, compiler: Compiler) -> dict[str, Any]:
    overrides: dict[str, Any] = {"metrics": [rule.metric], "ci": None, "baselines": None, "by": by}
    if rule.among == "predictor" or any(group.column == rule.among for group in by):
        return overrides
    if compiler.spec.choose_on:
        # The groups that are set against each other share their cut-off.
        shared = common.problem.choose_across
        apart = [group.column for group in by if group in compiler.by]
        overrides["choose_by"] = [name for name in apart if name not in (*shared, *compiler.roles.tasks)]
    written = next(
        (group for group in groups_of(compiler.spec) if group.column == rule.among), Group(column=str(rule.among))
    )
    return overrides | {"by": [*by, written]}


def limits_of(spec: Spec, for_drift: bool = False) -> tuple[Limit, ...]:
    """Return the limits of the rules that a figure of each group's values can show."""
    limits, rules = [], [rule for rule in spec.require if spec.is_about_drift(rule) == for_drift]
    for rule in (rule for rule in rules if rule.versus is None and rule.among is None and rule.by is None):
        scope = ", ".join(" or ".join(map(str, wanted)) for wanted in rule.where.values())
        for sign, at in (("≥", rule.min), ("≤", rule.max)):
            if at is not None:
                limits.append(Limit(rule.metric, at, sign, rule.bound, scope))
    return tuple(limits)


def as_values(differences: Result, common: Result) -> Result:
    """Reshape a comparison as a table of metrics, whose values are the differences."""
    rows, groups = differences.rows.rename({"difference": "value"}), dict(differences.groups)
    if differences.sides:
        models, key = common.rows[str(common.column_named(differences.sides))].unique(), f"k{len(groups)}"
        names = [label_text(text, models.dtype) for text in models.cast(pl.String)]
        score = pl.col("score") if "score" in rows.columns else pl.lit(common.rows["predictor"][0])
        rows = rows.with_columns(pl.col("predictor").replace_strict(names, models).alias(key), predictor=score)
        groups[key] = differences.sides
    name_columns = [name for name in common.naming if name not in common.groups]
    absent = [pl.lit(None, pl.String).alias(name) for name in name_columns if name not in rows.columns]
    if "predictor_n" in rows.columns:
        # An unpaired difference is no surer than its smaller side.
        rows = rows.with_columns(n=pl.min_horizontal(pl.col("predictor_n", "reference_n").fill_null(0.0)))
    optional = [name for name in ("cut_off", "labelled", "worth") if name in rows.columns]
    rows = rows.with_columns(absent).select(*groups, *name_columns, value, "lower", "upper", "n", *optional, "note")
    return replace(differences, kind="metrics", rows=rows, groups=groups)


def with_incomplete_means(values: Result, complete_means: Result | None) -> Result:
    """Add the column `incomplete`: whether a value is a mean that leaves out an undefined class, label or fold."""
    if complete_means is None:
        return replace(values, rows=values.rows.with_columns(incomplete=False))
    # A comparison may number its groups in another order.
    keys = {key: str(values.column_named(name)) for key, name in complete_means.groups.items()}
    undefined = complete_means.rows.filter(value.fill_nan(None).is_null()).select(complete_means.naming).rename(keys)
    rows = values.rows.join(
        undefined.with_columns(incomplete=True),
        on=undefined.columns,
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    return replace(values, rows=rows.with_columns(pl.col("incomplete").fill_null(False) & value.is_not_null()))


def comparable(values: Result, column: str) -> Result:
    """Make averages undefined where the groups of this column would average over different classes."""
    key = str(values.column_named(column))
    if key not in values.groups or key in values.tasks:
        return values
    within = [name for name in (*values.groups, "rule") if name != key and name in values.rows.columns]
    return replace(values, rows=undefine_unlike_averages(values.rows, within, key))


def gaps(values: Result, column: str, as_ratio: bool) -> Result:
    """Compute the gap, or the ratio, between the extreme values among the groups of a column.

    It is undefined if the value of any group is undefined, or if there is only one group.
    """
    key = str(values.column_named(column))
    alike, name = [other for other in values.naming if other != key], pl.col(key).fill_null("(none)")
    least, most = (
        pl.format("{} ({})", end.round(6), name.get(at))
        for end, at in ((value.min(), value.arg_min()), (value.max(), value.arg_max()))
    )
    lacking = name.filter(value.is_null()).first() + ": " + pl.col("note").filter(value.is_null()).first()
    has_no_ratio = ((value.min() < 0) | (value.max() == 0)) & as_ratio
    defined = (pl.len() > 1) & ~value.has_nulls() & ~has_no_ratio
    rows = (
        values.rows.with_columns(as_text(values.rows[key]))
        .group_by(alike, maintain_order=True)
        .agg(
            *(
                pl.when(pl.col(name).n_unique() == 1).then(pl.first(name))
                for name in {"cut_off"} & set(values.rows.columns)
            ),
            value=pl.when(defined).then(value.min() / value.max() if as_ratio else value.max() - value.min()),
            note=pl.when(defined)
            .then("from " + least + " to " + most + pl.format(", among {} groups", pl.len()))
            .when(value.has_nulls())
            .then(pl.lit(f"{column} ") + lacking)
            .when(has_no_ratio)
            .then(pl.lit("a ratio needs values above 0"))
            .otherwise(pl.lit(f"there is only one {column}")),
        )
    )
    groups = {group_key: group_name for group_key, group_name in values.groups.items() if group_key != key}
    return replace(values, rows=rows, groups=groups)
