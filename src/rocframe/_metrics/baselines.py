"""Baselines. Each is a few made-up weighted rows per group, scored by the same formulas as any predictor."""

from dataclasses import replace
from typing import Literal

import polars as pl

from rocframe._core.columns import Column
from rocframe._core.sample import Prepared, Sample, total
from rocframe._core.source import Source
from rocframe._metrics.confusion import HardLabels
from rocframe._metrics.regression import centre, errors_of, least, most, y

Baseline = Literal["zero_r", "random", "oracle"]

code, w = pl.col("code"), pl.col("w")


def _made_up(real: Sample, name: str, rows: pl.LazyFrame) -> Sample:
    score = Column(name, pl.Float64(), pl.col(name))
    count = len(real.problem.scores) if real.problem.multiclass else 1
    problem = replace(real.problem, scores=(score,) * count, lower=(False,) * count, model=name)
    return Prepared(Source(rows, eager=real.source.eager, height=real.source.height), problem, real.groups)


def _class_sizes(sample: Sample, classes: pl.Expr) -> pl.LazyFrame:
    sizes = sample.totals(lambda rows: rows.with_columns(code=classes), ["group", "code"])
    return sizes.rename({"weight": "w"})


def guessing(sample: Sample, baseline: Baseline, like: HardLabels) -> tuple[Sample, HardLabels]:
    """A baseline's hard labels, among the classes that `like` tells apart."""
    rows, count = _class_sizes(sample, like.code), len(like.classes)
    if baseline == "random":
        guesses = pl.LazyFrame().select(guess=pl.int_range(count, dtype=pl.UInt32))
        rows = rows.join(guesses, how="cross", maintain_order="left_right").with_columns(w / count)
    else:
        # The first of the largest classes, where sizes that differ only by rounding are equal.
        majority = code.filter(w >= w.max() * (1 - 1e-13)).min().over("group")
        rows = rows.with_columns(guess=code if baseline == "oracle" else majority)
    return _made_up(sample, baseline, rows), HardLabels(baseline, like.classes, code, pl.col("guess"))


def scoring(sample: Sample, baseline: Baseline) -> Sample:
    """A baseline's scores, which are probabilities."""
    problem = sample.problem
    if problem.multiclass:
        rows, count = _class_sizes(sample, code), len(problem.classes)
        members = [code == problem.classes.index(label) for label in problem.scored]
        if problem.positive is not None:
            rows = rows.with_columns(y=code == problem.classes.index(problem.positive))
    else:
        rows, count = _class_sizes(sample, pl.col("y").cast(pl.UInt32)).with_columns(y=code == 1), 2
        members = [pl.col("y")]

    def score(member: pl.Expr) -> pl.Expr:
        if baseline == "zero_r":
            return (total(w.filter(member)) / total(w)).over("group")
        return member.cast(pl.Float64) if baseline == "oracle" else pl.lit(1 / count)

    scores = {f"s{i}": score(member) for i, member in enumerate(members)}
    return _made_up(sample, baseline, sample.source.hold(rows.with_columns(**scores)))


def erring(baseline: Baseline) -> dict[str, pl.Expr]:
    """A baseline's errors in regression. For a uniform guess over the truth's range, their expectations."""
    if baseline != "random":
        return errors_of(y if baseline == "oracle" else centre)
    span = most - least
    absolute = pl.when(span > 0).then(((y - least) ** 2 + (most - y) ** 2) / (2 * span)).otherwise(0.0)
    return {"absolute": absolute, "squared": (y - (least + most) / 2) ** 2 + span**2 / 12}
