"""The roles that columns play. Python calls, specs and the engine all read this one table."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Role:
    key: str
    """The keyword or spec key that names its columns."""
    field: str
    """The field of `Problem` that holds them."""
    holds: Literal["outcomes", "scores", "amounts", "keys", "condition"]
    inner: str | None = None
    """The engine's name for the role's column, with {} for a position if there are several.

    Group columns have none here, since `key_names` names them.
    """
    required: bool = True
    """Whether a null in it is a missing value. Elsewhere a null is a value like any other."""
    optional_for_calls: bool = False
    """Whether only some calls support the role. Those calls must declare that they do."""


ROLES = (
    Role("truth", "truth", "outcomes", "truth"),
    Role("score", "scores", "scores", "s{}"),
    Role("prediction", "predictions", "outcomes", "q{}"),
    Role("proxy", "proxy", "outcomes", "proxy", optional_for_calls=True),
    Role("pair_on", "pair_on", "keys", "id{}", optional_for_calls=True),
    Role("weight", "weight", "amounts", "w"),
    Role("frequency", "frequency", "amounts", "f"),
    Role("time", "time", "amounts", "time"),
    Role("cluster", "cluster", "keys", "cluster", optional_for_calls=True),
    Role("choose_on", "choose_on", "condition", "choosing"),
    Role("over", "over", "keys", "over{}", required=False, optional_for_calls=True),
    Role("tasks", "by", "keys", required=False),
    Role("by", "by", "keys", required=False),
    Role("combine", "by", "keys", optional_for_calls=True),
    Role("between", "by", "keys", required=False, optional_for_calls=True),
    Role("folds", "parts", "keys", optional_for_calls=True),
)


def keys_of_roles(*holds: str) -> list[str]:
    return [role.key for role in ROLES if role.holds in holds]
