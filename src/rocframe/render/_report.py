"""A report as one self-contained HTML page, or a LaTeX document."""

import base64
from dataclasses import replace
from importlib.resources import files

from rocframe.render import _pgfplots
from rocframe.render._chart import Chart
from rocframe.render._latex_document import document
from rocframe.render._registry import get_renderer
from rocframe.render._report_model import Element, Report, Warnings
from rocframe.render._tables.formats import to_html, to_latex
from rocframe.render._tables.model import Table
from rocframe.render._text import html, latex


def report_latex(report: Report) -> str:
    def element(element: Element) -> str:
        match element:
            case Table():
                return to_latex(element, room=115, floats=False)
            case Chart():
                return _pgfplots.fragment(element)
            case Warnings():
                items = "".join(f"\\item {latex(item)}\n" for item in element.items)
                return f"\\begin{{itemize}}\\setlength{{\\itemsep}}{{0pt}}\n{items}\\end{{itemize}}\n"
        return latex(element) + "\n"

    parts = [f"{{\\LARGE\\bfseries {latex(report.title)}\\par}}\n"]
    for title, elements in report.sections.items():
        parts += [f"\\section*{{{latex(title)}}}", *map(element, elements)]
    return document("\n".join(parts), numbered=True)


def _figure(chart: Chart) -> str:
    """An image per panel, so that they flow to fit a phone."""
    images = []
    for panel in chart.panels:
        alone = replace(chart, panels=(panel,), columns=1, width=max(chart.width, 5.6), title=None, notes=())
        data = base64.b64encode(get_renderer("matplotlib").render(alone, ".svg")).decode()
        words = [chart.title, panel.title, *(entry.label for entry in panel.entries)]
        size = ' class="wide"' if alone.width > 8 else ""
        images.append(
            f'<img{size} alt="{html("; ".join(filter(None, words)))}" src="data:image/svg+xml;base64,{data}">'
        )
    title = f"<figcaption>{html(chart.title)}</figcaption>" if chart.title else ""
    notes = "".join(f'<p class="note">{html(note)}</p>' for note in chart.notes)
    return f'<figure>{title}<div class="panels">{"".join(images)}</div>{notes}</figure>\n'


def report_html(report: Report) -> str:
    def element(element: Element) -> str:
        match element:
            case Table():
                return to_html(element)
            case Chart():
                return _figure(element)
            case Warnings():
                return f'<ul class="warnings">{"".join(f"<li>{html(item)}</li>" for item in element.items)}</ul>\n'
        return f"<p>{html(element)}</p>\n"

    links = " ".join(f'<a href="#s{i}">{html(title)}</a>' for i, title in enumerate(report.sections))
    sections = "".join(
        f'<section id="s{i}"><h2>{html(title)}</h2>\n{"".join(map(element, elements))}</section>\n'
        for i, (title, elements) in enumerate(report.sections.items())
    )
    return html_page(report.title, f"<h1>{html(report.title)}</h1>\n<nav>{links}</nav>\n{sections}")


def html_page(title: str, body: str) -> str:
    style, script = (files(__package__).joinpath(f"_report.{kind}").read_text("utf-8") for kind in ("css", "js"))
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n<link rel="icon" href="data:,">\n'
        f"<title>{html(title)}</title>\n<style>\n{style}</style>\n</head>\n<body>\n"
        f"{body}<script>\n{script}</script>\n</body>\n</html>\n"
    )
