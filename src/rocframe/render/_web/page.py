"""A report as one HTML page."""

import base64
import json
import re
from dataclasses import replace
from importlib.resources import files

from rocframe._problem.options import counted
from rocframe.render._chart import Chart
from rocframe.render._registry import get_renderer
from rocframe.render._report_model import Element, Interactive, Report, Warnings
from rocframe.render._tables.formats import to_html
from rocframe.render._tables.model import Table
from rocframe.render._text import html

_LONG = 20
"""A table with more rows than this is folded, unless it has flagged rows."""


def report_html(report: Report) -> str:
    links, sections = [], []
    for i, (title, elements) in enumerate(report.sections.items()):
        # A section that only the script can fill stays hidden until the script shows it.
        scripted = ' class="scripted" hidden' if any(isinstance(element, Interactive) for element in elements) else ""
        links.append(f'<a href="#s{i}"{scripted}>{html(title)}</a>')
        body = "".join(_element(element, title in report.folded) for element in elements)
        sections.append(
            f'<section id="s{i}"{scripted}><h2>{html(title)}</h2>\n<div class="flow">{body}</div></section>\n'
        )
    head = f"<h1>{html(report.title)}</h1>\n"
    if verdict := report.verdict:
        head += f'<p class="verdict {"passed" if verdict.passed else "failed"}">{html(verdict.text)}</p>\n'
    head += "".join(f'<p class="opening">{html(paragraph)}</p>\n' for paragraph in report.opening.paragraphs)
    cards = "".join(
        f"<div><dt>{html(label)}</dt><dd>{html(number)}</dd></div>" for label, number in report.opening.headlines
    )
    head += f'<dl class="headlines">{cards}</dl>\n'
    return html_page(report.title, f"{head}<nav>{' '.join(links)}</nav>\n<main>\n{''.join(sections)}</main>\n")


def html_page(title: str, body: str) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{html(title)}</title>\n<style>\n{_file('page.css')}</style>\n</head>\n<body>\n"
        f"{body}<script>\n{_file('page.js')}</script>\n</body>\n</html>\n"
    )


def _file(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _element(element: Element, folded: bool) -> str:
    match element:
        case Table() if (folded or len(element.rows) > _LONG) and not element.flagged:
            summary = f"<summary>A table of {counted(len(element.rows), 'row')}</summary>"
            return f'<details>{summary}<div class="table">{to_html(element)}</div></details>\n'
        case Table():
            return f'<div class="table">{to_html(element)}</div>\n'
        case Chart():
            return _figure(element)
        case Warnings():
            return f'<ul class="warnings">{"".join(f"<li>{html(item)}</li>" for item in element.items)}</ul>\n'
        case Interactive():
            # No label can end the script, or open a comment in it.
            data = json.dumps(element.data, separators=(",", ":")).replace("<", "\\u003c")
            counts = f'<script type="application/json" id="counts">{data}</script>'
            return f"{_file('explorer.html')}{counts}\n<script>\n{_file('explorer.js')}</script>\n"
    return f"<p>{html(element)}</p>\n"


def _as_seen(svg: bytes) -> bytes:
    """Round positions to a tenth of a point. Further digits would tell the weight of each row on a curve."""

    def rounded(attribute: re.Match[bytes]) -> bytes:
        return re.sub(rb"\d+\.\d{2,}", lambda number: b"%.1f" % float(number[0]), attribute[0])

    return re.sub(rb' [dxy]="[^"]*"', rounded, svg)


def _figure(chart: Chart) -> str:
    """Write a chart as one image for each panel, so that the panels flow to fit a phone."""
    images = []
    for panel in chart.panels:
        alone = replace(chart, panels=(panel,), columns=1, width=max(chart.width, 5.6), title=None, notes=())
        data = base64.b64encode(_as_seen(get_renderer("matplotlib").render(alone, ".svg"))).decode()
        words = [chart.title, panel.title or panel.y.label or panel.x.label, *(entry.label for entry in panel.entries)]
        images.append(f'<img alt="{html("; ".join(filter(None, words)))}" src="data:image/svg+xml;base64,{data}">')
    title = f"<figcaption>{html(chart.title)}</figcaption>" if chart.title else ""
    notes = f'<p class="note">{" ".join(map(html, chart.notes))}</p>' if chart.notes else ""
    kinds = ["wide" if chart.width > 8 else "square", "single" if len(images) == 1 else "several"]
    return f'<figure class="{" ".join(kinds)}">{title}<div class="panels">{"".join(images)}</div>{notes}</figure>\n'
