"""All that a spec will compute and write, checked before any row is read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, TypeVar

from rocframe._analyses.analysis import Analysis, RowAnalysis
from rocframe._analyses.curves import Curves
from rocframe._analyses.metrics import Metrics
from rocframe._analyses.rank import Rank
from rocframe._metrics.baselines import BASELINES
from rocframe._outputs.catalog import shows
from rocframe._report.contents import Contents, Exhibit
from rocframe._spec.compiler import Compiler
from rocframe._spec.dataset import Dataset
from rocframe._spec.document import Fault
from rocframe._spec.exhibits import Exhibits
from rocframe._spec.gates import Gate, gate_of
from rocframe._spec.models import Call, Model, Output, Words
from rocframe._spec.outputs import Medium, medium_of, suffix_of
from rocframe._spec.overwriting import overwrites, path_in
from rocframe.errors import RocframeError, SpecError
from rocframe.render._charts.options import FigureOptions
from rocframe.render._names import Wording
from rocframe.render._tables.model import TableOptions

A = TypeVar("A", bound=Analysis)

SECTIONS = ("metrics", "thresholds", "compare", "rank", "slices", "drift")
"""The results that a spec asks for at its top."""
_OF_ROWS = {"score", "where"}
"""The keys of an output that hold for every analysis behind it, such as that of a figure's legend."""


@dataclass(frozen=True)
class Product:
    """An output, and what it shows."""

    output: Output
    medium: Medium
    path: Path
    content: Exhibit | Contents | None


class Plan:
    def __init__(
        self, dataset: Dataset, output_dir: Path | None = None, split: bool = False, returns_tables: bool = False
    ) -> None:
        """With `split`, it is checked for a run on partitions. If it `returns_tables`, those of figures are whole."""
        self._returns_tables = returns_tables
        self.dataset, self.spec, self._split = dataset, dataset.spec, split
        self.folder = output_dir or self.spec._origin.folder
        self.compiler = Compiler(self.spec, dataset.roles, dataset.outline())
        self.analyses: list[Analysis] = []
        self.sections: dict[str, Analysis] = {}
        self.named: dict[str, Analysis] = {}
        """The results that `apply` returns."""
        self.required: Metrics | None = None
        """The values of every metric that a rule names."""
        self.gates: list[Gate] = []
        self.products: list[Product] = []
        self.manifest = None if self.spec.manifest is None else path_in(self.folder, self.spec.manifest)
        self._faults: list[Fault] = []

        self._plan_sections()
        for i, output in enumerate(self.spec.outputs):
            with self._at("outputs", i, own=output):
                self._plan_output(output)
        if not self._faults:
            self._faults += [Fault((key,), message, on_key=True) for key, message in self.compiler.unused().items()]
        self._faults += overwrites(self.spec, self.folder, [part.stored for part in dataset.every_part])
        if self._faults:
            raise self.spec._origin.error(self._faults)

    def keywords_of(self, analysis: RowAnalysis) -> dict[str, Any]:
        """An analysis's keywords, as a spec would write them."""
        by = [self.dataset.group_of(key) for key in analysis.keywords["by"]]
        return {**analysis.keywords, "by": by} | ({"where": analysis.where} if analysis.where else {})

    def located(self, error: SpecError) -> SpecError:
        """An error that only the rows could show, at the key of the spec that it names."""
        at = (error.key,) if error.key in self.spec.given() else ()
        return SpecError(str(self.spec._origin.error([Fault(at, str(error))])), error.key)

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
        asked = {
            "metrics": True,
            "thresholds": spec.thresholds,
            "compare": spec.compare,
            "rank": spec.rank,
            "slices": spec.slices,
            "drift": spec.drift,
        }
        for name in filter(asked.get, SECTIONS):
            with self._at(name, own=asked[name]):
                self.sections[name] = self._add(compiler.main() if name == "metrics" else compiler.of_show(name, {}))
                self._publish(name, self.sections[name])
        if spec.require and not self._faults:
            rivals = [
                rule.beats for rule in spec.require if rule.beats in BASELINES.keys() - self.dataset.schema.keys()
            ]
            with self._at("require"):
                metrics = compiler.required or compiler.metric_names
                baselines = list(dict.fromkeys([*(spec.baselines or []), *rivals]))
                self.required = self._add(compiler.build(Metrics, {"metrics": metrics, "baselines": baselines}))
                for i, rule in enumerate(spec.require):
                    with self._at("require", i, own=rule):
                        gate = gate_of(rule, self.required, compiler)
                        self.gates.append(replace(gate, analysis=self._add(gate.analysis)))

    def _plan_output(self, output: Output) -> None:
        show, medium = shows()[output.show], medium_of(output)
        content: Exhibit | Contents | None = None
        if show.name == "report" and not self._faults:
            suffix = suffix_of(output)
            exhibits = Exhibits(self.compiler, self.sections, self._add)
            content = exhibits.report(figures=suffix != ".md", explorer=suffix == ".html" and output.explorer)
        elif show.analysis:
            own = {key: value for key, value in output.given().items() if key in Call.model_fields.keys() - _OF_ROWS}
            compiler = self.compiler.for_output(output)
            exhibits = Exhibits(compiler, self.sections, self._add)
            marked = medium == "figure" and "thresholds" in show.figure_keys
            rules = own.pop("thresholds", None) if marked else None
            reference = own.pop("reference", None) if output.across else None
            overlaid = medium == "figure" and own.get("smooth")
            call = {key: value for key, value in own.items() if not (overlaid and key in ("bins", "binning"))}
            analysis = compiler.of_show(show.name, call)
            is_only_drawn = medium == "figure" and isinstance(analysis, Curves) and not self._returns_tables
            if output.name or not is_only_drawn:
                analysis = self._add(analysis)
                self._name(output, analysis)
            content = exhibits.across(analysis, output, reference) if output.across else Exhibit(analysis)
            if medium == "figure":
                drawing = analysis.entry.drawing if isinstance(analysis, Curves) else None
                self.figure_options(output).check(show.name, show.figure_keys, drawing)
                content = exhibits.figure(analysis, own, rules)
        self.products.append(Product(output, medium, path_in(self.folder, output.path), content))

    def wording(self, output: Words | None = None) -> Wording:
        own = output or Words()
        # A result calls the column of true labels "truth", whatever the spec's inputs call it.
        prefix, names = f"{self.dataset.roles.truth}=", self.spec.names | own.names
        of_truth = {"truth=" + key.removeprefix(prefix): text for key, text in names.items() if key.startswith(prefix)}
        return Wording.of(names | of_truth, own.terms or self.spec.terms)

    def table_options(self, output: Output) -> TableOptions:
        keys = ("digits", "caption", "label", "per_class", "bold", "percent", "normalize")
        return TableOptions(**{key: value for key, value in output if key in keys}, wording=self.wording(output))

    def figure_options(self, output: Output) -> FigureOptions:
        """Those that are results are added once they are computed."""
        keys, wording = {field.name for field in fields(FigureOptions)} - Call.model_fields.keys(), self.wording(output)
        given = {key: value for key, value in output if key in keys}
        colours = self.spec.colours | output.colours
        return replace(FigureOptions(**given), names=wording.names, terms=wording.terms, colours=colours)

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
