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
    """Pairs of a condition and a note. The value gets the note if any row meets the condition."""
    unlabelled: tuple[int, ...] = ()
    """The positions of the terms that are averaged over all rows, including rows whose outcome is not known."""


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
    """Turns a sample's rows into the judged rows, each with its `cell`."""
    per_group: int
    """The number of cells in each group."""
    identity: dict[str, pl.Expr]
    """The columns that name a cell's values, beside its group."""

    @property
    def names(self) -> dict[str, pl.Expr]:
        return {"group": (pl.col("cell") // self.per_group).cast(pl.UInt32), **self.identity}


def term_names(metric: ChosenMetric) -> list[str]:
    return [f"{metric.text} {i}" for i in range(len(metric.formula().terms))]


def term_sums(sample: Sample, chosen: Sequence[ChosenMetric], rows: Judged) -> pl.LazyFrame:
    """Sum by `cell`, in one pass: `weight`, every term of the `Means`, and the rows that meet each caveat."""
    terms: dict[str, pl.Expr] = {}
    tallies: dict[str, pl.Expr] = {}
    unlabelled: list[str] = []
    for metric in chosen:
        if isinstance(formula := metric.formula(), Means):
            unlabelled += [term_names(metric)[i] for i in formula.unlabelled]
            terms |= dict(zip(term_names(metric), formula.terms, strict=True))
            tallies |= {text: when for when, text in formula.caveats}

    def summed() -> pl.LazyFrame:
        sums = sample.totals(rows.step, ["cell"], tallies, **terms)
        if not unlabelled or sample.every_row() is sample:
            return sums
        all_row_sums = sample.every_row().totals(
            rows.step, ["cell"], None, **{name: terms[name] for name in unlabelled}
        )
        rescaled = pl.col(unlabelled) / pl.col("weight_right") * pl.col("weight")
        return (
            sums.drop(unlabelled)
            .join(all_row_sums, on="cell", maintain_order="left")
            .with_columns(rescaled)
            .drop("weight_right")
        )

    return sample.remember((rows.name, *terms), summed)


def from_sums(metric: ChosenMetric) -> tuple[pl.Expr, pl.Expr]:
    """Write a metric of means, and its note, as expressions on the columns of `term_sums`."""
    formula: Means = metric.formula()
    caveats = [pl.when(pl.col(text) > 0).then(pl.lit(text)) for _, text in formula.caveats]
    value = formula.finish(*(pl.col(name) / pl.col("weight") for name in term_names(metric)))
    return value, pl.coalesce(*caveats, NO_TEXT)


def row_values(sample: Sample, chosen: Sequence[ChosenMetric], rows: Judged) -> pl.LazyFrame:
    sheet, values = sample.cell_numbers(rows.per_group), []
    for i, metric in enumerate(chosen):
        formula: Means | Strata = metric.formula()
        if isinstance(formula, Means):
            values.append((metric, *from_sums(metric)))
        else:
            sheet = sheet.join(_over_strata(sample, rows.step, formula, f"m{i}"), on="cell", how="left")
            values.append((metric, pl.col(f"m{i}"), NO_TEXT))
    if any(isinstance(metric.formula(), Means) for metric in chosen):
        sheet = sheet.join(term_sums(sample, chosen, rows), on="cell", how="left")
    return value_rows(sample.source.hold(sheet) if len(chosen) > 1 else sheet, values, **rows.names)


def _over_strata(sample: Sample, step: Step, formula: Strata, name: str) -> pl.LazyFrame:
    stratum, terms = formula.stratum, {} if formula.term is None else {"sum": formula.term}
    strata = sample.totals(lambda rows: step(rows).with_columns(stratum=stratum), ["cell", "stratum"], None, **terms)
    return strata.group_by("cell").agg(formula.finish.alias(name))
