"""How scores become hard labels: at cut-offs that are given, or that rules choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real

import polars as pl

from rocframe._engine.keys import score_key
from rocframe._engine.naming import cell_names
from rocframe._engine.sample import Sample
from rocframe._metrics.cut_off_text import with_text
from rocframe._metrics.rules import RULES, best_cut_offs, choose_rules, with_following
from rocframe._problem.columns import Column
from rocframe._problem.cut_off import CutOff
from rocframe._problem.keywords import Keywords
from rocframe._problem.kinds import Binary
from rocframe._problem.labels import label_text
from rocframe._problem.options import distinct, hint, series, several
from rocframe._problem.problem import Problem
from rocframe._problem.result import Result
from rocframe.errors import SpecError

_Cuts = float | str | Sequence[float | str]
Threshold = _Cuts | Mapping[str, _Cuts]

MAX_CUT_OFFS = 100
_EVEN_ODDS = 0.5


@dataclass(frozen=True)
class Labelling:
    """How hard labels are made, where they are not given."""

    cut_offs: tuple[CutOff, ...] = ()
    """The cut-offs of each competing score in turn. `each` splits them into sets with at most one for a score."""
    unit_interval: str | None = None
    """Why the scores must lie in [0, 1], if they must."""
    listed: bool = False
    """Whether a result names each cut-off."""
    held_out: bool = False
    """Whether rules choose on other rows than those that are scored."""
    chosen: pl.DataFrame | None = field(default=None, compare=False)
    """What the rules chose for each `group` and `predictor`, in order. `settled` fills it in."""

    @property
    def chooses(self) -> bool:
        return any(cut_off.rule for cut_off in self.cut_offs)

    @property
    def chooses_on_scored_rows(self) -> bool:
        return self.chooses and not self.held_out

    @property
    def searches(self) -> bool:
        return any(RULES.parse("threshold", cut_off.rule)[1].searches for cut_off in self.cut_offs if cut_off.rule)

    @property
    def columns(self) -> list[str]:
        """The columns that state a score's one cut-off in a result."""
        return ["rule", "cut_off"] if self.chooses else ["cut_off"] if self.cut_offs else []

    def each(self) -> list["Labelling"]:
        """Split into labellings with every score's first cut-off, then every score's second, and so on.

        Cut-offs that were given are kept apart from those that rules choose.
        """
        turns: dict[tuple[int, bool], list[CutOff]] = {}
        for i, cut_off in enumerate(self.cut_offs):
            place = sum(earlier.score == cut_off.score for earlier in self.cut_offs[:i])
            turns.setdefault((place, bool(cut_off.rule)), []).append(cut_off)
        return [replace(self, cut_offs=tuple(turns[turn])) for turn in sorted(turns)] or [self]

    def suited_to(self, problem: Problem) -> "Labelling":
        """Drop the cut-offs of scores that the problem lacks."""
        names = [column.name for column in problem.scores]
        return replace(self, cut_offs=tuple(cut_off for cut_off in self.cut_offs if cut_off.score in names))

    def settled(self, sample: Sample, *, printed: bool = False) -> "Labelling":
        """Let the rules choose their cut-offs on the sample. With `printed`, also add `threshold` and `cut_off`."""
        if not self.chooses:
            return self
        texts = list(dict.fromkeys(cut_off.rule for cut_off in self.cut_offs if cut_off.rule))
        table = best_cut_offs(sample, choose_rules(texts))
        if printed:
            table = with_text(with_following(table, sample), sample.problem)
        named = table.with_columns(**cell_names(sample.problem))
        is_requested = [
            (pl.col("predictor") == cut_off.score) & (pl.col("rule") == texts.index(cut_off.rule))
            for cut_off in self.cut_offs
            if cut_off.rule
        ]
        return replace(
            self, chosen=sample.source.collect(named.filter(pl.any_horizontal(is_requested)).sort("cell"))[0]
        )

    def given_text(self, score: pl.Expr) -> pl.Expr:
        """Give the printed cut-off of each row's score, where each score has a single cut-off that was given."""
        texts = (pl.when(score == cut_off.score).then(pl.lit(cut_off.text)) for cut_off in self.cut_offs)
        return pl.coalesce(*texts, pl.lit(None, pl.String))

    def called(self, score: pl.Expr, dtype: pl.DataType, cut_off: CutOff) -> pl.Expr:
        """Test whether each row is called positive at the cut-off."""
        if cut_off.rule:
            return (score_key(score, dtype, cut_off.lower) <= self.chosen_for_group(cut_off, "key")).fill_null(False)
        # The comparison is in the column's precision, or a Float32 0.7 would fall short of 0.7.
        cut = pl.lit(cut_off.value, dtype if dtype.is_float() else None)
        return score <= cut if cut_off.lower else score >= cut

    def chosen_for_group(self, cut_off: CutOff, column: str) -> pl.Expr:
        """Look up a column of `chosen` for each row's `group`. A bootstrap's draws repeat the groups."""
        assert self.chosen is not None, "rules choose before labels are made"
        by_group = self.chosen.filter(predictor=cut_off.score)[column]
        return pl.lit(by_group.append(by_group.clear(1))).gather(pl.col("group") % max(1, len(by_group) - 1))


def rows_that_choose(problem: Problem, result: Result) -> str:
    """Describe, for a methods paragraph, the rows on which rules chose their cut-offs."""
    if not problem.choose_on:
        return "the same rows"
    apart = [result.named(column.name) for column in problem.by if column.name not in problem.choose_across]
    each = f", separately by {series(apart)}" if apart else ""
    shared = (
        f", with one cut-off for all values of {series([*map(result.named, problem.choose_across)])}"
        if problem.choose_across
        else ""
    )
    return f"other rows (where {result.condition(problem.choose_on.name)}){each}{shared}"


def is_rule(given: object) -> bool:
    return isinstance(given, str) and given.partition("(")[0].strip() in RULES


def names_a_rule(threshold: object) -> bool:
    lists = threshold.values() if isinstance(threshold, Mapping) else [threshold]
    return any(is_rule(given) for cuts in lists for given in several(cuts))


def choose_labelling(keywords: Keywords, problem: Problem, *, needed: bool = True) -> Labelling:
    labelling = Labelling()
    if needed and not problem.predictions and isinstance(problem.task, Binary):
        labelling = _parse_threshold(keywords.take("threshold"), problem)
    else:
        keywords.leave("threshold", "`threshold` applies only where hard labels are needed and come from one score")
    if keywords.is_own("choose_on") and not labelling.chooses:
        raise SpecError("`choose_on` applies only where `threshold` names a rule, such as 'youden'", "choose_on")
    return labelling


def _parse_threshold(threshold: Threshold | None, problem: Problem) -> Labelling:
    names, unit_interval = [column.name for column in problem.scores], None
    if threshold is None:
        if rated := [column for column in problem.scores if column.ratings]:
            raise SpecError(f"give `threshold`, such as {rated[0].ratings[-1]!r}, for the ratings", "threshold")
        threshold = _EVEN_ODDS
        unit_interval = f"give `threshold`, whose default of {_EVEN_ODDS} suits only probabilities"
    by_score = threshold if isinstance(threshold, Mapping) else dict.fromkeys(names, threshold)
    for name in sorted(by_score.keys() - set(names)):
        raise SpecError(f"`threshold` names {name!r}, which is no score; {hint(name, names)}", "threshold")
    cut_offs: list[CutOff] = []
    for column, lower in zip(problem.scores, problem.lower, strict=True):
        if not 1 <= len(cuts := several(by_score.get(column.name))) <= MAX_CUT_OFFS:
            message = f"`threshold` needs a number or a rule for {column.name!r}, or a list of up to {MAX_CUT_OFFS}"
            raise SpecError(message, "threshold")
        score_cut_offs = [_cut_off(cut, column, lower) for cut in cuts]
        distinct("threshold", [cut_off.name for cut_off in score_cut_offs])
        cut_offs += score_cut_offs
    has_a_list = any(not isinstance(entry, Real | str) for entry in by_score.values())
    listed = has_a_list or any(cut_off.rule for cut_off in cut_offs)
    return Labelling(tuple(cut_offs), unit_interval, listed, held_out=problem.choose_on is not None)


def _cut_off(given: object, score: Column, lower: bool) -> CutOff:
    bare = CutOff(score.name, lower, ratings=score.ratings)
    if is_rule(given) or (isinstance(given, str) and not score.ratings):
        return replace(bare, rule=RULES.parse("threshold", given)[0])
    if score.ratings:
        # A spec reads 3 as a number, and ratings are text.
        if (name := label_text(given, pl.String())) not in score.ratings:
            advice = hint(name, score.ratings)
            raise SpecError(f"`threshold` {name!r} is no rating of {score.name!r}, nor a rule; {advice}", "threshold")
        return replace(bare, value=score.ratings.index(name))
    if not isinstance(given, Real) or given != given:
        raise SpecError(f"`threshold` needs a number or a rule for {score.name!r}, not {given!r}", "threshold")
    return replace(bare, value=given)  # type: ignore[arg-type]
