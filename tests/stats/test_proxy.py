"""A few true labels and many cheap ones."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal

import rocframe as rf


def judged(seed=0, rows=3000, errors=0.04, share=0.1):
    rng, full = np.random.default_rng(seed + 100), binary(seed, rows, 1000)
    flipped, drawn = (pl.Series(rng.random(rows) < chance) for chance in (errors, share))
    return full.with_columns(full="y", judge=(pl.col("y") + flipped) % 2, y=pl.when(drawn).then("y"))


def control_variate(truth, proxy):
    """The textbook estimate of a mean, and its variance."""
    known = ~np.isnan(truth)
    tuning = np.cov(truth[known], proxy[known])[0, 1] / proxy[known].var(ddof=1)
    rest = truth[known] - tuning * proxy[known]
    variance = (1 / known.sum() - 1 / len(proxy)) * rest.var() + truth[known].var() / len(proxy)
    return rest.mean() + tuning * proxy.mean(), variance


def right(column, score):
    return ((pl.col(score) >= 0.5) == (pl.col(column) == 1)).cast(pl.Float64)


def test_means_equal_the_textbook(run):
    rows = judged(rows=20_000)
    terms = {"prevalence": lambda c: pl.col(c).cast(pl.Float64), "accuracy": lambda c: right(c, "s")}
    for metric, term in terms.items():
        score = "s" if metric == "accuracy" else None
        found = run(rf.metrics, rows, "y", score, proxy="judge", metrics=metric, ci="auto").row(0, named=True)
        estimate, variance = control_variate(*rows.select(a=term("y"), b=term("judge")).to_numpy().T)
        assert (found["value"], found["se"]) == (pytest.approx(estimate), pytest.approx(variance**0.5, rel=0.03))
        assert (found["n"], found["labelled"], found["note"]) == (20_000, rows["y"].count(), None)
        assert found["agreement"] == (rows["y"] == rows["judge"]).mean()
        alone = rows.select(term("y").var() / rows["y"].count()).item()
        assert found["worth"] == pytest.approx(found["labelled"] * alone / found["se"] ** 2, rel=0.01)


@pytest.mark.parametrize("long", [False, True])
def test_a_paired_difference(long):
    rows = judged(rows=20_000)
    gaps = rows.select(a=right("y", "s") - right("y", "t"), b=right("judge", "s") - right("judge", "t"))
    estimate, variance = control_variate(*gaps.to_numpy().T)
    roles = {"score": "value", "between": "variable", "pair_on": "index"} if long else {"score": ["s", "t"]}
    rows = rows.with_row_index().unpivot(["s", "t"], index=["index", "y", "judge"]) if long else rows
    found = rf.compare(rows, "y", proxy="judge", metric="accuracy", **roles).row(0, named=True)
    assert (found["difference"], found["se"]) == (pytest.approx(estimate), pytest.approx(variance**0.5, rel=0.03))


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"cluster": pl.row_index() // 5}])
def test_a_good_proxy_narrows_and_a_useless_one_does_no_harm(options):
    options |= {"metrics": ["auc", "average_precision", "f1", "log_loss", "calibration_slope"], "ci": "auto"}

    def widths(errors, **more):
        table = rf.metrics(judged(errors=errors), "y", "s", **options, **more)
        return (table["upper"] - table["lower"]).to_numpy()

    alone = widths(0.5, missing="drop")
    assert (widths(0.02, proxy="judge") / alone).max() < 0.75
    assert (widths(0.5, proxy="judge") / alone).max() < 1.05


def test_with_every_row_labelled_the_proxy_changes_nothing():
    rows, options = judged(share=1), {"metrics": ["auc", "recall"]}
    assert rf.metrics(rows, "y", "s", proxy="judge", **options)["value"].to_list() == pytest.approx(
        rf.metrics(rows, "y", "s", **options)["value"].to_list()
    )


def test_a_perfect_proxy_gives_the_values_of_all_rows():
    for rows, roles in (
        (multiclass(0, 900), {"score": "p_{class}", "metrics": ["accuracy", "auc", "f1"]}),
        (regression(0, 900), {"prediction": "fit", "metrics": ["mae", "r2"]}),
    ):
        some = rows.with_columns(judge="y", y=pl.when(pl.Series(np.random.default_rng(1).random(900) < 0.3)).then("y"))
        found = rf.metrics(some, "y", proxy="judge", **roles)
        assert found["value"].to_list() == pytest.approx(rf.metrics(rows, "y", **roles)["value"].to_list())


def test_a_group_gives_what_it_would_alone():
    rows = judged().with_columns(y=pl.when(pl.col("g") < 2).then("y"))
    options = {"proxy": "judge", "metrics": ["auc", "f1"], "ci": "auto", "by": "g"}
    together = rf.metrics(rows.reverse(), "y", "s", **options)
    assert_frame_equal(together, pl.concat(rf.metrics(rows.filter(g=g), "y", "s", **options) for g in range(3)))
    assert together.filter(g=2).select("value", "labelled").rows() == [(None, 0)] * 2


@pytest.mark.parametrize(
    "picked",
    [
        pl.int_range(pl.len()).over("judge") < 400,
        pl.col("s") > 0.7,
        ((pl.col("s") > 0.5) != pl.col("judge")) & (pl.row_index() % 2 == 0),
    ],
)
def test_picked_labels_are_refused(picked):
    rows = judged().with_columns(y=pl.when(picked).then("full"))
    with pytest.raises(rf.DataError, match="no random sample"):
        rf.metrics(rows, "y", "s", proxy="judge")


def test_items_that_were_labelled_whole_raise_no_false_alarm():
    rows = judged(rows=600)[np.repeat(np.arange(600), 30)].with_columns(item=pl.row_index() // 30)
    each, repeated = (
        rf.metrics(own, "y", proxy="judge", metrics="prevalence", ci="auto", **more)
        for own, more in ((judged(rows=600), {}), (rows, {"cluster": "item"}))
    )
    assert_frame_equal(*(table.select("value", "lower", "upper") for table in (each, repeated)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": "ks"}, "influence function of ks"),
        ({"metrics": "f1", "threshold": "youden"}, "chosen on the same rows"),
        ({"ci": "bootstrap"}, "`ci` 'auto'"),
        ({"folds": "g"}, "does not work with `folds`"),
        ({"proxy": "y"}, "both `truth` and `proxy`"),
    ],
)
def test_refused(options, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.metrics(judged(), "y", "s", **{"proxy": "judge"} | options)


def test_in_a_spec(here):
    judged().write_csv("r.csv")
    keys = {"truth": "y", "score": ["s", "t"], "proxy": "judge", "metrics": ["auc", "f1"], "ci": "auto"}
    outputs = [{"show": "report", "path": "r.html"}, {"show": "metrics", "path": "m.md"}]
    rules = [{"metric": "auc", "bound": "lower", "min": 0.5}, {"metric": "auc", "versus": "s", "min": -0.1}]
    tables = rf.apply({"version": 1, "inputs": "r.csv", "outputs": outputs, "compare": {}, "require": rules} | keys)
    assert_frame_equal(tables["metrics"], rf.metrics(judged(), **keys))
    assert tables["require"]["value"][:2].to_list() == tables["metrics"]["lower"][::2].to_list()
    assert all(words in (here / "m.md").read_text() for words in ("Worth in labels", "agreement", "Labelled"))
    assert "missing value dropped;" not in (here / "r.html").read_text()


def test_excluded_abstentions_are_not_counted_as_labelled():
    rng = np.random.default_rng(0)
    y, answers, known = rng.integers(0, 2, 900), rng.random(900) < 0.4, rng.random(900) < 0.3
    rows = pl.DataFrame(
        {"y": np.where(known, y, None).tolist(), "j": y, "p": np.where(answers, rng.integers(0, 2, 900), 9)}
    )
    table = rf.metrics(rows, "y", prediction="p", proxy="j", abstain=9, abstentions="exclude", metrics="accuracy")
    assert table.select("n", "labelled").row(0) == (answers.sum(), (answers & known).sum())
