"""The analysis behind `metrics` and `auc`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from rocframe._analyses.analysis import AnalysisNeeds, RowAnalysis, numbers, texts
from rocframe._analyses.multilabel import LabelMetrics, check_across_labels
from rocframe._analyses.row_sets import (
    compute_by_row_set,
    correct_row_counts,
    with_answer_rates,
    with_cluster_counts,
    with_events,
)
from rocframe._curves.kinds import COUNTS
from rocframe._engine.by_label import ByLabel
from rocframe._engine.naming import contrast_columns, dropped_note, is_among, notes
from rocframe._engine.sample import Sample
from rocframe._engine.source import Source
from rocframe._metrics import table
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import named_or_usual, refuse_negated
from rocframe._metrics.confusion import cut_off_rows
from rocframe._metrics.labelling import Labelling, rows_that_choose
from rocframe._metrics.metric import ChosenMetric
from rocframe._metrics.missing_folds import with_missing_folds
from rocframe._normalise.problems import stated_problem
from rocframe._normalise.task_rule import is_open
from rocframe._problem.cut_off import OWN_ROWS, called_positive
from rocframe._problem.keywords import LEVEL, Keywords
from rocframe._problem.kinds import Multiclass, Multilabel
from rocframe._problem.options import counted, series
from rocframe._problem.problem import Problem, key_names
from rocframe._problem.result import INTERVAL_COLUMNS, Result
from rocframe._stats.combining.metric_table import combined_metrics, with_covariances, without_incomplete_models
from rocframe._stats.combining.rules import Combining, check_units, choose_combinings
from rocframe._stats.combining.values import refuse_clusters_across_parts
from rocframe._stats.inference import Inference, check_design, choose_inference, not_covered
from rocframe._stats.influence import plain_auc
from rocframe._stats.intervals import INTERVALS, with_intervals
from rocframe.errors import SpecError

_BY_TASK = ("tasks", "score", "positive", "classes")
"""The keywords that decide what each task's problem is."""
_STRATEGIES = {
    "ovr": "Each class was set against the rest, by its own score.",
    "ovr_max": (
        "Each class was set against the rest, by its score divided by the sum of that score and the largest other."
    ),
    "ovo": "Each ordered pair of classes was evaluated on its own rows; the macro average is Hand and Till's M.",
}
_TIES = {
    "diagonal": "Tied scores were given half credit.",
    "interleave": "Tied scores were interleaved in proportion, which gives them half credit.",
    "optimistic": "Among tied scores, positives were ranked first.",
    "pessimistic": "Among tied scores, negatives were ranked first.",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Metrics(RowAnalysis):
    call = "metrics"

    request: table.Request
    part_inference: Inference[Any] | None = None
    """The method that gives each value its interval or, under `combine`, each part its variance."""

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        metrics, guessed = named_or_usual(schema, keywords, "metrics"), is_open(schema, keywords)
        combinings, keywords = choose_combinings(keywords)
        table.leave_unread_predictions(keywords, metrics)
        metrics = table.tuned(metrics, keywords)
        if keywords.peek("ci") is not None:
            method = INTERVALS.choose("ci", keywords.peek("ci"))
            if not any(map(method.covers, metrics)):
                keywords.leave("ci", not_covered(method, "ci", INTERVALS, metrics[0]))
        inference, part_inference = _choose_intervals(keywords, metrics, combinings)
        honours = ("folds", "cluster", "combine", "proxy", "abstentions")
        statement, problem = stated_problem(
            schema, keywords, honours, guessed=guessed, **table.problem_needs(metrics, keywords)
        )
        if problem.proxy and inference and inference.method.name not in ("auto", "influence"):
            raise SpecError("`proxy` needs `ci` 'auto' or 'influence'", "ci")
        if not statement.has_truth:
            keywords.leave("baselines", "baselines are made from the true labels, so they need `truth`")
        request = replace(
            table.request(keywords, problem, metrics),
            ties=table.choose_ties(keywords, problem, metrics),
            averages=table.choose_averages(keywords, problem),
            baselines=table.choose_baselines(keywords, problem),
        )
        if isinstance(problem.task, Multilabel):
            check_across_labels(request)
        if part_inference:
            check_design(part_inference.method, "ci", INTERVALS, problem, request.ties)
        if inference:
            check_units(combinings, problem)
        return cls(
            statement=statement,
            problem=problem,
            request=request,
            inference=inference,
            part_inference=part_inference,
            combinings=combinings,
        )

    @property
    def columns(self) -> dict[str, pl.DataType]:
        labelling = self.request.labelling
        columns = texts(*contrast_columns(self.problem), "average")
        if labelling.listed:
            columns |= texts("rule") | numbers("threshold") | texts("cut_off")
        columns |= texts("metric") | numbers("value", *(["sd"] if self.problem.folds and not self.combinings else []))
        columns |= INTERVAL_COLUMNS if self.inference else {}
        columns |= self.combined_columns or numbers(*(["parts"] if self.problem.folds else []))
        columns |= numbers(*(COUNTS if labelling.listed else ()), "n")
        columns |= numbers("events") if self._counts_events else {}
        columns |= numbers("clusters") if self._counts_clusters else {}
        columns |= numbers("labelled", "worth", "agreement") if self.problem.proxy else {}
        columns |= numbers("answer_rate") if self.has_abstentions else {}
        return columns | texts(*(["missing_folds"] if self._names_missing_folds else []), "note")

    @property
    def _counts_events(self) -> bool:
        """Whether the table has `events`.

        With a proxy or excluded abstentions it does not, since `n` counts other rows.
        """
        problem = self.problem
        differ = problem.proxy or problem.excludes_abstentions
        return self._counts_labelled_rows and problem.task.positive is not None and not differ

    @property
    def _counts_clusters(self) -> bool:
        return self._counts_labelled_rows and self.problem.cluster is not None

    @property
    def _counts_labelled_rows(self) -> bool:
        """Whether the table gives the numbers of events and clusters, on which its intervals rest."""
        needs_labels = not all(metric.entry.uses_unlabelled_rows for metric in self.request.metrics)
        return self.inference is not None and needs_labels and not self.multilabel

    @property
    def _names_missing_folds(self) -> bool:
        return bool(self.problem.tasks and self.problem.folds and not self.combinings)

    @property
    def facts(self) -> dict[str, pl.Expr]:
        request, facts = self.request, dict[str, pl.Expr]()
        if request.labelling.cut_offs and not request.labelling.listed:
            # The prevalence is counted in the 2×2 table too, but no cut-off changes it.
            cut = [metric.text for metric in request.with_input("label") if not metric.entry.reads_truth_only]
            is_cut = is_among(pl.col("metric"), cut)
            facts["cut_off"] = pl.when(is_cut).then(request.labelling.given_text(pl.col("predictor")))
        # Without the column, a model that is named like a baseline would pass for a baseline in a stored table.
        if request.baselines or BASELINES.keys() & self.problem.predictors:
            facts["baseline"] = ~request.is_model
        if self.statement.has_given_values and isinstance(better := request.metrics[0].entry.better, str):
            facts["better"] = pl.lit(better)
        return facts | ({"multilabel": pl.lit(True)} if self.multilabel else {}) | super().facts

    @property
    def needs(self) -> AnalysisNeeds:
        method = self.part_inference.method if self.part_inference else None
        interval_memory = method.needs_memory(self.request.metrics) if method else None
        # A grouped call stays in stages, since one lazy plan would not warn of a score that is constant in a group.
        is_plain_auc = (
            method and method.chooses and not self.problem.by and plain_auc.applies(self.problem, self.request)
        )
        return AnalysisNeeds(
            probabilities=self.request.unit_interval,
            memory="`proxy`" if self.problem.proxy else interval_memory,
            stages=self.request.in_stages
            or self._has_other_rows
            or bool(self.combinings or (method and method.in_stages and not is_plain_auc)),
            one_piece=next((metric.text for metric in self.request.metrics if not metric.entry.in_parts), None),
        )

    @property
    def _has_other_rows(self) -> bool:
        """Whether some values may come from other rows than a model's labelled rows.

        The classes must then be known beforehand.
        """
        problem = self.problem
        uses_unlabelled = "truth" in problem.drop and any(
            metric.entry.uses_unlabelled_rows for metric in self.request.metrics
        )
        return uses_unlabelled or self.has_abstentions or not (problem.scores or problem.predictions)

    def for_problem(self, problem: Problem) -> Self:
        return replace(self, problem=problem, request=self.request.suited_to(problem))

    def tables_under_drop_each(self, source: Source, whole: RowAnalysis) -> Iterator[pl.DataFrame]:
        """Yield a table for each model, and then one for the baselines, from the rows that every model has."""
        models_alone = replace(self, request=replace(self.request, baselines=()))
        yield from RowAnalysis.tables_under_drop_each(models_alone, source, whole)
        if self.request.baselines:
            yield self.table_of_problem(source, whole).filter("baseline")

    def compute(self, sample: Sample) -> pl.LazyFrame:
        values = self._at_each_cut_off(sample) if self.request.labelling.listed else self._values(sample, self.request)
        values = table.finish(values, sample, self.request)
        if sample.problem.proxy:
            from rocframe._stats.proxy.labels import agreement

            values = values.join(agreement(sample).lazy(), on="parent", how="left", maintain_order="left")
            values = values.with_columns(pl.col("labelled").fill_null(0.0))
        values = correct_row_counts(values, sample, self.request)
        values = values.with_columns(worth=pl.col("labelled") * pl.col("gain")) if sample.problem.proxy else values
        values = with_events(values, sample, self.request) if self._counts_events else values
        values = with_cluster_counts(values, sample, self.request) if self._counts_clusters else values
        values = with_answer_rates(values, sample) if self.has_abstentions else values
        if self.statement.has_given_values:
            if "better" not in self.keywords:
                values = sample.source.hold(values)
                refuse_negated(self.request.metrics[0].text, values.select("value").collect().to_series())
            values = values.with_columns(
                note=pl.when(pl.col("value").is_null()).then(pl.lit("a run failed")).otherwise("note")
            )
        elif "truth" in sample.problem.drop:
            why = pl.lit(
                "no labelled rows" if sample.problem.drop == {"truth"} else "no row is both labelled and scored"
            )
            is_unlabelled = pl.col("value").is_null() & (pl.col("labelled" if sample.problem.proxy else "n") == 0)
            values = values.with_columns(note=pl.when(is_unlabelled).then(why).otherwise("note"))
        if self.combinings and (shared := self.statement.shared).case and shared.between:
            values = without_incomplete_models(values, sample.problem, shared.between)
        if self.combinings:
            refuse_clusters_across_parts(sample, self.combinings)
            values = self.with_causes(values, sample, key_names(len(sample.problem.by)))
            level = self.inference.level if self.inference else None
            values = combined_metrics(values, sample, self.request, self.combinings, level)
        values = values.with_columns(notes(pl.col("note"), dropped_note())) if sample.problem.drop else values
        return with_missing_folds(values, sample) if self._names_missing_folds else values

    def compute_per_label(self, source: Source) -> pl.DataFrame:
        judges_whole_rows = any(metric.entry.across_labels == "rows" for metric in self.request.metrics)
        labels = ByLabel(source, self.problem, numbered=judges_whole_rows or self.inference is not None)
        parts = LabelMetrics(
            labels, self.request, self.inference, self.on, lambda part: replace(self, problem=part).sample(labels.rows)
        ).table()
        models = pl.col("predictor").cast(pl.Enum([*self.problem.predictors, *self.request.baselines]))
        return parts.sort(*self.group_order, models, nulls_last=True, maintain_order=True)

    def _values(self, sample: Sample, request: table.Request) -> pl.LazyFrame:
        return compute_by_row_set(sample, request, self._values_of_rows)

    def _values_of_rows(self, sample: Sample, request: table.Request) -> pl.LazyFrame:
        values = table.values(sample, request)
        if not self.combinings:
            values = with_intervals(values, sample, request, self.inference) if self.inference else values
            if not sample.problem.proxy or sample.problem.unlabelled:
                return values.with_columns(gain=pl.lit(None, pl.Float64)) if sample.problem.proxy else values
            from rocframe._stats.proxy.estimate import with_proxy

            return with_proxy(values, sample, request, self.inference)
        if self.combinings[0].rule.needs == "covariance" and sample.problem.unit:
            return with_covariances(values, sample, request)
        values = with_intervals(values, sample, request, self.part_inference) if self.part_inference else values
        return values.with_columns(covariance=pl.lit(None, pl.Float64))

    def _at_each_cut_off(self, sample: Sample) -> pl.LazyFrame:
        """Compute the metrics of hard labels at each cut-off.

        Other metrics and the baselines are computed only once.
        """
        request, parts = self.request, []
        if others := tuple(metric for metric in request.metrics if metric.entry.input != "label"):
            parts.append(
                self._values(sample, replace(request, metrics=others, labelling=Labelling())).with_columns(turn=-1)
            )
        for turn, labelling in enumerate(request.labelling.each()):
            rows = sample.with_empty_cache()
            at_cut_off = replace(
                request.at(labelling.settled(rows, printed=True)), baselines=() if turn else request.baselines
            )
            values = self._values(rows, at_cut_off).join(
                cut_off_rows(rows, at_cut_off.labelling), on=["parent", "predictor"], how="left"
            )
            is_optimistic = pl.col("value").is_not_null() & at_cut_off.is_model & labelling.chooses_on_scored_rows
            parts.append(
                values.with_columns(notes(pl.col("note"), pl.when(is_optimistic).then(pl.lit(OWN_ROWS))), turn=turn)
            )
        return pl.concat(parts, how="diagonal")

    def run(self, source: Source) -> Result:
        """Compute the table, or cut it from a wider table that this source has already given.

        The reuse ensures that one number has the same interval wherever it is shown.
        """
        earlier: list[tuple[Metrics, Result]] = source.remember(self.call, list)
        for wider, result in earlier:
            if wider._covers(self):
                return self._cut_from(result)
        earlier.append((self, super().run(source)))
        return earlier[-1][1]

    def _covers(self, other: "Metrics") -> bool:
        """Tell whether this analysis's table has all the rows of the other analysis's table, in the same order."""
        mine, theirs, scored = self.request, other.request, replace(self.problem, predictions=())
        return (
            _in_order(theirs.metrics, mine.metrics)
            and _in_order(theirs.baselines, mine.baselines)
            and (theirs.averages, theirs.complete_means) == (mine.averages, mine.complete_means)
            and (theirs.ties == mine.ties or not theirs.with_input("score"))
            and (theirs.labelling == mine.labelling or not theirs.with_input("label"))
            and other.problem == (self.problem if theirs.with_input("label") or not other.problem.scores else scored)
            and all(other.keywords.get(key) == self.keywords.get(key) for key in _BY_TASK if self.statement.has_tasks)
            and (other.inference, other.part_inference, other.combinings)
            == (self.inference, self.part_inference, self.combinings)
        )

    def _cut_from(self, wider: Result) -> Result:
        wanted = pl.col("metric").is_in([metric.text for metric in self.request.metrics])
        rows = wider.rows.filter(wanted, wider.is_model | ~self.request.is_model)
        return replace(wider, rows=rows.select(self.inner_schema.names()))

    def words(self, result: Result) -> Iterator[str]:
        problem, request, task, named = self.problem, self.request, self.problem.task, result.named
        if problem.weight:
            yield f"Rows were weighted by {named(problem.weight.name)}."
        if problem.drops_each:
            yield "Each model was evaluated on all the rows that it had a value for."
        if problem.frequency:
            yield f"Each row stood for as many observations as its {named(problem.frequency.name)}."
        if problem.tasks:
            yield f"Each {series([*map(named, problem.tasks)])} was a problem of its own, with its own classes."
        if isinstance(self.keywords.get("positive"), Mapping):
            labels = [f"{named(label, 'truth')} for {named(name)}" for name, label in self.keywords["positive"].items()]
            yield f"The positive class was {series(labels)}."
        elif isinstance(task, Multilabel):
            yield f"Each of {counted(len(task.labels), 'label')} was evaluated as a two-class problem."
            if any(metric.entry.across_labels == "rows" for metric in request.metrics):
                yield "Accuracy is the share of rows whose labels were all predicted right."
        else:
            yield from task.words(named)
        models = {contrast.predictor: contrast.score for contrast in problem.contrasts}
        for transform in dict.fromkeys(filter(None, problem.transforms)):
            logits = [named(name) for name, score in models.items() if problem.transforms[score] == transform]
            whose = "" if len(logits) == len(models) else f" of {series(logits)}"
            yield f"The scores{whose} were logits, and were turned into probabilities by a {transform}."
        if lower := [named(column.name) for column, lower in zip(problem.scores, problem.lower, strict=True) if lower]:
            names = "the scores" if all(problem.lower) else series(lower)
            yield f"Lower values of {names} were taken as more positive."
        if request.with_input("score"):
            if isinstance(task, Multiclass):
                yield _STRATEGIES[task.strategy]
            yield _TIES[request.ties]
        if request.labelling.cut_offs and request.uses_hard_labels:
            cut_offs = [
                (named(cut_off.score), replace(cut_off, rule=cut_off.rule and named(cut_off.rule, "rule")).text)
                for cut_off in request.labelling.cut_offs
            ]
            yield f"A row was called positive at {called_positive(cut_offs)}."
            if request.labelling.chooses:
                rows = rows_that_choose(problem, result)
                yield f"Rules chose on {rows}; of equally good cut-offs, the strictest was taken."
        elif request.uses_hard_labels and problem.scores and not problem.predictions:
            yield f"The predicted class was that with the {'lowest' if problem.lower[0] else 'highest'} score."
        yield from self.label_words(request.metrics, result)
        yield f"The metrics were {series([metric.title for metric in request.metrics])}."
        yield from dict.fromkeys(metric.entry.words for metric in request.metrics if metric.entry.words)
        if request.averages and any(metric.entry.per_class for metric in request.metrics):
            averages = series(request.averages)
            yield f"Metrics of single classes were averaged ({averages}) over the classes where they were defined."
        if problem.folds:
            folds = series([named(column.name) for column in problem.folds])
            yield f"Each was computed per fold ({folds}), and is given as the mean and standard deviation over folds."
        yield from self.combining_words(result)
        if self.inference and self.combinings:
            yield f"They have {result.confidence}."
        elif self.inference:
            covered = [metric.title for metric in request.metrics if self.inference.method.covers(metric)]
            which = "They have" if len(covered) == len(request.metrics) else f"For {series(covered)} there are"
            resampled = [metric for metric in request.metrics if self.inference.method.resamples(metric)]
            draws = f" ({self.inference.draws_in_words(problem, resampled, named)})" if resampled else ""
            yield f"{which} {result.confidence}{draws}."
            if problem.cluster and len(resampled) < len(covered):
                yield f"They allow for clusters of rows ({named(problem.cluster.name)})."
            if problem.estimated:
                yield "They allow for the weights having been estimated."
            if problem.folds:
                yield "They are for the mean over the models fitted in these folds, and not for the learning algorithm."
        if request.baselines:
            yield f"For reference, the same was computed for {series([BASELINES[b].words for b in request.baselines])}."


@dataclass(frozen=True, kw_only=True, eq=False)
class CompleteMeans(Metrics):
    """Metrics whose means over classes, labels or folds are undefined if one of their terms is."""

    @classmethod
    def resolve(cls, schema: pl.Schema, keywords: Keywords) -> Self:
        analysis = super().resolve(schema, keywords)
        return replace(analysis, request=replace(analysis.request, complete_means=True))


def _choose_intervals(
    keywords: Keywords, metrics: tuple[ChosenMetric, ...], combinings: tuple[Combining, ...]
) -> tuple[Inference[Any] | None, Inference[Any] | None]:
    """Choose the interval that was asked for, and the method for single values.

    A rule of `combine` may need each part's variance from the second, even if no interval was asked for.
    """
    if combinings and combinings[0].rule.needs == "variance":
        part_inference = choose_inference(
            keywords.with_values(ci=keywords.peek("ci") or "auto"), "ci", INTERVALS, metrics
        )
        assert part_inference is not None
        # A part at a bound is placed by its interval, and the combined value must not depend on `level`.
        return part_inference if keywords.has("ci") else None, replace(part_inference, level=LEVEL)
    inference = choose_inference(keywords, "ci", INTERVALS, metrics)
    if combinings and inference and not inference.method.chooses:
        raise SpecError(f"{combinings[0].rule.name!r} has an interval of its own, so `ci` must be 'auto'", "ci")
    return inference, None if combinings else inference


def _in_order(some: tuple[Any, ...], among: tuple[Any, ...]) -> bool:
    """Tell whether every item of `some` is in `among`, in the same order."""
    return some == tuple(item for item in among if item in some)
