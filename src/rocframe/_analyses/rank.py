"""The analysis behind `rank`: the ranks of models over data sets, and their tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self, get_args

import polars as pl

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.metrics import Metrics
from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.source import Source
from rocframe._metrics.catalog import known_metrics, refuse_negated
from rocframe._metrics.metric import ChosenMetric
from rocframe._normalise.runs import Failed, completed
from rocframe._problem.columns import Column, Finder
from rocframe._problem.keywords import Keywords
from rocframe._problem.options import listing, one_of, several, share
from rocframe._problem.problem import Direction
from rocframe._problem.result import PostHoc, Ranks, Result
from rocframe.errors import DataError, SpecError

_TITLES = {
    "friedman": "Friedman",
    "friedman_tie_corrected": "Friedman with ties corrected",
    "iman_davenport": "Iman-Davenport",
    "wilcoxon": "Wilcoxon's signed-rank test",
    "z": "the z test of mean ranks",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Rank(Analysis):
    """An analysis of a table with a value for each model and data set."""

    call = "rank"

    value: Column
    between: Column
    over: tuple[Column, ...]
    better: Direction | None
    """Whether higher or lower values are better. It is None where the table's `metric` column decides."""
    level: float
    reference: object
    post_hoc: str
    folds: tuple[Column, ...]
    failed: str
    values: Metrics | None = None
    """In a spec, the analysis that makes the table of values."""

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        find, better = Finder(schema), keywords.take("better")
        between = find.any("between", keywords.take("between"))
        over = tuple(find.any("over", column) for column in several(keywords.take("over")))
        if not over:
            raise SpecError("`over` needs the column that names the data set", "over")
        if between.name == "mean_rank":
            raise DataError("the `between` column 'mean_rank' is named like a result column; rename it", "between")
        value = find.numbers("value", keywords.take("value"))
        if better is not None:
            one_of("better", better, get_args(Direction))
        elif not value.formula and (named := list(known_metrics([value.name.lower()]))):
            better = _direction(named)
        # An expression may have turned the metric round already, and a spread or a count has no direction.
        elif "metric" not in schema or value.formula or value.name not in ("value", "lower", "upper"):
            raise SpecError(
                f"nothing tells whether a higher or a lower {value.name!r} is better; set `better`", "better"
            )
        level = share("level", keywords.take("level"))
        return cls(
            value=value,
            between=between,
            over=over,
            better=better,
            level=level,
            reference=keywords.take("reference"),
            post_hoc=one_of("post_hoc", keywords.take("post_hoc"), get_args(PostHoc)),
            folds=tuple(find.any("folds", column) for column in several(keywords.take("folds"))),
            failed=one_of("failed", keywords.take("failed"), get_args(Failed)),
        )

    def ranks(self, source: Source) -> Ranks:
        from rocframe._stats.ranks import rank_tables, value_matrix

        frame = source.frame if self.better else source.frame.collect().lazy()
        value = self.value.expr
        if "missing_folds" in source.schema and self.failed != "raise":
            value = pl.when(pl.col("missing_folds").is_null()).then(value)
        elif "missing_folds" in source.schema:
            named = frame.select(*(column.expr for column in (*self.over, self.between)), "missing_folds")
            for *group, folds in named.drop_nulls("missing_folds").head(1).collect().rows():
                fault = f"{listing(group)} cannot be ranked: unlike the rest of its task, it lacks {folds}"
                raise DataError(fault, "over")
        sets = {f"set{i}": column.expr for i, column in enumerate(self.over)}
        folds = {f"fold{i}": column.expr for i, column in enumerate(self.folds)}
        runs = frame.select(**sets, **folds, model=self.between.expr, value=value.cast(pl.Float64)).collect()
        if "better" not in self.keywords:
            refuse_negated(self.value.name, runs["value"])
        if folds:
            names = [column.name for column in (*self.over, self.between, *self.folds)]
            runs = completed(runs, list(sets), ["model"], list(folds), names, self.failed)
            runs = runs.group_by(*sets, "model").agg(stable_sum(pl.col("value")) / pl.len())
        models, values = value_matrix(runs, self.value.name, self.failed)
        lower = (self.better or _direction_of_table(frame)) == "lower"
        return Ranks(
            *rank_tables(models.rename(self.between.name), values, lower, self.level, self.reference, self.post_hoc)
        )

    def run(self, source: Source) -> Result:
        if self.values:
            values = self.values.run(source)
            if not self.values.combinings:
                self._refuse_unlike_means(values)
            source = Source.of(values.overall().table)
        return rank_result(self.ranks(source))

    def _refuse_unlike_means(self, values: Result) -> None:
        """Raise if the models' values on a data set are means over different classes, or over different folds.

        A data set on which a run is missing is left to `failed`.
        """
        between = values.column_named(self.between.name)
        data_sets = [key for key in values.groups if key != between]
        rows = values.with_unlike_means(between if between in values.groups else None).overall().rows
        if "missing_folds" in rows.columns:
            rows = rows.filter(pl.col("missing_folds").count().over(data_sets) == 0)
        for *data_set, metric in rows.filter("unlike").select(*data_sets, "metric").head(1).rows():
            fault = f"on {listing(data_set)}, {metric} is undefined in a class or fold for some models only"
            raise DataError(
                f"{fault}, so their means cannot be ranked; take a metric that is defined, such as f1", "rank"
            )

    def words(self, result: Result) -> Iterator[str]:
        if self.values:
            yield f"Models were ranked by {self.values.request.metrics[0].title} on each data set."
        if self.failed != "raise":
            outcome = "that data set was left out" if self.failed == "drop" else "its model was ranked last there"
            yield f"Where a run had failed, {outcome}."
        reference = result.named(str(self.reference), self.between.name)
        which = "pairs were compared" if self.reference is None else f"each model was compared with {reference}"
        yield (
            f"The ranks were tested by Friedman's test with Nemenyi's critical difference, and {which} "
            f"by {_TITLES[self.post_hoc]} with Holm's adjustment."
        )


def rank_result(ranks: Ranks) -> Result:
    models, means = ranks.ranks.get_columns()[:2]
    return Result(
        kind=Rank.call,
        rows=pl.DataFrame({"k0": models, "mean_rank": means}),
        groups={"k0": models.name},
        between="k0",
        titles=_TITLES,
        more={"overall": ranks.overall, "pairs": ranks.pairs},
    )


def _direction_of_table(table: pl.LazyFrame) -> Direction:
    names = table.select(pl.col("metric").unique().cast(pl.String).sort()).collect().to_series()
    if len(metrics := list(known_metrics(names))) < len(names):
        raise DataError(f"the table has a `metric` that rocframe lacks ({listing(names)}); set `better`", "better")
    return _direction(metrics)


def _direction(metrics: list[ChosenMetric]) -> Direction:
    directions: set[Direction] = set()
    for metric in metrics:
        if not isinstance(better := metric.entry.better, str):
            advice = "rank by another metric" + ("" if better is None else f", or rank its distance from {better:g}")
            raise DataError(f"neither higher nor lower is better in {metric.text}; {advice}", "better")
        directions.add(better)
    if len(directions) > 1:
        names = listing(metric.text for metric in metrics)
        message = f"the table mixes metrics of which higher and lower values are better ({names})"
        raise DataError(f"{message}; rank them apart, or set `better`", "better")
    return directions.pop() if directions else "higher"
