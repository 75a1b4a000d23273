version: 1
title: Three classifiers of breast tumours
inputs: [../examples/data/breast_cancer.csv]
truth: diagnosis
positive: malignant
score: [logistic, forest, knn]
metrics: [auc, average_precision, brier]
ci: auto
baselines: [zero_r]
compare: {reference: logistic}
outputs:
  - {show: metrics, path: out/demo/metrics.csv}
  - {show: metrics, path: out/demo/metrics.tex}
  - {show: roc, path: out/demo/roc.png}
  - {show: roc, path: out/demo/roc.tex, standalone: true}
  - {show: report, path: out/demo/report.html}
