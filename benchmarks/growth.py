"""Time and memory at ten times the size: python benchmarks/growth.py [MILLIONS]

It needs about 2 GB of free disk.
"""

import gzip
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from data import binary
from measure import best_time, machine, print_table

import rocframe as rf


def write(folder, name, parts, rows):
    with (folder / name).open("wb") as plain, gzip.open(folder / f"{name}.gz", "wb", compresslevel=1) as zipped:
        for i in range(parts):
            text = binary(rows, seed=i).cast({"y": pl.Int8}).write_csv(include_header=i == 0).encode()
            plain.write(text)
            zipped.write(text)


# Started from a small process, since Linux counts the parent's memory toward a child's peak.
LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(status, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6 * 1.024)
"""


def run(folder, name, way):
    command = [sys.executable, "-m", "rocframe", "apply", "spec.yaml", "--quiet", "--memory", "500MB", "--input"]
    with (folder / name).open("rb") as file:
        arguments = [sys.executable, "-c", LAUNCHER, *command, way.replace("p.csv", name)]
        status, seconds, peak = map(float, subprocess.check_output(arguments, stdin=file, cwd=folder).split())
    if status:
        sys.exit(f"{way} failed")
    return seconds, peak, pl.read_csv(folder / "m.csv")["value"].item()


def text_files(folder, rows):
    (folder / "spec.yaml").write_text(
        "{version: 1, inputs: x, truth: y, score: s, metrics: auc, outputs: {show: metrics, path: m.csv}}"
    )
    write(folder, "small.csv", 1, rows)
    write(folder, "large.csv", 10, rows)
    areas = set()
    for way in ("p.csv", "p.csv.gz", "-"):
        (small, low, _), (large, high, area) = (run(folder, name, way) for name in ("small.csv", "large.csv"))
        areas.add(round(area, 12))
        title = f"`{way}` under `--memory 500MB`: {rows / 1e6:g}M rows"
        yield [title, f"{small:.1f} CPU s, {low:.2f} GB", f"{large:.1f} CPU s, {high:.2f} GB", f"{large / small:.1f}"]
    if len(areas) > 1:
        sys.exit("the runs disagree")


def ranks(models):
    values = np.random.default_rng(0).integers(0, 8, (13, models))
    table = pl.DataFrame(values).with_row_index().unpivot(index="index")
    return best_time(lambda: rf.rank(table, "value", between="variable", over="index", better="higher"))[0]


def mean_curve(folds):
    df = binary(500 * folds, groups=folds)
    return best_time(lambda: rf.curves(df, "y", "s", folds="g"))[0]


def hard_labels(classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, classes, 25 * classes)
    df = pl.DataFrame({"y": y, "guess": np.where(rng.random(len(y)) < 0.7, y, rng.permutation(y))})
    options = {"metrics": ["accuracy", "f1", "kappa", "mcc"], "ci": "auto", "baselines": ["zero_r", "random"]}
    return best_time(lambda: rf.metrics(df, "y", prediction="guess", **options))[0]


def join(rows):
    with tempfile.TemporaryDirectory() as scratch:
        df, folder = binary(rows).with_row_index("id"), Path(scratch)
        df.drop("y").write_parquet(folder / "scores.parquet")
        df.drop("s").reverse().write_parquet(folder / "labels.parquet")
        labels = {"inputs": folder / "labels.parquet", "on": "id"}
        spec = {"version": 1, "inputs": folder / "scores.parquet", "join": labels, "truth": "y", "score": "s"}
        return best_time(lambda: rf.apply(spec | {"metrics": "brier"}, memory="1MB"), 2)[0]


def others():
    for title, job, size in (
        ("`rank` on 13 data sets with ties: 2 models", ranks, 2),
        ("The mean ROC curve of 20 folds of 500 rows", mean_curve, 20),
        ('Hard labels with `ci="auto"` and baselines: 400 classes', hard_labels, 400),
        ("A join of 20,000 rows under `--memory 1MB`", join, 20_000),
    ):
        small, large = job(size), job(10 * size)
        yield [title, f"{small:.3g} s", f"{large:.3g} s", f"{large / small:.1f}"]


if __name__ == "__main__":
    print(machine(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        table = list(text_files(Path(scratch), int(float(sys.argv[1] if sys.argv[1:] else 6) * 1e6)))
    print_table(["Job", "As given", "Ten times that", "Ratio"], [*table, *others()])
