"""The keys of a spec. Their docstrings become the descriptions in the JSON Schema."""

from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PrivateAttr, model_validator

from rocframe._curves.shape import Binning, Points
from rocframe._metrics.averages import Average
from rocframe._normalise.runs import Failed
from rocframe._problem.kinds import Strategy, TaskName
from rocframe._problem.problem import Abstentions, Direction, Ties
from rocframe._problem.result import PostHoc
from rocframe._spec import fields
from rocframe._spec.document import Origin
from rocframe._spec.fields import Many, MetricName, Number, OrText, RuleName, Text, shorthand
from rocframe._stats.drift.measures import MEASURES
from rocframe._stats.inference import MAX_RESAMPLES
from rocframe.render._names import Terms

Share = Annotated[float, Field(gt=0, lt=1)]
Depth = Annotated[int, Field(ge=1)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    def given(self) -> dict[str, Any]:
        """Return the keys that the user wrote, in the order of their definition."""
        return {name: value for name, value in self if name in self.model_fields_set}


class Input(Model):
    path: Text
    """A file, folder, glob or s3://, gs:// or az:// address, or - for standard input. Each {name} becomes a column."""
    format: fields.FormatName | None = None
    """By default, from the suffix."""
    set: dict[Text, Text] = {}
    """Constant columns to add."""
    rename: dict[Text, Text] = {}
    """For any of the file's columns, the name by which the spec knows it."""
    separator: fields.Separator | None = None
    """One character, tab or whitespace. By default, found from the header."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    skip_rows: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """The number of lines above the header."""
    encoding: fields.Encoding | None = None
    """By default UTF-8."""
    sheet: Text | None = None
    """The name of a workbook's sheet."""
    columns: Annotated[list[Text], Field(min_length=1)] | None = None
    """The names of the columns, for a file without a header."""
    missing_values: Many[Text] | None = None
    """More spellings of a missing value, such as -999."""
    value_labels: bool | None = None
    """With false, a file of SPSS or Stata is read by its codes, and not by their labels."""
    quote: fields.Quote | None = None
    """The character around quoted fields, or none where quotes are plain text. By default a double quote."""


class Group(Model):
    column: Text
    """The column to group by."""
    every: fields.Period | None = None
    """Group dates by this period, such as 1d, 1w or 1mo."""
    format: str | None = None
    """How the dates are written, such as %d/%m/%Y. By default ISO."""
    period: bool = False
    """Whether the column names periods as it stands, as week numbers or 2026-W07 do."""

    @property
    def is_period(self) -> bool:
        return self.period or self.every is not None


class Evaluation(Model):
    """The keys that an output may set for itself."""

    by: Many[Annotated[Group, shorthand("column"), OrText()]] = []
    """The columns whose groups are evaluated separately."""
    folds: fields.ColumnNames | None = None
    """A column: compute per fold, then average. In a list, the last is the fold and the others are repeats."""
    combine: dict[Text, fields.CombinationName] | None = None
    """Columns of parts, each with the rule that combines their values, as in {centre: random_effects}."""
    positive: fields.Positive | None = None
    """The positive label, or that by task."""
    horizon: Many[Annotated[Number, Field(gt=0)]] | None = None
    """With time: the time by which the event is predicted, or several. A score may be such as risk_{horizon}."""
    multiclass: Strategy | None = None
    """How classes are set against each other."""
    ties: Ties | None = None
    """The ROC curve's path through equal scores."""
    threshold: fields.Threshold | None = None
    """The cut-off that turns one score into hard labels: a number, a rule or a list of those, or that by score."""
    metrics: Many[MetricName] | None = None
    """By default, those usual for the problem."""
    average: Many[Average] | None = None
    """Averages over classes. By default macro."""
    baselines: Many[fields.BaselineName] | None = None
    """Reference predictors to list beside the real ones."""
    thresholds: Many[RuleName] | None = None
    """Rules for operating points. On a figure, the points to mark."""
    ci: fields.IntervalName | None = None
    """The confidence interval: auto takes the one that suits each metric. On a ROC or calibration curve, a band."""
    level: Share | None = None
    """The confidence level. By default 0.95."""
    resamples: Annotated[int, Field(ge=2, le=MAX_RESAMPLES)] | None = None
    """The number of bootstrap draws. By default 2000."""
    seed: Annotated[int, Field(ge=0)] | None = None
    """The bootstrap's seed. By default 0."""
    stratify: bool | None = None
    """Whether the bootstrap draws within classes. By default, where class balance does not move the metric."""

    @model_validator(mode="before")
    @classmethod
    def _with_folds(cls, keys: Any) -> Any:
        """Move the folds that lead `combine` into `folds`, which means the same."""
        if not isinstance(keys, dict) or not isinstance(combine := keys.get("combine"), dict) or keys.get("folds"):
            return keys
        folds = list(takewhile(lambda column: combine[column] == "folds", combine))
        others = {column: rule for column, rule in combine.items() if column not in folds}
        return keys | {"folds": folds[::-1], "combine": others or None} if folds else keys


class Compare(Model):
    method: fields.TestName | None = None
    """The test. By default auto, which takes the one that suits the metric and the design."""
    metric: fields.MetricNames | None = None
    """The metrics to compare. By default auc, or without a score the first of `metrics`."""
    reference: Text | None = None
    """Compare each model with this one, or with this baseline. By default, all pairs."""
    alternative: Literal["two_sided", "greater", "less"] | None = None
    """Whether the difference is to be shown greater or less than under the null. By default two_sided."""
    margin: Annotated[Number, Field(ge=0)] | None = None
    """How far a one-sided null lies from 0. With greater, it is a difference of -margin or less."""
    between: Text | None = None
    """The column that names the model, in long form."""
    pair_on: Many[Text] | None = None
    """The columns that match rows across models."""
    adjust: fields.AdjustmentName | None = None
    """The adjustment of p-values. By default holm."""
    test_fraction: Share | None = None
    """For corrected_t: the share of the data in each test fold."""


class Rank(Model):
    between: Text | None = None
    """The column that names the model. By default, the competing columns are ranked."""
    over: Many[Text] | None = None
    """The columns that name the data set, by default the rest of `by`. For slices, those to cut."""
    metric: fields.MetricNames | None = None
    """The metric to rank by. By default, the first of `metrics`."""
    reference: Text | None = None
    """Compare each model with this one. By default, all pairs."""
    post_hoc: PostHoc | None = None
    """The test of each pair: wilcoxon, on the values, or z, on the mean ranks."""
    failed: Failed | None = None
    """If a run has no value: raise, which is the default; drop that data set; or rank that model last there."""


class Slices(Model):
    over: Many[Text]
    """The columns to cut into slices."""
    metric: MetricName | None = None
    """The metric to look at. By default auc, or without a score the first of `metrics`."""
    depth: Depth | None = None
    """The most columns that one slice combines. By default 1."""
    adjust: fields.AdjustmentName | None = None
    """The adjustment of p-values. By default holm."""
    by: Many[Annotated[Group, shorthand("column"), OrText()]] | None = None
    """The groups that are sliced separately. By default those of the spec, but for periods."""


class Drift(Model):
    against: Annotated[fields.Where, Field(min_length=1)]
    """The reference rows, as in `where`."""
    columns: Many[Text] | None = None
    """The columns to compare with those rows. By default the scores, or else the predictions."""
    bins: int | None = None
    """The number of bins of a column of numbers, for PSI. By default 10."""
    metrics: Many[fields.MeasureName] | None = None
    """The measures of drift. By default all."""


class Join(Model):
    inputs: Annotated[Many[Annotated[Input, shorthand("path"), OrText()]], Field(min_length=1)]
    """The files, which are stacked."""
    on: Many[Text] = []
    """The columns that match their rows with those of the inputs."""
    by_position: bool = False
    """In place of on: match the rows in their order. Their numbers must agree."""
    take: Many[Text] | None = None
    """The columns to take from them. By default, those that the spec names and they have."""

    @model_validator(mode="before")
    @classmethod
    def _with_on(cls, keys: Any) -> Any:
        """Restore the key `on`. PyYAML, by which a caller may have loaded the spec, reads it as True."""
        return {"on" if key is True else key: value for key, value in keys.items()} if isinstance(keys, dict) else keys

    @model_validator(mode="after")
    def _with_one_way(self) -> "Join":
        if bool(self.on) == self.by_position:
            raise ValueError("a join takes either `on` or `by_position: true`")
        return self


class Requirement(Model):
    metric: fields.MetricOrMeasure
    """The metric, or the measure of drift, that the rule is about."""
    min: Number | None = None
    """The least value allowed."""
    max: Number | None = None
    """The greatest value allowed."""
    beats: Text | None = None
    """A baseline or predictor that must do strictly worse."""
    versus: Text | None = None
    """The rule is on each other model's paired difference from this one."""
    gap: Text | None = None
    """The rule is on the largest value less the smallest, over the groups of this column."""
    ratio: Text | None = None
    """The rule is on the smallest value over the largest, among the groups of this column."""
    last: Annotated[int, Field(ge=1)] | None = None
    """The rule covers only so many of the latest periods."""
    min_rows: Annotated[int, Field(ge=1)] | None = None
    """Groups with fewer rows are skipped, and counted."""
    severity: Literal["fail", "warn"] = "fail"
    """With warn, a check that is not met is reported, but does not fail the run."""
    by: Many[Text] | None = None
    """The columns of the spec's `by` that the rule keeps apart. By default all."""
    bound: Literal["value", "lower", "upper"] = "value"
    """Apply the rule to the value, or to an end of its interval."""
    undefined: Literal["fail", "skip"] = "fail"
    """What an undefined value does, also within a mean. A rule that skips all its rows still fails."""
    where: fields.Where = {}
    """The rows of the metrics table that the rule covers. By default, all but the baselines."""

    @property
    def among(self) -> str | None:
        """The column whose groups the rule sets against each other."""
        return self.gap or self.ratio


class Call(Compare, Rank, Evaluation):
    """The keys of an output that go to its analysis, which refuses those that do not apply to it."""

    metrics: Many[fields.MetricOrMeasure] | None = None
    """By default, those of the spec. For drift, its measures."""
    score: Annotated[Many[Text], Field(min_length=1)] | None = None
    """The columns or patterns of this output's models. By default those of the spec."""
    where: fields.Where = {}
    """Of the spec's rows, keep for this output those that have these values."""
    rules: Many[RuleName] | None = None
    """For thresholds: the rules."""
    depth: Depth | None = None
    """For slices: the most columns that one combines."""
    points: Points | None = None
    """Which points of a curve to keep."""
    bins: int | None = None
    """The number of bins of calibration or a distribution, or a decision curve's thresholds; 10 for gain's deciles."""
    binning: Binning | None = None
    """Whether calibration bins have equal widths or equal counts."""
    smooth: bool | None = None
    """Fit a calibration curve by a spline. Its figure has the bins and the scores too."""


class Words(Model):
    """The keys that say what a reader sees. An output's own are added to those at the top."""

    names: dict[Text, Text] = {}
    """The text for any column, label or metric; or as column=label, for that column's label alone."""
    terms: Terms | None = None
    """With clinical: sensitivity, 1 - specificity and PPV, and intervals such as 0.59 (0.50 to 0.68)."""
    colours: dict[Text, fields.Colour] = {}
    """The colour in figures of any model, class or group: a name such as teal, or a code such as "#008080"."""


class Output(Words, Call):
    show: fields.ShowName
    """What to write."""
    path: Text
    """The file, relative to the spec. Its suffix picks the form."""
    name: Text | None = None
    """The result's name in what `apply` returns. By default, `show`."""
    renderer: str | None = None
    """The renderer of a figure. By default, from the suffix."""
    title: Text | None = None
    """The title of a figure or report."""
    markers: bool = False
    """Mark a curve's points."""
    panels: Many[Text] | None = None
    """The columns whose values each get a panel."""
    overview: bool = False
    """Add a last panel with all curves."""
    columns: int | None = None
    """Panels per row."""
    xlim: tuple[Number, Number] | None = None
    """The limits of the x axis."""
    ylim: tuple[Number, Number] | None = None
    """The limits of the y axis."""
    log_fpr: bool = False
    """Put the false positive rate on a log axis."""
    digits: Annotated[int, Field(ge=0, le=15)] = 3
    """Decimals shown."""
    caption: Text | None = None
    """The caption of a table, or of a LaTeX figure, which is then set in as many floats as it needs."""
    label: Text | None = None
    """The LaTeX label that goes with the caption."""
    per_class: bool = True
    """Whether a table or figure of metrics shows each class."""
    across: Text | None = None
    """The column whose values go across a table of metrics, with their means and mean ranks below."""
    test: Literal["nemenyi", "wilcoxon"] | None = None
    """The test by which a critical-difference diagram joins models. By default nemenyi."""
    bold: bool = True
    """Whether a table has its best values in bold."""
    percent: bool = False
    """Whether a table writes rates, such as sensitivity, as percentages."""
    normalize: bool = False
    """Whether a confusion matrix shows the shares of each true class in place of counts."""
    notes: bool = True
    """Whether a figure has its notes on methods drawn under it. Journals want them in the caption."""
    size: Many[Number] | None = None
    """A figure's width, or its width and height, in inches."""
    dpi: int | None = None
    """Dots per inch. By default 200, and 300 for TIFF."""
    xlabel: Text | None = None
    """The title of the x axis."""
    ylabel: Text | None = None
    """The title of the y axis."""
    explorer: fields.Explorer = True
    """Whether an HTML report has the explorer of cut-offs. With exact, it holds every score, and so single rows."""
    standalone: bool = False
    """Write a whole LaTeX document, not a fragment."""


class Spec(Words, Evaluation):
    """A checked spec, as `load_spec` gives it and `apply` takes it."""

    version: Annotated[Literal[1], BeforeValidator(lambda value: 1 if value == "1" else value)]
    """The version of the spec language."""
    title: Text | None = None
    """The title of the report, and of what is printed."""
    inputs: Annotated[Many[Annotated[Input, shorthand("path"), OrText()]], Field(min_length=1)]
    """The files of predictions, which are stacked."""
    join: Many[Join] = []
    """Files that add columns to the inputs' rows, such as labels that came later."""
    where: fields.Where = {}
    """Keep the rows that have this value, or one of these, in each column."""
    truth: Text | None = None
    """The column of true labels or values."""
    score: fields.Score | None = None
    """A column or a pattern such as p_{class}, a list of those that compete, or a mapping from label to column."""
    value: Text | None = None
    """In place of truth and score: a column of values that were computed elsewhere, with a row for each run."""
    better: Direction | None = None
    """With value: whether higher or lower is better. It is needed unless the column is named like a metric."""
    ratings: fields.Ratings | None = None
    """For scores that are ordered ratings: their labels from the lowest up, or that by score column."""
    choose_on: fields.Where = {}
    """The rows on which rules choose their cut-offs, as in `where`. The others are scored."""
    choose_by: Many[Text] | None = None
    """With choose_on: the columns of `by` whose groups each get their own cut-off. By default all but dates."""
    prediction: Many[Text] | None = None
    """The columns of hard labels or predicted numbers."""
    abstain: Many[Text | None] | None = None
    """The predicted labels that mean no answer. A null among them stands for a missing prediction."""
    abstentions: Abstentions | None = None
    """Whether rows without an answer count as wrong, which is the default, or are excluded."""
    proxy: Text | None = None
    """A column of cheaper labels on every row, where truth is missing except on a random sample."""
    task: TaskName | None = None
    """The kind of task. It is needed only where the data allow two readings, such as one-hot truth."""
    tasks: Many[Text] = []
    """The columns whose values are separate problems, such as data sets, each with its own classes."""
    classes: fields.Classes | None = None
    """The labels that truth may hold, in display order; or those by task."""
    weight: Text | None = None
    """The column of row weights."""
    frequency: Text | None = None
    """The column that says how many identical observations each row stands for."""
    time: Text | None = None
    """For a censored outcome, the column of follow-up. The outcome is then `positive` by the `horizon`."""
    censored: Text | None = None
    """The label of truth that means follow-up ended without an event. By default 0 or false."""
    cluster: fields.ColumnNames | None = None
    """The column whose rows are not independent, such as a patient; or the columns that together name one."""
    direction: fields.Directions | None = None
    """Whether higher or lower is more positive, or that by score column."""
    transform: fields.Transforms | None = None
    """For scores that are logits: softmax across a row's classes, sigmoid for each alone, or those by model."""
    missing: fields.Missing | None = None
    """Whether a missing value is an error, drops its row, or with drop_each drops it for that model alone; or that
    by role, as in {truth: drop}."""
    compare: Compare | None = None
    """A significance test between models."""
    rank: Rank | None = None
    """Ranks of models over many data sets."""
    slices: Slices | None = None
    """A search for the slices of rows in which a model is worse."""
    drift: Drift | None = None
    """How far scores and other columns have moved in each group from some reference rows."""
    require: Many[Requirement] = []
    """Rules that the metrics must meet."""
    manifest: Text | None = None
    """The JSON file that records what the outputs were made from."""
    outputs: Many[Output] = []
    """The files to write."""

    _origin: Origin = PrivateAttr(default_factory=Origin)

    def is_about_drift(self, rule: Requirement) -> bool:
        """Tell whether a rule is about a measure of drift.

        `ks` is both a measure and a metric. In a spec with `drift`, it is the metric only if `metrics` lists it and the
        rule's `where` has no `column`.
        """
        if rule.metric != "ks":
            return rule.metric in MEASURES
        return self.drift is not None and ("column" in rule.where or "ks" not in (self.metrics or ()))
