"""Findings in the rows: what is legal, but more often a mistake than meant."""

from collections.abc import Iterator, Sequence
from statistics import multimode

import polars as pl

from rocframe._engine.naming import fold_name
from rocframe._engine.sample import Sample
from rocframe._normalise.classes import looks_like_a_gap
from rocframe._normalise.follow_up import findings_of_follow_up
from rocframe._problem.censoring import Censored
from rocframe._problem.columns import Column
from rocframe._problem.findings import Finding
from rocframe._problem.kinds import GivenValues, Multiclass, Regression
from rocframe._problem.options import listing
from rocframe._problem.problem import Problem, key_names

_TELLING_ROWS = 10
"""In a smaller group, equal scores may be chance."""
_FIRST_ROWS = 2_000
_REVERSED = 0.4
"""A useless model's AUC is below 0.5 half the time."""


def signs(sample: Sample, *, constants: bool, by_group: bool) -> list[pl.LazyFrame]:
    """Plan the tables from which `suspects` makes its findings. Their rows have the form of an audit's counts.

    Looking for `constants` takes a pass over the scores. With `by_group`, that pass is slower.
    """
    problem, tables = sample.problem, []
    for key, column in zip(key_names(len(problem.keys)), problem.keys, strict=True):
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            texts = sample.groups.select(text=look_alikes(pl.col(key).cast(pl.String).unique(maintain_order=True)))
            tables.append(texts.with_columns(subject=pl.lit(f"alike {key}")))
    if constants and (columns := _judged(problem)):
        tables.append(
            _constant_columns(sample, {name: c.name for name, c in columns.items()}, by_group and bool(problem.by))
        )
    return [table.select("subject", "text", count=pl.lit(1, pl.Int64)) for table in tables]


def suspects(problem: Problem, signs: Sequence[tuple[str, str, int]]) -> Iterator[Finding]:
    """Yield the findings of a problem whose classes are settled, given the rows from `signs`."""
    if constant := [text for subject, text, _ in signs if subject == "constant"]:
        cause = "as with a spreadsheet's formulas that were never calculated"
        yield Finding("constant", f"Constant, and so it never tells rows apart, {cause}: {listing(constant)}.")
    for key, column in zip(key_names(len(problem.keys)), problem.keys, strict=True):
        yield from differing_in_case(f"groups of {column.name}", [row[1] for row in signs if row[0] == f"alike {key}"])
    if gaps := [label for label in problem.task.classes if looks_like_a_gap(label)]:
        found = f"Counted as a class, though it looks like a missing value: {listing(gaps)}"
        yield Finding("gap_as_class", f"{found}; make it null, or in a spec list it in `missing_values`.")
    if isinstance(task := problem.task, Multiclass) and task.pattern:
        if task.unseen:
            found = f"No row is of the class {listing(task.unseen)}, which only a column of {task.pattern} names"
            yield Finding("pattern", f"{found}; if that column is no class's score, list the `classes`.")
        if task.left_out:
            found = f"Fitting {task.pattern}, but left out as the labels are numbers"
            yield Finding("pattern", f"{found}: {listing(task.left_out)}.")


def findings_of_task(sample: Sample) -> Iterator[Finding]:
    """Yield the findings that only some kinds of task have, from the rows of an eager source."""
    if isinstance(sample.problem.task, Censored):
        yield from findings_of_follow_up(sample)


def look_alikes(texts: pl.Expr) -> pl.Expr:
    """Filter distinct texts to those that differ from another only in letter case or spacing."""
    plain = texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars()
    return texts.filter(plain.is_duplicated())


def differing_in_case(what: str, texts: Sequence[str]) -> Iterator[Finding]:
    if texts:
        found = f"Separate {what}, though they differ only in letter case or spacing"
        yield Finding("look_alikes", f"{found}: {listing(sorted(texts))}.")


def model_areas(rows: pl.DataFrame) -> pl.Series:
    """Pick the models' AUCs from a table of metrics. Any other table gives an empty series."""
    if not {"metric", "value"} <= set(columns := rows.columns) or "slice" in columns:
        return pl.Series(dtype=pl.Float64)
    is_area = rows["metric"] == "auc"
    return rows["value"].filter(is_area & ~rows["baseline"] if "baseline" in columns else is_area)


def may_be_constant(sample: Sample, areas: pl.Series) -> bool:
    """Tell whether a pass over the rows is needed to rule out a constant score.

    Usually the AUCs or the first rows already show that all scores vary.
    """
    # A constant score has an AUC of 0.5, or of 0 or 1 under pessimistic or optimistic ties.
    if len(areas) and not (areas.has_nulls() or (areas == 0.5).any() or areas.min() == 0 or areas.max() == 1):
        return False
    if not (names := _judged(sample.problem)):
        return False
    top, keys = sample.input.frame.head(_FIRST_ROWS), key_names(len(sample.problem.by))
    vary = variations(sample.problem)
    if not keys:
        return not all(sample.source.collect(top.select(vary))[0].row(0))
    varying, groups = sample.source.collect(
        top.group_by(keys).agg(vary).filter(*names), sample.groups.select("parent").max()
    )
    return varying.height <= (groups.item() or 0)


def variations(problem: Problem) -> list[pl.Expr]:
    """Test, for each column that should not be constant, whether it has several values."""
    return [pl.col(name).min() != pl.col(name).max() for name in _judged(problem)]


def _judged(problem: Problem) -> dict[str, Column]:
    """Give the columns that should not be constant: the scores, or the predictions of a regression."""
    if isinstance(problem.task, GivenValues):
        return {}
    return problem.with_role("prediction" if isinstance(problem.task, Regression) else "score")


def reversed_areas(areas: pl.Series) -> Iterator[Finding]:
    if isinstance(least := areas.min(), float) and least < _REVERSED:
        yield Finding("reversed", "An AUC is well below 0.5; check `direction` and `positive`.")


def _constant_columns(sample: Sample, names: dict[str, str], by_group: bool) -> pl.LazyFrame:
    """Plan a row for each column that has one value in all rows, or in all the rows of some groups."""
    ends = [pl.col(*names).min().name.suffix(" low"), pl.col(*names).max().name.suffix(" high")]
    if by_group:
        parts = sample.map_rows(lambda rows: rows.group_by("group").agg(*ends, rows=pl.len()))
        parts = parts.join(sample.groups.select("group", "parent"), on="group")
    else:
        parts = sample.input.map(lambda rows: rows.select(*ends, rows=pl.len(), parent=0))
    table = parts.group_by("parent").agg(pl.col("^.* low$").min(), pl.col("^.* high$").max(), pl.sum("rows"))

    def text(name: str) -> pl.Expr:
        low, high = pl.col(f"{name} low"), pl.col(f"{name} high")
        flat, value = ((low == high) & (pl.col("rows") >= _TELLING_ROWS)).sum(), low.min().cast(pl.String)
        always = pl.when(low.min() == high.max(), pl.sum("rows") > 1).then("always " + value.str.strip_suffix(".0"))
        return (
            pl.lit(names[name])
            + " ("
            + always.when(flat > 0).then(pl.format("in {} of {} groups", flat, pl.len()))
            + ")"
        )

    texts = table.select(text=pl.concat_list(map(text, names))).explode("text")
    return texts.drop_nulls().with_columns(subject=pl.lit("constant"))


def gaps_in_benchmark(samples: Sequence[Sample], between: str | None) -> Iterator[Finding]:
    """Yield the signs of a missing file: a task without some model, fewer folds than usual, or fewer rows."""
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
    lacking = [
        "; ".join(sorted(usual - set(group_folds))) if set(group_folds) < usual else None
        for group_folds in table["fold"].to_list()
    ]
    if (fewer := table.with_columns(lacking=pl.Series(lacking, dtype=pl.String)).drop_nulls("lacking")).height:
        yield Finding("benchmark", f"Without folds that most have: {named(fewer, pl.format(' ({})', 'lacking'))}.")
    model = next((key for key, name in names.items() if name == between), None)
    if model is None or not (other_keys := [key for key in names if key != model]):
        return
    expected = (
        table.select(other_keys)
        .unique(maintain_order=True)
        .join(table.select(model).unique(maintain_order=True), how="cross")
    )
    if (absent := expected.join(table, on=list(names), how="anti", nulls_equal=True).sort(*names)).height:
        yield Finding("benchmark", f"No rows at all: {named(absent, pl.lit(''))}.")
    if (short := table.filter(pl.col("rows") < pl.col("rows").max().over(other_keys))).height:
        yield Finding(
            "benchmark",
            f"Fewer rows than another model: {named(short, pl.format(' ({})', pl.col('rows').cast(pl.Int64)))}.",
        )
