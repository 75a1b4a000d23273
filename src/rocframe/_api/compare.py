"""Tests of whether predictors differ."""

from typing import cast

from rocframe._analyses.analysis import evaluate
from rocframe._analyses.compare import Compare
from rocframe._api.frames import Frame
from rocframe._api.parameters import documented
from rocframe._core.columns import IntoColumn
from rocframe._core.keywords import LEVEL, RESAMPLES, SEED
from rocframe._core.labels import Label
from rocframe._core.problem import Classes, Columns, Directions, Missing, Positive, Score
from rocframe._core.tasks import Strategy
from rocframe._metrics.labelling import Threshold


@documented
def compare(
    data: Frame,
    truth: IntoColumn,
    score: Score | None = None,
    *,
    method: str = "delong",
    metric: str = "auc",
    prediction: Columns | None = None,
    threshold: Threshold | None = None,
    choose_on: IntoColumn | None = None,
    reference: Label | None = None,
    alternative: str = "two_sided",
    margin: float = 0.0,
    between: IntoColumn | None = None,
    pair_on: Columns | None = None,
    adjust: str = "holm",
    test_fraction: float | None = None,
    positive: Positive | None = None,
    classes: Classes | None = None,
    by: Columns | None = None,
    tasks: Columns | None = None,
    weight: IntoColumn | None = None,
    frequency: IntoColumn | None = None,
    folds: Columns | None = None,
    direction: Directions = "higher",
    multiclass: Strategy = "ovr",
    missing: Missing = "raise",
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = SEED,
    stratify: bool | None = None,
    cluster: IntoColumn | None = None,
) -> Frame:
    """Tests of all pairs of predictors, or of each against `reference`, per group.

    Competing columns are paired by row. Models named by the column `between` are paired by `pair_on`, or
    else unpaired. `difference` is predictor minus reference. "auto" takes the test that suits the metric and the
    design. The tests of one group are the family that `adjust` allows for.

    >>> df = pl.DataFrame({"y": [0, 0, 1, 1], "a": [1, 3, 2, 4], "b": [1, 3, 2, 4]})
    >>> df.roc.compare("y", ["a", "b"]).select("difference", "p_value").rows()
    [(0.0, 1.0)]
    """
    return cast(Frame, evaluate(Compare, **locals()))
