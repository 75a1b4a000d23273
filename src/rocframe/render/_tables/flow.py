"""The layout of the flow of rows."""

from dataclasses import replace

import polars as pl

from rocframe._problem.result import Result
from rocframe.render._tables.listing import listed, number_column
from rocframe.render._tables.model import Table, TableOptions
from rocframe.render._text import amount, shown
from rocframe.render._words import Row, naming

_CAUSES = {
    "where": "not selected by {}",
    "choose_on": "set aside to choose cut-offs, as {}",
    "zero": "{} is 0",
    "missing": "no value for {}",
    "abstained": "no answer from {}",
    "unpaired": "another model has no value for the case",
}


def flow_layout(result: Result, options: TableOptions) -> Table:
    def detail(row: Row) -> str:
        if row["outcome"] is not None:
            return naming(result, {"positive": result.named(row["outcome"], "truth")}, ["positive"])
        if row["cause"] is None:
            return "all"
        column = result.condition(row["column"]) if row["cause"] == "choose_on" else result.named(row["column"] or "")
        words = _CAUSES.get(row["cause"], "{}").format(shown(column))
        return f"of which with {words}" if row["stage"] == "analysed" else words

    # The outcomes add up to the analysed rows, so they come right after that total.
    is_gap = (pl.col("stage") == "analysed") & pl.col("cause").is_not_null()
    result = replace(result, rows=result.rows.sort(*result.groups, is_gap, maintain_order=True))
    names = {"Stage": lambda row: str(row["stage"]).capitalize(), "Rows": detail}
    table = listed(result, names, {"n": number_column("n", amount)})
    if result.rows.filter(stage="excluded").height > 1:
        table.legend.append("A row that is excluded for several reasons counts under the first.")
    return table
