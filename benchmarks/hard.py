"""The AUC of 10M scores whose leading bits tell least: python benchmarks/hard.py [OTHER_CHECKOUT]

Each is set beside ordinary scores, or beside the same job in another checkout of rocframe.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
from data import binary
from measure import best_time, machine, print_table

import rocframe as rf

ROWS = 10_000_000


def one_ulp_apart(rng):
    return (np.float64(0.5).view(np.int64) + rng.permutation(ROWS)).view(np.float64)


def all_exponents(rng):
    scores = rng.uniform(-1, 1, ROWS) * 2.0 ** rng.integers(-1070, 1024, ROWS)
    scores[::50] = rng.choice([np.inf, -np.inf, 0.0, -0.0], ROWS // 50)
    return scores


SCORES = {
    "Ordinary": lambda rng: rng.random(ROWS),
    "One ulp apart": one_ulp_apart,
    "All exponents, infinities and zeros": all_exponents,
    "One ulp apart, and one outlier": lambda rng: np.append(one_ulp_apart(rng)[1:], -1e300),
    "64-bit integers": lambda rng: rng.integers(-(2**63), 2**63 - 1, ROWS),
}
DESIGNS = {"Plain": {}, "Weighted": {"weight": "w"}, "A million groups": {"by": "g"}}


def measure(name):
    frame = binary(ROWS, groups=10**6, weights=True).with_columns(s=pl.Series(SCORES[name](np.random.default_rng(1))))
    timed = [best_time(lambda design=design: rf.auc(frame, "y", "s", **design), 3) for design in DESIGNS.values()]
    return [(seconds, table["value"].mean()) for seconds, table in timed]


def in_checkout(name, checkout):
    environment = os.environ | {"PYTHONPATH": str(Path(checkout) / "src")}
    return json.loads(subprocess.check_output([sys.executable, __file__, "--only", name], env=environment))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--only"]:
        print(json.dumps(measure(sys.argv[2])))
        sys.exit()
    print(machine(), "\n")
    rows, ordinary = [], None
    for name in SCORES:
        ours = measure(name)
        ordinary = ordinary or ours
        base = in_checkout(name, sys.argv[1]) if sys.argv[1:] else ordinary
        if sys.argv[1:] and not np.allclose([area for _, area in ours], [area for _, area in base], rtol=0, atol=1e-11):
            sys.exit(f"{name}: the checkouts disagree")
        rows.append([name, *(f"{a:.2f} ({a / b:.2f})" for (a, _), (b, _) in zip(ours, base, strict=True))])
    print_table(["Scores: seconds (times the base)", *DESIGNS], rows)
