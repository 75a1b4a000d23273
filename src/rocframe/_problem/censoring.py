"""Censored outcomes: whether an event happened by a horizon, where some rows left follow-up before it.

Those rows have no known outcome. Every other row is weighted by one over G, the Kaplan-Meier chance of being still in
follow-up just before its own outcome was known. Events come before censorings at the same time.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._problem.kinds import Binary, Estimated
from rocframe._problem.labels import is_label

# Per row: its time, but at most the horizon; whether it was censored before that; whether another event came first.
until, lost, competing = map(pl.col, ["until", "lost", "competing"])
OUTCOMES = ("Events", "Competing events", "Censored earlier", "At risk at the horizon")


@dataclass(frozen=True, kw_only=True)
class Censored(Binary):
    """The task of whether the event `positive` happened by the `horizon`.

    Any label other than `positive` and `censored` is a competing event, and so is negative.
    """

    horizon: float
    censored: str
    time_name: str
    listed: tuple[str, ...] = ()
    """The labels that the truth may hold, if the user has listed them."""

    def coded(self, truth: pl.Expr, dtype: pl.DataType) -> dict[str, pl.Expr]:
        time = pl.col("time")
        is_event = is_label(truth, dtype, self.positive)
        is_censored = is_label(truth, dtype, self.censored)
        y = is_event & (time <= self.horizon)
        return {
            "code": (~y).cast(pl.UInt32),
            "y": y,
            "event": y,
            "until": time.clip(upper_bound=self.horizon),
            "lost": is_censored & (time < self.horizon),
            "competing": ~is_event & ~is_censored & (time <= self.horizon),
        }

    @property
    def weight(self) -> Estimated:
        """The inverse probability of censoring weight, 1 / G.

        For a censored stratum, let R (`remaining`) be the size of that stratum and all later ones, and A (`after`) the
        size of the later ones alone. Then 1 / G is the product of R / A over the censored strata before the row's
        stratum. The feedback is the derivative of that product.
        """
        size, influence = pl.col("size"), pl.col("influence")
        is_lost, remaining = lost & (size > 0), size.cum_sum(reverse=True)
        after = remaining.shift(-1, fill_value=0.0)
        ends_early = is_lost.any() & ~((until == self.horizon) & (size > 0)).any()
        product = pl.when(is_lost).then(remaining / after).otherwise(1.0).cum_prod()
        later_influence = influence.cum_sum(reverse=True).shift(-1, fill_value=0.0)
        by_remaining, by_after = (
            pl.when(is_lost).then(later_influence / at_risk).otherwise(0.0).cum_sum() for at_risk in (remaining, after)
        )
        return Estimated(
            strata=("until", "lost", "event"),
            factor=pl.when(lost | ends_early).then(0.0).otherwise(product),
            feedback=by_remaining - by_after.shift(fill_value=0.0),
            why=pl.when(ends_early).then(pl.lit("follow-up ends before the horizon")),
        )

    @property
    def outcomes(self) -> tuple[Sequence[str], pl.Expr]:
        return OUTCOMES, pl.when("y").then(0).when(competing).then(1).when(lost).then(2).otherwise(3).cast(pl.UInt32)

    def words(self, named: Callable[..., str]) -> Iterator[str]:
        event, censored = (named(str(label), "truth") for label in (self.positive, self.censored))
        yield (
            f"The outcome was an event ({event}) by the horizon, with follow-up in {named(self.time_name)}. "
            f"Any label but that and the one for censoring ({censored}) was a competing event, "
            "and its rows counted as having had no event."
        )
        yield (
            "Rows that were censored before the horizon were allowed for by inverse probability of censoring weights, "
            "from the Kaplan-Meier estimate within each group. Censoring was assumed to be independent of risk."
        )
        yield (
            "The ROC curve and its AUC were the cumulative/dynamic ones, the Brier score was Graf's, and the observed "
            "risk was the Aalen-Johansen estimate, or without competing events one minus Kaplan-Meier's."
        )
