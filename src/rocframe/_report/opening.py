"""The first sentences of a report, and its headline numbers. They claim no more than the results show."""

from collections.abc import Iterator

import polars as pl

from rocframe._analyses.compare import Compare
from rocframe._analyses.rank import Rank
from rocframe._problem.findings import Finding
from rocframe._problem.keywords import LEVEL
from rocframe._problem.options import counted, series
from rocframe._problem.result import Result
from rocframe._report.contents import Contents, Results
from rocframe._report.findings import gaps_of_models
from rocframe._report.leaders import Leaders
from rocframe._report.methods import horizon_of, row_counts
from rocframe._report.significance import Tests
from rocframe.render._notation import Notation
from rocframe.render._report_model import Opening
from rocframe.render._tables.checks import by_requirement, subject_of
from rocframe.render._text import amount, shown
from rocframe.render._words import Row, alpha_of, in_a_sentence, model_of, naming, notes_on_parts

_MOST_NAMED = 3
p_adjusted = pl.col("p_adjusted")


def build_opening(
    contents: Contents, result: Results, outcome: Result | None, findings: list[Finding], notation: Notation
) -> Opening:
    """Write a report's first paragraphs and headline numbers, from results that are already in the reader's words."""
    sections = {analysis.kind: analysis for analysis in contents.sections}
    tests, ranks = sections.get("compare"), sections.get("rank")
    tested = [metric.text for metric in tests.comparison.request.metrics] if isinstance(tests, Compare) else []
    leaders = Leaders(result(contents.metrics), tested, notation, _keep_own_rows(contents, result))

    sentences, cautions = list[str](), list[str]()
    if isinstance(ranks, Rank) and ranks.values:
        metric = result(ranks.values).title(ranks.values.request.metrics[0].text)
        sentences += _describe_ranks(result(ranks), metric, notation)
        best, mean = result(ranks).rows.row(0)
        headlines = [(f"Mean rank of {shown(best)}", f"{mean:.2f}")]
    else:
        sentences += leaders.sentences()
        headlines = leaders.headlines()
        if leaders.names_a_best and not tests:
            sentences.append("That order alone does not show that the models differ.")
    sentences += _describe_basis(result(contents.metrics), horizon_of(result(contents.balance)) is not None)
    if contents.where:
        sentences.append(f"Only the rows where {shown(result(contents.metrics).condition(contents.where))} count.")
    if isinstance(tests, Compare):
        sentences += Tests(result(tests), tests, notation).sentences()
    sentences += _describe_level([result(contents.metrics), *map(result, filter(None, [tests]))])
    if "slices" in sections:
        cautions += _describe_slices(result(sections["slices"]), notation)
    if "drift" in sections:
        cautions += _describe_drift(result(sections["drift"]), notation)
    if findings:
        cautions.append(f"See the {counted(len(findings), 'warning').removeprefix('1 ')} below.")
    # In long form a case has a row for each model, so their number would mislead.
    if not (contents.metrics.statement.has_given_values or result(contents.metrics).between):
        headlines += _count_rows(result(contents.balance), has_proxy=contents.metrics.problem.proxy is not None)
    paragraphs = [_describe_verdict(outcome, notation) if outcome else [], sentences, cautions]
    return Opening([text for paragraph in paragraphs if (text := " ".join(paragraph))], headlines)


def _keep_own_rows(contents: Contents, result: Results) -> bool:
    """Tell whether `drop_each` may have left the models with different rows. In long form, a row may be absent."""
    if not contents.metrics.problem.drops_each:
        return False
    return not contents.flow or bool(result(contents.metrics).between or gaps_of_models(contents, result))


def _count_rows(balance: Result, has_proxy: bool) -> list[tuple[str, str]]:
    counts = row_counts(balance)
    if has_proxy:
        return [("Rows", amount(counts.evaluated + counts.unlabelled)), ("With a true label", amount(counts.evaluated))]
    return [("Rows", amount(counts.evaluated))]


def _describe_basis(metrics: Result, is_censored: bool) -> Iterator[str]:
    """Say what a reader must know to take the values rightly."""
    rows = metrics.rows.filter(metrics.is_model)
    if is_censored and (horizon := metrics.fact(str(metrics.column_named("horizon")))):
        yield f"The horizon is {shown(horizon)}."
    yield from notes_on_parts(metrics)
    if weight := metrics.fact("weighted_by"):
        yield f"Rows are weighted by {shown(metrics.named(weight))}."
    if "i2" in rows.columns and rows["i2"].count():
        row = rows.sort("i2", descending=True, nulls_last=True).row(0, named=True)
        yield f"The parts differ most in {in_a_sentence(metrics.title(row['metric']))}, where I² is {row['i2']:.0%}."
    if proxy := metrics.fact("proxy"):
        yield f"The true labels of a sample are helped by {shown(metrics.named(proxy))}, which all rows have."
    if "answer_rate" in rows.columns and (rows["answer_rate"] < 1).any():
        row = rows.sort("answer_rate", nulls_last=True).row(0, named=True)
        fate = "are left out" if row["abstentions"] == "exclude" else "count as wrong"
        model = model_of(metrics, row, rows["predictor"].n_unique() > 1)
        yield f"Rows without an answer {fate}; their share reaches {1 - row['answer_rate']:.1%} ({model})."


def _describe_level(results: list[Result]) -> Iterator[str]:
    """State a confidence level that is not the one that readers assume."""
    for level in sorted({result.fact("level") or LEVEL for result in results} - {LEVEL}):
        yield f"The confidence level is {100 * level:g}%, so significant means a p-value below {1 - level:.6g}."


def _describe_verdict(outcome: Result, notation: Notation) -> Iterator[str]:
    def clause(check: Row) -> str:
        title = shown(outcome.title(check["requirement"]))
        return title[0].lower() + title[1:]

    requirements = [deciding for _, deciding in by_requirement(outcome)]
    unmet = [check for check in requirements if check["passed"] is False]
    if not unmet:
        start = "Where they could be checked, the" if outcome.rows["passed"].has_nulls() else "The"
        listed = f": {'; '.join(map(clause, requirements))}" if len(requirements) <= _MOST_NAMED + 1 else ""
        yield f"{start} requirements are met{listed}."
    for check in unmet[:_MOST_NAMED]:
        subject, exact = subject_of(outcome, check), notation.with_digits(notation.digits + 2)
        value = check["value"]
        found = (
            "there is no value"
            if value is None
            else f"the value is {amount(value) if value % 1 == 0 else exact.number(value)}"
        )
        kind = "advisory requirement" if check.get("severity") == "warn" else "requirement"
        yield f"The {kind} that {clause(check)} is not met: {found}{f' ({subject})' if subject else ''}."
    if len(unmet) > _MOST_NAMED:
        yield f"The same goes for {counted(len(unmet) - _MOST_NAMED, 'more requirement')}."


def _describe_ranks(ranks: Result, metric: str, notation: Notation) -> Iterator[str]:
    friedman, pairs = ranks.more["overall"].row(0, named=True), ranks.more["pairs"]
    mean, alpha = ranks.rows["mean_rank"][0], 1 - friedman["level"]
    best = [shown(name) for name in ranks.rows.filter(mean_rank=mean)["k0"]]
    yield (
        f"Over {friedman['n']:.0f} data sets, the best mean rank by {in_a_sentence(metric)} is that of "
        f"{series(best)}, {mean:.2f}."
    )
    p_values = dict(ranks.more["overall"].select("method", "p_value").drop_nulls().rows())
    if (p := p_values.get("friedman_tie_corrected", p_values.get("friedman"))) is not None:
        test = "Friedman's test" + ("" if p == p_values.get("friedman") else ", corrected for ties,")
        yield f"{test} {'finds' if p < alpha else 'does not find'} that the models differ ({notation.p_in_prose(p)})."
    apart = [set(map(shown, pair)) for pair in pairs.filter(p_adjusted < alpha).select("predictor", "reference").rows()]
    if others := [name for pair in apart if best[0] in pair for name in pair - {best[0]}]:
        yield f"Over the data sets, {best[0]} differs significantly from {series(others)}."
    else:
        yield f"No test of a pair over the data sets shows {best[0]} to differ from another model."
    if other_pairs := [" and ".join(sorted(pair)) for pair in apart if best[0] not in pair]:
        yield (
            f"These pairs differ too: {'; '.join(other_pairs)}."
            if others
            else f"These pairs do differ: {'; '.join(other_pairs)}."
        )


def _describe_slices(slices: Result, notation: Notation) -> Iterator[str]:
    tested = slices.rows.drop_nulls("p_adjusted")
    found = tested.filter(p_adjusted < alpha_of(slices)).sort("p_value", maintain_order=True)
    if found.is_empty():
        yield "No slice of the rows is shown to be weak." if tested.height else "No slice could be tested."
        return
    row = found.row(0, named=True)
    number, title = notation.for_metric(slices, row["metric"]).number, in_a_sentence(slices.title(row["metric"]))
    scope = naming(slices, row, [*(["predictor"] if tested["predictor"].n_unique() > 1 else []), *slices.groups])
    verb = "is worse" if isinstance(slices.better.get(row["metric"]), str) else "differs"
    yield (
        f"The {title}{f' of {scope}' if scope else ''} {verb} in the slice {shown(row['slice'])}: "
        f"{number(row['value'])}, against {number(row['rest'])} in the other rows "
        f"(adjusted {notation.p_in_prose(row['p_adjusted'])})."
    )
    if found.height > 1:
        yield f"The table of slices has {counted(found.height - 1, 'more such finding')}."


def _describe_drift(drift: Result, notation: Notation) -> Iterator[str]:
    """Say where the first measure of drift is largest, and where most values are missing, which it does not see.

    Drift has no test, so nothing more is claimed.
    """
    rows = drift.rows.drop_nulls("value")
    is_shown = (pl.col("metric") == pl.first("metric")) | (
        (pl.col("metric") == "missing_share") & (pl.col("value") > 0)
    )
    for measure in rows.filter(is_shown).partition_by("metric"):
        row = measure.sort("value", descending=True, maintain_order=True).row(0, named=True)
        scope = ", ".join(filter(None, [shown(drift.named(row["column"])), naming(drift, row, list(drift.groups))]))
        value = notation.with_digits(notation.digits).number(row["value"])
        subject = (
            "share of missing values" if row["metric"] == "missing_share" else f"drift by {drift.title(row['metric'])}"
        )
        yield f"The largest {subject} is {value} ({scope})."
