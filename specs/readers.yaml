# A reader study: six readers rate the same scans with and without a computer's aid.
version: 1
title: Reading with and without aid
inputs: [../examples/data/readers.csv]
truth: cancer
score: rating
by: [reading]
combine: {reader: readers}
cluster: scan
metrics: [auc, sensitivity, specificity]
threshold: 3
ci: auto
compare: {between: reading, reference: unaided, pair_on: scan, metric: [auc, sensitivity, specificity]}
terms: clinical
names: {reading: Reading, reader: Reader, aided: With aid, unaided: Without aid}
outputs:
  - {show: metrics, path: out/readers/performance.docx}
  - {show: compare, path: out/readers/comparison.docx}
  - {show: roc, path: out/readers/roc.tex}
  - {show: roc, path: out/readers/roc.png}
  - {show: forest, path: out/readers/readers.tex, metrics: [auc]}
  - {show: forest, path: out/readers/readers.png, metrics: [auc]}
  - {show: report, path: out/readers/report.html}
