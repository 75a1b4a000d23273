"""Checks on the values of keywords, worded for Python callers and spec authors alike."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import Any, TypeVar

from rocframe.errors import SpecError

T = TypeVar("T")
_SHOWN = 12

# By spelling alone, "tpr" would be taken for "fpr".
_ALSO_KNOWN_AS = {
    "tpr": "recall",
    **dict.fromkeys(["auroc", "roc_auc"], "auc"),
    **dict.fromkeys(["ap", "auprc", "pr_auc"], "average_precision"),
    "ppv": "precision",
    "tnr": "specificity",
    "c_statistic": "auc",
}


def listing(values: Iterable[object], most: int = _SHOWN) -> str:
    """List the first few values, for a message."""
    shown = [str(value) for value in values]
    shown = [text if text.isprintable() and text == text.strip() != "" else repr(text) for text in shown]
    return ", ".join(text[:60] for text in shown[:most]) + (", ..." if len(shown) > most else "")


def series(words: Sequence[str]) -> str:
    """Join all the words, as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def hint(name: object, known: Iterable[str], most: int = _SHOWN) -> str:
    """Suggest the nearest known name, or else list the first few."""
    names = {candidate.lower(): candidate for candidate in known}
    if (meant := _ALSO_KNOWN_AS.get(str(name).lower())) in names:
        return f"did you mean {meant!r}?"
    if close := get_close_matches(str(name).lower()[:100], names, n=1):
        return f"did you mean {names[close[0]]!r}?"
    return f"choose from {listing(names.values(), most)}"


def one_of(key: str, value: T, known: Collection[str], noun: str = "") -> T:
    if not isinstance(value, str) or value not in known:
        raise SpecError(f"unknown {noun or key} {value!r}; {hint(value, known, len(known))}", key)
    return value


def several(value: Any) -> list[Any]:
    """Turn the value of a keyword that takes one value or several into a list."""
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def distinct(key: str, values: Sequence[str]) -> None:
    """Raise if a keyword names the same value twice."""
    seen: set[str] = set()
    for value in values:
        if value in seen:
            raise SpecError(f"`{key}` names {value!r} twice", key)
        seen.add(value)


def whole_number(key: str, value: Any, low: int, high: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not low <= value <= high:
        raise SpecError(f"`{key}` must be a whole number from {low:,} to {high:,}, not {value!r}", key)
    return int(value)


def true_or_false(key: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise SpecError(f"`{key}` is True or False, not {value!r}", key)
    return value


def share(key: str, value: object) -> float:
    if not isinstance(value, float) or not 0 < value < 1:
        raise SpecError(f"`{key}` must lie between 0 and 1, not {value!r}", key)
    return value
