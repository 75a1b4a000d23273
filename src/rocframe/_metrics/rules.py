"""The rules that choose a cut-off, and each cell's best cut-off by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import polars as pl

from rocframe._engine.arithmetic import unit_of
from rocframe._engine.blocks import SLACK, N, P, cell, fp, fpr, has_both_classes, key, tp, tpr, why_no_curve
from rocframe._engine.contrasts import CELL
from rocframe._engine.ranking import Reweighted, ranking
from rocframe._engine.sample import Sample
from rocframe._problem.catalog import FPR, SPECIFICITY, Catalog, Entry, factor, rate
from rocframe._problem.options import distinct, several
from rocframe._problem.problem import key_names
from rocframe.errors import SpecError

found = pl.col("tied").is_not_null()


@dataclass(frozen=True, kw_only=True, eq=False)
class Rule(Entry):
    title: str
    """The rule in words, with {} for the parameter."""
    merit: Callable[..., pl.Expr]
    """Gives the merit of a cut-off, from -1 to 1, which the rule maximises. It is null for a forbidden cut-off."""
    quantile_of: Literal["P", "N"] | None = None
    """The class of which its parameter is a share, if it picks a quantile of that class's scores."""
    at_rises: bool = False
    """Whether calling only more negatives positive never raises the merit, so that the best cut-off is at a rise."""

    @property
    def searches(self) -> bool:
        """Whether the rule takes the cut-off at which the rows look best, and not a quantile."""
        return self.quantile_of is None


def _youden() -> pl.Expr:
    """TPR - FPR (Youden 1950), as one fraction so that equally good cut-offs tie exactly."""
    unit = unit_of(P + N)
    return (tp * unit * N - fp * unit * P) / (P * unit * N)


def _equal_errors() -> pl.Expr:
    """-|FPR - FNR|, as one fraction so that equally good cut-offs tie exactly."""
    unit = unit_of(P + N)
    return -(fp * unit * P - (P - tp) * unit * N).abs() / (P * unit * N)


def _least_cost(k: float) -> pl.Expr:
    """-(k FN + FP), as a share of the greatest cost. A false negative costs as much as k false positives."""
    return -(k * (P - tp) + fp) / (k * P + N)


def _within_fpr(f: float) -> pl.Expr:
    return pl.when(fpr <= f + SLACK).then(tpr)


def _reaching_recall(r: float) -> pl.Expr:
    return pl.when(tpr >= r - SLACK).then(-fpr)


def _reaching_precision(p: float) -> pl.Expr:
    return pl.when((tp / (tp + fp)).fill_nan(None) >= p - SLACK).then(tpr)


RULES = Catalog[Rule]("rule")
_RECALL = rate("r", "0.9")
_rule = partial(Rule, at_rises=True)
for _entry in (
    _rule(name="youden", title="Youden's index", merit=_youden),
    Rule(name="eer", title="equal error rates", merit=_equal_errors),
    _rule(name="f1", title="best F1", merit=lambda: 2 * tp / (tp + fp + P)),
    _rule(name="cost", title="least cost at {}:1", parameter=factor("k", "5"), merit=_least_cost),
    _rule(name="fpr", title="FPR ≤ {}", parameter=FPR, merit=_within_fpr, quantile_of="N"),
    _rule(name="recall", title="recall ≥ {}", parameter=_RECALL, merit=_reaching_recall, quantile_of="P"),
    _rule(name="precision", title="precision ≥ {}", parameter=rate("p", "0.9"), merit=_reaching_precision),
    _rule(name="sensitivity", title="sensitivity ≥ {}", parameter=_RECALL, merit=_reaching_recall, quantile_of="P"),
    _rule(
        name="specificity",
        title="specificity ≥ {}",
        parameter=SPECIFICITY,
        merit=lambda s: _within_fpr(1 - s),
        quantile_of="N",
    ),
):
    RULES.add(_entry)


def rule_title(text: str) -> str:
    """Give a rule, such as "fpr(0.1)", in words. Other text, such as a cut-off that was given, stays as it is."""
    try:
        _, rule, arguments = RULES.parse("rule", text)
    except SpecError:
        return text
    return rule.title.format(*(f"{argument:g}" for argument in arguments))


@dataclass(frozen=True)
class ChosenRule:
    text: str
    entry: Rule
    arguments: tuple[float | pl.Expr, ...]

    @property
    def merit(self) -> pl.Expr:
        return self.entry.merit(*self.arguments)


def choose_rules(texts: str | Sequence[str], key: str = "rules") -> tuple[ChosenRule, ...]:
    rules = tuple(ChosenRule(*RULES.parse(key, text)) for text in several(texts))
    if not rules:
        raise SpecError(f"`{key}` is empty", key)
    distinct(key, [rule.text for rule in rules])
    return rules


def best_cut_offs(sample: Sample, rules: Sequence[ChosenRule]) -> pl.LazyFrame:
    """Find the best cut-off for each `cell` and `rule`, where `rule` is a position in `rules`.

    Each row has the cut-off's `key` and counts, the number of `tied` cut-offs, and the reason in `why` if there is no
    cut-off. A null key calls nothing positive.
    """
    if sample.choosing is None:
        return _best(sample, rules)
    chosen = sample.source.hold(_carried_over(_best(sample.choosing, rules), sample.choosing, sample, len(rules)))
    return chosen.join(counts_at(sample, chosen).drop("following"), on=["cell", "rule"])


def with_following(chosen: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Add `following`, the key of the next less positive score among all rows.

    Any cut-off that stops short of that score calls the same rows positive.
    """
    chosen = sample.source.hold(chosen)
    next_keys = counts_at(sample, chosen).select("cell", "rule", "following")
    table = chosen.join(next_keys, on=["cell", "rule"])
    if sample.choosing is None:
        return table
    origins = chosen.drop_nulls("origin").unique(["origin", "rule"]).with_columns(cell=pl.col("origin"))
    other = counts_at(sample.choosing, origins).select("rule", origin=cell, other="following")
    both = table.join(other, on=["origin", "rule"], how="left")
    # Groups that share a cut-off must print it alike.
    return both.with_columns(following=pl.min_horizontal("following", "other").min().over("origin", "rule")).drop(
        "other"
    )


def _each_rule(cells: pl.LazyFrame, count: int) -> pl.LazyFrame:
    return cells.join(pl.LazyFrame().select(rule=pl.int_range(count, dtype=pl.Int32)), how="cross")


def _best(sample: Sample, rules: Sequence[ChosenRule]) -> pl.LazyFrame:
    # Draws need not count how many cut-offs tie, and their rises take no new sort.
    if isinstance(sample, Reweighted) and all(rule.entry.at_rises for rule in rules):
        ranked = sample.rises(micro=False, keyed=True)
    else:
        ranked = ranking(sample, every_block=True)
    merit = pl.col("merit")
    rounding = SLACK if sample.problem.has_weights else 4e-16

    def best(candidates: pl.LazyFrame, *within: str) -> pl.LazyFrame:
        """Keep the best candidate. Candidates come from the strictest down, so the first of the best is taken."""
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
    why = pl.when(~has_both_classes).then(why_no_curve).when(~found).then(pl.lit("no threshold meets the rule"))
    return _each_rule(ranked.cells, len(rules)).join(chosen, on=["cell", "rule"], how="left").with_columns(why=why)


def _carried_over(chosen: pl.LazyFrame, choosing: Sample, scored: Sample, rules: int) -> pl.LazyFrame:
    """Carry each cut-off from its `origin`, a cell of the rows that chose it, to the scored cells that use it."""
    problem, count = scored.problem, len(scored.problem.contrasts)
    keys = [key for key in key_names(len(problem.keys)) if key not in problem.shared_keys]
    groups = scored.groups.select("group", *keys, any=0).join(
        choosing.groups.select(*keys, origin="group", any=0), on=[*keys, "any"], how="left", nulls_equal=True
    )
    contrasts = pl.LazyFrame().select(contrast=pl.int_range(count, dtype=CELL))
    cells = groups.join(contrasts, how="cross").select(
        cell=pl.col("group").cast(CELL) * count + pl.col("contrast"),
        origin=pl.col("origin").cast(CELL) * count + pl.col("contrast"),
    )
    by_origin = chosen.select("rule", "key", "tied", "why", origin=cell)
    why = (
        pl.when(pl.col("origin").is_null())
        .then(pl.lit("`choose_on` has no row in this group; see `choose_by`"))
        .otherwise(pl.col("why") + " in `choose_on`")
    )
    return _each_rule(cells, rules).join(by_origin, on=["origin", "rule"], how="left").with_columns(why=why)


def counts_at(sample: Sample, chosen: pl.LazyFrame) -> pl.LazyFrame:
    """Give `tp`, `fp`, `P` and `N` at each chosen key, and the key `following` it, by `cell` and `rule`."""
    ranked, cuts = ranking(sample, every_block=True), chosen.select("cell", "rule", cut=key)
    called = (key <= pl.col("cut")).fill_null(False)
    ends = [tp.max(), fp.max(), pl.col("following").min()]

    def count_in_blocks(blocks: pl.LazyFrame) -> pl.LazyFrame:
        beside = blocks.select(cell, key, tp, fp).join(cuts, on="cell")
        sides = beside.with_columns(tp=pl.when(called).then(tp), fp=pl.when(called).then(fp))
        return sides.with_columns(following=pl.when(~called).then(key)).group_by("cell", "rule").agg(ends)

    reached = ranked.map(count_in_blocks).group_by("cell", "rule").agg(ends)
    return (
        chosen.select("cell", "rule", "tied")
        .join(ranked.cells, on="cell")
        .join(reached, on=["cell", "rule"], how="left")
        .select("cell", "rule", "following", P, N, *(pl.when(found).then(x.fill_null(0.0)) for x in (tp, fp)))
    )
