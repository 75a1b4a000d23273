"""A report for a pull request or a job's summary: the verdict, then what explains it, with the rest folded away."""

from dataclasses import replace

from rocframe._problem.options import counted
from rocframe.render._report_model import Element, Report, Warnings
from rocframe.render._tables.formats import to_markdown
from rocframe.render._tables.model import Table
from rocframe.render._text import html, markdown

_FEW_OTHERS = 8
_MOST_ROWS = 60
"""The most rows shown of each table, since a comment on GitHub holds 65,536 characters."""


def report_markdown(report: Report) -> str:
    parts = [f"## {markdown(report.title)}\n"]
    if report.verdict:
        parts = [f"## {markdown(report.verdict.text)}\n", f"**{markdown(report.title).strip()}**\n"]
    parts += [f"{markdown(paragraph)}\n" for paragraph in report.opening.paragraphs]
    parts.append(
        "".join(f"- {markdown(label)}: **{markdown(number)}**\n" for label, number in report.opening.headlines)
    )
    for title, elements in report.sections.items():
        body = "\n".join(filter(None, map(_element, elements)))
        if all(map(_is_urgent, elements)) or (title == "Metrics" and not report.verdict):
            parts.append(f"### {markdown(title)}\n\n{body}")
            continue
        for table in (element for element in elements if isinstance(element, Table) and element.flagged):
            flagged = replace(table, rows=[table.rows[i] for i in sorted(table.flagged)], legend=[])
            parts.append(f"### {markdown(title)}\n\n{_element(flagged)}")
            title = f"{title}, in full"
        parts.append(f"<details><summary>{html(title)}</summary>\n\n{body}\n</details>\n")
    return "\n".join(parts)


def _is_urgent(element: Element) -> bool:
    """Tell whether an element is shown whole: warnings, or a table with flagged rows and few others."""
    if isinstance(element, Table):
        return bool(element.flagged) and len(element.rows) - len(element.flagged) <= _FEW_OTHERS
    return isinstance(element, Warnings)


def _element(element: Element) -> str | None:
    match element:
        case Table():
            more = len(element.rows) - _MOST_ROWS
            legend = [f"{counted(more, 'more row')} not shown."] if more > 0 else []
            return to_markdown(replace(element, rows=element.rows[:_MOST_ROWS], legend=[*legend, *element.legend]))
        case Warnings():
            return "".join(f"- {markdown(item)}\n" for item in element.items)
        case str():
            return markdown(element) + "\n"
    return None
