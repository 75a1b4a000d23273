"""What the command line prints: results on standard output, progress on a terminal's standard error."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click
import polars as pl

from rocframe._engine.progress import silent, tracker
from rocframe._inputs.paths import shortest
from rocframe._problem.findings import Finding, listener
from rocframe._problem.options import counted
from rocframe._problem.result import Result
from rocframe.render._tables.formats import to_text
from rocframe.render._tables.model import TableOptions
from rocframe.render._text import printable

if TYPE_CHECKING:
    from rocframe._spec.run import Run

_MOST_VALUES = 400


def say(text: str, err: bool = False) -> None:
    """Print text with its control characters escaped, since it may hold a user's labels or paths."""
    click.echo("\n".join(map(printable, text.split("\n"))), err=err)


def _warn(finding: Finding) -> None:
    say(f"warning: {finding.text}", err=True)


def _print_table(run: "Run", result: Result, heading: str | None, err: bool = False) -> None:
    from rocframe._outputs.catalog import build_table

    # A table of slices keeps itself short.
    hidden = 0 if result.kind == "slices" else max(0, result.rows.height - _MOST_VALUES)
    digits = max((product.output.digits for product in run.plan.products), default=3)
    options = TableOptions(digits=max(digits, 3), caption=heading, wording=run.plan.wording())
    table = build_table(replace(result, rows=result.rows.head(result.rows.height - hidden)), options)
    room = shutil.get_terminal_size((120, 24)).columns
    more = f"... and {counted(hidden, 'more value')}; write them to a file to see all\n" if hidden else ""
    click.echo(to_text(table, room, lambda text: click.style(text, bold=True)) + more, err=err)


def print_run(run: "Run", quiet: bool) -> bool:
    """Print the results unless `quiet`, and the findings and failed requirements always. Say whether all passed."""
    from rocframe._outputs.catalog import OUTPUTS
    from rocframe.render._words import is_failure, unchecked

    if not quiet:
        for name, result in run.sections.items():
            # With many data sets, rows for single classes would bury the overall values.
            result = result.overall() if result.tasks and name in ("metrics", "compare") else result
            _print_table(run, result, run.plan.spec.title if name == "metrics" else OUTPUTS[name].title)
        if counts := run.explored_counts():
            _print_table(run, counts, OUTPUTS["confusion"].title)
        for path in run.written:
            say(f"wrote {shortest(path)}")
    for finding in run.findings():
        _warn(finding)
    if run.outcome is None:
        return True
    passed, unmet = run.outcome.rows["passed"], run.outcome.filter(~pl.col("passed"))
    failed, remarks = unmet.filter(is_failure(unmet)).rows.height, unchecked(run.outcome)
    heading = (
        f"{failed:,} of {counted(passed.count(), 'check')} failed"
        if failed
        else f"{counted(int(passed.sum()), 'check')} passed"
    )
    if unmet.rows.height:
        _print_table(run, unmet, heading + remarks, err=True)
    elif remarks or not quiet:
        say(heading + remarks, err=quiet)
    return not failed


@contextmanager
def progress(quiet: bool) -> Iterator[None]:
    """Print a run's findings as they arise, and show its progress on a terminal unless `quiet`."""
    token, tracked = listener.set(_warn), tracker.set(silent)
    try:
        with _bars() if not quiet and sys.stderr and sys.stderr.isatty() else nullcontext():
            yield
    finally:
        listener.reset(token)
        tracker.reset(tracked)


@contextmanager
def _bars() -> Iterator[None]:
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
