"""The types of a spec's values. Shorthand is expanded here, so that later stages see one form."""

import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from math import isfinite
from numbers import Real
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    PlainValidator,
    Tag,
    WithJsonSchema,
)

from rocframe._analyses.compare import tests
from rocframe._inputs.delimited import NO_QUOTE
from rocframe._inputs.formats import FORMATS
from rocframe._metrics.baselines import BASELINES
from rocframe._metrics.catalog import METRICS
from rocframe._metrics.rules import RULES
from rocframe._outputs.catalog import shows
from rocframe._problem.catalog import Catalog
from rocframe._problem.logits import Transform
from rocframe._problem.options import several
from rocframe._problem.problem import Direction, IfMissing
from rocframe._stats.adjust import ADJUSTMENTS
from rocframe._stats.combining.rules import COMBINATIONS
from rocframe._stats.drift.measures import MEASURES
from rocframe._stats.intervals import INTERVALS
from rocframe.render._charts.options import colour_code

T = TypeVar("T")


def _as_text(value: Any) -> Any:
    """Turn a number, boolean or path into text. Specs built in Python have those where YAML has text."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | os.PathLike) else value


class _OrOne:
    """In the JSON Schema: a list, or its one item alone."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        return {"anyOf": [schema["items"], schema]}


class OrText:
    """In the JSON Schema: an object, or the text that is its shorthand."""

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [{"type": "string"}, handler(core)]}


def shorthand(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: value if isinstance(value, Mapping | list) else {key: value})


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, Mapping) or value is None else several(value)


class _Named:
    """The name of a catalog's entry. The catalog is read at each use, as it may have grown."""

    def __init__(self, catalog: Callable[[], Catalog[Any]], also: Mapping[str, Any] | None = None) -> None:
        self._catalog, self._also = catalog, also or {}

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> Any:
        spelled = AfterValidator(lambda text: text if text in self._also else self._catalog().parse("", text)[0])
        return spelled.__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """Editors offer each name, with an example of its parameter, and accept any other number there."""
        entries = {**self._catalog(), **self._also}.values()
        offered = {"enum": [entry.example for entry in entries], "type": "string"}
        if not (calls := "|".join(entry.name for entry in entries if entry.parameter)):
            return offered
        return {"anyOf": [offered, {"type": "string", "pattern": rf"^({calls})\s*\(\s*[-+.eE0-9]+\s*\)$"}]}


def _tag(value: Any) -> str:
    return "<mapping>" if isinstance(value, Mapping) else "<other>"


def _list_tag(value: Any) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<other>"


def _cut(value: Any) -> float | str:
    """Read a cut-off as a number if possible. Whether other text is a rule or a rating depends on the score."""
    if not isinstance(value, str | Real):
        raise ValueError("`threshold` takes a number, a rule or a rating, a list of those, or any of these by score")
    with suppress(ValueError):
        if isfinite(number := float(value)):
            return number
    return str(value)


def _encoding(name: str) -> str:
    try:
        b"a".decode(name, "ignore")
    except LookupError:
        raise ValueError(f"unknown `encoding` {name!r}; common ones are cp1252, latin-1 and utf-16") from None
    return name


def _separator(text: str) -> str:
    named = {
        "tab": "\t",
        "\\t": "\t",
        "space": " ",
        "whitespace": " ",
        "comma": ",",
        "semicolon": ";",
        "bar": "|",
    }
    if len(separator := named.get(text, text)) != 1 or separator in '"\r\n':
        raise ValueError(f"`separator` takes one character, tab or whitespace, not {text!r}")
    return separator


def _quote(text: str) -> str:
    if text != NO_QUOTE and (len(text) != 1 or text.isspace() or text in "\\,;|"):
        raise ValueError(f"`quote` takes one character or none, not {text!r}")
    return text


def _period(text: str) -> str:
    if not re.fullmatch(r"[1-9]\d{0,3}(m|h|d|w|mo|q|y)", text):
        raise ValueError(f"`every` takes a period such as 6h, 1d, 1w, 1mo, 1q or 1y, not {text!r}")
    return text


Text = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": ["string", "number", "boolean"]})]
Number = Annotated[float, Field(allow_inf_nan=False)]
Many = Annotated[list[T], BeforeValidator(_listed), _OrOne()]

MetricName = Annotated[str, _Named(lambda: METRICS)]
MeasureName = Annotated[str, _Named(lambda: MEASURES)]
MetricOrMeasure = Annotated[str, _Named(lambda: METRICS, also=MEASURES)]
RuleName = Annotated[str, _Named(lambda: RULES)]
BaselineName = Annotated[str, _Named(lambda: BASELINES)]
IntervalName = Annotated[str, _Named(lambda: INTERVALS)]
TestName = Annotated[str, _Named(tests)]
AdjustmentName = Annotated[str, _Named(lambda: ADJUSTMENTS)]
FormatName = Annotated[str, _Named(lambda: FORMATS)]
CombinationName = Annotated[str, _Named(lambda: COMBINATIONS)]
ShowName = Annotated[str, _Named(shows)]

Score = Annotated[
    Annotated[dict[Text, Text], Tag("<mapping>")] | Annotated[Many[Text], Tag("<other>")],
    Discriminator(_tag),
]
Directions = Annotated[
    Annotated[dict[Text, Direction], Tag("<mapping>")] | Annotated[Direction, Tag("<other>")],
    Discriminator(_tag),
]
Transforms = Annotated[
    Annotated[dict[Text, Transform], Tag("<mapping>")] | Annotated[Transform, Tag("<other>")], Discriminator(_tag)
]
Missing = Annotated[
    Annotated[dict[Text, IfMissing], Tag("<mapping>")] | Annotated[IfMissing, Tag("<other>")], Discriminator(_tag)
]
Explorer = Annotated[
    Annotated[Literal["exact"], Tag("<exact>")] | Annotated[bool, Tag("<other>")],
    Discriminator(lambda value: "<exact>" if value == "exact" else "<other>"),
]
_CUT = {"anyOf": [{"type": "number"}, {"type": "string"}]}
_Cut = Annotated[float | str, PlainValidator(_cut), WithJsonSchema(_CUT)]
_Cuts = Annotated[Annotated[list[_Cut], Tag("<list>")] | Annotated[_Cut, Tag("<other>")], Discriminator(_list_tag)]
Threshold = Annotated[
    Annotated[dict[Text, _Cuts], Tag("<mapping>")] | Annotated[_Cuts, Tag("<other>")], Discriminator(_tag)
]
ColumnNames = Annotated[
    Annotated[list[Text], Tag("<list>")] | Annotated[Text, Tag("<other>")], Discriminator(_list_tag)
]
MetricNames = Annotated[
    Annotated[list[MetricName], Tag("<list>")] | Annotated[MetricName, Tag("<other>")], Discriminator(_list_tag)
]
Positive = Annotated[
    Annotated[dict[Text, Text], Tag("<mapping>")] | Annotated[Text, Tag("<other>")], Discriminator(_tag)
]
Classes = Annotated[
    Annotated[dict[Text, list[Text]], Tag("<mapping>")] | Annotated[Many[Text], Tag("<other>")], Discriminator(_tag)
]
_Order = Annotated[list[Text], Field(min_length=2)]
Ratings = Annotated[
    Annotated[dict[Text, _Order], Tag("<mapping>")] | Annotated[_Order, Tag("<other>")], Discriminator(_tag)
]
Where = dict[Text, Annotated[Many[Text | None], Field(min_length=1)]]
Colour = Annotated[str, AfterValidator(colour_code)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Separator = Annotated[str, AfterValidator(_separator)]
Quote = Annotated[str, AfterValidator(_quote)]
Period = Annotated[str, AfterValidator(_period)]
