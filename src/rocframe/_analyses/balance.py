"""The size of each class, for reports. Not public."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from rocframe._analyses.analysis import RowAnalysis, numbers, texts
from rocframe._engine.by_label import ByLabel
from rocframe._engine.naming import pick, with_keys
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.metric import NO_TEXT
from rocframe._normalise.problems import stated_problem
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Regression
from rocframe._stats.combining.rules import choose_combinings
from rocframe._stats.combining.values import amounts, part_keys


@dataclass(frozen=True, kw_only=True, eq=False)
class Balance(RowAnalysis):
    """Counts each group's rows (`n`, `dropped`, `unlabelled`), and the `count` of each outcome, named in `positive`.

    The rows that lack only a true label are among the dropped, unless a proxy or no truth at all is given.
    """

    call = "balance"

    expects_unlabelled: bool

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        combinings, keywords = choose_combinings(keywords)
        # A given value is told from its model's other values only by its fold.
        honours = ["combine", "folds"] if keywords.has("value") else ["combine"]
        asked = {"regression": keywords.peek("task") == "regression", "needs_truth": keywords.has("truth")}
        statement, problem = stated_problem(schema, keywords, honours, needs_a_model=False, **asked)
        return cls(
            statement=statement,
            problem=problem,
            combinings=combinings,
            expects_unlabelled=keywords.has("proxy") or not statement.has_truth,
        )

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return texts("predictor", "positive") | numbers("count", "n", "dropped", "unlabelled")

    def tables_under_drop_each(self, source: Source, whole: RowAnalysis) -> Iterator[pl.DataFrame]:
        """Count all rows that have a true label, since the models differ in their rows."""
        yield self.for_problem(self.problem.with_only_models(())).table_of_problem(source, whole)

    def compute_per_label(self, source: Source) -> pl.DataFrame:
        labels = ByLabel(source, self.problem)
        return labels.named(self.on(labels.each, labels.rows).filter(positive="1"))

    def compute(self, sample: Sample) -> pl.LazyFrame:
        table, keys = self._count_classes_by_part(sample), part_keys(sample.problem)
        scored_counts = sample.with_unlabelled().groups.group_by("parent").agg(scored=pl.sum("n"))
        table = table.join(scored_counts, on="parent", maintain_order="left").with_columns(
            unlabelled=pl.col("scored") - pl.col("n")
        )
        if self.expects_unlabelled:
            table = table.with_columns(pl.col("dropped") - pl.col("unlabelled"))
        if not self.statement.has_truth:
            table = table.unique("parent", maintain_order=True).with_columns(
                n="unlabelled", unlabelled=0.0, positive=NO_TEXT
            )
        for i, step in enumerate(self.combinings):
            on = [*self.groups, *keys[i + 1 :], "predictor", "positive"]
            table = table.group_by(on, maintain_order=True).agg(amounts(["count", "n", "unlabelled"], step, keys[i]))
        return table

    def _count_classes_by_part(self, sample: Sample) -> pl.LazyFrame:
        groups, (classes, outcome) = sample.groups.select("group", "parent"), sample.problem.task.outcomes
        if isinstance(self.problem.task, Regression):
            nulls = {"predictor": NO_TEXT, "positive": NO_TEXT, "count": pl.lit(None, pl.Float64)}
            return with_keys(groups.select(pl.col("parent").unique().sort(), **nulls), sample)
        count = pl.col("f").sum() if self.problem.frequency else pl.len().cast(pl.Float64)
        parts = sample.every_row().map_rows(lambda rows: rows.group_by("group", code=outcome).agg(count=count))
        counts = parts.group_by("group", "code").sum()
        codes = pl.LazyFrame().select(code=pl.int_range(len(classes), dtype=pl.UInt32))
        table = groups.join(codes, how="cross").join(counts, on=["group", "code"], how="left").sort("group", "code")
        named = table.with_columns(
            pl.col("count").fill_null(0.0), predictor=NO_TEXT, positive=pick(classes, pl.col("code"))
        )
        return with_keys(named, sample)
