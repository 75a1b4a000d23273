"""Models in long form whose rows are matched by `pair_on`."""

import polars as pl

from rocframe._core.options import counted, listing
from rocframe._core.problem import Problem, key_names
from rocframe._core.sample import Sample
from rocframe._core.source import Source
from rocframe.errors import DataError


def pairing_columns(problem: Problem) -> list[str]:
    """What makes rows of different models one case: their ids, within their fold if there are folds."""
    ids = list(problem.with_role("pair_on"))
    return [*key_names(len(problem.keys))[len(problem.by) :], *ids] if ids else []


def matched(sample: Sample) -> Sample:
    """Check that each id has one row per model and one truth. The rows come back in order of id.

    The models' column is the last of the problem's `by`.
    """
    problem = sample.problem
    *groups, model = key_names(len(problem.by))
    ids = list(problem.with_role("pair_on"))
    case = [*groups, *pairing_columns(problem)]
    rows = sample.input.frame.sort(case).collect()
    gaps = {name: column.is_missing(pl.col(name)) for name, column in problem.measured.items()}
    cases = (
        rows.filter(~pl.any_horizontal(gaps[name] for name in ids))
        .with_columns(models=pl.col(model).n_unique().over(groups) if groups else pl.col(model).n_unique())
        .group_by(case, maintain_order=True)
        .agg(
            repeated=pl.len() > pl.col(model).n_unique(),
            unmatched=pl.len() < pl.col("models").first(),
            contradictory=pl.col("truth").filter(~gaps["truth"]).n_unique() > 1,
        )
    )
    faults = {
        "repeated": "more than one row for a model",
        "unmatched": "no row for some model",
        "contradictory": "a truth that differs between the models",
    }
    for fault, text in faults.items():
        if (bad := cases.filter(fault)).height:
            names, example = (
                listing(column.name for column in problem.pair_on),
                listing(bad.select(ids).row(0)),
            )
            found = f"{counted(bad.height, 'id')} of `pair_on` ({names}), such as {example}"
            raise DataError(f"there is {text} for {found}; the ids must match rows one to one", "pair_on")
    if problem.drop:
        # A gap in one model's row drops the id for all, which keeps the rest paired.
        whole = ~pl.any_horizontal(gaps.values()).any().over(case)
        rows = rows.with_columns(pl.when(whole).then("truth"))
    return Sample(Source(rows.lazy(), eager=True, height=rows.height), problem, selected=True)
