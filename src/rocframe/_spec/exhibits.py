"""The further analyses that go with a figure or a table, and those that make a report."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from rocframe._analyses.analysis import Analysis
from rocframe._analyses.compare import tests as known_tests
from rocframe._analyses.confusion import Confusion
from rocframe._analyses.curves import Curves
from rocframe._analyses.drift import Drift
from rocframe._analyses.explorer import Explorer
from rocframe._analyses.metrics import Metrics
from rocframe._analyses.thresholds import Thresholds
from rocframe._problem.keywords import DEFAULTS
from rocframe._problem.kinds import Multiclass, Multilabel
from rocframe._problem.options import one_of
from rocframe._report.contents import Contents, Exhibit
from rocframe._spec.compiler import Compiler
from rocframe._spec.gates import limits_of
from rocframe._spec.models import Group, Output
from rocframe._spec.rows import choosing_column
from rocframe.errors import SpecError

A = TypeVar("A", bound=Analysis)

_MOST_DRAWN = 12
_INTERVAL_KEYS = ("ci", "level", "resamples", "seed", "stratify")


class Exhibits:
    def __init__(self, compiler: Compiler, sections: Mapping[str, Analysis], add: Callable[[Any], Any]) -> None:
        """Keep `add`, which enters an analysis in the plan and returns the equal one that the plan keeps."""
        self.compiler, self.spec, self.sections, self._enter = compiler, compiler.spec, sections, add

    def _add(self, analysis: A) -> A:
        kept: A = self._enter(analysis)
        return kept

    def figure(self, analysis: Analysis, output_keys: dict[str, Any], rules: list[str] | None) -> Exhibit:
        """Plan the analyses that a figure needs.

        Curves get the points to mark, and the legend's values, which also tell which curves are undefined.
        """
        analysis = self._add(analysis.for_drawing() if isinstance(analysis, Curves) else analysis)
        if isinstance(analysis, Metrics):
            return self._with_parts(
                Exhibit(analysis, limits=() if "by" in output_keys else limits_of(self.spec)), output_keys
            )
        if isinstance(analysis, Drift):
            return Exhibit(analysis, limits=() if "by" in output_keys else limits_of(self.spec, for_drift=True))
        if not isinstance(analysis, Curves):
            return Exhibit(analysis)
        drawing = analysis.entry.drawing
        problem_keys: dict[str, Any] = {
            key: output_keys[key] for key in ("by", "positive", "horizon", "multiclass") if key in output_keys
        }
        problem_keys["combine"] = analysis.keywords.get("combine") if analysis.combinings else None
        if drawing.overlays:
            return self._overlaid(analysis, problem_keys, output_keys)
        if not drawing.axes_from_counts:
            return Exhibit(
                analysis, self._legend_of_probabilities(analysis, problem_keys, output_keys) if drawing.legend else None
            )
        legend = problem_keys | {key: analysis.keywords.get(key) for key in ("folds", "ties")}
        # A curve uses only the labelled rows, so the area in its legend does too.
        legend["proxy"] = None
        legend |= {"average": list(analysis.averages)} if analysis.averages else {}
        # The legend shows the interval of the spec's `ci`. If the spec has no `ci`, it shows that of the figure's band.
        if self.spec.ci is None or ("ci" in output_keys and not analysis.band):
            legend |= {key: output_keys[key] for key in _INTERVAL_KEYS if key in output_keys}
        main = self.sections.get("metrics")
        if isinstance(main, Metrics) and main.inference:
            unfit = analysis.problem.folds and "folds" not in main.inference.method.designs
            if unfit or not drawing.legend:
                legend["ci"] = None
        values = self.compiler.build(Metrics, legend | {"metrics": [*drawing.legend] or ["auc"], "baselines": None})
        if rules and (analysis.problem.folds or analysis.averages or analysis.combinings):
            raise SpecError("a mean curve has no cut-offs to mark; add `folds: null` to pool the folds", "thresholds")
        marks = self._add(self.compiler.build(Thresholds, problem_keys | {"rules": rules})) if rules else None
        return Exhibit(analysis, self._add(values), marks)

    def _with_parts(self, exhibit: Exhibit, output_keys: dict[str, Any]) -> Exhibit:
        """Add the values of each part, such as a centre or reader, to be drawn above their combined value.

        A figure that is drawn along time gets no parts.
        """
        combined = exhibit.analysis
        assert isinstance(combined, Metrics)
        by = output_keys.get("by", self.compiler.by)
        is_a_trend = any(group.is_period for group in by) or len(combined.keywords.get("horizon", ())) > 1
        if not combined.combinings or not combined.combinings[-1].rule.lists_parts or is_a_trend:
            return exhibit
        *earlier, last = combined.combinings
        apart = {"by": [*by, Group(column=last.column)], "combine": {step.column: step.rule.name for step in earlier}}
        event_keys = {key: output_keys[key] for key in ("positive", "horizon") if key in output_keys}
        parts, events = self.compiler.build(Metrics, output_keys | apart), self.compiler.balance(**event_keys | apart)
        return replace(exhibit, parts=self._add(parts), events=self._add(events))

    def across(self, values: Analysis, output: Output, reference: str | None) -> Exhibit:
        """Plan a table with models across. The spec's test, if any, marks wins and losses against the reference."""
        assert isinstance(values, Metrics)
        one_of("across", output.across, ["predictor", *(column.name for column in values.problem.by)], "column")
        test = self.spec.compare
        reference = reference or next(
            (section.reference for section in (test, self.spec.rank) if section and section.reference), None
        )
        if not (test and reference) or (test.between or "predictor") != output.across:
            return Exhibit(values, reference=reference)
        output_keys = {
            key: value
            for key, value in output.given().items()
            if key in ("by", "folds", "combine", "positive", "horizon", "multiclass")
        }
        tests = [
            self._add(
                self.compiler.build_show("compare", output_keys | {"metric": metric.text, "reference": reference})
            )
            for metric in values.request.metrics
            if known_tests()[test.method or DEFAULTS["method"]].covers(metric) and metric.entry.is_estimate
        ]
        return Exhibit(values, reference=reference, tests=tuple(tests))

    def _legend_of_probabilities(
        self, curves: Curves, problem_keys: dict[str, Any], output_keys: dict[str, Any]
    ) -> Metrics:
        """Plan the legend's metrics for a curve of probabilities, on the same rows and bins as the curve.

        They have intervals only if the curve is smooth and has a band.
        """
        bins = f"({output_keys['bins']})" if curves.entry.uses_top_class and output_keys.get("bins") else ""
        legend: dict[str, Any] = {"metrics": [name + bins for name in curves.entry.drawing.legend], "average": []}
        legend |= {"folds": None, "baselines": None, "proxy": None}
        if not (curves.band and curves.entry.drawing.overlays):
            legend["ci"] = None
        elif self.spec.ci is None:
            legend |= {key: output_keys[key] for key in _INTERVAL_KEYS if key in output_keys}
        return self._add(self.compiler.build(Metrics, problem_keys | legend))

    def _overlaid(self, smooth: Curves, problem_keys: dict[str, Any], output_keys: dict[str, Any]) -> Exhibit:
        """Plan a smooth calibration curve with its legend, its binned points and the histogram of its scores."""
        compiler, band = self.compiler, smooth.inference
        bins = {"binning": "quantile"} | {key: output_keys[key] for key in ("bins", "binning") if key in output_keys}
        whiskers = {"ci": "wilson", "level": band.level} if band else {}
        return Exhibit(
            smooth,
            legend=self._legend_of_probabilities(smooth, problem_keys, output_keys),
            binned=self._add(compiler.build_show(smooth.kind, problem_keys | bins | whiskers)),
            distribution=self._add(compiler.build_show("distribution", problem_keys | {"bins": 50})),
        )

    def report(self, figures: bool, explorer: bool | str) -> Contents:
        """Plan every analysis that a report shows."""
        spec, compiler, roles = self.spec, self.compiler, self.compiler.roles
        main = compiler.main()
        if (
            "zero_r" not in main.problem.predictors
            and roles.truth
            and (roles.score or roles.prediction)
            and not spec.value
        ):
            main = compiler.main(baselines=list(dict.fromkeys([*main.request.baselines, "zero_r"])))
        drawn, bounds = [], None
        if roles.score and roles.truth:
            auc_keys = {
                "metrics": ["auc"],
                "ci": None,
                "baselines": None,
                "folds": None,
                "combine": None,
                "proxy": None,
            }
            high, low = (compiler.build(Metrics, auc_keys | {"ties": ties}) for ties in ("optimistic", "pessimistic"))
            drawn, bounds = ["roc", "pr"], (self._add(high), self._add(low))
        has_class_risks = any(metric.entry.per_class for metric in main.request.probability_metrics)
        if main.request.probability_metrics and not main.problem.task.pairwise:
            drawn += ["calibration", "decision", "distribution"] if has_class_risks else ["calibration"]
            drawn += ["reliability"] if isinstance(task := main.problem.task, Multiclass) and task.averaged else []
        if main.request.uses_hard_labels and roles.truth and (roles.score or roles.prediction):
            drawn.append("confusion")
        if roles.regression and not spec.value:
            drawn.append("residuals")
        rules = None if spec.folds else spec.thresholds
        keys_by_show: dict[str, dict[str, Any]] = {"calibration": {"smooth": True} if has_class_risks else {}}
        # Figures by class, for every model and task, would be too many to look at.
        has_many_classes = spec.tasks or (
            isinstance(task := main.problem.task, Multilabel) and len(task.labels) > _MOST_DRAWN
        )
        if has_many_classes and main.request.averages and roles.score and not isinstance(spec.positive, dict):
            drawn, rules = ["roc"], None
            keys_by_show["roc"] = {"average": ["macro"]} | ({"folds": None} if main.multilabel else {})
        # Parts that hold the same cases cannot be pooled, and only some rules of `combine` give a mean curve.
        if shared := [step.rule for step in main.combinings if step.rule.shares_rows]:
            has_mean_curve = len(main.combinings) == 1 and shared[0].averages_curves and roles.score and not spec.folds
            # Otherwise curves are of all those rows together, without a band. Counts would be too large.
            drawn = ["roc"] if has_mean_curve else [name for name in drawn if name not in ("confusion", "residuals")]
            rules, explorer = None, False
            if not has_mean_curve:
                keys_by_show = {name: keys_by_show.get(name, {}) | {"combine": None} for name in drawn}
        # These figures pool the periods, since the figure of metrics shows the change over time.
        pooled: dict[str, Any] = {"by": compiler.undated} if compiler.undated != compiler.by else {}
        shown = [compiler.build_show(name, keys_by_show.get(name, {}) | pooled) for name in drawn if figures]
        explored = explorer and roles.score and roles.truth and not main.problem.task.pairwise
        may_exclude = spec.abstain or spec.where or spec.choose_on or main.problem.drop or spec.weight or spec.frequency
        is_cut = explored and spec.threshold is not None and not isinstance(main.problem.task, Multiclass)
        return Contents(
            explored_counts=self._add(compiler.build(Confusion, pooled | {"prediction": None})) if is_cut else None,
            flow=None if main.multilabel or spec.value or not may_exclude else self._add(compiler.flow()),
            explorer=self._add(compiler.build(Explorer, pooled | ({"exact": True} if explorer == "exact" else {})))
            if explored
            else None,
            balance=self._add(compiler.balance()),
            where=choosing_column(spec.where),
            metrics=self._add(main),
            tie_bounds=bounds,
            overview=self.figure(self.sections["metrics"], {}, None) if figures else None,
            figures=[self.figure(analysis, pooled, rules) for analysis in shown],
            drift=self.figure(self.sections["drift"], {}, None) if figures and spec.drift else None,
            sections=[analysis for name, analysis in self.sections.items() if name != "metrics"],
        )
