"""Variances from influence functions, against the delete-one jackknife and the textbooks' formulas."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._metrics.catalog import METRICS, choose_metric
from rocframe._metrics.table import is_smooth

ROWS = 300
JUDGED = [entry.example for entry in METRICS.values() if entry.better is not None and entry.input != "time"]
SMOOTH = [text for text in JUDGED if is_smooth(choose_metric(text))]
OF_ERRORS = [text for text in SMOOTH if choose_metric(text).entry.input == "regression"]
# Of two classes, the top two are always right.
_TELLING = {"top_k_accuracy(2)": "top_k_accuracy(1)"}
_CONSTANT = ("answer_rate", "labelled_share")
OF_CLASSES = [
    _TELLING.get(text, text).replace("(0.1)", "(0.4)") for text in SMOOTH if text not in (*OF_ERRORS, *_CONSTANT)
]


def study(rows=ROWS, classes=2):
    rng = np.random.default_rng(0)
    y, patient = rng.integers(0, classes, rows), rng.integers(0, rows // 4, rows)
    shared = rng.normal(size=(rows // 4, classes))[patient] + 1.5 * (y[:, None] == np.arange(classes))
    columns = {"y": y, "patient": patient, "w": rng.uniform(0.5, 2, rows), "fold": patient % 2, "id": np.arange(rows)}
    for model in "pq":
        odds = np.exp(shared + rng.normal(size=shared.shape) / 2)
        columns |= {f"{model}_{k}": (odds[:, k] / odds.sum(axis=1)).round(2).clip(0.01, 0.99) for k in range(classes)}
    x = rng.gamma(9, size=rows)
    return pl.DataFrame(columns | {"x": x, "a": x + rng.normal(size=rows), "b": x + 1.2 * rng.normal(size=rows)})


def long(frame):
    return pl.concat(
        frame.select(pl.exclude("^[pq]_.$"), pl.col(f"^{m}_.$").name.map(lambda name: f"s{name[1:]}"), model=pl.lit(m))
        for m in "pq"
    )


def jackknife(frame, unit, values):
    """The standard error of each of `values`, which is given the frame without each unit as a group."""
    units = frame.select(left_out=pl.col(unit).unique())
    drawn = values(units.join(frame, how="cross").filter(pl.col("left_out") != pl.col(unit))).reshape(units.height, -1)
    return drawn.std(axis=0) * (units.height - 1) ** 0.5


def compare(*arguments, **keywords):
    """With a margin, the statistic tells the standard error even of no difference."""
    return rf.compare(*arguments, alternative="greater", margin=1, **keywords)


def errors(table):
    return ((table["difference"] + 1) / table["statistic"]).to_numpy()


DESIGNS = {
    "rows": {},
    "weights": {"weight": "w"},
    "clusters": {"cluster": "patient", "weight": "w"},
    "folds": {"folds": "fold"},
}


def without_cluster(options):
    return {key: value for key, value in options.items() if key != "cluster"}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_a_paired_difference_has_the_jackknifes_error(design):
    frame, options = study(), DESIGNS[design]
    for metrics, roles in (
        (OF_CLASSES, {"truth": "y", "score": ["p_1", "q_1"]}),
        (OF_ERRORS, {"truth": "x", "prediction": ["a", "b"]}),
    ):

        def differences(rows, metrics=metrics, roles=roles):
            table = rf.metrics(rows, **roles, metrics=metrics, by="left_out", **without_cluster(options))
            values = table["value"].to_numpy().reshape(-1, 2, len(metrics))
            return values[:, 0] - values[:, 1]

        wanted = jackknife(frame, options.get("cluster", "id"), differences)
        for metric, error in zip(metrics, wanted, strict=True):
            table = compare(frame, **roles, metric=metric, method="influence", **options)
            assert errors(table).item() == pytest.approx(error, rel=0.1 if "ratio" in metric else 0.06), metric


@pytest.mark.parametrize("multiclass", ["ovr", "ovo"])
@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.slow
def test_every_class_and_average_has_the_jackknifes_error(design, multiclass):
    frame, options = study(600, 3), DESIGNS[design] | {"multiclass": multiclass}
    metrics = (
        ["auc"]
        if multiclass == "ovo"
        else ["auc", "average_precision", "f1", "specificity", "mcc", "brier", "oe_ratio", "calibration_slope"]
    )
    options |= {"metrics": metrics, "average": ["macro", "weighted", *(["micro"] if multiclass == "ovr" else [])]}
    table = rf.metrics(frame, "y", "p_{class}", ci="influence", **options)
    wanted = jackknife(
        frame,
        options.get("cluster", "id"),
        lambda rows: rf.metrics(rows, "y", "p_{class}", by="left_out", **without_cluster(options))["value"].to_numpy(),
    )
    # With few clusters, the jackknife is known to run high, most of all for a fit.
    np.testing.assert_allclose(table["se"], wanted, rtol=0.08 if design == "clusters" else 0.06)


@pytest.mark.parametrize("pairing", [{}, {"pair_on": "id"}, {"cluster": "patient"}])
@pytest.mark.parametrize("metric", ["auc", "f1", "log_loss"])
def test_models_in_long_form(metric, pairing):
    frame = long(study(300, 3)).with_row_index("row")

    def differences(rows):
        table = rf.metrics(rows, "y", "s_{class}", metrics=metric, by=["left_out", "model"])
        values = table["value"].to_numpy().reshape(rows["left_out"].n_unique(), 2, -1)
        return values[:, 0] - values[:, 1]

    table = compare(frame, "y", "s_{class}", metric=metric, between="model", method="influence", **pairing)
    np.testing.assert_allclose(
        errors(table), jackknife(frame, next(iter(pairing.values()), "row"), differences), rtol=0.04
    )


@pytest.mark.parametrize("baseline", ["zero_r", "random"])
@pytest.mark.parametrize("metric", ["average_precision", "accuracy", "f1", "brier"])
def test_a_baseline_varies_with_the_rows(metric, baseline):
    frame = study().filter((pl.col("y") == 1) | (pl.col("id") < 150))

    def differences(rows):
        values = rf.metrics(rows, "y", "p_1", metrics=metric, baselines=baseline, by="left_out")["value"].to_numpy()
        return values[::2] - values[1::2]

    table = compare(frame, "y", "p_1", metric=metric, reference=baseline, method="auto")
    assert table.select("reference", "method").row(0) == (baseline, "influence")
    np.testing.assert_allclose(errors(table), jackknife(frame, "id", differences), rtol=0.04)


@pytest.mark.parametrize("ties", ["optimistic", "pessimistic"])
def test_other_ties(ties):
    frame, options = study().with_columns(pl.col("p_1").round(1)), {"metrics": "auc", "ties": ties}
    table = rf.metrics(frame, "y", "p_1", ci="auto", level=0.1, **options)
    wanted = jackknife(
        frame, "id", lambda rows: rf.metrics(rows, "y", "p_1", by="left_out", **options)["value"].to_numpy()
    )
    np.testing.assert_allclose((table["upper"] - table["lower"]) / (2 * 0.12566), wanted, rtol=0.02)


def test_clusters_have_obuchowskis_variance():
    frame = study(120)
    y, s, patient = (frame[name].to_numpy() for name in ("y", "p_1", "patient"))
    y, patients = y == 1, np.unique(patient)
    wins = (s[y, None] > s[~y]) + (s[y, None] == s[~y]) / 2
    area, sides = wins.mean(), []
    for side, placements in ((y, wins.mean(axis=1)), (~y, wins.mean(axis=0))):
        sums = np.array([(placements[patient[side] == one] - area).sum() for one in patients]) / side.sum()
        sides.append((sums, len(set(patient[side]))))
    (a, with_positives), (b, with_negatives) = sides
    variance = a @ a * with_positives / (with_positives - 1) + b @ b * with_negatives / (with_negatives - 1)
    variance += 2 * a @ b * len(patients) / (len(patients) - 1)
    table = compare(frame, "y", "p_1", reference="random", cluster="patient", method="auto")
    assert errors(table).item() == pytest.approx(variance**0.5, rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_size_of_weights_does_not_matter(scale):
    frame, options = (
        study().filter(pl.col("p_1") < 0.5 + pl.col("y")),
        {"weight": "w", "ci": "auto", "metrics": OF_CLASSES},
    )
    scaled = frame.with_columns(pl.col("w") * scale)
    assert_frame_equal(
        rf.metrics(scaled, "y", "p_1", **options), rf.metrics(frame, "y", "p_1", **options), rel_tol=1e-7
    )
