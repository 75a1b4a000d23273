"""The tables of a model in use: its weak slices and its deciles."""

from dataclasses import replace

import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import RenderError
from rocframe.render._tables.listing import listed, model_names, number_column, with_flags
from rocframe.render._tables.model import Table, TableOptions
from rocframe.render._text import amount, shown
from rocframe.render._words import weakest_slices


def slices_layout(result: Result, options: TableOptions) -> Table:
    result, remarks = weakest_slices(result, "marked †")
    notation = options.notation.for_metric(result, result.fact("metric"))
    title = result.title(result.rows["metric"][0]) if result.rows.height else "Value"
    numbers = {
        shown(title): ("value", notation.estimate),
        "Other rows": number_column("rest", notation.number),
        "Difference": ("difference", lambda row: notation.difference(row["difference"], abs(row["value"]))),
        "p": number_column("p_value", notation.p_value),
        "Adjusted p": number_column("p_adjusted", notation.p_value),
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
    digits, share, lift = options.digits, options.notation.number, options.notation.with_digits(2).number
    numbers = {
        "Last score": ("threshold", lambda row: f"{row['threshold']:z.{max(digits, 1) + 1}g}"),
        "Rows": number_column("count", amount),
        "Positives": number_column("positives", amount),
        "Rate": number_column("rate", share),
        "Lift": number_column("bin_lift", lift),
        "Cumulative gain": number_column("gain", share),
        "Cumulative lift": number_column("lift", lift),
    }
    counts = pl.col("count", "positives")
    short = pl.when(pl.col("count") >= 10).then(counts.round(1)).otherwise(counts.round_sig_figs(12))
    rounded = replace(result, rows=result.rows.with_columns(short))
    table = listed(rounded, model_names(result) | {"Bin": lambda row: f"{row['bin']:.0f}"}, numbers)
    table.rules = {i for i, number in enumerate(result.rows["bin"]) if i and number == 1}
    table.legend.append("Bins run from the most positive score down. Ties at an edge are shared in proportion.")
    return table
