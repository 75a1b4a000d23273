version: 1
title: Progression of diabetes after a year
inputs: [../examples/data/diabetes.csv]
truth: progression
prediction: [ridge, forest]
metrics: [mae, rmse, r2]
ci: bootstrap
baselines: [zero_r]
compare: {method: bootstrap, metric: mae}
outputs:
  - {show: metrics, path: out/regression/metrics.tex}
  - {show: residuals, path: out/regression/residuals.png}
  - {show: report, path: out/regression/report.html}
