"""Many models on many data sets: their files, `init`, and the tables and figures of such a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from oracle import multiclass
from polars.testing import assert_frame_equal
from scipy import stats

import rocframe as rf

SETS = {"iris": ["a", "b", "c"], "vote": ["Yes", "No"], "heart": ["no", "yes"], "glass": ["2", "1", "c"]}
MODELS = ["C45", "KNN", "NB"]


def rows_of(name, model, fold):
    """Every model has the same labels, and its own scores."""
    classes, seed = SETS[name], [list(SETS).index(name), fold]
    y = np.random.default_rng(seed).permutation(np.arange(24 + seed[0]) % len(classes))
    p = np.random.default_rng([*seed, MODELS.index(model)]).integers(1, 4, (len(y), len(classes))) + 0.0
    p[np.arange(len(y)), y] += MODELS.index(model)
    scores = {f"p_{label}": (p[:, k] / p.sum(axis=1)).round(4) for k, label in enumerate(classes)}
    return pl.DataFrame({"y": np.array(classes)[y], **scores, "guess": np.array(classes)[p.argmax(axis=1)]})


def write(layout, text=lambda name, rows: rows.drop("guess").write_csv()):
    for name in SETS:
        for model in MODELS:
            for fold in range(3):
                path = Path(layout.format(dataset=name, model=model, fold=fold))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text(name, rows_of(name, model, fold)))


def keel_results(name, rows):
    head = f"@relation {name}\n@attribute class {{{', '.join([*SETS[name], 'unseen'])}}}\n@outputs class\n@data\n"
    return head + rows.select("y", "guess").write_csv(separator=" ", include_header=False)


LAYOUT = "r/{dataset}/{model}/{fold}.csv"
SPEC = {"version": 1, "inputs": LAYOUT, "truth": "y", "score": "p_{class}", "by": "model", "folds": "fold"}
SPEC |= {"metrics": ["accuracy", "specificity", "auc"], "baselines": ["zero_r", "random"]}


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("keel", [False, True])
@pytest.mark.slow
def test_each_data_set_is_as_if_alone(here, keel, memory):
    layout, spec = LAYOUT, SPEC
    if keel:
        layout = LAYOUT.replace("csv", "tst")
        spec = {key: value for key, value in SPEC.items() if key not in ("truth", "score")}
        spec |= {"inputs": [{"path": layout, "format": "keel"}], "metrics": ["accuracy", "specificity"]}
    write(layout, *([keel_results] if keel else []))
    table = rf.apply(spec | {"tasks": "dataset"}, memory=memory)["metrics"]
    for name in SETS:
        own = {"path": layout.replace("{dataset}", name), "format": "keel" if keel else "csv"}
        alone = rf.apply(spec | {"inputs": [own]})["metrics"]
        assert_frame_equal(table.filter(dataset=name).drop("dataset", "missing_folds"), alone)
    ranked = rf.apply(spec | {"by": ["dataset", "model"], "rank": {"between": "model", "over": "dataset"}})
    assert_frame_equal(ranked["metrics"], table)
    with pytest.raises(rf.DataError, match="in `tasks`"):
        rf.apply(spec)


def test_keels_own_files_in_one_spec(reference, expected, here):
    folders = {"ecoli-knn": "Prob-*.tst", "glass-c45": "Prob-*.tst", "iris-nb": "Prob-*.tst"}
    inputs = [
        {"path": reference / "keel" / name / files, "set": {"set": name}, "format": "keel"}
        for name, files in folders.items()
    ]
    table = rf.apply({"version": 1, "inputs": inputs, "tasks": "set", "metrics": "auc"})["metrics"].drop_nulls(
        "positive"
    )
    found = {
        (f"{name}/ovr/{label}", "auc"): value for name, label, value in table.select("set", "positive", "value").rows()
    }
    wanted = {key: value for key, value in expected.items() if key[0].split("/")[0] in folders and "/ovr/" in key[0]}
    assert found == pytest.approx(wanted, abs=1e-9)
    rows = rf.scan_keel(reference / "keel/{set}/Prob-*.tst", tasks="set")
    assert_frame_equal(rf.auc(rows, "truth", "p_{class}", tasks="set").collect().drop_nulls("positive"), table)


def test_competing_patterns(here):
    frame = multiclass(0).with_columns(pl.col("^p_.$").reverse().name.prefix("q"))
    frame.write_csv("p.csv")
    models = ["p_{class}", "qp_{class}"]
    tables = rf.apply({"version": 1, "inputs": "p.csv", "truth": "y", "score": models, "compare": {}})
    assert_frame_equal(tables["compare"], rf.compare(frame, "y", models))


def test_a_bad_value_is_found_in_its_own_file(here):
    write(LAYOUT)
    rows = rows_of("vote", "KNN", 1).drop("guess").with_columns(pl.when(pl.row_index() != 4).then("p_No"))
    rows.write_csv("r/vote/KNN/1.csv")
    with pytest.raises(rf.DataError, match=r"r/vote/KNN/1.csv:6: in dataset vote: column 'p_No' has a missing value"):
        rf.apply(SPEC | {"tasks": "dataset"})


@pytest.mark.parametrize(
    ("lost", "keys", "message"),
    [
        ("r/vote/NB/1.csv", "folds: fold", r"Without folds that most have: vote with NB \(fold 1\)"),
        ("r/vote/NB/1.csv", "folds: fold\nrank: {between: model}", "vote, NB cannot be ranked: .* lacks fold 1"),
        ("r/vote/NB/1.csv", "rank: {between: model}", "Fewer rows than another model: vote with NB"),
        ("r/vote/NB", "compare: {between: model}", "No rows at all: vote with NB"),
        ("r/vote/NB", "rank: {between: model}", "such as vote, lacks a defined value for NB"),
    ],
)
def test_what_is_missing_is_named(here, command, lost, keys, message):
    write(LAYOUT)
    (shutil.rmtree if Path(lost).is_dir() else Path.unlink)(Path(lost))
    inputs = LAYOUT if "folds" in keys else LAYOUT.replace("{fold}", "*")
    Path("s.yaml").write_text(
        f"version: 1\ninputs: {inputs}\ntruth: y\nscore: p_{{class}}\ntasks: dataset\nby: model\n{keys}"
    )
    assert re.search(message, command("apply", "s.yaml").output)


@pytest.mark.parametrize(
    "layout",
    [
        "r/{model}.{dataset}/result{fold}s0.tst",
        "r/Clas-{model}.{dataset}/result{fold}.tst",
        "r/{model}/{dataset}/result{fold}.tst",
        "r/{dataset}/{model}/fold_{fold}.csv",
        "r/{dataset}_{model}_fold{fold}.csv",
        "r/{model}/{dataset}/out{model}{fold}.tst",
    ],
)
@pytest.mark.slow
def test_init_on_a_folder_needs_no_editing(here, command, layout):
    keel = layout.endswith("tst")
    write(layout, *([keel_results] if keel else []))
    if keel:
        write(layout.replace(".tst", ".tra"), lambda name, rows: keel_results(name, rows.with_columns(guess="y")))
    Path("spec.yaml").write_text(command("init", "r").stdout)
    tables = rf.apply("spec.yaml")
    assert tables["rank"]["model"].to_list() == ["NB", "KNN", "C45"]
    value, sd = tables["metrics"].filter(dataset="vote", model="KNN", metric="accuracy").select("value", "sd").row(0)
    folds = [(rows["y"] == rows["guess"]).mean() for rows in (rows_of("vote", "KNN", fold) for fold in range(3))]
    assert (value, sd) == pytest.approx((np.mean(folds), np.std(folds, ddof=1)))
    assert Path("out/table.tex").exists()


def results(sets, models):
    """Accuracies by fold, of models that get better in turn."""
    rng = np.random.default_rng(0)
    grid = pl.DataFrame({"row": range(sets * models * 200)}).select(
        set=pl.format("data set {}", pl.col("row") // (200 * models)),
        model=pl.format("Model {}", pl.col("row") // 200 % models),
        fold=pl.col("row") % 5,
        y=pl.col("row") % 2,
        skill=0.6 + 0.3 * (pl.col("row") // 200 % models) / models,
    )
    return grid.with_columns(p=pl.when(pl.col("skill") > rng.random(grid.height)).then("y").otherwise(1 - pl.col("y")))


def benchmark(sets, models):
    options = {"truth": "y", "prediction": "p", "tasks": "set", "folds": "fold"}
    frame = results(sets, models)
    values = rf.metrics(frame, **options, by="model", metrics="accuracy")
    tests = rf.compare(frame, **options, between="model", metric="accuracy", method="auto", reference="Model 1")
    return values, tests


def test_the_table_with_models_across():
    values, tests = benchmark(6, 4)
    text = rf.table(values, renderer="markdown", across="model", tests=tests)
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()[:11])
    assert header == ["set", "Model 0", "Model 1", "Model 2", "Model 3"]
    matrix = values["value"].to_numpy().reshape(6, 4)
    assert [[cell.startswith("**") for cell in row[1:]] for row in rows[:6]] == (
        matrix == matrix.max(1, keepdims=True)
    ).tolist()
    means, ranks, record = ([cell.strip("*") for cell in row[1:]] for row in rows[6:])
    assert means == [f"{mean:.3f}" for mean in matrix.mean(axis=0)]
    assert ranks == [f"{mean:.2f}" for mean in stats.rankdata(-matrix.round(12), axis=1).mean(axis=0)]
    wins = tests.filter(pl.col("p_adjusted") < 0.05, pl.col("difference") > 0, predictor="Model 3").height
    assert 0 < wins == sum("↑" in row[4] for row in rows)
    assert (record[1], record[3]) == ("", f"{wins}/{6 - wins}/0")
    by_value = rf.table(values, renderer="markdown", across="model", reference="Model 3").splitlines()[10]
    assert by_value.split(" | ")[1] == "0/0/6"


def test_a_mean_is_not_taken_over_fewer_data_sets():
    values = benchmark(3, 2)[0].remove(set="data set 1", model="Model 0")
    assert rf.table(values, renderer="markdown", across="model").splitlines()[5].startswith("| Mean | n/a | 0.")


def compiled(body, program, options=""):
    """The number of pages, and the log."""
    preamble = (
        rf"\documentclass[{options}]{{article}}\usepackage[T1]{{fontenc}}\usepackage{{lmodern,pgfplots,booktabs}}"
    )
    Path("main.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    log = subprocess.check_output([program("pdflatex"), "-interaction=nonstopmode", "main.tex"], text=True, timeout=120)
    return int(re.search(r"\((\d+) pages?", log)[1]), log


@pytest.mark.parametrize(
    ("sets", "models", "options"), [(30, 8, ""), (30, 8, "twocolumn"), (12, 5, "twocolumn"), (30, 5, "twocolumn")]
)
def test_tables_fit_the_page(here, program, sets, models, options):
    values, tests = benchmark(sets, models)
    rf.table(values, "t.tex", across="model", tests=tests, caption="Accuracy")
    rf.table(rf.rank(values, "value", between="model", over="set"), "r.tex", caption="Ranks")
    for name in "tr":
        pages, log = compiled(rf"\input{{{name}}}", program, options)
        assert pages == 1
        assert not re.search("Overfull|too large", log)
    assert ("table*" in Path("t.tex").read_text()) == (models > 5)


def test_many_panels_break_across_pages(here, program):
    curves = rf.curves(results(14, 2), "y", "p", by=["set", "model"])
    rf.plot(curves, "f.tex", caption="Curves", label="fig:all")
    pages, log = compiled(r"\input{f}", program)
    assert pages > 1
    assert "too large" not in log
    assert Path("f.tex").read_text().count(r"\label") == 1
    rf.plot(curves, "f.pdf", columns=2)
    assert subprocess.check_output([program("pdftotext"), "f.pdf", "-"], text=True).count("\f") == 3


def bars(figure):
    return [tuple(line.get_xdata()) for line in figure.axes[0].lines if line.get_linewidth() > 2]


def test_a_diagram_by_either_test():
    # The second always beats the first by a little: plain to Wilcoxon's test, and not to Nemenyi's.
    table = pl.DataFrame({"set": range(9), "a": 0.5, "b": 0.51, "c": 0.9}).unpivot(index="set")
    ranks = rf.rank(table, "value", between="variable", over="set", better="higher")
    nemenyi, wilcoxon = rf.plot(ranks), rf.plot(ranks, test="wilcoxon")
    assert (len(bars(nemenyi)), len(bars(wilcoxon))) == (2, 0)
    assert "Nemenyi" in nemenyi.texts[-1].get_text()
    assert "Wilcoxon" in wilcoxon.texts[-1].get_text()


def test_all_against_a_control(reference):
    table = pl.read_csv(reference / "tables/demsar.csv")
    table = table.unpivot(index=table.columns[0]) if "value" not in table.columns and table.width > 3 else table
    over, between, value = table.columns
    every = rf.rank(table, value, between=between, over=over, better="higher")
    control = every.ranks[between][-1]
    ranks = rf.rank(table, value, between=between, over=over, better="higher", reference=control, post_hoc="z")
    # Demšar's own statistics, from mean ranks that he rounds to three decimals.
    assert sorted(ranks.pairs["statistic"]) == pytest.approx([-2.416, -2.342, -0.512], abs=0.08)
    p = np.sort(ranks.pairs["p_value"])
    assert np.sort(ranks.pairs["p_adjusted"]) == pytest.approx(np.maximum.accumulate(p * [3, 2, 1]))
    assert rf.table(ranks).count("p vs") == 1
    starred = [text for text in rf.plot(ranks).axes[0].texts if "*" in text.get_text()]
    assert len(starred) == (ranks.pairs["p_adjusted"] < 0.05).sum() == 2
    by_values = rf.rank(table, value, between=between, over=over, better="higher", reference=control).pairs
    own = every.pairs.filter((pl.col("predictor") == control) | (pl.col("reference") == control))
    assert sorted(by_values["p_value"]) == sorted(own["p_value"])


def test_confusion_matrices_of_different_classes():
    frame = pl.concat(rows_of(name, "NB", 0).select("y", "guess", set=pl.lit(name)) for name in ("iris", "vote"))
    lines = rf.table(rf.confusion(frame, "y", prediction="guess", tasks="set"), renderer="markdown").splitlines()
    assert lines[0] == "| set | True class | 1 | 2 | 3 | Total |"
    hits, misses = (frame.filter(y="No", guess=guess).height for guess in ("No", "Yes"))
    assert lines[6] == f"| vote | 1 No | **{hits}** | {misses} |  | 12 |"
