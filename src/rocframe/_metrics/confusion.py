"""Hard labels, and the confusion counts that they make."""

from dataclasses import dataclass
from functools import partial
from math import nan

import polars as pl

from rocframe._engine.arithmetic import stable_sum
from rocframe._engine.blocks import N, P, fp, tp
from rocframe._engine.contrasts import as_float
from rocframe._engine.sample import Sample
from rocframe._metrics.labelling import Labelling
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Multiclass
from rocframe._problem.labels import MAX_CLASSES, NO_GUESS, NO_PREDICTION, is_label, label_code, natural_order
from rocframe._problem.problem import Problem, key_names
from rocframe.errors import DataError


@dataclass(frozen=True)
class HardLabels:
    """One predictor's true class (`code`) and predicted class (`guess`) in each row.

    Both are positions in `classes`. A row without a prediction has the guess `NO_GUESS`.
    """

    predictor: str
    classes: tuple[str, ...]
    """The class labels. The tuple is empty where a lazy plan has yet to find them."""
    code: pl.Expr
    guess: pl.Expr
    lacking: pl.Expr | None = None
    """Why a `group` has no cut-off, if a rule was to choose one."""
    at_random: bool = False
    """Whether each row is spread evenly over its group's classes, whatever its `guess`."""


def hard_labels(problem: Problem, labelling: Labelling) -> list[HardLabels]:
    """Make each model's hard labels: from its predictions, its top score, or its score and cut-off."""
    code, task, classes = pl.col("code"), problem.task, problem.task.classes
    if problem.predictions:
        known = classes or (() if task.positive is None else (task.positive, f"not {task.positive}"))
        return [
            HardLabels(column.name, known, code, _predicted(name, column, classes))
            for name, column in problem.with_role("prediction").items()
        ]
    if not problem.scores:
        # Metrics of the truth alone read no guess.
        return [HardLabels(problem.truth.name, classes, code, code)]
    if isinstance(task, Multiclass):
        codes = pl.lit(task.scored_codes)
        return [
            HardLabels(name, classes, code, codes.gather(top_score(problem, i))) for i, name in enumerate(task.names)
        ]
    positive = str(task.positive)
    others = [label for label in classes if label != positive]
    pair = (positive, others[0] if len(others) == 1 else f"not {positive}")
    positions = {column.name: i for i, column in enumerate(problem.scores)}
    labels = []
    for cut_off in labelling.cut_offs:
        position = positions[cut_off.score]
        score, dtype = pl.col(f"s{position}"), problem.scores[position].dtype
        if problem.is_logit(position) and not cut_off.rule:
            score, dtype = as_float(score, is_logit=True), pl.Float64()
        called = labelling.called(score, dtype, cut_off)
        lacking = labelling.chosen_for_group(cut_off, "why") if cut_off.rule else None
        labels.append(
            HardLabels(cut_off.score, pair, (~pl.col("y")).cast(pl.UInt32), (~called).cast(pl.UInt32), lacking)
        )
    return labels


def top_score(problem: Problem, model: int) -> pl.Expr:
    """Find the position of a model's most positive score in each row. Of tied scores, the first is taken."""
    count = len(problem.scores) // problem.cells(micro=True)
    scores = pl.concat_arr(f"s{model * count + i}" for i in range(count)).arr
    return scores.arg_min() if problem.lower[0] else scores.arg_max()


def _predicted(name: str, column: Column, classes: tuple[str, ...]) -> pl.Expr:
    if not classes:
        return pl.col(f"{name} code")
    guess = label_code(pl.col(name), column.dtype, classes, len(classes) - 1)
    if NO_PREDICTION in classes:
        return guess
    return pl.when(is_label(pl.col(name), column.dtype, NO_PREDICTION)).then(NO_GUESS).otherwise(guess)


def confusion_counts(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    """Sum the `weight` by `group`, `code` and `guess`. Cells of weight 0 have no row."""
    code, guess = labels.code, labels.guess.cast(pl.UInt32)
    counts = sample.remember(
        ("confusion", labels.predictor),
        lambda: sample.totals(lambda rows: rows.with_columns(code=code, guess=guess), ["group", "code", "guess"]),
    )
    return counts.filter(pl.col("guess") != NO_GUESS) if sample.problem.excludes_abstentions else counts


def remember_chosen_counts(sample: Sample, labelling: Labelling) -> None:
    """Store the confusion counts that rules found while choosing on this sample, to save `confusion_counts` a pass."""
    assert labelling.chosen is not None
    cells = {(0, 0): tp, (0, 1): P - tp, (1, 0): fp, (1, 1): N - fp}
    for cut_off in (cut_off for cut_off in labelling.cut_offs if cut_off.rule):
        # Where no cut-off was found, no row is called positive.
        chosen = labelling.chosen.filter(predictor=cut_off.score).with_columns(pl.col("tp", "fp").fill_null(0.0))
        counts = pl.concat(
            chosen.select("group", code=pl.lit(code, pl.UInt32), guess=pl.lit(guess, pl.UInt32), weight=weight)
            for (code, guess), weight in cells.items()
        )
        sample.remember["confusion", cut_off.score] = (
            counts.filter(pl.col("weight") > 0).sort("group", "code", "guess").lazy()
        )


def group_classes(sample: Sample, labels: HardLabels) -> pl.LazyFrame:
    """List each `group`'s classes in order, with their `code`, `label`, and `place` from 1 on an ordered scale."""
    if sample.problem.task.found:
        return sample.remember("classes", partial(_classes_in_rows, sample))
    places = pl.Series(range(len(labels.classes)), dtype=pl.UInt32)
    classes = pl.LazyFrame({"code": places, "label": labels.classes, "place": places + 1.0})
    return sample.groups.select("group").join(classes, how="cross", maintain_order="left_right")


def _classes_in_rows(sample: Sample) -> pl.LazyFrame:
    """List the classes that a group's rows hold or predict, in any of its folds or combined parts.

    A group thus gives the result that it would give alone. Rows that were redrawn or made up keep the classes of the
    group that they stand for.
    """
    if sample.origin:
        real, origins = sample.origin
        classes = real.remember("classes", partial(_classes_in_rows, real)).rename({"group": "origin"})
        return origins.select("group", "origin").join(classes, on="origin", maintain_order="left_right").drop("origin")
    keys = zip(key_names(len(sample.problem.by)), sample.problem.by, strict=True)
    outer = [pl.col(key) for key, column in keys if column.role != "combine"] or [pl.lit(0)]
    parent = pl.col("parent").min().over(outer) if sample.problem.combined else pl.col("parent")
    groups, label = sample.groups.select("group", parent), pl.col("label")
    counts = [confusion_counts(sample, labels) for labels in hard_labels(sample.problem, Labelling())]
    codes_in_rows = pl.concat(table.select("group", code=side) for table in counts for side in ("code", "guess"))
    seen = codes_in_rows.join(groups, on="group").select("parent", "code").unique().join(sample.class_names, on="code")
    # A group with no usable row has every class, so that it still gets its undefined values.
    empty = groups.join(seen, on="parent", how="anti").join(sample.class_names, how="cross")
    kept = pl.concat([groups.join(seen, on="parent"), empty]).sort("group", "code")
    # The order of labels that are words means nothing, unless there are only two.
    ordered = (pl.len() <= 2) | label.cast(pl.Float64, strict=False).is_not_null().all()
    place = pl.when(ordered).then(pl.int_range(1, pl.len() + 1).cast(pl.Float64)).otherwise(nan).over("group")
    return sample.source.hold(kept.select("group", "code", label, place=place), whole=True)


def confusion_table(sample: Sample, labelling: Labelling, listed: bool) -> pl.LazyFrame:
    """Give every cell of each predictor's matrix, with the classes as `listed` by the user or in natural order."""
    problem, tables, count, label = sample.problem, [], pl.col("weight").fill_null(0.0), pl.col("label")
    for labels in hard_labels(problem, labelling):
        counts, classes = confusion_counts(sample, labels), group_classes(sample, labels)
        if labels.classes and not problem.task.classes:
            classes = classes.drop("label").join(sample.class_names, on="code")
        if listed and problem.task.classes != labels.classes:
            classes = classes.sort(
                "group", label.cast(pl.Enum(list(dict.fromkeys([*problem.task.classes, *labels.classes]))))
            )
        elif not listed:
            classes = classes.sort("group", *natural_order(label, pl.String()), nulls_last=True)
        if sample.source.eager and problem.keys and len(labels.classes) > 2:
            _refuse_too_many_cells(classes)
        guesses = classes.select("group", guess="code", prediction=label)
        if problem.predictions:
            unguessed = counts.filter(guess=NO_GUESS).select("group", "guess", prediction=pl.lit(NO_PREDICTION))
            guesses = pl.concat([guesses, unguessed.unique()])
        tables.append(
            classes.join(guesses, on="group", maintain_order="left_right")
            .join(counts, on=["group", "code", "guess"], how="left", maintain_order="left")
            .select(
                "prediction",
                parent="group",
                order=problem.predictors.index(labels.predictor),
                predictor=pl.lit(labels.predictor),
                truth=label,
                count=count if labels.lacking is None else pl.when(labels.lacking.is_null()).then(count),
            )
        )
    return pl.concat(tables)


def _refuse_too_many_cells(classes: pl.LazyFrame) -> None:
    sizes = classes.group_by("group").len().select((pl.col("len").cast(pl.Float64) ** 2).sum())
    if (cells := sizes.collect().item()) > MAX_CLASSES**2:
        raise DataError(
            f"confusion matrices hold at most {MAX_CLASSES**2:,} cells, not {cells:,.0f}; use fewer groups", "by"
        )


def cut_off_rows(sample: Sample, labelling: Labelling) -> pl.LazyFrame:
    """Give the `rule`, the cut-off and its counts, by `parent` and `predictor`. Counts are summed over folds."""
    parts, weight = [], pl.col("weight")
    cells = {"tp": (0, 0), "fp": (1, 0), "fn": (0, 1), "tn": (1, 1)}
    counts = {
        name: stable_sum(weight.filter(pl.col("code") == code, pl.col("guess") == guess))
        for name, (code, guess) in cells.items()
    }
    for cut_off, labels in zip(labelling.cut_offs, hard_labels(sample.problem, labelling), strict=True):
        stated = {"threshold": pl.lit(cut_off.value, pl.Float64), "cut_off": pl.lit(cut_off.text)}
        if cut_off.rule:
            stated = {name: labelling.chosen_for_group(cut_off, name) for name in stated}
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
