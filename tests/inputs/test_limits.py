"""Small inputs that would exhaust memory are refused, in a process whose memory is capped."""

import gzip
import io
import sys
import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
import yaml
from oracle import FOUR

CAPPED = """
import resource
from rocframe._cli import cli
resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30, 2 * 2**30))
cli(["apply", "s.yaml"])
"""


def stray_cell():
    with xlsxwriter.Workbook("p.xlsx") as book:
        sheet = book.add_worksheet()
        for row, values in enumerate([FOUR.columns, *FOUR.rows()]):
            sheet.write_row(row, 0, values)
        sheet.write("XFD1048576", "x")
    return {"inputs": "p.xlsx"}, "reaches to XFD1048576"


def swollen_text():
    Path("p.csv.gz").write_bytes(gzip.compress(b"y,s\n") + gzip.compress(b"1,0.5\n" * 10**6) * 2000)
    return {"inputs": "p.csv.gz"}, "it unpacks to over 50 MB"


def swollen_arrays():
    with zipfile.ZipFile("p.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in "ys":
            np.save(file := io.BytesIO(), np.zeros(5 * 10**6))
            archive.writestr(f"{name}.npy", file.getvalue())
    return {"inputs": "p.npz"}, "it unpacks to over 50 MB"


def arrays_that_claim_more_than_they_hold():
    with zipfile.ZipFile("p.npz", "w") as archive:
        for name in "ys":
            header = {"descr": "<f8", "fortran_order": False, "shape": (10**11,)}
            np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
            archive.writestr(f"{name}.npy", file.getvalue())
    return {"inputs": "p.npz"}, "cannot be read"


def swollen_parquet():
    rows = pl.select(y=pl.repeat(1, 10**6, dtype=pl.Int8), s=pl.repeat(1, 10**6, dtype=pl.Int8))
    pl.concat([rows.lazy()] * 60).sink_parquet("p.parquet", row_group_size=10**6)
    return {"inputs": "p.parquet"}, "set `memory`"


def a_step_for_each_observation():
    FOUR.with_columns(s=1, n=10**8).write_csv("p.csv")
    output = {"show": "roc", "path": "roc.csv", "ties": "interleave"}
    return {"inputs": "p.csv", "frequency": "n", "outputs": output}, "at most 1,000,000"


def many_large_confusion_matrices():
    label = pl.format("c{}", pl.int_range(60_000) % 3000)
    pl.select(y=label, p=label, g=pl.int_range(60_000) // 3000).write_csv("p.csv")
    output = {"show": "confusion", "path": "c.csv"}
    keys = {"inputs": "p.csv", "score": None, "prediction": "p", "by": "g", "metrics": "accuracy", "outputs": output}
    return keys, "confusion matrices hold at most"


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is Linux's")
@pytest.mark.parametrize(
    "make",
    [
        stray_cell,
        swollen_text,
        swollen_arrays,
        arrays_that_claim_more_than_they_hold,
        swollen_parquet,
        a_step_for_each_observation,
        many_large_confusion_matrices,
    ],
)
@pytest.mark.slow
def test_a_limit_is_named(python, make):
    keys, cause = make()
    spec = {"version": 1, "truth": "y", "score": "s"} | keys
    Path("s.yaml").write_text(yaml.safe_dump({key: value for key, value in spec.items() if value}))
    done = python("-c", CAPPED, text=True, env={"POLARS_MAX_THREADS": "2"})
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
