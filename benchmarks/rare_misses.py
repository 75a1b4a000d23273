"""The AUC's interval for a very good score that misses a few cases outright: python benchmarks/rare_misses.py"""

import warnings

import numpy as np
import polars as pl
from measure import print_table
from scipy.special import ndtr, ndtri

import rocframe as rf

STUDIES, ROWS = 3000, 500
warnings.simplefilter("ignore", rf.errors.RocframeWarning)


def cell(events, missed, rng, usual_auc=0.99):
    """A missed case is scored as a control is."""
    y, shift = rng.random(STUDIES * ROWS) < events / ROWS, 2**0.5 * ndtri(usual_auc)
    s = rng.normal(size=len(y)) + shift * y * (rng.random(len(y)) >= missed)
    frame = pl.DataFrame({"study": np.arange(len(y)) // ROWS, "y": y, "s": s})
    truth = (1 - missed) * ndtr(shift / 2**0.5) + missed / 2
    auto, logit = (rf.auc(frame, "y", "s", by="study", ci=ci) for ci in ("auto", "delong_logit"))
    coverages = [round(100 * ((t["lower"] <= truth) & (t["upper"] >= truth)).mean()) for t in (auto, logit)]
    widths = [(t["upper"] - t["lower"]).filter(logit["lower"].is_not_null()).mean() for t in (auto, logit)]
    return f"{coverages[0]} ({coverages[1]}) ×{widths[0] / widths[1]:.1f}"


if __name__ == "__main__":
    rng, shares = np.random.default_rng(0), (0, 0.02, 0.06)
    rows = [[events, *(cell(events, missed, rng) for missed in shares)] for events in (15, 30, 60, 100, 200)]
    print_table(["Events", *(f"{missed:.0%} missed" for missed in shares)], rows)
    print("100 events, 2% missed, and an AUC of 0.998 on the others:", cell(100, 0.02, rng, 0.998))
