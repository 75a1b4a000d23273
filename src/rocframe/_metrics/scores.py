"""Metrics of how scores rank the classes. Each is a sum, maximum or minimum over the curve's rises."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import polars as pl

from rocframe._engine.blocks import SLACK, N, P, Term, has_both_classes, why_no_curve
from rocframe._metrics.metric import ANY_SIZE, SIGNED, UNIT, metric
from rocframe._problem.catalog import FPR, SPECIFICITY, Parameter, chance, rate
from rocframe._problem.problem import Problem, Ties


def _smaller_class() -> pl.Expr:
    return pl.min_horizontal(P, N)


def _at_the_top(k: float) -> pl.Expr:
    return k * (P + N) if k < 1 else pl.min_horizontal(k, P + N)


_score_metric = partial(metric, input="score", undefined="only one class")
_roc_metric = partial(_score_metric, within_classes=True)
_RECALL, _MAX_FPR = rate("r", "0.9"), rate("f", "0.1")
_specificity_at = partial(
    _roc_metric,
    better="higher",
    bounds=UNIT,
    parameter=_RECALL,
    beyond=lambda r: min(r, 1 - r) * P,
    share_of=lambda r: N,
)
_at_top = partial(
    _score_metric,
    better="higher",
    parameter=Parameter("k", "0.1", "between 0 and 1, or whole", lambda k: 0 < k < 1 or (k >= 1 and k % 1 == 0)),
    beyond=_at_the_top,
)
_unit = pl.col("unit")
_STRAIGHT = ("diagonal", "optimistic", "pessimistic")
"""The tie policies that cross a tie block in straight lines. A part of an interleaved one has another area."""


@dataclass(frozen=True)
class Rise:
    """A tie block with `p` positives, which takes the curve to (`fp`, `tp`) from `fp0`."""

    p: pl.Expr
    tp: pl.Expr
    fp0: pl.Expr
    fp: pl.Expr
    P: pl.Expr
    N: pl.Expr
    ties: Ties = "diagonal"

    @property
    def drawn(self) -> tuple[pl.Expr, pl.Expr]:
        """The false positives at which the tie policy starts and ends the climb."""
        start = self.fp if self.ties == "pessimistic" else self.fp0
        return start, self.fp0 if self.ties == "optimistic" else self.fp

    @property
    def negatives_below(self) -> pl.Expr:
        """The number of negatives that the block's positives outrank on average, by the tie policy."""
        start, end = self.drawn
        return self.N - (start + end) / 2

    @property
    def recall(self) -> pl.Expr:
        return self.tp / self.P

    @property
    def fpr(self) -> pl.Expr:
        return self.fp / self.N

    @property
    def precision(self) -> pl.Expr:
        return self.tp / (self.tp + self.fp)


def _rise_of(counts: Mapping[str, pl.Expr], ties: Ties) -> Rise:
    return Rise(counts["tp"] - counts["tp0"], counts["tp"], counts["fp0"], counts["fp"], counts["P"], counts["N"], ties)


def table_rise(ties: Ties = "diagonal") -> Rise:
    """Return the rise whose counts are the columns of a table of blocks."""
    return _rise_of({name: pl.col(name) for name in ("tp0", "fp0", "tp", "fp", "P", "N")}, ties)


@dataclass(frozen=True)
class Slopes:
    """The derivatives of a sum's term with respect to a rise's counts. They give each row's influence.

    The term itself is the rise's `p` times the derivative in the field `p`.
    """

    p: pl.Expr
    fp0: pl.Expr | None = None
    fp: pl.Expr | None = None
    tp: pl.Expr | None = None
    of_recall: bool = False
    """Whether the term reads `tp` only as a share of `P`."""


def _climbing(r: Rise, p: pl.Expr, start: pl.Expr, end: pl.Expr) -> Slopes:
    """Make the slopes from the derivatives with respect to the two ends of `Rise.drawn`."""
    if r.ties == "optimistic":
        return Slopes(p, fp0=start + end)
    return Slopes(p, fp=start + end) if r.ties == "pessimistic" else Slopes(p, fp0=start, fp=end)


@dataclass(frozen=True)
class Reduction:
    """A metric of scores: `term` is reduced over a cell's rises as `how` says, and `finish` gives the value."""

    how: Literal["sum", "max", "min"]
    term: pl.Expr
    finish: Callable[[pl.Expr], pl.Expr] = lambda reduced: reduced
    chance: float | None = None
    """The value that random scores attain, if it differs from the value of a constant score."""
    exact: bool = False
    """Whether the unweighted terms are half-integers, whose sum is the same in any order."""
    slopes: Slopes | None = None
    """The derivatives of a sum's term. With them, `finish` must be a straight-line function of the sum."""
    bias: Callable[[pl.Expr], pl.Expr] | None = None
    """For a sum: takes the weight of one positive, and gives the amount by which the term is too high on average."""
    in_lists: pl.Expr | None = None
    """Under `combine`, the condition on which a ranked list has a value, if it need not have both classes.

    Leaving such a query out would bias the mean. A group that is not combined still needs both classes, since a gate
    would otherwise pass on a value that no ranking earned.
    """
    places: float = 0
    """The number of rows that the metric takes from the top. In a combined list, the last places may be empty."""
    arithmetic: Term | None = None
    """For an `exact` sum: `term` as a function of the counts, which the accelerator can apply to arrays.

    The accelerator adds the terms in an order of its own. Only with weights does that show, in the last digits.
    """

    def is_defined(self, problem: Problem, rows: pl.Expr) -> pl.Expr:
        if problem.combined and self.in_lists is not None:
            return self.in_lists
        return has_both_classes & (self.places <= rows * (1 + SLACK)) if self.places >= 1 else has_both_classes

    def why_undefined(self, problem: Problem) -> pl.Expr:
        if (is_defined := self.is_defined(problem, P + N)) is has_both_classes:
            return why_no_curve
        return pl.when(~is_defined).then(why_no_curve.fill_null("there are fewer rows than that"))


@_roc_metric(title="AUC", better="higher", bounds=UNIT, from_auc=(1, 0), unbiased=True)
def auc(r: Rise) -> Reduction:
    """The share of positive-negative pairs in which the positive ranks higher (Hanley and McNeil 1982)."""

    def pairs_won(rise: Rise) -> pl.Expr:
        return rise.p * rise.negatives_below

    return Reduction(
        "sum",
        pairs_won(r),
        lambda pairs: pairs / (r.P * r.N),
        exact=True,
        slopes=_climbing(r, r.negatives_below, -r.p / 2, -r.p / 2),
        arithmetic=lambda counts: pairs_won(_rise_of(counts, r.ties)),
    )


@_roc_metric(title="Gini", better="higher", bounds=SIGNED, from_auc=(2, -1), unbiased=True)
def gini(r: Rise) -> Reduction:
    area = auc(r)
    return replace(area, finish=lambda pairs: 2 * area.finish(pairs) - 1)


@_score_metric(title="Average precision", better="higher", bounds=UNIT)
def average_precision(r: Rise) -> Reduction:
    """Σ p × precision / P over the rises, without interpolation."""
    share = r.p / (r.tp + r.fp)
    slopes = Slopes(r.precision, tp=share * (1 - r.precision), fp=-share * r.precision)

    def bias(row_weight: pl.Expr) -> pl.Expr:
        """Give the amount by which a rise's term is too high on average.

        Each positive counts itself in its precision, and without itself would have (tp - 1) / (tp + fp - 1). That
        formula says nothing of the top row, whose bias is on average twice that of a positive in second place. Also,
        beside any one positive there are only P - 1 others, which lowers the precision again.
        """
        others = pl.max_horizontal(r.tp + r.fp - row_weight, row_weight)
        self_share = row_weight / others * pl.when(others <= row_weight * 1.001).then(3).otherwise(1)
        return r.p * (1 - r.precision) * (self_share - r.precision * row_weight / r.P)

    return Reduction("sum", r.p * r.precision, lambda summed: summed / r.P, slopes=slopes, bias=bias, in_lists=P > 0)


@_roc_metric(title="KS", better="higher", bounds=UNIT, biased=True)
def ks(r: Rise) -> Reduction:
    """The Kolmogorov-Smirnov distance: the greatest |TPR - FPR| along the curve."""
    return Reduction("max", pl.max_horizontal(r.recall - r.fpr, r.fp0 / r.N - (r.tp - r.p) / r.P))


@_roc_metric(title="EER", better="lower", bounds=UNIT, beyond=_smaller_class, share_of=_smaller_class)
def eer(r: Rise) -> Reduction:
    """The equal error rate: the least value of max(FPR, FNR) along the curve."""
    # The error rates at the start of the rise, and how far the rise moves each. They cross at the share `along`.
    fpr, fnr = r.fp0 / r.N, 1 - (r.tp - r.p) / r.P
    run, climb = (r.fp - r.fp0) / r.N, r.p / r.P
    along = ((fnr - fpr) / (run + climb)).clip(0, 1)
    return Reduction("min", pl.max_horizontal(fpr + along * run, fnr - along * climb))


@_roc_metric(title="minDCF at prior {}", better="lower", bounds=UNIT, parameter=chance("p", "0.01"), biased=True)
def min_dcf(r: Rise, prior: float) -> Reduction:
    """The least detection cost, p FNR + (1 - p) FPR, divided by min(p, 1 - p).

    The divisor is the cost of accepting all or of rejecting all, whichever is less.
    """
    cost = (prior * (r.P - r.tp) / r.P + (1 - prior) * r.fpr) / min(prior, 1 - prior)
    return Reduction("min", cost, lambda least: least.clip(upper_bound=1.0))


@_roc_metric(
    title="pAUC to FPR {}",
    better="higher",
    bounds=UNIT,
    narrower_bounds=lambda f: (0.0, f),
    parameter=_MAX_FPR,
    ties=_STRAIGHT,
    beyond=lambda f: f * N,
)
def partial_auc(r: Rise, f: float) -> Reduction:
    """The area under the ROC curve up to FPR = f. Each rise adds the strip between itself and that line."""
    start, end = (x / r.N for x in r.drawn)
    cut = pl.when(start < f).then((f - start) ** 2 / (2 * (end - start))).otherwise(0.0)
    width = pl.when(end <= f).then(f - (start + end) / 2).otherwise(cut)
    inside = pl.when(end <= f).then(1.0).when(start < f).then((f - start) / (end - start)).otherwise(0.0)
    slopes = _climbing(r, width, -r.p * (inside - inside**2 / 2) / r.N, -r.p * inside**2 / 2 / r.N)
    return Reduction("sum", r.p * width, lambda area: area / r.P, slopes=slopes)


@_roc_metric(
    title="Std. pAUC to FPR {}",
    better="higher",
    bounds=UNIT,
    narrower_bounds=lambda f: ((1 - f) / (2 - f), 1.0),
    parameter=_MAX_FPR,
    ties=_STRAIGHT,
    beyond=lambda f: f * N,
)
def partial_auc_standardized(r: Rise, f: float) -> Reduction:
    """(1 + (pAUC - f²/2) / (f - f²/2)) / 2, so that chance is 0.5 and the best is 1 (McClish 1989)."""
    area, chance = partial_auc(r, f), f**2 / 2
    return replace(area, finish=lambda summed: (1 + (area.finish(summed) - chance) / (f - chance)) / 2)


@_roc_metric(
    title="pAUC above recall {}",
    better="higher",
    bounds=UNIT,
    narrower_bounds=lambda r: (0.0, 1 - r),
    beyond=lambda r: (1 - r) * P,
    parameter=Parameter("r", "0.8", "from 0 to below 1", lambda x: 0 <= x < 1),
    ties=_STRAIGHT,
)
def partial_auc_above_recall(r: Rise, recall: float) -> Reduction:
    """The area under the ROC curve above a recall.

    Each rise adds the strip between its part above that recall and the line FPR = 1.
    """
    (start, end), line = r.drawn, (recall + SLACK) * r.P
    above = pl.when(r.p > 0).then(((r.tp - recall * r.P) / r.p).clip(0, 1)).otherwise(0.0)
    width = r.N - end + above * (end - start) / 2
    whole, cut = r.tp - r.p > line, (r.tp - r.p <= line) & (r.tp > line)
    by_p = pl.when(whole).then(r.N - (start + end) / 2).otherwise(-(above**2) * (end - start) / 2)
    slopes = _climbing(r, by_p, -r.p * above**2 / 2, -r.p * (above - above**2 / 2))
    by_tp = pl.when(cut).then(r.N - end + above * (end - start)).otherwise(0.0)
    slopes = replace(slopes, tp=by_tp, of_recall=True)
    return Reduction("sum", r.p * above * width, lambda pairs: pairs / (r.P * r.N), slopes=slopes)


@_roc_metric(
    title="Recall at FPR {}",
    better="higher",
    bounds=UNIT,
    parameter=FPR,
    beyond=lambda f: min(f, 1 - f) * N,
    share_of=lambda f: P,
)
def recall_at_fpr(r: Rise, f: float) -> Reduction:
    return Reduction("max", pl.when(r.fpr <= f + SLACK).then(r.recall).otherwise(0.0), chance=f)


@_roc_metric(
    title="Sensitivity at specificity {}",
    better="higher",
    bounds=UNIT,
    parameter=SPECIFICITY,
    beyond=lambda s: min(s, 1 - s) * N,
    share_of=lambda s: P,
)
def sensitivity_at_specificity(r: Rise, s: float) -> Reduction:
    return recall_at_fpr(r, 1 - s)


@_score_metric(
    title="Precision at recall {}",
    better="higher",
    bounds=UNIT,
    parameter=_RECALL,
    beyond=lambda r: min(r, 1 - r) * P,
    share_of=lambda r: r * P,
)
def precision_at_recall(r: Rise, recall: float) -> Reduction:
    return Reduction("max", pl.when(r.recall >= recall - SLACK).then(r.precision), in_lists=P > 0)


@_specificity_at(name="specificity_at_sensitivity", title="Specificity at sensitivity {}")
@_specificity_at(title="Specificity at recall {}")
def specificity_at_recall(r: Rise, recall: float) -> Reduction:
    return Reduction("max", pl.when(r.recall >= recall - SLACK).then((r.N - r.fp) / r.N), chance=1 - recall)


def _top(r: Rise, k: float) -> pl.Expr:
    """Give the number of places at the top: a share k of the rows, or k rows. A shorter list leaves places empty."""
    return k * (r.P + r.N) if k < 1 else k * _unit


def _found_at_top(r: Rise, k: float) -> pl.Expr:
    """Count a rise's positives that are within the top k. A tie at the cut counts in proportion."""
    above, tied = r.tp - r.p + r.fp0, r.p + r.fp - r.fp0
    return r.p * ((_top(r, k) - above) / tied).clip(0, 1)


@_at_top(title="Precision at top {}", bounds=UNIT, share_of=_at_the_top)
def precision_at_top(r: Rise, k: float) -> Reduction:
    """The share of the top k places that hold a positive. An empty place is a miss, as in information retrieval."""
    return Reduction("sum", _found_at_top(r, k), lambda found: found / _top(r, k), in_lists=P + N > 0, places=k)


@_at_top(title="Recall at top {}", bounds=UNIT, share_of=lambda k: P)
def recall_at_top(r: Rise, k: float) -> Reduction:
    return Reduction("sum", _found_at_top(r, k), lambda found: found / r.P, in_lists=P > 0, places=k)


@_at_top(title="Lift at top {}", bounds=ANY_SIZE, is_ratio=True)
def lift_at_top(r: Rise, k: float) -> Reduction:
    taken = pl.min_horizontal(_top(r, k), r.P + r.N)
    return Reduction(
        "sum", _found_at_top(r, k), lambda found: found / taken * ((r.P + r.N) / r.P), in_lists=P > 0, places=k
    )
