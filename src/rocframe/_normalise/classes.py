"""Finds the classes from the rows' labels, and refuses labels that look like mistakes.

A user who means such labels can list them in `classes`.
"""

import re

import polars as pl

from rocframe._normalise.follow_up import check_labels
from rocframe._normalise.task_rule import confirm, refuse_scores_as_predictions
from rocframe._problem.censoring import Censored
from rocframe._problem.columns import Column
from rocframe._problem.kinds import Binary, Multiclass
from rocframe._problem.labels import MAX_CLASSES, NO_PREDICTION, likeness, naturally_sorted, opposite
from rocframe._problem.options import counted, hint, listing
from rocframe._problem.problem import SELF_EVIDENT, Problem
from rocframe._problem.spelling import ABSENT, BOOLEANS
from rocframe.errors import DataError

_MAX_NUMERIC_LABELS = 50
"""More distinct fractions than this are measurements, not classes."""
_CODES_FOR_GAPS = {-1, -9, -99, -100, -999, -9999, 99, 255, 999, 9999}
"""What programs write for a row that is unlabelled, padding or to be ignored."""
_OR_LIST = "or if they are meant so, list the `classes`"


def is_inferred(problem: Problem) -> bool:
    return isinstance(problem.task, Binary) and problem.task.inferred


def looks_like_a_gap(label: str) -> bool:
    """Tell whether a label looks like a missing value. That includes `1:?`, which Weka writes for an unknown class."""
    return (label.lower() in ABSENT and label.lower() != "none") or label.strip().rpartition(":")[2] in ("?", "")


def with_classes_of(problem: Problem, labels: dict[str, dict[str, int]]) -> Problem:
    """Check the labels, and return the problem with the classes that they make.

    `labels` has the number of rows of each label, for the truth and for each prediction.
    """
    columns, positive = problem.columns, problem.task.positive
    predicted = {label for name, counts in labels.items() if name != "truth" for label in counts}
    if isinstance(problem.task, Censored):
        return _checked_censored(problem, problem.task, labels)
    for label in sorted(labels["truth"].keys() & set(problem.abstain)):
        raise true_abstention(problem.truth.name, label)
    if problem.task.guessed:
        confirm("classification", labels["truth"], predicted)
    if not predicted <= {*problem.task.classes, *labels["truth"]} and problem.predictions:
        refuse_scores_as_predictions(labels["truth"], predicted)
    for name, counts in labels.items():
        _refuse_continuous(columns[name], counts)
        if name != "truth" and NO_PREDICTION not in labels["truth"]:
            counts.pop(NO_PREDICTION, None)
        if name != "truth" and problem.abstain and not problem.task.classes:
            _refuse_other_abstentions(
                problem, columns[name], counts.keys() - labels["truth"].keys(), bool(labels["truth"])
            )
    all_labels = {label for counts in labels.values() for label in counts}
    # Without a list of the classes, an absent label is more likely a misspelt one.
    if positive is not None and not is_inferred(problem) and not problem.task.classes and positive not in all_labels:
        advice = hint(positive, naturally_sorted(all_labels)) if all_labels else "there are no rows"
        message = f"`positive` {positive!r} is nowhere in column {problem.truth.name!r}"
        raise DataError(f"{message}; {advice} (or if it has no rows here, list the `classes`)", "positive")
    if problem.task.classes:
        for name, counts in labels.items():
            _refuse_unlisted(columns[name], counts, problem.task.classes)
        unseen = tuple(label for label in problem.task.classes if labels["truth"] and label not in labels["truth"])
        return problem.with_task(unseen=unseen) if isinstance(problem.task, Multiclass) else problem
    _refuse_look_alikes(problem, all_labels)
    _refuse_gaps(problem.truth, labels["truth"], {*predicted, *filter(None, [positive])})
    if positive is None:
        if not all_labels:
            raise DataError(f"column {problem.truth.name!r} has no labels to evaluate", "truth")
        for name in labels.keys() - {"truth"}:
            _refuse_other_coding(problem, columns[name], set(labels["truth"]), set(labels[name]))
        _refuse_sets(problem.truth, all_labels)
        return problem.with_task(classes=tuple(naturally_sorted(all_labels)))
    seen = {positive}
    for name, counts in labels.items():
        seen |= counts.keys()
        _refuse_third_label(problem, columns[name], counts, seen)
    return problem.with_task(classes=(positive, *(seen - {positive} or {opposite(positive)})))


def true_abstention(column: str, label: str) -> DataError:
    found = f"the truth in {column!r} holds {label!r}, which `abstain` says is no answer"
    return DataError(f"{found}; make it null there (in a spec, drop those rows by `where`)", "abstain")


def _refuse_other_abstentions(problem: Problem, column: Column, strangers: set[str], has_truth: bool) -> None:
    """Refuse a predicted label that may be another spelling of no answer.

    Where the rows decide the classes, such a label would pass for an answer.
    """
    spellings, is_open = {likeness(label) for label in problem.abstain}, has_truth and problem.task.positive is None
    if odd := naturally_sorted(label for label in strangers if is_open or likeness(label) in spellings):
        found = f"column {column.name!r} holds {listing(odd)}, which is no true label and not in `abstain`"
        raise DataError(f"{found}; add it there, or list the `classes`", "abstain")


def _or_abstain(column: Column) -> str:
    return "" if column.role == "truth" else "; if a label means no answer, name it in `abstain`"


def _checked_censored(problem: Problem, task: Censored, labels: dict[str, dict[str, int]]) -> Problem:
    """Check the labels of a censored outcome, whose truth says how follow-up ended.

    The classes are known already: the event happened by the horizon, or it did not.
    """
    truth = labels.pop("truth")
    _refuse_continuous(problem.truth, truth)
    if task.listed:
        _refuse_unlisted(problem.truth, truth, task.listed)
    else:
        _refuse_look_alikes(problem, set(truth))
        _refuse_gaps(problem.truth, truth, {task.positive, task.censored})
        check_labels(task, problem.truth, truth)
    for name, counts in labels.items():
        counts.pop(NO_PREDICTION, None)
        _refuse_unlisted(problem.columns[name], counts, task.classes)
    return problem


def _refuse_third_label(problem: Problem, column: Column, counts: dict[str, int], seen: set[str]) -> None:
    evident = any(seen <= pair for pair in SELF_EVIDENT)
    if len(seen) <= 2 and (evident or not is_inferred(problem)):
        return
    shown = listing(f"{label} in {counted(counts[label], 'row')}" for label in naturally_sorted(counts))
    holds = f"column {column.name!r} holds {counted(len(counts), 'label')} ({shown})"
    if len(counts) <= 2 and column is problem.truth:
        raise DataError(f"{holds}; name the `positive` one", "positive")
    remedy = "correct the data, or list them in `classes`"
    if len(problem.scores) == len(counts) > 2:
        remedy = "if each score belongs to a class, give `score` as a pattern such as p_{class}"
    remedy += _or_abstain(column)
    raise DataError(f"{holds}, but the problem is `positive` against one other; {remedy}", "truth")


def _refuse_continuous(column: Column, counts: dict[str, int]) -> None:
    if len(counts) <= _MAX_NUMERIC_LABELS:
        return
    numbers = pl.Series(list(counts)).cast(pl.Float64, strict=False)
    if len(counts) > MAX_CLASSES or (numbers != numbers.round()).sum() > _MAX_NUMERIC_LABELS:
        many = f"over {MAX_CLASSES:,}" if len(counts) > MAX_CLASSES else f"{len(counts):,}"
        raise DataError(
            f"column {column.name!r} has {many} distinct values, such as {min(counts)}, so it looks continuous "
            "and not like classes; for regression, give `prediction` and metrics such as mae",
            "truth",
        )


def _refuse_unlisted(column: Column, counts: dict[str, int], classes: tuple[str, ...]) -> None:
    if stray := naturally_sorted(counts.keys() - set(classes)):
        rows = counted(sum(counts[label] for label in stray), "row")
        raise DataError(
            f"column {column.name!r} holds {listing(stray)} in {rows}, but the classes are {listing(classes)}; "
            f"correct the data, or the labels in `classes` and `score`{_or_abstain(column)}",
            "classes",
        )


def _refuse_look_alikes(problem: Problem, labels: set[str]) -> None:
    first: dict[str, str] = {}
    for label in sorted(labels):
        form = likeness(label)
        if (other := first.setdefault(BOOLEANS.get(form, form), label)) != label:
            raise DataError(
                f"the labels {other!a} and {label!a} (among {listing(sorted(labels))}) of column "
                f"{problem.truth.name!r} differ only in spelling; correct the data, or list both in `classes`",
                "truth",
            )


def _refuse_gaps(truth: Column, counts: dict[str, int], known: set[str]) -> None:
    """Refuse a true label that looks like a mark for no label. A `known` label, such as a predicted one, is a class."""
    gaps = [label for label in counts if looks_like_a_gap(label)]
    if len(counts) > 2 and all(re.fullmatch(r"-?\d+", label) for label in counts):
        numbers = set(map(int, counts))
        # A code is a class if it has a neighbour, as 99 has among the classes 0 to 99, and -1 has beside -2.
        lone = (x for x in numbers & _CODES_FOR_GAPS if (x - 1 not in numbers and (x == -1 or x + 1 not in numbers)))
        gaps += map(str, lone)
    if gaps := sorted(set(gaps) - known):
        found = f"column {truth.name!r} holds {listing(gaps)} in {counted(sum(map(counts.__getitem__, gaps)), 'row')}"
        advice = "make those null (in a spec, by `missing_values`) and set `missing` to 'drop'"
        raise DataError(f"{found}, which looks like a mark for no label; {advice}, {_OR_LIST}", "classes")


def _refuse_other_coding(problem: Problem, prediction: Column, true: set[str], predicted: set[str]) -> None:
    """Refuse predictions that are coded differently from the truth.

    Examples are No and Yes, or -1 and 1, for a truth of 0 and 1; and labels that count from another start.
    """
    if not (predicted and true) or true == predicted or any(true | predicted <= pair for pair in SELF_EVIDENT):
        return
    shifted = False
    if len(true) > 1 and all(re.fullmatch(r"-?\d+", label) for label in true | predicted):
        shifted = any({str(int(label) + step) for label in predicted} == true for step in (-1, 1))
    if shifted or not true & predicted or (true in SELF_EVIDENT and predicted in SELF_EVIDENT):
        found = [
            f"{listing(naturally_sorted(labels))} in {column.name!r}"
            for labels, column in ((true, problem.truth), (predicted, prediction))
        ]
        advice = f"give both the same labels, {_OR_LIST}"
        raise DataError(
            f"the truth and the prediction are coded differently: {' but '.join(found)}; {advice}", "classes"
        )


def _refuse_sets(truth: Column, labels: set[str]) -> None:
    """Refuse labels such as "cat,dog" or "['cat']", which hold the label sets of a multilabel problem."""
    parts = {label: re.split(r"\s*[,;|]\s*", label) for label in labels}
    shared = {part for label in labels for part in parts[label] if part in labels}
    for label in sorted(labels):
        words = label.split()
        is_list = re.fullmatch(r"\[.*\]|\{.*\}", label) and ("," in label or "'" in label or '"' in label)
        joined = len(parts[label]) > 1 and len(shared.intersection(parts[label])) >= len(parts[label]) - 1
        if is_list or joined or (len(words) > 1 and labels.issuperset(words)):
            advice = f"give multilabel `truth` as a column of 0 and 1 for each label, {_OR_LIST}"
            raise DataError(f"labels of {truth.name!r} such as {label!r} look like sets of labels; {advice}", "classes")
