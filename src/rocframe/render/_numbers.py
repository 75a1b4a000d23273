"""Results as LaTeX definitions, which prose cites with `\\rocframe{key}`."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from rocframe._problem.result import Result
from rocframe.errors import RenderError
from rocframe.render._notation import Notation
from rocframe.render._text import amount, decimal, latex, shown

_MACRO = r"""% Made by rocframe. Cite a number with \rocframe{key}; an unknown key is an error.
\providecommand{\rocframe}[1]{\ifcsname rocframe:\detokenize{#1}\endcsname
  \csname rocframe:\detokenize{#1}\endcsname\else
  \PackageError{rocframe}{Unknown key `\detokenize{#1}'}{The keys are listed in the file of numbers.}\fi}
"""
MAX_NUMBERS = 50_000
_COUNTS = {"n", "tp", "fp", "fn", "tn", "tied", "parts", "labelled", "events", "clusters", "predictor_n", "reference_n"}


def _key(parts: Sequence[object]) -> str:
    """Join the parts of a key, and escape each character that some document could not write in a key."""
    texts = (shown(part).replace(" ", "-") for part in parts)
    return "/".join(re.sub(r"[^A-Za-z0-9_.()+-]", lambda found: f"x{ord(found[0]):02X}", text) for text in texts)


def _written(column: str, value: float, notation: Notation) -> str:
    if column == "worth":
        return amount(round(value, 0))
    if column in _COUNTS or column == "threshold":
        return amount(value) if column in _COUNTS else repr(value).removesuffix(".0")
    return notation.p_value(value) if column in ("p_value", "p_adjusted") else notation.number(value)


def _entries(result: Result, notation: Notation) -> Iterator[tuple[list[object], str]]:
    if result.kind == "rank":
        yield from ((["rank", name], decimal(mean, 2)) for name, mean in result.rows.iter_rows())
        yield ["rank", "critical_difference"], decimal(result.more["overall"]["critical_difference"][0], 2)
        for table, names in ((result.more["overall"], ["method"]), (result.more["pairs"], ["predictor", "reference"])):
            for row in table.iter_rows(named=True):
                for column in ("statistic", "p_value", "p_adjusted"):
                    if row.get(column) is not None:
                        yield (
                            ["rank", *(row[name] for name in names), column],
                            _written(column, row[column], notation),
                        )
        return
    kind, rows = result.kind, result.rows
    classes = ["positive", "negative"] if kind != "drift" and rows["positive"].drop_nulls().n_unique() > 1 else []
    names = ["column", "score", "predictor", "reference", *classes, "average", "metric", "rule", "slice"]
    # A test has at most one average and one cut-off, which are no part of its key.
    names = [name for name in names if kind not in ("compare", "slices") or name not in ("average", "rule")]
    numbers = [name for name, dtype in rows.drop(*result.groups).schema.items() if dtype == pl.Float64]
    main = "difference" if kind == "compare" else "value"
    for row in rows.iter_rows(named=True):
        key = [*([] if kind == "metrics" else [kind]), *(row[name] for name in result.groups)]
        key += [row[name] for name in names if row.get(name) is not None]
        for column in numbers:
            if row[column] is not None:
                yield key if column == "value" else [*key, column], _written(column, row[column], notation)
        if row.get("cut_off") is not None:
            yield [*key, "cut_off"], row["cut_off"]
        if row.get(main) is not None:
            yield [*key, "full"], notation.estimate(row, main)


def numbers_text(results: Sequence[Result], notation: Notation) -> str:
    """Write a LaTeX definition for each number. An undefined value gets none, so that citing it stops LaTeX."""
    defined: dict[str, str] = {}
    for result in results:
        for parts, text in _entries(result, notation):
            if (key := _key(parts)) in defined:
                raise RenderError(f"two results share the key {key}; rename one of the labels")
            defined[key] = re.sub(r"(?<!e)-(?=\d)", r"\\ensuremath{-}", latex(text))
            if len(defined) > MAX_NUMBERS:
                raise RenderError(f"a file of numbers holds at most {MAX_NUMBERS:,}; use a coarser `by`")
    lines = (
        rf"\expandafter\gdef\csname rocframe:\detokenize{{{key}}}\endcsname{{{text}}}%" for key, text in defined.items()
    )
    return _MACRO + "\n".join(lines) + "\n"
