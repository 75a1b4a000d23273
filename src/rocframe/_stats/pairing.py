"""Models in long form whose rows are matched by `pair_on`."""

import polars as pl

from rocframe._engine.sample import Sample
from rocframe._problem.options import counted, listing
from rocframe._problem.problem import key_names
from rocframe.errors import DataError

_FAULTS = {
    "repeated": "more than one row for a model",
    "unmatched": "no row for some model",
    "contradictory": "a truth that differs between the models",
}


def matched(sample: Sample) -> Sample:
    """Check that each id has one row per model and one truth, and return the sample with its gaps dropped in pairs.

    The column that names the models is the last of the problem's `by`.
    """
    problem = sample.problem
    *groups, model = key_names(len(problem.by))
    ids, case = list(problem.with_role("pair_on")), [*groups, *problem.case]
    gaps = {name: column.is_missing(pl.col(name)) for name, column in problem.required.items()}
    has_id = ~pl.any_horizontal(gaps[name] for name in ids)
    rows = sample.input.gathered(case)
    present = rows.map(lambda rows: rows.filter(has_id).select(*groups, model).unique()).unique()
    models = (present.group_by(groups).len("models") if groups else present.select(models=pl.len())).collect().lazy()

    def faults(rows: pl.LazyFrame) -> pl.LazyFrame:
        cases = rows.filter(has_id).group_by(case)
        tallies = cases.agg(
            rows=pl.len(), seen=pl.col(model).n_unique(), truths=pl.col("truth").filter(~gaps["truth"]).n_unique()
        )
        tallies = tallies.join(models, on=groups, nulls_equal=True) if groups else tallies.join(models, how="cross")
        found = tallies.with_columns(
            repeated=pl.col("rows") > pl.col("seen"),
            unmatched=pl.col("rows") < pl.col("models"),
            contradictory=pl.col("truths") > 1,
        )
        bad = found.filter(pl.any_horizontal(*_FAULTS)).sort(case)
        return bad.group_by(*_FAULTS).agg(pl.col(case).first(), count=pl.len())

    found = rows.map(faults).sort(case).collect()
    for fault, text in _FAULTS.items():
        if (bad := found.filter(fault)).height and not (fault == "unmatched" and problem.drops_each):
            names, example = listing(column.name for column in problem.pair_on), listing(bad.select(ids).row(0))
            faulty_ids = f"{counted(int(bad['count'].sum()), 'id')} of `pair_on` ({names}), such as {example}"
            raise DataError(f"there is {text} for {faulty_ids}; the ids must match rows one to one", "pair_on")
    if not problem.drop:
        return sample
    # A gap in one model's row drops the id for all, which keeps the rest paired.
    in_both = pl.len().over(case) > 1 if problem.drops_each else pl.lit(True)
    whole = in_both & ~pl.any_horizontal(gaps.values()).any().over(case)
    # Metrics that need no label keep an id whose only gap is in the truth.
    scored = in_both & ~pl.any_horizontal(gap for name, gap in gaps.items() if name != "truth").any().over(case)
    blanked = [pl.when(whole).then("truth"), pl.when(scored).then(next(iter(problem.with_role("score", "prediction"))))]
    paired = Sample(rows.then_keep(lambda rows: rows.with_columns(blanked)), problem, selected=True)
    paired.choosing = sample.choosing
    return paired
