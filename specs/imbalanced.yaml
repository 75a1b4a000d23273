# Imbalanced binary: what accuracy hides, and where to put the cut-off.
version: 1
title: One positive in ten
inputs: [../examples/data/payments.csv]
truth: fraud
score: score
metrics: [average_precision, partial_auc_standardized(0.1), accuracy, macro_accuracy, mcc]
baselines: [zero_r, random]
thresholds: [f1, cost(10), precision(0.9)]
outputs:
  - {show: thresholds, path: out/imbalanced/thresholds.md}
  - {show: pr, path: out/imbalanced/pr.png, thresholds: [f1, cost(10)]}
  - {show: roc, path: out/imbalanced/roc.png, log_fpr: true}
  - {show: det, path: out/imbalanced/det.png}
  - {show: gain, path: out/imbalanced/gain.png}
