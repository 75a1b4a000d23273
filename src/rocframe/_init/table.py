"""What the names and values of a table's columns say that each could be."""

import re
from collections.abc import Collection, Iterable

import polars as pl

from rocframe._normalise.classes import looks_like_a_gap
from rocframe._problem.columns import CLASS
from rocframe._problem.labels import label_text, naturally_sorted
from rocframe._problem.logits import adds_up_to_one
from rocframe._problem.respelling import label_spelling
from rocframe._problem.spelling import MISSING, as_numbers, tidied

SCORE = r".*(score|prob|pred|logit|risk|confidence).*|p|s|p_.*"
ID = r".*\bid|.*_id|(?-i:.*[a-z]I[Dd])|index|idx|\.?row(names|_?index)?"
FOLDS = r"fold|resample"
REPEATS = r"seed|rep(eat)?|id2"
MOST_CLASSES = 50
_PREDICTION = r"pred(ict(ed|ions?)?)?([_ ]?(class|label|value))?|y_?(pred|hat)|\.pred(_class)?|fit(ted)?"
_OF_PROGRAMS = r"run|param_.*|(pred|fit)_time.*|inst#|unnamed.*|__index.*|.* margin"
_BOOKKEEPING = rf"{ID}|{FOLDS}|{REPEATS}|{_OF_PROGRAMS}|error|sample|split|(sample_)?weights?|w"


def named(names: Iterable[str], pattern: str) -> list[str]:
    """Keep the names that fit a pattern. A path into nested values also goes by its last key."""
    forms = {name: (name, re.sub(r"^\w[\w.]*\.(?=[^\d.]\w*$)", "", name)) for name in names}
    return [name for name in forms if any(re.fullmatch(pattern, form, re.IGNORECASE) for form in forms[name])]


class Table:
    def __init__(self, rows: pl.DataFrame) -> None:
        # The columns lose their names, which Polars may take for patterns.
        self.columns = {column.name: column.alias("") for column in rows}
        self.names, self.height = rows.columns, rows.height
        numbers = {name: _as_numbers(column) for name, column in self.columns.items()}
        self.numbers = {name: values for name, values in numbers.items() if values is not None}
        self.predictions = named(self.names, _PREDICTION)
        self.free = [name for name in self.names if not named([name], _BOOKKEEPING)]
        """The columns that are no ids, folds or weights."""

    def has_fractions(self, name: str) -> bool:
        return name in self.numbers and bool((self.numbers[name] % 1 != 0).any())

    def is_probability(self, name: str) -> bool:
        return self.has_fractions(name) and self.numbers[name].is_between(0, 1).all()

    def has_few_labels(self, name: str) -> bool:
        return not self.has_fractions(name) and self.columns[name].n_unique() <= MOST_CLASSES

    def has_two_labels(self, name: str) -> bool:
        return self.has_few_labels(name) and len(self.labels(name, self.gaps(name))) == 2

    def labels(self, name: str, gaps: Collection[str] = ()) -> list[str]:
        return naturally_sorted(self._spelled(name, gaps).drop_nulls().unique())

    def gaps(self, name: str) -> list[str]:
        """List the labels that a run would take for classes, though they look like missing values."""
        return [label for label in self.labels(name) if looks_like_a_gap(label)]

    def lacks_values(self, name: str) -> bool:
        return self.numbers[name].has_nulls() if name in self.numbers else self._spelled(name, ()).has_nulls()

    def probabilities(self, names: Iterable[str]) -> tuple[str, list[str]] | None:
        """Find a pattern such as `prob_{class}` whose columns sum to 1 in every row, and return it with them."""
        families: dict[str, list[str]] = {}
        for name in names:
            if parts := re.fullmatch(r"(.*[_. ])[^_. ]+|(\D+)\d+", name):
                families.setdefault((parts[1] or parts[2]) + CLASS, []).append(name)
        return next((family for family in families.items() if self.add_up_to_one(family[1])), None)

    def add_up_to_one(self, names: list[str]) -> bool:
        rows = pl.DataFrame([self.numbers[name].alias(str(i)) for i, name in enumerate(names)]).drop_nulls()
        return len(names) > 1 and bool(rows.select(adds_up_to_one(list(map(pl.col, rows.columns))).all()).item())

    def _spelled(self, name: str, gaps: Collection[str]) -> pl.Series:
        """The distinct labels as a run reads them, with these `missing_values`."""
        distinct = tidied(self.columns[name].unique())
        return label_spelling(distinct.filter(~distinct.is_in(list(gaps)).fill_null(False)), [], []).cast(pl.String)


def find_score_pattern(labels: list[str], names: list[str]) -> str | None:
    """Find a pattern that gives each label a column, and fits at least two. `1.0` and `True` may stand for 1."""
    spelled: dict[str, set[str]] = {}
    for name in names:
        for cut in range(len(name)):
            spelled.setdefault(name[:cut] + CLASS, set()).add(label_text(name[cut:], pl.Float64()))
    wanted = {label_text(label, pl.Float64()) for label in labels}
    fitting = [pattern for pattern, found in spelled.items() if wanted <= found and len(found) > 1]
    return next((pattern for pattern in fitting if len(wanted) > 1 or pattern != CLASS), None) if wanted else None


def _as_numbers(column: pl.Series) -> pl.Series | None:
    """Read a column as numbers, or return None unless every value that is present is a number."""
    texts = tidied(column)
    texts = texts.set(texts.str.to_lowercase().is_in(MISSING).fill_null(False), None)
    numbers = as_numbers(texts)
    return numbers if 0 < numbers.count() == texts.count() else None
