# A benchmark paper: 5 models on 7 data sets, each with its own classes, in 10 folds.
version: 1
title: Five classifiers on seven data sets
inputs: ["../examples/data/benchmark/{dataset}/{model}.csv"]
truth: label
score: p_{class}
tasks: [dataset]
folds: fold
metrics: [accuracy, auc]
compare: {method: corrected_t, metric: accuracy, between: model, reference: logistic}
rank: {between: model, metric: accuracy}
names: {dataset: Data set, bayes: Bayes, forest: Forest, knn: k-NN, logistic: Logistic, tree: Tree}
outputs:
  - {show: metrics, path: out/many_models/accuracy.tex, across: model, metrics: accuracy, caption: Accuracy}
  - {show: metrics, path: out/many_models/auc.md, across: model, metrics: auc}
  - {show: rank, path: out/many_models/cd.tex}
  - {show: rank, path: out/many_models/cd-wilcoxon.tex, test: wilcoxon}
  - {show: rank, path: out/many_models/ranks.tex, caption: Mean ranks by accuracy}
  - {show: rank, path: out/many_models/control.tex, reference: logistic, post_hoc: z, caption: Against a control}
  - {show: roc, path: out/many_models/roc.tex, average: macro, folds: null, caption: Macro-averaged ROC curves}
  - {show: report, path: out/many_models/report.html}
