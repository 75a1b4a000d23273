"""A call's keywords, and which of them have been used."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

from rocframe.errors import SpecError

LEVEL, RESAMPLES, SEED = 0.95, 2000, 0

DEFAULTS: dict[str, Any] = {
    "direction": "higher",
    "multiclass": "ovr",
    "missing": "raise",
    "abstentions": "wrong",
    "ties": "diagonal",
    "kind": "roc",
    "points": "all",
    "binning": "uniform",
    "smooth": False,
    "rules": ("youden",),
    "method": "auto",
    "adjust": "holm",
    "post_hoc": "wilcoxon",
    "failed": "raise",
    "alternative": "two_sided",
    "margin": 0.0,
    "depth": 1,
    "level": LEVEL,
    "resamples": RESAMPLES,
    "seed": SEED,
}
"""The keywords' defaults. Any other keyword's default is None. A test holds the public signatures to these."""


@dataclass(frozen=True)
class Shared:
    """What all analyses of a spec have in common, so that they see the same rows and labels. A Python call has none."""

    named: frozenset[str] = frozenset()
    """The columns that have a role somewhere, and so are no class's score."""
    text_labels: tuple[str, ...] = ()
    """The truth and the predictions, if any of them is text whose spelling is yet to be settled."""
    positives: tuple[str, ...] = ()
    abstain: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    """The columns in which a gap drops the row from every result."""
    case: tuple[str, ...] = ()
    """The columns that match rows across models in long form. A gap in one model's row drops the others' too."""
    repeats: tuple[str, ...] = ()
    """The columns that tell apart cross-validations of the same rows."""
    between: str | None = None
    """The column that names the models, in long form."""
    has_proxy: bool = False
    """Whether rows without a true label are to be expected, also by those analyses that leave them out."""
    failed: str = "raise"
    """What becomes of a run that has no value."""


class Keywords:
    """The keywords that a call is given. The call takes those that it uses, so nothing else has to know which apply.

    The call's `own` keywords must all be used. Those `inherited` from the top of a spec may be left for another call.
    """

    def __init__(
        self, own: Mapping[str, Any], inherited: Mapping[str, Any] | None = None, shared: Shared = Shared()
    ) -> None:
        self._own, self.shared = own, shared
        self._given = {key: value for key, value in {**(inherited or {}), **own}.items() if value is not None}
        self._taken: set[str] = set()
        self.reasons: dict[str, str] = {}
        """Why each keyword that was left does not apply."""

    def peek(self, key: str) -> Any:
        return self._given.get(key, DEFAULTS.get(key))

    def take(self, key: str) -> Any:
        self._taken.add(key)
        return self.peek(key)

    def with_values(self, **changes: Any) -> "Keywords":
        """Return a copy with some values changed. A keyword that is taken from the copy counts as taken here too."""
        changed = copy(self)
        changed._given = {key: value for key, value in (self._given | changes).items() if value is not None}
        return changed

    def has(self, key: str) -> bool:
        return key in self._given

    def is_own(self, key: str) -> bool:
        return self._own.get(key) is not None

    def leave(self, key: str, reason: str) -> None:
        """Declare that a keyword does not apply. From here on it has its default."""
        self.reasons[key] = reason
        if key in self._given and self.is_own(key):
            # Spelling out a default asks for nothing.
            if not _is_default(key, self._given[key]):
                raise SpecError(reason, key)
            self._taken.add(key)
        else:
            self._given.pop(key, None)

    def used(self, call: str) -> dict[str, Any]:
        """Return the keywords that were given and taken. Raise if one of the call's own keywords was never taken."""
        for key in self._given:
            if key not in self._taken and self.is_own(key):
                raise SpecError(f"`{key}` does not apply to {call}", key)
        return {key: value for key, value in self._given.items() if key in self._taken}


def _is_default(key: str, value: object) -> bool:
    return isinstance(value, str | int | float) and value == DEFAULTS.get(key)
