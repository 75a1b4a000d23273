"""What a table's other columns say about its rows: training rows, several models in long form, and folds."""

from collections.abc import Collection, Iterator

import polars as pl

from rocframe._init.lines import Line, choice, hint
from rocframe._init.table import FOLDS, ID, REPEATS, Table, named
from rocframe._problem.options import listing

TRAINING = r"tra|train(ing)?([_ -]?(set|data))?"
_TEST = r"tst|test(ing)?([_ -]?(set|data))?"
_MODEL = r"(model|method|algo(rithm)?|classifier|learner|estimator|system)([_ ]?(name|id|version))?|\.?config"
_TELLING_ROWS = 10


def design_lines(table: Table, truth: str, taken: Collection[str]) -> Iterator[Line]:
    """Propose the lines for `where`, `by` and `folds`. `taken` names the columns of scores and predictions."""
    others = [name for name in table.names if name != truth and name not in taken]
    parting = [name for name in others if 1 < table.columns[name].n_unique() <= table.height / 2]
    if line := _without_training_rows(table, others):
        yield line
    folds = named(others, FOLDS)
    settings = [name for name in parting if name not in folds and not named([name], REPEATS)]
    ids = [name for name in named(others, ID) if not named([name], _MODEL)]
    models = named(settings, _MODEL)
    repeating = [name for name in settings if name not in ids and _repeats_rows(table, name, truth, ids)]
    if models and set(repeating) <= set(models):
        yield Line("by", models, "a result for each")
    elif len(repeating) == 1 and not models:
        yield Line("by", repeating, "the same cases stand once for each")
    elif repeating:
        columns = listing(dict.fromkeys([*models, *repeating]))
        yield choice("by", f"the same cases stand several times; list what tells the models apart, from: {columns}")
    else:
        yield hint("by", ["site"], "evaluate groups separately")
    if folds:
        yield hint("folds", folds[0], "average over folds instead of pooling them")


def _without_training_rows(table: Table, names: list[str]) -> Line | None:
    for name in filter(table.has_few_labels, names):
        labels = table.labels(name)
        if named(labels, TRAINING) and len(labels) > 1:
            if len(test := named(labels, _TEST)) == 1:
                return Line("where", {name: test}, f"of: {listing(labels)}")
            return choice("where", f"the rows that were not trained on, as in {{{name}: [...]}}, of: {listing(labels)}")
        if named([name], rf"(is_?)?({TRAINING}|{_TEST})") and len(labels) == 2:
            return choice("where", f"the rows that were not trained on, as in {{{name}: [...]}}, of: {listing(labels)}")
    return None


def _repeats_rows(table: Table, name: str, truth: str, ids: list[str]) -> bool:
    """Whether most cases stand under several values of a column, as they do for each model or tuning setting.

    Without ids, the sign is that each value has the same labels in the same order.
    """
    rows = pl.DataFrame({"value": table.columns[name], "truth": table.columns[truth]})
    if not ids:
        runs = rows.group_by("value").agg("truth")["truth"]
        return runs.n_unique() == 1 and len(runs[0]) >= _TELLING_ROWS
    cases = rows.with_columns(table.columns[column].alias(f"id{i}") for i, column in enumerate(ids))
    by_case = cases.group_by(pl.exclude("value", "truth")).agg(pl.all().n_unique())
    return bool(by_case.select(((pl.col("value") > 1) & (pl.col("truth") == 1)).mean() > 0.5).item())
