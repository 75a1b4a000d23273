"""The upgrade of result files from version 1, which lack the columns that state facts.

This is the only code that reads `note`, since those files hold some facts nowhere else. What they do not hold at all,
such as the level or a single cut-off, stays unsaid. A table of this version has every column, and so is left as it is.
"""

import polars as pl

from rocframe._metrics.baselines import BASELINES

_note, _predictor = pl.col("note").cast(pl.String), pl.col("predictor").cast(pl.String)
_NAMESAKE = "a model, not the baseline of this name"


def upgraded(rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Add the columns that a table of this kind lacks."""
    if "note" not in rows.columns:
        return rows
    added = {}
    if kind == "metrics" and rows.select(_predictor.is_in(list(BASELINES)).any()).item():
        added["baseline"] = _predictor.is_in(list(BASELINES)) & ~_is_a_model().any().over(_predictor)
    if kind in ("compare", "slices"):
        added["average"] = pl.when(_note.str.starts_with("macro average")).then(pl.lit("macro"))
    if kind == "slices":
        added["tested"] = ~_note.str.starts_with("too small to test").fill_null(False)
    if kind == "thresholds":
        # Without the next score, a rounded cut-off could be another operating point.
        added["cut_off"] = pl.col("threshold").cast(pl.String).str.strip_suffix(".0")
        added |= {"interval": pl.lit("bootstrap")} if "lower" in rows.columns else {}
    if rows.select(_note.str.contains("the cut-off was chosen on these rows").any()).item():
        added["chosen_on"] = pl.lit(None, pl.String)
    return rows.with_columns(column.alias(name) for name, column in added.items() if name not in rows.columns)


def with_missing_folds(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Add the one column that `rank` reads of a table of metrics."""
    schema = rows.collect_schema()
    if "missing_folds" in schema or schema.get("note") != pl.String:
        return rows
    return rows.with_columns(missing_folds=_note.str.extract("unlike the rest of its task, it lacks ([^;]*)"))


def _is_a_model() -> pl.Expr:
    """Tell whether a row with a baseline's name belongs to a model.

    Such a model has a note that says so, or an AUC that the baseline cannot have.
    """
    area = pl.when(_predictor == "oracle").then(1.0).otherwise(0.5)
    # Pooled classes rank by their priors, so a baseline's micro average may have another AUC.
    is_area = (pl.col("metric") == "auc") & pl.col("average").cast(pl.String).ne_missing("micro")
    return _note.str.contains(_NAMESAKE) | (is_area & ((pl.col("value").cast(pl.Float64) - area).abs() > 1e-9))
