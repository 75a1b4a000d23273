"""Running a spec: read once, compute everything, and only then write."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._analyses.analysis import Analysis, RowAnalysis
from rocframe._analyses.drift import Drift
from rocframe._analyses.flow import Flow, with_rows_read
from rocframe._analyses.metrics import Metrics
from rocframe._engine import trace
from rocframe._engine.progress import track
from rocframe._engine.ranking import in_a_spec
from rocframe._engine.source import Source
from rocframe._files import write_together
from rocframe._inputs.inputs import Files
from rocframe._normalise.suspects import differing_in_case, look_alikes
from rocframe._outputs.catalog import build_chart, build_table
from rocframe._outputs.results import described
from rocframe._problem.findings import Finding
from rocframe._problem.result import Result
from rocframe._report.contents import Contents, Exhibit
from rocframe._report.findings import findings_in_results
from rocframe._spec.dataset import Dataset
from rocframe._spec.models import Spec
from rocframe._spec.names import check_names
from rocframe._spec.outputs import suffix_of
from rocframe._spec.plan import Plan, Product
from rocframe._spec.requirements import outcomes
from rocframe._spec.rows import choosing_column, left_out_by, picked
from rocframe._spec.rule_words import with_sentences
from rocframe._spec.unscored import unscored_rows
from rocframe.errors import DataError, RenderError, SpecError
from rocframe.render._files import data_content, report_content, table_content
from rocframe.render._registry import figure_content


@dataclass(frozen=True)
class Scale:
    """Where to run, if not in this process's memory."""

    memory: int | str | None = None
    client: Any = None
    workers: int | None = None
    scheduler: str | None = None


class Run:
    def __init__(self, plan: Plan, source: Source) -> None:
        self.plan = plan
        self.written: list[Path] = []
        # The widest tables of metrics are computed first, since narrower ones can be cut from them.
        analyses = sorted(plan.analyses, key=_width, reverse=True)
        self._results = {
            analysis: self._compute(analysis, source) for analysis in track(analyses, "Computing", len(analyses))
        }
        self.sections = {name: self.result(analysis) for name, analysis in plan.sections.items()}
        self.outcome = None
        if plan.required:
            unscored = unscored_rows(plan.compiler, source)
            self.outcome = outcomes(plan.gates, self.result(plan.required), self.result, unscored)
        self._suspects = list(self._findings_in_rows(source))
        check_names(plan, source, self._results.values())

    def _findings_in_rows(self, source: Source) -> Iterator[Finding]:
        plan, main = self.plan, self.plan.sections["metrics"]
        assert isinstance(main, Metrics)
        yield from plan.dataset.findings
        yield from main.findings(source, self.result(main))
        if slices := self.sections.get("slices"):
            alike = slices.rows.select("slice").unique().select(look_alikes(pl.col("slice"))).to_series()
            yield from differing_in_case("slices", alike.to_list())

    def findings(self, report: Product | None = None) -> list[Finding]:
        """Return the run's warnings. A report computes more, such as Zero-R, and so may add some."""
        reports = [product for product in self.plan.products if isinstance(product.content, Contents)]
        if not (report := report or next(iter(reports), None)):
            return self._suspects
        assert isinstance(report.content, Contents)
        wording = self.plan.wording(report.output)
        found = list(findings_in_results(report.content, lambda analysis: wording.apply(self.result(analysis))))
        return [*(finding for finding in self._suspects if finding.kind not in {f.kind for f in found}), *found]

    def explored_counts(self) -> Result | None:
        """Return the 2×2 tables that a report's explorer starts at, unless the table of metrics has those counts."""
        metrics = self.sections["metrics"]
        for product in self.plan.products:
            if isinstance(product.content, Contents) and product.content.explored_counts:
                counts = self.result(product.content.explored_counts)
                return None if metrics.lists_cut_offs and metrics.groups == counts.groups else counts
        return None

    def _compute(self, analysis: Analysis, source: Source) -> Result:
        if isinstance(analysis, RowAnalysis):
            keywords = self.plan.keywords_of(analysis) | {"by": [column.name for column in analysis.problem.by]}
            trace.note(f"{analysis.call}({', '.join(f'{key}={value!r}' for key, value in keywords.items())})")
        dataset, spec, where = self.plan.dataset, self.plan.spec, choosing_column(analysis.where)
        # An output's `where` picks the rows that are scored. Its cut-offs and its reference rows stay the spec's.
        spared = choosing_column(spec.drift.against if spec.drift and isinstance(analysis, Drift) else spec.choose_on)
        kept_source = source
        if where:
            kept_source = source.remember(("where", where, spared), lambda: picked(source, analysis.where, spared)[0])
        result = described(analysis.run(kept_source))
        if isinstance(analysis, Flow):
            before = left_out_by(source, analysis.where, spec.frequency, spared) if where else {}
            result = with_rows_read(result, [*dataset.left_out.items(), *before.items()])
        # Models in long form compete for the bold type and share a panel, as competing columns do.
        between = (key for key, name in result.groups.items() if name == self.plan.compiler.between)
        pools_folds = bool(self.plan.spec.folds) and result.kind in ("confusion", "thresholds", "slices")
        pools: tuple[str, ...] = ()
        if isinstance(analysis, RowAnalysis):
            kept = {column.name for column in analysis.problem.by} | self.plan.compiler.fixed_columns(analysis.where)
            pools = tuple(name for name in self.plan.spec.combine or () if name not in kept)
        return replace(result, between=next(between, result.between), pools_folds=pools_folds, pools=pools, where=where)

    def result(self, analysis: Analysis) -> Result:
        return self._results[analysis]

    def tables(self) -> dict[str, pl.DataFrame]:
        tables: dict[str, pl.DataFrame] = {}
        for name, analysis in self.plan.named.items():
            result = self.result(analysis)
            tables |= {name: result.table} | {f"{name}_{part}": table for part, table in result.more.items()}
        return tables | ({"require": self.outcome.table} if self.outcome else {})

    def content(self, product: Product) -> bytes:
        output, suffix, content = product.output, suffix_of(product.output), product.content
        style = self.plan.table_options(output)
        outcome = self.outcome and with_sentences(self.outcome, self.plan.spec, style.wording)
        if isinstance(content, Contents):
            from rocframe._report.layout import build_report

            title = output.title or self.plan.spec.title
            colours = self.plan.figure_options(output).colours
            report = build_report(content, self.result, outcome, self.findings(product), title, style, colours)
            return report_content(report, suffix)
        if product.medium == "document":
            from rocframe.render._numbers import numbers_text

            return numbers_text(list(self.sections.values()), style.notation).encode()
        if isinstance(content, Exhibit) and product.medium == "figure":
            options = content.options(self.plan.figure_options(output), self.result)
            chart = build_chart(self.result(content.analysis), options, output.show)
            return figure_content(chart, suffix, output.renderer)
        result = self.result(content.analysis) if content else outcome
        assert result, "a spec that shows its requirements has some"
        if product.medium == "data":
            return data_content(result.table, suffix)
        if isinstance(content, Exhibit) and output.across:
            tests = tuple(map(self.result, content.tests))
            failed = (self.plan.spec.rank and self.plan.spec.rank.failed) or "raise"
            style = replace(style, failed=failed, across=output.across, reference=content.reference, tests=tests)
        return table_content(build_table(result, style), suffix, output.standalone)

    def write(self) -> None:
        plan, contents = self.plan, {}
        for product in track(plan.products, "Drawing", len(plan.products)):
            try:
                contents[product.path] = self.content(product)
            except RenderError as error:
                raise RenderError(f"{product.output.path}: {error}") from error
        if plan.manifest:
            from rocframe._spec.manifest import manifest_content

            contents[plan.manifest] = manifest_content(plan, contents)
            # Making the manifest has read the inputs again, for their digests.
            plan.dataset.refuse_changed()
        write_together(contents)
        self.written = list(contents)


def _width(analysis: Analysis) -> int:
    return len(analysis.request.metrics) + len(analysis.request.baselines) if isinstance(analysis, Metrics) else 0


def run_spec(
    spec: Spec,
    files: Files,
    data: Any = None,
    *,
    paths: Sequence[str] = (),
    output_dir: Path | None = None,
    scale: Scale = Scale(),
    returns_tables: bool = False,
) -> Run:
    """Compute all of a spec's results. Nothing is written until the run is told to `write`."""
    split, memory = scale != Scale(), None
    if split:
        from rocframe._engine.partitions.partitioned import DEFAULT_MEMORY, parse_memory, workplace

        memory = parse_memory(DEFAULT_MEMORY if scale.memory is None else scale.memory)
    dataset = Dataset(spec, files, data, paths, memory)
    plan = Plan(dataset, output_dir, split, returns_tables)
    for part in dataset.every_part:
        trace.note(f"read {part.stored.name}: {', '.join(part.schema)}")
    with workplace(scale.memory, scale.client, scale.workers, scale.scheduler) if split else nullcontext() as place:
        source = dataset.read(place)
        token = in_a_spec.set(True)
        try:
            run = Run(plan, source)
        except DataError as error:
            raise dataset.explained(error) from error
        except SpecError as error:
            raise (plan.located(error) if error.key else error) from error
        finally:
            in_a_spec.reset(token)
    dataset.refuse_changed()
    return run
