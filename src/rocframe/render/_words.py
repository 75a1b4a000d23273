"""The parts of a result in words."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from rocframe._problem.cut_off import called_positive
from rocframe._problem.keywords import LEVEL
from rocframe._problem.options import counted, series
from rocframe._problem.problem import SELF_EVIDENT
from rocframe._problem.result import Result, is_chosen
from rocframe.render._notation import Notation
from rocframe.render._text import amount, shown

Row = dict[str, Any]
TESTED = ("Test positive", "Test negative")
_MOST_SLICES, _MOST_FLAGGED = 10, 40
"""The most slices, and the most flagged slices, that are shown for each model and group."""

WORTH = "Worth in labels"


def naming(result: Result, row: Row, columns: list[str]) -> str:
    """Name a row's group, predictor or class in a few words. A bare number gets its column's name before it."""
    parts: list[str] = []
    for column in columns:
        text = shown(row[column])
        if column == "negative":
            text = f"{parts.pop() if parts else ''} vs {text}".strip()
        elif column not in ("predictor", "cut_off") and (
            not any(map(str.isalpha, text)) or text in ("true", "false", "(none)")
        ):
            text = f"{'class' if column == 'positive' else shown(result.heading(column))} {text}"
        parts.append(text)
    return ", ".join(parts)


def model_of(result: Result, row: Row, has_several_predictors: bool) -> str:
    """Name a row's model. `has_several_predictors` says whether there are competing columns."""
    model = result.baselines.get(row["predictor"], shown(row["predictor"]))
    if not result.between:
        return model
    side = shown(row[result.between])
    return f"{model} ({side})" if has_several_predictors or row["predictor"] in result.baselines else side


def in_a_sentence(title: str) -> str:
    """Give a metric's title as it stands within a sentence: "recall", but "AUC" and "Brier score"."""
    word = re.split(r"[ -]", title)[0]
    is_plain = word.istitle() and word.isalpha() and len(word) > 1 and word not in ("Brier", "Gini", "Hamming")
    return title[0].lower() + title[1:] if is_plain else title


def as_test_results(result: Result) -> Result:
    """Reword a score's two-class confusion matrix so that its predictions are test results, with positives first."""
    classes = result.rows["truth"].unique().to_list()
    positive = result.fact("positive") if result.clinical or "cut_off" in result.rows.columns else None
    if positive is None and result.clinical and {*map(shown, classes)} in SELF_EVIDENT:
        positive = next((label for label in classes if shown(label) in ("1", "true")), None)
    if len(classes) != 2 or positive not in classes or not set(result.rows["prediction"]) <= set(classes):
        return result
    truth, called = pl.col("truth") == positive, pl.col("prediction") == positive
    matrix = pl.col("index").min().over(matrix_keys(result))
    rows = result.rows.with_row_index().sort(matrix, ~truth, ~called).drop("index")
    return replace(
        result, rows=rows.with_columns(prediction=pl.when(called).then(pl.lit(TESTED[0])).otherwise(pl.lit(TESTED[1])))
    )


def matrix_keys(result: Result) -> list[str]:
    """Return the columns that tell one confusion matrix from another."""
    rows, groups = result.rows, list(result.groups)
    is_per_label = "positive" in rows.columns and rows.n_unique([*groups, "positive"]) > rows.n_unique(
        groups or pl.lit(0)
    )
    names = ("predictor", *(["positive"] if is_per_label else []), "rule", "cut_off")
    return [*groups, *(name for name in names if name in rows.columns)]


def control(ranks: Result) -> str | None:
    """Return the one model that the others were tested against, or None if all pairs were tested."""
    pairs = ranks.more["pairs"]
    return str(pairs["reference"][0]) if pairs.height == ranks.rows.height - 1 > 1 else None


def with_rules(rows: pl.DataFrame) -> pl.DataFrame:
    """Append the rule to each `cut_off` that a rule chose, for a display in which rules have no column."""
    if "rule" not in rows.columns:
        return rows
    return rows.with_columns(
        cut_off=pl.when(is_chosen()).then(pl.format("{} ({})", "cut_off", "rule")).otherwise("cut_off")
    )


def notes_on_cut_offs(result: Result, marked: bool = False) -> list[str]:
    """Write what a reader must know about a result's cut-offs, and then about its rows, parts and labels.

    `marked` says that each value whose cut-off was chosen on the scored rows has a note of its own already.
    """
    rows, sentences = result.rows, []
    if "cut_off" in rows.columns and not result.lists_cut_offs and (cut_offs := _cut_offs_by_score(rows)):
        sentences.append(f"A row is called positive at {called_positive(cut_offs)}.")
    if chosen_on := result.fact("chosen_on"):
        use = "choose the cut-offs, and " if result.uses_cut_offs else ""
        sentences.append(f"The rows where {shown(result.condition(chosen_on))} {use}are not scored.")
    elif "chosen_on" in rows.columns and result.uses_cut_offs and not marked:
        sentences.append("Rules chose their cut-offs on these rows, which flatters them.")
    if result.where:
        sentences.append(f"Only the rows where {shown(result.condition(result.where))} are counted.")
    sentences += ["Folds are pooled."] if result.pools_folds else []
    return [*sentences, *notes_on_parts(result), *_notes_on_labels(result)]


def notes_on_parts(result: Result) -> list[str]:
    """Say which parts are combined, and which are pooled."""
    sentences = [f"The rows of every {shown(result.names.get(name, name))} are pooled." for name in result.pools]
    if combined := result.fact("combined"):
        steps = (step.rpartition(" by ") for step in combined.split(", and then over "))
        words = ", and then over ".join(f"{result.names.get(column, column)} by {rule}" for column, _, rule in steps)
        count = result.fact("parts")
        sentences.insert(0, f"Combined over {shown(words)}" + (f" ({counted(count, 'part')})." if count else "."))
    return sentences


def heterogeneity(row: Row, notation: Notation) -> dict[str, str]:
    """Write the prediction interval and I² that a meta-analysis adds to a value, by their headings."""
    if row.get("prediction_lower") is None:
        return {}
    return {
        "Prediction interval": notation.ends(row["prediction_lower"], row["prediction_upper"]),
        "I²": f"{row['i2']:.0%}",
    }


def beside_value(row: Row, notation: Notation) -> dict[str, str]:
    """Write the numbers that a meta-analysis or a proxy adds to a value, by their headings."""
    worth = {} if row.get("worth") is None else {WORTH: amount(round(row["worth"], 0))}
    return heterogeneity(row, notation) | worth


def _notes_on_labels(result: Result) -> list[str]:
    sentences = []
    if proxy := result.fact("proxy"):
        sentences.append(f"Estimated from the true labels, with {shown(result.heading(proxy))} as their proxy.")
    if policy := result.fact("abstentions"):
        sentences.append(f"Rows without an answer {'are left out' if policy == 'exclude' else 'count as wrong'}.")
    return sentences


def _cut_offs_by_score(rows: pl.DataFrame) -> list[tuple[str, str]]:
    """Pair each score with its cut-off. One that a rule chose differs between groups, so it is named by its rule."""
    pairs = []
    for side, prefix in (("predictor", ""), ("reference", "reference_")):
        if (name := f"{prefix}cut_off") in rows.columns:
            text = pl.col(name)
            if (rule := f"{prefix}rule") in rows.columns:
                by_rule = pl.format("{} the cut-off by {}", text.str.head(1), rule)
                text = pl.when(~is_chosen(rule, name)).then(text).when(text != "none").then(by_rule)
            score = pl.col("score" if "score" in rows.columns else "predictor" if "between" in rows.columns else side)
            pairs += rows.select(score.cast(pl.String), text=text).drop_nulls().unique(maintain_order=True).rows()
    return pairs


def alpha_of(result: Result) -> float:
    """Return the adjusted p below which a test is marked. Files of version 1 hold no level, and get the default."""
    return 1 - float(result.fact("level") or LEVEL)


def spread_notes(result: Result, marks: str) -> list[str]:
    """Say what the whiskers or bands of a figure of metrics are, and why any value is undefined."""
    rows, notes = result.rows, [f"{marks} are {result.confidence}."] if result.confidence else []
    if "sd" in rows.columns and "lower" not in rows.columns:
        notes = [f"{marks} are ± one standard deviation over folds."]
    if reasons := rows.filter(pl.col("value").is_null())["note"].drop_nulls().unique(maintain_order=True).to_list():
        lead = "A line has a gap where its value is undefined" if marks == "Bands" else "n/a"
        notes.append(f"{lead}: {'; '.join(reasons[:4])}.")
    return [*notes, *notes_on_cut_offs(result)]


def ratings_in(row: Row) -> list[str]:
    """Return the names of a rated score's values, from the lowest up."""
    return row["ratings"].split(" < ") if row.get("ratings") else []


def weakest_slices(result: Result, mark: str) -> tuple[Result, list[str]]:
    """Pick the slices worth showing, with `flagged` for the significant ones, and write remarks on the choice."""
    rows, p = result.rows, pl.col("p_adjusted")
    alpha = alpha_of(result)
    tested = rows.filter(p.is_not_null()).with_columns(flagged=p < alpha)
    place = pl.int_range(pl.len()).over(*result.groups, "predictor")
    kept = tested.filter(place < pl.when("flagged").then(_MOST_FLAGGED).otherwise(_MOST_SLICES))
    one_sided = all(isinstance(better, str) for better in result.better.values())
    found = "are worse than" if one_sided else "differ from"
    remarks = [f"Slices {mark} {found} the other rows, at an adjusted p below {alpha:.3g}."]
    if not tested["flagged"].any():
        remarks = [f"No slice is shown to {'be worse than' if one_sided else 'differ from'} the other rows."]
    counts = {
        "with a larger p": tested.height - kept.height,
        "too small to test": (small := rows.filter(~pl.col("tested")).height),
        "with no defined test": rows.height - tested.height - small,
    }
    if left := [f"{counted(count, 'slice')} {why}" for why, count in counts.items() if count]:
        remarks.append(f"Not shown: {series(left)}.")
    return replace(result, rows=kept), remarks


def is_failure(outcome: Result) -> pl.Expr:
    """Tell whether each check fails the run. A check of severity "warn" never does."""
    is_binding = pl.col("severity") == "fail" if "severity" in outcome.rows.columns else pl.lit(True)
    return (~pl.col("passed") & is_binding).fill_null(False)


def unchecked(outcome: Result) -> str:
    """Write the ending that every form of the verdict has, such as "; 8 more skipped as undefined"."""
    skipped = outcome.rows.filter(pl.col("passed").is_null())
    warned = outcome.rows.filter(~pl.col("passed"), ~is_failure(outcome)).height
    why = "undefined or too small" if skipped["value"].count() else "undefined"
    texts = [f"{warned:,} not met, with only a warning" if warned else ""]
    texts += [f"{skipped.height:,} more skipped as {why}" if skipped.height else ""]
    return "".join(f"; {text}" for text in texts if text)


def verdict(outcome: Result) -> str:
    """Write the verdict on the checks, such as "Passed: 27 checks; 8 more skipped as undefined"."""
    passed, failed = outcome.rows["passed"], outcome.rows.filter(is_failure(outcome)).height
    if not (failed or unchecked(outcome)):
        return f"Passed: all {counted(len(passed), 'check')}" if len(passed) > 1 else "Passed: the one check"
    made = counted(passed.count() if failed else int(passed.sum()), "check")
    return (f"FAILED: {failed:,} of {made}" if failed else f"Passed: {made}") + unchecked(outcome)
