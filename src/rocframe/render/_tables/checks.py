"""The tables of a spec's requirements: a line for each check, or for each requirement."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import polars as pl

from rocframe._problem.result import Result
from rocframe.render._tables.listing import listed, model_names, number_column, with_flags
from rocframe.render._tables.model import UNDEFINED, Table, TableCell, TableOptions
from rocframe.render._text import shown
from rocframe.render._words import Row, naming

_MORE_DIGITS = 2
"""Checks show this many more decimals, since with the usual number a near miss would look like a pass."""


def _outcome(row: Row) -> str:
    unmet = "warning" if row.get("severity") == "warn" else "FAILED"
    return {True: "passed", False: unmet, None: "skipped"}[row["passed"]]


def _unless_drift(row: Row, name: Callable[[Row], str]) -> str:
    return name(row) if row["column"] is None else ""


def require_layout(result: Result, options: TableOptions) -> Table:
    """Lay out a line for each check. The failures come first, and then the checks that were skipped."""
    result = replace(
        result, rows=result.rows.sort(pl.col("passed").cast(pl.Float32).fill_null(0.5), maintain_order=True)
    )
    outcome = {"Outcome": _outcome}
    has_cut_offs = result.lists_cut_offs and result.rows["cut_off"].count()
    cut_off = {"Cut-off": lambda row: row["cut_off"] or ""} if has_cut_offs else {}
    models = model_names(result)
    if result.between and result.rows["predictor"].n_unique() == 1:
        models.pop(result.heading("predictor", "Model"))
    if "column" in result.rows.columns and result.rows["column"].count():
        models = {heading: partial(_unless_drift, name=name) for heading, name in models.items()}
        models["Column"] = lambda row: shown(result.names.get(row["column"], row["column"] or ""))
    names = models | cut_off | {"Requirement": lambda row: shown(result.title(row["requirement"]))} | outcome
    exact = options.notation.with_digits(options.digits + _MORE_DIGITS)
    numbers = {name.capitalize(): number_column(name, exact.number) for name in ("value", "limit")}
    passed = result.rows["passed"].fill_null(True)
    table = with_flags(listed(result, names, numbers), (~passed).to_list())
    return replace(table, rules={int((~passed).sum())} - {0, len(passed)})


def requirements_overview(result: Result, options: TableOptions) -> Table:
    """Give a line for each requirement, with its deciding check. Those that are not met come first."""
    exact = options.notation.with_digits(options.digits + _MORE_DIGITS)
    table, flags = Table(["Requirement", "Outcome", "Value", "Limit"], 2), []
    for checks, deciding in by_requirement(result):
        passed, is_met = checks["passed"], deciding["passed"] is not False
        count = int(passed.sum()) if is_met else passed.count() - int(passed.sum())
        outcome = _outcome(deciding) + (f" in {count:,} of {passed.count():,}" if len(passed) > 1 else "")
        outcome += f"; {passed.null_count():,} skipped" if passed.has_nulls() else ""
        subject = subject_of(result, deciding)
        note = "; ".join(filter(None, [subject and f"for {subject}", None if is_met else deciding["note"]]))
        value, limit = (
            TableCell(UNDEFINED)
            if deciding[name] is None
            else TableCell(exact.number(deciding[name]), number=deciding[name])
            for name in ("value", "limit")
        )
        requirement = TableCell(shown(result.title(deciding["requirement"])))
        table.rows.append([requirement, TableCell(outcome), replace(value, note=note or None), limit])
        flags.append(not is_met)
    if result.rows.height > len(table.rows):
        table.legend.append("Of several checks, the value is that of the one that comes off worst.")
    return with_flags(table, flags)


def narrow_layout(result: Result, options: TableOptions) -> Table:
    """Give a line for each check, in few enough columns for a phone."""
    exact = options.notation.with_digits(options.digits + _MORE_DIGITS)
    names: dict[str, Callable[[Row], str]] = {
        "For": lambda row: subject_of(result, row) or "all rows",
        "Requirement": lambda row: shown(result.title(row["requirement"])),
    }
    if result.rows.n_unique(["passed", *({"severity"} & set(result.rows.columns))]) > 1:
        names["Outcome"] = _outcome
    numbers = {name.capitalize(): number_column(name, exact.number) for name in ("value", "limit")}
    table = listed(replace(result, groups={}), names, numbers)
    return with_flags(table, (~result.rows["passed"].fill_null(True)).to_list())


def by_requirement(result: Result) -> list[tuple[pl.DataFrame, Row]]:
    """Give each requirement's checks, and the one that fails by most or else passes by least. Unmet ones come first."""
    passed, distance = pl.col("passed"), (pl.col("value") - pl.col("limit")).abs()
    worst_first = [passed.cast(pl.Int8).fill_null(2), pl.when(passed).then(distance).otherwise(-distance)]
    parts = result.rows.partition_by("requirement", *({"severity"} & set(result.rows.columns)))
    pairs = [
        (checks, checks.sort(worst_first, nulls_last=True, maintain_order=True).row(0, named=True)) for checks in parts
    ]
    return sorted(pairs, key=lambda pair: (pair[1]["passed"] is not False, pair[1].get("severity") == "warn"))


def subject_of(result: Result, check: Row) -> str:
    """Name the model or column, the group and the class that a check is of."""
    if check.get("column"):
        names = [result.named(check["column"])]
    else:
        is_named = result.rows["predictor"].drop_nulls().n_unique() > 1 or check["predictor"] not in (None, "score")
        names = [check["predictor"]] if is_named and check["predictor"] and not result.between else []
    classes = ["positive"] if result.rows["positive"].drop_nulls().n_unique() > 1 else []
    known = [name for name in (*result.groups, *classes) if check[name] is not None]
    cut_off = check.get("cut_off") if result.lists_cut_offs else None
    return ", ".join(filter(None, [*map(shown, names), naming(result, check, known), cut_off]))
