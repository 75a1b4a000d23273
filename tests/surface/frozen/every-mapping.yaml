version: 1
inputs: [predictions.csv]
truth: outcome
score: [a, b]
transform: {a: sigmoid}
missing: {truth: drop, score: raise}
outputs:
  - {show: report, path: a.html, explorer: exact}
