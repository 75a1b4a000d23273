"""What the tests between models find, in words."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from rocframe._analyses.compare import Compare
from rocframe._problem.options import counted, series
from rocframe._problem.result import Result
from rocframe.render._notation import Notation
from rocframe.render._text import shown
from rocframe.render._words import Row, alpha_of, in_a_sentence, naming

_MOST_NAMED = 3


class Tests:
    def __init__(self, result: Result, analysis: Compare, notation: Notation) -> None:
        self._result, self._comparison, self._notation = result, analysis.comparison, notation
        self._alpha = alpha_of(result)
        self._names_rows = analysis.problem.drops_each and "predictor_n" not in result.rows.columns
        self._excludes_abstentions = analysis.problem.excludes_abstentions
        self._groups = [key for key in result.groups if result.rows[key].n_unique() > 1]

    def sentences(self) -> Iterator[str]:
        """Describe the tests.

        Where an average over classes is tested, those of single classes are left to the table.
        """
        overall = self._result.overall().rows
        overall = overall if overall.height else self._result.rows
        for tests in overall.partition_by("metric"):
            yield from self._describe_metric(tests)
        if self._groups and (overall["p_adjusted"] < self._alpha).any():
            yield "The p-values are not adjusted for the number of groups."

    def _describe_metric(self, tests: pl.DataFrame) -> Iterator[str]:
        title, made = in_a_sentence(self._result.title(tests["metric"][0])), tests.drop_nulls("p_adjusted")
        found = made.filter(pl.col("p_adjusted") < self._alpha)
        if made.height == 1 or 0 < found.height <= _MOST_NAMED:
            named = made if made.height == 1 else found
            yield from (self._describe_test(test, title) for test in named.iter_rows(named=True))
            if others := made.height - named.height:
                yield f"In {title}, {counted(others, 'other test')} found nothing significant."
        elif found.height:
            yield f"Of {counted(made.height, 'test')} of {title}, {found.height:,} are significant{self._tally(found)}."
        elif made.height:
            sides = self._result.sides if "score" in made.columns else None
            between = f" between the groups of {shown(self._result.named(sides))}" if sides else ""
            yield f"None of the {made.height:,} tests of {title}{between} is significant."
        if untested := tests.height - made.height:
            yield f"In {title}, {counted(untested, 'difference')} could not be tested."

    def _is_better(self, test: Row) -> bool | None:
        """Tell whether the model did better than the reference.

        Return None if neither a higher nor a lower value is better, or if the test is not of a difference from 0.
        """
        better = self._result.better.get(test["metric"])
        if not isinstance(better, str) or test["reference"] is None or self._comparison.alternative != "two_sided":
            return None
        return bool(test["difference"] > 0) == (better == "higher")

    def _tally(self, found: pl.DataFrame) -> str:
        wins: Counter[tuple[str, ...]] = Counter()
        for test in found.iter_rows(named=True):
            if (is_better := self._is_better(test)) is not None:
                model, reference = shown(test["predictor"]), shown(test["reference"])
                wins[(model, reference) if is_better else (reference, model)] += 1
        texts = [f"{winner} is better than {loser} in {count}" for (winner, loser), count in wins.most_common()]
        return f": {series(texts)}" if 0 < len(texts) <= _MOST_NAMED + 1 else ""

    def _describe_test(self, test: Row, title: str) -> str:
        result, comparison = self._result, self._comparison
        notation, is_significant = self._notation.for_metric(result, test["metric"]), test["p_adjusted"] < self._alpha
        is_adjusted = comparison.adjustment.title and result.rows.height > 1
        p = ("adjusted " if is_adjusted else "") + notation.p_in_prose(test["p_adjusted"])
        classes = ["positive"] if test["positive"] is not None and result.rows["positive"].n_unique() > 1 else []
        scope = naming(result, test, [*self._groups, *({"score"} & test.keys()), *classes])
        start = f"In {title}" + (f" for {scope}" if scope else "")
        if test["reference"] is None:
            return f"{start}, the models {'differ' if is_significant else 'are not shown to differ'} ({p})."
        model, reference = shown(test["predictor"]), shown(test["reference"])
        if comparison.alternative != "two_sided":
            limit = notation.exact_for(comparison.null).difference(comparison.null)
            side = f"{'above' if comparison.alternative == 'greater' else 'below'} {limit}"
            claim = f"{model} minus {reference} is {'' if is_significant else 'not '}shown to be {side}"
        elif not is_significant:
            claim = f"{model} is not shown to differ from {reference}"
        elif (is_better := self._is_better(test)) is None:
            claim = f"{model} differs significantly from {reference}"
        else:
            claim = f"{model} is significantly {'better' if is_better else 'worse'} than {reference}"
        rows = f"on the {counted(test['n'], 'row')} that both have, " if self._names_rows else ""
        rows = "each on the rows that it answered, " if self._excludes_abstentions else rows
        return f"{start}, {claim}: {rows}the difference is {notation.estimate(test, 'difference')}, with {p}."
