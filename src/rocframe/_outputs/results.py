"""From a table to its `Result`. Runs and plain frames take the same way, so that they print alike."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from rocframe._analyses.compare import tests
from rocframe._analyses.rank import rank_result
from rocframe._curves.kinds import CURVES, CurveKind
from rocframe._engine.source import Source
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import known_metrics
from rocframe._metrics.rules import rule_title
from rocframe._outputs.catalog import OUTPUTS
from rocframe._outputs.upgrade import upgraded
from rocframe._problem.options import listing, series
from rocframe._problem.problem import key_names
from rocframe._problem.result import Ranks, Result, is_chosen
from rocframe._stats.combining.rules import COMBINATIONS
from rocframe._stats.drift.measures import MEASURES
from rocframe._stats.intervals import INTERVALS
from rocframe.errors import RenderError
from rocframe.render._words import matrix_keys

_CHOSEN_AGAIN = (
    "bootstrap percentiles where a rule chose the cut-off, with the choice repeated in each draw, "
    "and widened to span the interval for a given cut-off"
)
_GROUPS_AS_TEXT = "read only the group columns as text, as with `schema_overrides`"
_OTHER_METHODS = {"log": "the log method", "proxy": "influence functions with the proxy"}
_TEXT_COLUMNS = {
    "predictor",
    "reference",
    "score",
    "positive",
    "negative",
    "average",
    "rule",
    "reference_rule",
    "cut_off",
}
_TEXT_COLUMNS |= {"reference_cut_off", "interval", "pooled", "ratings", "between", "weighted_by", "chosen_on", "note"}
_TEXT_COLUMNS |= {"combined", "better", "proxy", "abstentions", "column", "cause", "outcome"}
"""These are cast to text, because a file's reader may have taken them for numbers or found them empty."""


def recognize_result(data: object) -> Result:
    """Recognize a frame, as a call gave it or a file held it, by its columns."""
    if isinstance(data, Ranks):
        return rank_result(data)
    table = Source.of(data).frame.collect()
    leading_names = ("predictor", "stage" if "cause" in table.columns else "column")
    start = next((table.columns.index(name) for name in leading_names if name in table.columns), table.width)
    groups = dict(zip(key_names(start), table.columns, strict=False))
    original_names = {f"{name}_": name for name in groups.values()}
    result_columns = [
        column.alias(original_names.get(column.name, column.name))
        for column in table.get_columns()[start:]
        if column.name not in groups
    ]
    names = {column.name for column in result_columns}
    kind = next((name for name, show in OUTPUTS.items() if show.marks and names >= set(show.marks)), None)
    if kind is None and not (curve := _matching_curve_kind(names, CURVES.values())):
        raise RenderError(f"the columns {listing(table.columns)} are not those of a rocframe result")
    rows = pl.DataFrame([*(table[name].alias(key) for key, name in groups.items()), *result_columns])
    labels = set() if kind == "residuals" else {"truth", "prediction"}
    rows = rows.cast(dict.fromkeys((_TEXT_COLUMNS | labels) & names, pl.String))
    kind = kind or curve.name  # type: ignore[union-attr]
    if rows.height and not any(column.dtype.is_numeric() for column in result_columns):
        raise RenderError(f"the table's numbers were read as text; {_GROUPS_AS_TEXT}")
    return described(_with_each_value_once(Result(kind=kind, rows=upgraded(rows, kind), groups=groups)))


def _with_each_value_once(result: Result) -> Result:
    """Drop repeated rows. Raise if different rows have the same names, since a table or figure would show only one."""
    if result.kind not in ("metrics", "drift", "confusion"):
        return result
    result = replace(result, rows=result.rows.unique(maintain_order=True))
    names = [*matrix_keys(result), "truth", "prediction"] if result.kind == "confusion" else result.naming
    named = result.rows.select(names)
    for row in named.filter(named.is_duplicated()).head(1).rows():
        fault = f"several rows are for {listing(value for value in row if value is not None)}"
        advice = "to stack results, give each a first column that tells it apart"
        raise RenderError(f"{fault}; {advice}; or if a CSV reader has merged groups, {_GROUPS_AS_TEXT}")
    return result


def described(result: Result) -> Result:
    """Look up the names in a table: its metrics, tests, baselines, interval methods and kind of curve."""
    rows = result.rows
    if result.kind in CURVES and (curve := _matching_curve_kind(set(rows.columns), [CURVES[result.kind]])):
        result = replace(result, drawing=curve.drawing)
    if result.kind == "drift":
        result = replace(result, titles={name: measure.title for name, measure in MEASURES.items()})
    elif "metric" in rows.columns:
        metrics = list(known_metrics(rows["metric"].unique()))
        test_titles = {name: test.title for name, test in tests().items()} if result.kind == "compare" else {}
        test_titles |= _combination_titles() if test_titles else {}
        stated_directions = (
            rows.select("metric", "better").drop_nulls().unique().rows() if "better" in rows.columns else []
        )
        result = replace(
            result,
            titles={metric.text: metric.title for metric in metrics} | test_titles | {"none": "no test"},
            better={metric.text: metric.entry.better for metric in metrics} | dict(stated_directions),
            ratios=tuple(metric.text for metric in metrics if metric.entry.is_ratio),
            shares=tuple(metric.text for metric in metrics if metric.entry.is_share),
            counts=tuple(metric.text for metric in metrics if metric.entry.is_count),
        )
    result = replace(result, labels=_labels(rows))
    if "baseline" in rows.columns:
        names = rows.filter("baseline")["predictor"].unique(maintain_order=True)
        result = replace(result, baselines={name: BASELINES[name].title for name in names if name in BASELINES})
    if "lower" in rows.columns or "level" in rows.columns:
        levels = rows.get_column("level", default=pl.Series()).drop_nulls().unique().sort()
        words = " or ".join(f"{100 * level:g}%" for level in levels) + " confidence intervals"
        result = replace(
            result, confidence=" by ".join(filter(None, [words.strip(), _describe_interval_methods(result)]))
        )
    return result


def _labels(rows: pl.DataFrame) -> dict[str, str]:
    """Return the titles of the rules that chose cut-offs, and of any baseline that models are compared with."""
    columns = [rows[name] for name in ("rule", "reference_rule") if name in rows.columns]
    labels = {f"rule={text}": rule_title(text) for column in columns for text in column.drop_nulls().unique()}
    if "reference" in rows.columns:
        references = BASELINES.keys() & set(rows["reference"]) - set(rows["predictor"])
        labels |= {f"reference={name}": BASELINES[name].title for name in references}
    return labels


def _combination_titles() -> dict[str, str]:
    return {name: rule.interval for name, rule in COMBINATIONS.items()}


def _matching_curve_kind(columns: set[str], entries: Iterable[CurveKind]) -> CurveKind | None:
    """Find the kind of curve that can be drawn from these columns and has most of them."""
    kinds = [kind for entry in reversed(list(entries)) for kind in (entry.smoothed, entry, entry.tabled) if kind]
    drawable = [kind for kind in kinds if columns >= {kind.drawing.x, kind.drawing.y}]
    return max(drawable, key=lambda kind: len(columns & set(kind.columns)), default=None)


def _describe_interval_methods(result: Result) -> str:
    """Name the methods in the column `interval`. If there are several, list each with its metrics."""
    if "interval" not in result.rows.columns:
        return ""
    rows = result.rows.drop_nulls("interval")
    if {"rule", "chosen_on"} <= set(rows.columns):
        is_chosen_again = is_chosen() & pl.col("chosen_on").is_null() & (pl.col("interval") == "bootstrap")
        rows = rows.with_columns(interval=pl.when(is_chosen_again).then(pl.lit(_CHOSEN_AGAIN)).otherwise("interval"))
    titles = {name: method.title for name, method in INTERVALS.items()} | _OTHER_METHODS | _combination_titles()
    used, parts = rows["interval"].unique(maintain_order=True), []
    for name in used:
        subjects = []
        if len(used) > 1 and name != _CHOSEN_AGAIN and "metric" in rows.columns:
            kinds = (
                rows.filter(interval=name).group_by("metric", maintain_order=True).agg(pl.col("average").has_nulls())
            )
            subjects = [result.title(metric) for metric, single in kinds.rows() if single]
            averaged = [result.title(metric) for metric, single in kinds.rows() if not single]
            subjects += [f"averages of {series(averaged)}"] if averaged else []
        parts.append(titles.get(name, name) + (f" for {series(subjects)}" if subjects else ""))
    return "; ".join(parts)
