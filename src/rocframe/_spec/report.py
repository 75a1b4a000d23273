"""A run's report: which of its results go where."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import polars as pl

from rocframe._spec.calls import RankCall
from rocframe._spec.findings import warnings
from rocframe._spec.methods import methods_paragraph
from rocframe._spec.models import Output
from rocframe._spec.outputs import CURVES, suffix_of
from rocframe.errors import RenderError
from rocframe.render._charts.options import FigureOptions
from rocframe.render._figures import chart_of
from rocframe.render._report import Block, Report, Warnings, report_html, report_latex
from rocframe.render._results import group_columns, naming
from rocframe.render._tables.layouts import TableOptions
from rocframe.render._tables.model import MAX_ROWS, Cell, Table
from rocframe.render._text import amount, shown

if TYPE_CHECKING:
    from rocframe._spec.run import Run

_FIGURES = {
    "roc": "ROC curves",
    "pr": "Precision and recall",
    "calibration": "Calibration",
    "confusion": "Confusion matrix",
    "residuals": "Predictions and residuals",
}
_CLASSES_ACROSS = 30


def _balance(balance: pl.DataFrame) -> Table:
    groups, classes = (
        group_columns(balance),
        balance["positive"].drop_nulls().unique(maintain_order=True).to_list(),
    )
    if balance.height > MAX_ROWS:
        raise RenderError(f"there are {balance.height:,} groups and classes")
    classes = classes if len(classes) <= _CLASSES_ACROSS else []
    table = Table(
        [*map(shown, groups), "Rows", "Dropped", *(naming({"positive": c}, ["positive"]) for c in classes)], len(groups)
    )
    for part in balance.partition_by(groups) if groups else [balance]:
        row = part.row(0, named=True)
        sizes = [Cell(amount(row[name]), number=row[name]) for name in ("n", "dropped")]
        shares = [
            Cell(f"{amount(count)} ({count / (row['n'] or 1):.1%})", number=count)
            for count in part["count"][: len(classes)]
        ]
        table.rows.append([*(Cell(shown(row[name])) for name in groups), *sizes, *shares])
    return table


def _fitting(name: str, build: Callable[[], Block]) -> Block:
    """What is too large to show is named, and the rest of the report stands."""
    try:
        return build()
    except RenderError as error:
        return f"{name}: not shown, as {error}."


def report_content(run: "Run", output: Output, own: dict[str, Any]) -> str:
    plan, spec = run.plan, run.plan.spec
    sections = {name: job for name, job in plan.named.items() if name in ("thresholds", "compare", "rank")}
    results: dict[str, Any] = {name: run.results[name] for name in sections} | own
    product = next(product for product in plan.products if product.output is output)
    keywords = {
        role: (job.values if isinstance(job, RankCall) else job).keywords
        for role, job in (sections | product.jobs).items()
    }

    def table(result: Any) -> Block:
        return _fitting("The table", lambda: run.table(result, TableOptions(output.digits)))

    def figure(role: str, title: str) -> Block:
        options = FigureOptions(title=title, digits=output.digits)
        if role in CURVES:
            tables: dict[str, Any] = {key: results.get(f"{role} {key}") for key in ("metrics", "thresholds")}
            options = replace(options, panels=run.panels(results[role]), **tables)
            if spec.folds:
                options = replace(
                    options, title=title + (", mean ± sd over folds" if role == "roc" else ", folds pooled")
                )
        return _fitting(title, lambda: chart_of(results[role], options))

    body: dict[str, list[Block]] = {}
    if found := list(warnings(results, "thresholds" in results)):
        body["Warnings"] = [Warnings(found)]
    if isinstance(outcome := run.results.get("require"), pl.DataFrame):
        failed = outcome.height - outcome["passed"].sum()
        body["Requirements"] = [
            f"{failed} of {outcome.height} checks failed." if failed else "Every check passed.",
            table(outcome),
        ]
    body["Data"] = [_fitting("The class balance", lambda: _balance(results["balance"]))]
    body["Metrics"] = [table(results["metrics"])]
    body["Figures"] = [figure(role, title) for role, title in _FIGURES.items() if role in results]
    for role, title in {"thresholds": "Operating points", "compare": "Comparisons", "rank": "Ranks"}.items():
        if role in results:
            body[title] = [
                table(results[role]),
                *([figure(role, "Critical difference")] if role == "rank" else []),
            ]
    body["Methods"] = [methods_paragraph(keywords, results, bool(plan.dataset.roles.regression))]
    report = Report(
        output.title or spec.title or "Evaluation report",
        {title: blocks for title, blocks in body.items() if blocks},
    )
    return report_html(report) if suffix_of(output) == ".html" else report_latex(report)
