"""Notes on groups that do not match the rest: in their folds, or in their classes."""

import polars as pl

from rocframe._engine.naming import fold_name, notes
from rocframe._engine.sample import Sample
from rocframe._problem.problem import key_names
from rocframe._problem.result import LACKS

_NAMED = 5
_APART = "some groups have no class in common, yet each is scored on the classes of all; name their column in `tasks`"


def with_lacking_folds(values: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    problem = sample.problem
    tasks = [
        key for key, column in zip(key_names(len(problem.by)), problem.by, strict=True) if column.name in problem.tasks
    ]
    present = sample.groups.select("parent", *tasks, fold=fold_name(problem))
    every = present.select("parent", *tasks).unique().join(present.drop("parent").unique(), on=tasks, nulls_equal=True)
    folds = pl.col("fold").sort()
    named = folds.head(_NAMED).str.join(" and ") + pl.when(pl.len() > _NAMED).then(pl.lit(" and more")).otherwise(
        pl.lit("")
    )
    lacking = every.join(present, on=["parent", "fold"], how="anti").group_by("parent").agg(lacking=LACKS + named)
    noted = values.join(lacking, on="parent", how="left", maintain_order="left")
    return noted.with_columns(notes(pl.col("lacking"), pl.col("note")))


def with_classes_apart(values: pl.LazyFrame, sample: Sample) -> pl.LazyFrame:
    """For classes that the data decided: are they of several problems, which no group links?"""
    seen = sample.map_rows(lambda rows: rows.select("group", "code").unique()).unique()
    by_parent = seen.join(sample.groups.select("group", "parent"), on="group").group_by("parent")
    kinds = by_parent.agg(pl.col("code").unique().sort()).select("code").unique().collect()["code"]
    problems: list[set[int]] = []
    for classes in map(set, kinds.to_list()):
        linked = [other for other in problems if other & classes]
        problems = [*(other for other in problems if other not in linked), classes.union(*linked)]
    if sum(len(classes) > 1 for classes in problems) < 2:
        return values
    return values.with_columns(notes(pl.col("note"), pl.lit(_APART)))
