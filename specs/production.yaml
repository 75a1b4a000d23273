version: 1
title: Loan defaults, champion and challenger
inputs: [../examples/data/loans.csv]
join: {inputs: [../examples/data/loan_outcomes.csv], on: [loan]}
missing: {truth: drop}  # loans whose outcome is not in yet
truth: default
score: [champion, challenger]
by: [{column: day, every: 1w}]
choose_on: {split: validation}
threshold: fpr(0.1)
metrics: [auc, recall, selection_rate]
ci: auto
slices: {over: [region, sex, age]}
drift: {against: {split: validation}, columns: [champion, challenger, age, region]}
require:
  - {metric: auc, versus: champion, min: 0, bound: lower, by: []}
  - {metric: auc, min: 0.7, undefined: skip, where: {predictor: challenger}}
  - {metric: recall, gap: sex, max: 0.1, by: []}
  - {metric: psi, max: 0.2}  # needs no labels
manifest: out/production/manifest.json
outputs:
  - {show: metrics, path: out/production/trend.png}
  - {show: gain, path: out/production/deciles.tex, bins: 10, by: []}
  - {show: report, path: out/production/report.html}
  - {show: report, path: out/production/summary.md}
