"""What a report warns of: the results that mislead a reader who is not told."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from rocframe._core.options import counted
from rocframe._metrics.catalog import ask
from rocframe.render._results import BASELINES, group_columns, metric_title, naming

FEW_ROWS = 20
HEAVY_TIES = 0.1
"""The share of positive-negative pairs with equal scores from which ties are heavy."""

_EXAMPLES = 3
value = pl.col("value")


def _cases(rows: pl.DataFrame, detail: str = "") -> str:
    """The first few rows in words. `detail` is formatted with each row."""
    names = [name for name in (*group_columns(rows), "predictor", "positive") if rows[name].is_not_null().any()]
    cases = []
    for row in rows.head(_EXAMPLES).iter_rows(named=True):
        own = [name for name in names if row[name] is not None or name not in ("predictor", "positive")]
        cases.append(naming(row, own) + detail.format_map(row | {"title": metric_title(row.get("metric") or "")}))
    return "; ".join(cases) + (f"; and {rows.height - _EXAMPLES:,} more" if rows.height > _EXAMPLES else "")


def warnings(results: Mapping[str, Any], chose_cut_offs: bool) -> Iterator[str]:
    metrics: pl.DataFrame = results["metrics"]
    real = metrics.filter(~pl.col("predictor").is_in(list(BASELINES)))
    balance = results["balance"]
    if (few := balance.filter(pl.col("count").is_between(1, FEW_ROWS - 1))).height:
        yield f"Very few rows in a class, so its estimates are unstable: {_cases(few, ' ({count:.0f})')}."
    if dropped := balance.unique(group_columns(balance) or ["n"])["dropped"].sum():
        yield (
            f"{counted(dropped, 'row')} with a missing value dropped; unless they "
            f"are missing at random, this biases the results."
        )
    on = [name for name in metrics.columns[: metrics.columns.index("value")] if name != "predictor"]
    undefined = real.filter(value.is_null()).unique({*on, "predictor", "note"} - {"metric"}, maintain_order=True)
    if undefined.height:
        yield f"Undefined, and left out of averages and figures: {_cases(undefined, ' ({note})')}."

    zero_r = metrics.filter(pl.col("predictor") == "zero_r").select(*on, pl.col("value").alias("zero_r value"))
    # Zero-R has a perfect recall or specificity, and perfect calibration, at no merit.
    telling = [m for m in real["metric"].unique() if m not in ("recall", "specificity", "npv", "precision", "ece")]
    higher = pl.col("metric").is_in([m for m in telling if ask(m).metric.better == "higher"] or [""])
    gain = pl.when(higher).then(value - pl.col("zero_r value")).otherwise(pl.col("zero_r value") - value)
    beside = real.join(zero_r, on=on, nulls_equal=True, maintain_order="left")
    if (weak := beside.filter(pl.col("metric").is_in(telling or [""]), gain <= 1e-12)).height:
        yield f"No better than Zero-R, which ignores the data: {_cases(weak, ' ({title} {value:.3f})')}."

    if "optimistic" in results:
        high, low = (results[ties].filter(pl.col("positive").is_not_null()) for ties in ("optimistic", "pessimistic"))
        areas = high.with_columns(value=(value + low["value"]) / 2, n=value - low["value"])
        if (reversed_ := areas.filter(value < 0.5 - 1e-12)).height:
            yield (
                f"An AUC below 0.5 may mean a wrong direction or positive class: {_cases(reversed_, ' ({value:.3f})')}."
            )
        if (tied := areas.filter(pl.col("n") >= HEAVY_TIES)).height:
            yield f"Heavy ties, so the AUC depends on how they are counted: {_cases(tied, ' ({n:.0%} of pairs)')}."
    if chose_cut_offs:
        yield (
            "The cut-offs were chosen on the data that score them, so their rates "
            "are optimistic; confirm them on other data."
        )
