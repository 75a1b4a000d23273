"""The engine picks among plans by size and shape. They must agree, also on inputs of many morsels."""

from itertools import product

import numpy as np
import polars as pl
import pytest
from oracle import area, binary, multiclass
from polars.testing import assert_frame_equal
from sklearn.metrics import average_precision_score, roc_auc_score, roc_curve

import rocframe as rf
from rocframe._engine import contrasts, source
from rocframe._engine.accelerator import ranked

pytestmark = pytest.mark.usefixtures("as_if_large")


@pytest.mark.parametrize("levels", [50, 10**9])
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.slow
def test_large_inputs(run, levels, weight, by):
    frame = binary(1, 400_000, levels, groups=2).with_columns(pl.col("w") / 7)
    table = run(rf.metrics, frame, "y", ["s", "t"], weight=weight, by=by, ci=None if weight else "delong")
    curves = run(rf.curves, frame, "y", ["s", "t"], weight=weight, by=by)
    last = frame.filter(g=1) if by else frame
    y, t, w = last["y"], last["t"], last[weight] if weight else None
    wanted = [roc_auc_score(y, t, sample_weight=w), average_precision_score(y, t, sample_weight=w)]
    assert table["value"].tail(2).to_list() == pytest.approx(wanted, abs=1e-11)
    curve = curves.filter(predictor="t", **({"g": 1} if by else {}))
    for mine, theirs in zip(
        ["fpr", "tpr", "threshold"], roc_curve(y, t, sample_weight=w, drop_intermediate=False), strict=True
    ):
        np.testing.assert_allclose(curve[mine], theirs, atol=1e-11)
    assert curve.select("fpr", "tpr").row(-1) == (1, 1)


@pytest.mark.parametrize("mode", ["ovr", "ovr_max", "ovo"])
@pytest.mark.parametrize("function", [rf.metrics, rf.curves, rf.thresholds])
@pytest.mark.parametrize("weight", [None, "w"])
def test_a_branch_for_each_contrast_equals_stacking_them(run, monkeypatch, mode, function, weight):
    frame, options = multiclass(0), {"multiclass": mode, "weight": weight}
    branched = function(frame, "y", "p_{class}", **options)
    monkeypatch.setattr(contrasts, "_ONE_BY_ONE", 0)
    assert_frame_equal(run(function, frame, "y", "p_{class}", **options), branched)


@pytest.mark.parametrize("function", [rf.auc, rf.curves])
@pytest.mark.parametrize("keys", [{}, {"weight": "w"}, {"multiclass": "ovo"}])
def test_classes_that_are_sorted_apart_equal_the_plan(monkeypatch, function, keys):
    monkeypatch.setattr(source, "_SMALL", 0)
    frame = multiclass(0).with_columns(w=pl.row_index() % 3 + 0.5)
    wanted = function(frame.lazy(), "y", "p_{class}", **keys).collect()
    assert_frame_equal(function(frame, "y", "p_{class}", **keys), wanted, rel_tol=1e-12)


def test_large_counts_do_not_overflow(run):
    half = 200_000
    frame = pl.DataFrame({"y": [0, 1] * half, "s": np.arange(2 * half)})
    row = run(rf.auc, frame, "y", "s", ci="delong").row(0, named=True)
    assert row["value"] == (half + 1) / (2 * half)
    assert row["upper"] - row["value"] == pytest.approx(1.959964 * (1 / 6 / half) ** 0.5, rel=1e-4)


def test_a_heavy_group_does_not_drown_a_light_one(run):
    light = binary(2).with_columns(g=1, w=pl.col("w") * 1e-9)
    frame = pl.concat([light.with_columns(g=0, w=pl.col("w") * 1e21), light])
    heavy, other = run(rf.auc, frame, "y", "s", weight="w", by="g")["value"]
    assert other == pytest.approx(heavy, abs=1e-14)
    assert area(run(rf.curves, frame, "y", "s", weight="w", by="g").filter(g=1)) == pytest.approx(heavy, abs=1e-14)


def test_reruns_give_the_same_bits():
    frame = binary(3, 600_000, 10**9).with_columns(pl.col("w") / 7)
    names = ["auc", "average_precision", "brier", "ece", "mcc"]
    runs = {str(rf.metrics(frame, "y", "s", weight="w", by="g", metrics=names).rows()) for _ in range(3)}
    assert len(runs) == 1


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("size", [49, 49 * 4096])
def test_a_perfect_score_reaches_exactly_one(run, size, by):
    frame = pl.DataFrame({"y": [0] * size + [1] * size, "s": np.linspace(0, 1, 2 * size), "g": 0})
    names = ["auc", "average_precision", "ks", "recall_at_fpr(0.1)", "accuracy", "f1"]
    assert run(rf.metrics, frame, "y", "s", by=by, metrics=names)["value"].to_list() == [1] * 6
    assert run(rf.curves, frame, "y", "s", by=by).select("fpr", "tpr").row(-1) == (1, 1)
    assert run(rf.thresholds, frame, "y", "s", by=by).select("tpr", "precision").row(0) == (1, 1)
    assert frame.select(pl.col("s").roc.auc("y"), ap=pl.col("s").roc.average_precision("y")).row(0) == (1, 1)


def test_the_edges_of_bins_are_the_nearest_floats(run):
    frame = pl.DataFrame({"y": [0, 1] * 5, "s": np.arange(10) / 10 + 0.05})
    bins = run(rf.curves, frame, "y", "s", kind="calibration")
    assert bins.select("bin_lower", "bin_upper").rows() == [(i / 10, (i + 1) / 10) for i in range(10)]


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("function", [rf.metrics, rf.curves, rf.thresholds])
@pytest.mark.parametrize("seed", range(3))
def test_counting_equals_sorting(monkeypatch, seed, function, by):
    frame = binary(seed, 3000, 7)
    by_sorting, counted = function(frame, "y", "s", by=by), []
    by_counting = ranked._counted
    monkeypatch.setattr(ranked, "_FEW", 0)
    monkeypatch.setattr(ranked, "_STRIDE", 1)
    monkeypatch.setattr(ranked, "_counted", lambda rows: counted.append(rows.height) or by_counting(rows))
    assert_frame_equal(function(frame, "y", "s", by=by), by_sorting, check_exact=True)
    assert counted == [3000]


CALLS = {
    "curves": lambda x: rf.curves(x, "y", "s"),
    "weighted curves": lambda x: rf.curves(x, "y", ["s", "t"], by="g", weight="w"),
    "interleaved": lambda x: rf.curves(x, "y", "s", by="g", ties="interleave", points="critical"),
    "mean curve": lambda x: rf.curves(x, "y", "s", folds="g"),
    "metrics": lambda x: rf.metrics(x, "y", "s", by="g", ci="delong", baselines="zero_r"),
    "thresholds": lambda x: rf.thresholds(x, "y", ["s", "t"]),
}


@pytest.mark.parametrize("levels", [3, 10**6])
@pytest.mark.parametrize("name", CALLS)
def test_small_morsels_in_any_order(name, levels):
    frame = binary(0, 1500, levels)
    wanted = CALLS[name](frame)
    with pl.Config(streaming_chunk_size=61):
        assert_frame_equal(CALLS[name](frame.lazy().with_row_index().unique()).collect(), wanted)


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
@pytest.mark.parametrize("options", [{}, {"by": "g"}, {"missing": "drop"}])
@pytest.mark.parametrize("function", [rf.auc, rf.curves, rf.thresholds])
def test_a_plan_runs_its_input_once(function, options, engine):
    runs = []
    rows = binary(0).cast({"y": pl.Boolean}).lazy().map_batches(lambda frame: runs.append(1) or frame)
    function(rows, "y", "s", **options).collect(engine=engine)
    assert len(runs) == 1


@pytest.mark.parametrize("options", [{}, {"by": "g"}, {"weight": "w"}, {"by": "name", "weight": "w"}])
@pytest.mark.parametrize(
    ("function", "score"),
    [
        *product([rf.curves, rf.auc, rf.metrics, rf.confusion, rf.thresholds], ["p_a", "p_{class}"]),
        (rf.metrics, None),
        (rf.confusion, None),
    ],
)
def test_no_row_of_a_lazy_frame_passes_through_python(monkeypatch, function, score, options):
    heights, map_batches = [], pl.LazyFrame.map_batches

    def watched(frame, check, **flags):
        return map_batches(frame, lambda table: heights.append(table.height) or check(table), **flags)

    monkeypatch.setattr(pl.LazyFrame, "map_batches", watched)
    for owner, name in [(pl, "defer"), (pl, "map_batches"), (pl.Expr, "map_batches"), (pl.Expr, "map_elements")]:
        monkeypatch.setattr(owner, name, None)
    frame = multiclass(0, 900).with_columns(name="group " + pl.col("g").cast(pl.String))
    options = options | {"p_a": {"positive": "a", "classes": list("abc")}, None: {"prediction": "guess"}}.get(score, {})
    found = function(frame.lazy(), "y", score, **options).collect()
    monkeypatch.undo()
    assert 0 < max(heights) < 50
    assert_frame_equal(found, function(frame, "y", score, **options))


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_sorted_score_does_not_pass_its_flag_to_the_keys(run, direction):
    frame = binary(0, 500, 10**6).with_columns(pl.col("s") - pl.col("s").median())
    wanted = rf.curves(frame, "y", "s", direction=direction)
    for descending in (False, True):
        assert_frame_equal(
            run(rf.curves, frame.sort("s", descending=descending), "y", "s", direction=direction), wanted
        )


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("count", [3, 40])
def test_tied_top_scores_go_to_the_first_class(run, direction, count):
    """Polars' `arg_max` promises only one of the tied positions."""
    top = 1.0 if direction == "higher" else -1.0
    frame = pl.DataFrame({"y": range(count)})
    frame = frame.with_columns(((pl.col("y") <= k) * top).alias(f"p_{k}") for k in range(count))
    assert run(rf.metrics, frame, "y", "p_{class}", metrics="accuracy", direction=direction)["value"][-1] == 1


@pytest.mark.parametrize("light", [1e-300, 2e-299])
def test_a_class_far_lighter_than_the_other(run, light):
    frame = pl.DataFrame({"y": [1, 0] * 3, "s": [0.9, 0.8, 0.7, 0.3, 0.2, 0.1], "g": 1, "w": [light, 1e-25] * 3})
    assert run(rf.auc, frame, "y", "s", weight="w", by="g")["value"].item() == pytest.approx(2 / 3)
