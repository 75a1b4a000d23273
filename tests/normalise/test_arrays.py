"""Data as people hold it in a notebook: arrays, lists of scores, and logits."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import special
from sklearn import metrics as sk

import rocframe as rf


def logits(seed, rows=120, classes=4):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(rows) % classes)
    return y, rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y], rng.uniform(0.5, 2, rows)


Y, Z, W = logits(0)
P = special.softmax(Z, axis=1)


def overall(table):
    return dict(table.filter(pl.col("positive").is_null()).select("metric", "value").rows())


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


FORMS = {
    "numpy": np.asarray,
    "lists": np.ndarray.tolist,
    "rows": list,
    "tensor": Tensor,
    "fortran": np.asfortranarray,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "objects": lambda x: x.astype(object),
    "pandas": lambda x: (pd.Series if x.ndim == 1 else pd.DataFrame)(x, index=np.arange(len(x))[::-1]),
    "polars": pl.Series,
    "columns": lambda x: x.reshape(len(x), -1),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_mapping_of_arrays(form):
    data = {"y": form(Y), "p": form(P), "is_0": form(Y == 0), "p0": form(P[:, 0]), "unused": object()}
    assert rf.auc(data, "y", "p")["value"][-1] == pytest.approx(sk.roc_auc_score(Y, P, multi_class="ovr"))
    assert rf.auc(data, "is_0", "p0")["value"].item() == pytest.approx(sk.roc_auc_score(Y == 0, P[:, 0]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rf.auc(Y, P), r'rf.auc\({"y": y_true'),
        (lambda: rf.metrics(list(Y), P, metrics="auc"), r'rf.auc\({"y": y_true'),
        (lambda: rf.auc(pl.DataFrame({"y": Y}), "y", P[:, 0]), r'rf.auc\({"y": y_true'),
        (lambda: rf.auc({"y": Y[1:], "p": P}, "y", "p"), "y has 119, p has 120"),
        (lambda: rf.auc({"y": Y, "p": P[:, :, None]}, "y", "p"), "3 dimensions"),
        (lambda: rf.auc({"y": Y, "p": np.ma.masked_less(P, 0.1)}, "y", "p"), "masked"),
        (lambda: rf.auc({"y": Y.astype(str), "p": P}, "y", "p"), "list them in `classes`"),
        (lambda: rf.auc({"y": Y + 1, "p": P}, "y", "p"), "holds 4 in 30 rows, but the classes are 0, 1, 2, 3"),
        (lambda: rf.auc({"y": Y, "p": P}, "y", "p", classes=[0, 1, 2]), "4 values a row, but `classes` has 3"),
        (lambda: rf.auc({"y": [0, 1], "p": [[1, 2], [1, 2, 3]]}, "y", "p"), "length is not 2 in 1 row, such as 3"),
        (
            lambda: rf.auc({"y": [0, 1], "p": [[1, 2], [1]]}, "y", "p", missing="drop"),
            "length is not 2 in 1 row, such as 1",
        ),
        (lambda: rf.auc({"y": Y, "p": P, "s": Y}, "y", ["p", "s"]), "mixes a column of lists"),
        (lambda: rf.metrics({"y": Y, "z": Z}, "y", "z", metrics="log_loss"), "for logits, set `transform`"),
        (lambda: rf.auc({"y": Y == 0, "z": Z[:, 0]}, "y", "z", transform="softmax"), "use 'sigmoid'"),
    ],
)
def test_refused(call, message):
    with pytest.raises(rf.RocframeError, match=message):
        call()


@pytest.mark.parametrize("dtype", [pl.List(pl.Float64), pl.Array(pl.Float64, 4)])
@pytest.mark.parametrize("named", [False, True])
def test_lists_equal_columns(run, dtype, named):
    labels = ["d", "b", "c", "a"] if named else [0, 1, 2, 3]
    frame = pl.DataFrame({"y": np.array(labels)[Y], **{f"p_{label}": P[:, k] for k, label in enumerate(labels)}})
    packed = frame.select("y", score=pl.concat_list("^p_.*$").cast(dtype))
    for call in (rf.metrics, rf.curves, rf.confusion):
        assert_frame_equal(
            run(call, packed, "y", "score", classes=labels if named else None), call(frame, "y", "p_{class}")
        )


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("name", ["p.parquet", "p.jsonl", "p.json", "p.npz"])
def test_lists_in_files(here, name, memory):
    frame = pl.DataFrame({"y": Y, "z": Z.tolist()})
    writers = {"parquet": frame.write_parquet, "jsonl": frame.write_ndjson, "json": frame.write_json}
    writers.get(name[2:], lambda path: np.savez(path, y=Y, z=Z, other=np.array([{}])))(name)
    spec = {"version": 1, "inputs": name, "truth": "y", "score": "z", "transform": "softmax", "metrics": "log_loss"}
    assert rf.apply(spec, memory=memory)["metrics"]["value"].item() == pytest.approx(sk.log_loss(Y, P))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda: np.savez("p.npz", y=Y.astype(object), z=Z), "never unpickled"),
        (lambda: np.savez("p.npz", y=np.array(list("abcd"))[Y], z=Z), "list them in `classes`"),
        (lambda: np.savez("p.npz", y=Y[1:], z=Z), "p.npz: the arrays differ"),
        (lambda: Path("p.npz").write_bytes(b"PK\x03\x04"), "truncated"),
        (
            lambda: Path("p.jsonl").write_text('{"y": 0, "z": [1, 2]}\n{"y": 1, "z": 2}'),
            "p.jsonl:2: .* list of numbers",
        ),
        (
            lambda: Path("p.jsonl").write_text('{"y": 0, "z": [1, 2]}\n{"y": 1, "z": [2]}'),
            "p.jsonl:2: .* length is not 2",
        ),
        (lambda: Path("p.jsonl").write_text('{"y": 0, "z": [1, 2]}\n{"y": 1}'), "p.jsonl:2: .*missing value"),
    ],
)
def test_bad_lists_in_files(here, write, message):
    write()
    with pytest.raises(rf.DataError, match=message):
        rf.apply({"version": 1, "inputs": "p.*", "truth": "y", "score": "z"})


@given(st.integers(0, 999), st.integers(3, 7))
def test_against_scikit_learn(seed, classes):
    y, z, w = logits(seed, classes=classes)
    p, guess, options = special.softmax(z, axis=1), z.argmax(axis=1), {"sample_weight": w}
    expected = {
        "top_k_accuracy(2)": sk.top_k_accuracy_score(y, z, k=2, **options),
        "quadratic_kappa": sk.cohen_kappa_score(y, guess, weights="quadratic", **options),
        "hamming_loss": sk.hamming_loss(y, guess, **options),
        "log_loss": sk.log_loss(y, p, **options),
        "brier": sk.brier_score_loss(y, p, **options),
        "auc": sk.roc_auc_score(y, p, multi_class="ovr", **options),
        "support": w.sum(),
    }
    table = rf.metrics({"y": y, "z": z, "w": w}, "y", "z", metrics=list(expected), weight="w", transform="softmax")
    assert overall(table) == pytest.approx(expected)


@pytest.mark.slow
def test_logits_give_what_their_probabilities_give(run):
    frame = pl.DataFrame({"y": Y, "z": Z, "p": P, "a": Y == 0, "z0": Z[:, 0], "p0": special.expit(Z[:, 0])})
    names = ["auc", "f1", "brier", "ece", "ici", "calibration_slope", "net_benefit(0.2)"]
    calls = [
        (rf.metrics, {"metrics": names, "baselines": "zero_r", "ci": "auto"}),
        (rf.thresholds, {"rules": ["youden", "f1"]}),
        *((rf.curves, {"kind": kind}) for kind in ("roc", "calibration", "decision", "distribution")),
    ]
    for call, keywords in calls:
        for truth, z, p, transform in (("y", "z", "p", "softmax"), ("a", "z0", "p0", "sigmoid")):
            found = run(call, frame.with_columns(s=z), truth, "s", transform=transform, **keywords)
            assert_frame_equal(found, call(frame.with_columns(s=p), truth, "s", **keywords), abs_tol=1e-7)
    cuts = {"metrics": "recall", "threshold": [0.7, "youden"]}
    found, wanted = rf.metrics(frame, "a", "z0", transform="sigmoid", **cuts), rf.metrics(frame, "a", "p0", **cuts)
    assert_frame_equal(found.drop("predictor"), wanted.drop("predictor"))


def test_logits_of_a_thousand():
    data = {"y": [0, 1, 0, 1], "z": [900.0, 1000.0, -1000.0, 950.0]}
    table = rf.metrics(data, "y", "z", transform="sigmoid", metrics=["auc", "log_loss", "brier"])
    assert table["value"].to_list() == [1.0, 225.0, 0.25]
    data = {"y": Y, "z": 1000 * Z}
    table = overall(rf.metrics(data, "y", "z", transform="softmax", metrics=["auc", "log_loss"]))
    assert table["log_loss"] == pytest.approx(-special.log_softmax(1000 * Z, axis=1)[np.arange(len(Y)), Y].mean())
    odds = [1000 * Z[:, k] - special.logsumexp(np.delete(1000 * Z, k, axis=1), axis=1) for k in range(4)]
    assert table["auc"] == pytest.approx(np.mean([sk.roc_auc_score(k == Y, own) for k, own in enumerate(odds)]))


def test_a_softmax_with_ties_and_masked_classes():
    z = np.array([[1, 1, 0], [0, -np.inf, -np.inf], [2, 2, 2], [-np.inf, 3, 1]])
    data, names = {"y": [0, 0, 2, 1], "z": z, "p": special.softmax(z, axis=1)}, ["brier", "log_loss", "accuracy"]
    found = rf.metrics(data, "y", "z", transform="softmax", metrics=names)
    assert overall(found) == pytest.approx(overall(rf.metrics(data, "y", "p", metrics=names)))


def test_top_k_counts_a_tie_in_proportion_and_a_perfect_result_has_an_interval():
    table = rf.metrics({"y": Y, "z": Z}, "y", "z", metrics="top_k_accuracy(3)", baselines="random")
    assert table["value"][-1] == pytest.approx(3 / 4)
    perfect = rf.metrics({"y": Y, "z": Z}, "y", "z", metrics="top_k_accuracy(4)", ci="auto")
    assert perfect.select("value", "lower", "upper").row(0) == pytest.approx((1, 0.025 ** (1 / 120), 1))


def test_quadratic_kappa_never_takes_the_alphabet_for_an_order():
    grades = np.array(["none", "mild", "moderate", "severe"])
    data = {"y": grades[Y], "guess": grades[Z.argmax(axis=1)]}
    unordered = rf.metrics(data, "y", prediction="guess", metrics="quadratic_kappa")
    assert unordered["value"].item() is None
    assert "`classes`" in unordered["note"].item()
    ordered = rf.metrics(data, "y", prediction="guess", metrics="quadratic_kappa", classes=grades)
    assert ordered["value"].item() == pytest.approx(sk.cohen_kappa_score(Y, Z.argmax(axis=1), weights="quadratic"))


@pytest.mark.parametrize("weight", [None, "w"])
def test_a_count_at_the_top(weight):
    data = {"y": [1, 0, 1, 1, 0], "s": [5, 4, 3, 3, 3], "w": [1.0] * 5}
    names = ["precision_at_top(3)", "recall_at_top(1)", "lift_at_top(5)", "precision_at_top(6)"]
    table = rf.metrics(data, "y", "s", metrics=names, weight=weight)
    assert table["value"].to_list() == pytest.approx([(1 + 2 / 3) / 3, 1 / 3, 1, None])
    assert table["note"][-1] == "there are fewer rows than that"


def test_a_table_never_gives_the_total_as_a_classs_count():
    table = rf.metrics({"y": Y, "p": P}, "y", "p", metrics=["recall", "support"], ci="auto")
    lines = rf.table(table, renderer="markdown").splitlines()
    assert lines[2].endswith("| 30 |  |")
    assert lines[6].endswith("| 120 | 120 |")
    assert "n of all classes" in rf.table(table.drop_nulls("positive"), renderer="markdown")


@pytest.mark.parametrize("wrap", [lambda array: array, lambda array: pa.chunked_array([array])])
def test_nulls_of_an_arrow_dictionary_are_missing(wrap):
    data = {"y": wrap(pa.array(["a", "b", None, "a"]).dictionary_encode()), "s": [0.1, 0.9, 0.05, 0.2]}
    with pytest.raises(rf.DataError, match="missing value"):
        rf.auc(data, "y", "s", positive="b")
    assert rf.auc(data, "y", "s", positive="b", missing="drop").select("value", "n").row(0) == (1, 3)


def test_types_that_polars_lacks():
    data = {
        "y": np.array(["a", "b", "a", "b"], dtype=np.dtypes.StringDType()),
        "s": np.array([0.1, 0.9, 0.5, 0.3], dtype=ml_dtypes.bfloat16),
        "day": np.array(["2026-01-01"] * 2 + ["2026-01-02"] * 2, dtype="datetime64[s]"),
    }
    assert rf.auc(data, "y", "s", positive="b", by="day")["value"].to_list() == [1, 0]


def test_a_stream_with_an_unused_interval(python):
    """DuckDB's relations are such streams. Polars reads the setting that allows them once in a process."""
    script = (
        "import pyarrow as pa, rocframe as rf\n"
        "gaps = pa.array([(1, 2, 3)] * 2, pa.month_day_nano_interval())\n"
        "stream = pa.table({'y': [0, 1], 's': [0.1, 0.9], 'gap': gaps}).to_reader()\n"
        "print(rf.auc(stream, 'y', 's')['value'].item())"
    )
    assert python("-c", script, text=True).stdout == "1.0\n"
