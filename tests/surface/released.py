"""The calls and specs whose released results are kept in frozen/released.zip.

To record them from a checkout of a release: PYTHONPATH=RELEASE/src:tests python tests/surface/released.py
"""

import io
import os
import shutil
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import polars as pl
from oracle import binary, multiclass, regression

import rocframe as rf

ROOT = Path(__file__).parents[2]
ARCHIVE = Path(__file__).parent / "frozen" / "released.zip"

TWO = binary(0, 120, 12).with_columns(
    guess=(pl.col("t") > 0.5).cast(int), fold=pl.row_index() // 6 % 4, id=pl.row_index() // 3, w=pl.col("w") / 7
)
GAPS = TWO.with_columns(pl.when(pl.row_index() % 11 > 0).then("t"))
LONG = TWO.with_row_index("row").unpivot(["s", "t"], index=["y", "row", "g", "fold"], variable_name="model")
CLASSES = multiclass(0).with_columns(fold=pl.row_index() // 9 % 3)
NUMBERS = regression(0).with_columns(other=pl.col("fit") * 0.9 + 1)

OF_SCORES = [
    *["auc", "gini", "average_precision", "ks", "eer", "partial_auc(0.2)", "partial_auc_standardized(0.2)"],
    *["recall_at_fpr(0.1)", "precision_at_recall(0.8)", "specificity_at_recall(0.8)", "brier", "log_loss", "ece"],
]
OF_LABELS = [
    *["accuracy", "macro_accuracy", "balanced_accuracy", "g_mean", "mcc", "kappa", "precision", "recall"],
    *["specificity", "npv", "f1", "fbeta(2)", "positive_likelihood_ratio", "negative_likelihood_ratio"],
]
OF_NUMBERS = ["mae", "mse", "rmse", "r2", "median_ae", "mape"]
BASELINES = ["zero_r", "random", "oracle"]
DRAWS = {"resamples": 60, "seed": 3}
RULES = ["youden", "f1", "cost(3)", "fpr(0.2)", "recall(0.8)", "precision(0.6)"]

PROBLEMS = {
    "two": (TWO, {"score": ["s", "t"]}),
    "lower": (TWO, {"score": ["s", "t"], "direction": {"t": "lower"}, "positive": 0}),
    "gaps": (GAPS, {"score": ["s", "t"], "missing": "drop"}),
    "ovr": (CLASSES, {"score": "p_{class}"}),
    "ovr_max": (CLASSES, {"score": "p_{class}", "multiclass": "ovr_max"}),
    "ovo": (CLASSES, {"score": "p_{class}", "multiclass": "ovo"}),
    "one class": (CLASSES, {"score": "p_{class}", "positive": "b", "classes": ["c", "b", "a"]}),
}
DESIGNS = {"plain": {}, "groups": {"by": "g"}, "weights": {"by": "g", "weight": "w"}}


def _of_problems():
    for name, (frame, problem) in PROBLEMS.items():
        metrics = (OF_SCORES[:-3] if name == "lower" else OF_SCORES) + OF_LABELS
        for design, more in DESIGNS.items():
            at, keywords = f"{name} {design}", {"data": frame, "truth": "y", **problem, **more}
            yield f"metrics {at}", partial(rf.metrics, **keywords, metrics=metrics, baselines=BASELINES)
            yield f"thresholds {at}", partial(rf.thresholds, **keywords, rules=RULES)
            yield f"confusion {at}", partial(rf.confusion, **keywords)
            yield f"roc {at}", partial(rf.curves, **keywords)
        keywords = {"data": frame, "truth": "y", **problem}
        yield f"usual {name}", partial(rf.metrics, **keywords)
        yield f"folds {name}", partial(rf.metrics, **keywords, metrics=["auc", "f1"], folds="fold", by="g")
        yield f"mean roc {name}", partial(rf.curves, **keywords, folds="fold")
        yield f"bootstrap {name}", partial(rf.auc, **keywords, by="g", weight="w", ci="bootstrap", **DRAWS)
        for ci in ("delong", "delong_logit"):
            yield f"{ci} {name}", partial(rf.metrics, **keywords, metrics=["auc", "gini", "ks"], ci=ci, level=0.9)
        for kind in ("pr", "det", "gain"):
            yield f"{kind} {name}", partial(rf.curves, **keywords, kind=kind, points="critical")


def _of_options():
    two = {"data": TWO, "truth": "y", "score": ["s", "t"]}
    classes = {"data": CLASSES, "truth": "y", "score": "p_{class}"}
    numbers = {"data": NUMBERS, "truth": "y", "prediction": ["fit", "other"]}
    for ties in ("interleave", "optimistic", "pessimistic"):
        yield f"auc {ties}", partial(rf.auc, **two, ties=ties)
        yield f"roc {ties}", partial(rf.curves, **two, ties=ties, by="g")
    yield "hull", partial(rf.curves, **two, points="hull", by="g")
    yield "band", partial(rf.curves, **two, ci="bootstrap", **DRAWS)
    yield "clusters", partial(rf.auc, **two, ci="bootstrap", cluster="id", **DRAWS)
    yield "calibration", partial(rf.curves, **two, kind="calibration", bins=4, weight="w")
    yield "calibration of classes", partial(rf.curves, **classes, kind="calibration")
    yield "averages", partial(rf.metrics, **classes, metrics=["auc", "f1"], average=["micro", "weighted", "macro"])
    yield "cut-offs", partial(rf.metrics, **two, threshold={"s": 0.3, "t": 0.6})
    yield "scores and labels", partial(rf.metrics, **two, prediction="guess")
    yield "labels", partial(rf.metrics, CLASSES, "y", prediction="guess", baselines=BASELINES)
    yield "labels of two", partial(rf.metrics, TWO, "y", prediction="guess", positive=1)
    yield "confusion of labels", partial(rf.confusion, CLASSES, "y", prediction="guess", by="g")
    yield "regression", partial(rf.metrics, **numbers, metrics=OF_NUMBERS, by="g", weight="w", baselines=BASELINES)
    yield "usual regression", partial(rf.metrics, **numbers)
    yield "residuals", partial(rf.residuals, **numbers, by="g")
    yield "expression", lambda: TWO.group_by("g").agg(pl.col("s").roc.auc("y", weight="w")).sort("g")


def _of_tests():
    wide = {"data": TWO, "truth": "y", "score": ["s", "t"]}
    long = {"data": LONG, "truth": "y", "score": "value", "between": "model"}
    for name, sides in {"wide": wide, "paired": long | {"pair_on": "row"}, "unpaired": long}.items():
        yield f"delong {name}", partial(rf.compare, **sides, by="g", adjust="bh")
        yield f"gini {name}", partial(rf.compare, **sides, metric="gini", reference="t")
        yield f"joint {name}", partial(rf.compare, **sides, method="delong_joint")
        yield f"bootstrap test {name}", partial(rf.compare, **sides, method="bootstrap", **DRAWS)
        yield f"corrected_t {name}", partial(rf.compare, **sides, method="corrected_t", folds="fold", metric="brier")
    yield "mcnemar", partial(rf.compare, **wide, method="mcnemar", threshold=0.4)
    areas = partial(rf.auc, TWO, "y", ["s", "t", "w"], by="fold")
    for part in ("ranks", "overall", "pairs"):
        yield part, lambda part=part: vars(rf.rank(areas(), "value", between="predictor", over="fold"))[part]


CALLS = dict([*_of_problems(), *_of_options(), *_of_tests()])


def lay_out(folder):
    """The specs' data, where the specs look for them."""
    shutil.copytree(ROOT / "examples" / "data", folder / "examples" / "data")
    (folder / "specs").mkdir()


def _parquet(table):
    file = io.BytesIO()
    table.write_parquet(file, compression="uncompressed", statistics=False)
    return file.getvalue()


def _record(archive):
    for name, call in CALLS.items():
        archive.writestr(f"calls/{name}.parquet", _parquet(call()))
    for spec in sorted((ROOT / "specs").glob("*.yaml")):
        copy, text = Path("specs") / spec.name, spec.read_text()
        copy.write_text(text if "\nmanifest:" in text else f"{text}manifest: out/{spec.stem}/manifest.json\n")
        for name, table in rf.apply(copy).items():
            archive.writestr(f"results/{spec.stem}/{name}.parquet", _parquet(table))
        archive.write(copy)
        archive.write(f"specs/out/{spec.stem}/manifest.json")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as zipped:
        os.chdir(scratch)
        lay_out(Path(scratch))
        _record(zipped)
