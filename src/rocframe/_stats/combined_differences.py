"""The test of two models over parts: their difference is found in each part, and those differences are combined."""

import polars as pl

from rocframe._problem.problem import key_names
from rocframe._stats.combining.shared_cases import covariances
from rocframe._stats.combining.values import Combiner, outer_keys, part_keys, part_weights, why_no_interval
from rocframe._stats.few_rows import one_error
from rocframe._stats.resampling import with_families
from rocframe._stats.sides import Sides
from rocframe._stats.significance import untested
from rocframe._stats.t_test import studentized


def combined_test(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Test each pair's difference, combined over the parts.

    The result has the columns that a test's formula gives, with a row for each pair in each group, not in each part.
    """
    sample, comparison = sides.sample, sides.comparison
    (metric,), steps, problem = comparison.request.metrics, comparison.combinings, sample.problem
    names = ["a", "b", "positive", "negative", *(name for name in ("rule", "reference_rule") if name in pairs.columns)]
    if steps[0].rule.needs == "variance":
        tested = comparison.inference.method.formula(pairs, sides)
        pairs = tested.select(*pairs.columns, pl.col("^(se|df|flat)$"))
    # A part's own variance allows for one more error already.
    needs_floor = sides.paired and not sample.problem.proxy and steps[0].rule.needs != "variance"
    pairs = pairs.with_columns(one_error=one_error(pairs, sides) if needs_floor else 0.0)
    families = with_families(sample.groups, sides.shared).unique("parent")
    if any(step.rule.needs == "weight" for step in steps):
        families = families.join(part_weights(sample), on="parent", how="left")
    families = families.group_by("family").agg(pl.col(key_names(sides.shared)).first(), pl.col("^weight$").mean())
    parts = pairs.join(families.collect(), on="family").sort("family", *names)
    if steps[0].rule.needs == "covariance":
        parts, targets = parts.with_row_index("target"), sides.defined_targets(parts)
        on = [*outer_keys(problem), *part_keys(problem)[1:], *names]
        parts = covariances(sample, comparison.request, metric, parts, on, targets)
    combiner = Combiner(problem, steps, names, comparison.inference.tails[0], is_difference=True)
    found = combiner.combined(parts.rename({"difference": "value"})).rename({"value": "difference"})
    found = found.drop(*outer_keys(problem), "lower", "upper").with_columns(method=pl.lit(steps[-1].rule.name))
    if metric.tuned:
        return untested(found.drop("se", "df"), sides)
    # If all parts have the same difference, the variance is 0 and not unknown, which gets a different remark.
    variance = pl.coalesce(pl.col("se") ** 2, pl.when(pl.col("parts") > 1, pl.col("least") == pl.col("most")).then(0.0))
    found = found.with_columns(variance=variance.clip(pl.col("one_error").fill_null(0.0) ** 2))
    tested = studentized(found, sides, pl.col("df").fill_null(float("inf")), "")
    return tested.with_columns(remark=pl.when(pl.col("variance").is_null()).then(why_no_interval()).otherwise("remark"))
