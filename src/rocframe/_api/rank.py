"""Models ranked over many data sets."""

from typing import Any, Literal

from rocframe._core.columns import Finder, IntoColumn
from rocframe._core.options import one_of, several, share
from rocframe._core.problem import Columns
from rocframe._core.ranks import Ranks
from rocframe._core.source import Source
from rocframe._stats.inference import LEVEL
from rocframe.errors import DataError, SpecError


def rank(
    data: Any,
    value: IntoColumn,
    *,
    between: IntoColumn,
    over: Columns,
    better: Literal["higher", "lower"] = "higher",
    level: float = LEVEL,
) -> Ranks:
    """Rank the models in `between` on each data set in `over`, and test the ranks. This collects.

    >>> df = pl.DataFrame({"set": [1, 1, 2, 2], "model": ["a", "b", "a", "b"], "auc": [0.7, 0.8, 0.6, 0.9]})
    >>> df.roc.rank("auc", between="model", over="set").ranks.rows()
    [('b', 1.0), ('a', 2.0)]
    """
    from rocframe._stats.ranks import rank_tables, value_matrix

    source = Source.of(data)
    find = Finder(source.schema)
    models, sets = find.any("between", between), [find.any("over", column) for column in several(over)]
    if not sets:
        raise SpecError("`over` needs the column that names the data set", "over")
    if models.name == "mean_rank":
        raise DataError("the `between` column 'mean_rank' is named like a result column; rename it", "between")
    lower = one_of("better", better, ("higher", "lower")) == "lower"
    names, values = value_matrix(source.frame, find.numbers("value", value), models, sets)
    return Ranks(*rank_tables(names, values, lower, share("level", level)))
