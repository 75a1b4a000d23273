"""What every interval by `auto` keeps to, and small inputs on which it once was far too wide."""

import numpy as np
import polars as pl
import pytest
from oracle import binary, multiclass, regression
from polars.testing import assert_frame_equal
from scipy import optimize, stats

import rocframe as rf
from rocframe._metrics.catalog import METRICS, choose_metric

ESTIMATES = [entry for entry in METRICS.values() if not entry.is_count and entry.input != "time"]
EXAMPLES = list({(entry.formula, entry.parameter): entry.example for entry in ESTIMATES}.values())
OF_ERRORS = [name for name in EXAMPLES if choose_metric(name).entry.input == "regression"]
OF_CLASSES = [name for name in EXAMPLES if name not in OF_ERRORS]
PROPORTIONS = [name for name in OF_CLASSES if choose_metric(name).entry.trials is not None]
AUTO = {"ci": "auto", "resamples": 30}
DESIGNS = [{"weight": "one"}, {"cluster": "id"}]


def studies(sizes, make=lambda seed, rows: binary(seed, rows, 1000)):
    parts = (make(seed, rows).with_columns(study=seed) for seed, rows in enumerate(sizes))
    return pl.concat(parts).with_columns(one=1.0, id=pl.row_index().shuffle(0))


def sensitivity(cases, missed):
    rows = pl.DataFrame({"y": [1] * cases + [0] * 50, "p": [0] * missed + [1] * (cases - missed) + [0] * 50})
    return rows.with_columns(one=1.0, id=pl.row_index())


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_a_design_that_changes_nothing_changes_no_interval(design, task):
    if task == "binary":
        frame, roles = studies([30, 30, 30, 45, 200]), {"score": "s", "metrics": OF_CLASSES}
        frame = frame.with_columns(s=pl.when(study=0).then(pl.col("s") / 2 + pl.col("y") * 0.4).otherwise("s"))
    else:
        frame, roles = studies([30, 100], regression), {"prediction": "fit", "metrics": OF_ERRORS}
    plain, designed = (rf.metrics(frame, "y", by="study", **roles, **AUTO, **keys) for keys in ({}, design))
    assert plain["lower"].count() > 0.7 * plain.height
    moved = plain.with_columns(other_lower=designed["lower"], other_upper=designed["upper"]).filter(
        ~pl.all_horizontal(
            pl.col(end).eq_missing(pl.col(f"other_{end}")) | ((pl.col(end) - pl.col(f"other_{end}")).abs() < 0.02)
            for end in ("lower", "upper")
        ).fill_null(False)
    )
    assert moved.select("study", "metric", "^.*(lower|upper)$").rows() == []


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("cases", "missed"), [(45, 1), (45, 0), (100, 1)])
def test_a_near_perfect_sensitivity_has_wilsons_interval(design, cases, missed):
    found = rf.metrics(
        sensitivity(cases, missed), "y", prediction="p", positive=1, metrics="recall", ci="auto", **design
    )
    wanted = stats.binomtest(cases - missed, cases).proportion_ci(method="wilson")
    assert found.select("lower", "upper").row(0) == pytest.approx(tuple(wanted))


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "c"}, {"weight": "w", "cluster": "c"}])
def test_one_error_fewer_never_gives_a_worse_end(design):
    rng, parts = np.random.default_rng(0), []
    for study in range(12):
        rows = pl.DataFrame({"y": np.arange(90) % 2, "w": rng.lognormal(0, 1, 90), "c": rng.integers(0, 25, 90)})
        rows = rows.with_columns(turn=rng.permutation(90), study=study)
        parts += [rows.with_columns(errors=k, p=pl.col("y") ^ (pl.col("turn") < k).cast(int)) for k in range(16)]
    names = [name for name in PROPORTIONS if choose_metric(name).entry.better == "higher"]
    table = rf.metrics(
        pl.concat(parts), "y", prediction="p", positive=1, by=["study", "errors"], metrics=names, ci="auto", **design
    )
    # A further error may leave a proportion as it is, and then says nothing of its order.
    steps = table.select("metric", pl.col("value", "lower").diff().over("study", "metric")).filter(
        pl.col("value") < -1e-12
    )
    # An error in the best cluster makes the clusters more alike, which may outweigh a light error.
    slack = 0.005 if len(design) == 2 else 1e-12
    assert (steps.height > 500, steps.filter(pl.col("lower") > slack).rows()) == (True, [])


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "g"}])
def test_both_ends_are_values_that_the_metric_can_take(design):
    table = rf.metrics(studies([8, 8, 10, 12, 30]), "y", "s", by="study", metrics=OF_CLASSES, **AUTO, **design)
    ranges = {"net_benefit(0.2)": (-0.25, 1), "brier": (0, 1), "partial_auc(0.1)": (0, 0.1)}
    assert table["lower"].count() > 100
    for metric, lower, upper in table.drop_nulls("lower").select("metric", "lower", "upper").rows():
        low, high = ranges.get(metric, choose_metric(metric).bounds)
        assert low <= lower < upper <= high, metric
    gaps = rf.compare(studies([8, 8, 10]), "y", ["s", "t"], by="study", metric=["auc", "f1", "brier"], **design)
    assert -1 <= gaps["lower"].min() < gaps["upper"].max() <= 1


@pytest.mark.parametrize("clusters", [200, 8])
def test_weighted_and_clustered_proportions_by_a_root_search(clusters):
    rng = np.random.default_rng(1)
    w, cluster = rng.lognormal(0, 1, 200), np.arange(200) % clusters
    hit = rng.random(200) < np.where(w > 3, 0.5, 0.95) - 0.5 * (cluster < 2)
    rows = pl.DataFrame({"y": 1, "p": hit * 1, "w": w, "c": cluster})
    options = {"prediction": "p", "positive": 1, "classes": [0, 1], "weight": "w", "cluster": "c", "ci": "auto"}
    found = rf.metrics(rows, "y", metrics="recall", **options).row(0, named=True)

    p, n = np.average(hit, weights=w), w.sum() ** 2 / (w**2).sum()
    squares = (np.bincount(cluster, w * (hit - p) / w.sum()) ** 2).sum()
    assert found["se"] == pytest.approx((squares * clusters / (clusters - 1)) ** 0.5)
    quantile = stats.norm.ppf(0.975)
    if clusters < n:
        quantile *= stats.t.ppf(0.975, clusters - 1) / stats.t.ppf(0.975, n - 1)
        squares *= clusters / (clusters - 1) * (n - 1) / n
    excess = squares - p * (1 - p) / n
    assert excess > 0

    def beyond(q):
        return (q - p) ** 2 - quantile**2 * (q * (1 - q) / n + excess)

    assert (found["lower"], found["upper"]) == pytest.approx(
        (optimize.brentq(beyond, 0, p), optimize.brentq(beyond, p, 1))
    )


def test_precision_under_weights_by_class_is_as_sure_as_its_two_counts():
    rows = pl.DataFrame({"y": [1] * 400 + [0] * 400, "p": 1, "w": [1.0] * 400 + [9.0] * 400})
    found = rf.metrics(rows, "y", prediction="p", positive=1, weight="w", metrics="precision", ci="auto").row(
        0, named=True
    )
    assert found["upper"] - found["lower"] == pytest.approx(2 * 1.96 * 0.1 * 0.9 * (2 / 400) ** 0.5, rel=0.02)


def test_a_high_auc_has_a_sharp_interval():
    rows = {"y": [0] * 100 + [1] * 100, "s": [*range(100), 49.5, *range(200, 299)]}
    assert rf.auc(rows, "y", "s", ci="auto")["lower"].item() > 0.95


def test_real_areas_lie_near_delongs_logit_interval(reference):
    ratings = pl.read_csv(reference / "tables/vandyke.csv").filter(reader=4, treatment=1)
    swiss = pl.read_csv(reference / "tables/heart.csv").filter(imputation=1, centre="Switzerland")
    for problem in ((ratings, "truth", "rating"), (swiss, "disease", "basic")):
        ours, logit = (rf.auc(*problem, ci=ci).select("lower", "upper").row(0) for ci in ("auto", "delong_logit"))
        assert ours == pytest.approx(logit, abs=0.025)


def test_a_few_cases_at_the_top_do_not_make_an_auc_sure():
    rows = {"y": [0] * 500 + [1] * 6, "s": [*range(500), 498.5, *range(600, 605)]}
    assert rf.auc(rows, "y", "s", ci="auto")["lower"].item() == pytest.approx(stats.binomtest(6, 6).proportion_ci().low)


@pytest.mark.slow
def test_the_macro_average_precision_of_rare_labels():
    rng = np.random.default_rng(0)
    y = rng.random((160_000, 50)) < 0.02
    data = {"y": y * 1, "s": rng.normal(size=y.shape) + 1.5 * y, "study": np.arange(160_000) // 1000}
    table = rf.metrics(data, "y", "s", by="study", metrics="average_precision", ci="auto").filter(average="macro")
    assert table.select(pl.lit(0.19).is_between("lower", "upper").sum()).item() >= 0.9 * 160
    assert (table["upper"] - table["lower"]).mean() < 0.09


def test_a_mean_over_many_tiny_classes_has_no_interval_if_its_bias_is_unknown():
    rows = multiclass(0, 400, [f"c{i}" for i in range(40)])
    table = rf.metrics(rows, "y", "p_{class}", metrics=["auc", "f1", "scaled_brier"], ci="auto").filter(average="macro")
    assert table["lower"].is_null().to_list() == [False, False, True]
    assert "so many small classes" in table["note"][2]


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"cluster": "id"}])
@pytest.mark.parametrize("power", [1, 3])
def test_the_named_method_gives_the_same_interval(design, power):
    frame = studies([400]).with_columns(s=1 / (1 + (1 / pl.col("s") - 1) ** power))
    names = ["calibration_intercept", "calibration_slope", "recall", "auc"]
    table = rf.metrics(frame, "y", "s", metrics=names, ci="auto", **design)
    assert table["interval"][0] == ("wald" if power == 1 and "weight" not in design else "influence")
    for metric, method, *ends in table.select("metric", "interval", "lower", "upper").rows():
        # A cluster for each row is no design.
        again = rf.metrics(frame, "y", "s", metrics=metric, ci=method, **({} if method == "wald" else design))
        assert again.select("lower", "upper").row(0) == pytest.approx(tuple(ends)), metric


def test_a_difference_of_means_over_small_classes_has_the_variance_that_it_claims():
    rng, studies, classes, rows = np.random.default_rng(0), 300, 30, 150
    y = rng.integers(0, classes, studies * rows)
    guesses = {name: np.where(rng.random(len(y)) < 0.6, y, rng.permutation(y)) for name in "ab"}
    frame = pl.DataFrame({"study": np.arange(len(y)) // rows, "y": y, **guesses})
    tests = rf.compare(frame, "y", prediction=["a", "b"], metric="macro_accuracy", by="study", task="classification")
    assert 0.93 < (tests["se"] ** 2).mean() ** 0.5 / tests["difference"].std() < 1.15


def rankings(count, most_rows=60):
    """Many small studies: perfect, reversed, tied or constant, and some with one row of a class or none."""
    rng, parts = np.random.default_rng(0), []
    for study in range(count):
        y = rng.random(rng.integers(1, most_rows)) < rng.random()
        s = ((rng.normal(size=len(y)) + y * rng.choice([-6, -3, 0, 1, 3, 6])) * rng.choice([0, 0.5, 3, 1e6])).round()
        parts.append(pl.DataFrame({"study": study, "y": y, "s": s, "f": rng.integers(1, 4, len(y))}))
    return pl.concat(parts)


@pytest.mark.parametrize("options", [{}, {"frequency": "f"}, {"baselines": "random", "level": 0.8}], ids=str)
def test_the_plan_for_a_plain_auc_equals_its_influences(run, options):
    frame, keywords = rankings(300), {"metrics": ["auc", "gini"], "by": "study", **options}
    wanted = rf.metrics(frame, "y", "s", ci="influence", **keywords)
    assert wanted["lower"].count() > 300
    assert_frame_equal(run(rf.metrics, frame, "y", "s", ci="auto", **keywords), wanted, rel_tol=1e-9, abs_tol=1e-12)


@pytest.mark.parametrize("ci", ["auto", "influence"])
@pytest.mark.parametrize("cases", [5, 15, 20])
def test_a_small_class_is_no_surer_for_a_wrong_pair_than_for_none(cases, ci):
    """The worst case sinks past ever more of 200 controls."""
    scores = [[*range(200), 199.5 - passed, *range(300, 299 + cases)] for passed in range(40)]
    frame = pl.DataFrame({"s": np.array(scores)}).with_row_index("passed").explode("s")
    frame = frame.with_columns(y=pl.row_index().over("passed") >= 200)
    lower = rf.auc(frame, "y", "s", by="passed", ci=ci)["lower"]
    assert lower[0] == pytest.approx(stats.binomtest(cases, cases).proportion_ci().low)
    assert lower.max() <= lower[0] + 1e-12
    upper = rf.auc(frame.with_columns(-pl.col("s")), "y", "s", by="passed", ci=ci)["upper"]
    assert (1 - upper).to_list() == pytest.approx(lower.to_list())


def test_fifteen_events_of_which_a_rare_kind_is_missed_outright():
    """Two in five studies hold no case of that kind, and look nearly perfect."""
    rng, shape = np.random.default_rng(0), (1000, 215)
    y = np.arange(shape[1]) < 15
    s = rng.normal(size=shape) + y * 3.5 * (rng.random(shape) > 0.06)
    frame = pl.DataFrame({"study": np.arange(s.size) // shape[1], "y": np.tile(y, shape[0]), "s": s.ravel()})
    truth = 0.94 * stats.norm.cdf(3.5 / 2**0.5) + 0.06 * 0.5
    assert (rf.auc(frame, "y", "s", by="study", ci="auto")["lower"] > truth).mean() <= 0.025


def test_a_lazy_interval_warns_of_a_score_that_is_constant_in_one_group():
    frame = binary(0).with_columns(s=pl.when(g=0).then(0.5).otherwise("s"))
    with pytest.warns(rf.errors.RocframeWarning, match="in 1 of 3 groups"):
        rf.auc(frame.lazy(), "y", "s", by="g", ci="auto").collect()
