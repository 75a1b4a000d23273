"""Values that are combined over centres, imputations, readers and users."""

import numpy as np
import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import rocframe as rf

pytestmark = pytest.mark.filterwarnings("ignore::rocframe.errors.RocframeWarning")
CENTRES, RUBIN, READERS = {"centre": "random_effects"}, {"imputation": "rubin"}, {"reader": "readers"}


@pytest.fixture(scope="module")
def heart(reference):
    return pl.read_csv(reference / "tables/heart.csv")


@pytest.fixture(scope="module")
def vandyke(reference):
    return pl.read_csv(reference / "tables/vandyke.csv")


def in_parts(column, count, rows=600, seed=0):
    """The parts differ in size, and in how far the scores are moved."""
    part = (np.random.default_rng(100 + seed).random(rows) ** 1.5 * count).astype(int)
    return binary(seed, rows, 500).select("y", "t", s=pl.col("s") ** (1 + pl.Series(part % 3)), **{column: part})


@pytest.mark.parametrize("metric", ["auc", "calibration_slope"])
@pytest.mark.parametrize(("case", "combine"), [("centres", CENTRES), ("imputations", RUBIN)])
def test_equal_to_metafor_and_mice(run, heart, expected, metric, case, combine):
    rows = heart.filter(imputation=1) if case == "centres" else heart
    found = run(rf.metrics, rows, "disease", "full", metrics=metric, combine=combine, ci="auto").row(0, named=True)
    wanted = {name: value for (own, name), value in expected.items() if own == f"heart/{case}/full/{metric}"}
    assert len(wanted) >= 3
    assert {name: found[name] for name in wanted} == pytest.approx(wanted, abs=1e-4)
    assert (found["parts"], found["n"]) == (3 if case == "centres" else 5, heart.height / 5)


def test_readers_equal_to_mrmcaov(vandyke, expected):
    wanted = {name: value for (case, name), value in expected.items() if case == "vandyke/readers"}
    areas = rf.auc(vandyke, "truth", "rating", by="treatment", combine=READERS, cluster="case", ci="auto")
    assert areas["value"].to_list() == pytest.approx([wanted["auc_1"], wanted["auc_2"]])
    assert areas["n"].to_list() == [114, 114]
    test = rf.compare(vandyke, "truth", "rating", between="treatment", combine=READERS, pair_on="case")
    wide = vandyke.pivot("treatment", index=["reader", "case", "truth"], values="rating")
    for table in (test, rf.compare(wide, "truth", ["1", "2"], combine=READERS, cluster="case")):
        assert table.select("difference", "se", "df", "p_value").row(0) == pytest.approx(
            [wanted[name] for name in ("difference_1-2", "se", "df", "p_value")]
        )


def test_the_readers_mean_curve_has_their_mean_area(run, vandyke, expected):
    curve = run(rf.curves, vandyke.filter(treatment=1), "truth", "rating", combine=READERS)
    assert sk.auc(curve["fpr"], curve["tpr"]) == pytest.approx(expected["vandyke/readers", "auc_1"])


def test_imputations_within_centres(heart):
    """Rubin's rules give each centre a value and a variance, from which the meta-analysis starts."""
    each = rf.auc(heart, "disease", "full", by="centre", combine=RUBIN, ci="auto")
    both = rf.auc(heart, "disease", "full", combine=RUBIN | CENTRES, ci="auto").row(0, named=True)
    p, se = each["value"].to_numpy(), each["se"].to_numpy()
    centre = np.average(np.log(p / (1 - p)), weights=1 / ((se / (p * (1 - p))) ** 2 + both["tau2"]))
    assert (both["value"], both["n"], both["parts"]) == pytest.approx((1 / (1 + np.exp(-centre)), heart.height / 5, 3))


def test_two_centres_get_a_null_that_says_why():
    found = rf.auc(in_parts("centre", 2), "y", "s", combine=CENTRES, ci="auto").row(0, named=True)
    assert (found["value"], found["lower"], found["i2"]) == (None, None, None)
    assert "needs 3 parts" in found["note"]


def test_centres_that_agree_by_chance_keep_the_uncertainty_of_their_rows():
    one = binary(0, 200, 500)
    rows = pl.concat(one.with_columns(centre=centre) for centre in range(4))
    combined, pooled = (rf.auc(rows, "y", "s", ci="auto", **more) for more in ({"combine": CENTRES}, {}))
    assert combined.select("lower", "upper").row(0) == pytest.approx(pooled.select("lower", "upper").row(0), abs=2e-3)


def test_a_centre_without_a_miss_is_not_left_out():
    rows = in_parts("centre", 4).with_columns(s=pl.when(pl.col("centre") == 3).then("y").otherwise("t"))
    found = rf.metrics(rows, "y", "s", metrics=["recall", "auc"], combine=CENTRES, ci="auto")
    assert found["parts"].to_list() == [4, 4]
    assert (found["lower"] < found["value"]).all()


def test_users_are_the_sample(run):
    rows = in_parts("user", 60)
    scored = [user for user in rows.partition_by("user") if user["y"].n_unique() == 2]
    s, t = (np.array([sk.roc_auc_score(user["y"], user[name]) for user in scored]) for name in "st")
    found = run(rf.auc, rows, "y", "s", combine={"user": "mean"}, ci="auto").row(0, named=True)
    interval = stats.ttest_1samp(s, 0).confidence_interval()
    assert [found[name] for name in ("value", "lower", "upper")] == pytest.approx([s.mean(), *interval])
    assert (found["parts"], found["n"]) == (len(s), rows.height)
    assert f"{len(s)} of {rows['user'].n_unique()} parts of user have a value" in found["note"]
    test, wanted = run(rf.compare, rows, "y", ["s", "t"], combine={"user": "mean"}), stats.ttest_rel(s, t)
    assert test.select("statistic", "p_value", "df", "lower", "upper").row(0) == pytest.approx(
        [wanted.statistic, wanted.pvalue, wanted.df, *wanted.confidence_interval()]
    )
    weighted = run(rf.auc, rows, "y", "s", combine={"user": "weighted_mean"})["value"].item()
    assert weighted == pytest.approx(np.average(s, weights=[user.height for user in scored]))


def test_short_queries_and_those_of_one_class(run):
    lists = {"short": [0, 1], "no hit": [0, 0, 0, 0], "all hits": [1, 1, 1, 1], "mixed": [1, 0, 0, 1]}
    rows = pl.DataFrame(
        [(query, hit, -place) for query, hits in lists.items() for place, hit in enumerate(hits)],
        schema=["query", "y", "s"],
        orient="row",
    )
    metrics = ["precision_at_top(3)", "recall_at_top(3)", "average_precision", "auc"]
    found = run(rf.metrics, rows, "y", "s", metrics=metrics, combine={"query": "mean"})
    assert found["parts"].to_list() == [4, 3, 3, 2]
    assert found["value"].to_list() == pytest.approx(
        [(1 / 3 + 0 + 1 + 1 / 3) / 4, (1 + 3 / 4 + 1 / 2) / 3, (1 / 2 + 1 + 3 / 4) / 3, (0 + 1 / 2) / 2]
    )


def test_folds_are_one_more_rule():
    rows = in_parts("fold", 5)
    for call, score in ((rf.metrics, "s"), (rf.compare, ["s", "t"]), (rf.curves, "s")):
        assert_frame_equal(call(rows, "y", score, combine={"fold": "folds"}), call(rows, "y", score, folds="fold"))


@pytest.mark.parametrize("rule", ["mean", "weighted_mean", "random_effects", "rubin"])
def test_a_group_gives_what_it_would_alone_in_any_order(rule):
    groups = [in_parts("part", 4 + i, seed=i).with_columns(g=i, w=1 + pl.col("t")) for i in range(2)]
    options = {"combine": {"part": rule}, "weight": "w", "by": "g", "threshold": [0.3, "youden"], "baselines": "zero_r"}
    options |= {"metrics": ["auc", "recall", "brier", "support"], "ci": "auto"}
    if rule in ("random_effects", "rubin"):
        options["threshold"] = [0.3, 0.5]
    together = rf.metrics(pl.concat(groups).sample(fraction=1, shuffle=True, seed=0), "y", "s", **options)
    assert_frame_equal(together, pl.concat(rf.metrics(rows, "y", "s", **options) for rows in groups))
    assert together.filter(~pl.col("baseline"), pl.col("metric") != "support")["lower"].null_count() == 0


def test_censored_outcomes_in_centres():
    rows = pl.read_csv("examples/data/prognosis.csv").with_columns(centre=pl.row_index() % 4)
    options = {"time": "years", "horizon": [3, 5], "censored": "censored", "positive": "relapse", "ci": "auto"}
    each = rf.auc(rows, "status", "full_{horizon}", by="centre", **options)
    mean = rf.auc(rows, "status", "full_{horizon}", combine={"centre": "mean"}, **options)
    assert mean["value"].to_list() == pytest.approx([each.filter(horizon=h)["value"].mean() for h in (3, 5)])


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        (rf.auc, {"combine": {"part": "median"}}, "unknown rule 'median'"),
        (rf.auc, {"combine": "part"}, "maps the names of columns to rules"),
        (rf.auc, {"combine": {"part": "mean"}, "ci": "delong"}, "`ci` must be 'auto'"),
        (rf.auc, {"combine": {"part": "mean"}, "ci": "auto", "cluster": "t"}, "the parts are the sample"),
        (rf.auc, {"combine": {"part": "readers"}, "ci": "auto"}, "names each case"),
        (rf.auc, {"combine": {"part": "mean"}, "by": "part"}, "part"),
        (rf.curves, {"combine": {"part": "rubin"}}, "rubin"),
        (rf.curves, {"combine": {"part": "mean"}, "kind": "pr"}, "pr"),
    ],
)
def test_refused(call, options, message):
    with pytest.raises(rf.RocframeError, match=message):
        call(in_parts("part", 4), "y", "s", **options)


def test_a_stored_table_prints_the_same(heart, tmp_path):
    table = rf.metrics(heart, "disease", "full", metrics=["auc", "oe_ratio"], combine=RUBIN | CENTRES, ci="auto")
    table.write_csv(tmp_path / "t.csv")
    text = rf.table(pl.read_csv(tmp_path / "t.csv"))
    assert text == rf.table(table)
    assert all(words in text for words in ("Prediction interval", "I²", "Hartung", "imputation by Rubin's rules"))


def test_a_part_weighs_the_rows_that_its_value_is_of():
    rows = pl.DataFrame({"c": [0] * 100 + [1] * 100, "s": [0.9] * 100 + [0.1] * 100, "w": 2})
    rows = rows.with_columns(y=pl.when(pl.row_index() < 110).then(pl.row_index() % 2))
    for truth, weight in (("y", None), ("y", "w"), (None, None)):
        found = rf.metrics(rows, truth, "s", metrics="mean_score", weight=weight, combine={"c": "weighted_mean"})
        assert found["value"].item() == pytest.approx(0.5)


@pytest.mark.parametrize("call", [rf.auc, rf.compare])
def test_centres_share_no_cluster(call):
    rows = binary(0, 600, 100).with_columns(patient=pl.int_range(pl.len()).over("g") // 2)
    options = {"combine": {"g": "random_effects"}} | ({"ci": "auto"} if call is rf.auc else {})
    with pytest.raises(rf.DataError, match=r"patient 0 has rows in more than one g.*\[g, patient\]"):
        call(rows, "y", ["s", "t"], cluster="patient", **options)
    listed = call(rows, "y", ["s", "t"], cluster=["g", "patient"], **options)
    assert_frame_equal(listed, call(rows, "y", ["s", "t"], cluster=pl.col("patient") * 3 + pl.col("g"), **options))


def test_reml_finds_the_highest_of_several_peaks():
    counts = [(400, 500), (401, 500), (399, 500), (3, 10)]
    rows = pl.DataFrame([{"c": i, "y": 1, "p": int(j < k)} for i, (k, n) in enumerate(counts) for j in range(n)])
    options = {"prediction": "p", "classes": [0, 1], "positive": 1, "combine": {"c": "random_effects"}}
    found = rf.metrics(rows, "y", metrics="recall", **options).row(0, named=True)
    hits, sizes = np.array(counts, float).T
    x, v, grid = np.log(hits / (sizes - hits)), 1 / hits + 1 / (sizes - hits), np.linspace(0, 5, 5001)
    w = 1 / (v + grid[:, None])
    means = (w * x).sum(1) / w.sum(1)
    best = (np.log(w).sum(1) - np.log(w.sum(1)) - (w * (x - means[:, None]) ** 2).sum(1)).argmax()
    assert (found["tau2"], found["value"]) == pytest.approx((grid[best], 1 / (1 + np.exp(-means[best]))), abs=1e-3)


def test_a_centre_without_events_lowers_the_ratio_of_observed_to_expected():
    events = [20, 19, 21, 20, 0]
    rows = pl.DataFrame([{"c": i, "y": int(j < k), "s": 0.2} for i, k in enumerate(events) for j in range(100)])
    options = {"metrics": "oe_ratio", "ci": "auto"}
    assert rf.metrics(rows, "y", "s", by="c", **options)["upper"][-1] == pytest.approx(-np.log(0.025) / 20)
    combined = rf.metrics(rows, "y", "s", combine={"c": "random_effects"}, **options).row(0, named=True)
    assert (combined["parts"], combined["value"] < 0.99) == (5, True)


def test_a_centre_at_a_bound_gives_one_value_at_every_level():
    rows = binary(0, 600, 100).with_columns(s=pl.when(g=0).then(pl.col("y") * 0.8 + 0.1).otherwise("s"))
    options = {"metrics": ["f1", "average_precision"], "combine": {"g": "random_effects"}}
    tables = [rf.metrics(rows, "y", "s", ci="auto", level=level, **options) for level in (0.8, 0.99)]
    assert tables[0]["value"].to_list() == tables[1]["value"].to_list()
    assert (tables[0]["lower"] > tables[1]["lower"]).all()


def test_a_centre_in_which_the_models_never_differ_counts():
    rows = in_parts("c", 4).with_columns(t=pl.when(c=0).then("s").otherwise("t"))
    table = rf.compare(
        rows.with_columns(u=pl.col("t") + pl.col("s")), "y", ["s", "t", "u"], combine={"c": "random_effects"}
    )
    assert table["parts"].to_list() == [4, 4, 4]


@pytest.mark.parametrize(("rule", "rate"), [("weighted_mean", 0.98), ("mean", 0.5)])
def test_the_answer_rate_is_combined_as_the_values_are(rule, rate):
    rows = pl.DataFrame({"q": [0] * 2 + [1] * 98, "y": [0, 1] * 50, "p": [9, 9] + [0, 1] * 49})
    table = rf.metrics(rows, "y", prediction="p", abstain=9, metrics="accuracy", combine={"q": rule})
    assert table.select("value", "answer_rate").row(0) == pytest.approx((rate, rate))


def test_parts_share_their_classes():
    rows = pl.DataFrame({"q": [1] * 4 + [2] * 4, "y": list("abcaabab"), "p": list("cbccabab")})
    options = {"prediction": "p", "metrics": "specificity", "combine": {"q": "mean"}}
    assert_frame_equal(rf.metrics(rows, "y", **options), rf.metrics(rows, "y", classes=list("abc"), **options))
