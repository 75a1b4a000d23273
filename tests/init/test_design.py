"""What `init` says of rows that must not be pooled, or counted once each, and of columns that only look like a role."""

import numpy as np
import polars as pl
import pytest

from rocframe._init.proposal import propose

RNG = np.random.default_rng(0)
Y = RNG.integers(0, 2, 200)
ROWS = pl.DataFrame({"label": Y, "score": 1 / (1 + np.exp(0.5 - Y - RNG.normal(size=200)))})
ROW, SCORE = pl.int_range(pl.len()), pl.col("score")
IS_ABOVE = (SCORE > 0.5).cast(int)


def twice(column, **ids):
    return pl.concat(ROWS.with_columns(pl.lit(name).alias(column), **ids) for name in "ab")


def split(first, second):
    return ROWS.with_columns(phase=pl.when(ROW < 80).then(pl.lit(first)).otherwise(pl.lit(second)))


CASES = {
    "a model's id": (twice("run_id"), "by: [run_id]"),
    "a model's id beside the case's": (twice("wflow_id", case_id=ROW), "by: [wflow_id]"),
    "named runs": (twice("run", id=ROW), "by: [run]"),
    "an index of all rows": (twice("net").with_row_index("index"), "by: [net]"),
    "shuffled files": (
        twice("net", file=pl.format("{}.png", ROW)).sample(fraction=1, shuffle=True, seed=0),
        "by: [net]",
    ),
    "validation and test": (split("val", "test"), "where: CHOOSE"),
    "few cases": (pl.concat([ROWS.head(8).with_columns(id=ROW)] * 12).with_columns(setting=ROW // 8), "by: [setting]"),
    "repeated folds": (pl.concat(ROWS.with_columns(id=ROW, fold=ROW % 5, run=i) for i in (1, 2)), "# by:"),
    "a holdout": (split("fit", "holdout"), "where: CHOOSE"),
    "counts": (
        pl.DataFrame({"actual": list("aabb"), "predicted": list("abab"), "n": [90, 10, 5, 95]}),
        "frequency: CHOOSE",
    ),
    "sampling weights": (ROWS.with_columns(sample_weight=1 + 19 * pl.col("label")), "weight: sample_weight"),
    "a submission": (ROWS.select("score", Survived=IS_ABOVE), "truth: CHOOSE"),
    "a search's settings": (ROWS.rename({"label": "param_fit_intercept"}), "truth: CHOOSE"),
    "the negative class's score": (ROWS.select("label", prob_0=1 - SCORE), "direction: CHOOSE"),
    "a confidence in percent": (ROWS.with_columns(pred=IS_ABOVE, score=50 + 100 * (SCORE - 0.5).abs()), "# score:"),
    "overall survival": (ROWS.select("score", ROW.alias("OS.time"), OS="label"), "time: OS.time"),
    "lifelines": (ROWS.select("score", T=ROW, E="label"), "horizon: CHOOSE"),
}


def lines(rows):
    return [str(line) for line in propose(rows.cast(pl.String), whole=True).lines]


@pytest.mark.parametrize(("rows", "wanted"), CASES.values(), ids=CASES)
def test_proposal(rows, wanted):
    assert any(line.startswith(wanted) for line in lines(rows))


def test_features_are_no_models_counts_splits_or_outcomes():
    features = {"site_id": ROW % 4, "duration": RNG.integers(20, 90, 200), "count": RNG.integers(0, 5, 200)}
    rows = ROWS.with_columns(**features, os=RNG.choice(["ios", "android"], 200), team=RNG.choice(["dev", "hr"], 200))
    assert [line.partition(":")[0] for line in lines(rows) if not line.startswith("#")] == ["truth", "score"]
