"""`init` proposes only what the file shows, and what it prints runs."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from inputs.test_keel import PROBABILITIES, RESULTS
from inputs.test_sources import ARFF, saved
from oracle import FOUR, multiclass, regression

import rocframe as rf


@pytest.fixture
def init(command):
    def propose(content, name="p.txt"):
        if content is not None:
            Path(name).write_text(content)
        result = command("init", name)
        assert result.exit_code == 0, result.output
        return result.stdout

    return propose


def metrics(text, metric):
    Path("s.yaml").write_text(text.partition("outputs:")[0])
    return rf.apply("s.yaml")["metrics"].filter(pl.col("predictor") != "zero_r", metric=metric)


def spec_file(text):
    Path("s.yaml").write_text(text)
    return "s.yaml"


@pytest.mark.parametrize(
    ("frame", "line"),
    [
        (FOUR.rename({"y": "label", "s": "my: score"}).with_row_index("id"), "truth: label"),
        (multiclass(0).drop("guess", "g"), "p_{class}"),
        (multiclass(0).select("y", pred="guess"), "prediction: [pred]"),
        (regression(0).select("y", "fit"), "metrics: [mae"),
    ],
)
def test_init_runs_as_it_stands(command, frame, line):
    frame.write_csv("my file.csv", separator=";")
    text = command("init", "my file.csv").stdout
    assert line in text
    assert command("apply", spec_file(text)).exit_code == 0


def test_init_marks_what_it_will_not_guess(command):
    FOUR.with_columns(y=pl.Series(["case", "control"] * 2)).write_csv("p.csv")
    text = command("init", "p.csv").stdout
    assert "positive: CHOOSE" in text
    assert "s.yaml:7:11: replace CHOOSE" in command("apply", spec_file(text)).stderr


def test_init_finds_semicolons_among_decimal_commas(command):
    Path("p.csv").write_text('"";"y";"s";"amount"\n' + "".join(f'"{i}";{i % 2};0,{i};1,5\n' for i in range(1, 9)))
    assert "truth: y  # 2 classes: 0, 1\nscore: [s]" in command("init", "p.csv").stdout


SPOOF = (
    "u1 A01 spoof 0.95\nu2 - bonafide 0.9\nu3 A02 spoof 0.2\nu4 - bonafide 0.8\nu5 A01 spoof 0.1\nu6 A03 spoof 0.3\n"
)


@pytest.mark.parametrize("content", [SPOOF, "Scores\n\n" + SPOOF.replace(" ", ","), None])
def test_data_are_never_taken_for_a_header(init, content):
    first, *rows = (line.split() for line in SPOOF.splitlines())
    text = init(content) if content else init(None, saved(pl.DataFrame(rows, first, orient="row"), "p.xlsx"))
    assert "columns: [column1, column2, column3, column4]" in text
    table = metrics(text.replace("positive: CHOOSE", "positive: bonafide"), "auc")
    assert table.select("value", "n").row(0) == (0.75, 6)


@pytest.mark.parametrize(
    ("content", "headless"),
    [
        ("0,0.2\n1,0.7\n0,0.4\n", True),
        ("cat,cat\ndog,cat\ncat,dog\n", True),
        ("1,0\n0,0.3\n1,0.9\n", True),
        ("y,0,1\n0,0.8,0.2\n1,0.3,0.7\n", False),
        ("y,0,1\ncat,0.8,0.2\ndog,0.3,0.7\n", False),
        ("truth,guess\ncat,cat\ndog,cat\n", False),
    ],
)
def test_a_header_is_told_from_a_row(init, content, headless):
    assert ("columns:" in init(content)) == headless


@pytest.mark.parametrize(
    "content",
    ["a,b,c\n0.2,x,1\n0.7,y,2\n0.2,z,3\n", "true_prob,a\n0.1,1\n0.5,2\n0.9,3\n", "y,a\n0.1,1\n0.5,2\n0.9,3\n"],
)
def test_a_probability_is_never_taken_for_the_truth(init, content):
    assert "truth: CHOOSE" in init(content)


def test_a_gap_is_not_taken_for_a_class(init):
    text = init("inst#,actual,predicted,error,prediction\n1,1:up,1:up,,0.9\n2,2:down,2:down,,0.6\n3,1:?,1:up,,0.7\n")
    assert "2 classes: 1:up, 2:down" in text
    assert "missing_values: ['1:?']" in text
    assert metrics(text, "accuracy").select("value", "n").row(0) == (1, 2)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("y,prob_0,prob_1\n0.0,.8,.2\n1.0,.3,.7\n", "score: 'prob_{class}'"),
        ("y,prob_0,prob_1\n0,.8,.2\n0,.3,.7\n", "score: 'prob_{class}'"),
        ("y,p0,p1,p2\n0,.8,.1,.1\n1,.3,.6,.1\n", "score: 'p{class}'"),
        ("a,b,prob_0,prob_1\n0,1,.8,.2\n1,0,.3,.7\n", "score: 'prob_{class}'"),
        ("y,prob_0,prob_1\ncat,.8,.2\ndog,.3,.7\n", "score: CHOOSE  # prob_{class} does not name"),
        ("y,model_a,model_b\n0,.8,.4\n1,.3,.9\n", "score: [model_a, model_b]"),
    ],
)
def test_a_column_for_each_class(init, content, line):
    assert line in init(content)


@pytest.mark.parametrize(
    ("content", "format", "metric", "value"),
    [
        (PROBABILITIES, "keel", "auc", 0.75),
        ("% by KEEL\n\n" + RESULTS, "keel", "accuracy", 0.5),
        ("@relation r\n@attribute y real\n@data\n1, 2\n3, 3\n", "keel", "mae", 0.5),
        (ARFF, "arff", "auc", 0.75),
    ],
)
def test_other_formats_are_recognized(init, content, format, metric, value):
    text = init(content)
    assert f"format: {format}" in text
    assert metrics(text, metric)["value"][0] == value


def test_the_older_form_of_keel_is_refused_by_name(command):
    Path("p.tst").write_text("Probabilistic Output.\na,b,\n\n1.0, 0.0, \n0.0, 1.0, \n")
    assert "no true labels" in command("init", "p.tst").stderr


@pytest.mark.parametrize(
    ("content", "headless"),
    [
        (",0,1\n0,0,0.2\n1,1,0.7\n", False),
        ("0,1\ncat,0.2\ndog,0.7\n", False),
        ("0,1,2\n0,0.8,0.2\n1,0.3,0.7\n", False),
        ("class,0.5,0.9\na,0.8,0.2\nb,0.3,0.7\n", False),
        ("true,guess\n0,1\n1,1\n", False),
        ("1,inf\n0,0.2\n1,0.7\n", True),
        ("0,-inf\n0,0.2\n1,inf\n", True),
        ("true,1\nfalse,0.2\nfalse,0.7\n", True),
        ("u1,0,1\nu2,0.3,0.7\nu3,0.4,0.6\n", True),
    ],
)
def test_a_header_of_numbers(init, content, headless):
    assert ("columns:" in init(content)) == headless


@pytest.mark.parametrize("content", ["0,1\n0,0.2\n1,0.7\n", "kind,0.5\na,0.2\nb,0.7\na,0.1\n"])
def test_a_first_row_that_may_be_either(command, init, content):
    text = init(content).replace("positive: CHOOSE", "positive: b")
    assert "skip_rows is 1 if it is a header, and else 0" in text
    assert "replace CHOOSE" in command("apply", spec_file(text)).stderr
    assert metrics(text.replace("skip_rows: CHOOSE", "skip_rows: 1"), "auc")["value"].item() == 1


@pytest.mark.parametrize("name", ["prob", "true_prob"])
def test_a_probability_of_only_zero_and_one(init, name):
    assert "truth: CHOOSE" in init(f"{name},a\n0.0,x\n1.0,y\n1.0,z\n")
    assert "truth: ill" in init(f"{name},ill\n0.0,0\n1.0,1\n1.0,0\n")


@pytest.mark.parametrize(
    ("content", "metric", "value"),
    [
        ("y,pred\ncat,cat\ndog,dog\nNA,dog\n", "accuracy", 1),
        ("y,pred\ncat,cat\ndog,dog\ndog,NA\n", "accuracy", 1),
        ("y,pred\ncat,cat\ndog,dog\ndog,\n", "accuracy", 1),
        ("y,s\n0,0.1\n1,0.2\nNA,0.3\n", "auc", 1),
        ("ill,s\n0.0,0.1\n1.0,0.2\nNaN,0.3\n", "auc", 1),
        ("y,pred\n1.5,1.5\n2.5,2.5\nNaN,1\n3.5,3.5\n", "mae", 0),
        ("probabilistic_score,y\n0.1,0\n0.2,1\n", "auc", 1),
        ("y,s,x,x\n0,0.1,a,b\n1,0.2,a,b\n", "auc", 1),
        ("@relation r\n@attribute x real\n@attribute class {a, b}\n@data\na, a\nb, a\n", "accuracy", 0.5),
        ("@relation r\n@attribute x real [0, 9]\n@attribute z real [0, 9]\n@data\n1, 2\n3, 3\n", "mae", 0.5),
    ],
)
def test_a_run_agrees_with_what_was_proposed(init, content, metric, value):
    assert metrics(init(content), metric)["value"].item() == value


def test_typed_gaps_and_nested_fields(init):
    frame = pl.DataFrame({"y": [0, 1, float("nan")], "s": [0.1, 0.2, 0.3], "more": [{"a": [1]}] * 3}, strict=False)
    for name in ("p.parquet", "p.jsonl"):
        assert metrics(init(None, saved(frame, name)), "auc").select("value", "n").row(0) == (1, 2)


def test_every_file_of_a_folder_counts(init):
    saved(pl.DataFrame({"y": ["a", "b"], "pred": ["a", "b"], "only_here": 1}), "runs/k=1/p.csv")
    saved(pl.DataFrame({"pred": ["c", "c"], "Y": ["c", None]}), "runs/k=2/p.parquet")
    text = init(None, "runs")
    assert "3 classes: a, b, c" in text
    assert metrics(text, "accuracy").select("value", "n").row(0) == (1, 3)


def test_arrays_of_scores(init):
    rows = multiclass(0)
    p, wanted = rows.select("^p_.$").to_numpy(), rf.auc(rows, "y", "p_{class}")["value"]
    codes = rows["y"].rank("dense").to_numpy() - 1
    for y in (codes, np.eye(3, dtype=int)[codes]):
        np.savez("p.npz", y=y, p=p)
        text = init(None, "p.npz")
        assert ("task: CHOOSE" in text) == (y.ndim == 2)
        assert metrics(text.replace("task: CHOOSE", "task: classification"), "auc")["value"].equals(wanted)
    np.savez("p.npz", y=rows["y"].to_numpy().astype(str), logits=np.log(p))
    text = init(None, "p.npz")
    assert "classes: CHOOSE  # in the order of the scores, from: a, b, c\n# transform: softmax" in text


def proposed(text):
    return dict(line.partition("  #")[0].split(": ", 1) for line in text.splitlines() if re.match(r"\w+: ", line))


@pytest.mark.parametrize("given", ["r", "r/*"])
@pytest.mark.parametrize(
    "names", ["result{}.tra result{}.tst", "result{}s0.tra result{}s0.tst", "train{}.tst test{}.tst"]
)
def test_training_files_are_left_out(init, names, given):
    Path("r").mkdir()
    head = "@relation r\n@attribute class {a, b}\n@data\n"
    for fold in range(2):
        for name, rows in zip(names.split(), ("a a\nb b\n" * 9, "a a\nb a\n"), strict=True):
            Path("r", name.format(fold)).write_text(head + rows)
    assert metrics(init(None, given), "accuracy").select("value", "n").row(0) == (0.5, 4)


def test_a_pattern_does_not_bring_the_training_files_back(init):
    for model, part in product(("knn", "forest_big"), ("", "_train")):
        saved(FOUR.with_columns(s=pl.col("y" if part else "s") * 0.9), f"r/{model}{part}.csv")
    table = metrics(init(None, "r"), "auc")
    assert table.select("model", "value").rows() == [("forest_big", 0.75), ("knn", 0.75)]


def test_training_rows_are_left_out(init):
    rows = pl.concat(
        [FOUR.with_columns(s=pl.col("y") * 0.9, set=pl.lit("Train")), FOUR.with_columns(set=pl.lit("test"))],
        how="vertical_relaxed",
    )
    assert metrics(init(None, saved(rows, "p.csv")), "auc").select("value", "n").row(0) == (0.75, 4)
    assert (
        proposed(init(None, saved(rows.with_columns(set=pl.col("set").replace("test", "dev")), "p.csv")))["where"]
        == "CHOOSE"
    )


@pytest.mark.parametrize(
    ("columns", "by"),
    [
        ("id,y,model,score", "[model]"),
        ("y,model,score", "[model]"),
        ("rowIndex,y,mtry,score", "[mtry]"),
        ("y,mtry,score", "[mtry]"),
        ("id,y,model,score,sex", "[model]"),
        ("id,y,mtry,depth,score", "CHOOSE"),
        ("patient_id,y,model,mtry,score", "CHOOSE"),
        ("line,y,sex,score", None),
    ],
)
def test_cases_that_repeat_by_model_or_setting(init, columns, by):
    case, turn = np.tile(np.arange(20), 2), np.repeat([0, 1], 20)
    rng = np.random.default_rng(0)
    values = dict.fromkeys(("id", "rowIndex", "patient_id"), case) | {
        "y": case % 2,
        "model": np.array(["knn", "svm"])[turn],
        "mtry": 2 + turn,
        "depth": 5 + turn,
        "sex": rng.choice(["f", "m"], 20)[case],
        "line": np.arange(40),
        "score": rng.random(40),
    }
    text = init(None, saved(pl.DataFrame({name: values[name] for name in columns.split(",")}), "p.csv"))
    assert proposed(text).get("by") == by
    if by and by != "CHOOSE":
        assert metrics(text, "auc")["n"].to_list() == [20, 20]


@pytest.mark.parametrize(
    "content",
    [
        "labels 1 -1\n1 0.8 0.2\n-1 0.3 0.7\n",
        "label,p_a,p_b\n" + "a,0.8,0.2\nb,0.3,0.7\n" * 10,
        "text,label,score\n" + "".join(f"t{i},{'POS' if i % 2 else 'NEG'},0.9{i}\n" for i in range(6)),
    ],
)
def test_a_models_own_answer_is_not_the_truth(init, content):
    assert "truth: CHOOSE  # the file seems to have no truth" in init(content)


def test_many_classes_that_are_numbers(init):
    true = np.arange(240) % 60
    rows = pl.DataFrame({"true_label": true, "pred_label": np.where(np.arange(240) < 60, (true + 7) % 60, true)})
    assert metrics(init(None, saved(rows, "p.csv")), "accuracy")["value"].item() == 0.75
    text = init(None, saved(rows.rename({"true_label": "y", "pred_label": "pred"}), "p.csv"))
    assert proposed(text)["task"] == "CHOOSE"
    assert metrics(text.replace("task: CHOOSE", "task: classification"), "accuracy")["value"].item() == 0.75
    assert metrics(text.replace("task: CHOOSE", "task: regression"), "mae").height == 1


def test_the_score_of_the_predicted_label_is_no_score(init):
    s = np.array([0.85, 0.7, 0.6, 0.35, 0.58, 0.45, 0.1, 0.05])
    rows = {"target": [1] * 4 + [0] * 4, "prediction_label": (s >= 0.5) * 1, "prediction_score": np.maximum(s, 1 - s)}
    text = init(None, saved(pl.DataFrame(rows), "p.csv"))
    assert "score of the predicted label" in text
    assert "score" not in proposed(text)
    assert metrics(text, "accuracy")["value"].item() == 0.75
    assert proposed(init(None, saved(pl.DataFrame(rows).drop("prediction_label"), "p.csv")))["score"] == "CHOOSE"


@pytest.mark.parametrize(
    ("content", "key", "line"),
    [
        ("weekend,demand,prediction\n0,10,11.5\n1,30,28.5\n0,12,12.5\n", "truth", "one of: weekend, demand"),
        ("sex,kind,pred\nf,cat,cat\nm,dog,cat\nf,cow,cow\n", "truth", "kind"),
        ("y,age,bmi\n0,41,22.5\n1,63,31.5\n0,37,24.5\n", "score", "one or more of: age, bmi"),
        ("y,size,rooms\n10.5,41,2\n22.5,63,3\n9.5,37,1\n", "prediction", "one or more of: size, rooms"),
        ('"","s","y",""\n"1",0.2,0,5\n"2",0.9,1,6\n', "truth", "y  # 2 classes"),
        ("y,p_a,p_b,p_value\na,.8,.2,.9\nb,.3,.7,.9\n", "classes", "[a, b]"),
        ("y,pred\n1,1.5\n2,2.5\n5,3.5\n", "metrics", "mae"),
        ("y,s\n0,0.1\n1,0.2\nNA,0.3\n", "missing", "{truth: drop}"),
    ],
)
def test_a_role_is_filled_only_where_it_is_evident(init, content, key, line):
    (found,) = (text for text in init(content).splitlines() if text.startswith(f"{key}:"))
    assert line in found


@pytest.mark.parametrize(
    ("content", "key", "cause"),
    [
        ("y,pred\n0,No\n1,Yes\n", "classes", "coded differently"),
        ("y,pred\n0,0\n1,1\n2,2\n-100,1\n", "classes", "a mark for no label"),
        ("y,pred\nGood,Good\nPoor,Poor\npoor,Good\n", "truth", "differ only in spelling"),
    ],
)
def test_what_a_run_would_refuse_is_left_to_choose(init, content, key, cause):
    (found,) = (text for text in init(content).splitlines() if text.startswith(f"{key}:"))
    assert found.startswith(f"{key}: CHOOSE")
    assert cause in found
