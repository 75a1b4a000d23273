"""Cut-offs that are listed, or chosen by rules, on the scored rows or on others."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal
from sklearn.metrics import roc_curve

import rocframe as rf

RATES = ["sensitivity", "specificity", "ppv"]
TRAIN = pl.col("w") == 1
RATINGS = pl.Enum(["no", "perhaps", "likely", "yes"])


def youden(y, s):
    fpr, tpr, cuts = roc_curve(y, s, drop_intermediate=False)
    return cuts[np.argmax((tpr - fpr).round(12))]


def counts(rows, score, cut):
    y, called = rows["y"] == 1, rows[score] >= cut
    return (y & called).sum(), (~y & called).sum(), (y & ~called).sum(), (~y & ~called).sum()


def test_a_list_is_each_cut_off_in_turn(run):
    frame, cuts = binary(0, 300, 50), {"s": ["youden", 0.4], "t": [0.6]}
    options = {"metrics": ["auc", *RATES], "by": "g", "ci": "wilson"}
    table = run(rf.metrics, frame, "y", ["s", "t"], threshold=cuts, baselines="zero_r", **options)
    assert table.filter(g=0, metric="ppv").select("predictor", "rule").rows() == [
        ("s", "youden"),
        ("s", "0.4"),
        ("t", "0.6"),
        ("zero_r", None),
    ]
    assert table.filter(metric="auc")["rule"].to_list() == [None] * 9
    for (group, score, rule), own in table.drop_nulls("rule").group_by("g", "predictor", "rule"):
        rows = frame.filter(g=group)
        cut = youden(rows["y"], rows[score]) if rule == "youden" else float(rule)
        alone = rf.metrics(rows, "y", score, metrics=RATES, threshold=cut, ci="wilson")
        assert_frame_equal(own.select("value", "lower", "upper"), alone.select("value", "lower", "upper"))
        assert own.select("threshold", "tp", "fp", "fn", "tn").unique().rows() == [(cut, *counts(rows, score, cut))]
        assert own["note"].is_not_null().all() == (rule == "youden")


def test_one_number_adds_only_its_cut_off():
    frame = binary(0)
    table = rf.metrics(frame, "y", "s", metrics=["auc", "f1"], threshold=0.4, direction="lower")
    assert table.drop("cut_off").columns == rf.auc(frame, "y", "s").columns
    assert table["cut_off"].to_list() == [None, "≤ 0.4"]


def test_other_rows_choose(run):
    frame = binary(1, 400, 10**6).remove(TRAIN, g=2)
    options = {"by": "g", "choose_on": TRAIN}
    table = run(rf.metrics, frame, "y", "s", metrics=["auc", *RATES], threshold="youden", ci="auto", **options)
    points = run(rf.thresholds, frame, "y", "s", **options)
    matrices = run(rf.confusion, frame, "y", "s", threshold="youden", **options)
    for group in (0, 1):
        train, test = frame.filter(TRAIN, g=group), frame.filter(~TRAIN, g=group)
        cut = youden(train["y"], train["s"])
        alone = rf.metrics(test, "y", "s", metrics=["auc", *RATES], threshold=cut, ci="auto")
        assert_frame_equal(table.filter(g=group).select(alone.columns).drop("cut_off"), alone.drop("cut_off"))
        assert points.select("threshold", "tp", "fp", "fn", "tn").row(group) == (cut, *counts(test, "s", cut))
        assert tuple(matrices.filter(g=group)["count"].gather([3, 1, 2, 0])) == counts(test, "s", cut)
    why = "`choose_on` has no row in this group; see `choose_by`"
    assert table.filter(g=2, metric="ppv").select("value", "threshold", "tp", "note").row(0) == (None, None, None, why)
    assert points.select("threshold", "tp", "note").row(2) == (None, None, why)
    assert matrices.filter(g=2)["count"].null_count() == 4


def test_the_scored_rows_never_move_the_choice():
    frame = binary(2, 200, 100)
    turned = frame.with_columns(s=pl.when(TRAIN).then("s").otherwise(1 - pl.col("s")))
    first, second = (rf.thresholds(rows, "y", "s", choose_on=TRAIN) for rows in (frame, turned))
    assert first["threshold"].item() == second["threshold"].item()
    assert first["tpr"].item() != second["tpr"].item()


def test_each_fold_chooses_its_own():
    frame = binary(3, 300, 100)
    options = {"metrics": "recall", "threshold": "youden", "choose_on": TRAIN}
    folds, mean = rf.metrics(frame, "y", "s", by="g", **options), rf.metrics(frame, "y", "s", folds="g", **options)
    assert mean.select("value", "tp").row(0) == pytest.approx((folds["value"].mean(), folds["tp"].sum()))
    assert mean.select("threshold", "cut_off").row(0) == (None, "≥ each fold's own")


@pytest.mark.parametrize(("rule", "alike"), [("sensitivity(0.9)", "recall(0.9)"), ("specificity(0.9)", "fpr(0.1)")])
def test_clinical_rules(rule, alike):
    table = rf.thresholds(binary(0, 200, 10**6), "y", "s", rules=[rule, alike])
    assert table.drop("rule").n_unique() == 1


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32])
@pytest.mark.parametrize("scale", [1, -1e-7, 12345])
def test_a_printed_cut_off_has_the_fewest_digits_that_give_its_row(scale, dtype, direction):
    frame = binary(0, 3000, 10**9, groups=30).with_columns((pl.col("s") * scale).cast(dtype))
    options = {"direction": direction, "metrics": "recall"}
    table = rf.metrics(frame, "y", "s", threshold="sensitivity(0.6)", by="g", **options)
    for group, text, exact, tp, fp in table.select("g", "cut_off", "threshold", "tp", "fp").iter_rows():
        scores, (side, number) = frame.filter(g=group)["s"].to_numpy(), text.split()
        assert side == ("≥" if direction == "higher" else "≤")

        def called(cut, scores=scores):
            cut = scores.dtype.type(cut)
            return (scores >= cut if direction == "higher" else scores <= cut).sum()

        assert called(float(number)) == tp + fp
        digits = len(np.format_float_scientific(abs(float(number)), trim="-").split("e")[0].replace(".", ""))
        step = 10 ** (np.floor(np.log10(abs(exact))) + 2 - digits)
        assert digits == 1 or all(called(side(exact / step) * step) != tp + fp for side in (np.floor, np.ceil))


def test_a_measured_cut_off_is_printed_as_it_is():
    frame = pl.DataFrame({"y": [0, 0, 1, 1], "s": [0.1, 0.19, 0.22, 0.5]})
    assert rf.metrics(frame, "y", "s", metrics="recall", threshold="youden")["cut_off"].item() == "≥ 0.22"


def test_the_choice_is_repeated_in_each_draw():
    frame, rng = binary(4, 150, 10**6), np.random.default_rng(0)
    y, s = frame["y"].to_numpy(), frame["s"].to_numpy()
    drawn = []
    for rows in rng.integers(0, len(y), (1500, len(y))):
        cut = youden(y[rows], s[rows])
        drawn.append((cut, (s[rows][y[rows] == 1] >= cut).mean()))
    # Youden's rule searches, so each tail is 0.6 times that of the level.
    wanted = np.quantile(drawn, [0.06, 0.94], axis=0)
    point = rf.thresholds(frame, "y", "s", ci="bootstrap", level=0.8)
    assert point.select("lower", "upper").row(0) == pytest.approx(wanted[:, 0], abs=0.03)
    assert point.select("tpr_lower", "tpr_upper").row(0) == pytest.approx(wanted[:, 1], abs=0.02)
    rate = rf.metrics(frame, "y", "s", metrics="recall", threshold="youden", ci="auto", level=0.8)
    assert rate.select("lower", "upper").row(0) == pytest.approx(point.select("tpr_lower", "tpr_upper").row(0))


def test_a_best_cut_off_next_to_the_last_positive_has_no_interval():
    frame = pl.DataFrame({"y": [0] * 30 + [1, 0] + [1] * 30, "s": range(62)})
    point = rf.thresholds(frame, "y", "s", ci="bootstrap", resamples=50).row(0, named=True)
    assert point["lower"] is None
    assert "fewer than 4 rows" in point["note"]
    assert point["tpr_lower"] < 0.9


@pytest.mark.parametrize("ci", ["auto", "bootstrap"])
def test_a_rule_does_not_narrow_the_rate_that_it_holds(ci):
    frame, options = binary(0, 300, 10**6), {"ci": ci, "resamples": 300}
    assert rf.metrics(frame, "y", "s", metrics="recall", threshold="recall(0.9)", **options)["lower"].item() < 0.87
    assert rf.thresholds(frame, "y", "s", rules="recall(0.9)", **options)["tpr_lower"].item() < 0.87


def test_comparisons_at_chosen_cut_offs():
    frame = binary(5, 300, 100)
    cuts = {name: youden(frame.filter(TRAIN)["y"], frame.filter(TRAIN)[name]) for name in "st"}
    options = {"truth": "y", "score": ["s", "t"], "metric": "recall", "method": "auto"}
    held_out = rf.compare(frame, **options, threshold="youden", choose_on=TRAIN)
    given = rf.compare(frame.filter(~TRAIN), **options, threshold=cuts)
    assert_frame_equal(held_out.select(given.columns), given)
    untested = rf.compare(frame, **options, threshold="youden")
    assert untested.select("method", "p_value").row(0) == ("none", None)
    assert "`choose_on`" in untested["note"].item()


def test_subgroups_on_several_scores():
    frame = binary(0, 200)
    table = rf.compare(frame, "y", ["s", "t"], between="g", adjust="bonferroni")
    for score in "st":
        alone = rf.compare(frame, "y", score, between="g").drop("p_adjusted")
        assert_frame_equal(table.filter(score=score).select(alone.columns), alone)
    assert table["p_adjusted"].to_list() == pytest.approx((6 * table["p_value"]).clip(0, 1))


def test_ratings(run):
    numbers = binary(0, 200, 4).with_columns(s=(4 * pl.col("s")).floor().cast(pl.Int64))
    rated = numbers.with_columns(s=pl.lit(RATINGS.categories).gather("s").cast(RATINGS))
    assert_frame_equal(run(rf.curves, rated, "y", "s"), rf.curves(numbers, "y", "s"))
    table = run(rf.metrics, rated, "y", "s", metrics="recall", threshold=["likely", "youden"])
    wanted = rf.metrics(numbers, "y", "s", metrics="recall", threshold=[2, "youden"])
    assert_frame_equal(table.drop("rule", "cut_off"), wanted.drop("rule", "cut_off"))
    assert table["cut_off"].to_list() == [f"≥ {RATINGS.categories[int(place)]}" for place in table["threshold"]]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"threshold": []}, "needs a number or a rule"),
        ({"threshold": "yuoden"}, "did you mean 'youden'"),
        ({"threshold": [0.5, 0.5]}, "twice"),
        ({"threshold": [None]}, "not None"),
        ({"threshold": 0.5, "choose_on": TRAIN}, "only where `threshold` names a rule"),
        ({"threshold": "youden", "choose_on": "g"}, "takes a condition"),
        ({"threshold": "youden", "choose_on": pl.when(TRAIN).then(True)}, "a missing value"),
        ({"score": "r", "threshold": "likley"}, "did you mean 'likely'"),
        ({"score": "r", "metrics": "recall"}, "give `threshold`, such as 'yes'"),
        ({"score": "r", "metrics": "brier"}, "not ratings"),
        ({"score": pl.col("r").cast(pl.String)}, "cast it to an Enum"),
    ],
)
def test_refused(keywords, message):
    with pytest.raises(rf.RocframeError, match=message):
        rf.metrics(binary(0).with_columns(r=pl.lit("no", RATINGS)), "y", **{"score": "s"} | keywords)


def test_a_cut_off_among_the_last_few_rows_has_no_interval():
    frame = binary(0, 150, 10**6)
    table = rf.thresholds(frame, "y", "s", rules=["sensitivity(0.99)", "sensitivity(0.8)"], ci="auto", resamples=99)
    assert table["lower"].is_null().to_list() == [True, False]
    assert "fewer than 4 rows" in table["note"][0]
    assert table["tpr_lower"][0] < 0.95 < table["tpr"][0]


def test_no_count_has_a_sign():
    table = rf.metrics(binary(0), "y", "s", metrics="recall", threshold=[0])
    assert not np.signbit(table.select("fn", "tn").to_numpy()).any()


def test_an_ordered_categorical_is_a_rating():
    frame = binary(0, 100, 4).with_columns(s=pl.lit(RATINGS.categories).gather((4 * pl.col("s")).cast(pl.Int64)))
    table = frame.to_pandas().astype({"s": pd.CategoricalDtype(RATINGS.categories.to_list(), ordered=True)})
    assert_frame_equal(rf.thresholds(table, "y", "s"), rf.thresholds(frame.cast({"s": RATINGS}), "y", "s"))
    assert rf.thresholds(table, "y", "s")["cut_off"].item()[2:] in RATINGS.categories
