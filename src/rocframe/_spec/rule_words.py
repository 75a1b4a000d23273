"""The rules of `require` as sentences, for readers who have not seen the spec."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import choose_metric
from rocframe._metrics.rules import rule_title
from rocframe._problem.options import counted, series
from rocframe._problem.result import Better, Result
from rocframe._spec.models import Requirement, Spec
from rocframe._spec.requirements import UNSCORED, requirement_texts
from rocframe._stats.drift.measures import MEASURES
from rocframe.render._names import Wording
from rocframe.render._words import in_a_sentence

_SCOPES = {
    "predictor": "{}",
    "column": "{}",
    "positive": "class {}",
    "average": "the {} average",
    "rule": "the cut-off by {}",
}


def with_sentences(outcome: Result, spec: Spec, wording: Wording) -> Result:
    """Give each `requirement` of the checks a title, such as "The AUC is at least 0.7 for the challenger"."""
    model_columns = ["predictor", outcome.between and outcome.groups[outcome.between]]

    def name(text: str) -> str:
        model = wording.label(model_columns, text)
        return BASELINES[text].title if model == text and text in BASELINES else model

    sentences, scopes = {UNSCORED: "Every row has a score"}, defaultdict(list)
    for rule in spec.require:
        metric = None if spec.is_about_drift(rule) else choose_metric(rule.metric)
        title = wording.names.get(rule.metric) or in_a_sentence(wording.phrase((metric or MEASURES[rule.metric]).title))
        names = {text: name(text) for text in (rule.beats, rule.versus, rule.among) if text}
        rule_sentences = _sentences(rule, title, metric.entry.better if metric else None, names)
        for text, sentence in zip(requirement_texts(rule), rule_sentences, strict=True):
            sentences[text] = sentence
            scopes[text].append(_scope(rule, wording, _pooled_columns(rule, spec, model_columns)))
    # Rules that differ only in their rows share one `requirement`.
    scoped = {
        text: f" for {', and for '.join(dict.fromkeys(phrases))}" for text, phrases in scopes.items() if all(phrases)
    }
    titles = {text: sentence + scoped.get(text, "") for text, sentence in sentences.items()}
    return replace(outcome, titles={**outcome.titles, **titles})


def _pooled_columns(rule: Requirement, spec: Spec, model_columns: Sequence[str | None]) -> list[str]:
    """List the spec's groups that a rule's own `by` pools. The sentence of a rule with `last` names its periods."""
    if rule.by is None:
        return []
    kept = {*rule.by, rule.among, *model_columns, *spec.tasks}
    return [group.column for group in spec.by if group.column not in kept and not (rule.last and group.is_period)]


def _scope(rule: Requirement, wording: Wording, pooled: list[str]) -> str:
    """Name the rows that a rule's `where` picks, and the groups that it pools."""
    parts = []
    for column, values in rule.where.items():
        texts = [wording.label([column, *(["truth"] if column == "positive" else [])], value) for value in values]
        wanted = " or ".join(map(rule_title, texts) if column == "rule" else texts)
        parts.append(_SCOPES.get(column, f"{wording.names.get(column, column)} {{}}").replace("{}", wanted))
    if pooled:
        names = [wording.names.get(column, column) for column in pooled]
        parts.append(f"the rows of every {series(names)} together")
    return ", ".join(parts)


def _sentences(rule: Requirement, title: str, better: Better, names: dict[str, str]) -> Iterator[str]:
    """Yield a sentence for each of `min`, `max` and `beats` that the rule has."""
    subject, period = title, f" in the last {counted(rule.last, 'period')}" if rule.last else ""
    groups = "models" if rule.among == "predictor" else f"groups of {names.get(rule.among or '')}"
    if rule.versus is not None:
        subject = f"difference in {title} from {names[rule.versus]}"
    elif rule.gap is not None:
        subject = f"gap in {title} between the {groups}"
    elif rule.ratio is not None:
        subject = f"ratio of the lowest to the highest {title} among the {groups}"
    subject = subject if rule.bound == "value" else f"{rule.bound} confidence limit of the {subject}"
    for limit, words, guard in ((rule.min, "at least", ("lower", "higher")), (rule.max, "at most", ("upper", "lower"))):
        if limit is None:
            continue
        allowed_loss = -limit if better == "higher" else limit
        if rule.versus is not None and (rule.bound, better) == guard and allowed_loss >= 0:
            margin = f", to within {allowed_loss:.12g}" if limit else ""
            yield f"The {title}{period} is shown to be no worse than that of {names[rule.versus]}{margin}"
        else:
            yield f"The {subject}{period} is {words} {limit:.12g}"
    if rule.beats is not None:
        yield f"The {subject}{period} is better than that of {names[rule.beats]}"
