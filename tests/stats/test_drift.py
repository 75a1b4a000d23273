"""Drift, against SciPy and a slow PSI."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import ks_2samp

import rocframe as rf

FIRST = pl.col("week") == 0
COLUMNS = ["x", "rounded", "kind"]


def weeks(seed=0, rows=1200):
    rng = np.random.default_rng(seed)
    week = rng.integers(0, 4, rows)
    x = rng.normal(0.3 * week)
    kind = np.where(rng.random(rows) < 0.03 * week, "new", rng.choice(list("abc"), rows))
    frame = pl.DataFrame({"week": week, "x": x, "rounded": x.round(1), "kind": kind, "w": rng.integers(1, 4, rows)})
    return frame.with_columns(pl.when(pl.Series(rng.random(rows) > 0.05 * week)).then(pl.col("x", "kind")).name.keep())


def psi(new, old, bins=10):
    if old.dtype.kind == "f":
        edges = np.quantile(old, np.arange(1, bins) / bins)
        new, old = np.searchsorted(edges, new), np.searchsorted(edges, old)
    total = 0
    for label in {*new, *old}:
        p, q = (new == label).mean(), (old == label).mean()
        p, q = p or min(q, 0.5 / len(new)), q or min(p, 0.5 / len(old))
        total += (p - q) * np.log(p / q)
    return total


@pytest.mark.parametrize(("seed", "rows", "bins"), [(0, 1200, 10), (1, 120, 4), (2, 120, 10)])
def test_against_oracles(run, seed, rows, bins):
    frame = weeks(seed, rows)
    columns = COLUMNS if rows > 200 else ["x", "kind"]
    table = run(rf.drift, frame, columns, against=FIRST, by="week", bins=bins)
    assert table.columns == ["week", "column", "metric", "value", "n", "note"]
    assert table.height == 3 * 3 * len(columns)
    for week, column, metric, value, n, note in table.rows():
        own = frame.filter(week=week)[column]
        new, old = own.drop_nulls().to_numpy(), frame.filter(FIRST)[column].drop_nulls().to_numpy()
        if (metric, column) == ("ks", "kind"):
            assert (value, note) == (None, "its values have no order")
            continue
        oracles = {"psi": lambda: psi(new, old, bins), "ks": lambda: ks_2samp(new, old).statistic}  # noqa: B023
        assert (value, n) == (pytest.approx(oracles.get(metric, own.is_null().mean)()), len(own))


def test_frequencies_and_whole_weights_are_repeated_rows():
    frame = weeks()
    repeated = rf.drift(frame[np.repeat(np.arange(frame.height), frame["w"])], COLUMNS, against=FIRST, by="week")
    assert_frame_equal(rf.drift(frame, COLUMNS, against=FIRST, by="week", frequency="w"), repeated)
    weighted = rf.drift(frame, COLUMNS, against=FIRST, by="week", weight="w", metrics=["ks", "missing_share"])
    assert weighted["value"].to_list() == pytest.approx(repeated.remove(metric="psi")["value"].to_list())


@pytest.mark.parametrize(
    ("old", "new"), [([1] * 97 + [0] * 3, [0] * 100), ([5] * 100, [4] * 100), ([0] * 100, [1] * 100)]
)
def test_a_nearly_constant_reference_hides_no_change(old, new):
    frame = pl.DataFrame({"week": [0] * 100 + [1] * 100, "x": old + new})
    assert rf.drift(frame, "x", against=FIRST, metrics="psi")["value"].item() > 5


def test_what_is_undefined():
    frame = weeks(rows=4400).with_columns(
        gone=pl.when(pl.col("week") < 3).then("x"),
        late=pl.when(~FIRST).then("x"),
        id="r" + pl.row_index().cast(pl.String),
    )
    table = rf.drift(frame, ["gone", "late", "id"], against=FIRST, by="week").filter(week=3)
    assert table.filter(metric="psi").select("value", "note").rows() == [
        (None, "the group has no values"),
        (None, "the reference rows have no values"),
        (None, "the column has over 1,000 different texts"),
    ]
    assert table.filter(metric="missing_share")["value"][::2].to_list() == [1, 0]
    with pytest.raises(rf.DataError, match="no row meets `against`"):
        rf.drift(frame, "x", against=pl.col("week") == 9)


def test_each_task_has_its_own_reference():
    frames = [weeks(i).with_columns(pl.col("x") + 5 * i, model=i) for i in range(2)]
    together = rf.drift(pl.concat(frames), "x", against=FIRST, by="week", tasks="model")
    assert_frame_equal(
        together.drop("model"), pl.concat(rf.drift(one, "x", against=FIRST, by="week") for one in frames)
    )


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_spec_without_labels(here, form, memory):
    frame = weeks(rows=20_000)
    frame.write_csv("r.csv", null_value="NA") if form == "csv" else frame.write_parquet("r.parquet")
    spec = {"version": 1, "inputs": f"r.{form}", "score": "rounded", "by": "week"}
    spec |= {"drift": {"against": {"week": 0}, "columns": COLUMNS}, "outputs": [{"show": "report", "path": "r.html"}]}
    tables = rf.apply(spec, memory=memory)
    assert_frame_equal(tables["drift"].drop("week"), rf.drift(frame, COLUMNS, against=FIRST, by="week").drop("week"))
    assert tables["metrics"]["value"].to_list() == pytest.approx(
        [frame.filter(week=i)["rounded"].mean() for i in range(4)]
    )


def test_table_and_figure(pdf_text):
    table = rf.drift(weeks(), COLUMNS, against=FIRST, by="week")
    assert rf.table(table, renderer="markdown").startswith("| week | Column | PSI | KS | Missing share | n |")
    assert all(word in pdf_text(rf.plot(table, renderer="pgfplots")) for word in ("PSI", "rounded"))


@pytest.mark.parametrize("shift", [0, 0.01, 3])
def test_many_rows(shift):
    rng = np.random.default_rng(0)
    week = rng.integers(0, 4, 200_000)
    x = rng.normal(shift * week)
    table = rf.drift({"week": week, "x": x}, "x", against=FIRST, by="week", metrics=["psi", "ks"])
    sides = [(x[week == i], x[week == 0]) for i in (1, 2, 3)]
    wanted = [value for side in sides for value in (psi(*side), ks_2samp(*side).statistic)]
    assert table["value"].to_list() == pytest.approx(wanted, abs=1e-12)


def test_rows_that_are_few_for_streaming_but_split_among_threads():
    x, first = np.random.default_rng(0).normal(size=100_000), np.arange(100_000) < 50_000
    table = rf.drift({"first": first, "x": x}, "x", against=pl.col("first"), metrics="ks")
    assert table["value"].item() == pytest.approx(ks_2samp(x[first], x[~first]).statistic, abs=1e-12)


def test_numbers_as_text():
    frame = weeks()
    padded = frame.with_columns(x=" " + pl.col("x").cast(pl.String))
    assert_frame_equal(rf.drift(padded, "x", against=FIRST), rf.drift(frame, "x", against=FIRST))
    with pytest.raises(rf.DataError, match="holds numbers, but also 'about 3'"):
        rf.drift(padded.with_columns(pl.col("x").fill_null("about 3")), "x", against=FIRST)


def test_two_bins_tell_a_flag_from_its_opposite():
    rows = pl.DataFrame({"week": [0] * 100 + [1] * 100, "x": [0] * 20 + [1] * 80 + [0] * 80 + [1] * 20})
    for flags in (rows, rows.with_columns(x=1 - pl.col("x"))):
        assert rf.drift(flags, "x", against=FIRST, bins=2, metrics="psi")["value"].item() == pytest.approx(
            1.2 * np.log(4)
        )
