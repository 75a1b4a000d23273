"""Partitioned runs equal the in-memory ones, in turn and on a real two-worker cluster."""

import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import area, binary, multiclass, regression
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._engine.partitions import ranges
from rocframe._engine.partitions.cluster import OnDask, connect
from rocframe._engine.partitions.partitioned import Partitioned, Workplace
from rocframe._engine.partitions.runner import InTurn

SCORES = [
    "auc",
    "average_precision",
    "ks",
    "eer",
    "partial_auc(0.1)",
    "recall_at_fpr(0.01)",
    "precision_at_recall(0.9)",
]
SUMS = ["brier", "log_loss", "ece", "mcc", "f1"]
ROWS = 12_000
MEMORY = "1MB"


def skewed():
    """One score holds half the rows."""
    return binary(0, ROWS, 10**6).with_columns(pl.when(pl.row_index() % 4 < 2).then(0.5).otherwise("s").alias("s"))


CASES = {
    "plain": (
        lambda: binary(0, ROWS, 10**9),
        {"score": "s", "metrics": SCORES, "ci": "delong", "thresholds": ["youden", "fpr(0.1)"]},
    ),
    "skewed": (skewed, {"score": "s", "metrics": SCORES, "ci": "delong", "thresholds": "f1"}),
    "weighted groups": (
        lambda: skewed().sort("g").with_columns(pl.col("w") / 7).remove(g=1, y=1),
        {
            "score": ["s", "t"],
            "by": "g",
            "weight": "w",
            "metrics": SCORES + SUMS,
            "thresholds": "cost(3)",
            "baselines": "zero_r",
        },
    ),
    "multiclass": (
        lambda: multiclass(0, ROWS // 3),
        {"score": "p_{class}", "folds": "g", "metrics": ["auc", *SUMS], "average": ["macro", "micro"]},
    ),
    "regression": (
        lambda: regression(0, ROWS),
        {"prediction": "fit", "by": "g", "metrics": ["mae", "r2"], "baselines": "zero_r"},
    ),
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with connect(2, None, None, tmp_path_factory.mktemp("dask")) as client:
        yield client


@pytest.fixture(params=["in turn", "dask"])
def place(request, here):
    return (
        {"memory": MEMORY}
        if request.param == "in turn"
        else {"memory": "2MB", "client": request.getfixturevalue("client")}
    )


def spec(frame, name="p.parquet", **keys):
    (frame.write_parquet if name.endswith("parquet") else frame.write_csv)(name)
    return {"version": 1, "inputs": name, "truth": "y", "score": "s", **keys} | (
        {"score": None} if "prediction" in keys else {}
    )


def assert_equal(split, whole):
    assert split.keys() == whole.keys()
    for name, table in whole.items():
        assert_frame_equal(split[name], table, rel_tol=1e-12, abs_tol=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_equal_to_in_memory(place, case):
    frame, keys = CASES[case]
    job = spec(frame(), **keys)
    assert_equal(rf.apply(job, **place), rf.apply(job))


@pytest.mark.slow
def test_a_clinical_paper_equals_that_in_memory(place):
    curves = [
        {"show": "calibration", "smooth": True},
        {"show": "calibration", "binning": "quantile", "ci": "auto"},
        {"show": "decision"},
        {"show": "distribution"},
    ]
    job = spec(
        skewed().head(4000).with_columns(patient=pl.row_index() % 300),
        metrics=["calibration_slope", "ici", "net_benefit(0.3)", "partial_auc_above_recall(0.8)", "ppv"],
        threshold=["youden", 0.6],
        choose_on={"g": 0},
        thresholds="f1",
        weight="w",
        cluster="patient",
        ci="auto",
        outputs=[curve | {"path": f"{i}.csv"} for i, curve in enumerate(curves)],
    )
    split, whole = rf.apply(job, **place), rf.apply(job)
    assert len(whole) == 6
    for name, table in whole.items():
        assert_frame_equal(split[name], table, rel_tol=1e-8, abs_tol=1e-10)


def in_long_form():
    frame = skewed().head(4000).with_row_index("id").with_columns(pl.when(pl.col("id") % 50 > 0).then("t"))
    return frame.unpivot(["s", "t"], index=["y", "id", "g"], variable_name="model").rename({"value": "s"})


def with_patients(frame):
    return frame.with_columns(patient=pl.format("p{}", pl.row_index() * 7 % 900))


AUTO = {"ci": "auto", "metrics": ["auc", "average_precision", "partial_auc(0.3)", "f1", "recall", "brier"]}
TWO = {"score": ["s", "t"], **AUTO}
PAIRED = {"between": "model", "pair_on": "id", "method": "auto"}
INFERENCE = {
    "heavy ties": (skewed, TWO | {"compare": {"method": "auto"}}),
    "counts": (skewed, TWO | {"frequency": "w", "by": "g", "compare": {"method": "auto", "metric": "specificity"}}),
    "clusters": (
        lambda: with_patients(binary(0, 5000, 10**9)),
        TWO | {"cluster": "patient", "weight": "w", "compare": {"method": "auto", "metric": "average_precision"}},
    ),
    "classes": (
        lambda: multiclass(0, 2000),
        {
            "score": "p_{class}",
            "ci": "auto",
            "metrics": ["auc", "f1", "mcc"],
            "average": ["macro", "weighted", "micro"],
            "compare": {"method": "auto", "metric": "average_precision", "reference": "zero_r"},
        },
    ),
    "long form": (in_long_form, {"by": "g", "missing": "drop", "ci": "exact", "metrics": "recall", "compare": PAIRED}),
    "regression": (lambda: regression(0, 5000), {"prediction": "fit", "folds": "g", "metrics": "r2", "ci": "auto"}),
}


@pytest.mark.parametrize("case", INFERENCE)
@pytest.mark.slow
def test_intervals_and_tests_equal_those_in_memory(place, case):
    frame, keys = INFERENCE[case]
    job = spec(frame(), **keys)
    split, whole = rf.apply(job, **place), rf.apply(job)
    assert split.keys() == whole.keys()
    for name, table in whole.items():
        assert table["lower"].null_count() == 0
        assert_frame_equal(split[name], table, rel_tol=1e-9, abs_tol=1e-12)


def test_unmatched_ids_are_found_across_partitions(place):
    job = spec(in_long_form().drop_nulls(), compare=PAIRED)
    with pytest.raises(rf.DataError, match=r"no row for some model for 80 ids of `pair_on` \(id\), such as 0"):
        rf.apply(job, **place)


def test_text_input_with_where(place):
    frame = skewed().with_columns(y=pl.col("y").replace_strict({0: "FALSE", 1: "True"}))
    job = spec(
        frame,
        "p.csv",
        where={"g": [0, 2]},
        outputs=[{"show": "confusion", "path": "c.csv"}, {"show": "report", "path": "r.tex"}],
    )
    assert_equal(rf.apply(job, **place), rf.apply(job))


def test_curves_are_thinned_within_the_bound(here):
    job = spec(binary(0, 300_000, 10**9), outputs=[{"show": "roc", "path": "r.parquet"}])
    thin, exact = rf.apply(job, memory="20MB")["roc"], rf.apply(job)["roc"]
    assert thin.height < exact.height / 2
    assert thin.join(exact, on=exact.columns).height == thin.height
    along = (exact["fpr"] + exact["tpr"]).to_numpy()
    assert np.abs(np.interp(along, thin["fpr"] + thin["tpr"], thin["tpr"]) - exact["tpr"].to_numpy()).max() < 1e-4
    assert area(thin) == pytest.approx(area(exact), abs=1e-6)


def test_no_range_is_overfilled_by_one_score(here, monkeypatch):
    sizes, count = [], ranges._class_totals
    monkeypatch.setattr(
        ranges,
        "_class_totals",
        lambda chunk: sizes.append(chunk().collect().height) or count(chunk),
    )
    rf.apply(spec(skewed()), memory=MEMORY)
    assert len(sizes) > 1
    assert max(sizes) < ROWS / 3


def test_bad_data_is_the_same_error(place):
    frame = binary(0, ROWS, 10**9).with_columns(pl.when(pl.row_index() % 5000 != 4999).then("s"))
    for job in (
        spec(frame),
        spec(frame.with_columns(pl.col("s").cast(pl.String).fill_null("high")), "p.csv"),
    ):
        with pytest.raises(rf.DataError) as whole:
            rf.apply(job)
        with pytest.raises(rf.DataError) as split:
            rf.apply(job, **place)
        assert str(split.value) == str(whole.value)


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"ci": "bootstrap"}, "bootstrap"),
        ({"score": ["s", "t"], "compare": {"method": "auto", "metric": "eer"}}, "bootstrap"),
        ({"ci": "auto", "metrics": ["auc", "eer"]}, "takes for eer"),
        ({"prediction": "s", "metrics": "median_ae"}, "median_ae"),
        ({"folds": "g", "outputs": [{"show": "roc", "path": "r.csv"}]}, "folds"),
    ],
)
def test_the_rest_is_refused_before_work_starts(here, monkeypatch, keys, name):
    monkeypatch.setattr(tempfile, "TemporaryDirectory", None)
    with pytest.raises(rf.SpecError, match=f"{name}.*partitions"):
        rf.apply(spec(binary(0), **keys), memory=MEMORY)


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_scratch_files_are_removed(here, monkeypatch, failure):
    Path("scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "scratch"))

    def fail(chunk):
        assert list(Path("scratch").rglob("*.arrow"))
        raise failure

    monkeypatch.setattr(ranges, "_class_totals", fail)
    with pytest.raises(failure):
        rf.apply(spec(skewed()), memory=MEMORY)
    assert not list(Path("scratch").iterdir())


def test_a_worker_killed_in_mid_run(client, here, monkeypatch):
    job, killed, run = spec(binary(0, ROWS, 10**9), ci="delong"), [], OnDask.map

    def map_after_a_death(self, task, items, doing):
        if doing == "Ranking" and not killed:
            holder = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)
        return run(self, task, items, doing)

    monkeypatch.setattr(OnDask, "map", map_after_a_death)
    assert_equal(rf.apply(job, memory="2MB", client=client), rf.apply(job))
    assert killed


@pytest.mark.slow
def test_the_command_line(client, command):
    binary(0, ROWS).write_parquet("p.parquet")
    Path("s.yaml").write_text("{version: 1, inputs: p.parquet, truth: y, score: s}")
    plain = command("apply", "s.yaml").stdout
    for flags in (["--memory", MEMORY], ["--workers", 1], ["--scheduler", client.scheduler.address]):
        assert command("apply", "s.yaml", *flags).stdout == plain
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        result = command("apply", "s.yaml", "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    assert result.exit_code == 2
    assert "no Dask scheduler answers" in result.stderr
    assert "such as 2GB" in command("apply", "s.yaml", "--memory", "lots").stderr


CTRL_C = """
import os, signal, threading, time, distributed
from rocframe._cli import main
from rocframe._engine.partitions.cluster import OnDask

def press():
    os.killpg(0, signal.SIGINT)

run, start = OnDask.map, distributed.LocalCluster
if os.environ["MOMENT"] == "start":
    distributed.LocalCluster = lambda **options: (start(**options), press())[0]
else:
    OnDask.map = lambda self, *_: threading.Timer(1, press).start() or run(self, time.sleep, [3], "Sleeping")
main()
"""


@pytest.mark.parametrize("moment", ["start", "work"])
@pytest.mark.slow
def test_ctrl_c_stops_workers_quietly(here, moment):
    binary(0).write_parquet("p.parquet")
    Path("s.yaml").write_text("{version: 1, inputs: p.parquet, truth: y, score: s}")
    Path("scratch").mkdir()
    done = subprocess.run(
        [sys.executable, "-c", CTRL_C, "apply", "s.yaml", "--workers", "1"],
        env=os.environ | {"MOMENT": moment, "TMPDIR": str(here / "scratch")},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        start_new_session=True,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (done.returncode, done.stderr, list(Path("scratch").iterdir())) == (130, "interrupted\n", [])


def test_a_failed_run_leaves_nothing_on_the_cluster(client, here, monkeypatch):
    monkeypatch.setattr(ranges, "_class_totals", lambda chunk: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rf.apply(spec(skewed()), memory=MEMORY, client=client)
    for _ in range(100):
        gc.collect()
        if not (held := client.who_has()):
            break
        time.sleep(0.1)
    assert not held


def test_a_client_that_cannot_serve(client, here, monkeypatch):
    job = spec(binary(0))
    with pytest.raises(rf.SpecError, match="takes a Dask Client"):
        rf.apply(job, client=client.scheduler.address)
    with connect(None, client.scheduler.address, None, here) as closed:
        runner = OnDask(closed)
    with pytest.raises(rf.RocframeError, match="has closed"):
        runner.map(abs, [1], "Nothing")
    monkeypatch.setattr(rf, "__version__", "0.0")
    with pytest.raises(rf.RocframeError, match=r"but needs rocframe 0\.0 with polars"):
        rf.apply(job, client=client)


@pytest.mark.slow
def test_workers_share_the_threads_that_are_allowed(python):
    script = (
        "import polars as pl\n"
        "from rocframe._engine.partitions.cluster import connect\n"
        "with connect(1, None, None, None) as client:\n"
        "    print(client.submit(pl.thread_pool_size).result())"
    )
    assert python("-c", script, text=True, env={"POLARS_MAX_THREADS": "1"}).stdout == "1\n"


def test_gathering_many_parts_takes_few_pieces_of_each(tmp_path):
    rows = pl.DataFrame({"key": np.random.default_rng(0).integers(0, 500, 3000)}).with_row_index()
    chunks = [part.lazy for part in rows.iter_slices(50)]
    source = Partitioned(Workplace(InTurn(tmp_path), 10**6), chunks, rows.clear().lazy()).gathered(["key"])
    parts = source.map(lambda part: part.group_by("key").agg("index")).collect()
    assert_frame_equal(parts.sort("key"), rows.group_by("key").agg("index").sort("key"))
    assert len(list(tmp_path.iterdir())) < len(chunks) ** 2 / 3
