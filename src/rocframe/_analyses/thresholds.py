"""`thresholds`: the operating point that each rule chooses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, ratings_column, texts
from rocframe._curves.kinds import COUNTS, precision
from rocframe._engine.blocks import fpr, key, tpr, why_no_curve
from rocframe._engine.contrasts import threshold
from rocframe._engine.naming import contrast_columns, dropped_note, name_cells, notes, pick
from rocframe._engine.sample import Sample
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.cut_off_text import with_text
from rocframe._metrics.labelling import rows_that_choose
from rocframe._metrics.rules import ChosenRule, best_cut_offs, choose_rules, found, with_following
from rocframe._normalise.problems import stated_scores
from rocframe._problem.keywords import Keywords
from rocframe._problem.options import series
from rocframe._problem.result import INTERVAL_COLUMNS, Result
from rocframe._stats.inference import choose_inference
from rocframe._stats.intervals import INTERVALS
from rocframe.errors import SpecError

_RATES = (replace(choose_metric("sensitivity"), tuned=True),)


@dataclass(frozen=True, kw_only=True, eq=False)
class Thresholds(RowAnalysis):
    call = "thresholds"
    rules: tuple[ChosenRule, ...]

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        if not keywords.is_own("ci"):
            keywords.leave("ci", "cut-offs get an interval only where the output itself has `ci`")
        inference = choose_inference(keywords, "ci", INTERVALS, _RATES)
        if inference and not inference.method.resamples(_RATES[0]):
            raise SpecError(f"a chosen cut-off has no interval by {inference.method.title}; use `ci` 'bootstrap'", "ci")
        statement, problem = stated_scores(schema, keywords, cls.call, honours=("cluster",))
        rules = choose_rules(keywords.take("rules"))
        return cls(statement=statement, problem=problem, rules=rules, inference=inference)

    @property
    def columns(self) -> dict[str, pl.DataType]:
        point_columns = numbers("threshold", "tpr", "fpr", "precision", *COUNTS, "tied") | texts("cut_off")
        if self.inference:
            point_columns |= INTERVAL_COLUMNS | numbers("tpr_lower", "tpr_upper", "fpr_lower", "fpr_upper")
        return texts(*contrast_columns(self.problem), "rule") | point_columns | texts("note")

    @property
    def facts(self) -> dict[str, pl.Expr]:
        return (ratings_column(self.problem) if self.inference else {}) | super().facts

    @property
    def needs(self) -> AnalysisNeeds:
        return AnalysisNeeds(
            memory="the bootstrap" if self.inference else None, stages=self.problem.choose_on is not None
        )

    def compute(self, sample: Sample) -> pl.LazyFrame:
        chosen = with_text(with_following(best_cut_offs(sample, self.rules), sample), sample.problem)
        if not self.inference:
            return threshold_table(chosen, sample, self.rules)
        from rocframe._stats.cut_offs import with_intervals

        table = threshold_table(with_intervals(chosen, sample, self.rules, self.inference), sample, self.rules)
        return table.with_columns(notes(pl.col("note"), pl.col("remark")), interval=pl.lit("bootstrap"), df=None)

    def words(self, result: Result) -> Iterator[str]:
        rules = series([result.named(rule.text, "rule") for rule in self.rules])
        rows = rows_that_choose(self.problem, result) + (", with folds pooled" if result.pools_folds else "")
        yield f"Cut-offs were chosen on {rows}, by {rules}; of equally good ones, the strictest was taken."


def threshold_table(chosen: pl.LazyFrame, sample: Sample, rules: Sequence[ChosenRule]) -> pl.LazyFrame:
    """Turn the chosen cut-offs into result rows, with their rates, counts and notes."""
    none = pl.when(key.is_null()).then(pl.lit("no row is called positive"))
    table = chosen.sort("cell", "rule").with_columns(
        rule=pick([rule.text for rule in rules], pl.col("rule")),
        threshold=pl.when(found).then(threshold(key, sample.problem)),
        tpr=tpr.fill_nan(None),
        fpr=fpr.fill_nan(None),
        precision=precision,
        **COUNTS,
    )
    return name_cells(table, sample, counts=True).with_columns(
        notes(pl.coalesce("why", why_no_curve, none), dropped_note())
    )
