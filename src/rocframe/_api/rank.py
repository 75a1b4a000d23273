"""Models ranked over many data sets."""

from typing import Any

from rocframe._analyses.rank import Rank
from rocframe._engine.source import Source
from rocframe._normalise.runs import Failed
from rocframe._outputs.upgrade import with_missing_folds
from rocframe._problem.columns import IntoColumn
from rocframe._problem.keywords import LEVEL, Keywords
from rocframe._problem.labels import Label
from rocframe._problem.problem import Columns, Direction
from rocframe._problem.result import PostHoc, Ranks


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
    folds: Columns | None = None,
    failed: Failed = "raise",
) -> Ranks:
    """Rank the models on each data set, and test whether their mean ranks differ.

    The result holds the mean ranks in `ranks`, Friedman's test in `overall`, and the tests of pairs in `pairs`. A
    LazyFrame is collected.

    Args:
        data: A table with one value for each model and data set, such as a result of `metrics`.
        value: The column to rank by.
        between: The column that names the model.
        over: The columns that name the data set.
        better: "higher" or "lower". It is needed unless the name of `value`, or a `metric` column, is a metric.
        level: The confidence level of the critical difference.
        reference: The model that each other one is tested against. By default, all pairs are tested.
        post_hoc: The test of each pair: "wilcoxon", on the values, or "z", on the mean ranks.
        folds: The columns of folds and repeats, if there is a value for each. Their mean is ranked.
        failed: What to do if a run has no value: "raise" an error, "drop" that data set, or rank that model "last".

    >>> df = pl.DataFrame({"set": [1, 1, 2, 2], "model": ["a", "b", "a", "b"], "auc": [0.7, 0.8, 0.6, 0.9]})
    >>> df.roc.rank("auc", between="model", over="set").ranks.rows()
    [('b', 1.0), ('a', 2.0)]
    """
    keywords = Keywords({key: given for key, given in locals().items() if key != "data"})
    source = Source.of(data, [value, between, over, folds, "metric", "missing_folds", "note"]).then(with_missing_folds)
    return Rank.build(source.schema, keywords).ranks(source)
