"""`curves`."""

from dataclasses import dataclass
from typing import Any, Self, get_args

import polars as pl

from rocframe._analyses.analysis import Needs, RowAnalysis, numbers, texts
from rocframe._core.keywords import Keywords
from rocframe._core.naming import contrast_columns, name_cells
from rocframe._core.options import one_of, whole_number
from rocframe._core.problem import describe_scores, tie_policy
from rocframe._core.result import Confidence
from rocframe._core.sample import Sample
from rocframe._curves.interpolation import mean_curves
from rocframe._curves.kinds import CURVES, OPTIONS, CurveKind, Points, Shape
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.probabilities import BINS
from rocframe._stats.inference import Inference, choose_inference
from rocframe._stats.intervals import INTERVALS, IntervalMethod
from rocframe.errors import SpecError

_NO_BAND = "a band needs `ci` 'bootstrap' and a ROC curve with no `folds`, `ties` or hull"


@dataclass(frozen=True, kw_only=True, eq=False)
class Curves(RowAnalysis):
    call = "curves"

    entry: CurveKind
    shape: Shape
    band: Inference[IntervalMethod] | None

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        entry = CURVES.choose("kind", keywords.take("kind"))
        for option in OPTIONS:
            if option not in entry.options:
                suited = " and ".join(name for name, other in CURVES.items() if option in other.options)
                keywords.leave(option, f"`{option}` does not apply to a {entry.name} curve, only to {suited}")
        if not keywords.is_own("ci"):
            keywords.leave("ci", "a band is drawn only where the output itself has `ci`")
        band = choose_inference(keywords, "ci", INTERVALS, [choose_metric("auc")])
        problem = describe_scores(schema, keywords, entry.name, design=("folds", "cluster"))
        bins = keywords.take("bins")
        shape = Shape(
            one_of("points", keywords.take("points"), get_args(Points)),
            tie_policy(keywords, problem),
            BINS if bins is None else whole_number("bins", bins, 1, 10_000),
        )
        if shape.points == "hull" and (problem.folds or not entry.has_hull):
            suited = " and ".join(name for name, other in CURVES.items() if other.has_hull)
            raise SpecError(f"`points` 'hull' applies to {suited} curves, without `folds`", "points")
        if entry.needs_probabilities and (any(problem.lower) or problem.task.pairwise):
            raise SpecError(f"a {entry.name} curve takes no lower `direction` or `multiclass` 'ovo'", "kind")
        if band and (not band.method.band or problem.folds or shape.ties != "diagonal" or shape.points == "hull"):
            raise SpecError(_NO_BAND, "ci")
        return cls(problem=problem, entry=entry, shape=shape, band=band)

    @property
    def kind(self) -> str:
        return self.entry.name

    @property
    def columns(self) -> dict[str, pl.DataType]:
        own = ("fpr", "tpr", "sd") if self.problem.folds else self.entry.columns
        return texts(*contrast_columns(self.problem)) | numbers(*own, *(("lower", "upper") if self.band else ()))

    @property
    def needs(self) -> Needs:
        whole = self.problem.folds or self.shape.ties == "interleave"
        return Needs(
            probabilities=f"{self.kind} needs probabilities" if self.entry.needs_probabilities else None,
            memory=self.band.method.name if self.band else None,
            one_piece="a curve with `folds` or `ties` 'interleave'" if whole else None,
        )

    def compute(self, sample: Sample) -> pl.LazyFrame:
        table = mean_curves(sample, self.shape.ties) if self.problem.folds else self.entry.table(sample, self.shape)
        if self.band and self.band.method.band:
            table = self.band.method.band(table, sample, self.band)
        return name_cells(table, sample)

    @property
    def facts(self) -> dict[str, Any]:
        confidence = Confidence(self.band.level, self.band.method.title) if self.band else None
        return {"drawing": self.entry.drawing, "confidence": confidence}
