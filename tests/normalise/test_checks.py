"""Bad data and bad keywords are refused, and odd but valid ones give the right number."""

import gc
import math
import weakref
from decimal import Decimal
from functools import partial

import pandas as pd
import polars as pl
import pytest
from oracle import FOUR, binary

import rocframe as rf

NAN, INF = float("nan"), float("inf")


def four(**columns):
    return FOUR.with_columns(**{name: pl.Series(values) for name, values in columns.items()})


@pytest.mark.parametrize(
    ("frame", "keywords", "value"),
    [
        (FOUR, {}, 0.75),
        (four(s=[4, 3, 2, 1]), {}, 0.25),
        (FOUR, {"direction": "lower"}, 0.25),
        (FOUR, {"positive": 0}, 0.25),
        (FOUR, {"positive": True}, 0.75),
        (four(y=[-1, 1, -1, 1]), {}, 0.75),
        (four(y=[0.0, 1.0, -0.0, 1.0]), {}, 0.75),
        (four(y=[False, True, False, True]), {}, 0.75),
        (four(y=[False, True, False, True]), {"positive": False}, 0.25),
        (four(y=pl.Series(list("abab"), dtype=pl.Enum(["b", "a", "c"]))), {"positive": "b"}, 0.75),
        (four(y=pl.Series(list("abab"), dtype=pl.Categorical)), {"positive": "b"}, 0.75),
        (four(y=[0, 1, 2, 1]), {"positive": 1, "classes": [0, 1, 2]}, 0.75),
        (four(w=[1, 1, 3, 1]), {"weight": "w"}, 0.625),
        (four(w=[1, 1, 0, 1], y=[0, 1, 7, 1], s=[1, 2, None, 4]), {"weight": "w"}, 1.0),
        (four(s=[1.0, 2, 3, INF]), {}, 0.75),
        (four(s=[-INF, -INF, 3, INF]), {}, 0.625),
        (four(s=[0.0, -0.0, -0.0, 0.0]), {}, 0.5),
        (four(s=[-4.0, -3.0, 5e-324, 1e-323]), {}, 0.75),
        (four(s=[2**62 + i for i in range(4)]), {}, 0.75),
        (four(s=pl.Series([0, 1, 2**63, 2**63 + 1], dtype=pl.UInt64)), {"direction": "lower"}, 0.25),
        (four(s=[-(2**63), 0, 1, 2**63 - 1]), {}, 0.75),
        (four(s=[Decimal(i) / 10 for i in range(4)]), {}, 0.75),
        (four(s=[False, True, False, True]), {}, 1.0),
    ],
)
def test_known_answers(run, frame, keywords, value):
    assert run(rf.auc, frame, "y", "s", **keywords)["value"].item() == value
    assert run(rf.auc, frame.with_columns(g=None), "y", "s", by="g", **keywords)["value"].item() == value


@pytest.mark.parametrize(
    ("frame", "keywords", "message"),
    [
        (four(y=["control", "case"] * 2), {}, "case in 2 rows, control in 2 rows.*`positive`"),
        (four(y=[1, 2, 1, 2]), {}, "1 in 2 rows, 2 in 2 rows.*`positive`"),
        (four(y=[0, 1, 2, 1]), {}, "3 labels.*2 in 1 row"),
        (four(y=[0, 1, -1, 1]), {}, "-1 in 1 row, which looks like a mark for no label"),
        (four(y=["Good", "Poor", "poor", "Poor"]), {"positive": "Poor"}, "differ only in spelling"),
        (four(y=["a", "b", "c", "b"]), {"positive": "b", "classes": ["a", "b"]}, "holds c in 1 row"),
        (
            four(y=pl.Series(list("abab"), dtype=pl.Enum(["a", "b"]))),
            {"positive": "B"},
            "nowhere.*did you mean 'b'",
        ),
        (four(y=[0, 0, 0, 0]), {"positive": 1}, "nowhere"),
        (four(w=[1.0, 1e308, 1, 1]), {"weight": "w"}, "too large to add up"),
        (four(w=[1, -1, 1, 1]), {"weight": "w"}, "'w' has a negative .* in 1 row, such as -1"),
        (four(w=[1.0, INF, 1, 1]), {"weight": "w"}, "infinite weight"),
        (four(w=[1, None, 1, 1]), {"weight": "w"}, "'w' has a missing value"),
        (four(s=[1.0, NAN, None, 4]), {}, "'s' has a missing value in 2 rows"),
        (four(y=[True, None, False, True]), {}, "'y' has a missing value"),
        (four(s=list("1234")), {}, "takes numbers"),
        (four(value=[1] * 4), {"by": "value"}, "named like a result column"),
        (FOUR, {"by": "ss"}, "no column 'ss'.*did you mean 's'"),
    ],
)
def test_bad_data(run, frame, keywords, message):
    for function in (rf.auc, rf.curves)[: 1 if "named like" in message else 2]:
        with pytest.raises(rf.DataError, match=message):
            run(function, frame, "y", "s", **keywords)


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
@pytest.mark.parametrize("function", [rf.auc, rf.curves, rf.thresholds])
def test_a_later_step_does_not_hide_a_check(engine, function):
    bad = pl.concat([FOUR.cast(pl.Float64).with_columns(g=1), four(s=[NAN] * 4).cast(pl.Float64).with_columns(g=2)])
    plan = function(bad.lazy(), "y", "s", by="g")
    filters = [plan.filter(g=1), plan.drop_nulls(), plan.filter(pl.last().is_null())]
    for later in (*filters, plan.head(1), plan.tail(1), plan.select("g"), plan.select(pl.len())):
        with pytest.raises(rf.DataError):
            later.collect(engine=engine)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"metrics": ["acuracy"]}, "did you mean 'accuracy'"),
        ({"metrics": ["fbeta"]}, r"as in fbeta\(2\)"),
        ({"metrics": ["partial_auc(2)"]}, "at most 1"),
        ({"metrics": ["auc", "mae"]}, "mixes"),
        ({"metrics": ["auc", "auc"]}, "twice"),
        ({"ties": "interleave", "weight": "s"}, "cannot use `weight`"),
        ({"multiclass": "ovo"}, "a score for each class"),
        ({"direction": {"t": "lower"}}, "no score"),
        ({"average": "macro"}, "`average` applies"),
        ({"threshold": 2, "metrics": ["auc"]}, "`threshold` applies"),
        ({"ci": "delong", "weight": "s"}, "use `ci` 'auto' or 'bootstrap'"),
        ({"ci": "delong", "cluster": "s"}, "use `ci` 'auto' or 'bootstrap'"),
        ({"ci": "bootstrap", "resamples": 10**9}, "from 2 to 1,000,000"),
        ({"ci": "delong", "level": 95}, "between 0 and 1"),
        ({"seed": 3}, "only with"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.metrics(FOUR.lazy(), "y", "s", **keywords)


def test_dropped_rows_are_counted(run):
    frame = pl.DataFrame({"y": [0, 1, 0, 1, 1, 1], "s": [1, 2, 3, 4, NAN, None], "g": [1] * 5 + [2]}, strict=False)
    table = run(rf.auc, frame, "y", "s", missing="drop", by="g")
    assert table.select("value", "n", "note").rows() == [
        (0.75, 4, "1 row with a missing value dropped"),
        (None, 0, "no row is both labelled and scored; 1 row with a missing value dropped"),
    ]


def test_a_continuous_truth_gets_a_message():
    frame = pl.DataFrame({"y": [i / 7 for i in range(20_000)], "s": 1.0})
    for keywords in ({"score": "s"}, {"prediction": "s", "metrics": ["accuracy"]}):
        with pytest.raises(rf.DataError, match="looks continuous"):
            rf.metrics(frame, "y", **keywords)


def test_groups_sort_naturally_with_null_last(run):
    frame = pl.concat(FOUR.with_columns(g=pl.lit(g, pl.String)) for g in [None, "fold10", "fold2"])
    assert run(rf.auc, frame, "y", "s", by="g")["g"].to_list() == ["fold2", "fold10", None]


def test_names_are_not_patterns(run):
    frame = FOUR.select(pl.col("y").alias("*"), pl.col("s").alias("^s$"), s=-pl.col("s"), k0=1, cell=2)
    assert run(rf.auc, frame, "*", "^s$", by=["k0", "cell"]).select("k0", "cell", "value").row(0) == (
        1,
        2,
        0.75,
    )


def test_expressions_and_other_tables():
    assert rf.auc(FOUR, pl.col("y") == 0, (-pl.col("s")).alias("minus")).select("predictor", "value").row(0) == (
        "minus",
        0.75,
    )
    for table in (FOUR.to_arrow(), pd.DataFrame(FOUR.to_dict(as_series=False))):
        assert rf.auc(table, "y", "s")["value"].item() == 0.75


def test_no_rows(run):
    assert run(rf.auc, FOUR.clear(), "y", "s").select("value", "n").rows() == [(None, 0)]
    assert run(rf.curves, FOUR.clear(), "y", "s", by="s").is_empty()


@pytest.mark.parametrize("function", [rf.curves, rf.auc, rf.thresholds, rf.confusion])
def test_lazy_calls_read_nothing(function):
    reads = []
    frame = pl.defer(
        lambda: reads.append(1) or FOUR / 4 * pl.DataFrame({"y": [4] * 4, "s": 1}),
        schema={"y": pl.Float64, "s": pl.Float64},
    )
    plan = function(frame, "y", "s")
    assert reads == []
    plan.collect()
    assert reads == [1]


def test_the_namespace_does_not_keep_its_frame():
    gc.disable()
    try:
        frame = FOUR.clone()
        frame.roc.auc("y", "s")
        alive = weakref.ref(frame)
        del frame
        assert alive() is None
    finally:
        gc.enable()


def test_a_batch_with_no_events(run):
    frame = pl.DataFrame({"y": [0, 0], "s": [0.25, 0.75]})
    table = run(rf.metrics, frame, "y", "s", metrics=["brier", "auc"], positive=1, classes=[0, 1])
    assert table.select("value", "note").rows() == [(0.3125, None), (None, "no positive rows")]


def test_an_example_comes_from_its_own_column(run):
    with pytest.raises(rf.DataError, match="'y' has a missing value in 1 row; "):
        run(rf.metrics, pl.DataFrame({"y": [1, 0, None], "s": [0.9, 0.1, 7.5]}), "y", "s", metrics="brier")


def test_long_integers_are_never_rounded(run):
    long = pl.Series([2**60 + i for i in (0, 2, 1, 3)])
    frame = four(p_0=[0.4, 0.3, 0.2, 0.1], p_1=long)
    for data, keywords in [(frame, {}), (frame.with_columns(p_0=long), {"multiclass": "ovr_max"})]:
        with pytest.raises(rf.DataError, match="too long for a float"):
            run(rf.auc, data, "y", "p_{class}", **keywords)
    with pytest.raises(rf.DataError, match="too long for a float"):
        run(rf.auc, four(s=long.cast(pl.Decimal(38, 0))), "y", "s")
    assert run(rf.metrics, four(y=long, s=long + 1), "y", prediction="s", metrics="mae")["value"].item() == 1


@pytest.mark.parametrize("factor", [1e82, 1e200, 1e-82, 1e-200])
def test_the_size_of_weights_changes_no_curve_or_cut_off(factor):
    frame = binary(0, 60, 20).with_columns(far=pl.col("w") * 2.0 ** round(math.log2(factor)))
    for call, columns in [(partial(rf.curves, points="hull"), ["fpr", "tpr"]), (rf.thresholds, ["threshold", "tpr"])]:
        assert call(frame, "y", "s", weight="far")[columns].equals(call(frame, "y", "s", weight="w")[columns])
    far, near = frame.select(pl.col("s").roc.auc("y", weight=name).alias(name) for name in ("far", "w")).row(0)
    assert far == near
