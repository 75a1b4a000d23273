"""A report as a LaTeX document."""

from rocframe.render import _pgfplots
from rocframe.render._chart import Chart
from rocframe.render._latex_document import document
from rocframe.render._report_model import Element, Report, Warnings
from rocframe.render._tables.formats import to_latex
from rocframe.render._tables.model import Table
from rocframe.render._text import latex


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
        return latex(element) + "\n" if isinstance(element, str) else ""

    parts = [f"{{\\LARGE\\bfseries {latex(report.title)}\\par}}\n"]
    if report.verdict:
        parts.append(f"\\medskip\\noindent\\fbox{{\\large\\bfseries {latex(report.verdict.text)}}}\n")
    parts += map(element, report.opening.paragraphs)
    lines = "".join(
        f"{latex(label)} & \\textbf{{{latex(number)}}} \\\\\n" for label, number in report.opening.headlines
    )
    parts += [f"\\begin{{tabular}}{{@{{}}ll}}\n{lines}\\end{{tabular}}\n"] if lines else []
    for title, elements in report.sections.items():
        parts += [f"\\section*{{{latex(title)}}}", *map(element, elements)]
    return document("\n".join(parts), numbered=True)
