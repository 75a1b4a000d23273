"""Operating points: the best cut-off by each rule."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from rocframe._core.blocks import SLACK, N, P, cell, fp, fpr, has_both_classes, key, tp, tpr, why_no_curve
from rocframe._core.contrasts import threshold
from rocframe._core.options import FPR, Parameter, distinct, factor, parse_call, rate, several
from rocframe._core.results import dropped_note, name_cells, notes, pick
from rocframe._core.sample import Sample
from rocframe._curves.kinds import COUNTS, precision
from rocframe.errors import SpecError

COLUMNS = ["rule", "threshold", "tpr", "fpr", "precision", *COUNTS, "tied", "note"]

# Each rule gives a cut-off's merit, at most 1 in size, or null where the cut-off is not allowed.
RULES: dict[str, tuple[Parameter | None, Callable[..., pl.Expr]]] = {
    "youden": (None, lambda: (tp * N - fp * P) / (P * N)),
    "f1": (None, lambda: 2 * tp / (tp + fp + P)),
    "cost": (factor("k", "5"), lambda k: -(k * (P - tp) + fp) / (k * P + N)),
    "fpr": (FPR, lambda f: pl.when(fpr <= f + SLACK).then(tpr)),
    "recall": (rate("r", "0.9"), lambda r: pl.when(tpr >= r - SLACK).then(-fpr)),
    "precision": (rate("p", "0.9"), lambda p: pl.when(precision >= p - SLACK).then(tpr)),
}


@dataclass(frozen=True)
class Rule:
    text: str
    merit: pl.Expr


def parse_rules(texts: str | Sequence[str], key: str = "rules") -> list[Rule]:
    parameters = {name: parameter for name, (parameter, _) in RULES.items()}
    calls = [parse_call(key, "rule", text, parameters) for text in several(texts)]
    if not calls:
        raise SpecError(f"`{key}` is empty", key)
    distinct(key, [text for text, _, _ in calls])
    return [Rule(text, RULES[name][1](*arguments)) for text, name, arguments in calls]


def threshold_table(sample: Sample, rules: Sequence[Rule]) -> pl.LazyFrame:
    ranking, merit = sample.ranking(), pl.col("merit")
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

    origins = ranking.cells.with_columns(key=pl.lit(None, pl.Int64), tp=0.0, fp=0.0)
    chosen = best(pl.concat([nominate(origins), ranking.map_blocks(nominate)]), "cell", "rule")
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
        ranking.cells.join(pl.LazyFrame().select(rule=pl.int_range(len(rules), dtype=pl.Int32)), how="cross")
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
