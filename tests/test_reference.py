"""Every answer in the reference data, from scikit-learn, SciPy and pROC."""

import polars as pl
import pytest
from oracle import values
from scipy.stats import norm

import rocframe as rf

MARKERS = ["wfns", "s100b", "ndka"]


@pytest.fixture
def check(expected):
    def compare(case, found):
        wanted = {quantity: value for (name, quantity), value in expected.items() if name == case}
        assert wanted
        assert {quantity: found[quantity] for quantity in wanted} == pytest.approx(wanted, abs=1e-9)

    return compare


@pytest.mark.parametrize("multiclass", ["ovr", "ovr_max"])
@pytest.mark.parametrize("folder", ["ecoli-knn", "glass-c45", "iris-nb"])
def test_keel_probabilities(reference, check, folder, multiclass):
    table = rf.scan_keel(reference / "keel" / folder / "Prob-*.tst").roc.auc(
        "truth", "p_{class}", multiclass=multiclass
    )
    for label, value in values(table.collect().drop_nulls("positive"), "positive").items():
        check(f"{folder}/{multiclass}/{label}", {"auc": value})


@pytest.mark.parametrize("folder", ["ecoli-knn", "glass-c45"])
def test_keel_predictions(reference, check, folder):
    rows = rf.scan_keel(reference / "keel" / folder / "result*.tst").collect()
    names = ["accuracy", "macro_accuracy", "mcc", "kappa"]
    check(f"{folder}/predictions", values(rf.metrics(rows, "truth", prediction="prediction", metrics=names)))


@pytest.mark.parametrize("name", ["sencilloprueba", "sencilloweb", "distribuidos", "perfecto"])
def test_small_keel_files(reference, check, name):
    rows = rf.scan_keel(reference / "keel/small" / f"{name}.tst").collect()
    check(f"small/{name}", values(rf.auc(rows, "truth", "p_positive", positive="positive", ties="interleave")))


def test_the_older_keel_form_is_refused(reference):
    with pytest.raises(rf.DataError, match=r"no-labels.tst:1: .* no true labels"):
        rf.scan_keel(reference / "keel/small/no-labels.tst")


@pytest.mark.parametrize(
    ("case", "truth", "keywords"),
    [
        ("two_class_example", "truth", {"score": "Class1", "positive": "Class1"}),
        ("solubility_test", "solubility", {"prediction": "prediction"}),
    ],
)
def test_tables(reference, expected, check, run, case, truth, keywords):
    names = [quantity for name, quantity in expected if name == case]
    check(
        case,
        values(run(rf.metrics, pl.read_csv(reference / f"tables/{case}.csv"), truth, metrics=names, **keywords)),
    )


@pytest.mark.parametrize("part", ["pooled", "Fold01"])
def test_four_classes(reference, check, part):
    rows = pl.read_csv(reference / "tables/hpc_cv.csv").filter((pl.col("Resample") == part) | (part == "pooled"))
    averages = ["macro", "weighted", "micro"]
    table = rf.metrics(
        rows,
        "obs",
        "{class}",
        metrics=["auc", "f1", "accuracy", "macro_accuracy", "mcc", "kappa"],
        average=averages,
    )
    check(f"hpc_cv/{part}", values(table))
    for average in averages:
        check(f"hpc_cv/{part}/ovr/{average}", values(table.filter(average=average)))
    check(f"hpc_cv/{part}/ovo/macro", values(rf.auc(rows, "obs", "{class}", multiclass="ovo").tail(1)))


@pytest.mark.parametrize("marker", MARKERS)
def test_markers(reference, check, run, marker):
    rows = pl.read_csv(reference / "tables/asah.csv")
    names = ["auc", "partial_auc(0.1)", "partial_auc_standardized(0.1)"]
    table = run(rf.metrics, rows, "outcome", marker, positive="Poor", metrics=names, ci="delong")
    lower, upper = table.select("lower", "upper").row(0)
    point = run(rf.thresholds, rows, "outcome", marker, positive="Poor").row(0, named=True)
    found = {
        "delong_lower": lower,
        "delong_upper": upper,
        "delong_variance": ((upper - lower) / 2 / norm.ppf(0.975)) ** 2,
    }
    check(f"asah/{marker}", values(table) | found | {f"youden_{name}": value for name, value in point.items()})


def test_delong_tests(reference, check, run):
    rows = pl.read_csv(reference / "tables/asah.csv")
    paired = run(rf.compare, rows, "outcome", MARKERS, positive="Poor").rows(named=True)
    check("asah/delong_paired/wfns-s100b", paired[0])
    check("asah/delong_paired/s100b-ndka", paired[2])
    unpaired = run(rf.compare, rows, "outcome", "s100b", positive="Poor", between="gender")
    check("asah/delong_unpaired/s100b/Female-Male", unpaired.row(0, named=True))
    joint = run(rf.compare, rows, "outcome", MARKERS, positive="Poor", method="delong_joint")
    check("asah/delong_joint", joint.row(0, named=True))


def test_demsar(reference, check):
    rows = pl.read_csv(reference / "tables/demsar.csv").unpivot(index="dataset")
    result = rf.rank(rows, "value", between="variable", over="dataset", better="higher")
    for model, mean in result.ranks.iter_rows():
        check(f"demsar/{model}", {"mean_rank": mean})
    names = ["friedman_plain", "friedman_tie_corrected", "iman_davenport_plain"]
    statistics = dict(zip(names, result.overall["statistic"], strict=True))
    check("demsar", statistics | {"nemenyi_cd_05": result.overall["critical_difference"][0]})


def test_rockeel_configuration(reference, expected, command, pdf_text, here):
    assert command("keel", reference / "keel/ecoli-knn/config.txt").exit_code == 0
    text = pdf_text(here / "ecoli.tex")
    for label in ["cp", "im", "imS", "imL", "imU", "om", "omL", "pp"]:
        assert f"{label} vs All" in text
        assert text.count(f"AUC {expected[f'ecoli-knn/ovr_max/{label}', 'auc']:.4f}") == 2


@pytest.mark.parametrize("ci", ["wilson", "exact"])
def test_intervals_at_a_cut_off(reference, expected, ci):
    names = ["sensitivity", "specificity", "ppv", "npv"]
    ratios = ["positive_likelihood_ratio", "negative_likelihood_ratio", "diagnostic_odds_ratio"]
    rows, options = pl.read_csv(reference / "tables/asah.csv"), {"positive": "Poor", "threshold": 0.22}
    table = rf.metrics(rows, "outcome", "s100b", metrics=names + ratios, ci=ci, **options)
    for metric, *found in table.select("metric", "value", "lower", "upper").iter_rows():
        method = "log" if metric in ratios else ci
        wanted = [expected[f"asah/s100b>=0.22/{metric}", x] for x in ("value", f"{method}_lower", f"{method}_upper")]
        assert found == pytest.approx(wanted, abs=1e-9)
    if ci == "wilson":
        auto = rf.metrics(rows, "outcome", "s100b", metrics=names + ratios, ci="auto", **options)
        assert auto.equals(table)
        assert auto["interval"].to_list() == ["wilson"] * 4 + ["log"] * 3


@pytest.mark.parametrize("automatic", [False, True])
@pytest.mark.parametrize(
    ("case", "method", "keywords"),
    [
        ("non_inferior(0.05)/s100b-ndka", "delong", {"alternative": "greater", "margin": 0.05}),
        ("against_chance/ndka", "delong", {"score": "ndka", "reference": "random"}),
        (
            "mcnemar_specificity/s100b>=0.22-ndka>=11.09",
            "mcnemar",
            {"metric": "specificity", "threshold": {"s100b": 0.22, "ndka": 11.09}},
        ),
    ],
)
def test_other_hypotheses(reference, check, case, method, keywords, automatic):
    rows, keywords = pl.read_csv(reference / "tables/asah.csv"), {"score": ["s100b", "ndka"]} | keywords
    table = rf.compare(rows, "outcome", positive="Poor", method="auto" if automatic else method, **keywords)
    assert table["method"].item() == method
    check(f"asah/{case}", table.row(0, named=True))


def test_an_external_validation(reference, expected, run):
    rows = pl.read_csv(reference / "tables/nwtco.csv")
    names = [quantity for case, quantity in expected if case == "nwtco"]
    table = run(rf.metrics, rows, "relapse", "risk", metrics=names)
    assert values(table) == pytest.approx({name: expected["nwtco", name] for name in names}, abs=1e-9)
    fits = run(rf.metrics, rows, "relapse", "risk", metrics=["calibration_slope", "calibration_intercept"], ci="auto")
    for name, *found in fits.select("metric", "value", "lower", "upper").iter_rows():
        wanted = [expected[f"nwtco/{name}", quantity] for quantity in ("value", "wald_lower", "wald_upper")]
        assert found == pytest.approx(wanted, abs=1e-6)
    curve = dict(
        run(rf.curves, rows, "relapse", "risk", kind="calibration", smooth=True).select("predicted", "observed").rows()
    )
    for p in (0.1, 0.2, 0.4):
        assert curve[p] == pytest.approx(expected["nwtco/smooth", f"observed({p})"], abs=1e-6)
