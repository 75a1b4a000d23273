"""All that a spec will compute and write, checked before any row is read."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from rocframe._readers.paths import portable
from rocframe._spec.calls import Call, Compiler, RankCall
from rocframe._spec.dataset import Dataset
from rocframe._spec.document import Fault, Location
from rocframe._spec.models import Output
from rocframe._spec.outputs import CURVES, Form, call_keys, form_of
from rocframe._spec.requirements import BASELINES, check_rule
from rocframe.errors import RocframeError
from rocframe.render._charts.options import FigureOptions

Job = Call | RankCall

_LEGEND_METRIC = {"pr": "average_precision", "det": "eer"}


@dataclass(frozen=True)
class Product:
    """An output, with the calls that it shows: its own under "result", and others by their role."""

    output: Output
    form: Form
    path: Path
    jobs: dict[str, Job] = field(default_factory=dict)


class Plan:
    def __init__(self, dataset: Dataset, output_dir: Path | None = None, split: bool = False) -> None:
        """With `split`, calls are checked for a run on partitions."""
        self.dataset, self.spec = dataset, dataset.spec
        self.folder = output_dir or self.spec._origin.folder
        self.compiler = Compiler(self.spec, dataset.roles)
        self.named: dict[str, Job] = {}
        """The results that `apply` returns."""
        self.gate: Call | None = None
        self.products: list[Product] = []
        self.manifest = None if self.spec.manifest is None else self._path(self.spec.manifest)
        self._faults: list[Fault] = []
        self.calls: list[Call] = []
        self._outline = dataset.outline()
        self._outline.split = split

        self._plan_sections()
        for i, output in enumerate(self.spec.outputs):
            with self._at("outputs", i, own=output):
                self._plan_output(output)
        if not self._faults:
            for key in self.compiler.top.keys() & self.spec.given().keys() - self.compiler.used - {
                "by",
                "metrics",
            }:
                if self.compiler.top[key] not in (None, []):
                    self._faults.append(
                        Fault((key,), f"`{key}` applies to nothing that this spec computes", on_key=True)
                    )
        self._check_paths()
        if self._faults:
            raise self.spec._origin.error(self._faults)

    def explain(self) -> str:
        """Each call, and the Polars plan that it builds on the inputs' columns."""
        parts = [f"# read {part.stored.name}: {', '.join(part.schema)}" for part in self.dataset.parts]
        for call in self.calls:
            keywords = call.keywords | {"by": [group.column for group in call.keywords["by"]]}
            arguments = ", ".join(f"{key}={value!r}" for key, value in keywords.items())
            parts.append(f"\n# {call.function}({arguments})\n{call.run(self._outline).explain(optimized=False)}")
        return "\n".join(parts)

    @contextmanager
    def _at(self, *at: str | int, own: object = None) -> Iterator[None]:
        """Note an error at the key that it names: in this part of the spec if it is there, else at the top."""
        try:
            yield
        except RocframeError as error:
            key, sections = error.key or "", [(at, own), (("compare",), self.spec.compare), ((), self.spec)]
            homes = [(*place, key) for place, section in sections if key in getattr(section, "model_fields_set", ())]
            self._faults.append(Fault(homes[0] if homes else at, str(error)))

    def _check(self, job: Job) -> Job:
        call = job.values if isinstance(job, RankCall) else job
        if call not in self.calls:
            call.run(self._outline)
            self.calls.append(call)
        return job

    def _plan_sections(self) -> None:
        spec, compiler = self.spec, self.compiler
        sections: dict[str, Callable[[], Job]] = {"metrics": compiler.metrics}
        sections |= {key: getattr(compiler, key) for key in ("thresholds", "compare", "rank") if getattr(spec, key)}
        for name, build in sections.items():
            with self._at(name, own=getattr(spec, name)):
                self.named[name] = self._check(build())
        if spec.require and not self._faults:
            rivals = [rule.beats for rule in spec.require if rule.beats in set(BASELINES) - set(self.dataset.schema)]
            with self._at("require"):
                self.gate = compiler.metrics(
                    metrics=list(dict.fromkeys(rule.metric for rule in spec.require)),
                    baselines=list(dict.fromkeys([*(spec.baselines or []), *rivals])),
                )
                self._check(self.gate)
                for i, rule in enumerate(spec.require):
                    with self._at("require", i, own=rule):
                        check_rule(rule, self.gate.run(self._outline))
                        if rule.bound != "value" and "ci" not in self.gate.keywords:
                            raise RocframeError(f"{rule.metric} has no DeLong interval; use `ci: bootstrap`", "bound")

    def _plan_output(self, output: Output) -> None:
        show, form, compiler = output.show, form_of(output), self.compiler
        own = {key: value for key, value in output.given().items() if key in call_keys(show)}
        jobs: dict[str, Job] = {}
        if form == "report":
            jobs = self._report_jobs() if not self._faults else {}
        elif show not in ("numbers", "require"):
            jobs = {"result": self._check(compiler.of_show(show, **own))}
            self._name(output, jobs["result"])
            if form == "figure":
                figure_options(output).check(show)
            if form == "figure" and show in CURVES:
                jobs |= self._figure_jobs(show, own, output.thresholds)
        self.products.append(Product(output, form, self._path(output.path), jobs))

    def _figure_jobs(self, show: str, own: dict[str, object], rules: list[str] | None) -> dict[str, Job]:
        """The legend's values, which also tell which curves are undefined, and the points to mark."""
        if show == "calibration":
            return {}
        compiler = self.compiler
        problem = {key: value for key, value in own.items() if key in ("by", "positive", "multiclass")}
        same = {key: value for key, value in own.items() if key in call_keys("metrics")}
        if show != "roc":
            same |= {"folds": None, "ties": None}
        if show == "gain":
            same |= {"ci": None}
        if own.get("folds") and compiler.top.get("ci") != "bootstrap":
            same["ci"] = None
        legend = compiler.metrics(**same, metrics=[_LEGEND_METRIC.get(show, "auc")], baselines=None)
        jobs = {"metrics": self._check(legend)}
        if rules:
            if "folds" in legend.keywords:
                raise RocframeError(
                    "a mean curve has no cut-offs to mark; add `folds: null` to pool the folds", "thresholds"
                )
            jobs["thresholds"] = self._check(compiler.thresholds(**problem, rules=rules))
        return jobs

    def _report_jobs(self) -> dict[str, Job]:
        spec, compiler, roles = self.spec, self.compiler, self.dataset.roles
        baselines = list(dict.fromkeys([*(spec.baselines or []), "zero_r"]))
        main = compiler.metrics(baselines=baselines)
        jobs: dict[str, Job] = {"balance": compiler.balance(), "metrics": main}
        metrics = set(main.keywords["metrics"])
        if roles.regression:
            jobs["residuals"] = compiler.residuals()
        elif "prediction" in main.keywords or "threshold" in main.keywords or metrics & {"accuracy", "f1"}:
            jobs["confusion"] = compiler.confusion()
        if roles.score:
            plain = {"metrics": ["auc"], "ci": None, "baselines": None, "folds": None}
            jobs |= {ties: compiler.metrics(**plain, ties=ties) for ties in ("optimistic", "pessimistic")}
            calibrated = metrics & {"brier", "log_loss", "ece"} and spec.multiclass != "ovo"
            for kind in ("roc", "pr", *["calibration"] * bool(calibrated)):
                jobs[kind] = compiler.curves(kind)
                rules = spec.thresholds if not spec.folds else None
                jobs |= {f"{kind} {role}": job for role, job in self._figure_jobs(kind, {}, rules).items()}
        return {role: self._check(job) for role, job in jobs.items()}

    def _name(self, output: Output, job: Job) -> None:
        if output.name is not None and self.named.get(output.name, job) != job:
            raise RocframeError(f"another result is already named {output.name!r}", "name")
        if output.name is None and job in self.named.values():
            return
        name, number = output.name or output.show, 1
        while self.named.get(name, job) != job:
            name = f"{output.show}_{(number := number + 1)}"
        self.named[name] = job

    def _path(self, path: str) -> Path:
        return Path(os.path.normpath(self.folder / Path(portable(path)).expanduser()))

    def _check_paths(self) -> None:
        """Letter case is ignored, since on many disks it does not tell files apart."""
        read = [part.stored.content for part in self.dataset.parts] + [self.spec._origin.file]
        taken = {os.path.realpath(path).casefold(): "an input" for path in read if isinstance(path, Path)}
        written: dict[Location, str] = {
            ("outputs", i, "path"): output.path for i, output in enumerate(self.spec.outputs)
        }
        for at, path in (written | ({("manifest",): self.spec.manifest} if self.spec.manifest else {})).items():
            identity = os.path.realpath(self._path(path)).casefold()
            if identity in taken:
                self._faults.append(Fault(at, f"{path} would overwrite {taken[identity]}"))
            taken[identity] = "another output"


def figure_options(output: Output, **tables: object) -> FigureOptions:
    drawn = (
        "title",
        "columns",
        "standalone",
        "digits",
        "markers",
        "panels",
        "overview",
        "xlim",
        "ylim",
        "log_fpr",
    )
    return FigureOptions(**{key: getattr(output, key) for key in drawn}, **tables)  # type: ignore[arg-type]
