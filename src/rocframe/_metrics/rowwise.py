"""The two shapes of a metric that is built from sums over rows, and their evaluation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._engine.source import Step
from rocframe._metrics.metric import NO_TEXT, ChosenMetric, value_rows


@dataclass(frozen=True)
class Means:
    """A function of the weighted means of some terms."""

    terms: tuple[pl.Expr, ...]
    finish: Callable[..., pl.Expr] = lambda mean: mean
    caveats: tuple[tuple[pl.Expr, str], ...] = ()
    """Conditions on a row, each with the note that it earns the value."""
    unlabelled: tuple[int, ...] = ()
    """The positions of those terms whose mean is over all rows, also over those whose outcome is not known."""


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


@dataclass(frozen=True)
class Judged:
    """The rows on which some predictors are judged."""

    name: str
    step: Step
    """From a sample's rows to these, each with its `cell`."""
    per_group: int
    """The number of cells."""
    identity: dict[str, pl.Expr]
    """What names a cell's values, beside its group."""

    @property
    def names(self) -> dict[str, pl.Expr]:
        return {"group": (pl.col("cell") // self.per_group).cast(pl.UInt32), **self.identity}


def term_names(metric: ChosenMetric) -> list[str]:
    return [f"{metric.text} {i}" for i in range(len(metric.formula().terms))]


def term_sums(sample: Sample, chosen: Sequence[ChosenMetric], rows: Judged) -> pl.LazyFrame:
    """By `cell`, in one pass: `weight`, the sums of all terms of means, and how many rows earn each caveat."""
    terms: dict[str, pl.Expr] = {}
    tallies: dict[str, pl.Expr] = {}
    unlabelled: list[str] = []
    for one in chosen:
        if isinstance(formula := one.formula(), Means):
            unlabelled += [term_names(one)[i] for i in formula.unlabelled]
            terms |= dict(zip(term_names(one), formula.terms, strict=True))
            tallies |= {text: when for when, text in formula.caveats}

    def summed() -> pl.LazyFrame:
        sums = sample.totals(rows.step, ["cell"], tallies, **terms)
        if not unlabelled or sample.every_row() is sample:
            return sums
        of_all = sample.every_row().totals(rows.step, ["cell"], None, **{name: terms[name] for name in unlabelled})
        rescaled = pl.col(unlabelled) / pl.col("weight_right") * pl.col("weight")
        return (
            sums.drop(unlabelled)
            .join(of_all, on="cell", maintain_order="left")
            .with_columns(rescaled)
            .drop("weight_right")
        )

    return sample.remember((rows.name, *terms), summed)


def from_sums(metric: ChosenMetric) -> tuple[pl.Expr, pl.Expr]:
    """A metric of means and its note, from the columns of `term_sums`."""
    formula: Means = metric.formula()
    caveats = [pl.when(pl.col(text) > 0).then(pl.lit(text)) for _, text in formula.caveats]
    value = formula.finish(*(pl.col(name) / pl.col("weight") for name in term_names(metric)))
    return value, pl.coalesce(*caveats, NO_TEXT)


def row_values(sample: Sample, chosen: Sequence[ChosenMetric], rows: Judged) -> pl.LazyFrame:
    sheet, values = sample.cell_numbers(rows.per_group), []
    for i, one in enumerate(chosen):
        formula: Means | Strata = one.formula()
        if isinstance(formula, Means):
            values.append((one, *from_sums(one)))
        else:
            sheet = sheet.join(_over_strata(sample, rows.step, formula, f"m{i}"), on="cell", how="left")
            values.append((one, pl.col(f"m{i}"), NO_TEXT))
    if any(isinstance(one.formula(), Means) for one in chosen):
        sheet = sheet.join(term_sums(sample, chosen, rows), on="cell", how="left")
    return value_rows(sample.source.hold(sheet), values, **rows.names)


def _over_strata(sample: Sample, step: Step, formula: Strata, name: str) -> pl.LazyFrame:
    stratum, terms = formula.stratum, {} if formula.term is None else {"sum": formula.term}
    strata = sample.totals(lambda rows: step(rows).with_columns(stratum=stratum), ["cell", "stratum"], None, **terms)
    return strata.group_by("cell").agg(formula.finish.alias(name))
