"""The public functions' data: a result is as eager or as lazy as they are."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import polars as pl

from rocframe._problem.columns import FOR_ARRAYS
from rocframe.errors import DataError

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
F = TypeVar("F", bound=Callable[..., Any])


def of_tables(function: F) -> F:
    """Meet scikit-learn's call, with two arrays, before Python finds an argument missing."""

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        first = arguments[0] if arguments else None
        if isinstance(first, list | tuple) or (hasattr(first, "__array__") and not hasattr(first, "columns")):
            raise DataError(f"expected a table, not a {type(first).__name__}; {FOR_ARRAYS}")
        return function(*arguments, **keywords)

    return cast(F, checked)
