"""A cut-off: the side of a threshold on which a score calls a row positive."""

from collections.abc import Iterable
from dataclasses import dataclass

from rocframe._problem.options import series

OWN_ROWS = "the cut-off was chosen on these rows, which flatters it"


@dataclass(frozen=True)
class CutOff:
    score: str
    lower: bool
    value: float | None = None
    """The threshold, or None if a rule chooses it."""
    rule: str | None = None
    ratings: tuple[str, ...] = ()
    """The names of the score's values, if it is a rating."""

    @property
    def sign(self) -> str:
        return "≤" if self.lower else "≥"

    @property
    def name(self) -> str:
        """The cut-off's rule, or its value as it was given."""
        if self.value is None:
            return str(self.rule)
        return self.ratings[int(self.value)] if self.ratings else repr(float(self.value)).removesuffix(".0")

    @property
    def text(self) -> str:
        return f"{self.sign} the cut-off by {self.rule}" if self.rule else f"{self.sign} {self.name}"


def called_positive(cut_offs: Iterable[tuple[str, str]]) -> str:
    """Put pairs of a score and its cut-off's text in words, as in "a score of at most 0.3"."""
    by_score: dict[str, list[str]] = {}
    for score, text in dict.fromkeys(cut_offs):
        by_score.setdefault(score, []).append(text.replace("≥", "at least", 1).replace("≤", "at most", 1))
    scores: dict[str, list[str]] = {}
    for score, words in by_score.items():
        scores.setdefault(" or ".join(words), []).append(score)
    if len(scores) == 1:
        return f"a score of {next(iter(scores))}"
    return "a score of " + ", and ".join(f"{words} for {series(names)}" for words, names in scores.items())
