"""A result in its reader's words: the user's `names`, and the `terms` of a field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal

import polars as pl

from rocframe._problem.options import one_of
from rocframe._problem.result import Result
from rocframe.errors import SpecError
from rocframe.render._text import shown

Terms = Literal["standard", "clinical"]

TERMS: dict[str, dict[str, str]] = {
    "standard": {},
    "clinical": {
        "False positive rate": "1 - specificity",
        "True positive rate": "Sensitivity",
        "False negative rate": "1 - sensitivity",
        "FPR": "1 - specificity",
        "Recall": "Sensitivity",
        "recall": "sensitivity",
        "Precision": "PPV",
        "precision ≥": "PPV ≥",
        "Predicted probability": "Predicted risk",
        "Observed frequency": "Observed proportion",
    },
}
_MODELS, _CLASSES = ("predictor", "reference", "score"), ("positive", "negative", "truth", "prediction")
_RULES = ("rule", "reference_rule")
_USUAL_CLASSES = {"true", "false", "yes", "no", "positive", "negative"}


@dataclass(frozen=True)
class Wording:
    names: Mapping[str, str] = field(default_factory=dict)
    """The user's text for a column, a label or a metric. A key `column=label` names a label in that column alone."""
    terms: str = "standard"

    @staticmethod
    def from_options(names: Mapping[Any, Any] | None, terms: str | None) -> "Wording":
        if not isinstance(names, Mapping | None):
            raise SpecError(f"`names` takes a mapping from a name to its text, not a {type(names).__name__}", "names")
        texts = {shown(name): shown(text) for name, text in (names or {}).items()}
        return Wording(texts, one_of("terms", terms or "standard", TERMS))

    def phrase(self, text: str) -> str:
        """Put one of rocframe's own phrases in the field's terms."""
        for usual, term in TERMS[self.terms].items():
            text = re.sub(rf"\b{usual}(?!\w)", term, text)
        return text

    def prose(self, text: str, result: Result) -> str:
        """Put rocframe's own sentences in the field's terms, with the user's names for metrics.

        Columns are not renamed, because a column's name could be any word of a sentence.
        """
        named = {title: self.names[name] for name, title in result.titles.items() if name in self.names}
        words = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
        pieces = re.split(rf"(?<!\w)({words})(?!\w)", text) if named else [text]
        return "".join(named[piece] if i % 2 else self.phrase(piece) for i, piece in enumerate(pieces))

    def label(
        self, columns: Sequence[str | None], value: object, *, bare: bool = True, usual: Mapping[str, str] | None = None
    ) -> str:
        """Give the text for a value: the user's, or else the `usual` one, or else the value itself.

        `columns` are the names that the user may know its column by. A `bare` value needs none of them.
        """
        keys = _keys(columns, value, bare)
        return next((names[key] for names in (self.names, usual or {}) for key in keys if key in names), shown(value))

    def texts_for(self, label: str, result: Result) -> list[str]:
        """List the texts that a label may be shown as, in whichever column it stands."""
        named = [text for key, text in self.names.items() if label in (key, key.partition("=")[2])]
        return [*named, *filter(None, [result.baselines.get(label)])]

    def apply(self, result: Result) -> Result:
        if self == Wording() and not result.labels:
            return result
        titles = {name: self.phrase(title) for name, title in result.titles.items()}
        if "metric" in result.rows.columns:
            titles |= {name: self.names[name] for name in result.rows["metric"].unique() if name in self.names}
        if drawing := result.drawing:
            drawing = replace(drawing, x_label=self.phrase(drawing.x_label), y_label=self.phrase(drawing.y_label))
        model = partial(self.label, ["predictor"])
        if result.kind == "slices":
            named = [", ".join(map(self._condition, text.split(", "))) for text in result.rows["slice"]]
            result = replace(result, rows=result.rows.with_columns(slice=pl.Series(named, dtype=pl.String)))
        return replace(
            result,
            rows=self._relabelled(result.rows, result),
            more={name: self._relabelled(table, result) for name, table in result.more.items()},
            names=self.names,
            clinical=self.terms == "clinical",
            titles=titles,
            drawing=drawing,
            confidence=result.confidence and self.prose(result.confidence, result),
            baselines={model(name): self.names.get(name, title) for name, title in result.baselines.items()},
        )

    def _condition(self, text: str) -> str:
        """Put the user's names into a slice's condition on one column, such as region=north or 30≤age<40."""
        column, equals, value = text.partition("=")
        if equals:
            return f"{self.names.get(column, column)}={self.label([column], value, bare=False)}"
        pieces = re.split("([<≤≥])", text)
        at = 2 if "≤" in pieces else 0
        return "".join(self.names.get(piece, piece) if i == at else piece for i, piece in enumerate(pieces))

    def _relabelled(self, rows: pl.DataFrame, result: Result) -> pl.DataFrame:
        usual = {key: self.phrase(text) for key, text in result.labels.items()}
        # Two rules may have one title in a field's terms, as recall(0.9) and sensitivity(0.9) have.
        usual = usual if len(set(usual.values())) == len(usual) else dict(result.labels)
        for name, values, known_as, bare in _labelled_columns(rows, result):
            texts = pl.Series(
                [self.label(known_as, value, bare=bare, usual=usual) for value in values], dtype=pl.String
            )
            if texts.to_list() == [shown(value) for value in values]:
                continue
            if texts.is_duplicated().any():
                twice = texts.mode().min()
                raise SpecError(f"`names` gives two values of {known_as[0]!r} one text, {twice!r}", "names")
            rows = rows.with_columns(rows[name].replace_strict(values, texts, default=None))
        return rows


def keys_for(result: Result) -> set[str]:
    """Return all the keys of `names` that would name something in a result."""
    keys = {*map(result.name_of, result.rows.columns), *_MODELS, *_CLASSES}
    for _, values, known_as, bare in _labelled_columns(result.rows, result):
        keys.update(key for value in values for key in _keys(known_as, value, bare))
    if result.kind == "slices":
        keys.update(condition for text in result.rows["slice"].unique() for condition in text.split(", "))
    return keys


def _keys(columns: Sequence[str | None], value: object, bare: bool) -> list[str]:
    return [*(f"{column}={shown(value)}" for column in columns if column), *([shown(value)] if bare else [])]


def _labelled_columns(rows: pl.DataFrame, result: Result) -> Iterator[tuple[str, pl.Series, list[str | None], bool]]:
    """Yield each column of labels, its distinct values, the names that it is known by, and whether bare keys apply.

    A bare key, which has no `column=`, names a class. It names a model or a group only where their values are words
    that no class could be.
    """
    held = {
        name: rows[name].unique().drop_nulls()
        for name in (*result.groups, *_MODELS, *_CLASSES, *_RULES)
        if name in rows
    }
    held = {name: values for name, values in held.items() if name in result.groups or not values.dtype.is_float()}
    classes = {shown(label).lower() for name in held.keys() & set(_CLASSES) for label in held[name]} | _USUAL_CLASSES
    for name, values in held.items():
        texts = [shown(value).lower() for value in values]
        are_words = classes.isdisjoint(texts) and all(any(map(str.isalpha, text)) for text in texts)
        if name in _CLASSES:
            yield name, values, [name, "truth"], True
        elif name in _MODELS and not (result.sides and name != "score"):
            yield name, values, [name, "predictor"], True
        elif name in _MODELS:
            yield name, values, [name, "predictor", result.sides], are_words
        elif name in _RULES:
            yield name, values, ["rule"], True
        else:
            yield name, values, [result.name_of(name)], are_words
