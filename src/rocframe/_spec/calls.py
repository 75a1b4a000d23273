"""A spec compiled to calls of the public functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from rocframe._api.balance import balance
from rocframe._api.compare import compare
from rocframe._api.curves import curves, residuals, thresholds
from rocframe._api.metrics import confusion, metrics
from rocframe._api.rank import rank
from rocframe._core.options import listing
from rocframe._core.ranks import Ranks
from rocframe._core.source import Source
from rocframe._metrics.catalog import ask, usual_metrics
from rocframe._spec.models import Compare, Evaluation, Group, Rank, Spec
from rocframe._spec.outputs import CURVES, call_keys
from rocframe._spec.roles import Roles
from rocframe._spec.rows import group_key
from rocframe._stats.inference import LEVEL
from rocframe.errors import SpecError

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function for function in (metrics, curves, confusion, thresholds, compare, residuals, balance)
}
_OF_BOOTSTRAP = ("resamples", "seed", "cluster")


@dataclass(frozen=True)
class Call:
    function: str
    keywords: dict[str, Any]

    def run(self, source: Source) -> Any:
        by = [group_key(group, source) for group in self.keywords["by"]]
        return _FUNCTIONS[self.function](source, **self.keywords | {"by": by})

    def covers(self, other: "Call") -> bool:
        """Whether this is a table of metrics that has all the rows of the other's, in the same order."""
        mine, theirs = dict(self.keywords), dict(other.keywords)
        for key in ("metrics", "baselines"):
            offered, asked = mine.pop(key, []), theirs.pop(key, [])
            if asked != [name for name in offered if name in asked]:
                return False
        return self.function == other.function == "metrics" and mine == theirs


@dataclass(frozen=True)
class RankCall:
    """A call of `rank` on the table of another call."""

    values: Call
    keywords: dict[str, Any]

    def run(self, table: pl.DataFrame) -> Ranks:
        overall = table.filter(pl.col("positive").is_null())
        return rank(table if overall.is_empty() else overall, "value", **self.keywords)


class Compiler:
    """Builds each call from the keys at the top of the spec, and an output's own.

    A top-level key goes to every call that it applies to. `used` collects those that found one.
    """

    def __init__(self, spec: Spec, roles: Roles) -> None:
        self.spec, self.roles, self.used = spec, roles, set[str]()
        shared = {*Evaluation.model_fields, "weight", "cluster", "direction", "missing"}
        self.top = {key: value for key, value in spec.given().items() if key in shared and value is not None}
        self.top |= {
            "truth": roles.truth,
            "score": roles.score,
            "prediction": roles.prediction,
            "classes": roles.classes,
        }
        ranked = spec.rank or Rank()
        named = [section.between for section in (spec.compare, ranked, *spec.outputs) if section]
        models = [name for name in named if name not in (None, "predictor")]
        self.between = next(iter(models), None)
        # Models in long form are never pooled unasked.
        self.top["by"] = _with_columns(spec.by, [*(ranked.over or []), *models])

    def usual_metrics(self) -> list[str]:
        roles, hard = self.roles, bool(self.roles.prediction) or "threshold" in self.top
        usual = usual_metrics(scores=bool(roles.score), hard_labels=hard, numeric=bool(roles.regression))
        return list(dict.fromkeys([*usual, *(rule.metric for rule in self.spec.require)]))

    def metrics(self, **own: Any) -> Call:
        keywords = self._inherit({"metrics": self.spec.metrics or self.usual_metrics()} | own, metrics)
        asked = [ask(text) for text in keywords["metrics"]]
        self._keep_what_is_read(keywords, {one.metric.kind for one in asked}, own)
        if keywords.get("ci") != "bootstrap" and not {one.text for one in asked} & {"auc", "gini"} and "metrics" in own:
            self._drop(keywords, own, "ci")
        if "metrics" in own and not any(one.metric.kind == "score" for one in asked):
            self._drop(keywords, own, "ties")
        if keywords.get("positive") is not None and "positive" in own:
            self._drop(keywords, own, "average")
        return self._call("metrics", keywords, own, keywords.get("ci"))

    def curves(self, kind: str, **own: Any) -> Call:
        keywords = self._inherit(own | {"kind": kind}, curves)
        self._drop(keywords, own, "ci", *({"folds", "ties"} - call_keys(kind)))
        return self._call("curves", self._needing_score(keywords, kind), own, keywords.get("ci"))

    def thresholds(self, **own: Any) -> Call:
        rules = own.pop("thresholds", None) or self.top.get("thresholds") or ["youden"]
        self.used.add("thresholds")
        keywords = self._inherit({"rules": rules} | own, thresholds)
        return self._call("thresholds", self._needing_score(keywords, "thresholds"), own, None)

    def confusion(self, **own: Any) -> Call:
        if self.roles.regression:
            raise SpecError("confusion is for classes, and this is regression", "show")
        keywords = self._inherit(own, confusion)
        self._keep_what_is_read(keywords, {"label"}, own)
        return self._call("confusion", keywords, own, None)

    def residuals(self, **own: Any) -> Call:
        if not self.roles.regression or not self.roles.prediction:
            raise SpecError("residuals are for regression, with `prediction`", "show")
        return self._call("residuals", self._inherit(own, residuals), own, None)

    def balance(self) -> Call:
        keywords = {key: value for key, value in self._inherit({}, confusion).items() if key != "threshold"}
        return Call("balance", keywords | {"regression": bool(self.roles.regression)})

    def compare(self, **own: Any) -> Call:
        test = {k: v for k, v in ((self.spec.compare or Compare()).given() | own).items() if v is not None}
        keywords = self._inherit(test | own, compare)
        method = keywords.get("method", "delong")
        metric = keywords.get("metric", "accuracy" if method == "mcnemar" else "auc")
        self._keep_what_is_read(keywords, {ask(metric).metric.kind}, own)
        if self.top.get("ties") in ("optimistic", "pessimistic") and ask(metric).metric.kind == "score":
            raise SpecError("tests give ties half credit, so they would not match this table", "ties")
        keywords["by"] = [group for group in keywords["by"] if group.column != keywords.get("between")]
        if "cluster" in keywords and method != "bootstrap":
            # Passed on, so that the call refuses a test that would ignore the clusters.
            own = own | {"cluster": keywords["cluster"]}
        return self._call("compare", keywords, own, method)

    def rank(self, **own: Any) -> RankCall:
        own = (self.spec.rank or Rank()).given() | own
        between, over = own.pop("between", None) or self.between or "predictor", own.pop("over", None)
        metric = own.pop("metric", None) or (self.spec.metrics or self.usual_metrics())[0]
        level = own.pop("level", None) or self.top.get("level", LEVEL)
        self.used.add("level")
        if (
            between == "predictor"
            and max(len(self.roles.prediction), isinstance(self.roles.score, list) and len(self.roles.score)) < 2
        ):
            raise SpecError("ranks need several competing columns, or `between`", "rank")
        by = _with_columns(own.pop("by", self.top["by"]), [*(over or []), between])
        others = [group.column for group in by if group.column != between]
        if not others or set(others) != set(over or others):
            named = f"`over` lacks {listing(set(others) - set(over))}" if over else "give `over`"
            raise SpecError(f"ranks need one value per model and data set; {named}", "rank")
        values = self.metrics(**own, by=by, metrics=[metric], ci=None, baselines=None, average=None)
        return RankCall(
            values, {"between": between, "over": others, "better": ask(metric).metric.better, "level": level}
        )

    def of_show(self, show: str, **own: Any) -> Call | RankCall:
        if show in CURVES:
            return self.curves(show, **own)
        call: Call | RankCall = getattr(self, show)(**own)
        return call

    def _inherit(self, own: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
        accepted = inspect.signature(function).parameters
        merged = {key: value for key, value in self.top.items() if key in accepted} | own
        return {k: v for k, v in merged.items() if v is not None and (v != [] or k in ("by", "average", "metrics"))}

    def _drop(self, keywords: dict[str, Any], own: dict[str, Any], *keys: str) -> None:
        for key in set(keys) - own.keys():
            keywords.pop(key, None)

    def _needing_score(self, keywords: dict[str, Any], show: str) -> dict[str, Any]:
        if "score" not in keywords:
            raise SpecError(f"{show} needs `score`, and the spec has only `prediction`", "show")
        return keywords

    def _keep_what_is_read(self, keywords: dict[str, Any], kinds: set[Any], own: dict[str, Any]) -> None:
        """Leave out the columns and the cut-off that these kinds of metric do not read."""
        if not kinds & {"label", "regression"}:
            self._drop(keywords, own, "threshold", *["prediction"] * ("score" in keywords))

    def _call(self, function: str, keywords: dict[str, Any], own: dict[str, Any], method: str | None) -> Call:
        if method != "bootstrap":
            self._drop(
                keywords,
                own,
                *(_OF_BOOTSTRAP if method is None or function == "compare" else _OF_BOOTSTRAP[:2]),
            )
        if method is None:
            self._drop(keywords, own, "level")
        self.used |= keywords.keys() - own.keys()
        return Call(function, keywords)


def _with_columns(groups: list[Group], names: list[str | None]) -> list[Group]:
    present = {group.column for group in groups} | {None, "predictor"}
    return [*groups, *(Group(column=str(name)) for name in dict.fromkeys(names) if name not in present)]
