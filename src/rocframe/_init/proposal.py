"""The keys that `rocframe init` proposes for a table, from its columns' names and values."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import polars as pl
import yaml

from rocframe._normalise.suspects import looks_like_a_gap
from rocframe._problem.columns import CLASS
from rocframe._problem.labels import label_text, naturally_sorted
from rocframe._problem.options import listing
from rocframe._problem.problem import SELF_EVIDENT
from rocframe._problem.respelling import label_spelling
from rocframe._problem.spelling import MISSING, as_numbers, tidied
from rocframe._spec.document import CHOOSE
from rocframe.render._text import printable

_TRUTH = r"truth|true.*|y|y_?true|y_?test|labels?|target|outcome|obs(erved)?|actual|class|gold|ground_?truth"
_PREDICTION = r"pred(ict(ed|ions?)?)?([_ ]?(class|label|value))?|y_?(pred|hat)|\.pred(_class)?|fit(ted)?"
_BOOKKEEPING = (
    r".*\bid|.*_id|index|idx|inst#|row(names)?|unnamed.*|__index.*|.* margin|error|"
    r"fold|resample|sample|split|seed|run|rep(eat)?|(sample_)?weights?|w"
)
_SCORE = r".*(score|prob|pred|logit|risk|confidence).*|p|s|p_.*"
_NEVER_TRUTH = r".*(score|prob(?!lem)|logit|confidence).*|p|p_.*"
"""A column of numbers with such a name is a score, even if it holds only 0 and 1."""
_FOLDS = r"fold|resample"
_MOST_CLASSES = 50
_DROP = "missing: drop  # some values are missing; without this line, that is an error"


@dataclass(frozen=True)
class Proposal:
    lines: list[str]
    figure: str
    missing_values: list[str] = field(default_factory=list)
    truth: str | None = None


def quoted(value: object) -> str:
    """As one line of YAML that reads back as this text."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**6).strip()[
        1:-1
    ]


def _line(key: str, value: object, comment: str = "") -> str:
    return f"{key}: {quoted(value)}" + (f"  # {printable(comment)}" if comment else "")


def _choice(key: str, comment: str) -> str:
    return f"{key}: {CHOOSE}  # {printable(comment)}"


def _named(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]


def _all_numbers(column: pl.Series) -> pl.Series | None:
    """Those present, if all are numbers."""
    texts = tidied(column)
    texts = texts.filter(~texts.str.to_lowercase().is_in(MISSING)).drop_nulls()
    numbers = as_numbers(texts)
    return None if numbers.has_nulls() or numbers.is_empty() else numbers


class _Table:
    def __init__(self, rows: pl.DataFrame) -> None:
        # Without their names, which Polars may take for patterns.
        self.columns = {column.name: column.alias("") for column in rows}
        self.names, self.height = rows.columns, rows.height
        numbers = {name: _all_numbers(column) for name, column in self.columns.items()}
        self.numbers = {name: values for name, values in numbers.items() if values is not None}
        self.predictions = _named(self.names, _PREDICTION)
        self.free = [name for name in self.names if name not in _named(self.names, _BOOKKEEPING)]

    def has_fractions(self, name: str) -> bool:
        return name in self.numbers and bool((self.numbers[name] % 1 != 0).any())

    def is_probability(self, name: str) -> bool:
        return self.has_fractions(name) and self.numbers[name].is_between(0, 1).all()

    def _spelled(self, name: str, gaps: Collection[str]) -> pl.Series:
        """The distinct labels as a run reads them, with these `missing_values`."""
        distinct = tidied(self.columns[name].unique())
        return label_spelling(distinct.filter(~distinct.is_in(list(gaps)).fill_null(False)), [], []).cast(pl.String)

    def labels(self, name: str, gaps: Collection[str] = ()) -> list[str]:
        return naturally_sorted(self._spelled(name, gaps).drop_nulls().unique())

    def gaps(self, name: str) -> list[str]:
        """What a run would take for a class, though it looks like a missing value."""
        return [label for label in self.labels(name) if looks_like_a_gap(label)]

    def lacks_labels(self, name: str) -> bool:
        return self._spelled(name, ()).has_nulls()

    def lacks_numbers(self, name: str) -> bool:
        return name in self.numbers and len(self.numbers[name]) < self.height

    def has_two_labels(self, name: str) -> bool:
        few = not self.has_fractions(name) and self.columns[name].n_unique() <= _MOST_CLASSES
        return few and len(self.labels(name, self.gaps(name))) == 2

    def truth(self) -> str | None:
        """The one column that is named as a truth is, or else the one with two labels."""
        able = [name for name in self.free if name not in self.predictions and not self.is_probability(name)]
        able = [name for name in able if not (name in self.numbers and _named([name], _NEVER_TRUTH))]
        named = [name for name in _named(able, _TRUTH) if not (self.has_fractions(name) and _named([name], _SCORE))]
        if not named and self.predictions:
            # OpenML's name for it. Elsewhere that says whether the prediction was right.
            named = [
                name
                for name in _named(able, "correct")
                if set(self.labels(name)) & set(self.labels(self.predictions[0]))
            ]
        paired = [name for name in able if self.has_two_labels(name)]
        beside = able if len(self.free) == 2 and len(self.predictions) == 1 else []
        found = named or paired or beside
        return found[0] if len(found) == 1 else None

    def families(self, names: list[str]) -> dict[str, list[str]]:
        """The patterns that two or more columns fit, as `prob_0` and `prob_1` do, with the labels in them."""
        found: dict[str, list[str]] = {}
        for name in names:
            if parts := re.fullmatch(r"(.*[_. ])([^_. ]+)|(\D+)(\d+)", name):
                found.setdefault((parts[1] or parts[3]) + CLASS, []).append(parts[2] or parts[4])
        return {pattern: labels for pattern, labels in found.items() if len(labels) > 1}

    def sums_to_one(self, names: list[str]) -> bool:
        columns = [self.numbers[name] for name in names]
        if len({len(column) for column in columns}) > 1:
            return False
        return bool(pl.select(((pl.sum_horizontal(columns) - 1).abs() < 0.02).all()).item())


def propose_lists(lists: pl.DataFrame, plain: pl.DataFrame) -> Proposal | None:
    """For a table whose scores are lists, by its first rows of those. None if its plain columns hold scores."""
    table = _Table(plain)
    flat = {column.name: column.alias("").explode().cast(pl.Float64) for column in lists}
    flags = [name for name, values in flat.items() if values.is_in([0.0, 1.0]).all()]
    scores = [name for name in flat if name not in flags]
    scores, truth = _named(scores, _SCORE) or scores, table.truth() or next(iter(_named(flags, _TRUTH) or flags), None)
    if not (truth and scores) or any(map(table.has_fractions, table.free)):
        return None
    lines = [_line("truth", truth), _line("score", scores, "a score for each class")]
    if truth not in flags:
        labels, positions = table.labels(truth), map(str, range(len(flat[scores[0]]) // lists.height))
        if not set(labels) <= set(positions):
            lines.append(_choice("classes", f"in the order of the scores, from: {listing(labels)}"))
    one_hot = truth in flags and bool((lists[truth].cast(pl.List(pl.Float64)).list.sum() == 1).all())
    if one_hot:
        lines.append(
            _choice("task", "each row has one label: classification if they exclude each other, or multilabel")
        )
    if not all(flat[name].is_between(0, 1).all() for name in scores):
        lines.append(
            f"# transform: {'sigmoid' if truth in flags and not one_hot else 'softmax'}  # if the scores are logits"
        )
    return Proposal(lines, "roc", truth=truth)


def propose(rows: pl.DataFrame, whole: bool) -> Proposal:
    """`whole` says that these are all the file's rows."""
    table = _Table(rows)
    if (truth := table.truth()) is None:
        scores = [name for name in table.free if name in table.numbers and name not in table.predictions]
        pattern = _probabilities(table, scores)
        lines = [
            _choice("truth", f"the column of true labels, one of: {listing(table.names)}"),
            _line("score", pattern, "a column for each class")
            if pattern
            else _choice("score", f"the column of scores, one of: {listing(table.numbers)}"),
            "# positive:   # needed unless the labels are 0/1, -1/1 or true/false",
        ]
        return Proposal(lines, "roc")

    labels = table.labels(truth)
    candidates = [name for name in table.free if name in table.numbers and name != truth]
    many = len(labels) > _MOST_CLASSES and truth in table.numbers and not _pattern_of(labels, candidates)
    if many or (table.has_fractions(truth) and table.numbers[truth].n_unique() > 2):
        fitted = table.predictions or candidates
        choice = _choice("prediction", f"the predicted values, one of: {listing(table.names)}")
        lines = [_line("truth", truth), _line("prediction", fitted) if fitted else choice, "metrics: [mae, rmse, r2]"]
        return Proposal(
            [*lines, _DROP] if any(map(table.lacks_numbers, [truth, *fitted])) else lines, "residuals", truth=truth
        )

    # A label with a score of its own is a class, whatever it looks like.
    gaps = [] if _pattern_of(labels, candidates) else table.gaps(truth)
    labels = table.labels(truth, gaps)
    seen = "classes" if whole else f"classes in the first {rows.height:,} rows"
    lines, scores, hard = _of_classes(table, truth, labels, candidates)
    lines.insert(0, _line("truth", truth, f"{len(labels):,} {seen}: {listing(labels)}"))
    gaps = list(dict.fromkeys([*gaps, *(gap for name in hard for gap in table.gaps(name) if gap not in labels)]))
    if gaps or any(map(table.lacks_labels, [truth, *hard])) or any(map(table.lacks_numbers, scores)):
        lines.append(_DROP)
    for name in _named(table.names, _FOLDS)[:1]:
        lines.append(f"# {_line('folds', name)}  # average over folds instead of pooling them")
    return Proposal(lines, "roc" if any(line.startswith("score") for line in lines) else "confusion", gaps, truth)


def benchmark_lines(
    one: Proposal, tasks: list[str], models: list[str], folds: list[str], counts: dict[str, int]
) -> list[str]:
    """From the proposal for one model on one data set, and what the files' names stand for, with their `counts`."""
    lines = []
    for line in one.lines:
        key = line.removeprefix("# ").partition(":")[0]
        if key == "folds" and not folds:
            lines.append(line.removeprefix("# ").partition("  #")[0])
        elif key == "positive" and tasks:
            lines.append(_choice("positive", "the class that a high score stands for; or that by data set"))
        elif key == "truth" and tasks:
            lines.append(_line("truth", one.truth))
        elif not line.startswith("#") and key != "metrics" and not (key == "classes" and tasks):
            lines.append(line)
    metrics = {"roc": ["accuracy", "auc"], "confusion": ["accuracy", "kappa"], "residuals": ["rmse", "r2"]}[one.figure]
    metrics = ["auc"] if any(line.startswith("score: [") for line in lines) else metrics
    for key, names in (("tasks", tasks), ("by", models), ("folds", folds)):
        if names:
            lines.append(_line(key, names, " by ".join(f"{counts[name]:,}" for name in names)))
    lines.append(_line("metrics", metrics))
    outputs = ["{show: metrics, path: out/metrics.csv}"]
    if len(models) == 1 and tasks:
        lines.append("rank: {between: model}")
        outputs += [
            f"{{show: metrics, path: out/table.tex, across: model, metrics: {metrics[0]}}}",
            "{show: rank, path: out/ranks.pdf}",
        ]
    if len(models) == 1 and any(line.startswith("folds") for line in lines):
        lines.append(f"# compare: {{method: corrected_t, metric: {metrics[0]}, between: model, reference: NAME}}")
    return [*lines, "outputs:", *(f"  - {output}" for output in [*outputs, "{show: report, path: out/report.html}"])]


def _of_classes(table: _Table, truth: str, labels: list[str], candidates: list[str]) -> tuple[list[str], ...]:
    """The lines for scores and hard labels, and the columns of each that they name."""
    numbers = table.numbers
    hard = [
        name for name in table.predictions if name not in numbers or set(numbers[name]) <= set(numbers.get(truth, []))
    ]
    scores = [name for name in candidates if name not in hard]
    # Beside a hard label, a probability that is never below a half is that label's, and not one class's.
    scores = [name for name in scores if not (hard and name in table.predictions and (numbers[name] >= 0.5).all())]
    lines = []
    if pattern := _pattern_of(labels, scores):
        lines.append(_line("score", pattern, "a column for each class"))
        if pattern == CLASS:
            lines.append(_line("classes", labels))
        scores = [name for name in scores if name.startswith(pattern.removesuffix(CLASS))]
    elif pattern := _probabilities(table, scores):
        scores = [pattern.replace(CLASS, label) for label in table.families(scores)[pattern]]
        example = quoted(dict(zip(labels, scores, strict=False)))
        lines.append(_choice("score", f"{pattern} does not name these classes; give each its column, as in {example}"))
    elif scores and (len(labels) <= 2 or not hard):
        scores = _named(scores, _SCORE) or scores
        lines.append(_line("score", scores, "higher is more positive; else set `direction: lower`"))
        if len(labels) > 2:
            lines.append(_line("classes", labels))
        if not any(set(labels) <= pair for pair in SELF_EVIDENT):
            lines.append(_choice("positive", f"the class that a high score stands for, one of: {listing(labels)}"))
    else:
        scores = []
        if not hard:
            lines.append(_choice("score", f"the column of scores, one of: {listing(table.names)}"))
    if hard:
        lines.append(_line("prediction", hard))
    return lines, scores, hard


def _pattern_of(labels: list[str], names: list[str]) -> str | None:
    """One that gives each label a column, and fits two at least. `1.0` and `True` may stand for 1."""
    spelled: dict[str, set[str]] = {}
    for name in names:
        for cut in range(len(name)):
            spelled.setdefault(name[:cut] + CLASS, set()).add(label_text(name[cut:], pl.Float64()))
    wanted = {label_text(label, pl.Float64()) for label in labels}
    fitting = [pattern for pattern, own in spelled.items() if wanted <= own and len(own) > 1]
    return next((pattern for pattern in fitting if len(wanted) > 1 or pattern != CLASS), None) if wanted else None


def _probabilities(table: _Table, names: list[str]) -> str | None:
    """The pattern of some columns that sum to 1 in every row, as the probabilities of classes do."""
    for pattern, labels in table.families(names).items():
        if table.sums_to_one([pattern.replace(CLASS, label) for label in labels]):
            return pattern
    return None
