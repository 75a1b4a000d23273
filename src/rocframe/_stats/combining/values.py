"""From a table with a row for each part to one with a row for each combined value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import inf

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.naming import count_text, notes
from rocframe._engine.sample import Sample
from rocframe._problem.keywords import LEVEL
from rocframe._problem.problem import Problem, key_names
from rocframe._stats.combining.rules import COMBINATIONS, Combining
from rocframe._stats.combining.scales import Scale
from rocframe._stats.ends import Bounds, student_quantile
from rocframe._stats.inference import normal_quantile
from rocframe.errors import DataError

_AMOUNTS = ("n", "events", "clusters", "weight", "asked", "count", "unlabelled", "tp", "fp", "fn", "tn")
"""The columns that add up over parts, unless the parts share their rows."""
_STATED = ("value", "lower", "upper", "se", "df", "note")
_WIDENED = "the parts agree closely, so the interval is widened to the conventional one"
value, note = pl.col("value"), pl.col("note")
is_defined = value.is_not_null()


def part_keys(problem: Problem) -> list[str]:
    """The engine's names for the columns of `combine`."""
    return [key for key, column in zip(key_names(len(problem.by)), problem.by, strict=True) if column.role == "combine"]


def outer_keys(problem: Problem) -> list[str]:
    """The engine's names for the group columns that a combined result keeps."""
    return key_names(len(problem.by))[: key_names(len(problem.by)).index(part_keys(problem)[0])]


def part_weights(sample: Sample) -> pl.LazyFrame:
    """Return the total `weight` of each `parent`'s rows."""
    sizes = sample.groups.select("parent", weight="n")
    if sample.problem.weight:
        sizes = sample.every_row().totals(lambda rows: rows, ["group"]).join(sample.groups, on="group")
    return sizes.group_by("parent").agg(stable_sum(pl.col("weight")))


def refuse_clusters_across_parts(sample: Sample, steps: Sequence[Combining]) -> None:
    """Refuse a cluster that has rows in several parts, where a rule takes those parts to be independent."""
    problem, cluster = sample.problem, sample.problem.cluster
    if cluster is None:
        return
    groups = [key for key in key_names(len(problem.by)) if key not in part_keys(problem)]
    for key, step in zip(part_keys(problem), steps, strict=True):
        if step.rule.shares_rows:
            continue
        pairs = sample.input.map(partial(_distinct_rows, columns=[*groups, key, "cluster"])).unique()
        repeated = pairs.filter(pl.len().over(*groups, "cluster") > 1).select(pl.min("cluster")).collect().item()
        if repeated is not None:
            found = f"{cluster.name} {repeated!r} has rows in more than one {step.column}"
            fault = f"{found}, but {step.rule.name!r} takes the parts to be independent"
            advice = f"if the ids start again in each part, set `cluster` to [{step.column}, {cluster.name}]"
            raise DataError(f"{fault}; {advice}, and otherwise pool the parts", "cluster")


def _distinct_rows(rows: pl.LazyFrame, columns: list[str]) -> pl.LazyFrame:
    return rows.select(columns).drop_nulls(columns[-2:]).unique()


def amounts(columns: Sequence[str], step: Combining, key: str) -> list[pl.Expr]:
    """Return the aggregates that add up counts over parts, so that each case counts once.

    Rows whose part is missing were dropped, and do not make a part.
    """
    parts = pl.col(key).count().clip(1) if step.rule.shares_rows else 1
    summed = [
        pl.when(pl.col(name).count() > 0).then(stable_sum(pl.col(name)) / parts) for name in _AMOUNTS if name in columns
    ]
    return [*(total.name.keep() for total in summed), pl.sum("dropped")]


@dataclass(frozen=True)
class Combiner:
    """Combines the values of one metric, or their differences, over parts."""

    problem: Problem
    steps: Sequence[Combining]
    names: Sequence[str]
    """The columns, beside the groups, that tell the values apart."""
    tail: float
    bounds: Bounds = (-inf, inf)
    is_difference: bool = False
    is_count: bool = False

    def combined(self, table: pl.DataFrame, as_means: bool = False) -> pl.DataFrame:
        """Apply each step in turn, and return a row for each combined value.

        The table has the problem's keys, the `names`, `value`, `n`, `dropped`, `note` and what the first rule needs.
        With `as_means`, the values have no variance and get none, as is so for a baseline.
        """
        absent = [pl.lit(None, pl.Float64).alias(name) for name in _STATED if name not in table.columns]
        table, keys = table.with_columns(absent), part_keys(self.problem)
        if not self.problem.unit:
            table = table.with_columns(df=pl.col("n") - 1)
        for i, step in enumerate(self.steps):
            table = self._apply_step(
                table, step, keys[i], [*outer_keys(self.problem), *keys[i + 1 :], *self.names], as_means
            )
        return table

    def _apply_step(
        self, table: pl.DataFrame, step: Combining, key: str, on: list[str], as_means: bool
    ) -> pl.DataFrame:
        """Combine the parts that the column `key` tells apart, in each set of rows that agree in the columns `on`."""
        rule = COMBINATIONS["mean"] if as_means and step.rule.needs != "weight" else step.rule
        scale = Scale(*self.bounds) if rule.on_open_scale and not self.is_difference else Scale()
        assert rule.formula, "folds are combined with their values"
        sets = table.with_row_index("place").group_by(on, maintain_order=True).agg(self._summary(table, step, key))
        sets = sets.with_row_index("set")
        numbers = sets.select("set", "place").explode("place").sort("place")["set"]
        parts_tail = (1 - LEVEL) / 2 if step is self.steps[0] else self.tail
        parts = table.select(pl.col("^(df|weight|covariance)$"), set=numbers, **scale.columns(parts_tail))
        if step.rule.needs == "variance" and not step.rule.shares_rows:
            flat = table["flat"] if "flat" in table.columns else table["se"] == 0
            parts = parts.with_columns(table["n"], flat=flat).with_columns(v=_borrowed_where_flat())
        found = sets.drop("place").join(
            rule.formula(parts.drop_nulls("x")), on="set", how="left", maintain_order="left"
        )
        if self.is_count:
            totals = found.drop("x", "v", "df").with_columns(value="total", **_nulls(_STATED[1:-1]))
            return totals.with_columns(note=_lacking_parts(step, "a value"))
        if "used" in found.columns:
            found = found.with_columns(parts=pl.col("used").fill_null(0.0))
        return self._with_interval(found, step, rule.fewest, scale, as_means).drop("set", "x", "v")

    def _summary(self, table: pl.DataFrame, step: Combining, key: str) -> list[pl.Expr]:
        """Return the aggregates for those columns of a combined value that do not come from its rule."""
        remarks = note.filter(is_defined).drop_nulls()
        columns = {
            "parts": value.count().cast(pl.Float64),
            "every": pl.col(key).count(),
            "least": value.min(),
            "most": value.max(),
            "total": stable_sum(value) / (value.count() if step.rule.shares_rows else 1),
            "why": note.filter(~is_defined).min(),
            "remark": pl.format(
                "{} in {}", remarks.unique().sort().head(3).str.join(" or "), count_text(remarks.len(), "part")
            ),
            "remarks": remarks.len(),
        }
        for name in {"threshold", "cut_off", "reference_cut_off"} & set(table.columns):
            stated = pl.col(name).drop_nulls()
            otherwise = None if name == "threshold" else stated.first().str.head(2) + "each part's own"
            columns[name] = pl.when(stated.n_unique() <= 1).then(stated.first()).otherwise(otherwise)
        if "answer_rate" in table.columns:
            asked = pl.col("answer_rate").is_not_null() * (1.0 if step.rule.needs == "values" else pl.col("asked"))
            columns["answer_rate"] = (stable_sum(asked * pl.col("answer_rate")) / stable_sum(asked)).fill_nan(None)
        if "fewer" in table.columns:
            # A test takes its least variance from `fewer` and `one_error`. Rows that the parts share count once.
            copies = value.count() if step.rule.shares_rows else 1
            columns["fewer"] = pl.when(pl.col("fewer").count() > 0).then(stable_sum(pl.col("fewer")) / copies)
            weight = pl.col("weight").filter(is_defined) if step.rule.needs == "weight" else None
            share = 1 / value.count() if weight is None else weight / stable_sum(weight)
            columns["one_error"] = (pl.col("one_error").filter(is_defined) * share).max()
        firsts = [pl.first(name) for name in ("parent", "family", "order", "size") if name in table.columns]
        return [
            pl.col("place"),
            *firsts,
            *amounts(table.columns, step, key),
            *(aggregate.alias(name) for name, aggregate in columns.items()),
        ]

    def _with_interval(
        self, found: pl.DataFrame, step: Combining, fewest: int, scale: Scale, as_means: bool
    ) -> pl.DataFrame:
        """Add the combined value, its interval and its notes, on the metric's scale."""
        x, v, parts, least, most = map(pl.col, ["x", "v", "parts", "least", "most"])
        enough = parts >= fewest
        # Values that are all at a bound stay there.
        combined = pl.when(least == most).then(least).otherwise(scale.back(x).clip(least, most))
        found = found.with_columns(
            value=pl.when(enough, x.is_not_nan() | (least == most)).then(combined),
            quantile=student_quantile(pl.col("df").fill_nan(inf), 1 - self.tail),
            conventional=pl.col("conventional") if "conventional" in found.columns else 0.0,
        )
        # No interval is narrower than the conventional one, which has the normal quantile (Jackson et al. 2017).
        floor = pl.col("conventional") * (normal_quantile(1 - self.tail) / pl.col("quantile")) ** 2
        found = found.with_columns(is_widened=enough & (v < floor), v=pl.when(v < floor).then(floor).otherwise(v))
        found = found.with_columns(v=pl.when(enough, v.sqrt() > 1e-13 * x.abs(), v.is_finite(), not as_means).then(v))

        def ends(variance: pl.Expr, prefix: str = "") -> dict[str, pl.Expr]:
            bounds = (-inf, inf) if step.rule.on_open_scale else self.bounds
            lower, upper = map(scale.back, step.rule.ends(x, pl.col("quantile") * variance.sqrt(), bounds))
            return {
                f"{prefix}lower": lower.clip(self.bounds[0], value),
                f"{prefix}upper": upper.clip(value, self.bounds[1]),
            }

        columns = ends(v) | {
            "se": pl.when(scale.slope.is_finite()).then(v.sqrt() / scale.slope),
            "df": pl.when(v.is_not_null(), pl.col("df").is_finite()).then("df"),
        }
        if "tau2" in found.columns:
            columns |= ends(v + pl.col("tau2"), "prediction_") | {
                name: pl.when(enough).then(name) for name in ("tau2", "i2")
            }
        needed = "a value and its variance" if step.rule.fewest > 1 and not as_means else "a value"
        few = pl.lit(f"{step.rule.title} needs {fewest} parts")
        return found.with_columns(**columns).with_columns(
            notes(
                pl.when(~enough, fewest > 1).then(few),
                _lacking_parts(step, needed),
                pl.when(pl.col("every") == 0).then(pl.lit("no rows")),
                pl.when(pl.col("remarks") > 0).then("remark"),
                pl.when("is_widened").then(pl.lit(_WIDENED)),
            )
        )


def _lacking_parts(step: Combining, needed: str) -> pl.Expr:
    """Return the note that counts the parts which have what is `needed`, if some lack it."""
    parts = pl.col("parts").cast(pl.Int64)
    count = pl.format("{} of {} parts of {} have {}", parts, "every", pl.lit(step.column), pl.lit(needed))
    return pl.when(parts < pl.col("every")).then(pl.concat_str(count, "why", separator=": ", ignore_nulls=True))


def _borrowed_where_flat() -> pl.Expr:
    """Return the parts' variances, where a part whose rows show none gets the others' mean variance per row.

    To leave such a `flat` part out would hide the very parts in which a score is constant, or two models do not differ.
    """
    variance, size, is_flat = pl.col("v"), pl.col("n"), pl.col("flat").fill_null(False)
    borrowed = (variance * size).filter(~is_flat).mean().over("set") / size
    return pl.when(is_flat, pl.col("x").is_finite()).then(borrowed).fill_null(variance)


def why_no_interval() -> pl.Expr:
    """Return the note that says why a combined value has no interval."""
    known = pl.when(pl.col("parts") < 2).then(pl.lit("an interval needs 2 parts"))
    return (
        known.when(pl.col("least") == pl.col("most"))
        .then(pl.lit("the parts show no variance"))
        .otherwise(pl.lit("the parts' values have no variance to combine"))
    )


def _nulls(names: Sequence[str]) -> dict[str, pl.Expr]:
    return dict.fromkeys(names, pl.lit(None, pl.Float64))
