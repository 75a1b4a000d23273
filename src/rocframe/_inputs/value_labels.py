"""The check that a value is not read as a label in one place, and as its bare code in another."""

from collections.abc import Collection, Sequence

import polars as pl

from rocframe._inputs.part import Part
from rocframe._problem.respelling import matching

_ADVICE = "label both alike, or read the codes alone with `value_labels: false`"


def refuse_bare_codes(parts: Sequence[Part], outcomes: Collection[str]) -> None:
    """Raise if a column holds a code that another file, or another of the `outcomes`, shows by a value label.

    The code and its label would otherwise count as two classes, groups or keys.
    """
    for part in parts:
        for name, labels in part.opened.value_labels.items():
            alike = outcomes if name in outcomes else [name]
            for other, other_name in ((other, column) for other in parts for column in alike if column in other.schema):
                own_labels = other.opened.value_labels.get(other_name, {})
                if codes := [code for code in labels if code not in own_labels and code not in own_labels.values()]:
                    distinct = pl.concat(batch[other_name].alias("").unique() for batch in other.batches()).unique()
                    for code in (code for code in codes if matching(distinct, code).any()):
                        labelled = f"column {name!r} of {part.stored.name} labels {labels[code]!r}"
                        raise other.stored.error(
                            f"column {other_name!r} holds the code {code}, which {labelled}; {_ADVICE}"
                        )
