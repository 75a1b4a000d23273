"""The analysis behind `drift`: how far columns have moved from the reference rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, texts
from rocframe._engine.sample import Sample
from rocframe._normalise.problems import stated_problem
from rocframe._problem.columns import Finder
from rocframe._problem.keywords import Keywords, Shared
from rocframe._problem.options import distinct, series, several, whole_number
from rocframe._problem.result import Result
from rocframe._stats.drift.measures import MEASURES, Measure
from rocframe.errors import SpecError

BINS, MOST_BINS = 10, 1_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Drift(RowAnalysis):
    """Treats drift as a two-class problem without a model, whose truth is whether a row is a reference row."""

    call = "drift"

    measures: tuple[Measure, ...]
    bins: int
    tasks: tuple[str, ...]
    """The names of the group columns whose values each have separate reference rows."""

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        find = Finder(schema)
        if not keywords.has("against") or not several(keywords.peek("columns")):
            raise SpecError("drift needs its `columns`, and the reference rows as `against`", "against")
        is_reference, name = _condition(find, keywords, "against"), find.any("against", keywords.peek("against")).name
        if keywords.has("choose_on"):
            # Rows that only choose cut-offs are left out, as in every result, unless they are reference rows.
            is_reference = pl.when(is_reference | ~_condition(find, keywords, "choose_on")).then(is_reference)
        columns, by, tasks = (several(keywords.take(key)) for key in ("columns", "by", "tasks"))
        distinct("columns", [find.any("columns", column).name for column in columns])
        groups = [find.any("by", column).name for column in by]
        roles = {key: keywords.take(key) for key in ("weight", "frequency")} | {
            "truth": is_reference.alias(name),
            "over": columns,
            "by": [*(column for column in tasks if find.any("tasks", column).name not in groups), *by],
        }
        stated = Keywords(roles, {"missing": keywords.take("missing")}, Shared(named=keywords.shared.named))
        statement, problem = stated_problem(schema, stated, ["over"], needs_truth=False, needs_a_model=False)
        names = several(keywords.take("metrics")) or list(MEASURES)
        distinct("metrics", names)
        return cls(
            statement=statement,
            problem=problem,
            measures=tuple(MEASURES.choose("metrics", name) for name in names),
            bins=whole_number("bins", BINS if (bins := keywords.take("bins")) is None else bins, 2, MOST_BINS),
            tasks=tuple(find.any("tasks", column).name for column in tasks),
        )

    @property
    def columns(self) -> dict[str, pl.DataType]:
        return texts("column", "metric") | numbers("value", "n") | texts("note")

    @property
    def facts(self) -> dict[str, pl.Expr]:
        return {"weighted_by": pl.lit(weight.name)} if (weight := self.problem.weight) else {}

    @property
    def needs(self) -> AnalysisNeeds:
        return AnalysisNeeds(stages=True)

    def compute(self, sample: Sample) -> pl.LazyFrame:
        from rocframe._stats.drift.table import drift_table

        tasks = [key for key, column in self.groups.items() if column.name in self.tasks]
        table = drift_table(sample, self.measures, self.bins, tasks)
        return table.sort(self.group_order, nulls_last=True, maintain_order=True) if tasks else table

    def words(self, result: Result) -> Iterator[str]:
        columns = series([result.named(column.name) for column in self.problem.over])
        titles = series([measure.title for measure in self.measures])
        reference = result.condition(self.problem.truth.name)
        yield f"Drift in {columns} was measured against the rows where {reference}, by {titles}."
        if MEASURES["psi"] in self.measures:
            yield (
                f"For PSI, numbers were cut into {self.bins} bins at those rows' quantiles, "
                "and an empty bin counted as at most half a row."
            )


def _condition(find: Finder, keywords: Keywords, key: str) -> pl.Expr:
    """Take a keyword's condition as an expression, in which null counts as false.

    The column is read by name, since a spec's columns may stand in another order once they are read.
    """
    find.condition(key, given := keywords.take(key))
    return (pl.col(given) if isinstance(given, str) else given).fill_null(False)
