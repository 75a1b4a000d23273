# A clinical paper: three markers, one with gaps, and one where low means ill.
version: 1
title: Markers of malignancy
inputs: [../examples/data/markers.csv]
truth: diagnosis
positive: malignant
score: [texture, smoothness, regularity]
direction: {regularity: lower}
missing: drop_each  # each marker keeps the rows that it has
metrics: [auc]
ci: delong
thresholds: [youden, recall(0.9)]
compare: {method: delong}
outputs:
  - {show: roc, path: out/biomarkers/roc.tex, thresholds: [youden]}
  - {show: metrics, path: out/biomarkers/auc.tex, caption: AUC with its 95% interval, label: "tab:auc"}
  - {show: compare, path: out/biomarkers/tests.tex, caption: Paired tests}
  - {show: thresholds, path: out/biomarkers/cutoffs.tex, caption: Cut-offs}
  - {show: numbers, path: out/biomarkers/numbers.tex}
  - {show: report, path: out/biomarkers/report.html}
