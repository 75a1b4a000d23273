"""Censored outcomes, against slow textbook estimators, R's answers, and the two-class results."""

from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._metrics.table import is_smooth

EVERY = [entry.example for entry in METRICS.values() if entry.input != "regression"]
OF_TIMES = [entry.example for entry in METRICS.values() if entry.input == "time"]
OF_TWO_CLASSES = [text for text in EVERY if text not in OF_TIMES]
HORIZON = 6
AT = {"time": "time", "horizon": HORIZON}
pytestmark = pytest.mark.usefixtures("here")


def cohort(seed=0, rows=150, competing=True):
    """Times, and scores too, tie often. Follow-up of some rows ends exactly at the horizon."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=rows)
    ends = np.ceil([rng.uniform(0, 14, rows), rng.exponential(9 * np.exp(-risk)), rng.exponential(25, rows)])
    ends = ends if competing else ends[:2]
    scores = {
        name: (1 / (1 + np.exp(0.3 - risk - noise * rng.normal(size=rows)))).round(2).clip(0.01, 0.99)
        for name, noise in (("s", 0.3), ("t", 1))
    }
    others = {"w": rng.integers(1, 4, rows), "g": np.arange(rows) % 2, "site": rng.integers(0, 25, rows)}
    return pl.DataFrame({"time": ends.min(axis=0), "status": ends.argmin(axis=0), **scores, **others})


def censoring_factors(rows):
    time, status, w = (rows[name].to_numpy() for name in ("time", "status", "w"))

    def uncensored_before(t):
        lost = [(w[(time == c) & (status == 0)].sum(), w[time > c].sum()) for c in np.unique(time[time < t])]
        return np.prod([later / (count + later) for count, later in lost])

    known = (status != 0) | (time >= HORIZON)
    return known / np.array([uncensored_before(min(t, HORIZON)) for t in time])


def concordance(rows, weighted):
    time, status, score, w = (rows[name].to_numpy() for name in ("time", "status", "s", "w"))
    factor, concordant, pairs = censoring_factors(rows) if weighted else np.ones(len(w)), 0, 0
    for i in np.flatnonzero((status == 1) & (time <= HORIZON)):
        later = (time > time[i]) | ((time == time[i]) & (status == 0))
        weights = w[i] * factor[i] * w * (later * factor[i] + (status == 2) * (time <= time[i]) * factor)
        concordant += (weights * ((score < score[i]) + (score == score[i]) / 2)).sum()
        pairs += weights.sum()
    return concordant / pairs


def with_outcome(rows):
    return rows.with_columns(y=((pl.col("status") == 1) & (pl.col("time") <= HORIZON)).cast(int))


def test_every_metric_is_that_of_the_weighted_rows(run):
    rows = cohort()
    parts = [part.with_columns(ipcw=pl.col("w") * censoring_factors(part)) for part in rows.partition_by("g")]
    keys = {
        "metrics": [text for text in OF_TWO_CLASSES if text not in ("oe_ratio", "selection_rate", "mean_score")],
        "by": "g",
        "baselines": ["zero_r", "random"],
    }
    found = run(rf.metrics, rows, "status", "s", weight="w", **keys, **AT)
    wanted = rf.metrics(with_outcome(pl.concat(parts)), "y", "s", weight="ipcw", **keys)
    assert found["value"].count() > 0.8 * found.height
    assert_frame_equal(found.select("g", "metric", "value"), wanted.select("g", "metric", "value"), rel_tol=1e-7)
    assert found["n"].unique().to_list() == [75]
    of_all = run(rf.metrics, rows, "status", "s", metrics=["selection_rate", "mean_score"], **AT)["value"]
    assert of_all.to_list() == pytest.approx([(rows["s"] >= 0.5).mean(), rows["s"].mean()])


@pytest.mark.parametrize("competing", [False, True])
def test_concordance_and_expected_events_by_their_definitions(competing):
    rows = cohort(1, competing=competing)
    table = rf.metrics(rows, "status", "s", metrics=[*OF_TIMES, "oe_ratio"], by="g", weight="w", **AT)
    for part, values in zip(rows.partition_by("g"), table.partition_by("g"), strict=True):
        observed = (with_outcome(part)["y"] * part["w"] * censoring_factors(part)).sum()
        wanted = [concordance(part, False), concordance(part, True), observed / (part["s"] * part["w"]).sum()]
        assert values["value"].to_list() == pytest.approx(wanted, rel=1e-12)
    turned = rf.metrics(
        rows.with_columns(-pl.col("s")), "status", "s", metrics=OF_TIMES, direction="lower", by="g", weight="w", **AT
    )
    assert_frame_equal(turned, table.filter(pl.col("metric") != "oe_ratio"))


@pytest.mark.parametrize(
    ("name", "horizon", "models"), [("gbsg", 1826.25, ["basic", "pgr"]), ("mgus2", 120.5, ["basic", "full"])]
)
def test_the_answers_of_r(reference, expected, name, horizon, models):
    call = partial(rf.metrics, pl.read_csv(reference / f"tables/{name}.csv"), "event", time="time", horizon=horizon)
    cases = {(*case.split("/")[2:], quantity): x for (case, quantity), x in expected.items() if case.startswith(name)}
    assert len(cases) > 25
    for case, wanted in cases.items():
        *subject, quantity = case
        if len(subject) < 2:
            metric, _, threshold = quantity.partition(">=")
            row = call((subject or models)[0], metrics=metric, threshold=float(threshold) if threshold else None)
            found = row["value"]
        elif "-" in subject[0]:
            found = rf.compare(*call.args, models[::-1], metric=subject[1], **call.keywords)[quantity]
        else:
            found = call(subject[0], metrics=subject[1], ci="auto")[quantity]
        assert found.item() == pytest.approx(wanted, rel=0.01 if quantity == "se" else 1e-7), case


SMOOTH = [text for text in OF_TWO_CLASSES if is_smooth(choose_metric(text))]
CALLS = {
    "values": partial(rf.metrics, metrics=OF_TWO_CLASSES, baselines=["zero_r", "random", "oracle"], by="g"),
    "influence": partial(rf.metrics, metrics=SMOOTH, ci="influence"),
    "bootstrap": partial(rf.metrics, metrics=["auc", "oe_ratio", "f1"], ci="bootstrap", resamples=30),
    "folds": partial(rf.metrics, metrics=["auc", "recall"], folds="g", ci="auto"),
    "paired": partial(rf.compare, metric=["auc", "brier"], method="influence"),
    "cut-offs": partial(rf.thresholds, rules=["youden", "sensitivity(0.8)"]),
    "confusion": rf.confusion,
    "slices": partial(rf.slices, over="g", metric="brier"),
    **{kind: partial(rf.curves, kind=kind) for kind in ("roc", "pr", "decision", "distribution")},
    "smooth": partial(rf.curves, kind="calibration", smooth=True, ci="auto"),
}


@pytest.mark.parametrize("name", CALLS)
def test_with_no_censoring_results_are_the_two_class_ones(name):
    rows = with_outcome(cohort(2, 300).filter((pl.col("status") != 0) | (pl.col("time") >= HORIZON)))
    found = CALLS[name](rows, "status", ["s", "t"], **AT)
    assert found["horizon"].unique().to_list() == [HORIZON]
    assert_frame_equal(found.drop("horizon"), CALLS[name](rows, "y", ["s", "t"]), rel_tol=1e-6)


@pytest.mark.parametrize("name", [name for name in CALLS if name != "bootstrap"])
def test_row_order_and_counts_of_rows_do_not_matter(name):
    rows = cohort(3)
    repeated = rows[np.repeat(np.arange(rows.height), rows["w"])].sample(fraction=1, shuffle=True, seed=0)
    call = partial(CALLS[name], truth="status", score=["s", "t"], **AT)
    assert_frame_equal(call(rows, frequency="w"), call(repeated), rel_tol=1e-6)


@pytest.mark.parametrize("unit", ["row", "site"])
def test_the_standard_error_follows_the_weights_of_each_unit(unit):
    """Each unit's influence is found by moving its weight, and estimating everything again."""
    rows, step = cohort(4, 80).with_row_index("row"), 1e-5
    metrics = ["brier", "oe_ratio", "f1", "calibration_slope", "auc", *OF_TIMES]
    call = partial(rf.metrics, truth="status", score="s", metrics=metrics, weight="w", **AT)
    moved = rows.join(rows.select(moved=unit).unique(), how="cross").join(pl.DataFrame({"sign": [1, -1]}), how="cross")
    moved = moved.with_columns(pl.col("w") * (1 + step * pl.col("sign") * (pl.col(unit) == pl.col("moved"))))
    slopes = (
        call(moved, by=["moved", "sign"])
        .group_by("metric", "moved")
        .agg(u=(pl.col("sign") * pl.col("value")).sum() / 2 / step)
    )
    errors = dict(slopes.group_by("metric").agg(((pl.col("u") ** 2).sum() * pl.len() / (pl.len() - 1)).sqrt()).rows())
    for metric, se in call(rows, ci="auto", cluster=unit).select("metric", "se").rows():
        # The AUC takes a degree of freedom from each class.
        assert se == pytest.approx(errors[metric], rel=0.02 if metric == "auc" else 1e-4), metric


def test_draws_estimate_the_weights_again():
    rows = cohort(5, 500)
    call = partial(
        rf.metrics, truth="status", score="s", metrics=["prevalence", "oe_ratio", "uno_c"], time="time", horizon=11
    )
    drawn, by_formula = call(rows, ci="bootstrap", resamples=1500), call(rows, ci="auto")
    assert drawn["se"].to_list() == pytest.approx(by_formula["se"].to_list(), rel=0.06)
    assert_frame_equal(call(rows.reverse(), ci="bootstrap", resamples=20), call(rows, ci="bootstrap", resamples=20))


def test_a_baseline_has_a_concordance_to_be_tested_against():
    values = rf.metrics(cohort(), "status", "s", metrics="uno_c", baselines=["zero_r", "oracle"], ci="auto", **AT)
    assert values["value"][1:].to_list() == [0.5, 1.0]
    test = rf.compare(cohort(), "status", "s", metric="uno_c", reference="zero_r", **AT)
    assert test.select("difference", "se").row(0) == pytest.approx((values["value"][0] - 0.5, values["se"][0]))


def test_each_horizon_has_its_own_column_and_result():
    rows = cohort().rename({"s": "risk_6", "t": "risk_2.5"})
    table = rf.auc(rows.to_pandas(), "status", "risk_{horizon}", time="time", horizon=[6, 2.5], by="g")
    assert table.select("g", "horizon", "predictor").rows() == [(g, h, "risk") for g in (0, 1) for h in (2.5, 6)]
    alone = rf.auc(rows, "status", "risk_2.5", time="time", horizon=2.5, by="g")
    assert table.filter(horizon=2.5)["value"].to_list() == alone["value"].to_list()
    with pytest.raises(rf.DataError, match="no column 'risk_7'"):
        rf.auc(rows, "status", "risk_{horizon}", time="time", horizon=[6, 7])


def test_follow_up_may_end_at_the_horizon_but_not_before():
    ended = pl.col("time") > 6 - pl.col("g")
    rows = cohort().with_columns(
        pl.when(ended).then(0).otherwise("status").alias("status"), time=pl.col("time").clip(0, 6 - pl.col("g"))
    )
    with pytest.warns(rf.errors.RocframeWarning, match="Follow-up ends before the horizon 6 in 1 of 2 groups"):
        table = rf.metrics(
            rows, "status", "s", metrics=["auc", "recall", "oe_ratio", "harrell_c"], by="g", ci="auto", **AT
        )
        tests = rf.compare(rows, "status", ["s", "t"], by="g", **AT)
    whole = rf.metrics(cohort().filter(g=0), "status", "s", metrics=["auc", "recall", "oe_ratio", "harrell_c"], **AT)
    assert table.filter(g=0)["value"].to_list() == pytest.approx(whole["value"].to_list())
    assert table.filter(g=1).select("value", "note").unique().rows() == [(None, "follow-up ends before the horizon")]
    assert tests["note"].to_list() == [None, "follow-up ends before the horizon"]


@pytest.mark.parametrize("score", [1 - pl.col("s"), 0.9 + pl.col("w") / 100])
def test_chances_of_survival_are_noticed(score):
    rows = cohort(0, 300).with_columns(s=score)
    with pytest.warns(rf.errors.RocframeWarning, match="More like a chance of survival than a risk: s;"):
        rf.metrics(rows, "status", ["s", "t"], metrics="brier", time="time", horizon=2)


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({"time": pl.col("time") - 2}, {}, "column 'time' has a negative time in"),
        ({"status": pl.col("status") + 1}, {}, "holds 1, 2, 3, but not the `censored` label '0'"),
        ({"status": pl.col("status") * 2}, {}, "but not the `positive` label '1'"),
        ({}, {"censored": 2}, "name the label of the event in `positive`"),
        ({}, {"positive": 0}, "both `positive` and `censored`"),
        ({}, {"horizon": None}, "`time` needs `horizon`"),
        ({}, {"horizon": [6, -1]}, "numbers above 0"),
        ({}, {"time": None}, "`horizon` applies to a censored outcome"),
        ({}, {"time": "s"}, "both `score` and `time`"),
        ({}, {"time": None, "horizon": None, "metrics": "uno_c"}, "needs `time` and `horizon`"),
        ({}, {"ci": "delong"}, "'delong' takes each row to count as it is"),
        ({}, {"ci": "wilson", "metrics": "recall"}, "not valid with `time`"),
        ({}, {"ci": "wald", "metrics": "calibration_slope"}, "not valid with `time`"),
    ],
)
def test_refusals(change, keys, message):
    with pytest.raises(rf.errors.RocframeError, match=message):
        rf.metrics(cohort().with_columns(**change), "status", "s", **AT | keys)


SPEC = {"version": 1, "inputs": "p.csv", "truth": "status", "score": ["s", "t"], "time": "time", "horizon": [3, 6]}


@pytest.mark.parametrize("keys", [{"by": "g"}, {"cluster": "site", "weight": "w"}])
def test_partitions_give_what_memory_gives(keys):
    cohort(6, 5000).write_csv("p.csv")
    spec = SPEC | keys | {"horizon": 6, "metrics": ["auc", "oe_ratio", "recall"], "ci": "auto", "compare": {}}
    whole, split = rf.apply(spec), rf.apply(spec, memory="2MB")
    for name in ("metrics", "compare"):
        assert_frame_equal(split[name], whole[name], rel_tol=1e-9)
    with pytest.raises(rf.SpecError, match="uno_c needs all rows at once"):
        rf.apply(spec | {"metrics": "uno_c"}, memory="2MB")


def test_the_report_counts_the_outcomes_and_names_the_estimators():
    words = pl.col("status").replace_strict({0: "alive", 1: "relapse", 2: "dead"})
    cohort().with_columns(words).write_csv("p.csv")
    rules = [{"metric": "auc", "min": 0.99, "where": {"horizon": 6}}]
    outputs = [{"show": "report", "path": "r.md"}]
    tables = rf.apply(SPEC | {"censored": "alive", "positive": "relapse", "require": rules, "outputs": outputs})
    assert tables["require"].select("horizon", "passed").rows() == [(6, False)] * 2
    text, early = Path("r.md").read_text(), cohort().filter(pl.col("time") <= 6)
    events, competing = (early.filter(status=status).height for status in (1, 2))
    lost = early.filter(pl.col("time") < 6, status=0).height
    counts = [events, competing, lost, 150 - events - competing - lost]
    assert " | ".join(f"{count} ({count / 150:.1%})" for count in counts) in " ".join(text.split())
    for phrase in ("on 150 rows.", "The horizons were 3 and 6.", "Kaplan-Meier", "independent of risk"):
        assert phrase in text


@pytest.mark.parametrize(
    ("names", "change", "wanted"),
    [
        ({}, {}, ["truth: status", "time: time", "horizon: CHOOSE"]),
        ({"time": "os_months"}, {"status": pl.col("status") + 1}, ["time: os_months", "censored: CHOOSE"]),
        ({"status": "censored"}, {"status": pl.col("status") == 0}, ["truth: censored", "censored: CHOOSE"]),
    ],
)
def test_init_asks_for_the_horizon(command, names, change, wanted):
    cohort().select("time", "status", risk="s").with_columns(**change).rename(names).write_csv("p.csv")
    spec = command("init", "p.csv").stdout
    assert all(f"\n{line}" in spec for line in [*wanted, "score: [risk]"])
    if "censored: CHOOSE" not in spec:
        Path("spec.yaml").write_text(spec.replace("horizon: CHOOSE", "horizon: 6"))
        assert command("apply", "spec.yaml").exit_code == 0


def test_a_float32_time_can_equal_the_horizon():
    rows = pl.DataFrame({"e": [1, 1, 1, 0, 0, 0], "t": [0.1, 0.3, 0.3, 0.5, 0.7, 0.7], "s": [9, 2, 8, 3, 1, 4]})
    options = {"time": "t", "horizon": [0.3, 0.7], "metrics": ["prevalence", "auc"]}
    table = rf.metrics(rows.cast({"t": pl.Float32}), "e", "s", **options)
    assert table.equals(rf.metrics(rows, "e", "s", **options))
    assert table["value"][0] == 0.5


def test_a_group_that_ends_before_the_horizon_has_no_counts_and_names_the_cause():
    rows = pl.DataFrame({"e": [1, 0, 1, 0], "t": [1, 2, 1, 9], "s": [0.9, 0.1] * 2, "g": list("aabb")})
    counts = rf.confusion(rows, "e", "s", time="t", horizon=5, by="g")
    assert (counts.filter(g="a")["count"].count(), counts.filter(g="b")["count"].sum()) == (0, 2)
    combined = rf.metrics(rows, "e", "s", time="t", horizon=5, metrics=["auc", "support"], combine={"g": "mean"})
    assert set(combined["note"]) == {"1 of 2 parts of g have a value: follow-up ends before the horizon"}


def test_pairs_that_are_counted_in_chunks_give_the_same_index(monkeypatch):
    rng = np.random.default_rng(0)
    columns = {"t": 40, "e": 3, "s": 200, "g": 3, "w": 5}
    rows = pl.DataFrame({name: rng.integers(0, count, 900) for name, count in columns.items()})
    keys = {"time": "t", "horizon": 30, "by": "g", "weight": "w", "metrics": ["harrell_c", "uno_c"], "ci": "auto"}
    whole = rf.metrics(rows, "e", "s", **keys)
    monkeypatch.setattr("rocframe._metrics.pairs._BITS_IN_CACHE", 3)
    monkeypatch.setattr("rocframe._engine.accelerator.chunks._CHUNK", 50)
    assert whole["lower"].count() == 6
    assert_frame_equal(rf.metrics(rows, "e", "s", **keys), whole, rel_tol=1e-10)
