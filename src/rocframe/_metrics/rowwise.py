"""The two shapes of a metric that is built from sums over rows, and their evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._core.sample import Sample
from rocframe._core.source import Step
from rocframe._metrics.metric import NO_TEXT, ChosenMetric, value_rows


@dataclass(frozen=True)
class Means:
    """A function of the weighted means of some terms."""

    terms: tuple[pl.Expr, ...]
    finish: Callable[..., pl.Expr] = lambda mean: mean
    caveats: tuple[tuple[pl.Expr, str], ...] = ()
    """Conditions on a row, each with the note that it earns the value."""


@dataclass(frozen=True)
class Strata:
    """An aggregate over the strata of a cell, which come in order with `stratum`, `weight` and `sum`."""

    stratum: pl.Expr
    finish: pl.Expr
    term: pl.Expr | None = None

    @property
    def terms(self) -> tuple[pl.Expr, ...]:
        """All that is computed per row."""
        return (self.stratum,) if self.term is None else (self.stratum, self.term)


def row_values(
    sample: Sample, chosen: Sequence[ChosenMetric], step: Step, per_group: int, **identity: pl.Expr
) -> pl.LazyFrame:
    """Evaluate metrics on the rows that `step` gives, each with its `cell`. All means share one pass."""
    sheet = sample.cell_numbers(per_group)
    terms: dict[str, pl.Expr] = {}
    tallies: dict[str, pl.Expr] = {}
    values = []

    def mean(term: pl.Expr) -> pl.Expr:
        terms[name := f"t{len(terms)}"] = term
        return pl.col(name) / pl.col("weight")

    for i, one in enumerate(chosen):
        formula: Means | Strata = one.formula()
        if isinstance(formula, Means):
            tallies |= {text: when for when, text in formula.caveats}
            caveats = [pl.when(pl.col(text) > 0).then(pl.lit(text)) for _, text in formula.caveats]
            value = formula.finish(*map(mean, formula.terms))
            values.append((one, value, pl.coalesce(*caveats, NO_TEXT)))
        else:
            sheet = sheet.join(_over_strata(sample, step, formula, f"m{i}"), on="cell", how="left")
            values.append((one, pl.col(f"m{i}"), NO_TEXT))
    if terms:
        sheet = sheet.join(sample.totals(step, ["cell"], tallies, **terms), on="cell", how="left")
    group = (pl.col("cell") // per_group).cast(pl.UInt32)
    return value_rows(sample.source.hold(sheet), values, group=group, **identity)


def _over_strata(sample: Sample, step: Step, formula: Strata, name: str) -> pl.LazyFrame:
    stratum, terms = formula.stratum, {} if formula.term is None else {"sum": formula.term}
    strata = sample.totals(lambda rows: step(rows).with_columns(stratum=stratum), ["cell", "stratum"], None, **terms)
    return strata.group_by("cell").agg(formula.finish.alias(name))
