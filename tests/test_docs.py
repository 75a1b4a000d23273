"""Every example in the README, the docs and the docstrings runs, and so does every spec."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import manual
import polars as pl
import pytest
from sklearn import metrics as sk

import rocframe as rf
from rocframe._curves.kinds import CURVES
from rocframe._inputs.formats import FORMATS
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import METRICS
from rocframe._metrics.rules import RULES
from rocframe._outputs.catalog import shows
from rocframe._spec import models
from rocframe._stats.adjust import ADJUSTMENTS
from rocframe._stats.intervals import INTERVALS
from rocframe._stats.significance import TESTS

ROOT = Path(__file__).parent.parent


@pytest.fixture
def checkout(here):
    manual.lay_out(here)


@pytest.mark.parametrize("page", manual.PAGES, ids=lambda page: page.stem)
def test_examples_run_and_links_lead_somewhere(page, checkout, own_metrics):
    text = page.read_text("utf-8")
    assert manual.refreshed(text) == text, "run `make gallery`"
    for name, made in manual.figures(text).items():
        assert made
        assert (ROOT / "docs/images" / name).exists()
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", re.sub(r"`[^`\n]*`", "", text)):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or f"# {anchor}\n".replace("-", " ") in linked.read_text().lower().replace("-", " ")


def test_parameters_are_explained_in_the_source():
    for function in filter(inspect.isfunction, map(vars(rf).get, rf.__all__)):
        explained = re.findall(r"^        (\w+): ", function.__doc__, re.MULTILINE)
        assert explained == list(inspect.signature(function).parameters)


def test_docstrings(own_metrics):
    modules = [importlib.import_module(module.name) for module in pkgutil.walk_packages(rf.__path__, "rocframe.")]
    results = [doctest.testmod(module, extraglobs={"pl": pl}) for module in modules]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 20


def test_the_docs_have_every_metric_and_key():
    rows = [row.split("|")[1:3] for row in (ROOT / "docs/metrics.md").read_text().splitlines() if row.startswith("| `")]
    listed = {name: better.strip() for names, better in reversed(rows) for name in re.findall(r"`(\w+)", names)}
    assert {name: listed.get(name) for name in METRICS} == {
        name: f"near {one.better:g}" if isinstance(one.better, float) else one.better or "neither"
        for name, one in METRICS.items()
    }
    of_specs = "".join((ROOT / f"docs/{page}.md").read_text() for page in ("specs", "requirements"))
    words = set(re.findall(r"[`{ ](\w+)[`:]", of_specs))
    assert {
        key
        for model in (models.Spec, models.Input, models.Output, models.Requirement, models.Join, models.Slices)
        for key in model.model_fields
    } <= words


@pytest.mark.parametrize(
    ("page", "catalog"),
    [
        ("cut-offs", RULES),
        ("metrics", BASELINES),
        ("statistics", INTERVALS),
        ("comparisons", TESTS),
        ("comparisons", ADJUSTMENTS),
        ("inputs", FORMATS),
        ("curves", CURVES),
        ("specs", shows()),
        ("gallery", shows().keys() - {"trend", "forest"}),
        ("coverage", [one.name for one in METRICS.values() if not one.is_count]),
    ],
)
def test_the_docs_have_every_entry_of_a_catalog(page, catalog):
    assert set(catalog) - set(re.findall(r"`(\w+)[`(]", (ROOT / f"docs/{page}.md").read_text("utf-8"))) == set()


@pytest.mark.parametrize("name", [path.name for path in sorted((ROOT / "specs").glob("*.yaml"))])
@pytest.mark.slow
def test_specs(name, checkout, command, pdf_text):
    spec = Path("specs") / name
    assert len(spec.read_text().splitlines()) <= 25
    result = command("apply", spec)
    written = [Path(path) for path in re.findall("wrote (.*)", result.stdout)]
    assert result.exit_code == 0
    assert len(written) >= len(rf.load_spec(spec).outputs)
    latex = [path for path in written if path.suffix == ".tex"]
    documents = [path for path in latex if "documentclass" in path.read_text()]
    fragments = "".join(rf"\input{{{path}}}" for path in latex if path not in documents)
    for source in [*documents, *filter(None, [fragments])]:
        assert re.search(r"0\.\d{3}", pdf_text(source))


def test_the_example_paper(checkout, pdf_text, monkeypatch):
    monkeypatch.chdir("examples/analysis")
    area = rf.apply("spec.yaml")["metrics"]["value"][0]
    assert f"On 569 tumours, logistic regression reached an AUC of {area:.3f} [" in " ".join(
        pdf_text(Path("paper.tex")).split()
    )


def test_each_of_scikit_learns_metrics_has_its_line():
    text, modules = (ROOT / "docs/coming-from.md").read_text(), ("_classification", "_ranking", "_regression")
    theirs = [name for name in sk.__all__ if getattr(vars(sk)[name], "__module__", "").endswith(modules)]
    assert len(theirs) > 40
    assert [name for name in theirs if f"`{name}`" not in text] == []
