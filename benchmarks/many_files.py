"""A benchmark paper from 5,000 files, beside Polars reading them one by one: python benchmarks/many_files.py"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import best_time, machine, print_table
from scipy.special import softmax

import rocframe as rf

MODELS, DATA_SETS, FOLDS, ROWS = 10, 50, 10, 50


def write(folder):
    rng = np.random.default_rng(0)
    for data_set in range(DATA_SETS):
        classes = np.array([f"d{data_set}c{k}" for k in range(2 + data_set % 7)])
        y = rng.integers(0, len(classes), (FOLDS, ROWS))
        for model in range(MODELS):
            (place := folder / f"set{data_set}" / f"model{model}").mkdir(parents=True)
            p = softmax((1 + model / 10) * np.eye(len(classes))[y] + rng.normal(size=(*y.shape, len(classes))), axis=2)
            for fold in range(FOLDS):
                scores = {f"p_{label}": p[fold, :, k] for k, label in enumerate(classes)}
                pl.DataFrame({"y": classes[y[fold]], **scores}).write_csv(place / f"{fold}.csv")


def spec(folder):
    return {
        "version": 1,
        "inputs": folder / "{dataset}" / "{model}" / "{fold}.csv",
        "truth": "y",
        "score": "p_{class}",
        "tasks": "dataset",
        "folds": "fold",
        "metrics": "accuracy",
        "compare": {"method": "corrected_t", "metric": "accuracy", "between": "model", "reference": "model0"},
        "rank": {"between": "model"},
        "outputs": [
            {"show": "metrics", "across": "model", "path": folder / "table.tex"},
            {"show": "rank", "path": folder / "diagram.tex"},
        ],
    }


if __name__ == "__main__":
    print(machine(), "\n")
    with tempfile.TemporaryDirectory() as scratch:
        write(folder := Path(scratch))
        files = list(folder.rglob("*.csv"))
        reading, _ = best_time(lambda: [pl.read_csv(file) for file in files], 3)
        ours, _ = best_time(lambda: rf.apply(spec(folder)), 3)
    row = [
        f"{len(files):,} files to a table, a diagram and tests",
        f"{ours:.1f}",
        f"{reading:.1f}",
        f"{ours / reading:.1f}",
    ]
    print_table(["Job", "Seconds", "Polars reading them", "Ratio"], [row])
