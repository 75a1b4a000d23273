"""Tasks with their own classes, competing multiclass models, repeated folds and averaged curves."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal
from scipy import stats

import rocframe as rf
from rocframe._metrics.catalog import METRICS

OF_CLASSES = [entry.example for entry in METRICS.values() if entry.input not in ("regression", "time")]
OF_LABELS = [entry.example for entry in METRICS.values() if entry.input == "label"]
BASELINES = ["zero_r", "random", "oracle"]


def renamed(frame, **labels):
    """With other names for its classes."""
    columns = {f"p_{old}": f"p_{new}" for old, new in labels.items()}
    return frame.with_columns(pl.col("y", "guess").replace(labels)).rename(columns)


def with_rival(frame):
    scores = pl.col("^p_.*$")
    noisy = (scores + pl.Series(np.random.default_rng(1).random(frame.height)) * scores.reverse()) / 2
    return frame.with_columns(noisy.name.map(lambda name: f"q{name[1:]}"))


TASKS = {
    "set 1": with_rival(multiclass(0, 120)),
    "set 2": with_rival(renamed(multiclass(1, 80, "ab"), a="No", b="Yes")),
    "set 3": with_rival(multiclass(2, 90)),
    "set 10": with_rival(renamed(multiclass(3, 160, "abcd"), a="c", b="no", c="yes", d="3")),
}
STACKED = pl.concat((frame.with_columns(task=pl.lit(name)) for name, frame in TASKS.items()), how="diagonal")
CALLS = {
    "metrics": (
        rf.metrics,
        {"metrics": OF_CLASSES, "baselines": BASELINES, "average": ["macro", "micro"], "weight": "w"},
    ),
    "hard labels": (rf.metrics, {"score": None, "prediction": "guess", "metrics": OF_LABELS, "baselines": BASELINES}),
    "folds": (rf.metrics, {"metrics": ["auc", "specificity"], "folds": "g", "ci": "auto", "multiclass": "ovo"}),
    "bootstrap": (rf.auc, {"ci": "bootstrap", "resamples": 30, "by": "g"}),
    "curves": (rf.curves, {"by": "g"}),
    "averaged curves": (rf.curves, {"average": ["macro", "micro"]}),
    "thresholds": (rf.thresholds, {}),
    "confusion": (rf.confusion, {"score": None, "prediction": "guess"}),
    "compare": (rf.compare, {"score": ["p_{class}", "q_{class}"], "method": "auto", "metric": "f1"}),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.slow
def test_each_task_is_as_if_alone(call):
    function, options = CALLS[call][0], {"truth": "y", "score": "p_{class}"} | CALLS[call][1]
    alone = [function(frame, **options).with_columns(task=pl.lit(name)) for name, frame in TASKS.items()]
    wanted = pl.concat(alone).select("task", pl.exclude("task"))
    assert_frame_equal(
        function(STACKED.reverse(), tasks="task", **options).drop("missing_folds", strict=False), wanted, rel_tol=1e-9
    )


def test_a_lazy_frame_has_tasks(run):
    table = run(rf.auc, STACKED, "y", "p_{class}", tasks="task", by=["g", "task"])
    assert table.columns[:2] == ["g", "task"]
    assert table.select("g", "task").unique(maintain_order=True).rows() == [(g, name) for g in (0, 1) for name in TASKS]


def test_tasks_of_regression_are_groups():
    options = {"truth": "y", "prediction": "fit", "baselines": "zero_r"}
    assert_frame_equal(rf.metrics(regression(0), tasks="g", **options), rf.metrics(regression(0), by="g", **options))


def test_positive_by_task():
    table = rf.auc(STACKED, "y", "p_{class}", tasks="task", positive={"set 2": "Yes"}, average="weighted")
    assert table.filter(task="set 2").select("positive", "average").rows() == [("Yes", None)]
    assert table.filter(task="set 1")["average"].to_list() == [None, None, None, "weighted"]
    frame = binary(0).with_columns(y=pl.format("{} {}", "y", "g"))
    table = rf.auc(frame, "y", "s", tasks="g", positive={0: "1 0", 1: "1 1", 2: "1 2"})
    assert table["value"].to_list() == rf.auc(binary(0), "y", "s", by="g")["value"].to_list()


def test_a_task_without_positives_is_undefined():
    frame = binary(0).remove(g=1, y=1).with_columns(pl.col("y").replace_strict({0: "well", 1: "ill"}))
    options = {"truth": "y", "score": "s", "positive": "ill"}
    assert_frame_equal(rf.auc(frame, tasks="g", **options), rf.auc(frame, by="g", **options))


@pytest.mark.parametrize(
    ("frame", "keywords", "message"),
    [
        (STACKED, {"positive": {"set 11": "a"}}, "no task; did you mean 'set 1'"),
        (STACKED, {"positive": "a"}, "in task set 2: `positive` 'a' is not a class"),
        (STACKED, {"tasks": None, "positive": {"set 1": "a"}}, "there are no `tasks`"),
        (STACKED.with_columns(pl.when(pl.row_index() != 130).then("p_No")), {}, "set 2: column 'p_No' has a missing"),
        (STACKED.drop("p_3"), {}, "in task set 10: column 'y' holds 3"),
    ],
)
def test_an_error_names_its_task(frame, keywords, message):
    with pytest.raises(rf.RocframeError, match=message):
        rf.auc(frame, "y", "p_{class}", **{"tasks": "task"} | keywords)


def test_a_missing_fold_is_named_and_not_ranked():
    frame = pl.concat(STACKED.with_columns(model=pl.lit(name)) for name in "xz").remove(task="set 3", model="z", w=2)
    table = rf.metrics(frame, "y", "p_{class}", metrics="accuracy", tasks="task", by="model", folds="w")
    assert table.drop_nulls("note").select("task", "model", "note").rows() == [
        ("set 3", "z", "unlike the rest of its task, it lacks w 2")
    ]
    with pytest.raises(rf.DataError, match=r"set 3, z cannot be ranked: .* lacks w 2"):
        rf.rank(table, "value", between="model", over="task")
    with pytest.raises(rf.DataError, match="one lacks w 2"):
        rf.compare(frame, "y", "p_{class}", tasks="task", between="model", folds="w", method="corrected_t")


@pytest.mark.parametrize("classes", ["abc", [f"c{i}" for i in range(7)]])
@pytest.mark.parametrize("strategy", ["ovr", "ovr_max", "ovo"])
@pytest.mark.slow
def test_competing_patterns_are_each_model_alone(run, strategy, classes):
    frame = with_rival(multiclass(0, 140, classes))
    options = {"metrics": ["auc", "f1", "brier", "oe_ratio", "accuracy"], "multiclass": strategy, "by": "g"}
    options |= {"average": ["macro", "weighted", *(["micro"] if strategy != "ovo" else [])], "ci": "influence"}
    table = run(rf.metrics, frame, "y", ["p_{class}", "q_{class}"], baselines="zero_r", **options)
    for name in "pq":
        alone = rf.metrics(frame, "y", name + "_{class}", baselines="zero_r", **options)
        own = table.filter(pl.col("predictor").is_in([name, "zero_r"]))
        assert_frame_equal(own.drop("predictor"), alone.drop("predictor"), rel_tol=1e-8)


@pytest.mark.parametrize(("method", "metric"), [("delong", "auc"), ("influence", "log_loss"), ("mcnemar", "accuracy")])
def test_competing_patterns_are_paired_by_row(method, metric):
    wide, options = TASKS["set 1"].with_row_index("id"), {"method": method, "metric": metric}
    long = pl.concat(
        wide.select("id", "y", pl.col(f"^{name}_.$").name.map(lambda column: column[2:]), model=pl.lit(name))
        for name in "pq"
    )
    wanted = rf.compare(long, "y", {label: label for label in "abc"}, between="model", pair_on="id", **options)
    assert_frame_equal(rf.compare(wide, "y", ["p_{class}", "q_{class}"], **options), wanted.drop("between"))


def test_patterns_that_overlap_or_disagree():
    frame = TASKS["set 1"].rename(lambda name: name.replace("q_", "p_rbf_"))
    assert set(rf.auc(frame, "y", ["p_{class}", "p_rbf_{class}"])["predictor"]) == {"p", "p_rbf"}
    with pytest.raises(rf.SpecError, match="differ in the classes c"):
        rf.auc(TASKS["set 1"].drop("q_c"), "y", ["p_{class}", "q_{class}"])
    with pytest.raises(rf.SpecError, match="mixes patterns"):
        rf.auc(frame, "y", ["p_{class}", "w"])


def test_repeats_take_the_fraction_from_the_folds_alone():
    frame = binary(0, 1200, 100, groups=15).with_columns(seed=pl.col("g") // 5, fold=pl.col("g") % 5)
    each = rf.auc(frame, "y", ["s", "t"], by="g")["value"].to_numpy().reshape(15, 2)
    gaps = each[:, 0] - each[:, 1]
    t = gaps.mean() / np.sqrt((1 / 15 + 1 / 4) * gaps.var(ddof=1))
    for folds in (["seed", "fold"], ["seed", "g"]):
        test = rf.compare(frame, "y", ["s", "t"], folds=folds, method="auto")
        assert test.select("statistic", "p_value").row(0) == pytest.approx((t, 2 * stats.t.sf(abs(t), 14)))
    mean = rf.auc(frame, "y", "s", folds=["seed", "fold"])
    assert mean.select("value", "sd").row(0) == pytest.approx((each[:, 0].mean(), each[:, 0].std(ddof=1)))


def test_repeats_are_not_new_rows():
    once = binary(0, 300, 100).with_row_index("id")
    frame, options = pl.concat(once.with_columns(seed=i) for i in range(3)), {"ci": "auto", "cluster": "id"}
    with pytest.raises(rf.SpecError, match="name each row's id as `cluster`"):
        rf.auc(frame, "y", "s", folds=["seed", "g"], ci="auto")
    thrice, single = (
        rf.auc(frame, "y", "s", folds=["seed", "g"], **options),
        rf.auc(once, "y", "s", folds="g", **options),
    )
    assert thrice.select("lower", "upper").row(0) == pytest.approx(single.select("lower", "upper").row(0), abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"weight": "w", "by": "g"}, {"folds": "g"}, {"multiclass": "ovr_max"}])
def test_the_area_of_an_averaged_curve_is_that_average(run, options):
    problem = {"truth": "y", "score": ["p_{class}", "q_{class}"], "average": ["macro", "micro"], **options}
    curves, areas = run(rf.curves, TASKS["set 10"], **problem), rf.auc(TASKS["set 10"], **problem).drop_nulls("average")
    parts = curves.partition_by([*(["g"] if "by" in options else []), "predictor", "average"])
    assert [np.trapezoid(part["tpr"], part["fpr"]) for part in parts] == pytest.approx(areas["value"].to_list())
