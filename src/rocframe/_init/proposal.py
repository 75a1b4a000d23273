"""The keys that `rocframe init` proposes for a table.

A role is filled only when a column's name and values agree, or when no other column could have it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from rocframe._init.design import design_lines
from rocframe._init.follow_up import propose_censored
from rocframe._init.lines import Line, Proposal, choice, hint, quoted
from rocframe._init.table import MOST_CLASSES, SCORE, Table, find_score_pattern, named
from rocframe._init.truth import TRUTH, candidates_for_truth, is_confidence, why_predicted
from rocframe._normalise.task_rule import MOST_WHOLE_CLASSES
from rocframe._problem.columns import CLASS
from rocframe._problem.options import listing
from rocframe._problem.problem import SELF_EVIDENT

_OF_THE_NEGATIVE = r"(p|prob(a|ability)?)[_. ]?(0|no|neg(ative)?|false)"
_CLASS_NAME = r".*(class|label).*"


def propose(rows: pl.DataFrame, whole: bool) -> Proposal:
    """Propose the keys of a spec for a table. `whole` says whether `rows` are all the file's rows."""
    table = Table(rows)
    if censored := propose_censored(table):
        return censored
    if len(candidates := candidates_for_truth(table)) != 1:
        return _without_truth(table, f"the column of true labels, one of: {listing(candidates or table.names)}")
    (truth,) = candidates
    if why := why_predicted(table, truth):
        return _without_truth(table, f"the file seems to have no truth: {truth} looks predicted, as {why}")
    numbers = [name for name in table.free if name in table.numbers and name != truth]
    if truth not in table.numbers or table.numbers[truth].drop_nulls().n_unique() <= 2:
        return _propose_classification(table, truth, numbers, whole)
    if table.has_fractions(truth):
        return _propose_regression(table, truth, numbers)
    return _propose_for_whole_numbers(table, truth, numbers, whole)


def _without_truth(table: Table, comment: str) -> Proposal:
    scores = [name for name in table.free if name in table.numbers]
    if family := table.probabilities(name for name in scores if name not in table.predictions):
        line = Line("score", family[0], "a column for each class")
    elif table.predictions and not all(map(table.is_probability, table.predictions)):
        return Proposal([choice("truth", comment), Line("prediction", table.predictions)], None)
    else:
        line = choice("score", f"the column of scores, one of: {listing(scores or table.names)}")
    positive = hint("positive", "LABEL", "needed unless the labels are 0/1, -1/1 or true/false")
    return Proposal([choice("truth", comment), line, positive], "roc")


def _propose_for_whole_numbers(table: Table, truth: str, numbers: list[str], whole: bool) -> Proposal:
    """Propose keys for a truth of whole numbers, which may be classes or amounts."""
    labels = table.labels(truth)
    fitted = [name for name in table.predictions if name in numbers] or numbers
    if find_score_pattern(labels, numbers) or (len(labels) <= MOST_CLASSES and all(map(table.is_probability, fitted))):
        return _propose_classification(table, truth, numbers, whole)
    if any(map(table.has_fractions, fitted)) and (table.predictions or len(labels) > MOST_CLASSES):
        return _propose_regression(table, truth, numbers)
    proposal = _propose_classification(table, truth, numbers, whole)
    if len(labels) <= MOST_WHOLE_CLASSES:
        return proposal
    if named([truth, *table.predictions], _CLASS_NAME):
        return replace(proposal, lines=[*proposal.lines, Line("task", "classification")])
    task = choice("task", "classification if the numbers stand for classes, or regression if they are amounts")
    return replace(proposal, lines=[Line("truth", truth), *proposal.lines[1:], task], figure=None)


def _propose_regression(table: Table, truth: str, numbers: list[str]) -> Proposal:
    fitted = table.predictions or named(numbers, SCORE) or (numbers if len(numbers) == 1 else [])
    lines = [
        Line("truth", truth),
        Line("prediction", fitted)
        if fitted
        else choice("prediction", f"the predicted values, one or more of: {listing(numbers or table.names)}"),
        Line("metrics", ["mae", "rmse", "r2"]),
        *_missing(table, {"truth": [truth], "prediction": fitted}, []),
        *design_lines(table, truth, fitted or numbers),
    ]
    return Proposal(lines, "residuals", truth=truth)


def _propose_classification(table: Table, truth: str, numbers: list[str], whole: bool) -> Proposal:
    # A label with a score of its own is a class, whatever it looks like.
    gaps = [] if find_score_pattern(table.labels(truth), numbers) else table.gaps(truth)
    labels = table.labels(truth, gaps)
    hard = [name for name in table.predictions if not table.has_fractions(name) and _are_labels(table, name, truth)]
    lines, scores = _score_lines(table, labels, [name for name in numbers if name not in hard], bool(hard))
    gaps = list(dict.fromkeys([*gaps, *(gap for name in hard for gap in table.gaps(name) if gap not in labels)]))
    seen = "classes" if whole else f"classes in the first {table.height:,} rows"
    lines = [
        Line("truth", truth, f"{len(labels):,} {seen}: {listing(labels)}"),
        *lines,
        *([Line("prediction", hard)] if hard else []),
        *_missing(table, {"truth": [truth], "score": scores, "prediction": hard}, gaps),
        *design_lines(table, truth, [*scores, *hard]),
    ]
    proposal = Proposal(lines, "roc", gaps, truth)
    return proposal if proposal.has("score") else replace(proposal, figure="confusion")


def _are_labels(table: Table, prediction: str, truth: str) -> bool:
    """Whether a prediction holds labels.

    Beside a truth of two classes, whole numbers of many values are scores, such as ratings.
    """
    return prediction not in table.numbers or not table.has_two_labels(truth) or len(table.labels(prediction)) <= 2


def _score_lines(table: Table, labels: list[str], numbers: list[str], has_hard: bool) -> tuple[list[Line], list[str]]:
    """Propose the lines for the scores, and return them with the columns that they name."""
    if pattern := find_score_pattern(labels, numbers):
        lines = [Line("score", pattern, "a column for each class")]
        family = [name for name in numbers if name.startswith(pattern.removesuffix(CLASS))]
        # A column that only happens to fit, such as p_value, spoils the sum.
        label_columns = [name for name in family if name.removeprefix(pattern.removesuffix(CLASS)) in labels]
        if pattern == CLASS or (len(label_columns) < len(family) and table.add_up_to_one(label_columns)):
            return [*lines, Line("classes", labels)], label_columns
        return lines, family
    if found := table.probabilities(numbers):
        example = quoted(dict(zip(labels, found[1], strict=False)))
        return [choice("score", f"{found[0]} does not name these classes; give each its column, as in {example}")], []

    by_name = named(numbers, SCORE)
    evident = len(numbers) == 1 or all(map(table.is_probability, numbers))
    scores = by_name or (numbers if evident else [])
    if confident := [name for name in scores if is_confidence(table, name)]:
        remark = (
            f"{listing(confident)} is never below a half: if it is the score of the predicted label, it ranks no class"
        )
        if not (scores := [name for name in scores if name not in confident]):
            return [hint("score", confident, remark) if has_hard else choice("score", remark)], []
    if has_hard and (len(labels) > 2 or not by_name):
        return [], []
    if not scores:
        return [choice("score", f"the columns of scores, one or more of: {listing(numbers or table.names)}")], []
    lines = [Line("score", scores, "higher is more positive; else set `direction: lower`")]
    if len(labels) > 2:
        lines.append(Line("classes", labels))
    elif negated := named(scores, _OF_THE_NEGATIVE):
        lines.append(choice("direction", f"lower, if {listing(negated)} is the negative class's score; else higher"))
    if not any(set(labels) <= pair for pair in SELF_EVIDENT):
        lines.append(choice("positive", f"the class that a high score stands for, one of: {listing(labels)}"))
    return lines, scores


def _missing(table: Table, roles: Mapping[str, list[str]], gaps: list[str]) -> Iterator[Line]:
    def has_gaps(name: str) -> bool:
        return table.lacks_values(name) or (name not in table.numbers and bool(set(table.gaps(name)) & set(gaps)))

    if lacking := [role for role, names in roles.items() if any(map(has_gaps, names))]:
        yield Line("missing", dict.fromkeys(lacking, "drop"), "some values are missing; without this, that is an error")


def propose_lists(lists: pl.DataFrame, plain: pl.DataFrame) -> Proposal | None:
    """Propose keys for a table whose scores are lists, judging by the first rows of the list columns.

    Return None if the plain columns hold scores.
    """
    table = Table(plain)
    flat = {column.name: column.alias("").explode().cast(pl.Float64) for column in lists}
    flags = [name for name, values in flat.items() if values.is_in([0.0, 1.0]).all()]
    numbers = [name for name in flat if name not in flags]
    if not numbers or any(map(table.has_fractions, table.free)):
        return None
    able = candidates_for_truth(table) or [name for name in table.free if table.has_few_labels(name)]
    if not (able := named([*able, *flags], TRUTH) or [*able, *flags]):
        return None
    scores = named(numbers, SCORE) or (numbers if len(numbers) == 1 else None)
    # Spark writes one model's margins beside its probabilities.
    scores = ["probability"] if scores == ["rawPrediction", "probability"] else scores
    lines = [Line("score", scores, "a score for each class" if scores else f"one or more of: {listing(numbers)}")]
    if len(able) > 1:
        return Proposal([choice("truth", f"the column of true labels, one of: {listing(able)}"), *lines], "roc")
    (truth,) = able
    if truth not in flags:
        labels, positions = table.labels(truth), map(str, range(len(flat[(scores or numbers)[0]]) // lists.height))
        if not set(labels) <= set(positions):
            lines.append(choice("classes", f"in the order of the scores, from: {listing(labels)}"))
    one_hot = truth in flags and bool((lists[truth].cast(pl.List(pl.Float64)).list.sum() == 1).all())
    if one_hot:
        lines.append(choice("task", "each row has one label: classification if they exclude each other, or multilabel"))
    if not all(flat[name].is_between(0, 1).all() for name in scores or ()):
        transform = "sigmoid" if truth in flags and not one_hot else "softmax"
        lines.append(hint("transform", transform, "if the scores are logits"))
    design = [] if truth in flags else design_lines(table, truth, ())
    return Proposal([Line("truth", truth), *lines, *design], "roc", truth=truth)
