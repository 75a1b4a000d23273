version: 1
title: Every key of version 1
inputs:
  - {path: "runs/{model}/*.txt", format: csv, set: {split: test}, separator: tab, decimal: ",", skip_rows: 2, encoding: cp1252}
  - {path: more.xlsx, sheet: scores}
where: {split: [test, null]}
truth: outcome
score: {ill: p1, well: p0}
prediction: guess
positive: ill
classes: [ill, well]
by: [site, {column: day, every: 1w, format: "%d/%m/%Y"}]
weight: w
folds: fold
cluster: patient
direction: {p1: higher}
multiclass: ovr_max
missing: drop
ties: diagonal
threshold: {p1: 0.3}
metrics: [auc, fbeta(2)]
average: [macro, weighted]
baselines: [zero_r, random, oracle]
thresholds: [youden, cost(5)]
ci: bootstrap
level: 0.9
resamples: 500
seed: 1
compare: {method: corrected_t, metric: auc, reference: a, between: model, pair_on: [id], adjust: bh, test_fraction: 0.2}
rank: {between: model, over: [site], metric: auc}
require:
  - {metric: auc, min: 0.7, max: 1, beats: zero_r, bound: lower, where: {site: a}}
manifest: out/manifest.json
outputs:
  - {show: roc, path: a.tex, name: a, renderer: pgfplots, title: A, markers: true, panels: [site], overview: true, columns: 2}
  - {show: roc, path: b.tex, xlim: [0, 0.1], ylim: [0.5, 1], log_fpr: true, standalone: true, points: hull, folds: null}
  - {show: metrics, path: c.tex, digits: 2, caption: C, label: "tab:c", per_class: false, by: []}
  - {show: calibration, path: d.svg, bins: 5}
  - {show: thresholds, path: e.md, rules: [f1]}
  - {show: numbers, path: f.tex}
  - {show: report, path: g.html}
