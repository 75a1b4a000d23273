"""What a release computed is still computed."""

import zipfile
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from surface.released import ARCHIVE, CALLS, lay_out

import rocframe as rf

with zipfile.ZipFile(ARCHIVE) as archive:
    STORED = {name: archive.read(name) for name in archive.namelist()}
SPECS = [name for name in STORED if name.endswith(".yaml")]


def assert_as_released(table, name):
    released = pl.read_parquet(STORED[f"{name}.parquet"])
    if "note" in released.columns:
        # A note's advice follows what is recommended today.
        released = released.with_columns(pl.col("note").str.replace("the bootstrap gives one", "`ci` 'auto' gives one"))
    # SciPy 1.15 has the quantiles of t to only ten digits.
    ends = ["lower", "upper"]
    assert_frame_equal(table, released, rel_tol=1e-9, abs_tol=1e-10)
    assert_frame_equal(table.drop(ends, strict=False), released.drop(ends, strict=False), rel_tol=1e-11, abs_tol=1e-12)


@pytest.mark.parametrize("name", CALLS)
def test_calls(name):
    assert_as_released(CALLS[name](), f"calls/{name}")


@pytest.mark.parametrize("name", SPECS)
@pytest.mark.slow
def test_specs_and_their_manifests(name, here, command):
    lay_out(here)
    spec = Path(name)
    manifest = Path(f"specs/out/{spec.stem}/manifest.json")
    manifest.parent.mkdir(parents=True)
    for path in (spec, manifest):
        path.write_bytes(STORED[path.as_posix()])
    # The outputs are not kept, so their absence is the one thing that may be stale.
    _, *reasons = command("status", spec).stdout.splitlines()
    assert {reason.split()[-1] for reason in reasons} == {"missing"}

    if spec.stem == "demo":
        # Its intervals for average precision and the Brier score are a corrected result.
        spec.write_text(spec.read_text() + "stratify: true\n")
    tables, folder = rf.apply(spec), f"results/{spec.stem}/"
    assert list(tables) == [Path(stored).stem for stored in STORED if stored.startswith(folder)]
    for key, table in tables.items():
        assert_as_released(table, folder + key)
