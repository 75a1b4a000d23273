"""Results as LaTeX definitions, which prose cites with `\\rocframe{key}`."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from rocframe._core.ranks import Ranks
from rocframe.errors import RenderError
from rocframe.render._results import estimate, group_columns, kind_of
from rocframe.render._text import amount, decimal, latex, p_value, shown

_MACRO = r"""% Made by rocframe. Cite a number with \rocframe{key}; an unknown key is an error.
\providecommand{\rocframe}[1]{\ifcsname rocframe:\detokenize{#1}\endcsname
  \csname rocframe:\detokenize{#1}\endcsname\else
  \PackageError{rocframe}{Unknown key `\detokenize{#1}'}{The keys are listed in the file of numbers.}\fi}
"""
MAX_NUMBERS = 50_000
_COUNTS = {"n", "tp", "fp", "fn", "tn", "tied"}


def _key(parts: Sequence[object]) -> str:
    """Only characters that any document can write in a key are kept as they are."""
    texts = (shown(part).replace(" ", "-") for part in parts)
    return "/".join(re.sub(r"[^A-Za-z0-9_.()+-]", lambda found: f"x{ord(found[0]):02X}", text) for text in texts)


def _form(column: str, value: float, digits: int) -> str:
    if column in _COUNTS or column == "threshold":
        return amount(value) if column in _COUNTS else repr(value).removesuffix(".0")
    return p_value(value, digits) if column.startswith("p_") else decimal(value, digits)


def _entries(result: pl.DataFrame | Ranks, digits: int) -> Iterator[tuple[list[object], str]]:
    if isinstance(result, Ranks):
        yield from ((["rank", name], decimal(mean, 2)) for name, mean in result.ranks.iter_rows())
        yield ["rank", "critical_difference"], decimal(result.overall["critical_difference"][0], 2)
        for table, names in ((result.overall, ["method"]), (result.pairs, ["predictor", "reference"])):
            for row in table.iter_rows(named=True):
                for column in ("statistic", "p_value", "p_adjusted"):
                    if row.get(column) is not None:
                        yield (
                            ["rank", *(row[name] for name in names), column],
                            _form(column, row[column], digits),
                        )
        return
    kind, groups = kind_of(result), group_columns(result)
    classed = result["positive"].drop_nulls().n_unique() > 1
    names = ["predictor", "reference", *(["positive", "negative"] * classed), "average", "metric", "rule"]
    numbers = [name for name, dtype in result.drop(groups).schema.items() if dtype == pl.Float64]
    for row in result.iter_rows(named=True):
        own = {name: value for name, value in row.items() if name not in groups}
        key = [*([] if kind == "metrics" else [kind]), *(row[name] for name in groups)]
        key += [own[name] for name in names if own.get(name) is not None]
        for column in numbers:
            if row[column] is not None:
                yield key + [column] * (column != "value"), _form(column, row[column], digits)
        main = "value" if kind == "metrics" else "difference"
        if own.get(main) is not None:
            yield [*key, "full"], estimate(own, digits, main)


def numbers_text(results: Sequence[pl.DataFrame | Ranks], digits: int) -> str:
    """An undefined value gets no key, so that citing it stops LaTeX."""
    defined: dict[str, str] = {}
    for result in results:
        for parts, text in _entries(result, digits):
            if (key := _key(parts)) in defined:
                raise RenderError(f"two results share the key {key}; rename one of the labels")
            defined[key] = re.sub(r"(?<!e)-(?=\d)", r"\\ensuremath{-}", latex(text))
            if len(defined) > MAX_NUMBERS:
                raise RenderError(f"a file of numbers holds at most {MAX_NUMBERS:,}; use a coarser `by`")
    lines = (
        rf"\expandafter\gdef\csname rocframe:\detokenize{{{key}}}\endcsname{{{text}}}%" for key, text in defined.items()
    )
    return _MACRO + "\n".join(lines) + "\n"
