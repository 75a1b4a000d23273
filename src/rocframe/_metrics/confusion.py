"""Hard labels, and the confusion counts that they make."""

from dataclasses import dataclass

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.contrasts import as_float
from rocframe._engine.naming import pick
from rocframe._engine.sample import Sample
from rocframe._metrics.labelling import Labelling
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Multiclass
from rocframe._problem.labels import NO_PREDICTION, is_label, label_code, naturally_sorted
from rocframe._problem.problem import Problem


@dataclass(frozen=True)
class HardLabels:
    """One predictor's `code` and `guess` per row: positions in `classes`, or one past them for no guess."""

    predictor: str
    classes: tuple[str, ...]
    code: pl.Expr
    guess: pl.Expr
    lacking: pl.Expr | None = None
    """Why a `group` has no cut-off, if a rule was to choose one."""


def hard_labels(problem: Problem, labelling: Labelling) -> list[HardLabels]:
    code, task, classes = pl.col("code"), problem.task, problem.task.classes
    if problem.predictions:
        return [
            HardLabels(column.name, classes, code, _predicted(pl.col(name), column, classes))
            for name, column in problem.with_role("prediction").items()
        ]
    if isinstance(task, Multiclass):
        codes = pl.lit(task.scored_codes)
        return [
            HardLabels(name, classes, code, codes.gather(top_score(problem, i))) for i, name in enumerate(task.names)
        ]
    positive = str(task.positive)
    others = [label for label in classes if label != positive]
    pair = (positive, others[0] if len(others) == 1 else f"not {positive}")
    scores = {column.name: (pl.col(name), column.dtype) for name, column in problem.with_role("score").items()}
    labels = []
    for cut_off in labelling.cut_offs:
        score, dtype = scores[cut_off.score]
        if problem.transform and not cut_off.rule:
            score, dtype = as_float(score, problem), pl.Float64()
        called = labelling.called(score, dtype, cut_off)
        lacking = labelling.of_group(cut_off, "why") if cut_off.rule else None
        labels.append(
            HardLabels(cut_off.score, pair, (~pl.col("y")).cast(pl.UInt32), (~called).cast(pl.UInt32), lacking)
        )
    return labels


def top_score(problem: Problem, model: int) -> pl.Expr:
    """The position of each row's most positive score among a model's; the first, where several tie."""
    count = len(problem.scores) // problem.cells(micro=True)
    scores = pl.concat_arr(f"s{model * count + i}" for i in range(count)).arr
    return scores.arg_min() if problem.lower[0] else scores.arg_max()


def _predicted(value: pl.Expr, column: Column, classes: tuple[str, ...]) -> pl.Expr:
    guess = label_code(value, column.dtype, classes, len(classes) - 1)
    if NO_PREDICTION in classes:
        return guess
    return pl.when(is_label(value, column.dtype, NO_PREDICTION)).then(len(classes)).otherwise(guess)


def confusion_counts(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    """`weight` by `group`, `code` and `guess`, where it is not zero."""
    code, guess = labels.code, labels.guess.cast(pl.UInt32)
    return sample.remember(
        ("confusion", labels.predictor),
        lambda: sample.totals(lambda rows: rows.with_columns(code=code, guess=guess), ["group", "code", "guess"]),
    )


def confusion_table(sample: Sample, labelling: Labelling, listed: bool) -> pl.LazyFrame:
    """Every cell of each predictor's matrix, with the classes as `listed` by the user or in natural order."""
    tables, count = [], pl.col("weight").fill_null(0.0)
    for labels in hard_labels(sample.problem, labelling):
        counts, classes = confusion_counts(sample, labels), labels.classes
        shown = (
            sorted(classes, key=[*sample.problem.task.classes, *classes].index) if listed else naturally_sorted(classes)
        )
        codes = pl.LazyFrame({"code": pl.Series([classes.index(label) for label in shown], dtype=pl.UInt32)})
        no_guess = counts.select("guess").filter(pl.col("guess") == len(classes)).unique()
        guesses = pl.concat([codes.rename({"code": "guess"}), no_guess])
        grid = sample.groups.select("group").join(codes, how="cross", maintain_order="left_right")
        tables.append(
            grid.join(guesses, how="cross", maintain_order="left_right")
            .join(counts, on=["group", "code", "guess"], how="left", maintain_order="left")
            .select(
                parent="group",
                order=sample.problem.predictors.index(labels.predictor),
                predictor=pl.lit(labels.predictor),
                truth=pick(classes, pl.col("code")),
                prediction=pick([*classes, NO_PREDICTION], pl.col("guess")),
                count=count if labels.lacking is None else pl.when(labels.lacking.is_null()).then(count),
            )
        )
    return pl.concat(tables)


def cut_off_rows(sample: Sample, labelling: Labelling) -> pl.LazyFrame:
    """By `parent` and `predictor`: `rule`, and the columns `AT_CUT_OFF`. Counts are summed over folds."""
    parts, weight = [], pl.col("weight")
    cells = {"tp": (0, 0), "fp": (1, 0), "fn": (0, 1), "tn": (1, 1)}
    counts = {
        name: stable_sum(weight.filter(pl.col("code") == code, pl.col("guess") == guess))
        for name, (code, guess) in cells.items()
    }
    for cut_off, labels in zip(labelling.cut_offs, hard_labels(sample.problem, labelling), strict=True):
        stated = {"threshold": pl.lit(cut_off.value, pl.Float64), "cut_off": pl.lit(f"{cut_off.sign} {cut_off.name}")}
        if cut_off.rule:
            stated = {name: labelling.of_group(cut_off, name) for name in stated}
        groups = sample.groups.select("group", "parent").with_columns(**stated)
        rows = groups.join(confusion_counts(sample, labels), on="group", how="left", maintain_order="left_right")
        rows = rows.with_columns(pl.when(pl.col("threshold").is_not_null()).then(weight))
        known, alike = pl.col("threshold").count() > 0, pl.col("threshold").drop_nulls().n_unique() <= 1
        summed = rows.group_by("parent").agg(
            threshold=pl.when(alike).then(pl.col("threshold").min()),
            cut_off=pl.when(alike).then(pl.col("cut_off").min()).otherwise(pl.lit(f"{cut_off.sign} each fold's own")),
            **{name: pl.when(known).then(count.abs()) for name, count in counts.items()},
        )
        parts.append(summed.with_columns(predictor=pl.lit(cut_off.score), rule=pl.lit(cut_off.name)))
    return pl.concat(parts)
