"""What is legal in the rows, but more often a mistake than meant. The terminal and the report warn of it."""

from collections.abc import Iterator, Sequence
from statistics import multimode

import polars as pl

from rocframe._engine.naming import fold_name
from rocframe._engine.sample import Sample
from rocframe._problem.kinds import Regression
from rocframe._problem.options import listing
from rocframe._problem.problem import key_names
from rocframe._problem.spelling import ABSENT, as_text

_TELLING_ROWS = 10
"""In a smaller group, equal scores may be chance."""


def suspects(sample: Sample) -> Iterator[str]:
    yield from _constant_columns(sample)
    yield from _look_alike_groups(sample)
    if gaps := [label for label in sample.problem.task.classes if looks_like_a_gap(label)]:
        yield f"Counted as a class, though it looks like a missing value: {listing(gaps)}; see `missing_values`."


def looks_like_a_gap(label: str) -> bool:
    """Weka writes an unknown class as `1:?`."""
    return (label.lower() in ABSENT and label.lower() != "none") or label.rpartition(":")[2] == "?"


def of_pattern(sample: Sample, pattern: str, left_out: Sequence[str]) -> Iterator[str]:
    """For a pattern that alone names the classes."""
    classes = sample.problem.task.classes
    seen = set(sample.map_rows(lambda rows: rows.select("code").unique()).collect()["code"])
    if absent := [label for code, label in enumerate(classes) if code not in seen]:
        yield (
            f"No row is of the class {listing(absent)}, which only a column of {pattern} names; "
            "if that column is no class's score, list the `classes`."
        )
    if left_out:
        yield f"Fitting {pattern}, but left out as the labels are numbers: {listing(left_out)}."


def of_benchmark(samples: Sequence[Sample], between: str | None) -> Iterator[str]:
    """What a missing file leaves: a task without some model, fewer folds than usual, or fewer rows."""
    problem = samples[0].problem
    names = dict(zip(key_names(len(problem.by)), (column.name for column in problem.by), strict=True))
    fold = fold_name(problem) if problem.folds else pl.lit("")
    groups = pl.concat(
        sample.groups.select(*names, fold=fold, rows=pl.col("n") + pl.col("dropped")) for sample in samples
    )
    table = groups.group_by(*names, maintain_order=True).agg(pl.col("fold").sort(), pl.col("rows").sum()).collect()

    def named(rows: pl.DataFrame, detail: pl.Expr) -> str:
        keys = pl.concat_str([pl.col(key).cast(pl.String).fill_null("(none)") for key in names], separator=" with ")
        return listing(rows.select(keys + detail).to_series(), 20)

    commonest: list[tuple[str, ...]] = multimode(map(tuple, table["fold"].to_list()))
    usual = max(map(set, commonest), key=lambda folds: len(folds), default=set())
    lacking = ["; ".join(sorted(usual - set(own))) if set(own) < usual else None for own in table["fold"].to_list()]
    if (fewer := table.with_columns(lacking=pl.Series(lacking, dtype=pl.String)).drop_nulls("lacking")).height:
        yield f"Without folds that most have: {named(fewer, pl.format(' ({})', 'lacking'))}."
    model = next((key for key, name in names.items() if name == between), None)
    if model is None or not (rest := [key for key in names if key != model]):
        return
    every = (
        table.select(rest)
        .unique(maintain_order=True)
        .join(table.select(model).unique(maintain_order=True), how="cross")
    )
    if (absent := every.join(table, on=list(names), how="anti", nulls_equal=True).sort(*names)).height:
        yield f"No rows at all: {named(absent, pl.lit(''))}."
    if (short := table.filter(pl.col("rows") < pl.col("rows").max().over(rest))).height:
        yield f"Fewer rows than another model: {named(short, pl.format(' ({})', pl.col('rows').cast(pl.Int64)))}."


def _constant_columns(sample: Sample) -> Iterator[str]:
    problem = sample.problem
    columns = problem.with_role("prediction" if isinstance(problem.task, Regression) else "score")
    if not columns:
        return
    low, high = (
        {f"{name} low": pl.col(name).min() for name in columns},
        {f"{name} high": pl.col(name).max() for name in columns},
    )
    ends = sample.map_rows(lambda rows: rows.group_by("group").agg(**low, **high))
    merged = ends.join(sample.groups.select("group", "parent"), on="group").group_by("parent")
    sizes = sample.groups.group_by("parent").agg(pl.col("n").sum())
    table = merged.agg(pl.col(*low).min(), pl.col(*high).max()).join(sizes, on="parent").collect()
    everywhere, somewhere = [], []
    for name, column in columns.items():
        least, most = table[f"{name} low"], table[f"{name} high"]
        if table["n"].sum() > 1 and least.min() == most.max():
            everywhere.append(f"{column.name} (always {least[0]:g})")
        elif count := ((least == most) & (table["n"] >= _TELLING_ROWS)).sum():
            somewhere.append(f"{column.name} (in {count:,} of {table.height:,} groups)")
    if everywhere or somewhere:
        cause = "as with a spreadsheet's formulas that were never calculated"
        yield f"Constant, and so it never tells rows apart, {cause}: {listing([*everywhere, *somewhere])}."


def _look_alike_groups(sample: Sample) -> Iterator[str]:
    keys = sample.problem.keys
    for key, column in zip(key_names(len(keys)), keys, strict=True):
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            texts = as_text(sample.groups.select(pl.col(key).unique(maintain_order=True)).collect().to_series())
            yield from look_alikes(f"groups of {column.name}", texts)


def look_alikes(what: str, texts: pl.Series) -> Iterator[str]:
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    if len(alike := texts.filter(plain.is_duplicated())):
        yield f"Separate {what}, though they differ only in letter case or spacing: {listing(alike)}."
