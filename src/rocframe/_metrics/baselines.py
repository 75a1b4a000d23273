"""Baselines. Each is a few made-up weighted rows per group, scored by the same formulas as any predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Prepared, Sample
from rocframe._engine.source import Source
from rocframe._metrics.confusion import HardLabels
from rocframe._metrics.regression import centre, errors_of, least, most, y
from rocframe._problem.catalog import Catalog, Entry
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Multiclass
from rocframe._problem.result import NOT_A_BASELINE


@dataclass(frozen=True, kw_only=True, eq=False)
class Baseline(Entry):
    title: str
    words: str
    """As a methods paragraph names it."""
    auc: float


BASELINES = Catalog[Baseline]("baseline")
BASELINES.add(
    Baseline(
        name="zero_r",
        title="Zero-R",
        words="Zero-R (the majority class, the class priors or the mean of the evaluated rows)",
        auc=0.5,
    )
)
BASELINES.add(Baseline(name="random", title="Random", words="a uniform guess", auc=0.5))
BASELINES.add(Baseline(name="oracle", title="Oracle", words="a perfect predictor", auc=1.0))

code, w = pl.col("code"), pl.col("w")


def namesake_note(models: Sequence[str]) -> pl.Expr:
    """Marks the rows of models that are named like a baseline, wherever a plain table could not tell."""
    return pl.when(pl.col("predictor").is_in(models), ~_no_baseline_has_it()).then(pl.lit(NOT_A_BASELINE))


def baselines_in(table: pl.DataFrame) -> list[str]:
    """The predictors of a table of metrics that are baselines."""
    model = _no_baseline_has_it()
    if "note" in table.columns:
        model |= pl.col("note").cast(pl.String).str.contains(NOT_A_BASELINE, literal=True)
    models = set(table.filter(model)["predictor"])
    return [name for name in table["predictor"].unique(maintain_order=True) if name in BASELINES.keys() - models]


def _no_baseline_has_it() -> pl.Expr:
    """Whether a row is an AUC other than that of the baseline that it is named after."""
    predictor, value = pl.col("predictor").cast(pl.String), pl.col("value").cast(pl.Float64)
    own = pl.coalesce(pl.when(predictor == name).then(baseline.auc) for name, baseline in BASELINES.items())
    # Pooled classes rank by their priors, so the micro average is another.
    plain = pl.col("average").cast(pl.String).ne_missing("micro")
    return ((pl.col("metric") == "auc") & plain & ((value - own).abs() > 1e-9)).fill_null(False)


def _made_up(real: Sample, name: str, rows: pl.LazyFrame) -> Sample:
    score = Column(name, pl.Float64(), pl.col(name), role="score")
    problem, count = real.problem, 1
    if isinstance(problem.task, Multiclass):
        count, problem = len(problem.task.scored), problem.with_task(names=(name,))
    problem = replace(problem, scores=(score,) * count, lower=(False,) * count, transform=None)
    return Prepared(Source(rows, eager=real.source.eager, small=real.source.small), problem, real.groups)


def _class_sizes(sample: Sample, classes: pl.Expr) -> pl.LazyFrame:
    sizes = sample.totals(lambda rows: rows.with_columns(code=classes), ["group", "code"])
    return sizes.rename({"weight": "w"})


def guessing(sample: Sample, baseline: str, like: HardLabels) -> tuple[Sample, HardLabels]:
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


def scoring(sample: Sample, baseline: str) -> Sample:
    """A baseline's scores, which are probabilities."""
    task = sample.problem.task
    if isinstance(task, Multiclass):
        rows, count = _class_sizes(sample, code), len(task.classes)
        members = [code == own for own in task.scored_codes]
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
    """A baseline's errors in regression. For a uniform guess over the truth's range, their expectations."""
    if baseline != "random":
        return errors_of(y if baseline == "oracle" else centre)
    span = most - least
    absolute = pl.when(span > 0).then(((y - least) ** 2 + (most - y) ** 2) / (2 * span)).otherwise(0.0)
    squared = (y - (least + most) / 2) ** 2 + span**2 / 12
    # There is no one guess, so a formula of the guess itself is undefined.
    return {"predicted": pl.lit(float("nan")), "absolute": absolute, "squared": squared}
