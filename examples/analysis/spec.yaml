version: 1
title: Three classifiers of breast tumours
inputs: [predictions.csv]
truth: diagnosis
positive: malignant
score: [logistic, forest, knn]
metrics: [auc, average_precision]
ci: auto
baselines: [zero_r]
compare: {method: delong, reference: logistic}
require:
  - {metric: auc, min: 0.75, bound: lower}
  - {metric: average_precision, beats: zero_r}
manifest: out/manifest.json
outputs:
  - {show: roc, path: out/roc.tex}
  - {show: metrics, path: out/metrics.tex, caption: Results with 95% intervals, label: "tab:results"}
  - {show: numbers, path: out/numbers.tex}
  - {show: report, path: out/summary.md}
