"""Write each public function's parameters into its docstring: python tools/docstrings.py

An editor shows only what stands in the source, so the text is kept here once, and copied there. A function whose
parameters are all its own has them in place.
"""

import ast
import re
import textwrap
from pathlib import Path

SOURCE = Path(__file__).parent.parent / "src/rocframe"
FILES = [
    SOURCE / "_namespace.py",
    *(SOURCE / f"_api/{name}.py" for name in ("compare", "curves", "metrics", "rank", "show", "slices")),
]

PARAMETERS = {
    "data": (
        "A Polars DataFrame or LazyFrame, a pandas or Arrow table, or a mapping from names to arrays. A column is a "
        "name or an expression."
    ),
    "truth": 'The column of true labels or values. For multilabel, a pattern like "y_{class}", or lists of 0 and 1.',
    "score": (
        'A column; competing columns; one per class, as a mapping from label or a pattern like "p_{class}"; or a list '
        "of patterns, which are competing models. A column of lists has a score for each of `classes`."
    ),
    "prediction": "Columns of hard labels, or of numbers for regression. For multilabel, as `truth`.",
    "positive": "The positive label, or that by task. Inferred only for Boolean, 0/1 and -1/1 truth.",
    "classes": "The labels that truth may hold, in display order; or those by task.",
    "tasks": "Columns whose values are separate problems, such as data sets, each with its own classes.",
    "by": "Columns whose groups are evaluated separately.",
    "weight": "A column of sampling weights, finite and not negative.",
    "frequency": "A column of whole numbers: a row stands for that many identical observations.",
    "folds": "A column: compute per fold, then average. In a list, the last is the fold and the others are repeats.",
    "direction": 'Whether "higher" or "lower" scores are more positive, or that by score column.',
    "multiclass": '"ovr", each class against the rest; "ovr_max", against its strongest rival; or "ovo", each pair.',
    "transform": 'For scores that are logits: "softmax" across a row\'s classes, or "sigmoid" for each alone.',
    "missing": '"raise" on a null or NaN, or "drop" its row for all predictors.',
    "metrics": 'Names such as "auc", "f1" or "fbeta(2)". By default, those usual for the problem.',
    "threshold": (
        'Hard labels are score >= threshold (<= where lower is positive). A number, a rule such as "youden", a list '
        "of those, or any of these by column. By default 0.5."
    ),
    "choose_on": "A condition: rules choose their cut-offs on these rows, and the others are scored.",
    "choose_by": "With `choose_on`: the columns of `by` whose groups get their own cut-off. By default all but dates.",
    "baselines": 'Reference predictors to add: "zero_r", "random" or "oracle".',
    "ties": 'The path through equal scores: "diagonal", "interleave", "optimistic" or "pessimistic".',
    "average": 'Averages over classes: "macro" (the default), "weighted" or "micro". Curves have none by default.',
    "ci": 'The interval: "auto", or "wilson", "exact", "delong", "delong_logit", "wald", "influence" or "bootstrap".',
    "level": "The confidence level.",
    "resamples": "The number of bootstrap draws.",
    "seed": "The bootstrap's seed.",
    "stratify": "Whether the bootstrap draws within classes. By default, where class balance does not move the metric.",
    "cluster": "A column whose rows are not independent, such as a patient.",
    "kind": 'The curve: "roc", "pr", "det", "gain", "calibration", "decision" or "distribution".',
    "points": '"all", the "critical" corners, or the convex "hull".',
    "bins": (
        "The number of bins. By default 10 for calibration, 20 for a distribution, and 100 decision thresholds. For "
        "gain, 10 gives the decile table."
    ),
    "binning": 'Calibration bins of "uniform" width, or of equal count by "quantile".',
    "smooth": "Whether a calibration curve is a spline fit, and not bins.",
    "rules": "The rules that choose cut-offs.",
    "method": 'The test: "auto", or "delong", "delong_joint", "influence", "bootstrap", "mcnemar" or "corrected_t".',
    "metric": "The metric to compare.",
    "reference": "The model or baseline that each other one is compared with. By default, all pairs are.",
    "alternative": '"two_sided", or that the difference is "greater" or "less" than under the null.',
    "margin": 'How far a one-sided null lies from 0. With "greater", it is a difference of -margin or less.',
    "between": "The column that names the model, or the subgroups to compare.",
    "pair_on": "The columns that match rows across the models of `between`.",
    "adjust": 'The adjustment of p-values: "holm", "bonferroni", "bh" or "none".',
    "test_fraction": 'For "corrected_t": the share of the data in each test fold. By default one over their number.',
    "post_hoc": 'The test of each pair: "wilcoxon", on the values, or "z", on the mean ranks.',
    "value": "The column to rank by.",
    "over": "The columns that name the data set.",
    "better": '"higher" or "lower". By default as the table\'s `metric` column has it, or else "higher".',
}
_OF_SHOWN = {
    "data": "A result, as a call gave it or a file held it.",
    "digits": "The decimals shown.",
    "standalone": "Whether LaTeX is a whole document, and not a fragment.",
    "names": "The text for any column, label or metric.",
    "terms": 'With "clinical": sensitivity, 1 - specificity and PPV.',
    "label": "The LaTeX label that goes with the caption.",
}
OWN = {
    "slices": {
        "over": "The columns to cut into slices.",
        "metric": "The metric to look at.",
        "depth": "The most columns that one slice combines.",
        "threshold": 'For a metric of hard labels: a number or a rule such as "youden", or that by column.',
    },
    "plot": _OF_SHOWN
    | {
        "path": "The file, whose suffix picks the renderer: .tex, .png, .svg, .pdf, .eps or .tiff.",
        "renderer": '"matplotlib", "pgfplots" or an installed one. Without a path, the result is its text.',
        "title": "A title above all panels.",
        "per_class": "Whether a figure of metrics shows each class.",
        "markers": "Whether a curve's points are marked.",
        "panels": "The columns whose values each get a panel.",
        "overview": "Whether a last panel has every curve.",
        "columns": "The number of panels in a row.",
        "xlim": "The limits of the x axis.",
        "ylim": "The limits of the y axis.",
        "log_fpr": "Whether the false positive rate is on a log axis.",
        "metrics": "A table of metrics, whose intervals go in the legend, and which names the undefined curves.",
        "thresholds": "A table of operating points to mark.",
        "binned": "Calibration bins, to go under a smooth curve.",
        "distribution": "The scores' distribution, to go under a smooth calibration curve.",
        "size": "The whole figure's width, or its width and height, in inches.",
        "dpi": "Dots per inch. By default 200, and 300 for TIFF.",
        "xlabel": "The title of the x axis.",
        "ylabel": "The title of the y axis.",
        "test": 'The test by which a diagram of ranks joins models: "nemenyi" or "wilcoxon".',
        "caption": "With one, a LaTeX figure is set in as many floats as it needs pages.",
        "ax": "matplotlib's Axes to draw on in their own style, one for each panel. They are returned.",
    },
    "table": _OF_SHOWN
    | {
        "path": "The file: .tex, .md, .docx or .html.",
        "renderer": 'Without a path, the form of the text: "text", "markdown" or "latex".',
        "caption": "The caption. With one, a LaTeX table is a float.",
        "between": "The `by` column whose values compete for the bold type, or the column whose values were compared.",
        "per_class": "Whether each class has a row.",
        "bold": "Whether the best values are bold.",
        "across": "The column whose values go across, with their means and mean ranks below.",
        "reference": "With `across`, the model against which wins and losses are counted.",
        "tests": "With `across`, a table of `compare` against one model, which marks the wins and losses.",
    },
}
_ARGS = re.compile(r"\n\n *Args:\n.*?(?=\n\n|\n *\Z)", re.DOTALL)


def documented(text):
    """A module's source, with a fresh list in the docstring of each public function."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.FunctionDef) and node.name[0] != "_" and (old := ast.get_docstring(node, clean=False)):
            indent, meanings = " " * (node.col_offset + 4), PARAMETERS | OWN.get(node.name, {})
            names = [one.arg for one in (*node.args.args, *node.args.kwonlyargs) if one.arg != "self"]
            wrap = textwrap.TextWrapper(120, indent + " " * 4, indent + " " * 8, break_on_hyphens=False)
            listed = "\n".join(wrap.fill(f"{name}: {meanings[name]}") for name in names)
            summary, prompt, example = _ARGS.sub("", old).partition(f"\n\n{indent}>>>")
            new = f"{summary.rstrip()}\n\n{indent}Args:\n{listed}" + (prompt + example or f"\n{indent}")
            text = text.replace(f'"""{old}"""', f'"""{new}"""')
    return text


if __name__ == "__main__":
    for file in FILES:
        file.write_text(documented(file.read_text("utf-8")), "utf-8")
