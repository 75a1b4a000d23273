"""The exact match and Zero-R of a multilabel problem. They span the labels, so each is made a separate problem."""

from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._engine.by_label import ByLabel
from rocframe._engine.naming import with_keys
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.averages import over_parts
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.labelling import Labelling
from rocframe._metrics.metric import NO_TEXT, value_rows
from rocframe._metrics.table import Request
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Binary
from rocframe._problem.problem import Problem, key_names

_true, _majority = pl.col("truth") == 1, pl.col("prior") >= 0.5 - 1e-13


def matches(labels: ByLabel, checked: Sample, labelling: Labelling) -> tuple[Problem, Source]:
    """Make a problem whose accuracy is each model's exact match.

    Every row has the truth 1, and the prediction 1 if the model got all the row's labels right.
    """
    models = hard_labels(checked.problem, labelling)
    # Given labels are coded by their class's position. Labels from a score have the positive class first.
    positive = checked.problem.task.classes.index("1") if checked.problem.predictions else 0
    right = {model.predictor: ((model.guess == positive) == _true).all().cast(pl.Int8) for model in models}
    return _by_row(labels, labels.rows, right)


def zero_r(labels: ByLabel, checked: Sample) -> tuple[Problem, Source]:
    """Add each label's `prior` to the long rows, and make the problem whose model is Zero-R.

    That model's score is the prior, and its prediction is the majority. `checked` has each label of each fold as a
    group.
    """
    keys = key_names(len(checked.problem.keys))
    sizes = checked.totals(lambda rows: rows, ["group"], positives=pl.col("y").cast(pl.Float64))
    priors = sizes.join(checked.groups, on="group").select(*keys, prior=pl.col("positives") / pl.col("weight"))
    rows = labels.rows.then(partial(_beside, table=priors.rename({keys[-1]: "label"}).collect()))
    score = Column("zero_r", pl.Float64(), pl.when(_known(labels.pooled)).then("prior"), "prior", role="score")
    guess = Column("zero_r", pl.Int8(), _majority.cast(pl.Int8), "majority", role="prediction")
    return replace(labels.pooled, scores=(score,), lower=(False,), transforms=(), predictions=(guess,)), rows


def baseline_matches(labels: ByLabel, checked: Sample, request: Request) -> pl.LazyFrame:
    """Compute each baseline's exact match: the mean over rows of its chance to get all of a row's labels right."""
    chance = {"zero_r": (_majority == _true).all(), "random": 0.5 ** pl.len(), "oracle": pl.len() > 0}
    problem, rows = _by_row(
        labels, zero_r(labels, checked)[1], {b: chance[b].cast(pl.Float64) for b in request.baselines}
    )
    sample, names = Sample(rows, problem).scored(), problem.with_role("prediction")
    sums = sample.totals(lambda rows: rows, ["group"], None, **{name: pl.col(name) for name in names})
    sheet = sample.groups.select("group").join(sums, on="group", how="left")
    table = pl.concat(
        value_rows(
            sheet, [(request.metrics[0], pl.col(name) / pl.col("weight"), NO_TEXT)], predictor=pl.lit(column.name)
        )
        for name, column in names.items()
    )
    return with_keys(over_parts(table, sample) if problem.parts else table.rename({"group": "parent"}), sample)


def _known(problem: Problem) -> pl.Expr:
    """Test whether a long row has its truth and all its scores and predictions."""
    by_label = problem.with_role("truth", "score", "prediction")
    return ~pl.any_horizontal(column.is_missing(pl.col(name)) for name, column in by_label.items())


def _beside(rows: pl.LazyFrame, table: pl.DataFrame) -> pl.LazyFrame:
    return rows.join(table.lazy(), on=table.columns[:-1], nulls_equal=True, maintain_order="left")


def _by_row(labels: ByLabel, long: Source, predictions: dict[str, pl.Expr]) -> tuple[Problem, Source]:
    """Reduce the long rows to one for each original row, with the aggregates in `predictions` as its models."""
    problem = labels.pooled
    by_label = problem.with_role("truth", "score", "prediction")
    known = _known(problem)
    carried = [pl.col(name).first() for name in problem.columns if name not in by_label]
    judged = {f"q{i}": value for i, value in enumerate(predictions.values())}

    def step(rows: pl.LazyFrame) -> pl.LazyFrame:
        by_row = rows.filter(known).group_by("row", maintain_order=True).agg(*carried, **judged)
        return by_row.with_columns(truth=pl.lit(1, pl.Int8))

    rows = long.then_keep(step)
    columns = [
        Column(name, rows.schema[inner], pl.col(inner), inner, role="prediction")
        for name, inner in zip(predictions, judged, strict=True)
    ]
    truths = replace(problem.truth, dtype=pl.Int8())
    matched = replace(problem, task=Binary(classes=("1", "0"), positive="1"), truth=truths, predictions=tuple(columns))
    return replace(matched, scores=(), lower=(), transforms=()), rows
