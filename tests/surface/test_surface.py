"""What is public stays. To record additions: ROCFRAME_RECORD=1 pytest tests/surface"""

import dataclasses
import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from oracle import binary, multiclass, regression

import rocframe as rf
import rocframe.render
from rocframe._cli import cli
from rocframe._problem.keywords import DEFAULTS
from rocframe._spec import models
from rocframe._spec.schema import json_schema

HERE = Path(__file__).parent
METHODS = [
    "curves",
    "auc",
    "metrics",
    "confusion",
    "thresholds",
    "residuals",
    "compare",
    "slices",
    "rank",
    "plot",
    "table",
]


def signatures():
    expressions = {f"expr.roc.{name}": getattr(pl.col("s").roc, name) for name in ("auc", "average_precision")}
    public = {f"{m.__name__}.{name}": getattr(m, name) for m in (rf, rocframe.render) for name in m.__all__}
    for name, thing in (public | expressions).items():
        yield name
        if inspect.isroutine(thing) or dataclasses.is_dataclass(thing):
            for i, p in enumerate(inspect.signature(thing).parameters.values()):
                default = "" if p.default is p.empty else f" = {p.default!r}"
                yield f"{name} {'keyword' if p.kind is p.KEYWORD_ONLY else i} {p.name}{default}"


def result_schemas():
    two, classes = binary(0), multiclass(0)
    ranks = rf.rank(rf.auc(two, "y", ["s", "t"], by="g"), "value", between="predictor", over="g")
    spec = {"version": 1, "inputs": "-", "truth": "y", "score": "s", "require": {"metric": "auc", "min": 0}}
    results = {
        **{kind: rf.curves(two, "y", "s", kind=kind) for kind in ("roc", "pr", "det", "gain", "calibration")},
        "mean roc": rf.curves(two, "y", "s", folds="g"),
        "roc band": rf.curves(two, "y", "s", ci="bootstrap", resamples=2),
        "auc": rf.auc(two, "y", "s", by="g"),
        "auc ovo folds ci": rf.auc(classes, "y", "p_{class}", multiclass="ovo", folds="g", ci="bootstrap", resamples=2),
        "confusion": rf.confusion(two, "y", "s"),
        "thresholds": rf.thresholds(two, "y", "s"),
        "residuals": rf.residuals(regression(0), "y", prediction="fit"),
        "compare": rf.compare(two, "y", ["s", "t"]),
        "slices": rf.slices(two, "y", "s", over="g"),
        "deciles": rf.curves(two, "y", "s", kind="gain", bins=10),
        **{kind: rf.curves(two, "y", "s", kind=kind) for kind in ("decision", "distribution")},
        "smooth calibration": rf.curves(two, "y", "s", kind="calibration", smooth=True, ci="auto"),
        "averaged roc": rf.curves(classes, "y", "p_{class}", average="macro"),
        "metrics at rules": rf.metrics(two, "y", "s", threshold="youden", ci="auto", resamples=2),
        "confusion at rules": rf.confusion(two, "y", "s", threshold="youden"),
        "thresholds ci": rf.thresholds(two, "y", "s", ci="bootstrap", resamples=2),
        "require": rf.apply(spec, two)["require"],
        **{f"rank {name}": table for name, table in vars(ranks).items()},
    }
    for name, table in results.items():
        yield from (f"result {name}: {column} {dtype}" for column, dtype in table.schema.items())


def flags():
    for name, command in cli.commands.items():
        yield from (f"rocframe {name} {flag}" for parameter in command.params for flag in ["", *parameter.opts])


def spec_language():
    def choices(node):
        if isinstance(node, dict):
            yield from node.get("enum", [node["const"]] if "const" in node else [])
        for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
            yield from choices(child)

    schema = json.loads(json_schema())
    for name, model in {"Spec": schema, **schema["$defs"]}.items():
        yield f"{name} requires {model.get('required', [])}"
        for key, field in model["properties"].items():
            yield from (f"{name}.{key} {choice}" for choice in ["", *choices(field)])


def test_the_surface_is_the_snapshot():
    now = {line.strip() for part in (signatures, result_schemas, flags, spec_language) for line in part()}
    snapshot = HERE / "snapshot.txt"
    promised = set(snapshot.read_text().splitlines())
    assert sorted(promised - now) == [], "these were public, and must stay"
    if os.environ.get("ROCFRAME_RECORD"):
        snapshot.write_text("\n".join(sorted(now)) + "\n")
    assert sorted(now - promised) == [], "record these, if they are meant to be public for good"


@pytest.mark.parametrize("name", METHODS)
def test_methods_have_their_functions_signatures(name):
    _, *parameters = inspect.signature(getattr(rf, name)).parameters.values()
    for frame in (pl.DataFrame(), pl.LazyFrame()):
        assert list(inspect.signature(getattr(frame.roc, name)).parameters.values()) == parameters


@pytest.mark.parametrize("name", METHODS[:-2])
def test_python_and_specs_have_the_same_defaults(name):
    for key, parameter in inspect.signature(getattr(rf, name)).parameters.items():
        assert parameter.default in (parameter.empty, DEFAULTS.get(key))
        assert f"    {key}: " in getattr(rf, name).__doc__


def test_nothing_else_is_public():
    assert {name for name in dir(rf) if name[0] != "_"} <= {*rf.__all__, "errors", "render"}


def test_importing_loads_only_polars():
    heavy = ["numpy", "scipy", "matplotlib", "pydantic", "yaml", "click", "rich", "distributed"]
    script = f"import sys, rocframe; print([name for name in {heavy} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


def test_stored_files_still_open(command, here):
    shutil.copytree(HERE / "frozen", here, dirs_exist_ok=True)
    # Its files are as they were, but some results have been corrected since.
    stale = command("status", "version1.yaml")
    assert (stale.exit_code, "has corrected some results" in stale.stdout, "changed" in stale.stdout) == (
        1,
        True,
        False,
    )
    stored = pl.read_csv("metrics.csv")
    assert "0.750" in rf.table(stored)
    assert "AUC 0.750" in rf.plot(pl.read_csv("roc.csv"), renderer="pgfplots")
    assert rf.apply("version1.yaml")["metrics"]["value"].to_list() == pytest.approx(stored["value"].to_list())


def test_every_key_is_in_a_frozen_spec():
    def written(node):
        if isinstance(node, models.Model):
            yield from ((type(node), key) for key in node.given())
        for child in dict(node).values() if isinstance(node, models.Model) else node if isinstance(node, list) else ():
            yield from written(child)

    found = {pair for path in (HERE / "frozen").glob("every-*.yaml") for pair in written(rf.load_spec(path))}
    sections = (models.Spec, models.Input, models.Join, models.Compare, models.Rank, models.Slices, models.Requirement)
    assert {(model, key) for model in sections for key in model.model_fields} - found == set()
    assert models.Output.model_fields.keys() - {key for _, key in found} == set()
