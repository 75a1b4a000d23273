"""The ranking in expressions and its accelerator, held to each other and to pair counting on awkward scores."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracle import pair_auc
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._engine import source
from rocframe._engine.accelerator import chunks, order
from rocframe._engine.accelerator.ranked import Ranked, score_keys
from rocframe._engine.keys import score_key
from rocframe._engine.sorting import SortedClasses

pytestmark = pytest.mark.usefixtures("as_if_large")

ROWS = 600


def ulps(rng):
    return (np.float64(0.5).view(np.int64) + rng.integers(0, 400, ROWS)).view(np.float64)


def exponents(rng):
    scores = rng.choice([-1, 1], ROWS) * 2.0 ** rng.integers(-1074, 1024, ROWS)
    scores[:200] = rng.choice([np.inf, -np.inf, 0.0, -0.0, 5e-324, -5e-324, 1e-323], 200)
    return scores


SCORES = {
    "one ulp apart": ulps,
    "all exponents": exponents,
    "one outlier": lambda rng: np.append(ulps(rng)[1:], -1e300),
    "clusters of clusters": lambda rng: sum(rng.integers(-1, 2, ROWS) * 2**k for k in (62, 40, 20, 0)),
    "signed integers": lambda rng: rng.choice([-(2**63), -7, 2**63 - 100], ROWS) + rng.integers(0, 100, ROWS),
    "unsigned integers": lambda rng: (
        rng.choice(np.uint64([0, 2**63 - 50, 2**64 - 100]), ROWS) + rng.integers(0, 100, ROWS, np.uint64)
    ),
    "float32": lambda rng: rng.normal(size=ROWS).round(2).astype(np.float32),
    "bytes": lambda rng: rng.integers(-128, 128, ROWS).astype(np.int8),
    "constant": lambda rng: np.full(ROWS, 0.3),
}


@pytest.fixture(params=SCORES)
def frame(request):
    rng = np.random.default_rng(0)
    columns = {"y": rng.random(ROWS) < 0.4, "s": SCORES[request.param](rng), "w": rng.random(ROWS)}
    return pl.DataFrame(columns | {"g": rng.choice(7, ROWS, p=[0.5, 0.1, 0.1, 0.1, 0.1, 0.05, 0.05])})


@pytest.fixture(params=[(2**16, True), (23, True), (23, False)], ids=["whole", "by NumPy", "by Polars"], autouse=True)
def chunk_size(request, monkeypatch):
    size, vectors = request.param
    monkeypatch.setattr(chunks, "_CHUNK", size)
    monkeypatch.setattr(order, "_LONG", size)
    monkeypatch.setattr(chunks, "_vectors_are_quick", lambda: vectors)


@pytest.mark.parametrize("direction", ["higher", "lower"])
@pytest.mark.parametrize("weight", [None, "w"])
@pytest.mark.parametrize("by", [None, "g"])
def test_areas_and_curves_are_exact(frame, by, weight, direction):
    options = {"by": by, "weight": weight, "direction": direction}
    parts = frame.sort("g").partition_by("g") if by else [frame]
    areas = [pair_auc(part["y"], part["s"], part[weight] if weight else None) for part in parts]
    wanted = areas if direction == "higher" else [1 - area for area in areas]
    assert rf.auc(frame, "y", "s", **options)["value"].to_list() == pytest.approx(wanted, abs=1e-13)
    curves = rf.curves(frame.lazy(), "y", "s", **options).collect()
    for part, curve in zip(parts, curves.partition_by("g") if by else [curves], strict=True):
        sums = part.group_by("s").agg(tp=(pl.col("y") * (pl.col(weight) if weight else 1)).sum())
        points = sums.sort("s", descending=direction == "higher")
        assert curve["threshold"][1:].to_list() == points["s"].cast(pl.Float64).to_list()
        np.testing.assert_allclose(curve["tp"][1:], points["tp"].cum_sum(), rtol=1e-13)


ROW = st.tuples(
    st.integers(0, 3),
    st.booleans(),
    st.one_of(st.integers(-2, 2), st.integers(-(2**63), 2**63 - 1)),
    st.sampled_from([0.25, 1.0, 3.0, 2.0**20]),
)


@pytest.mark.parametrize("columns", [[], ["cell"], ["w"], ["cell", "w"]], ids=str)
@settings(max_examples=15)
@given(rows=st.lists(ROW, min_size=1, max_size=40))
def test_the_accelerator_gives_the_blocks_that_the_expressions_define(columns, rows):
    frame = pl.DataFrame(rows, schema=["cell", "y", "score", "w"], orient="row").select("y", "score", *columns)
    cells = pl.LazyFrame({"cell": range(5 if "cell" in columns else 1)})
    defined = SortedClasses(frame.lazy(), cells, lambda stage: stage.collect().lazy())
    for every_block in (False, True):
        names = ["cell", "tp0", "fp0", "tp", "fp", "P", "N", *(["key"] if every_block else [])]
        wanted, found = defined.ranking(every_block), Ranked(frame, True).ranking(every_block, cells.collect().height)
        assert_frame_equal(found.cells, wanted.cells, check_exact=True)
        assert_frame_equal(*(x.map(pl.LazyFrame.lazy).select(names) for x in (found, wanted)), check_exact=True)


@pytest.mark.parametrize("columns", [[], ["cell"], ["w"], ["cell", "w"]], ids=str)
@settings(max_examples=15)
@given(rows=st.lists(ROW, min_size=1, max_size=40))
def test_the_accelerator_sums_a_term_as_the_expressions_do(columns, rows):
    def term(counts):
        return (counts["tp"] - counts["tp0"]) * (counts["N"] - counts["fp0"]) + counts["fp"] * counts["P"]

    frame = pl.DataFrame(rows, schema=["cell", "y", "score", "w"], orient="row").select("y", "score", *columns)
    cells = pl.LazyFrame({"cell": range(5 if "cell" in columns else 1)})
    defined = SortedClasses(frame.lazy(), cells, lambda stage: stage.collect().lazy()).ranking(every_block=False)
    in_columns = term({name: pl.col(name) for name in ("tp0", "fp0", "tp", "fp", "P", "N")})
    sums = defined.map(lambda rises: rises.group_by("cell").agg(term=in_columns.sum()))
    wanted = defined.cells.join(sums, on="cell", how="left", maintain_order="left").with_columns(
        pl.col("term").fill_null(0.0)
    )
    found = Ranked(frame, True).ranking(False, cells.collect().height).sums({"term": term})
    assert_frame_equal(found, wanted, rel_tol=1e-14)


@pytest.mark.parametrize("rows_per_group", [2, 150])
def test_groups_whose_numbers_have_gaps(frame, rows_per_group):
    """Some groups lose all their rows, so the cells that have rows are not consecutive."""
    numbered = frame.with_columns(g=pl.int_range(ROWS) // rows_per_group + 1)
    gappy = numbered.with_columns(y=pl.when(pl.col("g") % 3 != 0).then("y"))
    options = {"by": "g", "missing": "drop", "metrics": ["auc", "average_precision"]}
    assert_frame_equal(rf.metrics(gappy, "y", "s", **options), rf.metrics(gappy.lazy(), "y", "s", **options).collect())


def test_each_row_knows_its_block(frame):
    found = Ranked(frame.select("y", score="s", cell="g"), lower=False, numbered=True).blocks_of_rows()
    blocks = frame.select("g", "s").unique().sort("g", "s", descending=[False, True]).with_row_index("block")
    assert found.tolist() == frame.join(blocks, on=["g", "s"], maintain_order="left")["block"].to_list()


@pytest.mark.parametrize("lower", [False, True])
def test_polars_and_numpy_make_the_same_keys(frame, lower):
    in_polars = frame.select(score_key(pl.col("s"), frame["s"].dtype, lower)).to_series()
    assert score_keys(frame["s"].to_numpy(), np.empty(ROWS, np.int64), lower).tolist() == in_polars.to_list()


def test_with_hardly_a_bit_left_for_the_score(frame):
    """Cells so many that the second sort is all that orders them."""
    keys, cells = score_keys(frame["s"].to_numpy(), np.empty(ROWS, np.int64), True), frame["g"].to_numpy() << 49
    found = order.in_order([order.Piece(slice(0, ROWS), keys, cells)], np.positive, lambda: keys.take, numbered=True)
    assert found.layout.rows(found.words).tolist() == np.lexsort((keys, cells)).tolist()


def test_a_million_groups(monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK", 2**16)
    rng = np.random.default_rng(0)
    scores = (np.float64(0.5).view(np.int64) + rng.integers(0, 3, (10**6, 2))).view(np.float64)
    scores[0, 0] = -1e300
    frame = pl.DataFrame({"g": np.arange(2 * 10**6) // 2, "y": np.tile([True, False], 10**6), "s": scores.ravel()})
    areas = rf.auc(frame.sample(fraction=1, shuffle=True, seed=0), "y", "s", by="g")["value"]
    assert np.array_equal(areas, (np.sign(scores[:, 0] - scores[:, 1]) + 1) / 2)


@pytest.mark.parametrize("engine", ["streaming", "in-memory"])
def test_a_plan_needs_no_second_thread(python, engine):
    script = f"""
import polars as pl, rocframe as rf
rows = pl.select(s=pl.int_range(500_000) % 9, t=pl.int_range(500_000) / 3).with_columns(y=pl.col("s") > 4)
plans = [rf.auc(rows.lazy(), "y", name) for name in "st"]
print(pl.concat(plans).collect(engine="{engine}")["value"][0])
"""
    assert python("-c", script, env={"POLARS_MAX_THREADS": "1"}).stdout == b"1.0\n"


KEYS = {
    "consecutive": lambda g: pl.Series(g - 3, dtype=pl.Int8),
    "with gaps": lambda g: pl.Series(g * 9 + 2**40),
    "the whole range of its type": lambda g: pl.Series(g * 42 - 128, dtype=pl.Int8),
    "far apart": lambda g: pl.Series(g * 2**50),
    "above 2^63": lambda g: pl.Series(g.astype(np.uint64) + np.uint64(2**63 - 3)),
    "with nulls": lambda g: pl.Series(g).replace(2, None),
}


@pytest.mark.parametrize("missing", ["raise", "drop"])
@pytest.mark.parametrize("key", KEYS)
def test_groups_of_whole_numbers_equal_those_of_text(monkeypatch, key, missing):
    rng = np.random.default_rng(0)
    g = rng.integers(0, 7, 600)
    scores = pl.Series(np.where(g == 5, np.nan, rng.random(600)) if missing == "drop" else rng.random(600))
    rows = pl.DataFrame({"y": rng.random(600) < 0.4, "s": scores, "g": KEYS[key](g)})
    options = {"metrics": ["auc", "brier"], "by": "g", "missing": missing}
    expected = rf.metrics(rows.cast({"g": pl.String}), "y", "s", **options).cast({"g": rows["g"].dtype})
    monkeypatch.setattr(source, "_SMALL", 0)
    for result in (rf.metrics(rows, "y", "s", **options), rf.metrics(rows.lazy(), "y", "s", **options).collect()):
        assert_frame_equal(result, expected.sort("g", nulls_last=True, maintain_order=True))


@pytest.mark.parametrize("sizes", [[40_000] * 9, [7] * 50_000, [131_072, 1, 131_071, *[30_000] * 12]])
def test_rows_that_come_in_the_order_of_their_groups(sizes, monkeypatch):
    monkeypatch.setattr(chunks, "_CHUNK", max(chunks._CHUNK, 2_300))
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    frame = pl.DataFrame({"g": groups, "y": rng.random(len(groups)) < 0.5, "s": rng.normal(size=len(groups))})
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert rf.auc(frame, "y", "s", by="g").equals(rf.auc(shuffled, "y", "s", by="g"))
