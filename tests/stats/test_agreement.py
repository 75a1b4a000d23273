"""Few rows, or rows in which two models agree, do not pass for certainty."""

import numpy as np
import polars as pl
import pytest
from oracle import binary

import rocframe as rf

AGREEING = pl.DataFrame({"y": [1] * 20 + [0] * 500, "a": [0.9] * 16 + [0.1] * 504, "w": 1.0}).with_columns(
    b="a", id=pl.row_index()
)


@pytest.mark.parametrize("design", [{"weight": "w"}, {"cluster": "id"}])
def test_agreement_in_a_class_has_about_the_interval_of_agresti_and_min(design):
    plain, other = (rf.compare(AGREEING, "y", ["a", "b"], metric="recall", **keys) for keys in ({}, design))
    assert plain["lower"].item() == pytest.approx(-1.96 / 22, abs=1e-4)
    assert other["lower"].item() == pytest.approx(plain["lower"].item(), abs=0.02)
    assert other["se"].item() == pytest.approx(1 / 20)


def test_a_small_class_counts_in_the_difference_of_a_mean_over_classes():
    rows = AGREEING.with_columns(b=pl.when(pl.col("id").is_between(100, 109)).then(0.9).otherwise("b"))
    # One more miss among the 20 positives would move the balanced accuracy by 1 / 40.
    assert rf.compare(rows, "y", ["a", "b"], metric="balanced_accuracy")["se"].item() == pytest.approx(1 / 40)
    long = rows.unpivot(["a", "b"], index=["id", "y"])
    paired = rf.compare(long, "y", "value", between="variable", pair_on="id", metric="balanced_accuracy")
    assert paired["se"].item() == pytest.approx(1 / 40)


def test_three_rows_do_not_show_a_model_to_be_better():
    rows = pl.DataFrame({"y": [1] * 3 + [0] * 50, "a": [0.9] * 3 + [0.1] * 50, "b": 0.1})
    assert rf.compare(rows, "y", ["a", "b"], metric="balanced_accuracy")["p_value"].item() > 0.05


@pytest.mark.parametrize(
    "keys",
    [{}, {"method": "bootstrap"}, {"metric": "eer"}, {"metric": "brier"}, {"folds": "g"}, {"cluster": "id"}],
)
def test_identical_models_may_still_differ_in_a_few_unseen_rows(keys):
    def tested(count):
        rows = binary(0, count).with_columns(t="s", id=pl.row_index())
        row = rf.compare(rows, "y", ["s", "t"], alternative="greater", margin=0.02, **keys).row(0, named=True)
        return row, rows["y"].value_counts()["count"].min()

    (small, events), (large, _) = tested(60), tested(3000)
    events = 60 if keys.get("metric") == "brier" else events
    assert (small["difference"], small["se"]) == (0, pytest.approx(2 / events))
    # The exact 95% bound for no event in m trials is about 3.7 / m.
    assert (small["lower"] < -3.7 / events, small["p_value"] > 0.05) == (True, True)
    assert (large["lower"] > -0.02, large["p_value"] < 0.05) == (True, True)


@pytest.mark.parametrize("rule", ["mean", "weighted_mean", "random_effects"])
def test_models_that_agree_in_all_parts_rest_on_the_rows_of_those_parts(rule):
    rows = AGREEING.with_columns(part=pl.col("id") % 4)
    # A meta-analysis pools four standard errors of 2 / 5. The other rules take all 20 events together.
    assert 2 / 20 <= rf.compare(rows, "y", ["a", "b"], combine={"part": rule})["se"].item() <= 2 / 5 / 4**0.5


@pytest.mark.parametrize("keys", [{"folds": "part"}, {"combine": {"part": "mean"}}])
def test_one_more_error_counts_in_a_mean_over_parts(keys):
    rows = AGREEING.with_columns(part=pl.col("id") % 4, c=pl.when(id=100).then(0.9).otherwise("a"))
    errors = rf.compare(rows, "y", ["a", "b", "c"], reference="a", metric=["balanced_accuracy", "accuracy"], **keys)
    assert errors["se"][:3].to_list() == pytest.approx([1 / 40, 1 / 40, 1 / 520], rel=0.01)


@pytest.mark.parametrize("metric", ["recall", "auc"])
def test_repeats_of_a_cross_validation_add_no_cases(metric):
    rows = AGREEING.with_columns(fold=pl.col("id") % 4)
    repeated = pl.concat(rows.with_columns(seed=seed) for seed in range(10))
    once = rf.compare(rows, "y", ["a", "b"], metric=metric, folds="fold")
    assert rf.compare(repeated, "y", ["a", "b"], metric=metric, folds=["seed", "fold"])["se"][0] == pytest.approx(
        once["se"][0]
    )


def test_centres_that_show_no_variance_count_in_a_meta_analysis():
    rng = np.random.default_rng(1)
    y, is_flat = rng.integers(0, 2, 1200), np.arange(1200) % 6 < 3
    old = rng.normal(size=1200) + 2 * y
    new, constant = old + ~is_flat * (0.03 * y + 0.02 * rng.normal(size=1200)), old * ~is_flat
    rows = pl.DataFrame({"y": y, "centre": np.arange(1200) % 6, "old": old, "new": new, "constant": constant})
    pooled, mean = ({"combine": {"centre": rule}} for rule in ("random_effects", "mean"))
    gains = [rf.compare(rows, "y", ["new", "old"], **keys)["difference"].item() for keys in (pooled, mean)]
    assert gains[0] == pytest.approx(gains[1], rel=0.25)
    area, parts = rf.auc(rows, "y", "constant", **pooled).select("value", "parts").row(0)
    assert (area, parts) == (pytest.approx(0.76, abs=0.03), 6)


def test_a_concordance_of_three_events_is_no_surer_than_three_in_three():
    rows = pl.DataFrame({"e": [1] * 3 + [0] * 100, "t": [1, 2, 3] + [9] * 100, "s": [200.0, 150, 98.5, *range(100)]})
    found = rf.metrics(rows, "e", "s", time="t", horizon=5, metrics="harrell_c", ci="auto")
    assert found["lower"].item() == pytest.approx(0.025 ** (1 / 3))


def test_a_balanced_accuracy_is_not_compared_between_groups_with_different_classes():
    rows = pl.DataFrame({"y": list("abc") * 20 + list("ab") * 20, "g": ["x"] * 60 + ["z"] * 40})
    tested = rf.compare(
        rows.with_columns(p=pl.col("y").replace("c", "a")), "y", prediction="p", between="g", metric="balanced_accuracy"
    )
    assert tested.select("difference", "note").row(0) == (None, "the averages would be over different classes")


def test_a_bootstrap_of_one_event_gives_no_test_and_no_interval():
    rows = pl.DataFrame({"y": [1] + [0] * 50, "a": [0.99, *np.arange(50) / 50], "b": [0.41, *np.arange(50) / 50]})
    tested = rf.compare(rows, "y", ["a", "b"], metric="eer")
    assert tested.select("lower", "p_value", "note").row(0) == (
        None,
        None,
        "a bootstrap test needs 4 rows of each class",
    )
    assert rf.metrics(rows, "y", "b", metrics="eer", ci="auto")["lower"].item() is None


@pytest.mark.parametrize("events", [2, 3, 5, 8])
def test_the_default_test_of_an_auc_holds_its_level_with_few_events(events):
    studies, size = 1000, events + 50
    rows = pl.DataFrame({"s": np.random.default_rng(events).normal(size=studies * size)}).with_columns(
        y=pl.row_index() % size < events, study=pl.row_index() // size
    )
    tests = rf.compare(rows, "y", "s", by="study", reference="random")
    assert (tests["p_value"] < 0.05).mean() < 0.075
    assert (tests["method"].unique().item(), tests["lower"].min(), tests["upper"].max()) == ("influence", -0.5, 0.5)


def test_averages_over_different_classes_are_not_compared():
    rows = pl.DataFrame({"y": list("aaaabbbbcc") * 9, "p": list("aaaabbbbab") * 9, "q": list("aaabbbbacc") * 9})
    labels = rows.select(
        pl.concat_list(pl.col(name) == "a", pl.col(name) == "c").cast(pl.List(pl.Int8)) for name in "ypq"
    )
    for frame, task in ((rows, None), (labels, "multilabel")):
        tests = rf.compare(frame, "y", prediction=["p", "q"], metric=["precision", "recall"], task=task)
        precision, recall = tests.filter(average="macro").select("difference", "p_value", "note").rows()
        assert precision == (None, None, "the averages would be over different classes")
        assert recall[1] is not None


@pytest.mark.parametrize("rule", ["weighted_mean", "random_effects"])
def test_a_tiny_centre_counts_for_no_more_than_its_weight(rule):
    rng = np.random.default_rng(1)
    y = rng.random(2000) < 0.4
    rows = pl.DataFrame({"y": y, "a": y ^ (rng.random(2000) < 0.1), "b": y ^ (rng.random(2000) < 0.2)})
    rows = rows.with_columns(centre=pl.row_index() % 5)
    tiny = pl.concat([rows.filter(pl.all_horizontal("y", "a", "b")).head(1), rows.filter(~pl.col("y")).head(9)])
    keys = {"prediction": ["a", "b"], "positive": True, "metric": "recall", "combine": {"centre": rule}}
    without, with_it = (
        rf.compare(frame, "y", **keys)["se"].item()
        for frame in (rows, rows.vstack(tiny.with_columns(centre=pl.lit(5, rows["centre"].dtype))))
    )
    assert with_it == pytest.approx(without, rel=0.2)


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_a_rare_class_does_not_undo_the_test_of_an_average(method):
    rng, y = np.random.default_rng(1), np.r_[np.repeat(np.arange(9), 100), [9] * 3]
    scores = {name: rng.normal(size=(len(y), 10)) + shift * np.eye(10)[y] for name, shift in (("p", 2.2), ("q", 1.2))}
    rows = pl.DataFrame({"y": y} | {f"{name}_{i}": table[:, i] for name, table in scores.items() for i in range(10)})
    draws = {"resamples": 200} if method == "bootstrap" else {}
    tested = rf.compare(rows, "y", ["p_{class}", "q_{class}"], method=method, **draws).filter(average="macro")
    assert tested["se"].item() < 0.03


def test_a_concordance_needs_no_row_that_outlasts_the_horizon():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=400)
    rows = pl.DataFrame(
        {"t": rng.exponential(np.exp(-risk)), "e": 1, "a": risk, "b": risk + 1.5 * rng.normal(size=400)}
    )
    keys = {"time": "t", "horizon": 1000}
    assert rf.compare(rows, "e", ["a", "b"], metric="harrell_c", **keys)["p_value"].item() < 0.001
    few = rf.metrics(rows.head(20), "e", "a", metrics="harrell_c", ci="auto", **keys)
    assert few["upper"].item() - few["lower"].item() < 0.45
