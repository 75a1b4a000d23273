"""`thresholds`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from rocframe._analyses.analysis import Needs, RowAnalysis, numbers, texts
from rocframe._curves.kinds import COUNTS
from rocframe._curves.thresholds import threshold_table
from rocframe._engine.naming import contrast_columns, notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.cut_off_text import with_text
from rocframe._metrics.labelling import rows_that_choose
from rocframe._metrics.rules import ChosenRule, best_cut_offs, choose_rules, with_following
from rocframe._normalise.describe import describe_scores
from rocframe._normalise.tasks import Batch
from rocframe._problem.keywords import Keywords
from rocframe._problem.options import series
from rocframe._problem.result import Confidence, CutOff, Result
from rocframe._stats.inference import CHOSEN_AGAIN, Inference, choose_inference
from rocframe._stats.intervals import INTERVALS, IntervalMethod
from rocframe.errors import SpecError

_RATES = (replace(choose_metric("sensitivity"), tuned=True),)


@dataclass(frozen=True, kw_only=True, eq=False)
class Thresholds(RowAnalysis):
    call = "thresholds"
    rules: tuple[ChosenRule, ...]
    pools_folds: bool
    inference: Inference[IntervalMethod] | None
    printed: bool = False
    """Whether it gives `cut_off`, which takes another pass over the ranking."""

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        if not keywords.is_own("ci"):
            keywords.leave("ci", "cut-offs get an interval only where the output itself has `ci`")
        inference = choose_inference(keywords, "ci", INTERVALS, _RATES)
        if inference and not inference.method.resamples(_RATES[0]):
            raise SpecError(f"a chosen cut-off has no interval by {inference.method.title}; use `ci` 'bootstrap'", "ci")
        return cls(
            problem=describe_scores(schema, keywords, cls.call, design=("cluster",)),
            rules=choose_rules(keywords.take("rules")),
            pools_folds=keywords.peek("folds") is not None,
            inference=inference,
        )

    @property
    def columns(self) -> dict[str, pl.DataType]:
        own = numbers("threshold", "tpr", "fpr", "precision", *COUNTS, "tied")
        if self._names_cut_offs:
            own |= texts("cut_off")
        if self.inference:
            own |= numbers("lower", "upper", "tpr_lower", "tpr_upper", "fpr_lower", "fpr_upper")
        return texts(*contrast_columns(self.problem), "rule") | own | texts("note")

    @property
    def details(self) -> dict[str, pl.DataType]:
        return {} if self._names_cut_offs else texts("cut_off")

    @property
    def _names_cut_offs(self) -> bool:
        """A rating's position alone would mislead."""
        return bool(self.inference) or any(column.ratings for column in self.problem.scores)

    @property
    def needs(self) -> Needs:
        return Needs(memory="the bootstrap" if self.inference else None, stages=self.problem.choose_on is not None)

    def run(self, source: Source) -> Result:
        return RowAnalysis.run(replace(self, printed=True), source)

    def _for_task(self, batch: Batch) -> Self:
        return replace(super()._for_task(batch), printed=self.printed)

    def compute(self, sample: Sample) -> pl.LazyFrame:
        chosen = best_cut_offs(sample, self.rules)
        if self.printed or self._names_cut_offs:
            chosen = with_text(with_following(chosen, sample), sample.problem)
        if not self.inference:
            return threshold_table(chosen, sample, self.rules)
        from rocframe._stats.cut_offs import with_intervals

        table = threshold_table(with_intervals(chosen, sample, self.rules, self.inference), sample, self.rules)
        return table.with_columns(notes(pl.col("note"), pl.col("remark")))

    @property
    def facts(self) -> dict[str, Any]:
        sides = zip(self.problem.scores, self.problem.lower, strict=True)
        again = "bootstrap percentiles" if self.problem.choose_on else CHOSEN_AGAIN
        return {
            "cut_offs": tuple(CutOff(column.name, lower) for column, lower in sides),
            "pools_folds": self.pools_folds,
            "confidence": Confidence(self.inference.level, again) if self.inference else None,
        }

    def words(self) -> Iterator[str]:
        rules = series([rule.text for rule in self.rules])
        rows = rows_that_choose(self.problem) + (", with folds pooled" if self.pools_folds else "")
        yield f"Cut-offs were chosen on {rows}, by {rules}; of equally good ones, the strictest was taken."
