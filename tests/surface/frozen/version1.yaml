version: 1
inputs: [predictions.csv]
truth: y
score: s
by: site
metrics: [auc, partial_auc(0.5), brier]
ci: delong
baselines: zero_r
require: [{metric: auc, min: 0.7}]
manifest: manifest.json
outputs:
  - {show: metrics, path: metrics.csv}
  - {show: roc, path: roc.csv, points: critical}
