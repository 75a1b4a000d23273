"""The variance of values of one metric, or of differences between them."""

from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._metrics.calibration import is_fitted
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.metric import NAME, ChosenMetric
from rocframe._metrics.table import Request, group_values
from rocframe._problem.kinds import Regression
from rocframe._stats.influence import moments, paired_auc, scores
from rocframe._stats.influence.concordance import influence_on_concordance
from rocframe._stats.influence.estimated import feedback
from rocframe._stats.influence.labels import influence_of_one_error, influence_on_labels, labelled
from rocframe._stats.influence.means import influence_on_fits, influence_on_means
from rocframe._stats.influence.terms import terms_of_values
from rocframe._stats.influence.units import PHANTOMS, Classes, Influence, Observations, looked_up, stacked


def spreads(
    sample: Sample,
    request: Request,
    metric: ChosenMetric,
    targets: pl.DataFrame,
    *,
    phantoms: bool = True,
    as_given: bool = False,
) -> pl.DataFrame:
    """Return the `variance` of each target, with its `degrees` of freedom and its moments.

    `targets` has a row for each value that enters a `target`, with the value's `NAME` and `sign`. With `as_given`,
    weights that the task has estimated are taken as known.
    """
    problem = sample.problem
    sources, sizes, terms = _sources_and_terms(sample, request, metric, targets)
    strata = None
    if metric.entry.input == "score" and scores.has_plain_rows(sample, terms):
        strata = moments.moments_by_row(scores.summed_from_rises(sample, metric, request.ties, sources), terms)
    elif paired_auc.applies(sample, request, metric, terms):
        strata = paired_auc.strata(sample, metric, sources, terms)
    if strata is not None:
        unseen = scores.phantoms(sample, metric, sources) if phantoms else pl.DataFrame(schema=PHANTOMS)
        return _target_variances(strata, unseen, terms)
    observations, influence = _influence(sample, request, metric, sources, phantoms)
    if sizes is not None and sizes.height:
        size_influences = partial(
            _influence_on_class_sizes,
            sizes=sizes.select("group", "code", "source"),
            columns=observations.influence(pl.lit(1.0)),
        )
        influence = replace(influence, rows=influence.rows.followed_by(observations.rows.then(size_influences)))
    if problem.estimated:
        values = pl.concat(table.select("source", "group") for table in (sources, sizes) if table is not None)
        rows = influence.rows.then_keep(pl.LazyFrame.lazy)
        second = ~pl.col("y") if metric.entry.input == "score" else pl.lit(False)
        further = [influence.direct, None if as_given else feedback(sample, rows, values, ["u"], second=second)]
        influence = replace(influence, rows=stacked([rows, *filter(None, further)]))
    return sum_influences(
        influence if phantoms else replace(influence, phantoms=influence.phantoms.clear()), observations, terms
    )


def largest_moves(sample: Sample, request: Request, metric: ChosenMetric, targets: pl.DataFrame) -> pl.DataFrame:
    """Return the largest `move` that one more error would make in each `target`, for a metric of hard labels."""
    sources, _, terms = _sources_and_terms(sample, request, metric, targets)
    errors = influence_of_one_error(sample, metric, hard_labels(sample.problem, request.labelling), sources)
    weighed = errors.join(terms, on="source", maintain_order="left_right")
    moves = weighed.group_by("target", "phantom").agg(move=stable_sum(pl.col("u") * pl.col("coefficient")))
    return moves.group_by("target").agg(pl.col("move").abs().max())


def _sources_and_terms(
    sample: Sample, request: Request, metric: ChosenMetric, targets: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame | None, pl.DataFrame]:
    """Return the single values and any class sizes that the targets are sums of, and the terms of those sums."""
    problem = sample.problem
    all_values = sample.remember(("values", request), lambda: sample.source.collect(group_values(sample, request))[0])
    values = all_values.filter(pl.col("value").is_not_null(), metric=metric.text)
    single = pl.col("average").is_null() | (pl.col("average") == "micro")
    sources = values.filter(single, request.is_model)
    sources = sources.sort("group", *NAME[1:]).with_columns(source=pl.int_range(pl.len(), dtype=pl.Int64))
    baselines = tuple(name for name in request.baselines if name in targets["predictor"])
    sizes = None
    if (baselines or "weighted" in request.averages) and not isinstance(problem.task, Regression):
        sizes = Classes(sample).sizes.with_columns(source=pl.int_range(pl.len(), dtype=pl.Int64) + sources.height)
    narrowed = replace(request, metrics=(metric,), baselines=baselines)
    terms = plan_terms(sample, terms_of_values(sample, narrowed, values, sources, sizes), targets)
    used = terms["source"].implode()
    sources = sources.filter(pl.col("source").is_in(used))
    sizes = None if sizes is None else sizes.filter(pl.col("source").is_in(used))
    return sources, sizes, terms


def plan_terms(sample: Sample, terms: pl.DataFrame, targets: pl.DataFrame) -> pl.DataFrame:
    """Return the terms of each `target`, with their `stratum` and `sample`, and whether the target is `joint`.

    A target is joint if one unit can have several influences on it, which must be added up before they are squared.
    """
    joined = targets.join(terms, on=NAME, nulls_equal=True, maintain_order="left_right")
    summed = joined.group_by("target", "parent", "group", "source").agg(
        coefficient=stable_sum(pl.col("sign") * pl.col("coefficient")), pooled=(pl.col("average") == "micro").any()
    )
    clustered = bool(sample.problem.unit)
    return summed.sort("target", "group", "source").with_columns(
        stratum=pl.struct("target", "group").rle_id().cast(pl.Int64),
        sample=pl.lit(0) if clustered else "parent",
        joint=pl.lit(True)
        if clustered or sample.problem.estimated
        else (pl.len() > pl.col("group").n_unique()).over("target") | pl.col("pooled"),
    )


def sum_influences(influence: Influence, observations: Observations, terms: pl.DataFrame) -> pl.DataFrame:
    """Sum the influences of rows and phantoms into the variance and moments of each target."""
    single, joint = terms.filter(~pl.col("joint")), terms.filter("joint")
    strata = [moments.moments_by_unit(influence.rows, observations.unit, joint)] if joint.height else []
    if single.height or not strata:
        summed = influence.rows.collect(influence.rows.map(moments.power_sums))[0]
        strata.append(moments.moments_by_row(summed, single))
    return _target_variances(pl.concat(strata), influence.phantoms, terms)


def _target_variances(strata: pl.DataFrame, phantoms: pl.DataFrame, terms: pl.DataFrame) -> pl.DataFrame:
    named = strata.join(terms.select("stratum", "target", "sample").unique(), on="stratum")
    return moments.variances(named, moments.phantom_moments(phantoms, terms))


def _influence(
    sample: Sample, request: Request, metric: ChosenMetric, sources: pl.DataFrame, phantoms: bool
) -> tuple[Observations, Influence]:
    """Compute the rows' influences on the sources, in the way that suits the metric's input."""
    if metric.entry.input == "label":
        labels = hard_labels(sample.problem, request.labelling)
        observations = sample.remember("labelled", partial(labelled, sample, labels))
        # Without phantoms in the counts, a perfect proportion would have no influences, from which its units are
        # counted.
        return observations, influence_on_labels(
            sample, observations, metric, labels, sources, smoothed=phantoms or not metric.entry.is_ratio
        )
    observations = Observations.of(sample)
    if metric.entry.input == "score":
        return observations, scores.influence_on_scores(sample, observations, metric, request.ties, sources)
    if metric.entry.input == "time":
        return observations, influence_on_concordance(sample, metric, sources)
    if is_fitted(metric):
        return observations, influence_on_fits(sample, observations, metric, sources)
    return observations, influence_on_means(
        sample, observations, metric, request.with_input(metric.entry.input), sources
    )


def _influence_on_class_sizes(rows: pl.LazyFrame, sizes: pl.DataFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    return looked_up(rows, sizes, ["group", "code"]).select(columns)
