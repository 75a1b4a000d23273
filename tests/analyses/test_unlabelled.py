"""Rows without a true label, and rows without an answer."""

import polars as pl
import pytest
from oracle import binary, multiclass
from polars.testing import assert_frame_equal
from sklearn import metrics as sk

import rocframe as rf

FULL = binary(0, 300, 50)
WAITING = FULL.with_columns(y=pl.when(pl.col("s") > 0.6, pl.col("g") < 2).then("y"))
FREE = ["selection_rate", "mean_score"]


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"ci": "auto"}, {"ci": "bootstrap", "stratify": False}])
def test_every_scored_row_counts(run, options):
    wanted = rf.metrics(FULL, "y", "s", metrics=FREE, by="g", **options)
    for truth in ("y", None):
        found = run(rf.metrics, WAITING, truth, "s", metrics=FREE, by="g", **options)
        exact = ["lower", "upper", "se"] if options.get("ci") == "bootstrap" else []
        assert_frame_equal(found.drop(exact), wanted.drop(exact))
    mixed = run(rf.metrics, WAITING, "y", "s", metrics=["recall", *FREE], by="g", missing={"truth": "drop"}, **options)
    assert_frame_equal(mixed.remove(metric="recall").select("value", "n"), wanted.select("value", "n"))


def test_the_labelled_share_and_what_a_table_says():
    table = rf.metrics(WAITING, "y", "s", metrics=["auc", "labelled_share"], by="g", missing="drop", ci="auto")
    labelled = [WAITING.filter(g=g)["y"].count() for g in range(3)]
    assert table.filter(metric="labelled_share")["value"].to_list() == pytest.approx(
        [count / 100 for count in labelled]
    )
    assert table["n"].to_list() == [size for count in labelled for size in (count, 100)]
    lines = rf.table(table, renderer="markdown").splitlines()
    assert lines[0].endswith("| n | Events | All rows |")
    assert lines[2].endswith(f"| {labelled[0]} | {WAITING.filter(g=0)['y'].sum()} | 100 |")


def test_a_rule_chooses_on_the_labelled_rows():
    found = rf.metrics(WAITING, "y", "s", metrics="selection_rate", threshold="youden", missing="drop").row(
        0, named=True
    )
    assert found["threshold"] == rf.thresholds(WAITING, "y", "s", missing="drop")["threshold"].item()
    assert found["value"] == (FULL["s"] >= found["threshold"]).mean()


def test_classes_tests_and_slices():
    rows = multiclass(0)
    waiting = rows.with_columns(y=pl.when(pl.col("y") != "a").then("y"))
    for truth in ("y", None):
        found = rf.metrics(waiting, truth, "p_{class}", metrics=FREE)
        assert_frame_equal(found, rf.metrics(rows, "y", "p_{class}", metrics=FREE))

    def tested(frame):
        long = frame.with_row_index().unpivot(["s", "t"], index=["index", "y"])
        tests = [
            rf.compare(frame, "y", ["s", "t"], metric="mean_score"),
            rf.compare(long, "y", "value", metric="selection_rate", between="variable", pair_on="index"),
            rf.slices(frame, "y", "s", metric="mean_score", over="g"),
        ]
        return pl.concat(test.select("difference", "p_value", "n") for test in tests)

    assert_frame_equal(tested(WAITING), tested(FULL))


def test_other_metrics_need_the_truth():
    with pytest.raises(rf.SpecError, match="`truth` is needed"):
        rf.metrics(FULL, None, "s", metrics=["selection_rate", "auc"])


def answers(unsure="unsure"):
    """Two models, which abstain where their scores are middling."""
    called = {
        name: pl.when((pl.col(name) - 0.5).abs() < 0.1).then(unsure if isinstance(unsure, int) else pl.lit(unsure))
        for name in "st"
    }
    dtype = pl.Int64 if isinstance(unsure, int) else pl.String
    return FULL.with_columns(
        x.otherwise((pl.col(name) > 0.5).cast(pl.Int64).cast(dtype)).alias(name) for name, x in called.items()
    )


@pytest.mark.parametrize("unsure", ["unsure", -1, None])
def test_abstentions(run, unsure):
    options = {
        "prediction": ["s", "t"],
        "positive": 1,
        "abstain": [unsure],
        "metrics": ["accuracy", "f1", "answer_rate"],
    }
    wrong = run(rf.metrics, answers(unsure), "y", **options)
    excluded = run(rf.metrics, answers(unsure), "y", abstentions="exclude", **options)
    for model in "st":
        y, guess = answers(-1).filter(pl.col(model) >= 0).select("y", model)
        rate, right = len(y) / 300, sk.accuracy_score(y, guess)
        assert wrong.filter(predictor=model)["value"][::2].to_list() == pytest.approx([right * rate, rate])
        own = excluded.filter(predictor=model)
        assert own["value"].to_list() == pytest.approx([right, sk.f1_score(y, guess), rate])
        assert (own["n"].to_list(), own["answer_rate"][0]) == ([len(y), len(y), 300], pytest.approx(rate))


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": pl.row_index() // 3}])
def test_the_interval_without_abstentions_is_that_of_the_answered_rows(options):
    rows = answers().with_columns(c=options.get("cluster", 0))
    options = options | ({"cluster": "c"} if "cluster" in options else {})
    options |= {"prediction": "s", "positive": 1, "metrics": ["recall", "mcc"], "ci": "auto"}
    excluded = rf.metrics(rows, "y", abstain="unsure", abstentions="exclude", **options)
    answered = rf.metrics(rows.filter(pl.col("s") != "unsure"), "y", **options)
    assert_frame_equal(*(table.select("value", "lower", "upper", "n") for table in (excluded, answered)), abs_tol=2e-3)


def test_tables_and_errors_tell_of_abstentions():
    table = rf.table(rf.metrics(answers(), "y", prediction="s", abstain="unsure", metrics="accuracy"))
    assert ("Answer rate" in table, "count as wrong" in table) == (True, True)
    for more in ({"positive": 1}, {"classes": [0, 1]}):
        with pytest.raises(rf.DataError, match="name it in `abstain`"):
            rf.metrics(answers(), "y", prediction="s", **more)
    with pytest.raises(rf.DataError, match="the truth in 't' holds 'unsure'"):
        rf.metrics(answers(), "t", prediction="s", abstain="unsure")


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("unsure", ["unsure", "N/A", None])
def test_abstentions_in_a_spec(here, unsure, memory):
    answers(unsure).with_columns(pl.col("y").cast(pl.Float64)).write_csv("r.csv")
    keys = {"truth": "y", "prediction": ["s", "t"], "positive": 1, "abstain": [unsure], "abstentions": "exclude"}
    outputs = [{"show": "report", "path": "r.html"}]
    tables = rf.apply({"version": 1, "inputs": "r.csv", "compare": {}, "outputs": outputs} | keys, memory=memory)
    assert_frame_equal(tables["metrics"], rf.metrics(answers(unsure), **keys))
    assert_frame_equal(tables["compare"], rf.compare(answers(unsure), **keys))


@pytest.mark.parametrize(("truth", "named"), [("y", "Unsure"), ("y", "maybe"), (None, "Unsure")])
def test_another_spelling_of_no_answer_is_no_answer_either(truth, named):
    with pytest.raises(rf.DataError, match="not in `abstain`"):
        rf.metrics(answers(), truth, prediction="s", abstain=named, metrics="answer_rate")
