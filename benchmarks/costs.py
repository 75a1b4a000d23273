"""rocframe against itself, and its fixed costs: python benchmarks/costs.py"""

import compileall
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import polars as pl
from data import binary, multiclass
from measure import best_time, machine, print_table, ratio

import rocframe as rf
from rocframe._inputs.inputs import Files
from rocframe._spec.dataset import Dataset

ROWS = 10_000_000
warnings.simplefilter("ignore", rf.errors.RocframeWarning)


def auc(frame, score="s", **keywords):
    return lambda: rf.auc(frame, "y", score, **keywords)


def python(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)


def types_and_sizes():
    df = binary(ROWS, groups=100)
    named = df.with_columns(y=pl.when("y").then(pl.lit("malignant")).otherwise(pl.lit("benign")))
    yield ratio("String labels / Boolean", auc(named, positive="malignant"), auc(df))
    yield ratio(
        "String keys / integer",
        auc(df.with_columns(g=pl.format("site {}", "g")), by="g"),
        auc(df, by="g"),
    )
    yield ratio("Float32 scores / Float64", auc(df.cast({"s": pl.Float32})), auc(df))
    yield ratio("10M rows / 1M", auc(df), auc(binary(ROWS // 10)))
    many, fewer = multiclass(20_000, 1000), multiclass(20_000, 100)
    for mode in ("ovr", "ovr_max"):
        calls = (auc(frame, "p_{class}", multiclass=mode) for frame in (many, fewer))
        yield ratio(f"1,000 classes / 100, {mode}, 20k rows", *calls, repeats=3)


def intervals():
    df = binary(ROWS)
    for metric in ("auc", "average_precision", "f1", "brier"):
        calls = (partial(rf.metrics, df, "y", "s", metrics=metric, ci=ci) for ci in ("auto", None))
        yield ratio(f'`{metric}` with `ci="auto"` / without', *calls, repeats=7)


def files(folder):
    binary(1000).write_csv(folder / "small.csv")
    spec = folder / "spec.yaml"
    spec.write_text("{version: 1, inputs: small.csv, truth: y, score: s, outputs: [{show: metrics, path: m.csv}]}")
    # As pip does when it installs a package.
    compileall.compile_dir(Path(rf.__file__).parent, quiet=1)
    bare = python("-c", "import polars")
    clock = "import polars, time; start = time.perf_counter(); import rocframe; print(time.perf_counter() - start)"
    added = min(float(subprocess.check_output([sys.executable, "-c", clock])) for _ in range(15))
    yield ["`import rocframe`, after Polars", f"{added:.3f}", "", ""]
    yield ratio("A small spec / `import polars`", python("-m", "rocframe", "apply", spec), bare, repeats=15)
    path = folder / "large.csv"
    binary(ROWS, groups=100).cast({"y": pl.Int8}).write_csv(path)
    os.sync()
    large = rf.load_spec({"version": 1, "inputs": path, "truth": "y", "score": "s"})
    yield ratio(
        "Reading a 10M-row CSV / plain Polars",
        lambda: Dataset(large, Files()).read(),
        pl.scan_csv(path).select("y", "s").collect,
        repeats=21,
    )
    (folder / "many").mkdir()
    for i in range(1000):
        binary(20, seed=i).write_csv(folder / "many" / f"{i}.csv")
    many = {"version": 1, "inputs": folder / "many" / "{run}.csv", "truth": "y", "score": "s", "by": "run"}
    yield ["1,000 files of 20 rows, for each", f"{best_time(lambda: rf.apply(many))[0] / 1000:.4f}", "", ""]


if __name__ == "__main__":
    print(machine(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Job / base", "Seconds", "Base", "Ratio"],
            [*files(Path(scratch)), *types_and_sizes(), *intervals()],
        )
