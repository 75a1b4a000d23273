"""The `rocframe` command."""

import gc
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rocframe._terminal import print_run, progress, say
from rocframe._version import __version__
from rocframe.errors import RocframeError

if TYPE_CHECKING:
    from rocframe._run.plan import Plan

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

_FILE = click.Path(path_type=Path)
_input = click.option(
    "--input", "paths", multiple=True, metavar="PATH", help="Replace the inputs' paths; - is standard input."
)
_output_dir = click.option("--output-dir", type=_FILE, metavar="DIR", help="Resolve outputs against this folder.")
_quiet = click.option("--quiet", is_flag=True, help="Print only errors and failed requirements.")


def _exit_after(items: Sequence[Any], task: Callable[[Any], bool | None]) -> None:
    """Do each, and exit by the worst outcome. A task returns False where a check fails."""
    status = 0
    for item in items:
        try:
            status = max(status, FAILED if task(item) is False else 0)
        except RocframeError as error:
            say(str(error), err=True)
            status = BAD_INPUT
    sys.exit(status)


def _plan(spec: Path, paths: Sequence[str] = (), output_dir: Path | None = None) -> "Plan":
    from rocframe._run.dataset import Dataset
    from rocframe._run.plan import Plan
    from rocframe._spec.loading import load_spec

    return Plan(Dataset(load_spec(spec), paths=paths), output_dir)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        """Click's own answer to Ctrl-C is exit 1, which here means a failed requirement."""
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            say("interrupted", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rocframe")
def cli() -> None:
    """Evaluate predictions from a YAML spec.

    Exit 0 on success, 1 when a requirement fails or outputs are stale, 2 on a bad spec, input or command.
    """


@cli.command()
@click.argument("specs", nargs=-1, required=True, type=_FILE, metavar="SPEC...")
@_input
@_output_dir
@_quiet
@click.option("--memory", metavar="SIZE", help="Work in partitions within about this much, such as 2GB.")
@click.option("--workers", type=click.IntRange(1, 256), metavar="N", help="Start a local Dask cluster.")
@click.option("--scheduler", metavar="ADDRESS", help="Use an existing Dask cluster.")
def apply(
    specs: Sequence[Path],
    paths: Sequence[str],
    output_dir: Path | None,
    quiet: bool,
    memory: str | None,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Compute and print each spec's results, and write its outputs."""
    from rocframe._run.run import Scale, run_spec
    from rocframe._spec.loading import load_spec

    if workers and scheduler:
        raise click.UsageError("give --workers or --scheduler, not both")

    def task(spec: Path) -> bool:
        with progress(quiet):
            run = run_spec(
                load_spec(spec),
                paths=paths,
                output_dir=output_dir,
                scale=Scale(memory, None, workers, scheduler),
            )
        return print_run(run, quiet)

    _exit_after(specs, task)


@cli.command()
@click.argument("specs", nargs=-1, required=True, type=_FILE, metavar="SPEC...")
@_input
def validate(specs: Sequence[Path], paths: Sequence[str]) -> None:
    """Check each spec and its inputs' columns, and compute nothing."""

    def task(spec: Path) -> None:
        _plan(spec, paths)
        say(f"{spec}: valid")

    _exit_after(specs, task)


@cli.command()
@click.argument("spec", type=_FILE)
@_input
@_output_dir
def status(spec: Path, paths: Sequence[str], output_dir: Path | None) -> None:
    """Say from the manifest whether the outputs are stale, and why."""
    from rocframe._run.manifest import staleness

    def task(spec: Path) -> bool:
        reasons = list(staleness(_plan(spec, paths, output_dir)))
        say("\n  ".join([f"{spec}: {'stale' if reasons else 'up to date'}", *reasons]))
        return not reasons

    _exit_after([spec], task)


@cli.command()
@click.argument("spec", type=_FILE)
@_input
def explain(spec: Path, paths: Sequence[str]) -> None:
    """Print the calls that a spec compiles to, and their Polars plans."""
    _exit_after([spec], lambda spec: say(_plan(spec, paths).explain()))


@cli.command()
@click.argument("file")
@click.option("--encoding", help="Of a text file that is not UTF-8.")
def init(file: str, encoding: str | None) -> None:
    """Print a commented starter spec for a file of predictions."""
    from rocframe._run.starter import starter_spec

    _exit_after([file], lambda file: click.echo(starter_spec(file, encoding), nl=False))


@cli.command()
@click.argument("config", type=_FILE)
@click.option("--to-spec", is_flag=True, help="Print it as a spec, to be saved in the working directory.")
@_quiet
def keel(config: Path, to_spec: bool, quiet: bool) -> None:
    """Run a RocKeel configuration file."""
    import yaml

    from rocframe._run.rockeel import keel_spec
    from rocframe._run.run import run_spec
    from rocframe._spec.document import Origin
    from rocframe._spec.loading import checked

    def task(config: Path) -> None:
        spec = keel_spec(config)
        if to_spec:
            click.echo(yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, default_flow_style=None), nl=False)
        else:
            print_run(run_spec(checked(spec, Origin(str(config), file=config))), quiet)

    _exit_after([config], task)


@cli.command()
def schema() -> None:
    """Print the JSON Schema of specs."""
    from rocframe._spec.schema import json_schema

    click.echo(json_schema(), nl=False)


def main() -> None:
    # What is imported lives to the end, and searching it for cycles would take a fifth of a small run.
    gc.freeze()
    # A job that is told to stop cleans up as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    cli(prog_name="rocframe")
