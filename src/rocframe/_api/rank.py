"""Models ranked over many data sets."""

from typing import Any

from rocframe._analyses.rank import Rank
from rocframe._engine.source import Source
from rocframe._problem.columns import IntoColumn
from rocframe._problem.keywords import LEVEL, Keywords
from rocframe._problem.labels import Label
from rocframe._problem.problem import Columns, Direction
from rocframe._problem.ranks import PostHoc, Ranks


def rank(
    data: Any,
    value: IntoColumn,
    *,
    between: IntoColumn,
    over: Columns,
    better: Direction | None = None,
    level: float = LEVEL,
    reference: Label | None = None,
    post_hoc: PostHoc = "wilcoxon",
) -> Ranks:
    """Rank the models in `between` on each data set in `over`, and test the ranks. This collects.

    Args:
        data: A Polars DataFrame or LazyFrame, a pandas or Arrow table, or a mapping from names to arrays. A column is a
            name or an expression.
        value: The column to rank by.
        between: The column that names the model, or the subgroups to compare.
        over: The columns that name the data set.
        better: "higher" or "lower". By default as the table's `metric` column has it, or else "higher".
        level: The confidence level.
        reference: The model or baseline that each other one is compared with. By default, all pairs are.
        post_hoc: The test of each pair: "wilcoxon", on the values, or "z", on the mean ranks.

    >>> df = pl.DataFrame({"set": [1, 1, 2, 2], "model": ["a", "b", "a", "b"], "auc": [0.7, 0.8, 0.6, 0.9]})
    >>> df.roc.rank("auc", between="model", over="set").ranks.rows()
    [('b', 1.0), ('a', 2.0)]
    """
    keywords = Keywords({key: given for key, given in locals().items() if key != "data"})
    source = Source.of(data, [value, between, over, "metric", "note"])
    return Rank.build(source.schema, keywords).ranks(source)
