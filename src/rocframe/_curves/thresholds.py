"""Operating points: the best cut-off by each rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._core.catalog import FPR, Catalog, Entry, factor, rate
from rocframe._core.contrasts import threshold
from rocframe._core.naming import dropped_note, name_cells, notes, pick
from rocframe._core.options import distinct, several
from rocframe._core.sample import Sample, unit_of
from rocframe._curves.kinds import COUNTS, precision
from rocframe._ranking.blocks import SLACK, N, P, cell, fp, fpr, has_both_classes, key, tp, tpr, why_no_curve
from rocframe._ranking.entry import ranking
from rocframe.errors import SpecError


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule(Entry):
    merit: Callable[..., pl.Expr]
    """Of a cut-off, at most 1 in size. Null where the cut-off is not allowed."""


def _youden() -> pl.Expr:
    """TPR - FPR, as one fraction so that equally good cut-offs tie exactly."""
    unit = unit_of(P + N)
    return (tp * unit * N - fp * unit * P) / (P * unit * N)


RULES = Catalog[Rule]("rule")
RULES.add(Rule(name="youden", merit=_youden))
RULES.add(Rule(name="f1", merit=lambda: 2 * tp / (tp + fp + P)))
RULES.add(Rule(name="cost", parameter=factor("k", "5"), merit=lambda k: -(k * (P - tp) + fp) / (k * P + N)))
RULES.add(Rule(name="fpr", parameter=FPR, merit=lambda f: pl.when(fpr <= f + SLACK).then(tpr)))
RULES.add(Rule(name="recall", parameter=rate("r", "0.9"), merit=lambda r: pl.when(tpr >= r - SLACK).then(-fpr)))
RULES.add(Rule(name="precision", parameter=rate("p", "0.9"), merit=lambda p: pl.when(precision >= p - SLACK).then(tpr)))


@dataclass(frozen=True)
class ChosenRule:
    text: str
    entry: Rule
    arguments: tuple[float, ...]

    @property
    def merit(self) -> pl.Expr:
        return self.entry.merit(*self.arguments)


def choose_rules(texts: str | Sequence[str]) -> tuple[ChosenRule, ...]:
    rules = tuple(ChosenRule(*RULES.parse("rules", text)) for text in several(texts))
    if not rules:
        raise SpecError("`rules` is empty", "rules")
    distinct("rules", [rule.text for rule in rules])
    return rules


def threshold_table(sample: Sample, rules: Sequence[ChosenRule]) -> pl.LazyFrame:
    ranked, merit = ranking(sample, every_block=True), pl.col("merit")
    rounding = SLACK if sample.problem.weight else 4e-16

    def best(candidates: pl.LazyFrame, *within: str) -> pl.LazyFrame:
        """Candidates come from the strictest down, so the first of the best is the one to return."""
        return (
            candidates.filter(merit >= merit.max().over(*within) - rounding)
            .group_by(*within)
            .agg(pl.col("key", "tp", "fp").first(), merit.max(), pl.col("tied").sum())
        )

    def nominate(blocks: pl.LazyFrame) -> pl.LazyFrame:
        blocks = blocks.filter(has_both_classes).select(cell, key, tp, fp, P, N, tied=1.0).cache()
        return pl.concat(
            best(blocks.with_columns(merit=rule.merit), "cell").with_columns(rule=i) for i, rule in enumerate(rules)
        )

    origins = ranked.cells.with_columns(key=pl.lit(None, pl.Int64), tp=0.0, fp=0.0)
    chosen = best(pl.concat([nominate(origins), ranked.map(nominate)]), "cell", "rule")
    found = pl.col("tied").is_not_null()
    why = (
        pl.when(~has_both_classes)
        .then(why_no_curve)
        .when(~found)
        .then(pl.lit("no threshold meets the rule"))
        .when(key.is_null())
        .then(pl.lit("no row is called positive"))
    )
    table = (
        ranked.cells.join(pl.LazyFrame().select(rule=pl.int_range(len(rules), dtype=pl.Int32)), how="cross")
        .join(chosen, on=["cell", "rule"], how="left")
        .sort("cell", "rule")
        .with_columns(
            rule=pick([rule.text for rule in rules], pl.col("rule")),
            threshold=pl.when(found).then(threshold(key, sample.problem)),
            tpr=tpr,
            fpr=fpr,
            precision=precision,
            **COUNTS,
        )
    )
    return name_cells(table, sample, counts=True).with_columns(notes(why, dropped_note()))
