"""Which model has the best value, in words and in headline numbers."""

from collections import Counter
from collections.abc import Iterator, Sequence

import polars as pl

from rocframe._problem.options import counted, series
from rocframe._problem.result import Result, merit
from rocframe.render._notation import Notation
from rocframe.render._text import shown
from rocframe.render._words import Row, in_a_sentence, model_of, naming

_MOST = 3
"""The most metrics or models that are named."""


class Leaders:
    """Reads the overall values of one metric: the first that is tested, or else the first that ranks models."""

    def __init__(self, metrics: Result, tested: Sequence[str], notation: Notation, keep_own_rows: bool) -> None:
        """`keep_own_rows` says that the models may lack different rows, even if their numbers of rows agree."""
        self._result, self._notation, self._keep_own_rows = metrics, notation, keep_own_rows
        self._groups = [key for key in metrics.groups if key != metrics.between and metrics.rows[key].n_unique() > 1]
        # Of several averages or cut-offs, the first stands for the model.
        overall = metrics.with_unlike_means(metrics.between).overall().rows.filter(metrics.is_model)
        self._rows = overall.unique([*metrics.groups, "predictor", "metric"], keep="first", maintain_order=True)
        defined = self._rows.drop_nulls("value")["metric"].unique(maintain_order=True).to_list()
        self._metrics = sorted(defined, key=lambda text: (text not in tested, not self._ranks_models(text)))
        self._has_several_columns = self._rows["predictor"].n_unique() > 1

    def _ranks_models(self, metric: str) -> bool:
        """Tell whether a metric can rank the models. It cannot at different cut-offs, or on different rows."""
        rows = self._rows.filter(metric=metric)
        is_chosen = "rule" in rows.columns and rows["rule"].count() > 0
        is_at_own_cut_offs = is_chosen or self._differ_in(rows, "cut_off")
        # With several score columns, `between` names subgroups and not models.
        has_subgroups = self._result.between is not None and rows["predictor"].n_unique() > 1
        is_fair = not (
            is_at_own_cut_offs or has_subgroups or self._has_unlike_rows(metric) or self._has_unlike_means(metric)
        )
        return self._result.better.get(metric) is not None and is_fair

    def _has_unlike_rows(self, metric: str) -> bool:
        rows = self._rows.filter(pl.col("value").is_not_null(), metric=metric)
        abstains = self._result.fact("abstentions") == "exclude" and (rows["answer_rate"] < 1).any()
        has_own_rows = self._has_several_models and bool(self._keep_own_rows or abstains)
        return has_own_rows or self._differ_in(rows, "n")

    def _has_unlike_means(self, metric: str) -> bool:
        return bool(self._rows.filter(metric=metric)["unlike"].any())

    def _differ_in(self, rows: pl.DataFrame, column: str) -> bool:
        """Tell whether the models of some group differ in a column that the table may lack."""
        differ = pl.col(column).drop_nulls().n_unique().over(self._groups or pl.lit(0)) > 1
        return column in rows.columns and bool(rows.select(differ.any()).item())

    def _values(self, metric: str) -> list[Row]:
        return self._rows.filter(pl.col("value").is_not_null(), metric=metric).rows(named=True)

    def _model(self, row: Row) -> str:
        is_named = row.get("rule") or self._differ_in(self._rows, "cut_off")
        cut_off = f" at {row['cut_off']}" if is_named and row["cut_off"] and not self._groups else ""
        return model_of(self._result, row, self._has_several_columns) + cut_off

    def _title(self, metric: str) -> str:
        averages = self._rows.filter(metric=metric)["average"].drop_nulls()
        title = self._result.title(metric)
        title = title if metric in self._result.names else in_a_sentence(title)
        return shown(f"{averages[0]} {title}" if len(averages) else title)

    def _write(self, row: Row, bare: bool = False) -> str:
        notation = self._notation.for_metric(self._result, row["metric"])
        return notation.number(row["value"]) if bare else notation.estimate(row)

    @property
    def _has_several_models(self) -> bool:
        return self._rows.n_unique(["predictor", *filter(None, [self._result.between])]) > 1

    @property
    def names_a_best(self) -> bool:
        return bool(self._metrics) and self._has_several_models and self._ranks_models(self._metrics[0])

    def _best_first(self, rows: list[Row]) -> list[Row]:
        better = self._result.better[self._metrics[0]]
        assert better is not None
        return sorted(rows, key=lambda row: -merit(row["value"], better))

    def _best(self, rows: list[Row]) -> list[Row]:
        """Return the rows that have the best value as it is printed."""
        ordered = self._best_first(rows)
        return [row for row in ordered if self._write(row, bare=True) == self._write(ordered[0], bare=True)]

    def sentences(self) -> Iterator[str]:
        if not self._metrics:
            yield "No metric has a value."
        elif self._groups:
            yield self._best_by_group() if self.names_a_best else self._ranges()
        else:
            yield from [self._best_overall()] if self.names_a_best else self._each_model()
        if self._metrics and self._has_unlike_rows(self._metrics[0]):
            yield "These values are of different rows, so they do not rank the models."
        elif self._metrics and self._has_unlike_means(self._metrics[0]):
            yield "These values are means over different classes or parts, so they do not rank the models."
        if self._groups and self._metrics and (rule := self._first_of_several_rules()):
            yield f"Of several cut-offs, that is for {rule}."

    def _first_of_several_rules(self) -> str | None:
        """Name the cut-off that stands for each model, if the table has others too."""
        every, first = (rows.filter(metric=self._metrics[0]) for rows in (self._result.rows, self._rows))
        if "rule" not in every.columns or every.filter(self._result.is_model)["rule"].n_unique() <= 1:
            return None
        return series([shown(rule) for rule in first["rule"].unique(maintain_order=True).drop_nulls()])

    def _best_overall(self) -> str:
        metric = self._metrics[0]
        rows = self._values(metric)
        best = self._best(rows)
        start = "The" if len(rows) == self._rows.filter(metric=metric).height else "Of the models that have one, the"
        value = self._write(best[0], bare=len(best) > 1)
        text = f"{start} best {self._title(metric)} is that of {series([*map(self._model, best)])}, {value}"
        following = self._best_first(rows)[len(best) :]
        return text + "".join(f"; next is {self._model(row)}, {self._write(row)}" for row in following[:1]) + "."

    def _best_by_group(self) -> str:
        rows = self._rows.filter(metric=self._metrics[0])
        complete_groups = [
            part.rows(named=True) for part in rows.partition_by(self._groups) if not part["value"].has_nulls()
        ]
        complete_groups = [part for part in complete_groups if len(part) > 1]
        wins = Counter(self._model(best[0]) for part in complete_groups if len(best := self._best(part)) == 1)
        if not wins:
            return self._ranges()
        tally = series([f"{model} in {count:,}" for model, count in wins.most_common(_MOST)])
        title = self._title(self._metrics[0])
        return f"Of {counted(len(complete_groups), 'group')} by {self._by}, the best {title} is that of {tally}."

    @property
    def _by(self) -> str:
        return series([shown(self._result.heading(key)) for key in self._groups])

    def _ranges(self) -> str:
        rows = sorted(self._values(self._metrics[0]), key=lambda row: row["value"])

        def end(row: Row) -> str:
            model = [self._model(row)] if self._has_several_models else []
            return f"{self._write(row, bare=True)} ({', '.join([*model, naming(self._result, row, self._groups)])})"

        return f"By {self._by}, the {self._title(self._metrics[0])} runs from {end(rows[0])} to {end(rows[-1])}."

    def _by_model(self, metrics: Sequence[str]) -> dict[str, list[Row]]:
        """Return the rows of these metrics for each of the first few models."""
        rows: dict[tuple[object, ...], list[Row]] = {}
        for row in (row for metric in metrics for row in self._values(metric)):
            rows.setdefault((row["predictor"], row.get(str(self._result.between))), []).append(row)
        return {self._model(model_rows[0]): model_rows for model_rows in list(rows.values())[:_MOST]}

    def _each_model(self) -> Iterator[str]:
        for model, rows in self._by_model(self._metrics[:2]).items():
            values = ", and the ".join(f"{self._title(row['metric'])} is {self._write(row)}" for row in rows)
            is_named = self._has_several_models or rows[0].get("rule")
            yield f"For {model}, the {values}." if is_named else f"The {values}."
        if (others := len(self._values(self._metrics[0])) - _MOST) > 0:
            yield f"The table of metrics has {others:,} more."

    def headlines(self) -> list[tuple[str, str]]:
        """Give the first metrics of the best model; or with groups, each model's range in the first metric."""
        if not self._metrics:
            return []
        if self._groups:
            headlines = []
            for rows in self._by_model(self._metrics[:1]).values():
                low, high = (self._write(end(rows, key=lambda row: row["value"]), bare=True) for end in (min, max))
                headlines.append((f"{self._label(rows[0])}, by {self._by}", f"{low} to {high}"))
            return headlines
        first = self._values(self._metrics[0])
        if self._has_several_models and not self.names_a_best:
            return [(self._label(row), self._write(row)) for row in first[:_MOST]]
        leader = self._best(first)[0] if self.names_a_best else first[0]
        same = ["predictor", *filter(None, [self._result.between])]
        rows = [row for metric in self._metrics[:_MOST] for row in self._values(metric)]
        return [(self._label(row), self._write(row)) for row in rows if all(row[key] == leader[key] for key in same)]

    def _label(self, row: Row) -> str:
        title = self._title(row["metric"])
        title = title if title.startswith(("pAUC", "minDCF")) else title[0].upper() + title[1:]
        return f"{title} of {self._model(row)}" if self._has_several_models else title
