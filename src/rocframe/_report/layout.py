"""Which of a run's results go where in its report."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import polars as pl

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.curves import Curves
from rocframe._outputs.catalog import OUTPUTS, build_chart, build_table, shows
from rocframe._problem.findings import Finding
from rocframe._problem.options import series
from rocframe._problem.result import Result
from rocframe._report.contents import Contents, Exhibit, Results
from rocframe._report.explorer import build_explorer
from rocframe._report.methods import methods_paragraph
from rocframe._report.opening import build_opening
from rocframe.errors import RenderError
from rocframe.render._charts.options import FigureOptions
from rocframe.render._charts.trend import trend_column
from rocframe.render._report_model import Element, Report, Verdict, Warnings
from rocframe.render._tables.checks import narrow_layout, requirements_overview
from rocframe.render._tables.layouts import laid_out
from rocframe.render._tables.model import MAX_ROWS, Table, TableCell, TableOptions
from rocframe.render._text import amount, shown
from rocframe.render._words import is_failure, naming, verdict

_CLASSES_ACROSS, _MANY_GROUPS = 30, 5


def build_report(
    contents: Contents,
    result: Results,
    outcome: Result | None,
    findings: list[Finding],
    title: str | None,
    style: TableOptions,
    colours: Mapping[Any, str] | None,
) -> Report:
    wording = style.wording
    drawing = FigureOptions(digits=style.digits, names=wording.names, terms=wording.terms, colours=colours)

    @cache
    def worded(analysis: Analysis) -> Result:
        return wording.apply(result(analysis))

    def table(table_result: Result) -> Element:
        return _element_or_reason("The table", lambda: build_table(table_result, style))

    def checks_table(table_result: Result) -> Element:
        return _element_or_reason("The table", lambda: laid_out(narrow_layout, table_result, style))

    def figure(exhibit: Exhibit, title: str | None, per_class: bool = True) -> Element:
        analysis, title = exhibit.analysis, title and wording.phrase(title)
        if isinstance(analysis, Curves) and title:
            grouped = contents.metrics.problem
            if grouped.folds:
                title += ", mean ± sd over folds" if analysis.problem.folds else ", folds pooled"
            if len(analysis.groups) < len(contents.metrics.groups):
                title += ", periods pooled"
        options = exhibit.options(replace(drawing, title=title, per_class=per_class), result)
        return _element_or_reason(title or "The figure", lambda: build_chart(result(analysis), options))

    def section(kind: str) -> dict[str, list[Element]]:
        """Build the report's section for a result that the spec may ask for at its top level, if it does."""
        if (analysis := next((candidate for candidate in contents.sections if candidate.kind == kind), None)) is None:
            return {}
        show = OUTPUTS[kind]
        exhibit = contents.drift if contents.drift and kind == "drift" else Exhibit(analysis)
        drawn = [figure(exhibit, None)] if show.chart and contents.overview else []
        return {show.title: [*drawn, table(result(analysis))]}

    checks = outcome and wording.apply(outcome)
    body: dict[str, list[Element]] = {}
    if findings:
        body["Warnings"] = [Warnings([finding.text for finding in findings])]
    if outcome and checks:
        body["Requirements"] = [requirements_overview(checks, style)]
        if (unmet := outcome.filter(~pl.col("passed"))).rows.height:
            body["Unmet checks"] = [checks_table(unmet)]
    body |= section("rank")
    if overview := contents.overview:
        drawn = worded(overview.parts or contents.metrics)
        if title_of_overview := _overview_title(drawn, has_parts=overview.parts is not None):
            body[title_of_overview] = [figure(overview, None, per_class=False)]
    body["Metrics"] = [table(result(contents.metrics))]
    for kind in ("compare", "slices", "drift", "thresholds"):
        body |= section(kind)
    if contents.figures:
        body["Figures"] = [figure(exhibit, shows()[exhibit.analysis.kind].title) for exhibit in contents.figures]
    if explorer := contents.explorer:
        build = partial(build_explorer, explorer, result(explorer), contents.metrics, wording, style.digits)
        body["Explore cut-offs"] = [_element_or_reason("The explorer", build)]
    body["Data"] = [_element_or_reason("The class balance", lambda: _balance_table(worded(contents.balance)))]
    if contents.flow and result(contents.flow).rows["cause"].count():
        body["Data"].insert(0, table(result(contents.flow)))
    body["Methods"] = [wording.prose(methods_paragraph(contents, worded), result(contents.metrics))]
    folded: tuple[str, ...] = ()
    if outcome and (others := outcome.filter(pl.col("passed").fill_null(True))).rows.height:
        title_of_others = "Passed or skipped checks" if others.rows["passed"].has_nulls() else "Passed checks"
        folded = (title_of_others,)
        body[title_of_others] = [checks_table(others)]
    return Report(
        title or OUTPUTS["report"].title,
        build_opening(contents, worded, checks, findings, style.notation),
        body,
        Verdict(outcome.filter(is_failure(outcome)).rows.is_empty(), verdict(outcome)) if outcome else None,
        folded,
    )


def _overview_title(metrics: Result, has_parts: bool) -> str | None:
    """Return the title of the overview figure, or None if the groups are few enough to read from the table."""
    groups = [name for name in metrics.groups if name != metrics.between]
    if not has_parts and (along := trend_column(metrics)):
        return "Over time" if along in metrics.periods else f"By {shown(metrics.heading(along))}"
    if has_parts or (groups and not metrics.tasks and metrics.rows.n_unique(groups) >= _MANY_GROUPS):
        return f"By {series([shown(metrics.heading(name)) for name in groups])}"
    return None


def _element_or_reason(name: str, build: Callable[[], Element]) -> Element:
    """Build an element of the report. If it is too large to show, return a sentence that says so instead."""
    try:
        return build()
    except RenderError as error:
        return f"{name}: not shown, as {error}."


def _balance_table(result: Result) -> Table:
    rows, groups = result.rows, list(result.groups)
    if rows.height > MAX_ROWS:
        raise RenderError(f"there are {rows.height:,} groups and classes")
    classes = rows["positive"].drop_nulls().unique(maintain_order=True).to_list()
    groups_share_classes = rows.height == len(classes) * rows.n_unique(groups or ["n"])
    classes_differ = bool(classes) and not groups_share_classes
    classes = classes if len(classes) <= _CLASSES_ACROSS and groups_share_classes else []
    headings = [naming(result, {"positive": label}, ["positive"]) for label in classes]
    has_unlabelled = bool(rows["unlabelled"].sum())
    count_headings = ["Rows", "Dropped", *(["Labelled share"] if has_unlabelled else [])]
    table = Table([*(shown(result.heading(name)) for name in groups), *count_headings, *headings], len(groups))
    table.header += ["Classes", "Smallest", "Largest"] if classes_differ else []
    for part in rows.partition_by(groups) if groups else [rows]:
        row = part.row(0, named=True)
        sizes = [TableCell(amount(row[name]), number=row[name]) for name in ("n", "dropped")]
        if has_unlabelled:
            labelled = row["n"] / ((row["n"] + row["unlabelled"]) or 1)
            sizes.append(TableCell(f"{labelled:.1%} of {amount(row['n'] + row['unlabelled'])}", number=labelled))
        shares = [
            TableCell(f"{amount(count)} ({count / (row['n'] or 1):.1%})", number=count)
            for count in part["count"][: len(classes)]
        ]
        if classes_differ:
            counts = part["count"].sort()
            shares = [TableCell(amount(size), number=size) for size in (float(len(counts)), counts[0], counts[-1])]
        table.rows.append([*(TableCell(shown(row[name])) for name in groups), *sizes, *shares])
    return table
