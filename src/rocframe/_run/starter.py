"""`rocframe init`: a first spec for a file, from its first rows."""

import os
import re
from dataclasses import replace
from pathlib import Path

import polars as pl
import yaml

from rocframe._core.labels import ABSENT, naturally_sorted
from rocframe._core.options import listing
from rocframe._core.problem import SELF_EVIDENT
from rocframe._readers import inputs, keel, stacking
from rocframe._readers.formats import FORMATS
from rocframe._readers.header import Needs
from rocframe._readers.spelling import label_spelling, tidied
from rocframe._spec.document import CHOOSE
from rocframe.render._text import printable

_TRUTH = r"truth|true.*|y|y_?true|y_?test|labels?|target|outcome|obs(erved)?|actual|class|gold|ground_?truth"
_PREDICTION = r"pred(ict(ed|ions?))?(_?(class|label|value))?|y_?(pred|hat)|\.pred(_class)?|fit(ted)?"
_BOOKKEEPING = (
    r".*\bid|.*_id|index|idx|row(names)?|unnamed.*|__index.*|"
    r"fold|resample|split|seed|run|rep(eat)?|(sample_)?weights?|w"
)
_SCORE = r".*(score|prob|pred|logit|risk).*|p|s|p_.*"
_FOLDS = r"fold|resample"
_MOST_CLASSES = 50


def _quoted(value: object) -> str:
    """As one line of YAML that reads back as this text."""
    return yaml.safe_dump([value], default_flow_style=True, allow_unicode=True, width=10**6).strip()[1:-1]


def _line(key: str, value: object, comment: str = "") -> str:
    return f"{key}: {_quoted(value)}" + (f"  # {printable(comment)}" if comment else "")


def _choice(key: str, what: str, among: list[str]) -> str:
    return f"{key}: {CHOOSE}  # {printable(f'{what}, one of: {listing(among)}')}"


def _named(names: list[str], pattern: str) -> list[str]:
    return [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]


def _as_numbers(column: pl.Series) -> pl.Series | None:
    texts = tidied(column)
    texts = texts.filter(~texts.str.to_lowercase().is_in(ABSENT)).drop_nulls()
    numbers = texts.str.replace(",", ".").cast(pl.Float64, strict=False)
    return None if numbers.has_nulls() or numbers.is_empty() else numbers


def _problem(rows: pl.DataFrame) -> tuple[list[str], str]:
    """The lines that describe the problem, and the figure that suits it."""
    numbers = {name: values for name in rows.columns if (values := _as_numbers(rows[name])) is not None}
    predictions = _named(rows.columns, _PREDICTION)
    free = [name for name in rows.columns if name not in _named(rows.columns, _BOOKKEEPING)]
    truths = _named(free, _TRUTH) or [name for name in free if name not in predictions and rows[name].n_unique() == 2]
    if not truths and len(free) == 2 and len(predictions) == 1:
        truths = [name for name in free if name not in predictions]
    if len(truths) != 1:
        choices = [
            _choice("truth", "the column of true labels", rows.columns),
            _choice("score", "the column of scores", list(numbers)),
        ]
        return [*choices, "# positive:   # needed unless the labels are 0/1, -1/1 or true/false"], "roc"

    truth = truths[0]
    lines = [_line("truth", truth)]
    labels = naturally_sorted(label_spelling(rows[truth].unique(), [], ["?"]).cast(pl.String).drop_nulls().unique())
    candidates = [name for name in free if name in numbers and name != truth]
    if truth in numbers and len(labels) > 2 and ((numbers[truth] % 1 != 0).any() or len(labels) > _MOST_CLASSES):
        fitted = predictions or candidates
        lines.append(
            _line("prediction", fitted) if fitted else _choice("prediction", "the predicted values", rows.columns)
        )
        return [*lines, "metrics: [mae, rmse, r2]"], "residuals"
    hard = [name for name in predictions if name not in numbers or set(numbers[name]) <= set(numbers.get(truth, []))]
    patterns = [name.removesuffix(labels[0]) + "{class}" for name in candidates if labels and name.endswith(labels[0])]
    pattern = next((p for p in patterns if all(p.replace("{class}", label) in candidates for label in labels)), None)
    scores = [name for name in candidates if name not in hard]
    scores = _named(scores, _SCORE) or scores
    if pattern and len(labels) > 1:
        lines.append(_line("score", pattern, "a column for each class"))
        lines += [_line("classes", labels)] * (pattern == "{class}")
    elif scores and (len(labels) <= 2 or not hard):
        lines.append(_line("score", scores, "higher is more positive; else set `direction: lower`"))
        if len(labels) > 2:
            lines.append(_line("classes", labels))
        if not any(set(labels) <= pair for pair in SELF_EVIDENT):
            lines.append(_choice("positive", "the class that a high score stands for", labels))
    elif not hard:
        lines.append(_choice("score", "the column of scores", rows.columns))
    if hard:
        lines.append(_line("prediction", hard))
    if any(_as_numbers(rows[name]).len() < rows.height for name in scores if name in numbers):  # type: ignore[union-attr]
        lines.append("missing: drop  # some scores are missing; without this line, that is an error")
    lines += [
        f"# {_line('folds', name)}  # average over folds instead of pooling them"
        for name in _named(rows.columns, _FOLDS)[:1]
    ]
    return lines, "roc" if any(line.startswith("score") for line in lines) else "confusion"


def starter_spec(path: str, encoding: str | None = None) -> str:
    found = inputs.find(path, Path(), encoding=encoding)[0]
    if found.format.name == "csv":
        with found.stored.text() as file:
            if keel.looks_like_keel(file.read(4096)):
                found = replace(found, format=FORMATS["keel"])
    entry = {"path": Path(os.path.normpath(path)).as_posix()} | ({"encoding": encoding} if encoding else {})
    problem: list[str] = []
    if found.format.names_roles:
        needs = inputs.keel_needs(found)
        entry["format"] = "keel"
        figure = "roc" if needs.pattern else "residuals" if needs.numbers else "confusion"
    else:
        part = found.open(Needs())
        # All rows, since the first ones of a sorted file show only one class.
        problem, figure = _problem(stacking.read([part])[0] if found.stored.size < 50_000_000 else part.opened.preview)
    unfinished = any(f": {CHOOSE}  #" in line for line in problem)
    lines = [
        f"# Replace each {CHOOSE}, then save this" if unfinished else "# Save this",
        "version: 1",
        "inputs:",
        f"  - {_quoted(entry)}",
        *problem,
        "# by: [site]  # evaluate groups separately",
        "# ci: bootstrap  # add confidence intervals",
        "baselines: [zero_r]",
        "outputs:",
        "  - {show: metrics, path: out/metrics.csv}",
        f"  - {{show: {figure}, path: out/{figure}.png}}",
        "  - {show: report, path: out/report.html}",
    ]
    lines[0] += " in this folder as spec.yaml, and run: rocframe apply spec.yaml"
    return "\n".join(lines) + "\n"
