"""The check that a value is not read as a label in one place, and as its bare code in another."""

from collections.abc import Collection, Mapping, Sequence

import polars as pl

from rocframe._inputs.part import Part
from rocframe._problem.respelling import matching

_ADVICE = "label both alike, or read the codes alone with `value_labels: false`"


def refuse_bare_codes(parts: Sequence[Part], outcomes: Collection[str]) -> None:
    """Raise if a column holds a code that another file, or another of the `outcomes`, shows by a value label.

    The code and its label would otherwise count as two classes, groups or keys.
    """
    labelled = _labelled_codes(parts, outcomes)
    for part in parts:
        for name in (name for name in part.schema if name in labelled):
            _refuse_in_column(part, name, labelled[name])


def _labelled_codes(parts: Sequence[Part], outcomes: Collection[str]) -> dict[str, dict[str, str]]:
    """For each column, map the codes that some file labels to the words that say where. Outcomes share their codes."""
    labelled: dict[str, dict[str, str]] = {}
    for part in parts:
        for name, labels in part.opened.value_labels.items():
            places = {code: f"column {name!r} of {part.stored.name} labels {label!r}" for code, label in labels.items()}
            for column in outcomes if name in outcomes else [name]:
                labelled[column] = places | labelled.get(column, {})
    return labelled


def _refuse_in_column(part: Part, name: str, labelled: Mapping[str, str]) -> None:
    labels_here = part.opened.value_labels.get(name, {})
    if codes := [code for code in labelled if code not in labels_here and code not in labels_here.values()]:
        distinct = pl.concat(batch[name].alias("").unique() for batch in part.batches()).unique()
        for code in (code for code in codes if matching(distinct, code).any()):
            raise part.stored.error(f"column {name!r} holds the code {code}, which {labelled[code]}; {_ADVICE}")
