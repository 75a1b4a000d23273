import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from rocframe._analyses import reused_plan
from rocframe._cli import cli
from rocframe._metrics.catalog import METRICS
from rocframe._metrics.custom import DEFINED
from rocframe.render._fonts import font_with

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def unavailable(reason):
    """CI installs everything, so there a skip would hide a test that never ran."""
    (pytest.fail if os.environ.get("ROCFRAME_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def program():
    return lambda name: shutil.which(name) or unavailable(f"{name} is not installed")


@pytest.fixture(scope="session")
def chinese_font():
    return font_with("逻") or unavailable("no font for Chinese is installed")


@pytest.fixture(scope="session")
def reference():
    """The folder of other people's data, which the project does not carry."""
    folder = ROOT.parent / "shared" / "data"
    return folder if folder.is_dir() else unavailable("the reference data are not beside the checkout")


@pytest.fixture(scope="session")
def expected(reference):
    table = pl.read_csv(reference / "expected.csv")
    return {(case, quantity): value for case, quantity, value, _ in table.iter_rows()}


@pytest.fixture
def as_if_large(monkeypatch):
    """Small eager frames take the way of large ones, and not the plan of a lazy frame."""
    monkeypatch.setattr(reused_plan, "MOST_ROWS", 0)


@pytest.fixture(params=["eager", "streaming", "in-memory"])
def run(request, as_if_large):
    """Call a function on an eager frame, or on a lazy one with each engine."""

    def call(function, frame, *args, **kwargs):
        if request.param == "eager":
            return function(frame, *args, **kwargs)
        result = function(frame.lazy(), *args, **kwargs)
        assert isinstance(result, pl.LazyFrame)
        collected = result.collect(engine=request.param)
        assert collected.schema == result.collect_schema()
        return collected

    return call


@pytest.fixture
def own_metrics():
    """Metrics that a test defines are gone after it."""
    yield
    while DEFINED:
        del METRICS[DEFINED.popitem()[0]]


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(here):
    return lambda *args, **kwargs: CliRunner().invoke(cli, list(map(str, args)), catch_exceptions=False, **kwargs)


@pytest.fixture
def python(here):
    """Run Python in a process of its own."""

    def run(*arguments, env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 120} | options
        return subprocess.run([sys.executable, *arguments], env=os.environ | (env or {}), **options)

    return run


@pytest.fixture
def pdf_text(here, program):
    """Compile a document, or a body in an article, and give the text of the PDF."""

    def compile_(source):
        if isinstance(source, str):
            preamble = (
                r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,pgfplots,booktabs,longtable}"
            )
            Path("main.tex").write_text(rf"{preamble}\begin{{document}}{source}\end{{document}}")
            source = Path("main.tex")
        options = ["-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape"]
        done = subprocess.run([program("pdflatex"), *options, source], capture_output=True, timeout=120)
        assert done.returncode == 0, done.stdout.decode("latin-1")[-1500:]
        return subprocess.check_output([program("pdftotext"), "-layout", f"{source.stem}.pdf", "-"], text=True)

    return compile_


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def opened(browser):
    """Open a file. No script of it may fail, and it may ask for nothing else."""
    pages, faults = [], []

    def open_(path, **options):
        address = Path(path).absolute().as_uri()
        pages.append(page := browser.new_page(offline=True, **options))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url == address or faults.append(request.url))
        page.goto(address)
        return page

    yield open_
    for page in pages:
        page.close()
    assert faults == []
