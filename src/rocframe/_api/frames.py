"""The type of the public functions' data: a result is as eager or as lazy as they are."""

from typing import TypeVar

import polars as pl

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)
