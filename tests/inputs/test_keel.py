import random
import re
from pathlib import Path

import polars as pl
import pytest
import yaml

import rocframe as rf

PROBABILITIES = "True-Class a b \na\t0.9 \t0.1\nb 1.0E-1\t0.9\t\nb 0.6 0.4\na 0.5 0.5\n"
RESULTS = (
    "@relation r\n@attribute x real [0, 1]\n@attribute class{a, b,c}\n@attribute z "
    "real\n@outputs class\n@data\na a\nb ?\nb b\na Unclassified\n"
)
CONFIG = (
    'algorithm = ROC\ninputData = "my data\\p.tst" "my data/q.tst"\n\noutputData = '
    '"roc.tex"  \nall-points = TRUE\ndisplay-markers = True'
)

pytestmark = pytest.mark.usefixtures("here")


def saved(text, name="p.tst"):
    Path(name).parent.mkdir(exist_ok=True, parents=True)
    Path(name).write_bytes(text.encode())
    return name


def spec(path, **keys):
    return {"version": 1, "inputs": [{"path": path, "format": "keel"}], **keys}


@pytest.mark.parametrize(
    "text",
    [
        PROBABILITIES,
        "\ufeff" + PROBABILITIES.lower().replace("\n", "\r\n\r\n"),
        PROBABILITIES.replace(".", ","),
    ],
)
def test_probabilities(text):
    rows = rf.scan_keel(saved(text)).collect()
    assert rows.to_dict(as_series=False) == {
        "truth": list("abba"),
        "p_a": [0.9, 0.1, 0.6, 0.5],
        "p_b": [0.1, 0.9, 0.4, 0.5],
    }


def test_results():
    table = rf.apply(spec(saved(RESULTS), metrics=["recall", "accuracy"]))["metrics"]
    assert table["value"].to_list() == [0.5, 0.5, None, 0.5, 0.5]
    numbers = rf.apply(spec(saved("@relation r\n@attribute y real\n@data\n1 2\n3.0 3\n")))["metrics"]
    assert numbers.select("metric", "value").row(0) == ("mae", 0.5)


def test_runs_are_paired_by_fold_and_line():
    for model, text in {"knn": RESULTS, "tree": "% other header\n" + RESULTS.replace("b ?", "b b")}.items():
        for fold in (1, 2):
            saved(text, f"{model}/result{fold}.tst")
    compare = {"method": "mcnemar", "between": "model", "pair_on": ["fold", "line"]}
    table = rf.apply(spec("{model}/result{fold}.tst", compare=compare))["compare"]
    assert table.select("difference", "p_value", "n").row(0) == (-0.25, 0.5, 8)
    assert rf.scan_keel("{model}/result1.tst", line=True).collect().select(pl.col("line").max(), "model").row(-1) == (
        4,
        "tree",
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PROBABILITIES + "a 0.5", "p.tst:6: 2 fields"),
        (PROBABILITIES + "c 0.5 0.5", "p.tst:6: 'c' is not among"),
        (PROBABILITIES + "a x 0.5", "p.tst:6: 'x' in column 'p_a'"),
        ("True-Class a b\n", "no rows"),
        ("True-Class a a\na 1 0", "twice"),
        ("@relation r\n", "no @data"),
    ],
)
def test_refused(text, message):
    with pytest.raises(rf.DataError, match=message):
        rf.scan_keel(saved(text)).collect()


def test_class_lists_must_agree():
    swapped = rf.scan_keel([saved(PROBABILITIES), saved("True-Class b a\na 0.2 0.8", "q.tst")]).collect()
    assert swapped.row(-1) == ("a", 0.8, 0.2)
    with pytest.raises(rf.DataError, match=r"q.tst: its classes are a, c, but p.tst has a, b"):
        rf.scan_keel(["p.tst", saved("True-Class a c\na 1 0", "q.tst")])


WORDS = "True-Class a b 0.5 ? @relation @attribute @outputs @data { } , * %".split()  # noqa: SIM905
SIGNS = ["\n", "\n\n", " ", "\t", "\r\n", "\0", "\nb 0.2 0.8\n", "\nb b\n"]


@pytest.mark.parametrize("text", [PROBABILITIES, RESULTS])
def test_a_damaged_file_gives_all_its_rows_or_our_error(text):
    rng, read, refused = random.Random(0), 0, 0
    for _ in range(80):
        at = rng.choice([found.start() for found in re.finditer(r"\s", text)])
        damaged = text[:at] + rng.choice(WORDS + 2 * SIGNS) + text[at:]
        try:
            table = rf.apply(spec(saved(damaged)))["metrics"]
        except rf.RocframeError:
            refused += 1
            continue
        read += 1
        lines = [line.strip() for line in damaged.rpartition("@data")[2].splitlines()[1:]]
        assert table["n"][0] == sum(line[:1] not in "%" for line in lines), repr(damaged)
    assert min(read, refused) >= 20


@pytest.mark.parametrize("folder", [".", "study"])
def test_configuration(command, folder):
    for name in "pq":
        saved(PROBABILITIES, f"{folder}/my data/{name}.tst")
    config = saved("\ufeff" + CONFIG.replace("\n", "\r\n"), f"{folder}/config.txt")
    assert "0.7500  8" in command("keel", config).stdout
    document = Path("roc.tex").read_text()
    assert document.count("addlegendentry") == 1
    assert "only marks" in document
    Path("roc.tex").unlink()
    rf.apply(saved(command("keel", config, "--to-spec").stdout, "spec.yaml"))
    assert Path("roc.tex").read_text() == document
    plain = command("keel", saved(CONFIG.replace("TRUE", "false").replace("True", "False"), config), "--to-spec")
    assert yaml.safe_load(plain.stdout)["outputs"][0].items() >= {"points": "critical", "markers": False}.items()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CONFIG.replace("all-points", "allpoints"),
            "c.txt:5: unknown key 'allpoints'; did you mean 'all-points'",
        ),
        (CONFIG.replace("TRUE", "yes"), "c.txt:5: `all-points` takes true or false"),
        ("name = x", "`inputData` needs a path"),
        (CONFIG.replace("q.tst", "r.tst"), "r.tst: no such file"),
    ],
)
def test_bad_configurations(command, text, message):
    for name in "pq":
        saved(PROBABILITIES, f"my data/{name}.tst")
    result = command("keel", saved(text, "c.txt"))
    assert result.exit_code == 2
    assert message in result.stderr
