"""For McNemar's test: the rows that one side gets right and the other wrong."""

from functools import partial

import polars as pl

from rocframe._metrics.baselines import guessing
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.labels import accuracy, fnr, fpr, hamming_loss, recall, selection_rate, specificity
from rocframe._metrics.metric import ChosenMetric
from rocframe._stats.influence.labels import labelled
from rocframe._stats.influence.spreads import plan_terms, sum_influences
from rocframe._stats.influence.units import PHANTOMS, Influence, stacked
from rocframe._stats.sides import Sides
from rocframe.errors import SpecError

actual, guess, about = pl.col("actual"), pl.col("guess"), pl.col("about")

_TRIALS = {
    accuracy: (pl.lit(True), guess == actual),
    recall: (actual == about, guess == about),
    specificity: (actual != about, (guess != about) & pl.col("guessed")),
    hamming_loss: (pl.lit(True), guess != actual),
    fnr: (actual == about, guess != about),
    fpr: (actual != about, (guess == about) | ~pl.col("guessed")),
    selection_rate: (pl.lit(True), guess == about),
}
"""For each metric, the rows that are its denominator and the rows that it counts. The truth alone decides the
denominator, so both sides have the same trials."""


def covers(metric: ChosenMetric) -> bool:
    return metric.entry.formula in _TRIALS


def counts(pairs: pl.DataFrame, sides: Sides) -> pl.DataFrame:
    """Count the `wins`, `losses` and `trials` of each pair.

    A row's influence is set to 1 if the metric counts the row, and 0 otherwise. The influences on a difference then add
    up to wins less losses, and their squares to wins plus losses.
    """
    sample, request = sides.sample, sides.comparison.request
    (metric,), labels = request.metrics, hard_labels(sample.problem, request.labelling)
    observations, classes = sample.remember("labelled", partial(labelled, sample, labels)), labels[0].classes
    targets = sides.targets(pairs).with_columns(group="parent")
    sources = targets.select(pl.exclude("target", "sign", "a", "b", "side", "family")).unique(maintain_order=True)
    sources = sources.with_columns(
        source=pl.int_range(pl.len(), dtype=pl.Int64),
        about=pl.col("positive").cast(pl.Enum(classes)).to_physical().cast(pl.UInt32),
        coefficient=1.0,
    )
    trial, right = _TRIALS[metric.entry.formula]
    columns = observations.influence(right.cast(pl.Float64))
    guesses = {model.predictor: pl.col(f"guess{i}") for i, model in enumerate(labels)}
    if sides.baseline:
        guesses[sides.baseline] = _baseline_guess(sides)

    def row_influences(rows: pl.LazyFrame, name: str) -> pl.LazyFrame:
        model_sources = sources.lazy().filter(predictor=name).select("group", "source", "about")
        guessed = rows.with_columns(guess=guesses[name]).with_columns(guessed=guess < len(classes))
        return guessed.join(model_sources, on="group", maintain_order="left").filter(trial).select(columns)

    influence = Influence(
        stacked([observations.rows.then(partial(row_influences, name=name)) for name in guesses]),
        pl.DataFrame(schema=PHANTOMS),
    )
    sums = sum_influences(influence, observations, plan_terms(sample, sources, targets.drop("group")))
    m1, m2 = pl.col("m1"), pl.col("m2")
    defined = pairs.with_row_index("target").select("target", "difference")
    found = defined.join(sums, on="target", how="left", maintain_order="left")
    both = {"wins": (m2 + m1) / 2, "losses": (m2 - m1) / 2, "trials": pl.col("m0")}
    return found.select(
        **{name: pl.when(pl.col("difference").is_not_null()).then(count) for name, count in both.items()}
    )


def _baseline_guess(sides: Sides) -> pl.Expr:
    """Return the expression for the baseline's guess at each row, which depends on the group and the actual class."""
    sample, baseline = sides.sample, str(sides.baseline)
    made_up, labels = guessing(sample, baseline, hard_labels(sample.problem, sides.comparison.request.labelling)[0])
    if labels.at_random:
        raise SpecError(
            f"McNemar's test needs one guess per row, which {baseline!r} lacks; use `method` 'auto'", "method"
        )
    guesses = made_up.input.frame.select("group", "code", "guess").collect()
    keys = [pl.col("group").cast(pl.Int64) * 2**32 + pl.col(name) for name in ("code", "actual")]
    return keys[1].replace_strict(guesses.select(keys[0]).to_series(), guesses["guess"], return_dtype=pl.UInt32)
