"""Running a spec: read once, compute everything, and only then write."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from rocframe._core.files import write_together
from rocframe._core.progress import track
from rocframe._core.ranks import Ranks
from rocframe._core.source import Source
from rocframe._spec.calls import Call, RankCall
from rocframe._spec.dataset import Dataset
from rocframe._spec.models import Spec
from rocframe._spec.outputs import CURVES, suffix_of
from rocframe._spec.plan import Job, Plan, Product, figure_options
from rocframe._spec.requirements import outcomes
from rocframe.errors import DataError, RenderError
from rocframe.render._figures import chart_of, figure_content
from rocframe.render._files import data_content, table_text
from rocframe.render._results import group_columns, kind_of
from rocframe.render._tables.layouts import TableOptions, table_of
from rocframe.render._tables.model import Table

Result = pl.DataFrame | Ranks


@dataclass(frozen=True)
class Scale:
    """Where to run, if not in this process's memory."""

    memory: int | str | None = None
    client: Any = None
    workers: int | None = None
    scheduler: str | None = None


class Run:
    def __init__(self, plan: Plan, source: Source) -> None:
        self.plan, self._source = plan, source
        self._tables: list[tuple[Call, pl.DataFrame]] = []
        self.written: list[Path] = []
        # The widest tables first, since others can be cut from them.
        calls = sorted(
            plan.calls,
            key=lambda c: -len(c.keywords.get("metrics", ())) - len(c.keywords.get("baselines", ())),
        )
        for call in track(calls, "Computing", len(calls)):
            self.result(call)
        self.results: dict[str, Result] = {name: self.result(job) for name, job in plan.named.items()}
        if plan.gate:
            self.results["require"] = outcomes(
                plan.spec.require,
                self.result(plan.gate),
                plan.gate.keywords.get("baselines", []),
                plan.compiler.between,
            )

    def result(self, job: Job) -> Any:
        if isinstance(job, RankCall):
            return job.run(self.result(job.values))
        for call, table in self._tables:
            if call == job:
                return table
        for call, table in self._tables:
            if call.covers(job):
                unwanted = set(call.keywords.get("baselines", [])) - set(job.keywords.get("baselines", []))
                baseline = pl.col("predictor").is_in(pl.Series(list(unwanted), dtype=pl.String).implode())
                return table.filter(pl.col("metric").is_in(job.keywords["metrics"]), ~baseline)
        self._tables.append((job, job.run(self._source)))
        return self._tables[-1][1]

    def tables(self) -> dict[str, pl.DataFrame]:
        tables: dict[str, pl.DataFrame] = {}
        for name, result in self.results.items():
            if isinstance(result, Ranks):
                tables |= {
                    name: result.ranks,
                    f"{name}_overall": result.overall,
                    f"{name}_pairs": result.pairs,
                }
            else:
                tables[name] = result
        return tables

    def table(self, result: Result, options: TableOptions) -> Table:
        """Models in long form compete for the bold type, as competing columns do."""
        between = self.plan.compiler.between
        if isinstance(result, pl.DataFrame) and kind_of(result) == "metrics" and between in group_columns(result):
            options = replace(options, between=between)
        table, weight = table_of(result, options), self.plan.spec.weight
        return replace(table, legend=[*table.legend, f"Rows are weighted by {weight}."]) if weight else table

    def panels(self, curves: pl.DataFrame) -> list[str] | None:
        """Models in long form share a panel."""
        keys, between = [*group_columns(curves), "predictor", "positive"], self.plan.compiler.between
        return [key for key in keys if key != between and curves[key].n_unique() > 1] if between in keys else None

    def content(self, product: Product) -> bytes:
        output, suffix = product.output, suffix_of(product.output)
        results = {role: self.result(job) for role, job in product.jobs.items()}
        if product.form == "report":
            from rocframe._spec.report import report_content

            return report_content(self, output, results).encode()
        if product.form == "numbers":
            from rocframe.render._numbers import numbers_text

            cited = [
                self.results[name] for name in ("metrics", "thresholds", "compare", "rank") if name in self.results
            ]
            return numbers_text(cited, output.digits).encode()
        result: Any = results.pop("result") if results else self.results["require"]
        if product.form == "data":
            return data_content(result.ranks if isinstance(result, Ranks) else result, suffix)
        if product.form == "table":
            options = TableOptions(output.digits, output.caption, output.label, per_class=output.per_class)
            return table_text(self.table(result, options), suffix, output.standalone).encode()
        drawing = figure_options(output, **results)
        if output.show in CURVES and output.panels is None:
            drawing = replace(drawing, panels=self.panels(result))
        return figure_content(chart_of(result, drawing), suffix, output.renderer)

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
        write_together(contents)
        self.written = list(contents)


def run_spec(
    spec: Spec,
    data: Any = None,
    *,
    paths: Sequence[str] = (),
    output_dir: Path | None = None,
    scale: Scale = Scale(),
) -> Run:
    dataset, split = Dataset(spec, data, paths), scale != Scale()
    plan = Plan(dataset, output_dir, split)
    if split:
        from rocframe._scale.partitioned import workplace
    with workplace(scale.memory, scale.client, scale.workers, scale.scheduler) if split else nullcontext() as place:
        source = dataset.read(place)
        try:
            run = Run(plan, source)
        except DataError as error:
            names = [part.stored.name for part in dataset.parts] or ["the data"]
            others = f" and {len(names) - 1:,} more" * (len(names) > 1)
            raise DataError(f"{names[0]}{others}: {error}", error.key) from error
        run.write()
    return run
