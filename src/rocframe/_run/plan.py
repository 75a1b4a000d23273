"""All that a spec will compute and write, checked before any row is read."""

import filecmp
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

import polars as pl

from rocframe._analyses.analysis import Analysis, RowAnalysis
from rocframe._analyses.compare import tests as known_tests
from rocframe._analyses.curves import Curves
from rocframe._analyses.metrics import Metrics
from rocframe._analyses.rank import Rank
from rocframe._analyses.thresholds import Thresholds
from rocframe._core.keywords import DEFAULTS
from rocframe._core.options import one_of
from rocframe._core.tasks import Multilabel
from rocframe._metrics.baselines import BASELINES
from rocframe._outputs.catalog import shows
from rocframe._readers.paths import portable
from rocframe._report.contents import Contents, Exhibit
from rocframe._run.compiler import Compiler
from rocframe._run.dataset import Dataset
from rocframe._run.requirements import check_rule
from rocframe._spec.document import Fault, Location
from rocframe._spec.models import Call, Model, Output, Words
from rocframe._spec.outputs import Medium, medium_of
from rocframe.errors import RocframeError, SpecError
from rocframe.render._charts.options import FigureOptions
from rocframe.render._names import Wording

A = TypeVar("A", bound=Analysis)

_MOST_DRAWN = 12
SECTIONS = ("metrics", "thresholds", "compare", "rank")
"""The results that a spec asks for at its top."""


@dataclass(frozen=True)
class Product:
    """An output, and what it shows."""

    output: Output
    medium: Medium
    path: Path
    content: Exhibit | Contents | None


class Plan:
    def __init__(
        self, dataset: Dataset, output_dir: Path | None = None, split: bool = False, schema: pl.Schema | None = None
    ) -> None:
        """With `split`, it is checked for a run on partitions. `schema` is that of the rows, once they are read."""
        self.dataset, self.spec, self._split = dataset, dataset.spec, split
        self.folder = output_dir or self.spec._origin.folder
        self.compiler = Compiler(
            self.spec, dataset.roles, dataset.outline() if schema is None else schema, dataset.settle
        )
        self.analyses: list[Analysis] = []
        self.sections: dict[str, Analysis] = {}
        self.named: dict[str, Analysis] = {}
        """The results that `apply` returns."""
        self.gate: Metrics | None = None
        self.products: list[Product] = []
        self.manifest = None if self.spec.manifest is None else self._path(self.spec.manifest)
        self._faults: list[Fault] = []

        self._plan_sections()
        for i, output in enumerate(self.spec.outputs):
            with self._at("outputs", i, own=output):
                self._plan_output(output)
        if not self._faults:
            self._faults += [Fault((key,), message, on_key=True) for key, message in self.compiler.unused().items()]
        self._check_paths()
        if self._faults:
            raise self.spec._origin.error(self._faults)

    def calls(self) -> Iterator[tuple[RowAnalysis, dict[str, Any]]]:
        """Each analysis of the rows, with its keywords as a spec would write them."""
        for analysis in self.analyses:
            if isinstance(analysis, RowAnalysis):
                keywords = {
                    key: value for key, value in analysis.keywords.items() if key not in ("assumption", "settle")
                }
                yield analysis, keywords | {"by": [self.dataset.group_of(key) for key in keywords["by"]]}

    def explain(self) -> str:
        """Each call, and the Polars plan that it builds on the inputs' columns."""
        parts = [f"# read {part.stored.name}: {', '.join(part.schema)}" for part in self.dataset.parts]
        for analysis, keywords in self.calls():
            keywords["by"] = [group.column for group in keywords["by"]]
            arguments = ", ".join(f"{key}={value!r}" for key, value in keywords.items())
            parts.append(f"\n# {analysis.call}({arguments})\n{analysis.explain(self.compiler.schema)}")
        return "\n".join(parts)

    @contextmanager
    def _at(self, *at: str | int, own: object = None) -> Iterator[None]:
        """Note an error at the key that it names: in this part of the spec if it is there, else at the top."""
        try:
            yield
        except RocframeError as error:
            sections = [(at, own), (("compare",), self.spec.compare), ((), self.spec)]
            given = [(place, section.given()) for place, section in sections if isinstance(section, Model)]
            homes = [(*place, key) for place, keys in given for key in keys if key == error.key]
            self._faults.append(Fault(homes[0] if homes else at, str(error)))

    def _add(self, analysis: A) -> A:
        """The analysis, or the one like it that is planned already."""
        for other in self.analyses:
            if isinstance(other, type(analysis)) and other.is_like(analysis):
                return other
        if isinstance(analysis, Rank) and analysis.values:
            self._add(analysis.values)
        if isinstance(analysis, RowAnalysis) and self._split:
            analysis.check_partitions()
        self.analyses.append(analysis)
        return analysis

    def _plan_sections(self) -> None:
        spec, compiler = self.spec, self.compiler
        asked = {"metrics": True, "thresholds": spec.thresholds, "compare": spec.compare, "rank": spec.rank}
        for name in filter(asked.get, SECTIONS):
            with self._at(name, own=asked[name]):
                self.sections[name] = self._add(compiler.main() if name == "metrics" else compiler.of_show(name, {}))
                self._publish(name, self.sections[name])
        if spec.require and not self._faults:
            rivals = [
                rule.beats for rule in spec.require if rule.beats in BASELINES.keys() - self.dataset.schema.keys()
            ]
            with self._at("require"):
                metrics = list(dict.fromkeys(rule.metric for rule in spec.require))
                baselines = list(dict.fromkeys([*(spec.baselines or []), *rivals]))
                self.gate = self._add(compiler.build(Metrics, {"metrics": metrics, "baselines": baselines}))
                for i, rule in enumerate(spec.require):
                    with self._at("require", i, own=rule):
                        check_rule(rule, self.gate)

    def _plan_output(self, output: Output) -> None:
        show, medium = shows()[output.show], medium_of(output)
        content: Exhibit | Contents | None = None
        if show.name == "report" and not self._faults:
            content = self._report_contents()
        elif show.analysis:
            own = {key: value for key, value in output.given().items() if key in Call.model_fields}
            marked = medium == "figure" and "thresholds" in show.figure_keys
            rules = own.pop("thresholds", None) if marked else None
            reference = own.pop("reference", None) if output.across else None
            overlaid = medium == "figure" and own.get("smooth")
            call = {key: value for key, value in own.items() if not (overlaid and key in ("bins", "binning"))}
            analysis = self._add(self.compiler.of_show(show.name, call))
            self._name(output, analysis)
            content = self._across(analysis, output, reference) if output.across else Exhibit(analysis)
            if medium == "figure":
                drawing = analysis.entry.drawing if isinstance(analysis, Curves) else None
                self.figure_options(output).check(show.name, show.figure_keys, drawing)
                content = self._exhibit(analysis, own, rules)
        self.products.append(Product(output, medium, self._path(output.path), content))

    def _exhibit(self, analysis: Analysis, own: dict[str, Any], rules: list[str] | None) -> Exhibit:
        """With curves go the legend's values, which also tell which curves are undefined, and the points to mark."""
        if not isinstance(analysis, Curves):
            return Exhibit(analysis)
        drawing = analysis.entry.drawing
        problem: dict[str, Any] = {key: own[key] for key in ("by", "positive", "multiclass") if key in own}
        if drawing.overlays:
            return self._overlaid(analysis, problem, own)
        if not drawing.of_counts:
            return Exhibit(analysis)
        legend = problem | {key: analysis.keywords.get(key) for key in ("folds", "ties")}
        legend |= {"average": list(analysis.averages)} if analysis.averages else {}
        # The legend has the tables' interval. Only where they have none does it take the band's.
        if self.spec.ci is None or ("ci" in own and not analysis.band):
            legend |= {key: own[key] for key in ("ci", "level", "resamples", "seed", "stratify") if key in own}
        main = self.sections.get("metrics")
        if isinstance(main, Metrics) and main.inference:
            unfit = analysis.problem.folds and "folds" not in main.inference.method.designs
            if unfit or drawing.metric is None:
                legend["ci"] = None
        values = self.compiler.build(Metrics, legend | {"metrics": [drawing.metric or "auc"], "baselines": None})
        if rules and (analysis.problem.folds or analysis.averages):
            raise SpecError("a mean curve has no cut-offs to mark; add `folds: null` to pool the folds", "thresholds")
        marks = self._add(self.compiler.build(Thresholds, problem | {"rules": rules})) if rules else None
        return Exhibit(analysis, self._add(values), marks)

    def _across(self, values: Analysis, output: Output, reference: str | None) -> Exhibit:
        """The spec's test, if it has one, marks each metric's wins and losses against the reference."""
        assert isinstance(values, Metrics)
        one_of("across", output.across, ["predictor", *(column.name for column in values.problem.by)], "column")
        test = self.spec.compare
        reference = reference or next((one.reference for one in (test, self.spec.rank) if one and one.reference), None)
        if not (test and reference) or (test.between or "predictor") != output.across:
            return Exhibit(values, reference=reference)
        own = {key: value for key, value in output.given().items() if key in ("by", "folds", "positive", "multiclass")}
        tests = [
            self._add(self.compiler.of_show("compare", own | {"metric": one.text, "reference": reference}))
            for one in values.request.metrics
            if known_tests()[test.method or DEFAULTS["method"]].covers(one)
        ]
        return Exhibit(values, reference=reference, tests=tuple(tests))

    def _overlaid(self, smooth: Curves, problem: dict[str, Any], own: dict[str, Any]) -> Exhibit:
        compiler, band = self.compiler, smooth.inference
        bins = {"binning": "quantile"} | {key: own[key] for key in ("bins", "binning") if key in own}
        whiskers = {"ci": "wilson", "level": band.level} if band else {}
        legend = {"metrics": [smooth.entry.drawing.metric], "folds": None, "baselines": None, "ci": None, "average": []}
        return Exhibit(
            smooth,
            legend=self._add(compiler.build(Metrics, problem | legend)),
            binned=self._add(compiler.of_show(smooth.kind, problem | bins | whiskers)),
            distribution=self._add(compiler.of_show("distribution", problem | {"bins": 50})),
        )

    def wording(self, output: Words | None = None) -> Wording:
        own = output or Words()
        return Wording.of(self.spec.names | own.names, own.terms or self.spec.terms)

    def figure_options(self, output: Output) -> FigureOptions:
        """Those that are results are added once they are computed."""
        keys, wording = {field.name for field in fields(FigureOptions)} - Call.model_fields.keys(), self.wording(output)
        given = {key: value for key, value in output if key in keys}
        return replace(FigureOptions(**given), names=wording.names, terms=wording.terms)

    def _report_contents(self) -> Contents:
        spec, compiler, roles = self.spec, self.compiler, self.dataset.roles
        main = compiler.main()
        if "zero_r" not in main.problem.predictors:
            main = compiler.main(baselines=list(dict.fromkeys([*main.request.baselines, "zero_r"])))
        drawn, bounds = [], None
        if roles.score:
            plain = {"metrics": ["auc"], "ci": None, "baselines": None, "folds": None}
            high, low = (compiler.build(Metrics, plain | {"ties": ties}) for ties in ("optimistic", "pessimistic"))
            drawn, bounds = ["roc", "pr"], (self._add(high), self._add(low))
        of_risks = any(one.entry.per_class for one in main.request.of_probabilities)
        if main.request.of_probabilities and not main.problem.task.pairwise:
            drawn += ["calibration", "decision", "distribution"] if of_risks else ["calibration"]
        if main.request.with_input("label"):
            drawn.append("confusion")
        if roles.regression:
            drawn.append("residuals")
        rules = None if spec.folds else spec.thresholds
        own: dict[str, dict[str, Any]] = {"calibration": {"smooth": True} if of_risks else {}}
        # Figures by class, for every model and task, would be too many to look at.
        many = spec.tasks or (isinstance(task := main.problem.task, Multilabel) and len(task.labels) > _MOST_DRAWN)
        if many and main.request.averages and roles.score and not isinstance(spec.positive, dict):
            drawn, rules, own["roc"] = (
                ["roc"],
                None,
                {"average": ["macro"]} | ({"folds": None} if main.multilabel else {}),
            )
        shown = [compiler.of_show(name, own.get(name, {})) for name in drawn]
        return Contents(
            balance=self._add(compiler.balance()),
            metrics=self._add(main),
            tie_bounds=bounds,
            figures=[self._exhibit(self._add(analysis), {}, rules) for analysis in shown],
            sections=[analysis for name, analysis in self.sections.items() if name != "metrics"],
        )

    def _name(self, output: Output, analysis: Analysis) -> None:
        if output.name is not None:
            if self.named.get(output.name, analysis) is not analysis or output.name in self._implied_names():
                raise SpecError(f"another result is already named {output.name!r}", "name")
            self._publish(output.name, analysis)
        elif analysis not in self.named.values():
            name, number = output.show, 1
            while name in self.named or name in self._implied_names():
                name = f"{output.show}_{(number := number + 1)}"
            self._publish(name, analysis)

    def _implied_names(self) -> set[str]:
        """Those of the tables that `apply` returns beside the named ones."""
        ranks = [name for name, analysis in self.named.items() if isinstance(analysis, Rank)]
        names = {f"{name}_{part}" for name in ranks for part in ("overall", "pairs")}
        return names | {"require"} if self.spec.require else names

    def _publish(self, name: str, analysis: Analysis) -> None:
        """A table that the user gets must have room for its groups' own names."""
        if isinstance(analysis, RowAnalysis):
            analysis.schema()
        self.named[name] = analysis

    def _path(self, path: str) -> Path:
        return Path(os.path.normpath(self.folder / Path(portable(path)).expanduser()))

    def _check_paths(self) -> None:
        origin, stored = self.spec._origin, [part.stored for part in self.dataset.parts]
        # The spec's own inputs are data too when others stand in for them.
        named = [origin.folder / Path(portable(entry.path)).expanduser() for entry in self.spec.inputs]
        read = [*(one.path for one in stored), *filter(os.path.isfile, named), *([origin.file] if origin.file else [])]
        taken = {_identity(path): "an input" for path in read}
        written: dict[Location, str] = {
            ("outputs", i, "path"): output.path for i, output in enumerate(self.spec.outputs)
        }
        for at, text in (written | ({("manifest",): self.spec.manifest} if self.spec.manifest else {})).items():
            path = self._path(text)
            # A stream has no name, but its bytes tell where it came from.
            piped = os.path.isfile(path) and any(filecmp.cmp(path, one.path, False) for one in stored if one.spooled)  # noqa: PTH113
            if victim := "an input" if piped else taken.get(_identity(path)):
                self._faults.append(Fault(at, f"{text} would overwrite {victim}"))
            taken[_identity(path)] = "another output"


def _identity(path: Path) -> str:
    """Letter case is ignored, since on many disks it does not tell files apart."""
    return os.path.realpath(path).casefold()
