"""What a table's other columns say about its rows: training rows, several models in long form, and folds."""

from collections.abc import Collection, Iterator

import polars as pl

from rocframe._init.lines import Line, choice, hint
from rocframe._init.table import FOLDS, ID, REPEATS, Table, named
from rocframe._problem.options import listing

TRAINING = r"tra|train(ing)?([_ -]?(set|data))?"
_TEST = r"tst|test(ing)?([_ -]?(set|data))?"
_OTHER_SPLIT = r"fit|val(id(ation)?)?|cal(ibration)?|dev|hold[_ -]?out|(in|out[_ -]?of)[_ -]?(sample|fold)"
_COUNT = r"n|counts?|freq(uency)?"
_MODEL = r"(model|method|algo(rithm)?|classifier|learner|estimator|system)([_ ]?(name|id|version))?|\.?config"
_TELLING_ROWS = 10


def design_lines(table: Table, truth: str, taken: Collection[str]) -> Iterator[Line]:
    """Propose the lines for `where`, `by`, `folds` and what a row counts for.

    `taken` names the columns of scores and predictions.
    """
    others = [name for name in table.names if name != truth and name not in taken]
    if line := _without_training_rows(table, others):
        yield line
    yield from _amount_lines(table, others)
    folds, ids = named(others, FOLDS), _case_ids(table, truth, others)
    parting = [name for name in others if 1 < table.columns[name].n_unique() <= table.height / 2]
    # Beside folds, numbered runs are the repeats of a cross-validation.
    repeats = [*named(others, REPEATS), *(named(table.numbers, "run") if folds else [])]
    settings = [name for name in parting if name not in (*folds, *ids, *repeats)]
    models = named(settings, _MODEL)
    repeating = [name for name in settings if _repeats_rows(table, name, truth, ids)]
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


def _case_ids(table: Table, truth: str, names: list[str]) -> list[str]:
    """List the columns that name cases which stand in several rows.

    Unlike the id of a run or a reader, such a column has more values than rows for each, and all rows of a value have
    the same truth. Where its name says that it is an id, one of those two signs is enough.
    """

    def is_case_id(name: str) -> bool:
        count, truths = table.columns[name].n_unique(), table.columns[truth]
        if count == table.height or named([name], _MODEL):
            return False
        has_many_values = table.height <= count**2
        fixes_truth = pl.DataFrame({"id": table.columns[name], "truth": truths}).n_unique() == count
        if named([name], ID):
            return has_many_values or fixes_truth
        return has_many_values and fixes_truth and max(_TELLING_ROWS, truths.n_unique()) < count <= table.height / 2

    return [name for name in names if not table.has_fractions(name) and is_case_id(name)]


def _amount_lines(table: Table, names: list[str]) -> Iterator[Line]:
    amounts = [name for name in names if name in table.numbers and (table.numbers[name] >= 0).all()]
    for name in named(amounts, _COUNT)[:1]:
        rest = pl.DataFrame({str(i): table.columns[other] for i, other in enumerate(table.names) if other != name})
        # A table of counts lists each combination of labels or scores once, though no one column tells its rows apart.
        has_key = any(column.n_unique() > 0.9 * table.height for column in rest)
        is_counted = rest.n_unique() == table.height and not has_key and not table.has_fractions(name)
        if is_counted and table.numbers[name].n_unique() > 1:
            yield choice("frequency", f"{name}, if it says how many rows each line stands for; else delete this line")
    for name in named(amounts, r"sample_?weights?")[:1]:
        yield Line("weight", name, "each row counts by its weight")


def _without_training_rows(table: Table, names: list[str]) -> Line | None:
    for name in filter(table.has_few_labels, names):
        labels = table.labels(name)
        if named(labels, TRAINING) and len(labels) > 1:
            if len(test := named(labels, _TEST)) == 1:
                return Line("where", {name: test}, f"of: {listing(labels)}")
            return choice("where", f"the rows that were not trained on, as in {{{name}: [...]}}, of: {listing(labels)}")
        is_flag = named([name], rf"(is_?)?({TRAINING}|{_TEST})") and len(labels) == 2
        if is_flag or (1 < len(labels) == len(named(labels, f"{_TEST}|{_OTHER_SPLIT}"))):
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
