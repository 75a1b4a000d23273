"""The analysis behind `curves`: it checks the options against the kind of curve, and adds means and bands."""

from dataclasses import dataclass, replace
from typing import Self, get_args

import polars as pl

from rocframe._analyses.analysis import Analysis, AnalysisNeeds, RowAnalysis, numbers, ratings_column, texts
from rocframe._curves.kinds import CURVES, OPTIONS, CurveKind
from rocframe._curves.shape import Binning, Points, Shape
from rocframe._engine.by_label import ByLabel
from rocframe._engine.naming import contrast_columns, model_names, name_cells, with_keys
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.metric import NO_TEXT
from rocframe._metrics.table import choose_averages, tie_policy
from rocframe._normalise.problems import stated_scores
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Multiclass, Multilabel
from rocframe._problem.options import listing, one_of, true_or_false, whole_number
from rocframe._problem.problem import Problem
from rocframe._problem.result import INTERVAL_COLUMNS
from rocframe._stats.combining.rules import Combining, choose_combinings, combinings_in
from rocframe._stats.inference import choose_inference, completed
from rocframe._stats.intervals import INTERVALS, BandMethod
from rocframe.errors import DataError, SpecError

MOST_STEPS = 1_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves(RowAnalysis):
    call = "curves"
    entry: CurveKind
    shape: Shape
    band: BandMethod | None
    averages: tuple[str, ...] = ()

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        entry = _choose_kind(keywords)
        band = _choose_band(keywords, entry)
        # A metric stands in for the band: EER is resampled and the AUC is not. So only a bootstrap band takes the
        # bootstrap's options.
        stand_in = choose_metric("eer" if band is None or band.method == "bootstrap" else "auc")
        inference = choose_inference(keywords, "ci", INTERVALS, [stand_in])
        combinings, keywords = _choose_combinings(keywords, entry)
        statement, problem = stated_scores(schema, keywords, entry.name, honours=("folds", "cluster", "combine"))
        if combinings and (band or problem.folds or keywords.peek("points") != "all"):
            raise SpecError("a combined curve has only its corners, and no band or `folds`", "combine")
        bins = keywords.take("bins")
        shape = Shape(
            one_of("points", keywords.take("points"), get_args(Points)),
            tie_policy(keywords, problem),
            entry.bins if bins is None else whole_number("bins", bins, 1, 10_000),
            one_of("binning", keywords.take("binning"), get_args(Binning)),
            entry.uses_top_class,
        )
        if shape.points == "hull" and (problem.folds or not entry.has_hull):
            suited = " and ".join(name for name, other in CURVES.items() if other.has_hull)
            raise SpecError(f"`points` 'hull' applies to {suited} curves, without `folds`", "points")
        if entry.needs_probabilities and (any(problem.lower) or problem.task.pairwise):
            raise SpecError(f"a {entry.name} curve takes no lower `direction` or `multiclass` 'ovo'", "kind")
        if entry.needs_probabilities and any(column.ratings for column in problem.scores):
            raise SpecError(f"a {entry.name} curve needs probabilities, and not ratings", "kind")
        if entry.uses_top_class and not (isinstance(problem.task, Multiclass) and problem.task.positive is None):
            needs = "needs a score for each class, and no `positive`; for one score or class, use 'calibration'"
            raise SpecError(f"a {entry.name} diagram {needs}", "kind")
        if band and (problem.folds or shape.ties != "diagonal" or shape.points == "hull"):
            raise SpecError("a band needs a curve with no `folds`, `ties` or hull", "ci")
        averages = _choose_averages(keywords, problem, entry)
        if averages and problem.folds and isinstance(problem.task, Multilabel):
            raise SpecError("a curve is averaged over labels or over `folds`, and not over both", "average")
        if averages and (band or shape.points != "all"):
            raise SpecError("an averaged curve has only its corners, and no band", "average")
        return cls(
            statement=statement,
            problem=problem,
            entry=entry,
            shape=shape,
            inference=inference,
            band=band,
            averages=averages,
            combinings=combinings,
        )

    def for_drawing(self) -> Self:
        """Return an analysis that thins the curves as it makes them.

        Only plain curves have a point for every score, so all other curves stay as they are.
        """
        is_plain = (
            self.entry.drawing.axes_from_counts and self.shape.points == "all" and self.shape.ties != "interleave"
        )
        if not is_plain or self.band or self.problem.parts or self._is_a_mean or "bin" in self.columns:
            return self
        return replace(self, shape=replace(self.shape, thinned=True))

    def is_like(self, other: Analysis) -> bool:
        return isinstance(other, Curves) and super().is_like(other) and self.shape == other.shape

    @property
    def _is_a_mean(self) -> bool:
        return bool(self.averages or self.combinings)

    @property
    def kind(self) -> str:
        return self.entry.name

    @property
    def columns(self) -> dict[str, pl.DataType]:
        axes = self.entry.drawing.x, self.entry.drawing.y
        curve_columns = (*axes, "sd") if self.problem.folds else axes if self._is_a_mean else self.entry.columns
        names = ["predictor", "positive", "average"] if self.averages else contrast_columns(self.problem)
        columns = texts(*names) | numbers(*curve_columns) | (INTERVAL_COLUMNS if self.band else {})
        return columns | (texts("truth") if "truth" in curve_columns else {})

    @property
    def needs(self) -> AnalysisNeeds:
        needs_one_piece = self.problem.folds or self._is_a_mean or self.shape.ties == "interleave"
        return AnalysisNeeds(
            probabilities=f"{self.kind} needs probabilities" if self.entry.needs_probabilities else None,
            memory="bootstrap" if self.band and self.band.method == "bootstrap" else None,
            one_piece="a curve with `folds`, `combine`, `average` or `ties` 'interleave'" if needs_one_piece else None,
            stages=bool(self.band or self.entry.in_stages) or self.shape.binning == "quantile" or self._counts_steps,
        )

    @property
    def _counts_steps(self) -> bool:
        return self.shape.ties == "interleave" and self.problem.frequency is not None

    def compute(self, sample: Sample) -> pl.LazyFrame:
        if self._counts_steps and (steps := sample.groups.collect()["n"].sum() * sample.problem.cells()) > MOST_STEPS:
            fault = f"`ties` 'interleave' takes a step for each observation, at most {MOST_STEPS:,} with `frequency`"
            raise DataError(f"{fault} and here {steps:,.0f}; 'diagonal' has the same area", "ties")
        if combined := sample.problem.combined:
            # The mean of curves is made from all parts' rankings at once, as it is for folds.
            problem = replace(sample.problem, by=sample.problem.by[: -len(combined)], parts=combined)
            sample = Sample(sample.source, problem)
        mean, names = self.entry.mean, model_names(sample.problem) | {"positive": NO_TEXT}
        if mean and self.averages:
            parts = [
                mean(sample, self.shape.ties, average).with_columns(**names, average=pl.lit(average))
                for average in self.averages
            ]
            return with_keys(pl.concat(parts).sort("cell", maintain_order=True).rename({"group": "parent"}), sample)
        table = (
            mean(sample, self.shape.ties, None)
            if mean and sample.problem.parts
            else self.entry.table(sample, self.shape)
        )
        if self.band and self.inference:
            table = completed(self.band.formula(table, sample, self.shape, self.inference), self.band.method)
        if self.entry.uses_top_class:
            return with_keys(table.with_columns(**names).rename({"group": "parent"}), sample)
        return name_cells(table, sample)

    def compute_per_label(self, source: Source) -> pl.DataFrame:
        if not self.averages:
            return super().compute_per_label(source)
        labels = ByLabel(source, self.problem)
        parts = {"macro": labels.averaged, "micro": labels.pooled}
        curves = [
            self.on(parts[name], labels.rows, averages=()).with_columns(positive=None, average=pl.lit(name))
            for name in self.averages
        ]
        return pl.concat(curves, how="diagonal_relaxed")

    @property
    def facts(self) -> dict[str, pl.Expr]:
        # Of all curves, only the decile table is printed with its weight.
        facts = {name: fact for name, fact in super().facts.items() if name != "weighted_by" or "bin" in self.columns}
        return (ratings_column(self.problem) if self.entry.drawing.histogram else {}) | facts


def _choose_kind(keywords: Keywords) -> CurveKind:
    entry, name = CURVES.choose("kind", keywords.take("kind")), str(keywords.peek("kind"))
    true_or_false("smooth", keywords.peek("smooth"))
    if entry.smoothed and keywords.take("smooth"):
        entry, name = entry.smoothed, f"smooth {name}"
    if entry.tabled and keywords.has("bins"):
        entry, name = entry.tabled, f"binned {name}"
    for option in OPTIONS:
        if option not in entry.options:
            suited = " and ".join(name for name, other in CURVES.items() if option in other.options)
            keywords.leave(option, f"`{option}` does not apply to a {name} curve, only to {suited}")
    return entry


def _choose_combinings(keywords: Keywords, entry: CurveKind) -> tuple[tuple[Combining, ...], Keywords]:
    """Choose how curves are combined. A spec's centres or users are pooled, unless the output itself has `combine`."""
    if not keywords.is_own("combine") and not any(step.rule.shares_rows for step in combinings_in(keywords)):
        return (), keywords.with_values(combine=None)
    combinings, keywords = choose_combinings(keywords)
    if keywords.has("folds") and "folds" not in entry.options:
        raise SpecError(f"a {entry.name} curve cannot be averaged over folds", "combine")
    if len(combinings) > 1 or not all(step.rule.averages_curves and "folds" in entry.options for step in combinings):
        rules = listing(repr(step.rule.name) for step in combinings)
        advice = (
            f"only ROC curves can, by 'mean' or 'readers' alone; draw one for each {combinings[0].column} with `by`, "
            "or one of all rows, without a band, with `combine: null`"
        )
        raise SpecError(f"{entry.name} curves cannot be combined by {rules}: {advice}", "combine")
    return combinings, keywords


def _choose_averages(keywords: Keywords, problem: Problem, entry: CurveKind) -> tuple[str, ...]:
    if not keywords.is_own("average"):
        keywords.leave("average", "curves are averaged only where the output itself has `average`")
    chosen = choose_averages(keywords, problem) if keywords.has("average") else ()
    if "weighted" in chosen:
        raise SpecError(f"a {entry.name} curve has a 'macro' and a 'micro' average", "average")
    return chosen


def _choose_band(keywords: Keywords, entry: CurveKind) -> BandMethod | None:
    """Choose the curve's band, if it has one.

    Only a smooth curve takes the `ci` at the top of a spec, because it says little without its band.
    """
    name = keywords.peek("ci")
    band = None if name is None else INTERVALS.choose("ci", name).bands.get(entry.band or "")
    if not keywords.is_own("ci") and not (band and keywords.peek("smooth")):
        keywords.leave("ci", "a band is drawn only where the output itself has `ci`")
        return None
    if band is None:
        suited = " or ".join(repr(name) for name, method in INTERVALS.items() if entry.band in method.bands)
        raise SpecError(f"a band needs `ci` {suited} on this curve", "ci")
    return band
