"""A new kind of thing is one catalog entry, which Python and specs then use, through to a figure or table."""

import json
from pathlib import Path
from statistics import NormalDist

import numpy as np
import polars as pl
import pytest
from oracle import binary
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve

import rocframe as rf
from rocframe._curves.kinds import CURVES, threshold_curve
from rocframe._engine.blocks import N, P, fp, tp
from rocframe._engine.naming import with_keys
from rocframe._inputs.formats import FORMATS, Format
from rocframe._inputs.header import locate
from rocframe._inputs.part import LINE, Opened
from rocframe._metrics.metric import METRICS, UNIT, metric
from rocframe._metrics.rules import RULES, Rule
from rocframe._metrics.scores import Reduction
from rocframe._problem.result import Drawing
from rocframe._stats.intervals import INTERVALS, IntervalMethod

ROWS = binary(0, 200, 30)


@pytest.fixture(autouse=True)
def restored(here):
    ROWS.write_csv("p.csv")
    # A spec has been checked before the catalogs grow.
    apply()
    before = [(catalog, dict(catalog)) for catalog in (METRICS, CURVES, INTERVALS, FORMATS, RULES)]
    yield
    for catalog, entries in before:
        catalog.clear()
        catalog.update(entries)


def apply(**keys):
    return rf.apply({"version": 1, "inputs": "p.csv", "truth": "y", "score": ["s", "t"], **keys})


def test_a_metric(command):
    @metric(input="score", title="Least 1-F1", better="lower", bounds=UNIT)
    def least_f1_loss(r):
        return Reduction("min", 1 - 2 * r.tp / (r.tp + r.fp + r.P))

    precision, recall, _ = precision_recall_curve(ROWS["y"], ROWS["s"])
    wanted = 1 - np.max(2 * precision * recall / (precision + recall))
    table = rf.metrics(ROWS, "y", ["s", "t"], metrics="least_f1_loss")
    assert table["value"][0] == pytest.approx(wanted)
    assert f"**{table['value'].min():.3f}**" in rf.table(table, renderer="markdown")
    tables = apply(metrics="least_f1_loss", ci="bootstrap", resamples=20, outputs={"show": "metrics", "path": "m.md"})
    assert tables["metrics"]["value"].equals(table["value"])
    assert "| Least 1-F1 |" in Path("m.md").read_text()
    assert "least_f1_loss" in command("schema").stdout
    with pytest.raises(rf.SpecError, match="did you mean 'least_f1_loss'"):
        apply(metrics="least_f1_los")


def test_a_kind_of_curve(pdf_text):
    CURVES.add(
        threshold_curve(
            name="profit",
            title="Profit",
            axes={"selected": (tp + fp) / (P + N), "profit": (tp - 2 * fp) / (P + N)},
            drawing=Drawing(x="selected", y="profit", x_label="Selected", y_label="Profit per row", y_limits=(-1, 0.4)),
        )
    )
    curves = rf.curves(ROWS, "y", ["s", "t"], kind="profit")
    cut, profit = curves.select("threshold", "profit").row(5)
    assert profit == pytest.approx(ROWS.filter(pl.col("s") >= cut).select((3 * pl.col("y") - 2).sum()).item() / 200)
    axes = rf.plot(curves).axes[0]
    assert (axes.get_ylabel(), axes.get_ylim()) == ("Profit per row", (-1, 0.4))
    assert axes.lines[0].get_ydata().min() == pytest.approx(curves["profit"].min())
    assert apply(outputs={"show": "profit", "path": "f.tex", "thresholds": "youden"})["profit"].equals(curves)
    assert "Cut-off by Youden" in pdf_text(r"\input{f}")
    with pytest.raises(rf.SpecError, match="`points` does not apply to a profit curve"):
        rf.curves(ROWS, "y", "s", kind="profit", points="critical")


def test_an_interval_method():
    def wilson(values, sample, request, inference):
        z, p, n = NormalDist().inv_cdf(inference.tails[1]), pl.col("value"), pl.col("n")
        centre, margin = p + z**2 / (2 * n), z * (p * (1 - p) / n + z**2 / (4 * n**2)).sqrt()
        ends = {"lower": (centre - margin) / (1 + z**2 / n), "upper": (centre + margin) / (1 + z**2 / n)}
        return with_keys(values, sample).select(*values.collect_schema(), **ends)

    INTERVALS.add(
        IntervalMethod(name="score", title="Wilson's method", formula=wilson, covers=lambda one: one.text == "accuracy")
    )
    table = rf.metrics(ROWS, "y", "s", metrics="accuracy", ci="score", level=0.9)
    wanted = binomtest(round(table["value"].item() * 200), 200).proportion_ci(0.9, "wilson")
    assert table.select("lower", "upper").row(0) == pytest.approx(tuple(wanted))
    outputs = [{"show": "metrics", "path": "m.md"}, {"show": "report", "path": "r.tex"}]
    assert apply(metrics="accuracy", ci="score", level=0.9, outputs=outputs)["metrics"].head(1).equals(table)
    assert f"[{wanted.low:.3f}, {wanted.high:.3f}]" in Path("m.md").read_text()
    assert "90% confidence intervals by Wilson's method" in Path("m.md").read_text()
    for keywords, message in [
        ({"metrics": "auc"}, "not for auc"),
        ({"metrics": "accuracy", "weight": "w"}, "`weight`"),
    ]:
        with pytest.raises(rf.SpecError, match=message):
            rf.metrics(ROWS, "y", "s", ci="score", **keywords)


def test_an_input_format(command):
    def open_pairs(stored, needs, layout):
        with stored.text() as file:
            table = pl.DataFrame([dict(pair.split("=") for pair in line.split()) for line in file])
        columns = [table.to_series(i).alias(name) for name, i in locate(stored, table.columns, needs).items()]
        return Opened.of_rows(pl.DataFrame(columns).with_row_index(LINE, offset=1))

    FORMATS.add(Format(name="pairs", reader=open_pairs, suffixes=(".pairs",)))
    text = "".join(f"y={y} s={s} t={t}\n" for y, s, t in ROWS.select("y", "s", "t").rows())
    for name in ("p.pairs", "p.txt"):
        Path(name).write_text(text)
    wanted = rf.metrics(ROWS, "y", ["s", "t"])
    assert apply(inputs="p.pairs")["metrics"].equals(wanted)
    spec = {"version": 1, "inputs": {"path": "p.txt", "format": "pairs"}, "truth": "y", "score": "s"}
    Path("s.yaml").write_text(json.dumps(spec))
    assert f"{wanted['value'][0]:.3f}" in command("apply", "s.yaml").stdout


def test_a_rule():
    RULES.add(Rule(name="accuracy", title="best accuracy", merit=lambda: (tp + N - fp) / (P + N)))
    best = max(((ROWS["s"] >= cut) == ROWS["y"]).mean() for cut in ROWS["s"])
    assert apply(thresholds="accuracy")["thresholds"].select(pl.col("tp") + pl.col("tn"))[0, 0] == round(best * 200)
