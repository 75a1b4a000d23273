"""A curve of many rows is thinned from runs of its blocks. It must keep the points that the whole curve would."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from rocframe._analyses.curves import Curves
from rocframe._analyses.explorer import Explorer
from rocframe._engine import source
from rocframe._engine.accelerator import chunks, runs
from rocframe._engine.accelerator.ranked import RankedCells
from rocframe._problem.keywords import Keywords

ROWS = 120_000
OPTIONS = [
    {"score": "p"},
    {"score": ["p", "rounded"], "direction": "lower"},
    {"score": ["logit", "count"], "by": "g"},
    {"score": "logit", "transform": "sigmoid", "weight": "w"},
    {"score": "rounded", "frequency": "w", "by": "g"},
]


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    y = rng.random(ROWS) < 0.2
    logit = 2 * rng.normal(size=ROWS) + 2 * y
    columns = {"y": y, "logit": logit, "p": 1 / (1 + np.exp(-logit)), "w": rng.integers(1, 4, ROWS)}
    # Of the groups, one has few rows, and one no positive.
    group = np.where(np.arange(ROWS) < 700, 0, np.where((np.arange(ROWS) < 5000) & ~y, 1, 2))
    return pl.DataFrame(columns).with_columns(g=group, rounded=pl.col("p").round(5), count=(logit * 1e4).astype(int))


def assert_same_from_runs(monkeypatch, analysis, frame):
    monkeypatch.setattr(source, "_SMALL", 0)
    monkeypatch.setattr(chunks, "_CHUNK", 7_000)
    # Runs shorter than the usual ones are often left unsplit, even in so few rows.
    monkeypatch.setattr(runs, "_RUN", 3)
    merged_blocks, split = [], runs.split

    def watched(order, *arguments):
        ends = split(order, *arguments)
        merged_blocks.append(np.count_nonzero(order.last & ~ends))
        return ends

    monkeypatch.setattr(runs, "split", watched)
    found = analysis.run(source.Source.of(frame)).rows
    assert sum(merged_blocks) > 1_000
    monkeypatch.setattr(RankedCells, "in_runs", lambda self, is_split: self.ranking(every_block=True))
    assert_frame_equal(found, analysis.run(source.Source.of(frame)).rows, check_exact=True)


@pytest.mark.parametrize("options", [*OPTIONS, {"score": "rounded", "ties": "pessimistic"}], ids=str)
def test_a_drawn_curve(monkeypatch, frame, options):
    curves = Curves.build(frame.schema, Keywords({"truth": "y", **options})).for_drawing()
    assert_same_from_runs(monkeypatch, curves, frame)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_explorer(monkeypatch, frame, options):
    assert_same_from_runs(monkeypatch, Explorer.build(frame.schema, Keywords({"truth": "y", **options})), frame)
