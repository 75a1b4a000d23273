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
from rocframe._spec.gates import Gate, build_gate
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
_ROW_KEYS = {"score", "where"}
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
        """Plan and check a spec's analyses and outputs.

        With `split`, the plan is checked for a run on partitions. With `returns_tables`, the full table behind each
        figure is computed too.
        """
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
        for number, output in enumerate(self.spec.outputs):
            with self._collect_faults("outputs", number, section=output):
                self._plan_output(output)
        if not self._faults:
            self._faults += [Fault((key,), message, on_key=True) for key, message in self.compiler.unused().items()]
        self._faults += overwrites(self.spec, self.folder, [part.stored for part in dataset.every_part])
        if self._faults:
            raise self.spec._origin.error(self._faults)

    def keywords_of(self, analysis: RowAnalysis) -> dict[str, Any]:
        """Return an analysis's keywords as a spec would write them."""
        by = [self.dataset.group_of(key) for key in analysis.keywords["by"]]
        return {**analysis.keywords, "by": by} | ({"where": analysis.where} if analysis.where else {})

    def located(self, error: SpecError) -> SpecError:
        """Add to an error that only the rows could reveal the position of the spec's key that it names."""
        at = (error.key,) if error.key in self.spec.given() else ()
        return SpecError(str(self.spec._origin.error([Fault(at, str(error))])), error.key)

    @contextmanager
    def _collect_faults(self, *at: str | int, section: object = None) -> Iterator[None]:
        """Record an error as a fault at the key that it names.

        The key is looked for in `section`, then in `compare`, and then at the top level.
        """
        try:
            yield
        except RocframeError as error:
            sections = [(at, section), (("compare",), self.spec.compare), ((), self.spec)]
            given = [(place, model.given()) for place, model in sections if isinstance(model, Model)]
            locations = [(*place, key) for place, keys in given for key in keys if key == error.key]
            self._faults.append(Fault(locations[0] if locations else at, str(error)))

    def _add(self, analysis: A) -> A:
        """Add an analysis to the plan and return it, or return an equal one that is planned already."""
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
            with self._collect_faults(name, section=asked[name]):
                self.sections[name] = self._add(compiler.main() if name == "metrics" else compiler.build_show(name, {}))
                self._publish(name, self.sections[name])
        if spec.require and not self._faults:
            rivals = [
                rule.beats for rule in spec.require if rule.beats in BASELINES.keys() - self.dataset.schema.keys()
            ]
            with self._collect_faults("require"):
                metrics = compiler.required or compiler.metric_names
                baselines = list(dict.fromkeys([*(spec.baselines or []), *rivals]))
                self.required = self._add(compiler.build(Metrics, {"metrics": metrics, "baselines": baselines}))
                for i, rule in enumerate(spec.require):
                    with self._collect_faults("require", i, section=rule):
                        gate = build_gate(rule, self.required, compiler)
                        complete_means = gate.complete_means and self._add(gate.complete_means)
                        self.gates.append(Gate(rule, self._add(gate.analysis), complete_means))

    def _plan_output(self, output: Output) -> None:
        show, medium = shows()[output.show], medium_of(output)
        content: Exhibit | Contents | None = None
        if show.name == "report" and not self._faults:
            suffix = suffix_of(output)
            exhibits = Exhibits(self.compiler, self.sections, self._add)
            content = exhibits.report(figures=suffix != ".md", explorer=suffix == ".html" and output.explorer)
        elif show.analysis:
            output_keys = {
                key: value for key, value in output.given().items() if key in Call.model_fields.keys() - _ROW_KEYS
            }
            compiler = self.compiler.for_output(output)
            exhibits = Exhibits(compiler, self.sections, self._add)
            marked = medium == "figure" and "thresholds" in show.figure_keys
            rules = output_keys.pop("thresholds", None) if marked else None
            reference = output_keys.pop("reference", None) if output.across else None
            overlaid = medium == "figure" and output_keys.get("smooth")
            call_keys = {
                key: value for key, value in output_keys.items() if not (overlaid and key in ("bins", "binning"))
            }
            analysis = compiler.build_show(show.name, call_keys)
            is_only_drawn = medium == "figure" and isinstance(analysis, Curves) and not self._returns_tables
            if output.name or not is_only_drawn:
                analysis = self._add(analysis)
                self._name_result(output, analysis)
            content = exhibits.across(analysis, output, reference) if output.across else Exhibit(analysis)
            if medium == "figure":
                drawing = analysis.entry.drawing if isinstance(analysis, Curves) else None
                self.figure_options(output).check(show.name, show.figure_keys, drawing)
                content = exhibits.figure(analysis, output_keys, rules)
        self.products.append(Product(output, medium, path_in(self.folder, output.path), content))

    def wording(self, output: Words | None = None) -> Wording:
        output_words = output or Words()
        # A result calls the column of true labels "truth", whatever the spec's inputs call it.
        prefix, names = f"{self.dataset.roles.truth}=", self.spec.names | output_words.names
        truth_names = {
            "truth=" + key.removeprefix(prefix): text for key, text in names.items() if key.startswith(prefix)
        }
        return Wording.from_options(names | truth_names, output_words.terms or self.spec.terms)

    def table_options(self, output: Output) -> TableOptions:
        keys = ("digits", "caption", "label", "per_class", "bold", "percent", "normalize")
        return TableOptions(**{key: value for key, value in output if key in keys}, wording=self.wording(output))

    def figure_options(self, output: Output) -> FigureOptions:
        """Return the options of an output's figure. Options that hold results are added once those are computed."""
        keys, wording = {field.name for field in fields(FigureOptions)} - Call.model_fields.keys(), self.wording(output)
        given = {key: value for key, value in output if key in keys}
        colours = self.spec.colours | output.colours
        return replace(FigureOptions(**given), names=wording.names, terms=wording.terms, colours=colours)

    def _name_result(self, output: Output, analysis: Analysis) -> None:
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
        """Return the names of the further tables that `apply` returns beside the named ones."""
        ranks = [name for name, analysis in self.named.items() if isinstance(analysis, Rank)]
        names = {f"{name}_{part}" for name in ranks for part in ("overall", "pairs")}
        return names | {"require"} if self.spec.require else names

    def _publish(self, name: str, analysis: Analysis) -> None:
        """Make a result one that `apply` returns, after checking that no group is named like one of its columns."""
        if isinstance(analysis, RowAnalysis):
            analysis.schema()
        self.named[name] = analysis
