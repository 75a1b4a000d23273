"""Tables as a journal takes them: their notation, their counts and their notes."""

import polars as pl
import pytest
from oracle import binary, multiclass

import rocframe as rf

ROWS = binary(0, 200, 40).with_columns(patient=pl.row_index() // 4)


def cells(table, **options):
    lines = rf.table(table, renderer="markdown", bold=False, **options).splitlines()
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line.startswith("|"))
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_percentages_are_for_rates_and_clinical_terms_change_the_notation():
    table = rf.metrics(ROWS, "y", "s", metrics=["recall", "auc", "calibration_intercept"], ci="auto")
    recall, auc, intercept = table.select("value", "lower", "upper").rows()
    (row,) = cells(table, percent=True, terms="clinical")
    assert row["Sensitivity"] == "{:.1f}% ({:.1f} to {:.1f})".format(*(100 * x for x in recall))
    assert row["AUC"] == "{:.3f} ({:.3f} to {:.3f})".format(*auc)
    assert row["Calibration intercept"] == "{:.3f} ({:.3f} to {:.3f})".format(*intercept).replace("-", "−")
    assert "−" in row["Calibration intercept"]


def test_differences_in_points_and_a_p_near_one():
    tests = rf.compare(ROWS.with_columns(same="s"), "y", ["s", "same", "t"], metric="recall", reference="s")
    same, other = cells(tests, percent=True, terms="clinical")
    assert same["p"] == ">0.99"
    assert other["Difference"].startswith(f"{100 * tests['difference'][1]:.1f} pp (".replace("-", "−"))


@pytest.mark.parametrize("keys", [{}, {"weight": "w"}, {"folds": "g"}, {"combine": {"g": "random_effects"}}])
def test_events_and_clusters_stand_beside_n(keys, run):
    rows = ROWS.with_columns(patient=pl.col("patient") * 3 + pl.col("g"))
    table = run(rf.auc, rows, "y", "s", ci="auto", cluster="patient", **keys)
    row = cells(table)[0]
    assert (row["n"], row["Events"], row["Clusters"]) == ("200", str(rows["y"].sum()), str(rows["patient"].n_unique()))


def test_a_comparison_of_subgroups_gives_the_value_and_size_of_each():
    tests, areas = rf.compare(ROWS, "y", "s", between="g", reference=0), rf.auc(ROWS, "y", "s", by="g")
    assert tests.select("predictor_value", "predictor_n").rows() == areas.select("value", "n").rows()[1:]
    assert cells(tests)[0]["Reference's value"] == f"{areas['value'][0]:.3f} (n = {areas['n'][0]:.0f})"


def test_notes_that_differ_in_a_count_are_merged_and_said_once():
    rows = ROWS.with_columns(pl.when(pl.row_index().over("g") >= 4 * pl.col("g") + 1).then("s"))
    table = rf.metrics(rows, "y", "s", metrics=["auc", "brier"], by="g", missing="drop")
    text = rf.table(table)
    assert (text.count("1 to 9 rows with a missing value dropped."), "(a)" in text) == (1, False)
    rates = rf.metrics(rows, "y", "s", metrics=["auc", "brier", "selection_rate"], by="g", missing="drop")
    some = rates.with_columns(note=pl.when(pl.col("metric") != "selection_rate").then("note"))
    assert "For AUC and Brier score, 1 to 9 rows" in rf.table(some)
    # A number that names something is no count.
    named = table.with_columns(note=pl.format("class {} has no rows", "g"))
    assert all(f"class {g} has no rows" in rf.table(named) for g in range(3))


def test_a_cut_off_is_stated_only_where_a_metric_uses_one():
    table = rf.metrics(ROWS, "y", "s", metrics=["auc", "recall"], threshold="youden", choose_on=pl.col("g") == 0)
    assert "cut-off" in rf.table(table).lower()
    assert "cut-off" not in rf.table(table.filter(metric="auc")).lower()
    assert "called positive" not in rf.table(rf.metrics(ROWS, "y", "s", metrics=["auc", "prevalence"]))


def test_a_normalized_confusion_matrix():
    rows = multiclass(0)
    counts = rf.confusion(rows, "y", prediction="guess")
    share = (rows.filter(y="b")["guess"] == "a").mean()
    assert cells(counts, normalize=True, percent=True)[1]["a"] == f"{share:.1%}"
    assert f"{share:.2f}" in [text.get_text() for text in rf.plot(counts, normalize=True, digits=2).axes[0].texts]


def test_normalize_takes_no_other_tools_words():
    counts = rf.confusion(ROWS, "y", "s")
    for show in (rf.table, rf.plot):
        with pytest.raises(rf.SpecError, match="True or False, not 'pred'"):
            show(counts, normalize="pred")


def test_a_baseline_of_other_rows_keeps_its_own_line():
    table = rf.metrics(ROWS, "y", "s", metrics="auc", by="g", baselines="zero_r")
    sizes = [row["n"] for row in cells(table, between="g")]
    assert sizes[3:] == sizes[:3]
