"""The tables of a model in use: its requirements, its weak slices and its deciles."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import RenderError
from rocframe.render._tables.listing import listed, model_names, number_column, with_flags
from rocframe.render._tables.model import Table, TableOptions
from rocframe.render._text import amount, decimal, p_value, shown
from rocframe.render._words import Row, estimate, weakest_slices


def _outcome(row: Row) -> str:
    unmet = "warning" if row.get("severity") == "warn" else "FAILED"
    return {True: "passed", False: unmet, None: "skipped"}[row["passed"]]


def _unless_drift(row: Row, name: Callable[[Row], str]) -> str:
    return name(row) if row["column"] is None else ""


def require_layout(result: Result, options: TableOptions) -> Table:
    """The failures come first, and then the checks that were skipped."""
    result = replace(
        result, rows=result.rows.sort(pl.col("passed").cast(pl.Float32).fill_null(0.5), maintain_order=True)
    )
    outcome = {"Outcome": _outcome}
    has_cut_offs = result.lists_cut_offs and result.rows["cut_off"].count()
    cut_off = {"Cut-off": lambda row: row["cut_off"] or ""} if has_cut_offs else {}
    models = model_names(result)
    if result.between and result.rows["predictor"].n_unique() == 1:
        models.pop(result.heading("predictor", "Model"))
    if "column" in result.rows.columns:
        models = {heading: partial(_unless_drift, name=name) for heading, name in models.items()}
        models["Column"] = lambda row: shown(result.names.get(row["column"], row["column"] or ""))
    names = models | cut_off | {"Requirement": lambda row: shown(row["requirement"])} | outcome
    # More digits than elsewhere, or a near miss would look like a pass.
    numbers = {name.capitalize(): number_column(name, decimal, options.digits + 2) for name in ("value", "limit")}
    passed = result.rows["passed"].fill_null(True)
    table = with_flags(listed(result, names, numbers), (~passed).to_list())
    return replace(table, rules={int((~passed).sum())} - {0, len(passed)})


def slices_layout(result: Result, options: TableOptions) -> Table:
    (result, remarks), digits = weakest_slices(result, "marked †"), options.digits
    title = result.title(result.rows["metric"][0]) if result.rows.height else "Value"
    numbers = {
        shown(title): ("value", lambda row: estimate(row, digits)),
        "Other rows": number_column("rest", decimal, digits),
        "Difference": ("difference", lambda row: decimal(row["difference"], digits, abs(row["value"]))),
        "p": number_column("p_value", p_value, digits),
        "Adjusted p": number_column("p_adjusted", p_value, digits),
        "n": number_column("n", amount),
    }
    names = model_names(result) if result.rows["predictor"].n_unique() > 1 else {}
    table = listed(result, names | {"Slice": lambda row: shown(row["slice"])}, numbers)
    table.legend += remarks
    for cells, flagged in zip(table.rows, result.rows["flagged"], strict=True):
        cells[-2] = replace(cells[-2], sign="†" if flagged else "")
    return with_flags(table, result.rows["flagged"].to_list())


def deciles_layout(result: Result, options: TableOptions) -> Table:
    if "bin" not in result.rows.columns:
        raise RenderError("a gain curve has a paper table only with `bins`; plot its points, or write them as data")
    digits = options.digits
    numbers = {
        "Last score": ("threshold", lambda row: f"{row['threshold']:z.{max(digits, 1) + 1}g}"),
        "Rows": number_column("count", amount),
        "Positives": number_column("positives", amount),
        "Rate": number_column("rate", decimal, digits),
        "Lift": number_column("bin_lift", decimal, 2),
        "Cumulative gain": number_column("gain", decimal, digits),
        "Cumulative lift": number_column("lift", decimal, 2),
    }
    counts = pl.col("count", "positives")
    short = pl.when(pl.col("count") >= 10).then(counts.round(1)).otherwise(counts.round_sig_figs(12))
    rounded = replace(result, rows=result.rows.with_columns(short))
    table = listed(rounded, model_names(result) | {"Bin": lambda row: f"{row['bin']:.0f}"}, numbers)
    table.rules = {i for i, number in enumerate(result.rows["bin"]) if i and number == 1}
    table.legend.append("Bins run from the most positive score down. Ties at an edge are shared in proportion.")
    return table
