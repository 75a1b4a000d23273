"""The layout of each kind of result."""

import re
from collections.abc import Callable
from dataclasses import replace
from math import ceil, floor, isfinite

import polars as pl

from rocframe._problem.options import true_or_false, whole_number
from rocframe._problem.result import AT_CUT_OFF, Result
from rocframe.errors import RenderError, SpecError
from rocframe.render._notation import Notation
from rocframe.render._tables.across import across_layout
from rocframe.render._tables.listing import NumberColumn, listed, model_names, number_column
from rocframe.render._tables.model import MAX_ROWS, UNDEFINED, Table, TableCell, TableOptions
from rocframe.render._tables.notes import with_fewer_notes
from rocframe.render._text import amount, decimal, shown
from rocframe.render._words import (
    TESTED,
    WORTH,
    Row,
    as_test_results,
    control,
    heterogeneity,
    matrix_keys,
    notes_on_cut_offs,
    ratings_in,
    with_rules,
)


def laid_out(layout: Callable[[Result, TableOptions], Table], result: Result, options: TableOptions) -> Table:
    """Lay out a result's table, and add the legend that a reader needs to read it alone."""
    whole_number("digits", options.digits, 0, 15)
    if result.kind == "compare" and options.between:
        result = replace(result, rows=result.rows.with_columns(between=pl.lit(options.between)))
    elif result.kind != "metrics" and options.between:
        raise SpecError("`between` applies to a table of metrics or comparisons", "between")
    if result.kind != "metrics" and (options.across or not options.per_class):
        raise SpecError("`across` and `per_class` apply to a table of metrics", "per_class")
    true_or_false("normalize", options.normalize)
    if options.normalize and result.kind != "confusion":
        raise SpecError("`normalize` applies to a confusion matrix", "normalize")
    if options.across:
        layout, result = across_layout, result.overall()
    elif options.tests or options.reference is not None:
        raise SpecError("`tests` and `reference` apply to a table with `across`", "tests")
    if (count := result.rows.height) > MAX_ROWS:
        raise RenderError(f"a table for reading holds {MAX_ROWS:,} values, not {count:,}; write it as data")
    result, shared = with_fewer_notes(options.wording.apply(_without_idle_cut_offs(result)))
    table = layout(result, options)
    if not options.bold:
        table.rows = [[replace(cell, bold=False) for cell in row] for row in table.rows]
    if not options.across and "average" in result.rows.columns and (result.rows["average"] == "macro").any():
        noun = "labels" if result.fact("multilabel") else "classes"
        table.legend.append(f"Overall, a metric of single {noun} is their macro average.")
    if result.kind == "require" and result.confidence:
        table.legend.append(f"Bounds are those of {result.confidence}.")
    elif "lower" in result.rows.columns and result.rows["lower"].count():
        table.legend.append(f"In {options.notation.brackets}, {result.confidence}.")
    table.legend += notes_on_cut_offs(result, marked=result.kind in ("metrics", "compare", "require", "slices"))
    if weight := result.fact("weighted_by"):
        table.legend.append(f"Rows are weighted by {result.heading(weight)}.")
    if options.percent and result.kind in ("compare", "slices") and result.shares:
        table.legend.append("A difference in pp is in percentage points.")
    table.legend += [f"{remark[0].upper()}{remark[1:]}." for remark in shared]
    return replace(table, caption=options.caption, label=options.label)


def _without_idle_cut_offs(result: Result) -> Result:
    """Drop the columns of cut-offs from a table of metrics in which no value uses one, as may be so after filtering."""
    if result.kind != "metrics" or result.uses_cut_offs:
        return result
    return replace(result, rows=result.rows.drop("rule", *AT_CUT_OFF, strict=False))


def thresholds_layout(result: Result, options: TableOptions) -> Table:
    digits, notation = options.digits, options.notation

    def cut_off(row: Row) -> str:
        text: str = row["cut_off"]
        if row.get("lower") is None:
            return text
        if not ratings_in(row) and not re.fullmatch(r"[≥≤] [-+.e\dinf]+|none", text):
            return f"{text} (positions {row['lower']:g} to {row['upper']:g})"
        return f"{text} {notation.interval(_end(row, 'lower', digits), _end(row, 'upper', digits))}"

    def sensitivity(row: Row) -> str:
        return notation.estimate({"value": row["tpr"], "lower": row.get("tpr_lower"), "upper": row.get("tpr_upper")})

    def specificity(row: Row) -> str:
        rates = {"value": row["fpr"], "lower": row.get("fpr_upper"), "upper": row.get("fpr_lower")}
        return notation.estimate({name: 1 - rate for name, rate in rates.items() if rate is not None})

    numbers = {
        "Cut-off": ("threshold", cut_off),
        "Sens.": ("tpr", sensitivity),
        "Spec.": ("fpr", specificity),
        "PPV" if result.clinical else "Prec.": number_column("precision", notation.number),
        **{name.upper(): number_column(name, amount) for name in ("tp", "fp", "fn", "tn")},
    }
    tied = pl.when(pl.col("tied") > 1).then(
        pl.format("the strictest of {} equally good", pl.col("tied").cast(pl.Int64))
    )
    note = pl.concat_str("note", tied, separator="; ", ignore_nulls=True)
    result = replace(result, rows=result.rows.with_columns(note=note))
    return listed(result, model_names(result) | {"Rule": lambda row: row["rule"]}, numbers)


def _end(row: Row, side: str, digits: int) -> str:
    """Write one end of a cut-off's interval, in the score's own units."""
    if (ratings := ratings_in(row)) and isfinite(row[side]):
        return shown(ratings[floor(row[side]) if side == "lower" else ceil(row[side])])
    return f"{row[side]:z.{max(digits, len(f'{abs(row[side]):.0f}'))}g}"


def compare_layout(result: Result, options: TableOptions) -> Table:
    columns, notation = result.rows.columns, options.notation

    def notation_of(row: Row) -> Notation:
        return notation.for_metric(result, row["metric"])

    def side(name: str) -> NumberColumn:
        value, n = f"{name}_value", f"{name}_n"
        return value, lambda row: f"{notation_of(row).number(row[value])} (n = {amount(row[n])})"

    def heterogeneity_column(heading: str) -> NumberColumn:
        return "prediction_lower", lambda row: heterogeneity(row, notation_of(row))[heading]

    names, numbers = model_names(result), dict[str, NumberColumn]()
    if result.rows["reference"].is_not_null().any():
        names = model_names(result, Reference=lambda row: shown(row["reference"]))
        numbers["Difference"] = ("difference", lambda row: notation_of(row).estimate(row, "difference"))
        if "predictor_value" in columns:
            numbers = {"Value": side("predictor"), "Reference's value": side("reference")} | numbers
    if "i2" in columns:
        numbers |= {heading: heterogeneity_column(heading) for heading in ("Prediction interval", "I²")}
    numbers["Statistic"] = number_column("statistic", notation.with_digits(2).number)
    numbers["p"] = number_column("p_value", notation.p_value)
    numbers["Adjusted p"] = number_column("p_adjusted", notation.p_value)
    if "Value" not in numbers:
        numbers["n"] = number_column("n", amount)
    if "worth" in columns:
        numbers["Labelled"] = number_column("labelled", amount)
        numbers[WORTH] = ("worth", lambda row: amount(round(row["worth"], 0)))
    if result.rows["metric"].n_unique() > 1:
        names["Metric"] = lambda row: result.title(row["metric"])
    table = listed(result, names, numbers)
    for metric, method in result.rows.select("metric", "method").unique(maintain_order=True).iter_rows():
        table.legend.append(f"{result.title(metric)}, by {result.title(method)}.")
    return table


def confusion_layout(result: Result, options: TableOptions) -> Table:
    result = as_test_results(replace(result, rows=with_rules(result.rows.drop_nulls("count"))))
    keys, default_headings = matrix_keys(result), {"predictor": "Model", "positive": "Label", "cut_off": "Cut-off"}
    hidden = {"rule"} if result.lists_cut_offs else {"cut_off"}
    named = [name for name in keys if name not in hidden and (name != "predictor" or result.rows[name].n_unique() > 1)]
    result, numbered = _number_classes(result, keys)
    predictions = result.rows["prediction"].unique(maintain_order=True).to_list()

    def write(count: float, total: float, is_a_total: bool) -> str:
        if is_a_total or not options.normalize:
            return amount(count)
        return options.notation.number(count / total) if total else UNDEFINED

    stub = [shown(result.heading(name, default_headings.get(name))) for name in named]
    table = Table([*stub, result.heading("truth", "True class"), *map(shown, predictions), "Total"], len(stub) + 1)
    for part in result.rows.partition_by(keys):
        counts: dict[str, dict[str, float]] = {}
        for truth, prediction, count in part.select("truth", "prediction", "count").iter_rows():
            counts.setdefault(truth, {})[prediction] = count
        present = set(part["prediction"])
        totals = {prediction: sum(row.get(prediction, 0.0) for row in counts.values()) for prediction in predictions}
        for truth, row in [*counts.items(), (None, totals)]:
            if table.rows and truth in (None, next(iter(counts))):
                table.rules.add(len(table.rows))
            names = [*(shown(part[name][0]) for name in named), "Total" if truth is None else shown(truth)]
            cells = [
                TableCell(
                    "" if column not in present else write(row.get(column, 0.0), sum(row.values()), truth is None),
                    bold=column == (truth.partition(" ")[0] if numbered and truth else truth),
                    number=row.get(column, 0.0),
                )
                for column in predictions
            ]
            table.rows.append(
                [*map(TableCell, names), *cells, TableCell(amount(sum(row.values())), number=sum(row.values()))]
            )
    if options.normalize:
        table.legend.append("Each cell is a share of its row's total.")
    if tuple(predictions) != TESTED:
        table.legend.append("Columns are the predicted classes.")
    return table


def _number_classes(result: Result, keys: list[str]) -> tuple[Result, bool]:
    """Number the classes within each confusion matrix, if no matrix has all of them. Also say whether that was done."""
    rows, truth = result.rows, pl.col("truth")
    if rows.select((truth.n_unique().over(keys) == truth.n_unique()).any()).item():
        return result, False
    places = rows.select(*keys, label=truth).unique(maintain_order=True)
    places = places.with_columns(place=pl.int_range(1, pl.len() + 1).over(keys).cast(pl.String))
    for side in ("truth", "prediction"):
        rows = rows.join(
            places.rename({"label": side, "place": f"{side}_place"}),
            on=[*keys, side],
            how="left",
            nulls_equal=True,
            maintain_order="left",
        )
    named = rows.with_columns(
        truth=pl.format("{} {}", "truth_place", truth), prediction=pl.coalesce("prediction_place", "prediction")
    )
    return replace(result, rows=named), True


def rank_layout(result: Result, options: TableOptions) -> Table:
    notation, pairs = options.notation, result.more["pairs"]
    models = [(str(name), mean) for name, mean in result.rows.cast({"k0": pl.String}).iter_rows()]
    p = {frozenset(pair): value for *pair, value in pairs.select("predictor", "reference", "p_adjusted").rows()}
    # Each pair is shown once, under the better model or under the one reference.
    rivals = [control(result)] if control(result) else [name for name, _ in models[:-1]]
    table = Table([result.heading("predictor", "Model"), "Mean rank", *(f"p vs {shown(name)}" for name in rivals)], 1)
    for i, (name, mean) in enumerate(models):
        tests = [
            p.get(frozenset((name, other))) if j < i or len(rivals) == 1 else None for j, other in enumerate(rivals)
        ]
        cells = [
            TableCell("") if value is None else TableCell(notation.p_value(value), number=value) for value in tests
        ]
        table.rows.append(
            [TableCell(shown(name)), TableCell(decimal(mean, 2), mean == models[0][1], number=mean), *cells]
        )
    overall = result.more["overall"].rows(named=True)
    tests_run = [
        f"{result.title(row['method'])} {decimal(row['statistic'], 2)} ({notation.p_in_prose(row['p_value'])})"
        for row in overall
        if row["statistic"] is not None
    ]
    table.legend += [
        f"Over {overall[0]['n']:.0f} data sets: {'; '.join(tests_run)}.",
        f"Nemenyi's critical difference is {overall[0]['critical_difference']:.2f}.",
        f"Pairs: {result.title(pairs['method'][0])}, with Holm's adjustment.",
    ]
    return table
