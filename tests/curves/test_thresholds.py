from fractions import Fraction

import polars as pl
import pytest
from oracle import FOUR, binary, cut_offs

import rocframe as rf

MERITS = {
    "youden": lambda tp, fp, P, N: tp / P - fp / N,
    "eer": lambda tp, fp, P, N: -abs(fp / N - (P - tp) / P),
    "f1": lambda tp, fp, P, N: 2 * tp / (tp + fp + P),
    "cost(3)": lambda tp, fp, P, N: -(3 * (P - tp) + fp),
    "cost(0.1)": lambda tp, fp, P, N: -((P - tp) / 10 + fp),
    "fpr(0.25)": lambda tp, fp, P, N: tp if fp / N <= Fraction(1, 4) else None,
    "recall(0.8)": lambda tp, fp, P, N: -fp if tp / P >= Fraction(4, 5) else None,
    "precision(0.7)": lambda tp, fp, P, N: tp if tp and tp / (tp + fp) >= Fraction(7, 10) else None,
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("scale", [None, 1, 0.1])
def test_against_every_cut_off(run, seed, scale):
    frame = binary(seed, levels=12).with_columns(pl.col("w") if scale else pl.lit(1).alias("w"))
    table = run(
        rf.thresholds,
        frame.with_columns(v=pl.col("w") * (scale or 1)),
        "y",
        "s",
        by="g",
        rules=list(MERITS),
        weight=scale and "v",
    )
    assert table.height == 3 * len(MERITS)
    for row in table.iter_rows(named=True):
        points = cut_offs(*frame.filter(g=row["g"]).select("y", "s", "w"))
        merits = {t: m for t, tp, fp in points if (m := MERITS[row["rule"]](tp, fp, *points[-1][1:])) is not None}
        best = [t for t, merit in merits.items() if merit == max(merits.values())]
        assert (row["threshold"], row["tied"]) == ((best[0], len(best)) if best else (None, None))


def test_the_stricter_of_tied_cut_offs(run):
    row = run(rf.thresholds, FOUR, "y", "s").row(0, named=True)
    assert [row[name] for name in ("threshold", "tied", "tp", "fp", "fn", "tn", "precision")] == [
        4,
        2,
        1,
        0,
        1,
        2,
        1,
    ]
    assert run(rf.thresholds, FOUR.with_columns(-pl.col("s")), "y", "s", direction="lower")["threshold"].item() == -4


def test_notes(run):
    reversed_ = run(rf.thresholds, FOUR, "y", "s", direction="lower", rules=["fpr(0)", "precision(0.9)"])
    assert reversed_["note"].to_list() == ["no row is called positive", "no threshold meets the rule"]
    assert run(rf.thresholds, FOUR.filter(y=0), "y", "s").select("threshold", "note").row(0) == (
        None,
        "no positive rows",
    )
