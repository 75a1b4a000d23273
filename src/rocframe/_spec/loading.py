"""From a file or mapping to a checked spec, with all its errors at once."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from rocframe._inputs.formats import FORMATS
from rocframe._metrics.catalog import choose_metric, known_metrics
from rocframe._problem.options import hint, several
from rocframe._spec import models
from rocframe._spec.document import Fault, Origin, parse, read_text
from rocframe._spec.models import Output, Requirement, Spec
from rocframe._spec.outputs import medium_of, stray_keys, suffix_of
from rocframe._stats.drift.measures import MEASURES
from rocframe.errors import RocframeError

M = TypeVar("M", bound=models.Model)

_SECTIONS: dict[str, type[models.Model]] = {
    "inputs": models.Input,
    "outputs": Output,
    "require": Requirement,
    "compare": models.Compare,
    "rank": models.Rank,
    "slices": models.Slices,
    "drift": models.Drift,
    "join": models.Join,
    "by": models.Group,
}
_EXPECTED = {
    "string": "one piece of text",
    "int": "a whole number",
    "float": "a number",
    "finite": "a finite number",
    "bool": "true or false",
    "dict": "keys and values",
    "model": "keys and values",
    "tuple": "two numbers, as in [0, 0.1]",
}


def load_spec(spec: str | os.PathLike[str] | Mapping[str, Any] | Spec) -> Spec:
    if isinstance(spec, Spec):
        return spec
    if isinstance(spec, Mapping):
        return checked(dict(spec), Origin())
    path = Path(spec)
    origin = Origin(str(path), path.parent.absolute(), path.absolute())
    return checked(parse(read_text(path), origin), origin)


def checked(data: Any, origin: Origin) -> Spec:
    if not isinstance(data, dict):
        raise origin.error([Fault((), "a spec is a mapping that starts with `version: 1`")])
    if str(data.get("version", 1)) != "1":
        raise origin.error([Fault(("version",), f"this rocframe reads `version: 1`, not {data['version']!r}")])
    faults = list(_faults_between_keys(data))
    try:
        spec = Spec.model_validate(data)
    except ValidationError as error:
        raise origin.error([*faults, *map(_fault, error.errors())]) from None
    if faults:
        raise origin.error(faults)
    spec._origin = origin
    return spec


def _fault(error: Any) -> Fault:
    """Reword one of Pydantic's errors as a fault in the spec."""
    at, kind, value = error["loc"], error["type"], error["input"]
    names = [step for step in at if isinstance(step, str) and step[:1] not in "<["]
    key = names[-1] if names else "spec"
    if kind == "extra_forbidden":
        model = _SECTIONS.get(names[-2], Spec) if len(names) > 1 else Spec
        homes = [f"`{name}`" for name, other in _SECTIONS.items() if key in other.model_fields]
        homes = ["the top level"] if key in Spec.model_fields else homes
        advice = f"it belongs in {' or '.join(homes)}" if homes else hint(key, model.model_fields)
        return Fault(at, f"unknown key {key!r}; {advice}", on_key=True)
    if kind == "missing" and isinstance(at[-1], str):
        return Fault(at, f"`{key}` is required")
    if kind == "literal_error":
        choices = [word.strip("'") for word in error["ctx"]["expected"].replace(" or ", ", ").split(", ")]
        return Fault(at, f"unknown {key} {value!r}; {hint(value, choices)}")
    if kind == "value_error":
        return Fault(at, str(error["ctx"]["error"]))
    if expected := _EXPECTED.get("tuple" if key in ("xlim", "ylim") else kind.split("_")[0]):
        return Fault(at, f"`{key}` takes {expected}, not {str(value)[:60]!r}")
    return Fault(at, f"`{key}`{error['msg'].removeprefix('Input').removeprefix('Value')}")


def _valid_items(data: dict[str, Any], key: str, model: type[M]) -> Iterator[tuple[int, M]]:
    """Yield the valid items under a key, which can be checked further even if the rest of the spec has errors."""
    items = data.get(key) or []
    for i, item in enumerate(items if isinstance(items, list) else [items]):
        if isinstance(item, dict):
            try:
                yield i, model.model_validate({k: v for k, v in item.items() if k in model.model_fields})
            except ValidationError:
                continue


_KEYS_NEEDING_ROWS = (
    "truth",
    "score",
    "prediction",
    "task",
    "ci",
    "baselines",
    "weight",
    "frequency",
    "cluster",
    "time",
    "missing",
    "proxy",
    "abstain",
    "drift",
)


def _faults_between_keys(data: dict[str, Any]) -> Iterator[Fault]:
    formats = [FORMATS[item.format] for _, item in _valid_items(data, "inputs", models.Input) if item.format]
    if data.get("value") is not None:
        for key in (key for key in _KEYS_NEEDING_ROWS if data.get(key) not in (None, [], {})):
            yield Fault(
                (key,), f"`{key}` needs the rows that were scored, and `value` has only their metric", on_key=True
            )
    elif data.get("inputs") and not any(entry.names_roles for entry in formats):
        named = several(data.get("metrics"))
        metrics = [metric.entry for metric in known_metrics(named)]
        if data.get("truth") is None and not (
            all(metric_entry.uses_unlabelled_rows for metric_entry in metrics) and (named or data.get("drift"))
        ):
            yield Fault((), "`truth` is required")
        if not (
            data.get("score")
            or data.get("prediction")
            or (metrics and all(metric_entry.reads_truth_only for metric_entry in metrics))
        ):
            yield Fault((), "`score` or `prediction` is required")
    for i, output in _valid_items(data, "outputs", Output):
        try:
            medium = medium_of(output)
        except RocframeError as error:
            yield Fault(("outputs", i, error.key or "path"), str(error))
            continue
        for key in stray_keys(output, medium):
            yield Fault(
                ("outputs", i, key),
                f"`{key}` does not apply to {output.show} as {suffix_of(output)}",
                on_key=True,
            )
        if output.show == "require" and not data.get("require"):
            yield Fault(("outputs", i, "show"), "there are no `require` rules to show")
    for i, rule in _valid_items(data, "require", Requirement):
        if rule.min is None and rule.max is None and rule.beats is None:
            yield Fault(("require", i), "a rule needs `min`, `max` or `beats`")
        if rule.metric in MEASURES.keys() - {"ks"} and not data.get("drift"):
            yield Fault(("require", i, "metric"), f"{rule.metric} is a measure of drift, so the spec needs `drift`")
        for key, message in _faults_in_rule(rule, bool(data.get("ci"))):
            yield Fault(("require", i, key), message)


def _faults_in_rule(rule: Requirement, has_interval: bool) -> Iterator[tuple[str, str]]:
    if len(kinds := [key for key in ("beats", "versus", "gap", "ratio") if dict(rule)[key] is not None]) > 1:
        yield kinds[1], f"a rule takes `{kinds[0]}` or `{kinds[1]}`, not both"
    entry = MEASURES.get(rule.metric) or choose_metric(rule.metric).entry
    subject, (low, high) = rule.metric, entry.bounds
    if rule.versus is not None:
        subject, low, high = f"a difference in {subject}", low - high, high - low
    elif rule.gap is not None:
        subject, low, high = f"a gap in {subject}", 0, high - low
    elif rule.ratio is not None:
        subject, low, high = f"a ratio of {subject}", 0, 1
    for key, limit in (("min", rule.min), ("max", rule.max)):
        if limit is not None and not low <= limit <= high:
            yield key, f"{subject} lies from {low:g} to {high:g}, never at {limit:g}"
    if rule.bound != "value" and rule.among is not None:
        yield "bound", f"a `{kinds[-1]}` has no interval; to test two groups, use `compare` with `between`"
    elif rule.bound != "value" and not has_interval and rule.versus is None:
        yield "bound", f"`bound` {rule.bound!r} needs an interval; set `ci`"
