import json
import random
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
import yaml
from oracle import FOUR

import rocframe as rf
from rocframe._spec.models import Output, Spec
from rocframe._spec.schema import json_schema

HEAD = "version: 1\ninputs: [p.csv]\ntruth: y\nscore: s\n"
SPECS = sorted((Path(__file__).parents[2] / "specs").glob("*.yaml"))


@pytest.fixture(autouse=True)
def predictions(here):
    FOUR.with_columns(t="s", g=1).write_csv("p.csv")


def saved(text):
    Path("s.yaml").write_bytes(text.encode("utf-8", "replace"))
    return "s.yaml"


def test_all_errors_come_at_once():
    text = HEAD + (
        "metrics: [auc, acuracy]\nwieght: w\nlevel: high\noutputs:\n  - {show: rok, path: "
        "a.csv}\n  - {show: roc, path: a.csv, markers: true}\n"
    )
    with pytest.raises(rf.SpecError) as caught:
        rf.load_spec(saved(text))
    assert str(caught.value).splitlines() == [
        "s.yaml:5:16: unknown metric 'acuracy'; did you mean 'accuracy'?",
        "s.yaml:6:1: unknown key 'wieght'; did you mean 'weight'?",
        "s.yaml:7:8: `level` takes a number, not 'high'",
        "s.yaml:9:12: unknown show 'rok'; did you mean 'roc'?",
        "s.yaml:10:30: `markers` does not apply to roc as .csv",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + "truth: z", "5:1: the key 'truth' is given twice"),
        (HEAD + "by: &a [g]", "aliases"),
        (HEAD + "by: !!python/object:os.system x", "tags"),
        (HEAD + "? [a]\n: b", "plain text"),
        (HEAD.replace("[p.csv]", "\n  - path: *.tst"), "3:.*quote a path that starts with"),
        (HEAD.replace("score: s", "score: {class}"), "4:8: quote text that starts with a brace"),
        (HEAD.replace("p.csv", "runs/{site}.csv"), "2:.*quote text that holds"),
        (HEAD + "title: #ff0000", "quote text that starts with #"),
        (HEAD + 'title: "\\theta"', "single quotes"),
        (HEAD + 'title: "C:\\data"', "single quotes"),
        (HEAD + "by:\n\t- g", "not tabs"),
        (HEAD + "---\n" + HEAD, "one YAML document"),
        (HEAD.replace("1", "2"), "1:10: this rocframe reads `version: 1`"),
        (HEAD.replace("truth: y\n", ""), "`truth` is required"),
        ("", "one YAML document"),
        (HEAD + "by: " + "[" * 5000, "nests at most"),
        (HEAD + "#" * 300_000, "at most 256,000 bytes"),
        (HEAD + "encoding: latin-1", "belongs in `inputs`"),
        (HEAD + "seed: 3", "5:1: `seed` applies to nothing"),
        (HEAD + "threshold: 3\nmetrics: auc", "5:1: `threshold` applies to nothing"),
        (HEAD + "weight: s\nci: delong", "6:5: 'delong' is not valid with `weight`"),
        (HEAD + "outputs: [{show: pr, path: a.png, log_fpr: true}]", "`log_fpr` does not apply"),
        (HEAD + "outputs: [{show: roc, path: a.png, xlim: [1, 0]}]", "5:42: `xlim` takes two rising"),
        (HEAD + "outputs: [{show: compare, path: a.png}]", "5:33: compare is written as .csv"),
        (HEAD + "outputs: [{show: metrics, path: ./P.csv}]", "would overwrite an input"),
        (
            HEAD + "outputs: [{show: metrics, path: a.csv}, {show: roc, path: x/../a.csv}]",
            "overwrite another output",
        ),
        (HEAD + "require: [{metric: auc}]", "needs `min`"),
        (HEAD + "require: [{metric: auc, min: 85}]", "never at 85"),
        (HEAD + "metrics: [tpr, auroc]", "did you mean 'recall'.*\n.*did you mean 'auc'"),
        (HEAD + "outputs: [{show: pr, path: a.csv, bins: 3}]", "5:41: `bins` does not apply to a pr curve"),
        (HEAD + "outputs: [{show: confusion, path: a.csv, folds: g}]", "5:49: `folds` does not apply to confusion"),
        (HEAD + "outputs: [{show: metrics, path: a.csv, metric: auc}]", "`metric` does not apply to metrics"),
        (HEAD + "outputs: [{show: metrics, path: a.csv, rules: f1}]", "`rules` does not apply to metrics"),
        (HEAD + "outputs: [{show: report, path: a.html, by: g}]", "`by` does not apply to report"),
        (HEAD + "metrics: f1\nci: delong\noutputs: [{show: roc, path: a.tex}]", "6:5: `ci` 'delong' is not for f1"),
        (HEAD + "by: g\nrank: {}", "6:7: ranks need several"),
        (HEAD + "require: [{metric: auc, min: 0, bound: lower}]", "set `ci`"),
        (HEAD + "require: [{metric: auc, min: 0, where: {site: a}}]", "no column 'site'"),
    ],
)
def test_refused(text, message):
    with pytest.raises(rf.SpecError, match=message):
        rf.apply(saved(text))


def test_scalars_stay_text_until_a_field_decides():
    text = "\ufeff" + (
        HEAD + "\nclasses: [no, 010, 1.10, yes]\npositive: no\noutputs: [{show: roc, path: a.tex, markers: yes}]"
    ).replace("\n", "\r\n")
    spec = rf.load_spec(saved(text))
    assert (spec.classes, spec.positive, spec.outputs[0].markers) == (
        ["no", "010", "1.10", "yes"],
        "no",
        True,
    )


def test_damaged_text_gives_what_yaml_reads_or_our_error():
    rng, loaded, refused = random.Random(0), 0, 0
    for _ in range(200):
        at = rng.randrange(HEAD.index("truth"), len(HEAD) + 1) if rng.random() < 0.5 else len(HEAD) - 1
        text = HEAD[:at] + "".join(rng.choices("[]{}:,-&*!|>'\"#%\\\n \ta1?", k=rng.randint(1, 2))) + HEAD[at:]
        try:
            spec = rf.load_spec(saved(text))
        except rf.SpecError:
            refused += 1
            continue
        loaded += 1
        plain = yaml.load(text, yaml.BaseLoader)
        assert (spec.truth, spec.score) == (plain["truth"], [plain["score"]]), repr(text)
    assert min(loaded, refused) >= 50


ANY = "y s g auc mae 1 0.5 true null [] {} [s,t] {s:lower} a.csv youden [0,1] predictor".split()  # noqa: SIM905
SUITED = {"by": "g", "ci": "delong", "metrics": "auc", "baselines": "zero_r", "positive": "1", "missing": "drop"}
SUITED |= {"title": "T", "thresholds": "youden", "compare": "{}", "ties": "interleave", "digits": "2"}
SHOWS = ["metrics", "roc", "pr", "compare", "thresholds", "distribution", "numbers", "residuals"]


def test_any_values_give_the_result_or_our_error():
    def flow(keys):
        return "{" + ", ".join(f"{key}: {value}" for key, value in keys.items()) + "}"

    def some_keys(model):
        if rng.random() < 0.3:
            return {rng.choice(sorted(model.model_fields)): rng.choice(ANY)}
        key = rng.choice(sorted(SUITED.keys() & model.model_fields.keys()))
        return {key: SUITED[key]}

    rng, ran, refused = random.Random(0), 0, 0
    for _ in range(80):
        output = flow(
            {"show": rng.choice(SHOWS), "path": "out.tex"} | (some_keys(Output) if rng.random() < 0.5 else {})
        )
        head = {"version": 1, "inputs": "p.csv", "truth": "y", "score": "[s, t]", "outputs": f"[{output}]"}
        try:
            table = rf.apply(saved(flow(head | some_keys(Spec))))["metrics"]
        except rf.RocframeError:
            refused += 1
            continue
        ran += 1
        assert table.filter(predictor="t", metric="auc")["value"].item() == 0.75
    assert min(ran, refused) >= 20


def test_the_shipped_schema_is_that_of_the_models(command):
    shipped = files("rocframe").joinpath("spec.schema.json").read_text()
    assert command("schema").stdout == shipped, "run `make schema`"
    jsonschema.Draft202012Validator.check_schema(json.loads(json_schema()))


@pytest.mark.parametrize("path", SPECS, ids=lambda path: path.name)
def test_the_schema_accepts_every_spec(path):
    # Editors read YAML 1.2, in which `on` is text.
    spec = json.loads(json.dumps(yaml.safe_load(path.read_text().replace(" on:", ' "on":')), default=str))
    schema = json.loads(json_schema())
    jsonschema.validate(spec, schema)
    for wrong in ({"metrics": ["acuracy"]}, {"wieght": "w"}, {"outputs": [{"show": "roc"}]}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(spec | wrong, schema)
