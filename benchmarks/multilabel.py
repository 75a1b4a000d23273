"""The macro AUC of 1,000 labels on 50,000 rows, beside scikit-learn: python benchmarks/multilabel.py"""

import numpy as np
from measure import best_time, machine, print_table
from sklearn.metrics import roc_auc_score

import rocframe as rf

ROWS, LABELS = 50_000, 1_000

if __name__ == "__main__":
    print(machine(), "\n")
    rng = np.random.default_rng(0)
    y = (rng.random((ROWS, LABELS)) < np.geomspace(0.002, 0.3, LABELS)).astype(np.int8)
    rows = []
    for dtype in (np.float32, np.float64):
        p = rng.standard_normal(y.shape, dtype) + y
        theirs, expected = best_time(lambda p=p: roc_auc_score(y, p), 2)
        ours, table = best_time(lambda p=p: rf.auc({"y": y, "p": p}, "y", "p"), 3)
        assert abs(table["value"][-1] - expected) < 1e-9
        rows.append([dtype.__name__, f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.1f}"])
    print_table(["Scores", "Seconds", "scikit-learn", "Times faster"], rows)
