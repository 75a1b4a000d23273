"""Where the rows are, and when work on them runs."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import polars as pl

from rocframe._engine import trace
from rocframe._engine.foreign import as_frame
from rocframe._engine.memory import Memory
from rocframe._problem.nested import path_columns

Step = Callable[[pl.LazyFrame], pl.LazyFrame]

_SMALL = 400_000
"""Up to this many values, the streaming engine takes longer to start than to work."""
_FEW_PASSES = pl.QueryOptFlags.none(
    predicate_pushdown=True, projection_pushdown=True, comm_subplan_elim=True, simplify_expression=True
)
"""On so few values, the optimizer's other passes take longer than they save.

Without `simplify_expression`, a filter by a constant fails on a frame that is long enough to be split among threads.
"""


def all_at_once(
    rows: pl.LazyFrame, function: Callable[[pl.DataFrame], pl.DataFrame], schema: pl.Schema
) -> pl.LazyFrame:
    """Apply a function to all rows and columns together, whatever a later step selects from its result."""
    return rows.map_batches(
        function, schema=schema, predicate_pushdown=False, projection_pushdown=False, slice_pushdown=False
    )


def _texts_in(arguments: Iterable[object]) -> Iterator[str]:
    for argument in arguments:
        if isinstance(argument, str):
            yield argument
        elif isinstance(argument, Mapping):
            yield from _texts_in([*argument, *argument.values()])
        elif isinstance(argument, list | tuple):
            yield from _texts_in(argument)


class Source:
    """A frame in this process. An eager source runs each shared stage at once, and keeps it for reuse."""

    split = False
    """Whether `map` hands its step the rows in several parts."""

    def __init__(self, frame: pl.LazyFrame, *, eager: bool, height: int | None = None, small: bool = False) -> None:
        self.frame, self.eager, self.height = frame, eager, height
        self.small = small or (height is not None and height * len(self.schema) <= _SMALL)
        self.remember = Memory()

    @cached_property
    def schema(self) -> pl.Schema:
        return self.frame.collect_schema()

    @staticmethod
    def of(data: object, arguments: Iterable[object] | None = None, ordered: Iterable[object] = ()) -> "Source":
        """Make a source from any table that a call accepts.

        `arguments` are the call's arguments that may name columns. Without them, every column is wanted. The columns
        named in `ordered` keep the order of their categories.
        """
        arguments = None if arguments is None else list(arguments)
        frame = data if isinstance(data, pl.DataFrame | pl.LazyFrame) else as_frame(data, arguments, ordered)
        if arguments and any(dtype.is_nested() for dtype in frame.collect_schema().values()):
            paths = path_columns(frame.lazy(), list(_texts_in(arguments)))
            frame = frame.with_columns(value.alias(name) for name, value in paths.items())
        if isinstance(frame, pl.LazyFrame):
            return Source(frame, eager=False)
        return Source(frame.lazy(), eager=True, height=frame.height)

    def collect(self, *frames: pl.LazyFrame, whole: bool = False) -> list[pl.DataFrame]:
        """Run plans. With `whole`, the columns that a plan only passes on are not cut into pieces.

        NumPy can then read them without a copy. That suits plans that treat each row alone, and have no join.
        """
        trace.plans(*frames)
        if not self.small:
            return pl.collect_all(frames, engine="in-memory" if whole else "auto")
        return pl.collect_all(frames, engine="in-memory", optimizations=_FEW_PASSES)

    def hold(self, frame: pl.LazyFrame, *, whole: bool = False) -> pl.LazyFrame:
        """Mark a stage that several plans read, so that it is computed once.

        Set `whole` for a stage that reads only tables of totals, which are too small to be worth streaming.
        """
        return self.collect(frame, whole=whole)[0].lazy() if self.eager else frame.cache()

    def map(self, step: Step) -> pl.LazyFrame:
        """Apply a step to the rows. If the rows come in parts, stack the step's results for the parts."""
        return step(self.frame)

    def column(self, name: str) -> pl.Expr:
        """Select a column by its position, since `pl.col` reads names such as "*" and "^a$" as patterns."""
        return pl.nth(self.schema.names().index(name))

    def distinct(self, values: pl.Expr) -> pl.Series:
        return self.map(lambda rows: rows.select(value=values).unique()).unique().collect().to_series()

    def distinct_texts(self, name: str) -> pl.Series:
        return self.remember(("distinct", name), lambda: self.distinct(self.column(name).cast(pl.String)))

    def then_keep(self, step: Step, *, whole: bool = False) -> "Source":
        """Apply a step that treats each row alone, and keep its result as a new source that can be read many times."""
        frame = step(self.frame)
        return Source.of(self.collect(frame, whole=whole)[0]) if self.eager else Source(frame.cache(), eager=False)

    def then(self, step: Step) -> "Source":
        """Apply a step that treats each row alone, without keeping its result. This suits rows that are read once."""
        return Source(step(self.frame), eager=self.eager, small=self.small)

    def numbered(self) -> "Source":
        """Add the column `row`, a number that no two rows share."""
        return self.then(lambda rows: rows.with_row_index("row").cast({"row": pl.Int64}))

    def apart(self, part: pl.Expr, count: int) -> list["Source"]:
        """Split the rows into `count` sources by the value of `part`, which counts from 0."""
        rows = self.collect(self.frame)[0]
        found = rows.with_columns(part.alias("\0part")).partition_by("\0part", as_dict=True, include_key=False)
        return [Source.of(found[(i,)]) for i in range(count)]

    def gathered(self, keys: Sequence[str]) -> "Source":
        """Return the same rows, arranged so that rows that agree in `keys` are in the same part."""
        return self

    def followed_by(self, other: "Source") -> "Source":
        return self.then(lambda rows: pl.concat([rows, other.frame]))
