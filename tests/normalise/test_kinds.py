"""A new kind of task states its weights and its unit, and the intervals and the partitions then honour them."""

from dataclasses import dataclass

import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._normalise import describe
from rocframe._problem.kinds import Binary, Estimated

ROWS = binary(0, 600, 50).with_columns(w=1 + 2 * pl.col("y"))
pytestmark = pytest.mark.usefixtures("here")


@dataclass(frozen=True, kw_only=True)
class Oversampled(Binary):
    @property
    def weight(self):
        return 1.0 + 2.0 * pl.col("y")


@dataclass(frozen=True, kw_only=True)
class Balanced(Binary):
    @property
    def weight(self):
        return Estimated(("y",), 1 / pl.col("size"), -pl.col("influence") / pl.col("size"), pl.lit(None, pl.String))


def as_kind(monkeypatch, kind):
    monkeypatch.setattr(describe, "_self_evident", lambda classes, dtype: kind(positive="1", inferred=True))


@pytest.mark.parametrize("keys", [{}, {"ci": "auto"}, {"ci": "bootstrap", "resamples": 50}])
def test_its_weights_count_as_the_users_do(monkeypatch, keys):
    keys = keys | {"metrics": ["auc", "precision", "brier"], "by": "g"}
    wanted = rf.metrics(ROWS, "y", "s", weight="w", **keys).drop("weighted_by")
    as_kind(monkeypatch, Oversampled)
    assert_frame_equal(rf.metrics(ROWS, "y", "s", **keys), wanted)


def test_methods_for_plain_counts_are_refused(monkeypatch):
    as_kind(monkeypatch, Oversampled)
    with pytest.raises(rf.SpecError, match="'wilson' is not valid with `weight`"):
        rf.metrics(ROWS, "y", "s", metrics="recall", ci="wilson")


def test_partitions_use_weights_of_single_rows_and_estimate_those_of_all(monkeypatch):
    ROWS.write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", "score": "s", "metrics": "average_precision"}
    wanted = rf.apply(spec | {"weight": "w"})["metrics"]["value"].item()
    as_kind(monkeypatch, Oversampled)
    assert rf.apply(spec, memory="1MB")["metrics"]["value"].item() == pytest.approx(wanted)
    as_kind(monkeypatch, Balanced)
    # With balanced classes, accuracy is balanced accuracy, and has its variance.
    balanced = rf.apply(spec | {"metrics": "accuracy", "ci": "auto"}, memory="1MB")["metrics"]
    monkeypatch.undo()
    wanted = rf.metrics(ROWS, "y", "s", metrics="balanced_accuracy", ci="auto")
    assert balanced.select("value", "se").row(0) == pytest.approx(wanted.select("value", "se").row(0))
