"""The `rocframe` command."""

import gc
import glob
import io
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from rocframe._terminal import print_run, progress, say
from rocframe._version import __version__
from rocframe.errors import RocframeError

if TYPE_CHECKING:
    from rocframe._inputs.inputs import Files
    from rocframe._spec.plan import Plan

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

_FILE = click.Path(path_type=Path)
_input = click.option(
    "--input", "paths", multiple=True, metavar="PATH", help="Replace the inputs' paths; - is standard input."
)
_output_dir = click.option("--output-dir", type=_FILE, metavar="DIR", help="Resolve outputs against this folder.")
_memory = click.option("--memory", metavar="SIZE", help="Work in partitions within about this much, such as 2GB.")
_quiet = click.option("--quiet", is_flag=True, help="Print only warnings, errors and failed requirements.")


def _exit_after(items: Sequence[Any], task: Callable[[Any, "Files"], bool | None]) -> None:
    """Run the task on each item, and exit with the status of the worst outcome.

    A task returns False if one of its checks fails.
    """
    from rocframe._inputs.inputs import Files

    status = 0
    # Several specs may read one pipe.
    with Files() as files:
        for item in items:
            try:
                status = max(status, FAILED if task(item, files) is False else 0)
            except RocframeError as error:
                say(str(error), err=True)
                status = BAD_INPUT
    sys.exit(status)


def _plan(spec: Path, files: "Files", paths: Sequence[str] = (), output_dir: Path | None = None) -> "Plan":
    from rocframe._spec.dataset import Dataset
    from rocframe._spec.loading import load_spec
    from rocframe._spec.plan import Plan

    return Plan(Dataset(load_spec(spec), files, paths=paths), output_dir)


def _expanded(specs: Sequence[Path]) -> list[Path]:
    """Expand the wildcards in the specs' paths, because a Windows shell leaves that to the program."""
    matches = ([spec] if os.path.lexists(spec) else sorted(map(Path, glob.glob(str(spec)))) or [spec] for spec in specs)  # noqa: PTH207
    return [path for paths in matches for path in paths]


def _print_file(text: str) -> None:
    """Print text that the user will save as a file. It is always UTF-8, the encoding in which it will be read."""
    click.echo(text.encode(), nl=False)


@contextmanager
def _exit_codes() -> Iterator[None]:
    """Turn Ctrl-C and unexpected errors into a message and an exit status other than 1.

    Click exits with 1 on Ctrl-C, and Python does on any error, but here 1 means a failed requirement.
    """
    try:
        yield
    except (click.ClickException, click.exceptions.Exit, SystemExit):
        raise
    except KeyboardInterrupt:
        _exit_with("interrupted", INTERRUPTED)
    except OSError as error:
        _exit_with(f"{error.filename or 'cannot write the output'}: {error.strerror or error}", BAD_INPUT)
    except MemoryError:
        _exit_with("out of memory; `--memory` works in partitions", BAD_INPUT)
    # A panic in Polars is not a subclass of Exception.
    except BaseException as error:
        if os.environ.get("ROCFRAME_TRACEBACK"):
            traceback.print_exc()
        _exit_with(f"unexpected {type(error).__name__}: {error}; ROCFRAME_TRACEBACK=1 shows where", BAD_INPUT)


def _exit_with(message: str, status: int) -> NoReturn:
    with suppress(OSError):
        say(message, err=True)
    sys.exit(status)


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Click must not expand a pattern in --input: it may hold a {name}, and its files are one input.
        return super().main(*args, **{**kwargs, "windows_expand_args": False})

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _exit_codes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_codes():
            return super().invoke(ctx)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="rocframe")
def cli() -> None:
    """Evaluate predictions from a YAML spec.

    Exit 0 on success, 1 when a requirement fails or outputs are stale, 2 on any other failure.
    """


@cli.command()
@click.argument("specs", nargs=-1, required=True, type=_FILE, metavar="SPEC...")
@_input
@_output_dir
@_quiet
@_memory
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
    from rocframe._spec.loading import load_spec
    from rocframe._spec.run import Scale, run_spec

    if workers and scheduler:
        raise click.UsageError("give --workers or --scheduler, not both")

    def task(spec: Path, files: "Files") -> bool:
        with progress(quiet):
            scale = Scale(memory, None, workers, scheduler)
            run = run_spec(load_spec(spec), files, paths=paths, output_dir=output_dir, scale=scale)
            run.write()
        return print_run(run, quiet)

    if len(specs := _expanded(specs)) > 1:
        _refuse_clashes(specs, output_dir)
    _exit_after(specs, task)


def _refuse_clashes(specs: Sequence[Path], output_dir: Path | None) -> None:
    """Exit if one of the specs would overwrite an input or output of an earlier one."""
    from rocframe._spec.loading import load_spec
    from rocframe._spec.overwriting import refuse_overwrites_among

    loaded = []
    # Pipes are skipped, as they can be read only once. A spec's errors are reported later, when it is run.
    for spec in filter(Path.is_file, {os.path.realpath(spec): spec for spec in specs}.values()):
        with suppress(RocframeError):
            loaded.append(load_spec(spec))
    try:
        refuse_overwrites_among(loaded, output_dir)
    except RocframeError as error:
        _exit_with(str(error), BAD_INPUT)


@cli.command()
@click.argument("specs", nargs=-1, required=True, type=_FILE, metavar="SPEC...")
@_input
def validate(specs: Sequence[Path], paths: Sequence[str]) -> None:
    """Check each spec and its inputs' columns, and compute nothing."""

    def task(spec: Path, files: "Files") -> None:
        _plan(spec, files, paths)
        say(f"{spec}: valid")

    _exit_after(_expanded(specs), task)


@cli.command()
@click.argument("spec", type=_FILE)
@_input
@_output_dir
def status(spec: Path, paths: Sequence[str], output_dir: Path | None) -> None:
    """Say from the manifest whether the outputs are stale, and why."""
    from rocframe._spec.manifest import staleness

    def task(spec: Path, files: "Files") -> bool:
        reasons = list(staleness(_plan(spec, files, paths, output_dir)))
        say("\n  ".join([f"{spec}: {'stale' if reasons else 'up to date'}", *reasons]))
        return not reasons

    _exit_after([spec], task)


@cli.command()
@click.argument("spec", type=_FILE)
@_input
@_memory
def explain(spec: Path, paths: Sequence[str], memory: str | None) -> None:
    """Compute a spec, write nothing, and print each call with the Polars plans that it ran."""
    from rocframe._engine import trace
    from rocframe._spec.loading import load_spec
    from rocframe._spec.run import Scale, run_spec

    def task(spec: Path, files: "Files") -> None:
        with progress(quiet=True), trace.recorded() as steps:
            run_spec(load_spec(spec), files, paths=paths, scale=Scale(memory))
        say("\n\n".join(steps))

    _exit_after([spec], task)


@cli.command()
@click.argument("file")
@click.option("--encoding", help="Of a text file that is not UTF-8.")
def init(file: str, encoding: str | None) -> None:
    """Print a commented starter spec for a file of predictions."""
    from rocframe._init.starter import starter_spec

    _exit_after([file], lambda file, files: _print_file(starter_spec(file, files, encoding)))


@cli.command()
@click.argument("config", type=_FILE)
@click.option("--to-spec", is_flag=True, help="Print it as a spec, to be saved in the working directory.")
@_quiet
def keel(config: Path, to_spec: bool, quiet: bool) -> None:
    """Run a RocKeel configuration file."""
    import yaml

    from rocframe._init.rockeel import keel_spec
    from rocframe._spec.document import Origin
    from rocframe._spec.loading import checked
    from rocframe._spec.run import run_spec

    def task(config: Path, files: "Files") -> None:
        spec = keel_spec(config, files)
        if to_spec:
            _print_file(yaml.safe_dump(spec, sort_keys=False, allow_unicode=True, default_flow_style=None))
        else:
            with progress(quiet):
                run = run_spec(checked(spec, Origin(str(config), file=config)), files)
                run.write()
            print_run(run, quiet)

    _exit_after([config], task)


@cli.command()
def schema() -> None:
    """Print the JSON Schema of specs."""
    from rocframe._spec.schema import json_schema

    _print_file(json_schema())


def main() -> None:
    # Imported objects live until the end, and searching them for cycles would take a fifth of a small run.
    gc.freeze()
    # A job that is told to stop cleans up as it does on Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Into a file or pipe, Windows would write its legacy code page.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        cli(prog_name="rocframe")
    finally:
        _drop_what_cannot_be_written()


def _drop_what_cannot_be_written() -> None:
    """Flush the standard streams, and discard the output of a stream that cannot be written.

    Otherwise Python would flush it again as it exits, fail, and replace the exit code.
    """
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
