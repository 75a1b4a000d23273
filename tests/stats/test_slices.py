from functools import partial

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, pair_auc, placements, regression
from polars.testing import assert_frame_equal
from scipy import stats
from sklearn import metrics as sk

import rocframe as rf
from rocframe._stats.slices import merged_rows, summed_means

ROWS = binary(0, 900, 25).with_columns(
    region=pl.Series(np.random.default_rng(1).choice(["n", "s", "e", "rare"], 900, p=[0.6, 0.2, 0.19, 0.01])),
    age=pl.Series(np.random.default_rng(2).integers(20, 80, 900)),
)
NUMBERS = ["value", "lower", "upper", "rest", "difference", "p_value", "p_adjusted", "n"]


def sides(rows, name):
    column, value = name.split("=")
    inside = pl.col(column).cast(pl.String) == value
    return rows.filter(inside), rows.remove(inside)


@pytest.mark.parametrize(
    ("metric", "keywords", "oracle"),
    [
        ("auc", {}, lambda r: pair_auc(r["y"], r["s"])),
        ("auc", {"direction": "lower"}, lambda r: pair_auc(r["y"], -r["s"])),
        ("auc", {"weight": "w"}, lambda r: pair_auc(r["y"], r["s"], r["w"])),
        ("average_precision", {}, lambda r: sk.average_precision_score(r["y"], r["s"])),
        ("recall", {"threshold": 0.6}, lambda r: sk.recall_score(r["y"], r["s"] >= 0.6)),
        ("f1", {"weight": "w"}, lambda r: sk.f1_score(r["y"], r["s"] >= 0.5, sample_weight=r["w"])),
        ("brier", {}, lambda r: sk.brier_score_loss(r["y"], r["s"])),
    ],
)
def test_each_slice_and_its_rest(metric, keywords, oracle):
    table = rf.slices(ROWS, "y", "s", over=["region", "g"], metric=metric, **keywords)
    assert table.row(-1, named=True).items() >= {"slice": "region=rare", "value": None, "p_value": None}.items()
    assert table["note"][-1] == "too small to test"
    assert table["n"].sum() == 2 * 900
    for row in table.head(-1).iter_rows(named=True):
        own, rest = sides(ROWS, row["slice"])
        assert (row["value"], row["rest"], row["n"]) == pytest.approx((oracle(own), oracle(rest), own.height))
        alone = rf.metrics(own, "y", "s", metrics=metric, ci="auto", **keywords)
        assert (row["lower"], row["upper"]) == pytest.approx(alone.select("lower", "upper").row(0))
    p = table["p_value"].drop_nulls().to_numpy()
    assert table["p_adjusted"].drop_nulls().to_list() == pytest.approx(
        np.maximum.accumulate(p * range(6, 0, -1)).clip(0, 1)
    )


@pytest.mark.parametrize("score", ["s", pl.col("s") + pl.int_range(900) / 1e5, pl.col("y") + 0.5 * pl.col("s")])
def test_the_quick_route_equals_the_general_one(score):
    rows, options = ROWS.with_columns(s=score, one=1), {"over": ["region", "g", "age"], "depth": 2}
    quick, general = (rf.slices(rows, "y", ["s", "t"], **options, **more) for more in ({}, {"frequency": "one"}))
    assert quick["p_value"].count() > 40
    assert_frame_equal(
        quick.sort("predictor", "slice"), general.sort("predictor", "slice"), rel_tol=1e-8, abs_tol=1e-10
    )


def _designed(rows):
    rng = np.random.default_rng(3)
    big = rng.choice(3, rows.height, p=[0.7, 0.2, 0.1])
    return rows.with_columns(
        big=big, heavy=rng.lognormal(size=rows.height) * 1e90, times=rng.integers(1, 4, rows.height)
    )


# One wild error must not cost the other slices their digits.
FITS = regression(0, 600).with_columns(pl.when(pl.row_index() == 0).then(1e7).otherwise("fit").alias("fit"))
SUMMED = {
    "two classes": (ROWS, {"score": ["s", "t"]}, ["brier", "log_loss", "oe_ratio", "scaled_brier", "precision", "mcc"]),
    "three classes": (multiclass(0, 600), {"score": "p_{class}"}, ["brier", "top_k_accuracy(3)", "f1"]),
    "numbers": (FITS, {"prediction": "fit"}, ["mse", "r2"]),
}


@pytest.mark.parametrize("design", [{}, {"weight": "heavy", "frequency": "times"}])
@pytest.mark.parametrize("name", SUMMED)
def test_sums_by_column_equal_a_copy_of_the_rows_for_each_slice(monkeypatch, name, design):
    rows, roles, metrics = SUMMED[name]
    call = partial(rf.slices, _designed(rows), "y", over="big", **roles, **design)
    quick = [call(metric=metric) for metric in metrics]
    for module in (merged_rows, summed_means):
        monkeypatch.setattr(module, "applies", lambda metric, problem: False)
    for metric, table in zip(metrics, quick, strict=True):
        assert table["p_value"].count() >= 3
        order = ["predictor", "slice"]
        assert_frame_equal(table.sort(order), call(metric=metric).sort(order), rel_tol=1e-6)


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize("keys", [{"metric": "log_loss"}, {"metric": "recall", "depth": 2, "by": "g"}])
def test_sums_are_sliced_beyond_memory(keys):
    rng = np.random.default_rng(0)
    amount = pl.Series(rng.lognormal(3, 1, 9000)).scatter([5, 7000], None)
    binary(0, 9000, 10**6).with_columns(amount=amount, kind=rng.choice(["a", "b"], 9000)).write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", "score": "s", "weight": "w", "metrics": keys["metric"]}
    spec |= {"slices": {"over": ["amount", "kind"]} | {key: value for key, value in keys.items() if key != "by"}}
    spec |= {"by": keys["by"]} if "by" in keys else {}
    whole = rf.apply(spec)["slices"]
    assert whole["slice"].str.contains("≤amount<").sum() >= 3
    assert_frame_equal(rf.apply(spec, memory="2MB")["slices"], whole, rel_tol=1e-9)


def test_p_is_near_that_of_delongs_variances():
    row = rf.slices(ROWS, "y", "s", over="region").filter(slice="region=s").row(0, named=True)
    variance = sum(
        own.var(ddof=1) / len(own) for part in sides(ROWS, "region=s") for own in placements(part["y"], part["s"])
    )
    assert row["p_value"] == pytest.approx(stats.norm.cdf(row["difference"] / variance**0.5), abs=0.015)


@pytest.mark.parametrize("metric", ["auc", "recall", "log_loss"])
def test_a_weak_slice_comes_first(run, metric):
    rows = binary(3, 4000, 200, 4).with_columns(kind=pl.int_range(4000) % 7 // 3)
    rows = rows.with_columns(s=pl.when(g=2, kind=1).then(1 - pl.col("s")).otherwise("s"))
    first = run(rf.slices, rows, "y", "s", over=["g", "kind"], depth=2, metric=metric).row(0, named=True)
    assert (first["slice"], first["p_adjusted"] < 0.001) == ("g=2, kind=1", True)


def test_with_no_difference_few_studies_flag_a_slice():
    rng = np.random.default_rng(0)
    rows = binary(0, 100_000, 1000).with_columns(study=pl.int_range(100_000) // 1000, c=rng.integers(0, 10, 100_000))
    table = rf.slices(rows, "y", "s", over="c", by="study")
    assert table.filter(pl.col("p_adjusted") < 0.05)["study"].n_unique() <= 7
    assert 0.02 < (table["p_value"] < 0.05).mean() < 0.06


def test_numbers_are_cut_where_their_names_say():
    rows = ROWS.with_columns(x=pl.when(pl.int_range(900) % 20 > 0).then(pl.col("age") * np.pi / 7 + pl.col("s")))
    table = rf.slices(rows, "y", "s", over="x")
    counts = {"x=(none)": 45}
    for name in set(table["slice"]) - {"x=(none)"}:
        condition = name.replace("≤", "<=").replace("≥", ">=")
        counts[name] = sum(eval(condition, {"x": x}) for x in rows["x"].drop_nulls())
        assert abs(counts[name] - 171) < 20
    assert dict(table.select("slice", "n").rows()) == counts
    assert rf.slices(rows.cast({"x": pl.String}), "y", "s", over="x").equals(table)


def test_dates_and_a_value_that_most_rows_have():
    rows = ROWS.with_columns(day=pl.col("age").cast(pl.Date), debt=(pl.col("age") - 65).clip(0))
    assert "day<1970-02-0" in "".join(rf.slices(rows, "y", "s", over="day")["slice"])
    assert rf.slices(rows, "y", "s", over="debt").filter(slice="debt<1")["n"].item() == (rows["debt"] == 0).sum()


def test_counts_groups_and_row_order():
    options = {"over": ["region", "age"], "metric": "accuracy"}
    counted = rf.slices(ROWS, "y", "s", frequency="w", by="g", **options)
    repeated = ROWS.select(pl.all().repeat_by("w").explode()).sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(counted, rf.slices(repeated, "y", "s", by="g", **options))
    assert_frame_equal(counted.filter(g=1).drop("g"), rf.slices(ROWS.filter(g=1), "y", "s", frequency="w", **options))


def test_clusters_that_repeat_a_row_add_nothing():
    rows = ROWS.with_row_index("id")
    once, thrice = (rf.slices(pl.concat([rows] * k), "y", "s", over="g", cluster="id") for k in (1, 3))
    assert_frame_equal(once.drop("n"), thrice.drop("n"))


def test_all_slices_share_one_cut_off():
    cut = rf.thresholds(ROWS, "y", "s", rules="recall(0.9)")["threshold"].item()
    by_rule, given = (rf.slices(ROWS, "y", "s", over="g", metric="recall", threshold=x) for x in ("recall(0.9)", cut))
    assert by_rule.drop("rule", "chosen_on").equals(given)


def test_classes_and_regression():
    rows = multiclass(0, 600)
    for row in rf.slices(rows, "y", "p_{class}", over="g").iter_rows(named=True):
        own = sides(rows, row["slice"])[0]
        assert row["value"] == pytest.approx(sk.roc_auc_score(own["y"], own.select("^p_.$"), multi_class="ovr"))
        assert row["average"] == "macro"
    rows = regression(0, 300).with_columns(pl.col("fit") + 2 * (pl.col("g") == 1))
    first = rf.slices(rows, "y", prediction="fit", over="g", metric="mae").row(0, named=True)
    assert first["value"] == pytest.approx(sk.mean_absolute_error(*rows.filter(g=1).select("y", "fit")))
    assert (first["slice"], first["p_adjusted"] < 1e-6) == ("g=1", True)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"over": "id"}, "'id' has 9,000 values.* at most 5,000 slices"),
        ({"over": ["a", "b"], "depth": 2}, "make 10,200 slices or more"),
        ({"over": "g", "depth": 2}, "`depth` must be a whole number from 1 to 1"),
        ({"over": "g", "metric": "ks"}, "ks has none"),
        ({"over": []}, "name the columns"),
    ],
)
def test_refusals(keywords, message):
    number = pl.int_range(9000)
    rows = binary(0, 9000).with_columns(
        id=pl.format("r{}", number), a=pl.format("a{}", number % 100), b=pl.format("b{}", number // 90)
    )
    with pytest.raises(rf.RocframeError, match=message):
        rf.slices(rows, "y", "s", **keywords)


def test_no_rows_and_no_slice_to_test():
    assert rf.slices(ROWS.clear(), "y", "s", over="g").is_empty()
    table = rf.slices(ROWS.head(40), "y", "s", over="g")
    assert "3 slices too small to test" in rf.table(table)
    with pytest.raises(rf.RenderError, match="no slice could be tested"):
        rf.plot(table)


def test_tables_and_figures(pdf_text):
    rows = ROWS.with_columns(s=pl.when(region="s").then(0.5).otherwise("s") + pl.col("age") / 1e4)
    table, names = (
        rf.slices(rows, "y", "s", over=["region", "age"]),
        {"region": "Area & co", "region=s": "South", "age": "Age"},
    )
    text = rf.table(table, renderer="markdown", names=names)
    assert "| **Area \\& co=South** |" in text
    assert "≤Age\\<" in text
    rf.plot(table.clone(), "f.tex")
    assert "region=s" in pdf_text(r"\input{f}")


@pytest.mark.parametrize("metric", ["recall", "macro_accuracy"])
def test_a_class_on_one_side_alone_is_no_difference(metric):
    rows = multiclass(0, 900).remove(g=0, y="c")
    table = rf.slices(rows, "y", prediction="guess", over="g", metric=metric)
    assert (table["p_value"].count(), table["note"].null_count()) == (0, 0)
    spec = {"version": 1, "inputs": "-", "truth": "y", "prediction": "guess", "metrics": "recall"}
    rule = {"metric": "recall", "gap": "g", "max": 1, "where": {"average": "macro"}}
    assert "over different classes" in rf.apply(spec | {"require": rule}, rows)["require"]["note"].item()


def test_float32_edges_and_thousands():
    rows = ROWS.head(350).with_columns(v=(pl.int_range(350) / 100).cast(pl.Float32))
    assert rf.slices(rows, "y", "s", over="v").filter(slice="v<0.7")["n"].item() == (rows["v"] < 0.7).sum()
    with pytest.raises(rf.DataError, match="such as '1,000', whose mark"):
        rf.slices(ROWS.with_columns(v=pl.Series([f"{5 * i:,}" for i in range(900)])), "y", "s", over="v")


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_both_zeros_are_one_slice_with_no_sign(dtype):
    rows = pl.DataFrame({"y": [0, 1] * 60, "s": range(120), "a": pl.Series([-0.0, 0.0, 1.0] * 40, dtype=dtype)})
    assert dict(rf.slices(rows, "y", "s", over="a").select("slice", "n").rows()) == {"a=0.0": 80, "a=1.0": 40}
