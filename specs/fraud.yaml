# A fraud team: weighted metrics per segment and week, one cell without fraud, and a gate for CI.
version: 1
title: Fraud model by segment and week
inputs: [../examples/data/payments.csv]
truth: fraud
score: score
weight: amount
by: [segment, {column: day, every: 1w}]
metrics: [auc, average_precision, recall_at_fpr(0.01)]
require:
  # Without `undefined: skip`, the week in which stores had no fraud would fail the gate.
  - {metric: auc, min: 0.85, undefined: skip}
  - {metric: average_precision, beats: zero_r, where: {segment: online}}
manifest: out/fraud/manifest.json
outputs:
  - {show: metrics, path: out/fraud/metrics.csv}
  - {show: roc, path: out/fraud/roc.png, xlim: [0, 0.2]}
  - {show: report, path: out/fraud/report.html}
