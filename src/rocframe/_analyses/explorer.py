"""The counts at up to a thousand real thresholds of each curve, for a report's explorer. Not public."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, texts
from rocframe._engine.blocks import N, P, Ranking, cell, changes, fp, fpr, fpr0, has_both_classes, key, tp, tpr, tpr0
from rocframe._engine.contrasts import threshold
from rocframe._engine.naming import name_cells, with_keys
from rocframe._engine.ranking import ranking, ranking_in_runs
from rocframe._engine.sample import Prepared, Sample
from rocframe._metrics.confusion import cut_off_rows
from rocframe._metrics.cut_off_text import with_text
from rocframe._metrics.labelling import Labelling, choose_labelling
from rocframe._normalise.problems import stated_scores
from rocframe._problem.keywords import Keywords
from rocframe._problem.problem import Problem

MAX_CURVES, MAX_POINTS = 300, 1_000
MOST_EXACT = 100_000
"""The number of scores that an exact explorer holds, in all its curves together."""
_STEPS = 449
"""The steps along each of TPR and FPR. With a point at each hundredth of a probability, they make `MAX_POINTS`."""
following = pl.col("following")


@dataclass(frozen=True, kw_only=True, eq=False)
class Explorer(RowAnalysis):
    call = "explorer"

    labelling: Labelling
    exact: bool

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        statement, problem = stated_scores(schema, keywords, cls.call)
        return cls(
            statement=statement,
            problem=problem,
            labelling=choose_labelling(keywords, problem, needed=keywords.has("threshold")),
            exact=bool(keywords.take("exact")),
        )

    @property
    def columns(self) -> dict[str, pl.DataType]:
        """The result's columns. `tp_rows` and `fp_rows` are the counts without weights.

        A curve is `whole` if it has every distinct score. A row with a `rule` is a cut-off that the spec names.
        """
        return (
            texts("predictor", "positive", "cut_off", "rule")
            | numbers("threshold", "tp", "fp", "tp_rows", "fp_rows")
            | {"whole": pl.Boolean()}
        )

    @property
    def needs(self) -> AnalysisNeeds:
        return AnalysisNeeds(stages=True)

    def for_problem(self, problem: Problem) -> Self:
        return replace(self, problem=problem, labelling=self.labelling.suited_to(problem))

    def compute(self, sample: Sample) -> pl.LazyFrame:
        problem = sample.problem
        curve_count = sample.groups.select(pl.len()).collect().item() * problem.cells()
        score, next_score = pl.col("score"), pl.col("next_score")
        is_last_block = (tp + fp >= (P + N) * (1 - 1e-12)) & (cell != cell.shift(-1)).fill_null(True)
        reaches_new_step = _step(tpr, fpr) > _step(tpr0, fpr0)
        signed_hundred = pl.when(next_score > score).then(-100).otherwise(100)
        is_round = score.is_between(0, 1) & (
            _hundredths(score, signed_hundred) != _hundredths(next_score, signed_hundred)
        )

        most_points = MOST_EXACT if self.exact else MAX_POINTS

        def thinned(blocks: pl.LazyFrame) -> pl.LazyFrame:
            # Where a partition ends, the next score is not known, and may be the very next number.
            after = pl.when(cell == cell.shift(-1)).then(key.shift(-1)).when(~is_last_block).then(key + 1)
            marked = blocks.filter(has_both_classes, curve_count <= MAX_CURVES).with_columns(following=after)
            marked = marked.with_columns(score=threshold(key, problem), next_score=threshold(following, problem))
            # The first `most_points + 1` points are enough to tell that a curve has too many to be kept whole.
            earlier = cell.shift(most_points + 1)
            is_early = earlier.is_null() if self.exact else cell.ne_missing(earlier)
            marked = marked.with_columns(kept=(reaches_new_step | following.is_null() | is_round).fill_null(True))
            return marked.filter(pl.col("kept") | is_early).select(cell, key, following, tp, fp, "kept")

        points = self._ranking(sample).map(thinned)
        whole = (pl.len() if self.exact else pl.len().over(cell)) <= most_points
        points = points.with_columns(whole=whole, tied=1.0).filter(pl.col("kept") | pl.col("whole"))
        # Two log-odds may round to one probability, and then no threshold separates them.
        separable = with_text(points, problem).filter(following.ne_missing(pl.col("threshold")))
        unweighted, separable = _without_weights(sample), sample.source.hold(separable)
        if unweighted is sample:
            separable = separable.with_columns(tp_rows=tp, fp_rows=fp)
        else:
            keys = separable.select(cell, key)
            counts = ranking(unweighted, every_block=True).map(lambda blocks: blocks.join(keys, on=["cell", "key"]))
            separable = separable.join(
                counts.select(cell, key, tp_rows=tp, fp_rows=fp), on=["cell", "key"], maintain_order="left"
            )
        parts = [name_cells(separable, sample).with_columns(rule=None)]
        for turn in self.labelling.each() if self.labelling.cut_offs and curve_count <= MAX_CURVES else ():
            labelling, on = turn.settled(sample.with_empty_cache(), printed=True), ["parent", "predictor"]
            counts = cut_off_rows(unweighted.with_empty_cache(), labelling).select(*on, tp_rows=tp, fp_rows=fp)
            given = cut_off_rows(sample.with_empty_cache(), labelling).drop_nulls("tp").join(counts, on=on).sort(on)
            parts.append(with_keys(given, sample).with_columns(positive=pl.lit(problem.task.positive)))
        return pl.concat(parts, how="diagonal_relaxed")

    def _ranking(self, sample: Sample) -> Ranking:
        """Return at least the blocks that `compute` may keep, each with the block that follows it."""
        if self.exact:
            return ranking(sample, every_block=True)
        score = threshold(key, sample.problem).clip(-1, 2)
        holds_a_point = changes(_step(tpr, fpr), _hundredths(score, 100), _hundredths(score, -100))
        may_be_whole = pl.len().over(cell) <= MAX_POINTS
        return ranking_in_runs(sample, holds_a_point | holds_a_point.shift(fill_value=False) | may_be_whole)


def _step(true_rate: pl.Expr, false_rate: pl.Expr) -> pl.Expr:
    """Number the step of the curve that a point has reached."""
    return ((true_rate + false_rate) * _STEPS).floor()


def _hundredths(score: pl.Expr, signed_hundred: pl.Expr | int) -> pl.Expr:
    """Count a score's whole hundredths. Given -100, count those of the negated score."""
    return (score * signed_hundred + 1e-9).floor()


def _without_weights(sample: Sample) -> Sample:
    """Return the same usable rows without their weights. Frequencies still count."""
    if not sample.problem.has_weights:
        return sample
    times = pl.col("f") if sample.problem.frequency else pl.lit(1.0)
    rows = sample.input.then(sample.preparation()).then(
        lambda rows: rows.with_columns(w=times).drop("factor", strict=False)
    )
    return Prepared(rows, sample.problem, sample.groups.with_columns(origin="group"), sample)
