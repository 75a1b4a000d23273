"""Baselines. Each is a few made-up weighted rows per group, scored by the same formulas as any predictor."""

from dataclasses import dataclass, replace

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Prepared, Sample
from rocframe._engine.source import Source
from rocframe._metrics.confusion import HardLabels
from rocframe._metrics.regression import centre, error_columns, least, most, y
from rocframe._problem.catalog import Catalog, Entry
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Multiclass


@dataclass(frozen=True, kw_only=True, eq=False)
class Baseline(Entry):
    title: str
    words: str
    """The baseline's name in a methods paragraph."""


BASELINES = Catalog[Baseline]("baseline")
BASELINES.add(
    Baseline(
        name="zero_r",
        title="Zero-R",
        words="Zero-R (the majority class, the class priors or the mean of the evaluated rows)",
    )
)
BASELINES.add(Baseline(name="random", title="Random", words="a uniform guess"))
BASELINES.add(Baseline(name="oracle", title="Oracle", words="a perfect predictor"))

code, w = pl.col("code"), pl.col("w")


def _made_up(real: Sample, name: str, rows: pl.LazyFrame) -> Sample:
    """Wrap a baseline's made-up rows as a sample with the groups of the `real` sample."""
    score = Column(name, pl.Float64(), pl.col(name), role="score")
    problem, count = real.problem, 1
    if isinstance(problem.task, Multiclass):
        count, problem = len(problem.task.scored), problem.with_task(names=(name,))
    problem = replace(problem, scores=(score,) * count, lower=(False,) * count, transforms=())
    source = Source(rows, eager=real.source.eager, small=real.source.small)
    return Prepared(source, problem, real.groups.with_columns(origin="group"), real)


def _class_sizes(sample: Sample, classes: pl.Expr) -> pl.LazyFrame:
    sizes = sample.totals(lambda rows: rows.with_columns(code=classes), ["group", "code"])
    return sizes.rename({"weight": "w"})


def guessing(sample: Sample, baseline: str, like: HardLabels) -> tuple[Sample, HardLabels]:
    """Make a baseline's rows and hard labels, with the same classes as the model's labels in `like`."""
    rows = _class_sizes(sample, like.code)
    # The majority is the first of the largest classes. Sizes that differ only by rounding count as equal.
    majority = code.filter(w >= w.max() * (1 - 1e-13)).min().over("group")
    rows = rows.with_columns(guess=majority if baseline == "zero_r" else code)
    labels = HardLabels(baseline, like.classes, code, pl.col("guess"), at_random=baseline == "random")
    return _made_up(sample, baseline, rows), labels


def scoring(sample: Sample, baseline: str) -> Sample:
    """Make a baseline's rows with scores, which are probabilities."""
    task = sample.problem.task
    if isinstance(task, Multiclass):
        rows, count = _class_sizes(sample, code), len(task.classes)
        members = [code == scored_code for scored_code in task.scored_codes]
        if task.positive is not None:
            rows = rows.with_columns(y=code == task.classes.index(task.positive))
    else:
        rows, count = _class_sizes(sample, pl.col("y").cast(pl.UInt32)).with_columns(y=code == 1), 2
        members = [pl.col("y")]

    def score(member: pl.Expr) -> pl.Expr:
        if baseline == "zero_r":
            return (stable_sum(w.filter(member)) / stable_sum(w)).over("group")
        return member.cast(pl.Float64) if baseline == "oracle" else pl.lit(1 / count)

    scores = {f"s{i}": score(member) for i, member in enumerate(members)}
    return _made_up(sample, baseline, sample.source.hold(rows.with_columns(**scores)))


def baseline_errors(baseline: str) -> dict[str, pl.Expr]:
    """Give a baseline's errors in regression.

    "random" guesses uniformly over the truth's range [a, b], so its errors are expectations: ((y - a)² + (b - y)²) / (2
    (b - a)) for the absolute error, and (y - (a + b) / 2)² + (b - a)² / 12 for the squared error.
    """
    if baseline != "random":
        return error_columns(y if baseline == "oracle" else centre)
    span = most - least
    absolute = pl.when(span > 0).then(((y - least) ** 2 + (most - y) ** 2) / (2 * span)).otherwise(0.0)
    squared = (y - (least + most) / 2) ** 2 + span**2 / 12
    # A random guess has no single value, so a formula that reads the prediction itself is undefined.
    return {"predicted": pl.lit(float("nan")), "absolute": absolute, "squared": squared}
