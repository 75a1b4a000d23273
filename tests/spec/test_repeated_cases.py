"""Imputations hold each case several times, so no output may take their rows for one sample."""

from pathlib import Path

import polars as pl
import pytest
from oracle import binary

import rocframe as rf

pytestmark = pytest.mark.usefixtures("here")
CASES = binary(0, 240, 100)
ROWS = pl.concat(CASES.with_columns(s=pl.col("s") * (1 - i / 9) + pl.col("t") * i / 9, imputation=i) for i in range(3))
BOTH = {"imputation": "rubin", "g": "random_effects"}


def apply(output, rows=ROWS, combine=BOTH):
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": "s", "metrics": ["auc", "oe_ratio"], "ci": "auto"}
    return rf.apply(spec | {"combine": combine, "outputs": output}, rows)


@pytest.mark.parametrize(
    "output",
    [
        {"show": "metrics", "combine": None},
        {"show": "metrics", "combine": {"g": "random_effects"}},
        {"show": "confusion", "combine": None},
        {"show": "calibration", "combine": None, "ci": "auto"},
    ],
)
def test_an_outputs_own_combine_cannot_pool_them(output):
    with pytest.raises(rf.SpecError, match="pools every imputation, so each case would count again"):
        apply(output | {"path": "a.csv"})


def test_one_imputation_is_a_sample_and_a_curve_of_all_has_no_interval():
    apply({"show": "metrics", "path": "a.md", "where": {"imputation": 1}})
    assert ("| 240 |" in Path("a.md").read_text(), "are pooled" in Path("a.md").read_text()) == (True, False)
    apply({"show": "calibration", "path": "c.tex", "smooth": True, "combine": None})
    figure = Path("c.tex").read_text()
    assert ("every imputation are pooled" in figure, "Slope" in figure, "confidence" in figure) == (True, True, False)


@pytest.mark.parametrize(("rows", "combine"), [(ROWS, BOTH), (CASES, {"g": "random_effects"})])
def test_a_report_of_calibration_pools_its_curves_and_names_the_heterogeneity(rows, combine):
    apply({"show": "report", "path": "r.tex"}, rows, combine)
    text = Path("r.tex").read_text()
    assert [
        phrase for phrase in ("Calibration", "Decision curves", "The parts differ most") if phrase not in text
    ] == []
