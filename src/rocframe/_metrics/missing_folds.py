"""The folds that a group lacks, although other groups of its task have them."""

import polars as pl

from rocframe._engine.naming import fold_name, notes
from rocframe._engine.sample import Sample
from rocframe._problem.problem import key_names

_NAMED = 5


def with_missing_folds(values: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """Add the column `missing_folds` and a note, which name the first few folds that each group lacks."""
    problem, folds = sample.problem, pl.col("fold").sort()
    groups = zip(key_names(len(problem.by)), problem.by, strict=True)
    tasks = [key for key, column in groups if column.name in problem.tasks]
    present = sample.groups.select("parent", *tasks, fold=fold_name(problem))
    expected = (
        present.select("parent", *tasks).unique().join(present.drop("parent").unique(), on=tasks, nulls_equal=True)
    )
    more = pl.when(pl.len() > _NAMED).then(pl.lit(" and more")).otherwise(pl.lit(""))
    lacking = expected.join(present, on=["parent", "fold"], how="anti").group_by("parent")
    named = lacking.agg(missing_folds=folds.head(_NAMED).str.join(" and ") + more)
    noted = values.join(named, on="parent", how="left", maintain_order="left")
    return noted.with_columns(notes("unlike the rest of its task, it lacks " + pl.col("missing_folds"), pl.col("note")))
