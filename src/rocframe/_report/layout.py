"""Which of a run's results go where in its report."""

from collections.abc import Callable

from rocframe._analyses.curves import Curves
from rocframe._core.result import Result
from rocframe._outputs.catalog import OUTPUTS, chart_of, shows, table_of
from rocframe._report.contents import Contents, Exhibit, Results
from rocframe._report.methods import methods_paragraph
from rocframe._report.warnings import warnings
from rocframe.errors import RenderError
from rocframe.render._charts.options import FigureOptions
from rocframe.render._report_model import Element, Report, Warnings
from rocframe.render._tables.model import MAX_ROWS, Table, TableCell, TableOptions
from rocframe.render._text import amount, shown
from rocframe.render._words import naming

_CLASSES_ACROSS = 30


def report_of(
    contents: Contents,
    result: Results,
    outcome: Result | None,
    of_inputs: list[str],
    title: str | None,
    style: TableOptions,
) -> Report:
    wording = style.wording

    def table(of: Result) -> Element:
        return _fitting("The table", lambda: table_of(of, style))

    def figure(exhibit: Exhibit, title: str) -> Element:
        analysis, title = exhibit.analysis, wording.phrase(title)
        if isinstance(analysis, Curves) and contents.metrics.problem.folds:
            title += ", mean ± sd over folds" if analysis.problem.folds else ", folds pooled"
        options = exhibit.options(
            FigureOptions(title=title, digits=style.digits, names=wording.names, terms=wording.terms), result
        )
        return _fitting(title, lambda: chart_of(result(analysis), options))

    body: dict[str, list[Element]] = {}
    if found := [*of_inputs, *warnings(contents, lambda analysis: wording.apply(result(analysis)))]:
        body["Warnings"] = [Warnings(found)]
    if outcome:
        checks = outcome.rows["passed"]
        verdict = "Every check passed." if checks.all() else f"{(~checks).sum()} of {len(checks)} checks failed."
        body["Requirements"] = [verdict, table(outcome)]
    body["Data"] = [_fitting("The class balance", lambda: _balance(wording.apply(result(contents.balance))))]
    body["Metrics"] = [table(result(contents.metrics))]
    if contents.figures:
        body["Figures"] = [figure(exhibit, shows()[exhibit.analysis.kind].title) for exhibit in contents.figures]
    for analysis in contents.sections:
        show = OUTPUTS[analysis.kind]
        body[show.title] = [table(result(analysis))]
        if show.chart:
            body[show.title].append(figure(Exhibit(analysis), show.title))
    body["Methods"] = [wording.prose(methods_paragraph(contents, result(contents.balance)), result(contents.metrics))]
    return Report(title or OUTPUTS["report"].title, body)


def _fitting(name: str, build: Callable[[], Element]) -> Element:
    """What is too large to show is named, and the rest of the report stands."""
    try:
        return build()
    except RenderError as error:
        return f"{name}: not shown, as {error}."


def _balance(result: Result) -> Table:
    rows, groups = result.rows, list(result.groups)
    if rows.height > MAX_ROWS:
        raise RenderError(f"there are {rows.height:,} groups and classes")
    classes = rows["positive"].drop_nulls().unique(maintain_order=True).to_list()
    shared = rows.height == len(classes) * rows.n_unique(groups or ["n"])
    differing = bool(classes) and not shared
    classes = classes if len(classes) <= _CLASSES_ACROSS and shared else []
    headings = [naming(result, {"positive": label}, ["positive"]) for label in classes]
    table = Table([*(shown(result.heading(name)) for name in groups), "Rows", "Dropped", *headings], len(groups))
    table.header += ["Classes", "Smallest", "Largest"] if differing else []
    for part in rows.partition_by(groups) if groups else [rows]:
        row = part.row(0, named=True)
        sizes = [TableCell(amount(row[name]), number=row[name]) for name in ("n", "dropped")]
        shares = [
            TableCell(f"{amount(count)} ({count / (row['n'] or 1):.1%})", number=count)
            for count in part["count"][: len(classes)]
        ]
        if differing:
            counts = part["count"].sort()
            shares = [TableCell(amount(size), number=size) for size in (float(len(counts)), counts[0], counts[-1])]
        table.rows.append([*(TableCell(shown(row[name])) for name in groups), *sizes, *shares])
    return table
