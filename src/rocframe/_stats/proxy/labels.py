"""The rows that have a true label beside their proxy: how well the two agree, and whether they are a random sample."""

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.sample import Sample
from rocframe._metrics.confusion import hard_labels
from rocframe._metrics.labelling import Labelling
from rocframe._problem.kinds import Regression
from rocframe._problem.labels import NO_PREDICTION, is_label
from rocframe._problem.problem import Problem
from rocframe._stats.inference import normal_quantile
from rocframe.errors import DataError

FALSE_REFUSAL = 1e-4
"""The chance, at most, that a call refuses labels which were drawn at random."""
_MOST_COMPARED = 50
"""At most this many classes, and this many scores, are checked for a link with having a label."""
is_labelled, w = pl.col("is_labelled"), pl.col("w")


def usable_rows(sample: Sample) -> pl.DataFrame:
    """Return all rows that have a proxy, with `group`, `w` and `is_labelled`.

    If the problem has no unit, each row's number is its `cluster`.
    """

    def read() -> pl.DataFrame:
        problem, whole_sample = sample.problem, sample.with_unlabelled()
        rows = whole_sample.input.numbered().then(whole_sample.preparation()).frame
        added = {"is_labelled": ~problem.truth.is_missing(pl.col("truth"))}
        added |= {} if problem.weighted else {"w": pl.lit(1.0)}
        added |= {} if problem.unit else {"cluster": pl.col("row")}
        return rows.with_columns(**added).drop("row").collect()

    return sample.remember("with a proxy", read)


def coded_by(role: str, problem: Problem) -> dict[str, pl.Expr]:
    """Return the engine's columns for the truth, computed from the column that has the given role."""
    if isinstance(problem.task, Regression):
        return {"truth": pl.col(role).cast(pl.Float64)}
    return problem.task.coded(pl.col(role), problem.columns[role].dtype)


def agreement(sample: Sample) -> pl.DataFrame:
    """Return, by `parent`, how many rows are `labelled`, and the `agreement` of their truth and proxy.

    The agreement is the share of equal labels, or for numbers a correlation.
    """
    problem = sample.problem
    if isinstance(problem.task, Regression):
        share = pl.corr("truth", "proxy").fill_nan(None)
    else:
        abstains = is_label(pl.col("proxy"), problem.columns["proxy"].dtype, NO_PREDICTION)
        share = ((coded_by("truth", problem)["code"] == coded_by("proxy", problem)["code"]) & ~abstains).mean()
    found = usable_rows(sample).filter(is_labelled).group_by(parent="group")
    return found.agg(labelled=pl.len().cast(pl.Float64), agreement=share)


def _traits(problem: Problem) -> dict[str, pl.Expr]:
    """Return the traits by which someone may have picked the rows to label, keyed by their wording in an error.

    Every row has these traits, whether or not it is labelled.
    """
    scores = list(problem.with_role("score").items())[:_MOST_COMPARED]
    traits = {f"the mean rank of {column.name}": pl.col(name).rank() / pl.len() for name, column in scores}
    if isinstance(problem.task, Regression):
        numbers = problem.with_role("proxy", "prediction").items()
        return {f"the mean rank of {column.name}": pl.col(name).rank() / pl.len() for name, column in numbers}
    verdict, name = coded_by("proxy", problem)["code"], problem.columns["proxy"].name
    # Picking the rows where the proxy and a score disagree moves the mean of neither, so their product is a trait too.
    for score, column in scores if problem.task.positive else ():
        concord = (pl.col(score).rank() / pl.len() - 0.5) * (coded_by("proxy", problem)["y"] - 0.5)
        traits[f"the concord of {column.name} with {name}"] = concord
    guesses = (
        {model.predictor: model.guess for model in hard_labels(problem, Labelling())} if problem.predictions else {}
    )
    for whose, codes in (guesses | {name: verdict}).items():
        for code, label in enumerate(problem.task.classes[:_MOST_COMPARED]):
            traits[f"the share in which {whose} is {label}"] = codes == code
    return traits | {
        f"the share in which {whose} agrees with {name}": codes == verdict for whose, codes in guesses.items()
    }


def refuse_picked_labels(sample: Sample) -> None:
    """Raise an error if, within any group, a trait is correlated with having a label.

    The statistic is the sum of (trait - mean) (is_labelled - share). Its variance is the larger of two: the variance
    that the units show, and the variance if whole units were labelled at random. So neither clusters nor rare traits
    cause a false refusal. The level is divided among the traits and groups by Bonferroni's method.
    """
    rows, traits = usable_rows(sample), _traits(sample.problem)
    unit, x, pull = sample.problem.unit or ["cluster"], pl.col("x"), pl.col("pull")
    share = is_labelled.mean().over("group")
    critical_z = -normal_quantile(FALSE_REFUSAL / 2 / len(traits) / max(1, rows["group"].n_unique()))
    for words, trait in traits.items():
        trait_rows = rows.select("group", *unit, is_labelled, x=trait.cast(pl.Float64), share=share)
        centred = x - x.mean().over("group")
        units = trait_rows.with_columns(x=centred, pull=centred * (is_labelled - pl.col("share")))
        if sample.problem.unit:
            units = units.group_by("group", *unit).agg(stable_sum(x), stable_sum(pull), pl.first("share"))
        at_random = (x**2 * pl.col("share") * (1 - pl.col("share"))).sum()
        variance = pl.max_horizontal(at_random, (pull**2).sum(), 1e-9)
        found = units.group_by("group").agg(z=pull.sum().abs() / variance.sqrt()).filter(pl.col("z") > critical_z)
        if found.height:
            means = trait_rows.filter(group=found["group"].min()).select(
                some=x.filter(is_labelled).mean(), all=x.mean()
            )
            fault = f"the labelled rows are no random sample: {words} is {means['some'][0]:.2f} among them"
            advice = "label rows at random; or if they were drawn by strata, evaluate each stratum with `by`"
            raise DataError(f"{fault}, but {means['all'][0]:.2f} among all rows; {advice}", "proxy")
