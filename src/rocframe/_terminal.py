"""What the command line prints: results on standard output, progress on a terminal's standard error."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click
import polars as pl

from rocframe._core.options import counted
from rocframe._core.progress import tracker
from rocframe._core.ranks import Ranks
from rocframe.render._tables.formats import to_text
from rocframe.render._tables.layouts import TableOptions
from rocframe.render._text import printable

if TYPE_CHECKING:
    from rocframe._spec.run import Result, Run

_MOST_VALUES = 400
_REVERSED = 0.4
"""Lower than a report's 0.5, since this note names no case, and a useless model is below 0.5 half the time."""
_HEADINGS = {"metrics": None, "thresholds": "Operating points", "compare": "Comparisons", "rank": "Ranks"}


def say(text: str, err: bool = False) -> None:
    """Print text that may hold a user's own."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)


def _print_table(run: "Run", result: "Result", heading: str | None, err: bool = False) -> None:
    hidden = 0 if isinstance(result, Ranks) else max(0, result.height - _MOST_VALUES)
    shown = result if isinstance(result, Ranks) else result.head(_MOST_VALUES)
    digits = max((product.output.digits for product in run.plan.products), default=3)
    table = run.table(shown, TableOptions(max(digits, 3), heading))
    room = shutil.get_terminal_size((120, 24)).columns
    more = f"... and {counted(hidden, 'more value')}; write them to a file to see all\n" if hidden else ""
    click.echo(to_text(table, room, lambda text: click.style(text, bold=True)) + more, err=err)


def print_run(run: "Run", quiet: bool) -> bool:
    """Print the results unless `quiet`, and the failed requirements always. Say whether all passed."""
    if not quiet:
        for name, heading in _HEADINGS.items():
            if name in run.results:
                _print_table(run, run.results[name], heading or run.plan.spec.title)
        if pooled := run.plan.dataset.pooled:
            say(f"note: the files of each {' and '.join(pooled)} are pooled; `by` would keep them apart")
        if not run.tables()["metrics"].filter(pl.col("metric") == "auc", pl.col("value") < _REVERSED).is_empty():
            say("note: an AUC is well below 0.5; check `direction` and `positive`")
        for path in run.written:
            say(f"wrote {min(os.path.relpath(path), str(path), key=len)}")
    outcome = run.results.get("require")
    if not isinstance(outcome, pl.DataFrame):
        return True
    failed = outcome.filter(~pl.col("passed"))
    if failed.height:
        _print_table(run, failed, f"{failed.height:,} of {counted(outcome.height, 'check')} failed", err=True)
    elif not quiet:
        say(f"{counted(outcome.height, 'check')} passed")
    return failed.is_empty()


@contextmanager
def progress(quiet: bool) -> Iterator[None]:
    if quiet or not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:

        def show(steps: Iterable[Any], description: str, count: int) -> Iterator[Any]:
            task = bars.add_task(description, total=count)
            for step in steps:
                yield step
                bars.advance(task)
            bars.remove_task(task)

        token = tracker.set(show)
        try:
            yield
        finally:
            tracker.reset(token)
