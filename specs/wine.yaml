# Cross-validated multiclass: the mean and sd over folds, and mean ROC curves.
version: 1
title: Wine cultivars from four measurements
inputs: [../examples/data/wine.csv]
truth: cultivar
score: p_{class}
folds: fold
metrics: [auc, f1, accuracy, log_loss]
baselines: [zero_r, random]
outputs:
  - {show: metrics, path: out/wine/metrics.md}
  - {show: roc, path: out/wine/roc.pdf}
  - {show: confusion, path: out/wine/confusion.png, normalize: true}
  - {show: reliability, path: out/wine/reliability.svg, ci: auto}
  - {show: calibration, path: out/wine/calibration.svg, bins: 5}
  - {show: report, path: out/wine/report.tex}
