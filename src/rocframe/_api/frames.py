"""The type of the public functions' data, and a check on it. A result is lazy if the data are lazy."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import polars as pl

from rocframe._problem.columns import FOR_ARRAYS
from rocframe.errors import DataError

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
F = TypeVar("F", bound=Callable[..., Any])


def refuse_bare_arrays(function: F) -> F:
    """Decorate a public function to explain that it takes a table, if it is called with arrays as in scikit-learn.

    The check comes first, since Python would otherwise only report a missing argument.
    """

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        first = arguments[0] if arguments else None
        if isinstance(first, list | tuple) or (hasattr(first, "__array__") and not hasattr(first, "columns")):
            raise DataError(f"expected a table, not a {type(first).__name__}; {FOR_ARRAYS}")
        return function(*arguments, **keywords)

    return cast(F, checked)
