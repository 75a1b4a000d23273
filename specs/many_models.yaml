# A machine-learning paper: 4 models, 5 data sets, 10 folds, and 4 classes, one absent from some folds.
version: 1
title: Four classifiers on five views of the digits
inputs: ["../examples/data/digits/{view}/{model}.csv"]
truth: digit
score: p_{class}
by: [view, model]
folds: fold
metrics: [auc, accuracy]
compare: {method: corrected_t, metric: accuracy, between: model, reference: logistic}
rank: {between: model, over: view, metric: auc}
outputs:
  - {show: metrics, path: out/many_models/results.tex, per_class: false, caption: Results over 10 folds}
  - {show: roc, path: out/many_models/roc.tex, positive: 8}
  - {show: rank, path: out/many_models/cd.tex}
  - {show: rank, path: out/many_models/ranks.tex, caption: Mean ranks by AUC}
  - {show: report, path: out/many_models/report.html}
