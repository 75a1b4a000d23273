"""What a report warns of: the results that mislead a reader who is not told."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from rocframe._analyses.thresholds import Thresholds
from rocframe._problem.censoring import OUTCOMES
from rocframe._problem.findings import Finding
from rocframe._problem.options import counted, series
from rocframe._problem.result import Result
from rocframe._report.contents import Contents, Results
from rocframe._report.methods import horizon_of, row_counts
from rocframe.render._words import naming

FEW_ROWS = 20
HEAVY_TIES = 0.1
"""The share of positive-negative pairs with equal scores from which ties are heavy."""

_EXAMPLES = 3
value = pl.col("value")


def _name_rows(result: Result, detail: str = "") -> str:
    """Name the first few rows of a result in words. `detail` is formatted with each row, and follows its name."""
    rows, cases = result.rows, []
    for row in rows.head(_EXAMPLES).iter_rows(named=True):
        # A pattern's only model is called "score", which tells a reader nothing.
        columns = [*result.groups, *(name for name in ("predictor", "positive") if row[name] is not None)]
        columns = [name for name in columns if (name, row[name]) != ("predictor", "score")] or columns
        cases.append(
            naming(result, row, columns) + detail.format_map(row | {"title": result.title(row.get("metric", ""))})
        )
    return "; ".join(cases) + (f"; and {rows.height - _EXAMPLES:,} more" if rows.height > _EXAMPLES else "")


def findings_in_results(contents: Contents, result: Results) -> Iterator[Finding]:
    yield from _findings_in_balance(result(contents.balance))
    if gaps := gaps_of_models(contents, result):
        lacking = series([f"{model} lacks {counted(count, 'row')}" for model, count in gaps.items()])
        yield Finding(
            "own_rows",
            f"The models' values are of different rows, as {lacking}; only the paired tests compare like with like.",
        )
    zero_r_metrics = [metric.text for metric in contents.metrics.request.metrics if not metric.entry.zero_r_excels]
    yield from _findings_in_metrics(result(contents.metrics), zero_r_metrics)
    if contents.tie_bounds:
        yield from _findings_in_aucs(*map(result, contents.tie_bounds))
    chosen = any(isinstance(analysis, Thresholds) for analysis in contents.sections)
    if (chosen or contents.metrics.request.labelling.chooses) and not contents.metrics.problem.choose_on:
        yield Finding(
            "optimistic",
            "The cut-offs were chosen on the data that score them, so their rates are optimistic; "
            "confirm them on other data.",
        )


def _findings_in_balance(balance: Result) -> Iterator[Finding]:
    # Few competing events or censored rows do no harm.
    is_class = ~pl.col("positive").is_in(OUTCOMES[1:3] if horizon_of(balance) else ())
    if (few := balance.filter(pl.col("count").is_between(1, FEW_ROWS - 1) & is_class)).rows.height:
        yield Finding(
            "few_rows",
            f"Very few rows in a class, so its estimates are unstable: {_name_rows(few, ' ({count:.0f})')}.",
        )
    if dropped := row_counts(balance).dropped:
        rows = counted(dropped, "row")
        yield Finding(
            "dropped",
            f"{rows} with a missing value dropped; unless they are missing at random, this biases the results.",
        )


def gaps_of_models(contents: Contents, result: Results) -> dict[str, float]:
    """Count the analysed rows that each model lacks under `drop_each`, for the models that lack any."""
    if not (contents.flow and contents.flow.problem.drops_each):
        return {}
    flow, is_truth = result(contents.flow), pl.col("column") == contents.flow.problem.truth.name
    gaps = flow.rows.filter(~is_truth, stage="analysed", cause="missing")
    counts = gaps.group_by("column", maintain_order=True).agg(pl.max("n"))
    return {flow.named(column): count for column, count in counts.rows()}


def _findings_in_metrics(metrics: Result, zero_r_metrics: list[str]) -> Iterator[Finding]:
    """Warn of undefined values, and of models that do no better than Zero-R.

    `zero_r_metrics` are the metrics in which it means something to lose to Zero-R.
    """
    model_rows = metrics.rows.filter(metrics.is_model)
    on = [name for name in metrics.naming if name not in ("predictor", "rule")]
    undefined = model_rows.filter(value.is_null()).unique({*on, "predictor", "note"} - {"metric"}, maintain_order=True)
    if undefined.height:
        cases = _name_rows(replace(metrics, rows=undefined), " ({note})")
        yield Finding("undefined", f"Undefined values: {cases}.")

    zero_r = metrics.rows.filter(~metrics.is_model, predictor=metrics.names.get("zero_r", "zero_r")).select(
        *on, zero_r=value
    )
    signs = {text: 1 if metrics.better[text] == "higher" else -1 for text in zero_r_metrics if metrics.better[text]}
    gain = pl.col("metric").replace_strict(signs, default=None, return_dtype=pl.Int8) * (value - pl.col("zero_r"))
    if (weak := model_rows.join(zero_r, on=on, nulls_equal=True, maintain_order="left").filter(gain <= 1e-12)).height:
        cases = _name_rows(replace(metrics, rows=weak), " ({title} {value:.3f})")
        yield Finding("no_better", f"No better than Zero-R, which ignores the data: {cases}.")


def _findings_in_aucs(optimistic: Result, pessimistic: Result) -> Iterator[Finding]:
    """Warn of AUCs below 0.5 and of heavy ties, given the AUCs with ties counted for and against the model."""
    least = pessimistic.rows["value"]
    rows = optimistic.rows.with_columns(value=(value + least) / 2, tied=value - least).drop_nulls("positive")
    areas = replace(optimistic, rows=rows)
    if (backward := areas.filter(value < 0.5 - 1e-12)).rows.height:
        yield Finding(
            "reversed",
            f"An AUC below 0.5 may mean a wrong direction or positive class: {_name_rows(backward, ' ({value:.3f})')}.",
        )
    if (tied := areas.filter(pl.col("tied") >= HEAVY_TIES)).rows.height:
        yield Finding(
            "heavy_ties",
            f"Heavy ties, so the AUC depends on how they are counted: {_name_rows(tied, ' ({tied:.0%} of pairs)')}.",
        )
