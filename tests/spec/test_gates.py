"""A gate cannot pass on what it did not check."""

from pathlib import Path

import polars as pl
import pytest
import yaml
from oracle import binary

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
ROWS = binary(0, 300, 50)
RULE = {"metric": "auc", "min": 0.5}


def saved(rows=ROWS, **keys):
    rows.write_csv("p.csv")
    spec = {"version": 1, "inputs": "p.csv", "truth": "y", "score": "s", "metrics": "auc", "require": RULE} | keys
    Path("s.yaml").write_text(yaml.safe_dump(spec))
    return "s.yaml"


@pytest.mark.parametrize("inputs", ["r/{model}.csv", [{"path": f"r/{m}.csv", "set": {"model": m}} for m in "ab"]])
def test_a_named_part_of_a_path_is_not_pooled(command, inputs):
    Path("r").mkdir()
    ROWS.write_csv("r/a.csv")
    ROWS.with_columns(s="t").write_csv("r/b.csv")
    done = command("apply", saved(inputs=inputs))
    assert (done.exit_code, "add model to `by`; or to pool them, write *" in done.stderr) == (2, True)
    assert rf.apply(saved(inputs=inputs, by="model"))["metrics"]["n"].to_list() == [300, 300]
    assert rf.apply(saved(inputs=inputs, where={"model": "a"}))["metrics"]["n"].item() == 300
    assert rf.apply(saved(inputs="r/*.csv"))["metrics"]["n"].item() == 600


@pytest.mark.parametrize("flags", [[], ["--memory", "1MB"]])
def test_rows_that_a_model_did_not_score_count_against_it(command, flags):
    rows = ROWS.with_columns(t=pl.when(pl.row_index() % 5 < 2).then("t"), y=pl.when(pl.row_index() > 0).then("y"))

    def status(missing):
        return command("apply", saved(rows, score=["s", "t"], missing=missing), *flags)

    assert (status("drop").exit_code, "missing: {score: drop}" in " ".join(status("drop").stderr.split())) == (1, True)
    assert status({"truth": "drop"}).exit_code == 2
    assert status({"truth": "drop", "score": "drop"}).exit_code == 0
    failed = rf.apply(saved(rows, score=["s", "t"], missing="drop"))["require"].filter(~pl.col("passed"))
    assert failed.select("predictor", "value").rows() == [("t", 180)]


def test_a_model_without_rows_in_a_group_fails_there():
    long = ROWS.unpivot(["s", "t"], index=["y", "g"], variable_name="model", value_name="p").with_row_index("id")
    long = long.remove(model="t", g=2).with_columns(pl.col("id") % 300)
    spec = saved(long, score="p", by=["g", "model"], compare={"between": "model", "pair_on": "id"})
    failed = rf.apply(spec)["require"].filter(~pl.col("passed"))
    assert failed.select("g", "model", "note").rows() == [
        ("2", "t", "the value is undefined; the model has no rows here")
    ]


def test_skipped_checks_are_counted_in_every_verdict(command):
    paths = ["r.html", "r.md", "r.tex"]
    outputs = [*({"show": "report", "path": path} for path in paths), {"show": "require", "path": "checks.md"}]
    spec = saved(ROWS.remove(g=2, y=1), by="g", require=RULE | {"undefined": "skip"}, outputs=outputs)
    for flags in ([], ["--quiet"]):
        done = command("apply", spec, *flags)
        assert (done.exit_code, "2 checks passed; 1 more skipped" in done.output) == (0, True)
    for path in paths:
        assert "2 checks; 1 more skipped" in Path(path).read_text()
    assert "skipped" in Path("checks.md").read_text()


@pytest.mark.parametrize("metric", ["ks", "ece"])
def test_an_interval_that_does_not_hold_passes_nothing(metric):
    spec = saved(metrics=metric, ci="bootstrap", resamples=20, require={"metric": metric, "min": 0, "bound": "lower"})
    assert rf.apply(spec)["require"].select("value", "passed").row(0) == (None, False)


def test_an_interval_of_no_width_passes_nothing():
    perfect = ROWS.with_columns(s=pl.col("s") + pl.col("y"))
    rule = {"metric": "auc", "min": 0.999, "bound": "lower"}
    for ci in ("delong", "bootstrap", "auto"):
        assert not rf.apply(saved(perfect, ci=ci, require=rule))["require"]["passed"].item()


def test_a_bare_name_is_a_classs_and_not_a_groups(command):
    outputs = {"show": "metrics", "path": "m.md"}
    rf.apply(saved(by="g", names={"1": "Relapse", "g=2": "Late"}, outputs=outputs))
    groups = [line.split("|")[1].strip() for line in Path("m.md").read_text().splitlines() if line.startswith("|")]
    assert groups[2:] == ["0", "1", "Late"]
    for key, advice in (("2", "as in g=2"), ("aucc", "names nothing")):
        done = command("apply", saved(by="g", names={key: "Late"}, outputs=outputs))
        assert (done.exit_code, advice in done.stderr) == (2, True)


WEEKS = ROWS.with_columns(week=pl.row_index() // 50 + 8)


def checks(rule, rows=WEEKS, **keys):
    return rf.apply(saved(rows, **{"by": "week", "require": rule} | keys))["require"]


def test_ratio():
    rates = ROWS.group_by("g").agg((pl.col("s") >= 0.5).mean())["s"]
    found = checks({"metric": "selection_rate", "ratio": "g", "min": 0.99, "by": []})
    assert found.select("value", "passed").row(0) == (pytest.approx(rates.min() / rates.max()), False)
    nobody = checks({"metric": "selection_rate", "ratio": "g", "min": 0, "by": []}, threshold=2)
    assert nobody.select("value", "passed").row(0) == (None, False)


@pytest.mark.parametrize("by", ["week", {"column": "week", "period": True}])
def test_last(by):
    each = checks(RULE | {"last": 2}, by=by)
    assert (each["week"].cast(int).to_list(), each["requirement"][0]) == ([12, 13], "auc in the last 2 periods >= 0.5")
    pooled = checks(RULE | {"last": 2, "by": []}, by=by)
    assert pooled["value"].item() == rf.auc(WEEKS[-100:], "y", "s")["value"].item()
    paired = checks({"metric": "auc", "versus": "t", "min": -1, "last": 2, "by": []}, by=by, score=["s", "t"])
    assert paired["value"].item() == rf.compare(WEEKS[-100:], "y", ["s", "t"])["difference"].item()
    with pytest.raises(rf.SpecError, match="`last` needs one column of periods"):
        checks(RULE | {"last": 2}, by=[])


def test_small_groups_are_skipped_and_counted(command):
    rows = WEEKS[:260].with_columns(s=pl.when(week=13).then(1 - pl.col("y")).otherwise("s"))
    assert checks(RULE, rows)["passed"].to_list() == [True] * 5 + [False]
    assert checks(RULE | {"min_rows": 50}, rows)["passed"].to_list() == [True] * 5 + [None]
    assert "1 more skipped as undefined or too small" in command("apply", "s.yaml", "--quiet").stderr
    assert checks(RULE | {"min_rows": 51}, rows)["passed"].drop_nulls().to_list() == [False]


def test_a_warning_is_reported_and_does_not_fail(command):
    soft = {"metric": "auc", "min": 0.99, "severity": "warn"}
    done = command("apply", saved(require=[RULE, soft], outputs={"show": "report", "path": "r.md"}), "--quiet")
    assert (done.exit_code, "1 check passed; 1 not met" in done.stderr) == (0, True)
    assert "Passed: 1 check; 1 not met, with only a warning" in Path("r.md").read_text()
    assert command("apply", saved(require=[RULE | {"min": 0.98}, soft])).exit_code == 1


def test_rules_on_drift():
    drift = {"against": {"week": [8, 9]}, "columns": ["s", "t"]}
    rules = [
        {"metric": "ks", "max": 0.5, "where": {"column": "t"}, "last": 1},
        {"metric": "psi", "max": 1, "by": []},
        RULE,
    ]
    found = checks(rules, WEEKS.with_columns(t=pl.when(week=13).then(0.0).otherwise("t")), drift=drift)
    assert found.select("column", "metric", "passed")[:4].rows() == [
        ("t", "ks", False),
        ("s", "psi", True),
        ("t", "psi", True),
        (None, "auc", True),
    ]
    with pytest.raises(rf.SpecError, match="the spec needs `drift`"):
        checks({"metric": "psi", "max": 1})


def test_a_model_that_is_absent_from_a_period_or_a_part_fails():
    long = WEEKS.with_row_index("id").unpivot(["s", "t"], index=["id", "y", "week"], variable_name="model")
    long = long.rename({"value": "s"}).remove(model="t", week=13)
    paired = {"compare": {"between": "model", "pair_on": "id"}}
    assert checks(RULE | {"last": 1}, long, **paired).select("model", "passed").rows() == [("s", True), ("t", False)]
    assert checks(RULE, long, by=[], combine={"week": "mean"}, **paired)["passed"].to_list() == [True, False]


@pytest.mark.parametrize("weeks", [["Jan", "Feb"], ["15/12/2023", "15/01/2024"]])
def test_periods_of_no_clear_order_have_no_last(weeks):
    rows = WEEKS.with_columns(week=pl.Series(weeks).gather(WEEKS["week"] % 2))
    with pytest.raises(rf.SpecError, match="cannot tell the order"):
        checks(RULE | {"last": 1}, rows, by={"column": "week", "period": True})


LONG = pl.concat(ROWS.select("y", id=pl.row_index(), model=pl.lit(name), s=name) for name in "st")


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_cases_for_which_a_model_has_no_row_count_against_it(memory):
    def failed(rows, missing):
        spec = saved(rows, missing=missing, compare={"between": "model", "pair_on": "id"})
        return rf.apply(spec, memory=memory)["require"].filter(passed=False).select("model", "value").rows()

    lacking = LONG.remove(pl.col("id") >= 100, model="t")
    assert failed(lacking, "drop_each") == [("t", 200)]
    assert failed(lacking, {"score": "drop_each"}) == failed(LONG, "drop_each") == []


def test_min_rows_counts_the_rows_that_a_difference_rests_on():
    def passed(rows, least, **keys):
        rule = {"metric": "auc", "versus": "t", "min": -1, "min_rows": least}
        return rf.apply(saved(rows, require=rule, **keys))["require"]["passed"].all()

    sampled = ROWS.with_columns(judge="y", y=pl.when(pl.row_index() % 3 == 0).then("y"))
    assert [passed(sampled, least, score=["s", "t"], proxy="judge") for least in (100, 101)] == [True, False]
    few, unpaired = LONG.remove(pl.col("id") >= 20, model="t"), {"between": "model"}
    assert [passed(few, least, compare=unpaired) for least in (20, 21)] == [True, False]
    with pytest.raises(rf.SpecError, match="does not count the rows of each model"):
        passed(few.with_columns(fold=pl.col("id") % 2), 21, compare=unpaired, folds="fold")


def test_a_value_in_one_easy_part_does_not_beat_one_in_all_parts():
    rows = ROWS.with_columns(every=(pl.col("s") > 0.5).cast(int), easy=pl.col("y").cast(int) * (pl.col("g") == 0))
    keys = {"score": None, "prediction": ["every", "easy"], "metrics": "precision", "combine": {"g": "mean"}}
    spec = saved(rows.cast({"y": int}), require={"metric": "precision", "beats": "every"}, positive=1, **keys)
    check = rf.apply(spec)["require"].row(0, named=True)
    assert (check["value"], check["passed"]) == (1, False)
    assert check["note"].startswith("the rival has a value in more parts")


def test_a_model_that_lacks_its_hard_cases_beats_nothing():
    is_hard = (pl.col("s") - pl.col("y")).abs() > 0.6
    old = LONG.filter(model="s").with_columns(model=pl.lit("old"))
    rows = pl.concat([old, old.remove(is_hard).with_columns(model=pl.lit("new"))])
    spec = saved(rows, compare={"between": "model"}, require={"metric": "auc", "beats": "old"})
    check = rf.apply(spec)["require"].row(0, named=True)
    assert (check["value"] > check["limit"], check["passed"], "other rows" in check["note"]) == (True, False, True)


@pytest.mark.parametrize("week", ["week", {"column": "week", "period": True}])
def test_a_group_that_has_stopped_is_not_overlooked(week):
    rows = WEEKS.with_columns(site=pl.when(pl.col("week") < 10, g=0).then(pl.lit("b")).otherwise(pl.lit("a")))

    def outcome(**rule):
        table = rf.apply(saved(rows, by=["site", week], require={"metric": "auc", "min": 0} | rule))["require"]
        return table.select("site", "passed").rows()

    assert outcome(last=1) == outcome(last=1, by=["site"]) == [("a", True), ("b", False)]
    assert outcome(last=1, undefined="skip") == outcome(last=1, min_rows=10) == [("a", True), ("b", None)]
    assert outcome(where={"site": ["a", "b"], "week": 13}) == [(None, False)]


def test_values_from_elsewhere_must_be_in_their_metrics_units():
    runs = pl.DataFrame({"set": [1, 1, 2, 2], "model": list("abab"), "accuracy": [63.0, 66, 64, 65]})
    runs = runs.with_columns(log_loss=-pl.col("accuracy") / 100)
    spec = {"version": 1, "inputs": "-", "by": ["set", "model"]}
    with pytest.raises(rf.DataError, match="accuracy to lie from 0 to 1, but one value is 63"):
        rf.apply(spec | {"value": "accuracy", "require": {"metric": "accuracy", "min": 0.9}}, runs)
    rounded = runs.with_columns(accuracy=1 + 2e-16)
    assert rf.apply(spec | {"value": "accuracy", "require": {"metric": "accuracy", "min": 0.9}}, rounded)[
        "require"
    ].height
    with pytest.raises(rf.DataError, match="may be negated"):
        rf.apply(spec | {"value": "log_loss"}, runs)
    with pytest.raises(rf.DataError, match="may be negated"):
        rf.rank(runs, "log_loss", between="model", over="set")
    assert rf.rank(runs, "log_loss", between="model", over="set", better="higher").ranks["model"][0] == "a"
    assert rf.rank(runs, "accuracy", between="model", over="set").ranks["model"][0] == "b"


NEVER_C = pl.DataFrame({"y": list("aaaabbbbcc"), "p": list("aaaabbbbab"), "q": list("aaabbbbacc")})
SILENT_FOLD = pl.DataFrame(
    {"y": [1, 1, 0, 0] * 3, "p": [1, 1, 0, 0] * 2 + [0] * 4, "q": [1, 1, 0, 1] * 3, "f": sorted([0, 1, 2] * 4)}
)
NEVER_B = pl.DataFrame(
    {"y": [[1, 0], [1, 1], [0, 1], [0, 0]] * 2, "p": [[1, 0], [1, 0], [0, 0], [0, 0]] * 2, "f": [0] * 4 + [1] * 4}
)
MACRO = {"metric": "precision", "where": {"average": "macro"}}
BY_FOLD = {"prediction": ["p", "q"], "folds": "f", "positive": 1}


def checks_of_p(rows, rule, **keys):
    spec = {"version": 1, "inputs": "unread.csv", "truth": "y", "require": rule} | keys
    return rf.apply(spec, data=rows)["require"].filter(predictor="p")


@pytest.mark.parametrize(
    ("rows", "rule", "keys", "mean_of_the_rest"),
    [
        (NEVER_C, MACRO | {"min": 0.75}, {"prediction": "p"}, 0.8),
        (NEVER_C, MACRO | {"beats": "zero_r"}, {"prediction": "p"}, 0.8),
        (
            NEVER_C,
            MACRO | {"min": 0.75, "where": {"average": "weighted"}},
            {"prediction": "p", "average": "weighted"},
            0.8,
        ),
        (NEVER_B, MACRO | {"min": 0.9}, {"prediction": "p"}, 1),
        (NEVER_B, MACRO | {"min": 0.9}, {"prediction": "p", "folds": "f"}, 1),
        (SILENT_FOLD, {"metric": "mcc", "min": 0.9}, BY_FOLD, 1),
        (SILENT_FOLD, {"metric": "precision", "versus": "q", "min": 0}, BY_FOLD, 1 / 3),
    ],
)
def test_a_model_does_not_pass_by_the_classes_and_folds_in_which_it_has_a_value(rows, rule, keys, mean_of_the_rest):
    value, passed, note = checks_of_p(rows, rule, **keys).select("value", "passed", "note").row(0)
    assert (value, passed, "`undefined: skip`" in note) == (None, False, True)
    allowed = checks_of_p(rows, rule | {"undefined": "skip"}, **keys)
    assert allowed.select("value", "passed").row(0) == (pytest.approx(mean_of_the_rest), True)


@pytest.mark.parametrize("undefined", ["fail", "skip"])
def test_a_mean_of_some_folds_does_not_beat_one_of_all(undefined):
    rule = {"metric": "precision", "beats": "q", "undefined": undefined}
    assert checks_of_p(SILENT_FOLD, rule, **BY_FOLD)["passed"].to_list() == [False]


def test_a_gap_is_not_taken_between_incomplete_means():
    rows = pl.concat([SILENT_FOLD.with_columns(g=g) for g in (0, 1)])
    rule = {"metric": "mcc", "gap": "g", "max": 0.1}
    assert checks_of_p(rows, rule, **BY_FOLD)["passed"].to_list() == [False]
    assert checks_of_p(rows, rule | {"undefined": "skip"}, **BY_FOLD)["passed"].to_list() == [True]


def test_a_class_without_true_rows_is_left_out_of_a_checked_mean():
    rule = MACRO | {"metric": "recall", "min": 0.6}
    assert checks_of_p(NEVER_C, rule, prediction="p", classes=list("abcd"))["value"].item() == pytest.approx(2 / 3)
    rows = SILENT_FOLD.with_columns(y=pl.when(f=2).then(0).otherwise("y"))
    for metric in ("auc", "calibration_intercept"):
        scored = rows.with_columns(p=0.25 + pl.col("p") / 2)
        assert checks_of_p(scored, {"metric": metric, "max": 1}, score="p", folds="f")["passed"].item()


def test_a_pair_with_an_absent_class_is_left_out_of_a_checked_mean():
    rows = pl.DataFrame({"y": list("abcab") * 4, "g": list("xxxzz") * 4})
    rows = rows.with_columns(**{f"p_{label}": (pl.col("y") == label) * 0.7 + 0.1 for label in "abc"})
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": "p_{class}", "by": "g", "multiclass": "ovo"}
    checks = rf.apply(spec | {"require": MACRO | {"metric": "auc", "min": 0.9}}, rows)["require"]
    assert checks["passed"].to_list() == [True, True]


def test_a_fold_whose_follow_up_ends_early_is_not_passed_over():
    rows = pl.DataFrame({"y": [1, 0] * 4, "t": [1, 9, 2, 9, 1, 3, 2, 3], "p": [0.9, 0.1] * 4, "f": [0] * 4 + [1] * 4})
    checks = checks_of_p(rows, {"metric": "auc", "min": 0.9}, score="p", time="t", horizon=5, folds="f")
    assert checks.select("value", "passed").row(0) == (None, False)


def test_means_over_different_classes_are_not_ranked():
    rows = pl.concat(NEVER_C.with_columns(dataset=number) for number in range(3))
    spec = {"version": 1, "inputs": "-", "truth": "y", "prediction": ["p", "q"], "by": "dataset"}
    with pytest.raises(rf.DataError, match="precision is undefined in a class or fold for some models only"):
        rf.apply(spec | {"rank": {"metric": "precision"}}, rows)
    assert rf.apply(spec | {"rank": {"metric": "f1"}}, rows)["rank"].row(0) == ("q", 1)
