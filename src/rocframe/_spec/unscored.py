"""The rows that a model failed to score, which count against it in a gate."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._problem.result import Result
from rocframe._spec.compiler import Compiler


def unscored_rows(compiler: Compiler, source: Source) -> list[Result]:
    """Count each model's rows without a score, as `value`, in tables that name the models which have any.

    A bare `missing: drop` is usually meant for labels that have not arrived, so it does not excuse missing scores. A
    mapping by role does, if it names the score.
    """
    if compiler.spec.missing not in ("drop", "drop_each"):
        return []
    balance = compiler.balance()
    counts = _empty_cells(balance.samples(source))
    tables = [Result(kind="require", rows=pl.DataFrame({"predictor": list(counts), "value": list(counts.values())}))]
    if compiler.spec.missing == "drop_each" and compiler.between and compiler.case_columns:
        absent = _absent_cases(source, compiler.case_columns, compiler.between)
        absent = absent.join(pl.DataFrame({"predictor": balance.problem.predictors}), how="cross")
        tables.append(Result(kind="require", rows=absent, groups={"k0": compiler.between}))
    return [table for table in tables if table.rows.height]


def _empty_cells(samples: Sequence[Sample]) -> dict[str, float]:
    """Count the rows in which a model's score or prediction is missing, for each model that has such rows."""
    counts: Counter[str] = Counter()
    # Horizons may share their columns, whose missing values then count once.
    for sample in {(id(sample.source), sample.problem.scores): sample for sample in samples}.values():
        problem, gaps = sample.problem, dict[str, list[pl.Expr]]()
        models = {f"s{contrast.score}": contrast.predictor for contrast in problem.contrasts}
        for name, column in problem.with_role("score", "prediction").items():
            gaps.setdefault(models.get(name, column.name), []).append(column.is_missing(pl.col(name)))
        sums = [
            pl.any_horizontal(conditions).sum().cast(pl.Int64).alias(str(i))
            for i, conditions in enumerate(gaps.values())
        ]
        found = sample.input.map(partial(_selected, columns=sums)).sum().collect()
        counts.update(dict(zip(gaps, found.row(0), strict=True)))
    return {model: float(count) for model, count in counts.items() if count}


def _selected(rows: pl.LazyFrame, columns: list[pl.Expr]) -> pl.LazyFrame:
    return rows.select(columns)


def _absent_cases(source: Source, case: Sequence[str], between: str) -> pl.DataFrame:
    """Count the cases for which a model in long form has no row, though another model has one."""
    columns = {f"case{i}": source.column(name) for i, name in enumerate(case)} | {"k0": source.column(between)}
    keys = list(columns)[:-1]
    rows = source.then(lambda rows: rows.select(**columns)).gathered(keys)
    every_case = rows.map(lambda part: part.unique(keys).select(pl.len().cast(pl.Float64))).sum().collect().item()
    present = rows.map(lambda part: part.unique().group_by("k0").len().cast({"len": pl.Float64}))
    absent = present.group_by("k0").agg(value=every_case - pl.sum("len"))
    return absent.filter(pl.col("value") > 0).sort("k0").collect()
