"""Which column holds the truth: one whose name and values agree, or the only one that could."""

import polars as pl

from rocframe._init.table import SCORE, Table, find_score_pattern, named
from rocframe._problem.labels import label_text

TRUTH = r"truth|true.*|y|y_?true|y_?test|labels?|target|outcome|obs(erved)?|actual|class|gold|expected|ground_?truth"
_EITHER = r"labels?|class|column\d+"
"""Names that programs give both to the truth and to what they predict."""
_NEVER_TRUTH = r".*(score|prob(?!lem)|logit|confidence).*|p|p_.*"
"""A column of numbers with such a name is a score, even if it holds only 0 and 1."""
_TELLING_ROWS = 5
_TELLING_HITS = 20
"""From this many rows on, a model seldom predicts every row right."""


def candidates_for_truth(table: Table) -> list[str]:
    able = [name for name in table.free if name not in table.predictions and not table.is_probability(name)]
    able = [name for name in able if not (name in table.numbers and named([name], _NEVER_TRUTH))]
    by_name = [name for name in named(able, TRUTH) if not (table.has_fractions(name) and named([name], SCORE))]
    if not by_name and table.predictions:
        # OpenML calls the truth `correct`. Elsewhere that column says whether the prediction was right.
        by_name = [name for name in named(able, "correct") if _shares_labels(table, name, table.predictions[0])]
    return by_name or [name for name in able if _could_be_truth(table, name)]


def _could_be_truth(table: Table, name: str) -> bool:
    """Whether a column could be the truth, because some other column could be its score or its prediction."""
    amounts = [other for other in table.predictions if other in table.numbers and not table.has_two_labels(other)]
    if name in table.numbers and not all(map(table.is_probability, amounts)):
        return True
    if hard := [other for other in table.predictions if other not in amounts]:
        return any(_shares_labels(table, name, other) for other in hard) or len(table.free) == 2
    scores = [other for other in table.numbers if other != name]
    return table.has_two_labels(name) or bool(
        table.has_few_labels(name) and find_score_pattern(table.labels(name), scores)
    )


def _shares_labels(table: Table, first: str, second: str) -> bool:
    return bool(set(table.labels(first)) & set(table.labels(second)))


def is_confidence(table: Table, name: str) -> bool:
    """Whether a column is a probability that is never below a half, or beside a prediction such a percentage.

    Such a probability belongs to the predicted label, and not to one class.
    """
    has_label = bool(set(table.predictions) - {name})
    if has_label and table.has_fractions(name) and table.numbers[name].is_between(50, 100).all():
        return True
    return (
        (has_label or table.height >= _TELLING_ROWS)
        and table.is_probability(name)
        and (table.numbers[name] >= 0.5).all()
    )


def _follows_score(table: Table, name: str, score: str) -> bool:
    """Whether a column of two labels says in every row on which side of 0.5 a probability lies."""
    if table.height < _TELLING_HITS or not (table.has_two_labels(name) and table.is_probability(score)):
        return False
    sides = pl.DataFrame({"label": table.columns[name], "above": table.numbers[score] > 0.5}).drop_nulls()
    return sides.n_unique() == sides["above"].n_unique() == 2


def why_predicted(table: Table, name: str) -> str | None:
    """Give the reason, if there is one, to think that a column of labels is the model's own answer."""
    is_ambiguous = named([name], _EITHER)
    if table.predictions or (named([name], TRUTH) and not is_ambiguous) or not table.has_few_labels(name):
        return None
    scores = [other for other in table.free if other != name and table.has_fractions(other)]
    if len(scores) == 1 and _follows_score(table, name, scores[0]):
        return f"it says in every row whether {scores[0]} is above 0.5"
    if not is_ambiguous:
        return None
    if len(scores) == 1 and is_confidence(table, scores[0]):
        return f"{scores[0]} is never below 0.5, like the score of a predicted label"
    labels = table.labels(name)
    # libsvm heads its predictions with `labels` and the classes.
    if (table.height >= _TELLING_HITS or name == "labels") and (pattern := find_score_pattern(labels, scores)):
        start = pattern.index("{")
        columns = {
            label_text(other[start:], pl.Float64()): other for other in scores if other.startswith(pattern[:start])
        }
        top = pl.select(pl.concat_list(table.numbers[other] for other in columns.values()).list.arg_max()).to_series()
        pairs = pl.DataFrame({"label": table.columns[name].cast(pl.String), "top": top}).unique().drop_nulls()
        if all(label_text(label.strip(), pl.Float64()) == list(columns)[place] for label, place in pairs.rows()):
            return "it is the class with the top score in every row"
    return None
